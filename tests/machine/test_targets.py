"""Siblings, modes, separate register files, and a target that is added by files alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.compilers import llc22, triton
from support.llvm_oracle import broken_edges
from support.targets import occupancies, tiles_ir

import optsched
from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.core.pressure import peak_pressure
from optsched.formats.assembly import parse_assembly
from optsched.formats.mir import parse_mir
from optsched.formats.mir.target import target_of
from optsched.isa.names import gpu_flags, isa_targets, siblings
from optsched.llvm.ir import TO_MIR
from optsched.machine import load_machine
from optsched.machine.occupancy import occupancy
from optsched.program.assembly.hot import hot_parts
from optsched.program.assembly.padding import Padder

MIR = "---\nname: k\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{}    S_ENDPGM 0\n...\n"
SIBLINGS = [each for family in isa_targets() for each in siblings(family)]


def padded(target, *lines):
    """The lines of a loop, with the padding that we write in place of their own."""
    text = "\n".join(["k:", ".LBB0_1:", *lines, "s_cbranch_scc1 .LBB0_1", "s_endpgm"])
    machine = load_machine(target)
    body = hot_parts(parse_assembly(text, "k.s").functions[0], machine, "k.s")[0].body
    return [step.statement.text for step in Padder(body, machine).pad(range(len(body.kept))).steps[:-1]]


@pytest.mark.parametrize("target", ["gfx908", "gfx1100+cumode", "gfx1102+wave64", "gfx1201+wave64+cumode", *SIBLINGS])
def test_occupancy_is_llvms(target):
    for ours, theirs, kernel in occupancies(llc22(), target, 6 if target in SIBLINGS else 12):
        # LLVM counts waves that make no whole workgroup.
        assert ours.waves == theirs or (ours.waves < theirs and ours.limit == "the workgroup's size"), kernel


def test_a_workgroup_cannot_have_all_the_lds_of_two_cus():
    found = occupancy(load_machine("gfx1100").tables, 32, 32, Launch(4, 70_000))
    assert (found.waves, found.limit) == (0, "it needs 70,000 bytes of LDS, and a workgroup can have 65,536")


@pytest.mark.parametrize("target", ["gfx908", "gfx1102+wave64", "gfx1201"])
def test_no_order_of_llvm_breaks_an_edge(target):
    counts, broken = broken_edges(llc22().run(tiles_ir(target), ".ll", [*gpu_flags(target), TO_MIR]), llc22())
    assert (broken, counts["orders that break an edge"]) == ([], 0)
    assert counts["orders"] > 3


@pytest.mark.parametrize(
    ("commands", "target"),
    [
        (["-mcpu=gfx900", "-mcpu=gfx1101 -mattr=+wavefrontsize64"], "gfx1101+wave64"),
        (["-mcpu=gfx12-generic -mattr=+cumode,+wavefrontsize32"], "gfx12-generic+cumode"),
        (["-mcpu=gfx90a -mattr=+wavefrontsize64"], "gfx90a"),
        (["-mcpu=tonga", "-mcpu=gfx1030"], "tonga"),
    ],
)
def test_a_test_is_for_its_first_known_gpu(commands, target):
    mir = parse_mir("".join(f"# RUN: llc {each} %s\n" for each in commands) + MIR.format(""), "k.mir")
    assert target_of(mir, mir.functions[0]) == target


def test_names():
    assert load_machine("gfx940").name == "gfx942/hardware"
    assert load_machine("gfx1150+cumode+wave64").name == "gfx1150+wave64+cumode/llvm"
    assert not load_machine("gfx9-4-generic").isa.padding_is_complete
    for name in ("gfx1030", "gfx1251", "gfx906", "gfx9-generic", "gfx1250+wave64", "gfx1100+wave16"):
        with pytest.raises(InputError, match="is not supported; the machines are for gfx950, "):
            load_machine(name)
    with pytest.raises(InputError, match="no profile 'hardware', only llvm"):
        load_machine("gfx9-4-generic", "hardware")


def test_reports_say_that_wmma_is_not_modelled():
    assert "come out too fast" in load_machine("gfx1102").accuracy
    assert load_machine("gfx908").accuracy == "Nothing was measured for gfx908/llvm, so the model's error is not known."


def test_kernels_in_two_modes_are_refused():
    kernel = "k{0}:\ns_endpgm\n.amdhsa_kernel k{0}\n.amdhsa_wavefront_size32 {0}\n.end_amdhsa_kernel\n"
    with pytest.raises(InputError, match=r"run as gfx1100 and gfx1100\+wave64"):
        parse_assembly('.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"\n' + kernel.format(0) + kernel.format(1), "k.s")


def test_on_gfx908_each_file_has_its_own_limit(tmp_path):
    registers = load_machine("gfx908").registers
    assert (registers.waves(64, 64), registers.waves(65, 0), registers.waves(4, 65)) == (4, 3, 3)
    reads = [f"%{n}:vgpr_32 = DS_READ_B32_gfx9 undef %99:vgpr_32, {4 * n}, 0, implicit $exec" for n in range(30)]
    sums = [f"%0:vgpr_32 = V_XOR_B32_e32 %0, %{n}, implicit $exec" for n in range(1, 30)]
    (path := tmp_path / "k.mir").write_text(MIR.format("".join(f"    {each}\n" for each in reads + sums)))
    [region] = optsched.load(path, target="gfx908", waves=10, llc="none")
    assert region.limits == {"vector": 48, "vgpr": 24, "agpr": 24}
    assert 24 < peak_pressure(region, range(region.size))["vgpr"] < 48


def test_a_trans_result_is_waited_for_until_six_instructions_have_passed():
    exp, other, use = "v_exp_f32 v0, v1", "v_mov_b32 v3, v4", "v_add_f32 v2, v0, v0"
    wait = "s_waitcnt_depctr depctr_va_vdst(0)"
    assert padded("gfx1100", exp, *[other] * 5, use)[-2:] == [wait, use]
    assert wait not in padded("gfx1100", exp, *[other] * 6, "s_waitcnt_depctr 0xfff", use)
    assert padded("gfx1150", exp, use) == [exp, use]


def test_an_sgpr_is_waited_for_once_a_vector_instruction_has_read_it():
    add, compare, wait = "s_add_i32 s0, s0, 1", "s_cmp_lg_u32 s0, 0", "s_wait_alu depctr_sa_sdst(0)"
    assert padded("gfx1201", add, compare) == [add, compare]
    assert padded("gfx1201", "v_mov_b32 v0, s1", add, compare)[1:] == [add, wait, compare]
    assert padded("gfx1201", add, wait, compare) == [add, wait, compare]  # it was read before the loop


def test_on_gfx908_a_slower_matrix_instruction_lengthens_the_wait():
    fast, read = "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]", "v_accvgpr_read_b32 v2, a0"
    assert padded("gfx908", fast, read) == [fast, "s_nop 3", read]
    assert padded("gfx908", fast, "v_mfma_f32_16x16x4f32 a[4:7], v0, v1, a[4:7]", read)[-2:] == ["s_nop 8", read]


def test_a_target_is_added_by_files_alone(tmp_path):
    package = tmp_path / "optsched"
    shutil.copytree(Path(optsched.__file__).parent, package, copy_function=os.symlink)
    (tmp_path / "heuristics").symlink_to(Path(optsched.__file__).parents[1] / "heuristics")
    (package / "isa/data/gfx1399.toml").write_text('base = "gfx1201"\nsiblings = ["gfx1398"]\n')
    (package / "machine/data/gfx1399-llvm.toml").write_text(
        'format = "optsched-machine/1"\nbase = "gfx1201/llvm"\ntarget = "gfx1399"\n'
        'classes.valu.latency = 3\nllvm.view = "gfx1399/llvm"\n'
    )
    (package / "isa/data/gfx959.toml").write_text('base = "gfx950"\n')
    code = "    %0:vgpr_32 = V_MOV_B32_e32 1, implicit $exec\n    %1:vgpr_32 = V_NOT_B32_e32 %0, implicit $exec\n"
    (tmp_path / "k.mir").write_text("# RUN: llc -mcpu=gfx1398\n" + MIR.format(code))
    program = """import optsched
from optsched.apply.check.wait_states import TARGETS as CHECKED
from optsched.generators import gemm
from optsched.machine import TARGETS
[region] = optsched.load("k.mir", llc="none")
print("gfx1399" in TARGETS, region.machine, region.edges[0].latency, gemm(machine="gfx1399").target, *CHECKED)"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "gfx1398/llvm", "3", "gfx1399", "gfx90a", "gfx942", "gfx950", "gfx959"]


@pytest.mark.parametrize("build", ["triton", "triton-mir"])
@pytest.mark.parametrize("target", ["gfx9-4-generic", "gfx11-generic"])
def test_triton_compiles_for_a_generic_target(build, target):
    text = triton(build).run("define amdgpu_kernel void @k() {\n  ret void\n}\n", ".ll", gpu_flags(target))
    assert parse_assembly(text, "k.s").target == target
