import re
import shutil
import subprocess

import pytest

from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.mir.decode import decode_mir
from optsched.formats.mir.instruction import parse_instruction
from optsched.isa.opcodes import table
from optsched.machine import UnknownOpcodeError, available_machines, load_machine

MATRIX = "v[0:3], v[4:7], v[8:11], v[0:3]"


def cost(machine, name, operands=""):
    if not operands:
        return machine.opcode(name)
    if name.islower():
        return machine.cost(decode_assembly(name, operands, machine.isa))
    return machine.cost(decode_mir(parse_instruction(f"{name} {operands}", 1), {}, machine.isa))


@pytest.mark.parametrize(
    ("target", "llvm_name", "mnemonic", "operands", "passes"),
    [
        ("gfx90a", "V_MFMA_F32_4X4X4F16_e64", "v_mfma_f32_4x4x4f16", "", 2),
        ("gfx90a", "V_MFMA_F32_16X16X16F16_e64", "v_mfma_f32_16x16x16f16", "", 8),
        ("gfx90a", "V_MFMA_F32_32X32X8BF16_1K_mac_e64", "v_mfma_f32_32x32x8bf16_1k", "", 16),
        ("gfx942", "V_MFMA_F32_16X16X16F16_vgprcd_e64", "v_mfma_f32_16x16x16_f16", "", 4),
        ("gfx942", "V_MFMA_F32_16X16X4F32_e64", "v_mfma_f32_16x16x4_f32", "", 8),
        ("gfx942", "V_MFMA_F32_32X32X4XF32_e64", "v_mfma_f32_32x32x4_xf32", "", 8),
        ("gfx942", "V_MFMA_F32_32X32X4F16_e64", "v_mfma_f32_32x32x4_2b_f16", "", 16),
        ("gfx942", "V_SMFMAC_F32_32X32X16_F16_e64", "v_smfmac_f32_32x32x16_f16", "", 8),
        ("gfx942", "V_MFMA_F64_16X16X4F64_e64", "v_mfma_f64_16x16x4_f64", "", 8),
        ("gfx950", "V_MFMA_F64_16X16X4F64_e64", "v_mfma_f64_16x16x4_f64", "", 16),
        ("gfx950", "V_MFMA_F32_32X32X16_BF16_mac_vgprcd_e64", "v_mfma_f32_32x32x16_bf16", "", 8),
        ("gfx950", "V_MFMA_F32_16X16X128_F8F6F4_f4_f6_e64", "v_mfma_f32_16x16x128_f8f6f4", "cbsz:4 blgp:2", 4),
        ("gfx950", "V_MFMA_F32_16X16X128_F8F6F4_f4_f8_e64", "v_mfma_f32_16x16x128_f8f6f4", "cbsz:4", 8),
        ("gfx950", "V_MFMA_SCALE_F32_32X32X64_F8F6F4_f8_f8_e64", "v_mfma_scale_f32_32x32x64_f8f6f4", ", v12, v13", 16),
        ("gfx1250", "V_WMMA_F32_16X16X64_FP8_BF8_w32_twoaddr", "v_wmma_f32_16x16x64_fp8_bf8", "", 4),
        (
            "gfx1250",
            "V_WMMA_F32_16X16X128_F8F6F4_f4_f4_w32_threeaddr",
            "v_wmma_f32_16x16x128_f8f6f4",
            "matrix_a_fmt:MATRIX_FMT_FP4 matrix_b_fmt:MATRIX_FMT_FP4",
            4,
        ),
    ],
)
def test_both_spellings_of_a_matrix_instruction_have_its_passes(target, llvm_name, mnemonic, operands, passes):
    machine = load_machine(target)
    assert machine.opcode(llvm_name).passes == passes
    assert cost(machine, mnemonic, f"{MATRIX} {operands}" * bool(operands)).timing == machine.opcode(llvm_name).timing


def test_windows_are_in_their_shortest_form():
    mfma = "V_MFMA_F32_16X16X32_F16_e64"
    assert load_machine("gfx950", "llvm").opcode(mfma).timing.window == {}
    coexec = load_machine("gfx950", "coexec").opcode(mfma).timing.window
    assert (coexec["valu"], coexec["trans"], "salu" in coexec) == ("00", "0" * 8, False)
    assert load_machine("gfx950").opcode(mfma).timing.window["packed"] == "0" * 7
    assert load_machine("gfx1250").opcode("v_wmma_f32_16x16x32_f16").timing.window["valu"] == "001100110"


@pytest.mark.parametrize(
    ("target", "name", "operands", "slot", "issue", "units"),
    [
        ("gfx950", "DS_READ_B128_gfx9", "", "ds", 1, {"lds": 4}),
        ("gfx950", "ds_read_b64_tr_b16", "", "ds", 1, {"lds": 2}),
        ("gfx942", "DS_READ2ST64_B64_gfx9", "", "ds", 1, {"lds": 8}),
        ("gfx950", "ds_write_b128", "", "ds", 5, {"lds": 5}),
        ("gfx950", "V_EXP_F32_e32", "", "trans", 2, {}),
        ("gfx942", "v_exp_f32_e32", "", "trans", 4, {}),
        ("gfx950", "V_PK_MUL_F32", "", "packed", 1, {}),
        ("gfx950", "s_nop", "7", "salu", 8, {}),
        ("gfx950", "S_NOP", "3", "salu", 4, {}),
        ("gfx950", "SCHED_BARRIER", "", "none", 0, {}),
        ("gfx950", "V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_e64", "", "matrix", 2, {"xdl": 4}),
    ],
)
def test_hardware_costs(target, name, operands, slot, issue, units):
    timing = cost(load_machine(target), name, operands).timing
    assert (timing.slot, timing.issue, timing.units) == (slot, issue, units)


def test_a_load_to_lds_is_told_by_its_name_or_by_its_modifier():
    machine = load_machine("gfx950")
    assert machine.opcode("BUFFER_LOAD_DWORDX4_LDS_OFFEN").llvm.flavor == "DMA"
    assert cost(machine, "buffer_load_dwordx4", "v1, s[0:3], 0 offen lds").llvm.flavor == "DMA"
    assert cost(machine, "buffer_load_dwordx4", "v[4:7], v1, s[0:3], 0 offen").llvm.flavor != "DMA"


@pytest.mark.parametrize(
    "name", ["V_FROBNICATE_F32_e32", "V_ADD_F32_BOGUS", "v_mfma_f32_64x64x64_f16", "DS_READ_B256", "s_", "_", ""]
)
def test_a_made_up_opcode_is_reported_by_name(name):
    with pytest.raises(UnknownOpcodeError, match=f"unknown opcode {name};"):
        load_machine("gfx950").opcode(name)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("gfx942", "v_mfma_f32_16x16x32_f16"),
        ("gfx90a", "v_smfmac_f32_16x16x32_f16"),
        ("gfx950", "v_wmma_f32_16x16x32_f16"),
        ("gfx1250", "v_mfma_f32_16x16x32_f16"),
    ],
)
def test_another_targets_matrix_instruction_is_refused(target, name):
    with pytest.raises(UnknownOpcodeError, match=f"{target} has no opcode {name}"):
        load_machine(target).opcode(name)


def test_inline_assembly_costs_what_its_instructions_do():
    machine = load_machine("gfx950")
    both = cost(machine, "INLINEASM", r'&"ds_read_b128 $0, $1 ; first\0A\09s_nop 2\0Alabel:", 1')
    assert (both.timing.issue, both.timing.latency, both.timing.units, both.may_load) == (4, 14, {"lds": 4}, True)
    with pytest.raises(UnknownOpcodeError, match="v_nonsense"):
        cost(machine, "INLINEASM", '&"v_nonsense v0", 1')


def test_llvms_view_ignores_the_profile_and_settings():
    changed = load_machine("gfx950", "hardware", ["lds.latency=40"]).opcode("DS_READ_B32")
    assert (changed.timing.latency, changed.llvm.latency) == (40, 5)


@pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="needs llvm-mc-22")
@pytest.mark.parametrize("name", available_machines())
def test_every_mnemonic_that_the_assembler_takes_has_a_cost(name):
    machine, words = load_machine(None, name), sorted(table("assembly"))
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={machine.target}"]
    errors = subprocess.run(command, input="\n".join(words), capture_output=True, text=True, check=False).stderr
    refused = {int(line) for line in re.findall(r":(\d+):\d+: error: (?:invalid instr|instruction not supp)", errors)}
    taken = [word for line, word in enumerate(words, 1) if line not in refused]
    assert len(taken) > 900
    assert all(machine.opcode(word).timing.slot for word in taken)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("IGLP_OPT", "marker"),
        ("SI_RETURN", "branch"),
        ("SI_INIT_M0", "salu"),
        ("S_WAITCNT_soft", "wait"),
        ("S_WAITCNT_lds_direct", "pseudo_wait"),
        ("AV_MOV_B64_IMM_PSEUDO", "wide_move"),
        ("V_ADD_F32_e32_vi", "valu"),
        ("IMAGE_LOAD_V4_V2_gfx90a", "load"),
    ],
)
def test_a_suffix_is_told_from_the_end_of_a_name(name, kind):
    assert load_machine("gfx950").opcode(name).kind == kind


@pytest.mark.skipif(not shutil.which("llvm-mca-22"), reason="needs llvm-mca-22")
@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950"])
def test_latencies_equal_llvms(target):
    lines = [
        "v_add_f32 v0, v1, v2",
        "v_cvt_f32_i32 v0, v1",
        "v_exp_f32 v0, v1",
        "v_rcp_f64 v[0:1], v[2:3]",
        "v_mul_lo_u32 v0, v1, v2",
        "s_add_u32 s0, s1, s2",
        "s_load_dword s0, s[2:3], 0",
        "ds_read_b64 v[0:1], v2",
        "global_load_dword v0, v[2:3], off",
        "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]",
        "v_mfma_f32_32x32x2f32 a[0:15], v0, v1, a[0:15]",
        "v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]",
    ]
    command = ["llvm-mca-22", "-mtriple=amdgcn", f"-mcpu={target}", "-all-views=false", "-instruction-info"]
    table = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True).stdout
    costs = [load_machine(target).opcode(line.split()[0]).llvm for line in lines]
    assert [each.latency + each.read_advance for each in costs] == [
        int(each) for each in re.findall(r"^ \d+ +(\d+) +\d+\.\d\d", table, re.MULTILINE)
    ]
