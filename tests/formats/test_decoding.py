import pytest
from support.assembly import loop_of, regions_of

from optsched.core.errors import InputError
from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.assembly.expressions import evaluate
from optsched.formats.mir.decode import decode_mir
from optsched.formats.mir.instruction import parse_instruction
from optsched.isa import load_isa
from optsched.machine import load_machine


def decoded(line, target="gfx950"):
    name, _, operands = line.partition(" ")
    isa = load_isa(target) if isinstance(target, str) else target
    return (
        decode_assembly(name, operands, isa) if name[0].islower() else decode_mir(parse_instruction(line, 1), {}, isa)
    )


def units(operands):
    return " ".join(sorted({unit for each in operands for unit in each.units if not unit.startswith(("exec", "mode"))}))


@pytest.mark.parametrize(
    ("target", "line", "writes", "reads"),
    [
        ("gfx1250", "s_add_nc_u64 s[2:3], s[2:3], 16", "s2 s3", "s2 s3"),
        ("gfx942", "v_div_scale_f64 v[0:1], vcc, v[2:3], 1.0, v[2:3]", "v0 v1 vcc_hi vcc_lo", "v2 v3"),
        ("gfx942", "v_pk_fmac_f16 v0, v1, v2", "v0", "v0 v1 v2"),
        ("gfx942", "v_cndmask_b32 v0, -|v1|, abs(v2)", "v0", "v1 v2 vcc_hi vcc_lo"),
        ("gfx942", "v_cmp_eq_u32 v0, v1", "vcc_hi vcc_lo", "v0 v1"),
        ("gfx942", "s_cmov_b32 s0, s1", "s0", "s0 s1 scc"),
        ("gfx942", "v_mov_b32 v0 v1", "v0", "v1"),
        ("gfx942", "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1", "v0", "v0 v1"),
        ("gfx942", "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD", "v0", "v1"),
        ("gfx942", "v_add_f32 v0, v1, v2 row_shr:1", "v0", "v0 v1 v2"),
        ("gfx942", "global_load_short_d16_hi v0, v1, s[0:1] offset:2 * 8", "v0", "s0 s1 v0 v1"),
        ("gfx942", "buffer_atomic_add v0, off, s[0:3], 0", "", "s0 s1 s2 s3 v0"),
        ("gfx942", "buffer_atomic_add v0, off, s[0:3], 0 sc0", "v0", "s0 s1 s2 s3 v0"),
        ("gfx942", "buffer_load_dword v0, [s0,s1,s2,s3], 0 offen lds", "", "m0 s0 s1 s2 s3 v0"),
        ("gfx942", "v_accvgpr_read v0, acc[1 + 2]", "v0", "a3"),
        ("gfx942", "v_lshlrev_b64 v000 v001, 1, v002 v003", "v0 v1", "v2 v3"),
        ("gfx1250", "v_dual_fmac_f32 v0, v1, v2 :: v_dual_cndmask_b32 v3, 0, v4", "v0 v3", "v0 v1 v2 v4 vcc_hi vcc_lo"),
    ],
)
def test_registers(target, line, writes, reads):
    instruction = decoded(line, target)
    assert (units(instruction.writes), units(instruction.reads)) == (writes, reads)


@pytest.mark.parametrize(
    ("target", "line", "waits"),
    [
        ("gfx950", "s_waitcnt vmcnt(1 + 2) & lgkmcnt(15)", {"vmcnt": 3}),
        ("gfx950", "s_waitcnt 0xc07f", {"lgkmcnt": 0}),
        ("gfx950", "S_WAITCNT -16257", {"lgkmcnt": 0}),
        ("gfx950", "S_WAITCNT .Vmcnt_17_Lgkmcnt_0", {"vmcnt": 17, "lgkmcnt": 0}),
        ("gfx950", 'INLINEASM &"s_waitcnt vmcnt($0)", 1, 13, 4', {"vmcnt": 4}),
        ("gfx1100", "s_waitcnt 0x7f7", {"vmcnt": 1}),
        ("gfx1100", "s_waitcnt_vscnt null, 0x2", {"vscnt": 2}),
        ("gfx1250", "s_wait_loadcnt_dscnt 0x102", {"loadcnt": 1, "dscnt": 2}),
        ("gfx1250", "s_wait_alu depctr_vm_vsrc(2)", {"depctr_vm_vsrc": 2}),
    ],
)
def test_waits(target, line, waits):
    assert decoded(line, target).parts[0].waits == waits


@pytest.mark.parametrize(
    ("target", "line", "counters"),
    [
        ("gfx942", "flat_load_dword v0, v[0:1]", "vmcnt lgkmcnt"),
        ("gfx942", "ds_bpermute_b32 v0, v1, v2", "lgkmcnt"),
        ("gfx942", "global_load_lds_dword v0, s[0:1]", "vmcnt"),
        ("gfx1250", "global_load_async_to_lds_b32 v0, v1, s[0:1]", "depctr_vm_vsrc asynccnt"),
        ("gfx1201", "flat_store_b32 v[0:1], v2", "storecnt dscnt depctr_vm_vsrc"),
    ],
)
def test_counters(target, line, counters):
    assert decoded(line, target).counters == tuple(counters.split())


@pytest.mark.parametrize(
    "line",
    [
        "s_nop W",
        "s_nop",
        "S_NOP",
        "s_waitcnt vmcnt(N)",
        "s_waitcnt loadcnt(0)",
        'INLINEASM &"s_waitcnt vmcnt(N)", 1',
        "v_add_f32 v0, v1",
        "v_add_f32 v0, v1, vv2",
        "v_add_f32 1, v1, v2",
        "ds_read_b32 v0, v1 offset:N",
        "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[0:7], 0 cbsz:N",
    ],
)
def test_what_is_not_understood_is_refused(line):
    with pytest.raises(InputError, match=r"cannot read|no form"):
        decoded(line)


@pytest.mark.parametrize(
    "line",
    ["v_add_f32 v0, v1, v2 new:1", "ds_add_u32 v0, v1 gds", "s_movrels_b32 s0, s1", "s_add_u32 s0, s0, f@rel32@lo+4"],
)
def test_or_else_it_stays_in_place(line):
    region = loop_of("v_mov_b32 v8, 0", line, "v_mov_b32 v9, 0")
    assert {(0, 1), (1, 2)} <= {edge[:2] for edge in region.edges}


def test_a_count_too_large_for_its_counter_is_refused_unless_it_saturates():
    with pytest.raises(InputError, match="lgkmcnt holds at most 15"):
        decoded("s_waitcnt lgkmcnt(16)")
    assert decoded("s_waitcnt lgkmcnt_sat(16)").waits == {}


@pytest.mark.parametrize(("target", "slots"), [("gfx950", 1), ("gfx1250", 17)])
def test_a_nop_has_only_so_many_bits(target, slots):
    assert decoded("s_nop 16", target).slots == slots


def test_nothing_comes_between_a_scale_prefix_and_its_instruction():
    matrix = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[0:7], 0"
    region = loop_of("v_mfma_ld_scale_b32 v8, v9", matrix, "v_not_b32 v20, v21")
    assert {(0, 1), (1, 2)} <= {edge[:2] for edge in region.edges}


def test_high_registers_are_not_guessed_at():
    with pytest.raises(InputError, match=r"k\.s:2.*s_set_vgpr_msb needs comments"):
        loop_of("s_set_vgpr_msb 0x40", "v_mov_b32 v0, v1", target="gfx1250")
    assert loop_of("s_set_vgpr_msb 0x40", "v_mov_b32 v0 /*v256*/, v1", target="gfx1250").size == 1


def test_nothing_moves_while_m0_indexes_the_registers():
    region = loop_of("s_set_gpr_idx_on s0, gpr_idx(SRC0)", "v_mov_b32 v8, v0", "v_mov_b32 v1, v9", "s_set_gpr_idx_off")
    assert (1, 2) in {edge[:2] for edge in region.edges}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 << 3", 17),
        ("1 + 2 | 4", 7),
        ("-7 / 2", -3),
        ("010 + 0x10 + 0b10", 26),
        ("~(n - 1)", -4),
        ("1 / 0", None),
    ],
)
def test_expressions_are_the_assemblers(text, value):
    assert evaluate(text, {"n": 4}) == value


def test_a_symbol_has_the_value_that_was_last_set():
    text = ".set a, 8\nn = a / 4 ; two\nds_read_b64 v[a:a+1], v1 offset:n*8\n.set a, a+2\nv_mov_b32 v[a], n\ns_nop n"
    [region] = regions_of(text)
    assert [each.text for each in region.code.blocks[0].lines] == [
        "ds_read_b64 v[8:9], v1 offset:2*8",
        "v_mov_b32 v10, 2",
        "s_nop 2",
    ]


def test_another_llvms_variant_of_an_opcode_works_like_its_kin():
    mfma = decoded("$agpr0 = V_MFMA_F32_16X16X32_F16_acd_e64 $vgpr0, $vgpr1, $agpr4, 0, 0, 0")
    assert units(each for each in mfma.reads if each.role == "src2") == "a4"
    assert not mfma.effects.barrier


def test_an_opcode_that_a_machine_file_adds_works_like_its_class(tmp_path):
    path = tmp_path / "next.toml"
    opcodes = 'v_erf_f32 = "trans"\nds_read_b256 = "lds_read"\ns_frobnicate = "hint"\nds_frobnicate = "lds_atomic"'
    path.write_text(f'format = "optsched-machine/1"\nbase = "gfx1250/llvm"\ntarget = "gfx1400"\n[opcodes]\n{opcodes}')
    isa = load_machine(None, path).isa
    assert units(decoded("v_erf_f32_e32 v0, v1", isa).writes) == "v0"
    assert decoded("ds_read_b256 v[0:7], v8", isa).effects[:3] == ("ds", True, False)
    assert not decoded("V_ERF_F32_e32 $vgpr1", isa).effects.barrier
    assert "opaque" in decoded("ds_frobnicate v0, v1", isa).traits
