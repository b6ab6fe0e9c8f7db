"""What a newcomer is told about an input that cannot be read."""

import pytest
from support.command_line import optsched
from support.compilers import EXAMPLE_MIR, llc22


@pytest.mark.parametrize(("name", "advice"), [("kernel.hip", "-emit-llvm"), ("kernel.py", "Triton's cache")])
def test_source_code_is_refused_with_the_way_to_compile_it(tmp_path, name, advice):
    (tmp_path / name).write_text("// a kernel\nvoid f() {}\n")
    run = optsched("gap", tmp_path / name)
    assert run.status == 2 and advice in run.err


def test_ir_that_no_compiler_reads_is_explained_once(tmp_path):
    llc22()
    for name in "ab":
        (tmp_path / f"{name}.ll").write_text('target triple = "amdgcn-amd-amdhsa"\ndefine void @k() { nonsense }\n')
        (tmp_path / f"{name}.s").write_text(EXAMPLE_MIR.with_suffix(".s").read_text())
    run = optsched("gap", tmp_path, "--llc=llc-22", "--target=gfx950", "--time-limit=0", "--jobs=1")
    report = " ".join(run.out.split())
    assert run.status == 0 and report.count("is read in place of") == 1 and "the IR of 2 kernels" in report
