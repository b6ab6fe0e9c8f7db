import shutil
import subprocess

import pytest
from support.compilers import EXAMPLE_IR, llc22, script, triton

from optsched.core.errors import InputError
from optsched.llvm.compiler import named_llc
from optsched.llvm.ir import compile_ir

KERNEL = "define amdgpu_kernel void @k() {\n  ret void\n}\n"


@pytest.fixture
def echo(tmp_path):
    return [named_llc(str(script(tmp_path / "llc", 'echo "$@"')))]


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("text", "given", "target"),
    [
        (KERNEL, "gfx942", "gfx942"),
        ('target triple = "amdgpu9.0a-amd-amdhsa"\n' + KERNEL, None, "gfx90a"),
        ('target triple = "amdgpu12.50-amd-amdhsa"\n' + KERNEL, "gfx942", "gfx1250"),
        (KERNEL + 'attributes #0 = { "target-cpu"="gfx950" }', "gfx942", "gfx950"),
    ],
)
def test_the_target_is_the_files_own_or_else_the_given_one(tmp_path, echo, text, given, target):
    compiled = compile_ir(written(tmp_path / "k.ll", text), echo, given)
    assert compiled.target == target
    assert compiled.origin.compiler == "llc (LLVM 99.0.0)"
    assert f"-mcpu={target}" in compiled.origin.flags
    assert compiled.mir.startswith(" ".join(compiled.origin.flags))
    assert ("-mtriple" in compiled.mir) == ("triple" not in text)


def test_assembly_beside_the_ir_names_its_target(tmp_path, echo):
    path = written(tmp_path / "k.llir", KERNEL)
    with pytest.raises(InputError, match="give --target"):
        compile_ir(path, echo)
    written(tmp_path / "k.amdgcn", '\t.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"\n')
    assert compile_ir(path, echo).target == "gfx942"


@pytest.mark.parametrize(
    ("text", "said"), [("", "defines no function"), ('target triple = "nvptx64"\n' + KERNEL, "not for an AMD GPU")]
)
def test_other_ir_is_refused(tmp_path, echo, text, said):
    with pytest.raises(InputError, match=said):
        compile_ir(written(tmp_path / "k.ll", text), echo, "gfx950")


def test_unreadable_ir_says_who_was_tried_and_what_to_install(tmp_path):
    path = written(tmp_path / "k.ll", KERNEL.replace("ret void", "nonsense"))
    with pytest.raises(InputError, match=r"(?s)no LLVM is installed.*--llc.*\[triton\]"):
        compile_ir(path, [], "gfx950")
    with pytest.raises(InputError, match=r"(?s)k\.ll.*llc-22 \(LLVM 22.*opcode.*Triton.*opcode.*--llc"):
        compile_ir(path, [llc22(), triton()], "gfx950")


def test_a_newer_triple_passes_an_older_llc_by(tmp_path):
    path = written(tmp_path / "k.ll", 'target triple = "amdgpu9.50-amd-amdhsa"\n' + KERNEL)
    assert compile_ir(path, [llc22(), triton()]).compiler.in_triton


def test_bitcode_and_windows_text_give_the_same_code(tmp_path):
    compilers = [llc22()]
    assembler = shutil.which("llvm-as-22") or pytest.skip("needs llvm-as-22")
    subprocess.run([assembler, EXAMPLE_IR, "-o", tmp_path / "k.bc"], check=True)
    (tmp_path / "é k.ll").write_text(EXAMPLE_IR.read_text(), encoding="utf-8-sig", newline="\r\n")
    paths = EXAMPLE_IR, tmp_path / "k.bc", tmp_path / "é k.ll"
    assert len({compile_ir(path, compilers).mir.partition("\nbody:")[2] for path in paths}) == 1


def test_a_kernel_that_llc_drops_is_not_lost_in_silence(tmp_path):
    unsuited = KERNEL.replace("@k()", "@other() #0") + 'attributes #0 = { "target-features"="+gfx11-insts" }\n'
    with pytest.raises(InputError, match=r"target-features.*gfx942"):
        compile_ir(written(tmp_path / "k.ll", KERNEL + unsuited), [llc22()], "gfx942")
