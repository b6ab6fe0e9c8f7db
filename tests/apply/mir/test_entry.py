"""Recompiled code is launched as the stock code is."""

import re

import pytest
from support.command_line import optsched
from support.compilers import EXAMPLE_MIR, llc22

from optsched.apply.mir.entry import with_entries_of
from optsched.llvm.compiler import CompilerError

STOCK = EXAMPLE_MIR.with_suffix(".s").read_text()
READS_ITS_LDS_SIZE = """
target triple = "amdgcn-amd-amdhsa"
@lds = external addrspace(3) global [0 x i32]
define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-cpu"="gfx942" {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %place = getelementptr i8, ptr addrspace(4) %hidden, i64 120
  %size = load i32, ptr addrspace(4) %place
  %value = load i32, ptr addrspace(3) @lds
  %sum = add i32 %size, %value
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
"""
HOLDS_96_REGISTERS = """
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-waves-per-eu"="WAVES" "amdgpu-flat-work-group-size"="1,256" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr <32 x float>, ptr addrspace(1) %p, i32 %lane
  %a = load volatile <32 x float>, ptr addrspace(1) %place
  %b = load volatile <32 x float>, ptr addrspace(1) %place
  %c = load volatile <32 x float>, ptr addrspace(1) %place
  store volatile <32 x float> %a, ptr addrspace(1) %place
  store volatile <32 x float> %b, ptr addrspace(1) %place
  store volatile <32 x float> %c, ptr addrspace(1) %place
  ret void
}
"""


def test_a_kernel_is_still_told_the_size_of_its_dynamic_lds(tmp_path):
    (source := tmp_path / "k.ll").write_text(READS_ITS_LDS_SIZE)
    run = optsched("apply", source, "-o", tmp_path / "out.s", "--strategy=default", f"--llc={llc22().name}")
    assert "new orders" in run.out
    assert "hidden_dynamic_lds_size" in (tmp_path / "out.s").read_text()


def test_the_report_says_when_the_shipped_assembly_is_not_that_of_the_ir(tmp_path):
    (source := tmp_path / "k.llir").write_text(READS_ITS_LDS_SIZE)
    shipped = llc22().run(READS_ITS_LDS_SIZE, ".ll", ["-O3", "-mcpu=gfx942"])
    for text in shipped, shipped.replace("v_add_u32", "v_sub_u32"):
        source.with_suffix(".amdgcn").write_text(text)
        options = "--strategy=default", f"--llc={llc22().name}", "--format=json"
        notes = optsched("apply", source, "-o", tmp_path / "out.s", *options).json["notes"]
        assert ["may lack that edit" in each for each in notes] == [True] * (text != shipped)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (r'(\.amdgcn_target .*gfx950)"', r'\1:xnack+"', "is for gfx950:xnack"),
        (r"tg_split 0", "tg_split 1", "tg_split"),
        (r".*\.amdhsa_kernarg_size.*\n", "", "gets 0 for .amdhsa_kernarg_size"),
        (r"(\.max_flat_workgroup_size: +)\d+", r"\g<1>1", "max_flat_workgroup_size: 1`"),
        (r"(\.offset: +)8\n", r"\g<1>12\n", "offset: 12"),
    ],
)
def test_code_that_is_launched_differently_is_refused(old, new, said):
    with pytest.raises(CompilerError, match=said):
        with_entries_of(STOCK, re.sub(old, new, STOCK))


def test_other_registers_and_scratch_memory_are_no_other_launch():
    other = re.sub(r"(next_free_.gpr|gpr_count:|spill_count:|private_segment_fixed_size:?) +\d+", r"\1 8", STOCK)
    assert with_entries_of(STOCK, other) == other != STOCK


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950"])
def test_code_without_the_spills_may_replace_code_with_them(target):
    spills, fits = (
        llc22().run(HOLDS_96_REGISTERS.replace("WAVES", waves), ".ll", [f"-mcpu={target}"]) for waves in ("8,8", "1,1")
    )
    assert "; ScratchSize: 0" in fits and "; ScratchSize: 0" not in spills
    assert with_entries_of(spills, fits) == fits


def test_many_strings_after_a_variable_take_no_time():
    text = STOCK + "variable:\n" + '\n.str:\n\t.asciz "a"\n' * 200
    assert with_entries_of(text, text) == text
