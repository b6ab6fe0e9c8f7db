"""The instructions that are said to stay in a loop or to leave it, against what llc makes of them."""

import re
import subprocess

import pytest
from support.compiled_oracle import check
from support.compilers import llc22

import optsched

KERNEL = """--- |
  define amdgpu_kernel void @k() #0 { ret void }
  attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "target-cpu"="gfx950" }
...
---
name: k
tracksRegLiveness: true
machineFunctionInfo: { isEntryFunction: true, stackPtrOffsetReg: '$sgpr32' }
body: |
  bb.0:
    liveins: $vgpr0, $sgpr0
    %0:vgpr_32 = COPY $vgpr0
    %1:sreg_32 = COPY $sgpr0
    %2:vreg_64_align2 = DS_READ_B64_gfx9 %0, 0, 0, implicit $exec
    %3:vgpr_32 = DS_READ_B32_gfx9 %0, 8, 0, implicit $exec
  bb.1:
    successors: %bb.1, %bb.2
    BODY
    %1:sreg_32 = S_ADD_I32 %1, -1, implicit-def dead $scc
    S_CMP_LG_U32 %1, 0, implicit-def $scc
    S_CBRANCH_SCC1 %bb.1, implicit $scc
    S_BRANCH %bb.2
  bb.2:
    DS_WRITE_B64_gfx9 %0, %2, 0, 0, implicit $exec
    DS_WRITE_B32_gfx9 %0, %3, 8, 0, implicit $exec
    S_ENDPGM 0
...
"""
LOAD = "%4:vreg_64_align2 = DS_READ_B64_gfx9 %0, 16, 0, implicit $exec"
FILL = "%5.sub1:vreg_64_align2 = V_NOT_B32_e32 %3, implicit $exec"
STORE = "DS_WRITE_B64_gfx9 %0, %5, 32, 0, implicit $exec"
SWAP = "%5:vgpr_32, %3:vgpr_32 = V_PERMLANE32_SWAP_B32_e64 %5, %3, 0, 0, implicit $exec"
# The loop's body, and whether its copy stays.
LOOPS = {
    "into a tuple, from a value that lives on": (["undef %5.sub0:vreg_64_align2 = COPY %3", FILL, STORE], True),
    "from an odd register to an even one": ([LOAD, "undef %5.sub0:vreg_64_align2 = COPY %4.sub1", FILL, STORE], True),
    "from an even register to an even one": ([LOAD, "undef %5.sub0:vreg_64_align2 = COPY %4.sub0", FILL, STORE], False),
    "for a reader that can take the source": (["%5:vgpr_32 = COPY %3", STORE.replace("B64", "B32")], False),
    "for a swap of both sides": (["%5:vgpr_32 = COPY %3", SWAP], True),
    "for the next iteration": (["DS_WRITE_B32_gfx9 %0, %3, 32, 0, implicit $exec", "%3:vgpr_32 = COPY %2.sub0"], True),
}


def kernel(folder, body):
    (folder / "k.mir").write_text(KERNEL.replace("BODY", "\n    ".join(body)))
    return folder / "k.mir"


def freedoms(path, op):
    [region] = optsched.load(path, llc="none")
    return [each.freedom for each in region.instructions if each.op.startswith(op)]


@pytest.mark.parametrize("name", LOOPS)
def test_a_copy_is_said_to_stay_only_if_llvm_keeps_it(tmp_path, name):
    body, stays = LOOPS[name]
    path = kernel(tmp_path, body)
    assert freedoms(path, "COPY") == [None if stays else "removal"]
    if stays:
        llc22()
        command = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", "-start-before=machine-scheduler", path, "-o", "-"]
        assembly = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "v_mov_b32" in re.search(r"\.LBB0_1:.*s_cbranch", assembly, re.DOTALL)[0]


def test_either_of_two_copies_of_one_value_may_be_the_needless_one(tmp_path):
    body = ["undef %5.sub0:vreg_64_align2 = COPY %3", FILL, STORE]
    assert freedoms(kernel(tmp_path, [*body, *(each.replace("%5", "%6") for each in body)]), "COPY") == ["removal"] * 2


def test_a_constant_that_llvm_hoists_adds_nothing_to_a_bound(tmp_path):
    body = [
        "%4:sreg_32 = S_MOV_B32 12345",
        "%5:vgpr_32 = V_MOV_B32_e32 777, implicit $exec",
        "%3:vgpr_32 = V_AND_OR_B32_e64 %3, %4, %5, implicit $exec",
    ]
    path = kernel(tmp_path, body)
    assert freedoms(path, ("S_MOV", "V_MOV")) == ["hoisting"] * 2
    counts, faults = check([llc22()], path.read_text(), "k.mir", seconds=0.05)
    assert faults == [] and counts["cycle bounds"]


def test_a_test_that_llvm_folds_into_the_branch_takes_no_time_and_no_register(tmp_path):
    test = [
        "%6:sreg_64_xexec = V_CMP_LT_I32_e64 %1, %3, implicit $exec",
        "%7:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, 1, %6, implicit $exec",
        "%8:sreg_64 = V_CMP_NE_U32_e64 1, %7, implicit $exec",
        "$vcc = S_AND_B64 $exec, %8, implicit-def dead $scc",
        "S_CBRANCH_VCCNZ %bb.1, implicit $vcc",
    ]
    path = kernel(tmp_path, ["%3:vgpr_32 = V_NOT_B32_e32 %3, implicit $exec"])
    path.write_text(re.sub(r"S_CMP_LG.*\n.*", "\n    ".join(test), path.read_text()))
    assert freedoms(path, ("V_CMP", "V_CNDMASK")) == [None, "removal", "removal"]
    counts, faults = check([llc22()], path.read_text(), "k.mir", seconds=0.05)
    assert faults == [] and counts["register bounds"]


def test_the_address_of_a_stack_object_may_be_no_code(tmp_path):
    body = [
        "%4:vgpr_32 = V_ADD_U32_e32 %stack.0, %3, implicit $exec",
        "%3:vgpr_32 = V_ADD_U32_e32 4, %4, implicit $exec",
    ]
    assert freedoms(kernel(tmp_path, body), "V_ADD") == ["removal", None]


def test_empty_inline_assembly_adds_nothing_to_a_bound(tmp_path):
    def bound(count):
        pin = 'INLINEASM &"", 0, 1245194 /* regdef */, def %3, 2147483657 /* tiedto:$0 */, %3(tied-def 3)'
        path = kernel(tmp_path, ["%3:vgpr_32 = V_NOT_B32_e32 %3, implicit $exec", *[pin] * count])
        return optsched.solve(optsched.load(path, llc="none")[0], workers=1).lower_bound

    assert bound(8) == bound(0)
