"""The symbolic run, on cases that are written out and against a wave that really runs."""

import random

import pytest
from support.checked_files import assert_verdict, causes, kernel, looped
from support.small_wave import Wave, changed, random_program

from optsched.apply.check import check_values

OTHER = "finds another value"
STORE = "global_store_dword v9, v{}, s[0:1]".format
IF, END_IF = "s_and_saveexec_b64 s[2:3], vcc", "s_or_b64 exec, exec, s[2:3]"
ELSE = "s_xor_b64 s[2:3], exec, s[2:3] | v_mov_b32 v8, 0 | s_andn2_saveexec_b64 s[2:3], s[2:3]"
WHILE = ".Lw: | s_or_b64 s[2:3], vcc, s[2:3] | s_andn2_b64 exec, exec, s[2:3] | s_cbranch_execnz .Lw"


def passed_on(reader, register):
    """A short-lived value in v0 or v4, and an instruction that reads it."""
    return f"v_not_b32 v{register}, v8 | s_nop 1 | {reader.format(register)}"


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("v_mov_b32 v0, 1 | v_mov_b32 v1, 2", "v_mov_b32 v1, 2 | v_mov_b32 v0, 1", ""),
        ("v_mov_b32 v0, 1 | v_not_b32 v1, v0", "v_not_b32 v1, v0 | v_mov_b32 v0, 1", f"{OTHER} in v0"),
        ("v_not_b32 v1, v0 | v_mov_b32 v0, 1", "v_mov_b32 v0, 1 | v_not_b32 v1, v0", f"{OTHER} in v0"),
        (f"v_mov_b32 v0, 1 | v_mov_b32 v0, 2 | {STORE(0)}", f"v_mov_b32 v0, 2 | v_mov_b32 v0, 1 | {STORE(0)}", OTHER),
        ("v_mov_b32 v0, 1", "v_mov_b32 v0, 2", "does not match"),
        ("v_max_f32_e64 v0, -v1, v2", "v_max_f32_e64 v0, v1, v2", "does not match"),
        ("ds_read_b32 v0, v1 offset:4", "ds_read_b32 v0, v1 offset:8", "does not match"),
        ("v_mov_b32 v0, 1", "v_mov_b32 v0, 1 | v_mov_b32 v0, 1", "does not match"),
        (f"v_mov_b32 v1, 1 | {STORE(0)}", "v_mov_b32 v1, 1", "is missing"),
        # Registers that are not spelled out.
        ("s_add_u32 s0, s0, 1 | s_cselect_b32 s1, 1, 0", "s_cselect_b32 s1, 1, 0 | s_add_u32 s0, s0, 1", "in scc"),
        ("s_add_u32 s0, s0, 1 | s_add_u32 s1, s1, 1", "s_add_u32 s1, s1, 1 | s_add_u32 s0, s0, 1", ""),
        (
            looped("s_add_u32 s0, s0, 1 | s_cmp_eq_u32 s1, 0"),
            looped("s_cmp_eq_u32 s1, 0 | s_add_u32 s0, s0, 1"),
            "in scc",
        ),
        ("s_mov_b64 vcc, 0 | v_div_fmas_f32 v0, v1, v2, v3", "v_div_fmas_f32 v0, v1, v2, v3 | s_mov_b64 vcc, 0", "vcc"),
        (
            "global_load_lds_dword v0, s[0:1] | s_mov_b32 m0, 0",
            "s_mov_b32 m0, 0 | global_load_lds_dword v0, s[0:1]",
            "m0",
        ),
        ("s_setreg_b32 hwreg(1), s0 | v_exp_f32 v0, v1", "v_exp_f32 v0, v1 | s_setreg_b32 hwreg(1), s0", "in mode"),
        (f"{IF} | v_mov_b32 v0, 1", f"v_mov_b32 v0, 1 | {IF}", "another EXEC mask"),
        (f"{IF} | s_mov_b32 s9, 1", f"s_mov_b32 s9, 1 | {IF}", ""),
        # A result that keeps part of its register cannot change it.
        *(
            (f"{line.format(0)} | s_nop 0 | {STORE(0)}", f"{line.format(4)} | s_nop 0 | {STORE(4)}", f"{OTHER} in v4")
            for line in (
                "v_fmac_f32 v{}, v1, v2",
                "v_fma_mixhi_f16 v{}, v1, v2, v3",
                "v_fma_f16 v{}, v1, v2, v3",
                "v_madak_f16 v{}, v1, v2, 0x3c00",
                "v_ashr_pk_u8_i32 v{}, v1, v2, v3",
                "v_cvt_pk_fp8_f32 v{}, v1, v2",
                "v_mov_b32_sdwa v{}, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE",
                "v_mov_b32_dpp v{}, v1 row_shr:1",
                "v_writelane_b32 v{}, s0, 3",
                "ds_read_u16_d16_hi v{}, v1",
                "buffer_load_format_d16_hi_x v{}, off, s[0:3], 0",
            )
        ),
    ],
)
def test_values_within_a_block(before, after, cause):
    assert_verdict(cause, causes(before, after))


@pytest.mark.parametrize(
    ("head", "tail", "cause"),
    [
        ("s_nop 0", "s_nop 0", ""),
        ("s_nop 0", STORE(0), f"{OTHER} in v0"),
        ("s_nop 0", STORE(4), f"{OTHER} in v4"),
        ("s_nop 0", f"v_mov_b32 v0, 0 | {STORE(0)}", ""),
        (STORE(4), "s_nop 0", f"{OTHER} in v4"),  # only from the second iteration on
        ("s_cbranch_vccnz .Lout", f"v_mov_b32 v0, 0 | .Lout: | {STORE(0)}", f"{OTHER} in v0"),  # only by the side exit
        ("s_nop 0", f"{IF} | v_mov_b32 v0, 0 | {END_IF} | {STORE(0)}", f"{OTHER} in v0"),
        ("s_nop 0", f"{IF} | v_mov_b32 v0, 0 | s_cbranch_scc0 .L1 | s_mov_b32 s9, 0 | .L1: | {STORE(0)}", ""),
        ("s_nop 0", f"{IF} | v_mov_b32 v0, 0 | {ELSE} | v_mov_b32 v0, 1 | {END_IF} | {STORE(0)}", ""),
        ("s_nop 0", f"{IF} | s_cbranch_execz .L1 | v_mov_b32 v0, 0 | .L1: | {STORE(0)}", ""),
        ("s_nop 0", "s_setpc_b64 s[30:31]", "v0 no longer holds"),
        ("s_nop 0", "s_swappc_b64 s[30:31], s[4:5]", "v0 no longer holds"),
    ],
)
def test_a_rename_in_a_loop_must_not_be_seen_on_any_path(head, tail, cause):
    before, after = (looped(f"{head} | {passed_on(STORE('{}'), each)}") + f" | {tail}" for each in (0, 4))
    assert_verdict(cause, causes(before, after))


@pytest.mark.parametrize(("mask", "cause"), [("v_cmpx_eq_u32 vcc, v8, v9", ""), ("s_mov_b64 exec, s[6:7]", OTHER)])
def test_a_renamed_value_lives_on_where_lanes_are_only_turned_off(mask, cause):
    code = f"{IF} | v_not_b32 v{{0}}, v8 | {mask} | s_nop 4 | {STORE('{0}')}".format
    assert_verdict(cause, causes(code(0), code(4)))


def test_a_renamed_value_may_live_through_a_branch():
    code = "v_not_b32 v{0}, v8 | s_cbranch_vccz .L1 | {1} | .L1: | global_store_dword v9, v{0}, s[0:1]".format
    assert not causes(looped(code(0, "v_mov_b32 v1, 0")), looped(code(4, "v_mov_b32 v1, 0")))
    assert f"{OTHER} in v4" in causes(looped(code(0, "v_mov_b32 v0, 0")), looped(code(4, "v_mov_b32 v0, 0")))


@pytest.mark.parametrize(
    "reader",
    [
        "v_mov_b32_dpp v7, v{} row_shr:1",
        "v_readlane_b32 s9, v{}, 5",
        "ds_bpermute_b32 v7, v9, v{}",
        "v_mfma_f32_16x16x4_f32 a[0:3], v{}, v9, a[0:3]",
    ],
)
@pytest.mark.parametrize(
    ("head", "is_full"),
    [
        ("s_nop 0", True),
        (IF, False),
        (f"{IF} | {END_IF}", True),
        (f"{IF} | {ELSE}", False),
        (f"{IF} | {ELSE} | {END_IF}", True),
        (f"{IF} | s_mov_b32 s3, 0 | {END_IF}", False),
        (f"s_mov_b64 s[2:3], 0 | {WHILE} | {END_IF}", True),
        ("s_or_saveexec_b64 s[2:3], -1 | s_mov_b64 exec, s[2:3]", False),  # so the launch may have left lanes off
    ],
)
def test_what_reads_other_lanes_can_be_given_another_register_only_if_all_are_on(reader, head, is_full):
    before, after = (f"{head} | s_nop 4 | {looped(passed_on(reader, each) + ' | s_waitcnt 0')}" for each in (0, 4))
    assert_verdict("" if is_full else f"{OTHER} in v4", causes(before, after))
    assert not causes(*(f"{head} | {looped(passed_on(STORE('{}'), each))}" for each in (0, 4)))


PACKED = "v_pk_fma_f32 v[0:1], v[2:3], s[4:5], 1.0 op_sel:[1,0,0] op_sel_hi:[0,1,0] neg_hi:[1,0,1]"
LOW, HIGH = "v_fma_f32 v0, v3, s4, 1.0", "v_fma_f32 v1, -v2, s5, -1.0"


@pytest.mark.parametrize(
    ("packed", "halves", "is_right"),
    [
        (PACKED, f"{LOW} | {HIGH}", True),
        (PACKED, f"v_fma_f32 v1, s5, -v2, 0xbf800000 | {LOW}", True),
        (PACKED, LOW, False),
        (PACKED, f"{LOW} | {HIGH.replace('-v2', 'v2')}", False),
        (PACKED, f"{LOW} | {HIGH.replace('-1', '1')}", False),
        (PACKED, f"{LOW} | {HIGH.replace('s5', 's4')}", False),
        (PACKED, f"{LOW.replace('v3', 'v2')} | {HIGH}", False),
        (PACKED, f"{LOW} clamp | {HIGH}", False),
        (f"{PACKED} clamp", f"{LOW} clamp | {HIGH} clamp", True),
        (PACKED, f"{LOW} mul:2 | {HIGH}", False),
        ("v_pk_add_f32 v[0:1], v[2:3], v[4:5] neg_lo:[0,1]", "v_sub_f32 v0, v2, v4 | v_add_f32 v1, v5, v3", True),
        ("v_pk_add_f32 v[0:1], v[2:3], v[4:5] neg_lo:[0,1]", "v_subrev_f32 v0, v2, v4 | v_add_f32 v1, v5, v3", False),
        ("v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1]", "v_fmac_f32 v0, v2, v4 | v_fmac_f32 v1, v3, v5", True),
        ("v_pk_mul_f32 v[0:1], v[0:1], v[2:3] op_sel_hi:[0,1]", "v_mul_f32 v1, v0, v3 | v_mul_f32 v0, v0, v2", True),
        ("v_pk_mul_f32 v[0:1], v[0:1], v[2:3] op_sel_hi:[0,1]", "v_mul_f32 v0, v0, v2 | v_mul_f32 v1, v0, v3", False),
        ("v_pk_mov_b32 v[0:1], v[2:3], v[4:5] op_sel:[1,0]", "v_mov_b32 v0, v3 | v_mov_b32 v1, v4", True),
        ("v_pk_mov_b32 v[0:1], v[2:3], v[4:5] op_sel:[1,0]", "v_mov_b32 v0, v3 | v_mov_b32 v1, v5", False),
        ("v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]", "v_mov_b32 v0, v1 | v_mov_b32 v1, v0", False),
        ("v_pk_mul_f32 v[0:1], v[2:3], 2.0", "v_mul_f32 v0, 2.0, v2 | v_mul_f32 v1, 2.0, v3", False),
    ],
)
def test_split_packed_instructions(packed, halves, is_right):
    use = "global_store_dwordx2 v9, v[0:1], s[0:1]"
    assert (not causes(f"{packed} | {use}", f"{halves} | {use}")) == is_right


def test_named_halves_are_values_of_their_own():
    low, high, use = "v_mov_b16_e32 v0.l, v1.l", "v_mov_b16_e32 v0.h, v2.l", "v_not_b32 v3, v0"
    before = kernel(f"{low} | {high} | {use}", "gfx1250")
    assert not check_values(before, kernel(f"{high} | {low} | {use}", "gfx1250"), "gfx1250")
    [fault] = check_values(before, kernel(f"{low} | {use} | {high}", "gfx1250"), "gfx1250")
    assert f"{OTHER} in v0.h" in fault.cause


def test_what_it_accepts_stores_the_same_on_a_wave_that_runs():
    accepted = harmful = 0
    for rng in map(random.Random, range(60)):
        lines = latest = random_program(rng)
        stores = [Wave(seed).run(lines) for seed in range(4)]
        for _ in range(12):
            candidate = changed(latest, rng)
            is_same = all(each in (None, Wave(seed).run(candidate)) for seed, each in enumerate(stores))
            harmful += not is_same
            if not check_values("\n".join(lines), "\n".join(candidate), "gfx950"):
                assert is_same, "\n".join([*lines, "became", *candidate])
                latest, accepted = candidate, accepted + 1
    assert min(accepted, harmful) > 100
