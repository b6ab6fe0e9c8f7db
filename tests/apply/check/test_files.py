"""Control flow, register counts, and all that a rewrite must leave as it is."""

import pytest
from support.checked_files import FIRST_LINE, assert_verdict, causes, kernel, looped

from optsched.apply.check import Fault, check_rewrite
from optsched.core.errors import InputError

A, B = "v_mov_b32 v0, 1", "v_mov_b32 v1, 2"
BRANCHED = f"s_cbranch_vccz .L1 | {A} | .L1: | {B}"
ADDRESS = "s_getpc_b64 s[4:5] | s_add_u32 s4, s4, table@rel32@lo+4 | s_addc_u32 s5, s5, table@rel32@hi+12"
LONG_JUMP = (
    "s_cbranch_scc0 .L1 | s_getpc_b64 s[4:5] | .Lpost_getpc0: | s_add_u32 s4, s4, (.L2-.Lpost_getpc0)&4294967295"
    " | s_addc_u32 s5, s5, (.L2-.Lpost_getpc0)>>32 | s_setpc_b64 s[4:5] | .L1: | s_endpgm | .L2:"
)
INDEXED = "s_set_gpr_idx_on s0, gpr_idx(SRC0) | v_mov_b32 v5, v6 | s_set_gpr_idx_off | s_nop 4"


def causes_of(before, after, target="gfx950"):
    return "\n".join(each.cause for each in check_rewrite(before, after, target))


def test_a_fault_names_the_kernel_the_line_and_the_cause():
    [fault] = check_rewrite(kernel(f"{A} | v_not_b32 v1, v0"), kernel(f"v_not_b32 v1, v0 | {A}"), "gfx950")
    cause = "`v_not_b32 v1, v0` finds another value in v0 than `v_not_b32 v1, v0` did (line 6 of the original)"
    assert fault == Fault("k", FIRST_LINE, cause)
    assert str(fault) == f"k, line {FIRST_LINE}: {cause}"


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (BRANCHED, f"s_cbranch_vccz .Lp | {A} | .L1: | {B} | s_branch .Le | .Lp: | s_nop 3 | s_branch .L1 | .Le:", ""),
        (BRANCHED, f"s_cbranch_vccnz .Lp | s_nop 3 | s_branch .L1 | .Lp: | {A} | .L1: | {B}", ""),
        (looped(A), f".Lloop: | s_waitcnt 0 | .Lnew: | {A} | s_cbranch_scc1 .Lnew", ""),
        (f"1: | {A} | {B} | s_cbranch_scc1 1b", f"1: | {B} | {A} | s_cbranch_scc1 1b", ""),
        (f"{A} | .Ltmp0: | .loc 1 2 3 | {B}", f".loc 1 2 3 | {B} ; moved | {A} | .Ltmp0:", ""),
        (f"{LONG_JUMP} | {A} | {B}", f"{LONG_JUMP} | {B} | {A}", ""),
        (BRANCHED, BRANCHED.replace("vccz", "vccnz"), "the block ends with"),
        (BRANCHED, BRANCHED.replace("vccz", "execz"), "the block ends with"),
        (BRANCHED, f"s_cbranch_vccz .L1 | {A} | {B} | .L1:", "does not match"),
        (BRANCHED, f"{A} | s_cbranch_vccz .L1 | .L1: | {B}", "the block ends with"),
        (f"{BRANCHED} | s_cbranch_scc1 .L1", f".L2: | {BRANCHED} | s_cbranch_scc1 .L2", "control goes elsewhere"),
        (BRANCHED, f"{BRANCHED} | .L1:", "defined twice"),
        (f"{A} | .Ltmp0:", A, "the label .Ltmp0 is gone"),
        (f"s_endpgm | {A}", f"s_endpgm | {B}", "nothing leads to"),
        (A, f"{A} | .p2align 6 | s_nop 0", "stands where the original has"),
        (f"{ADDRESS} | {A} | {B}", f"{ADDRESS} | {B} | {A}", ""),
        (ADDRESS, ADDRESS.replace(" | ", " | s_nop 0 | ", 1), "have moved"),
        # What is not understood.
        (f"{A} | {B} | s_cbranch_scc1 65533", f"{B} | {A} | s_cbranch_scc1 65533", "leads to no label"),
        (f"{A} | {B} | v_novel_b32 v0", f"{B} | {A} | v_novel_b32 v0", "not understood"),
        (f"{A} | {B} | .long 0xbf800000", f"{B} | {A} | .long 0xbf800000", "not understood"),
        (f"{A} | {B} | .fill 1, 4, 0 | s_nop 0", f"{B} | {A} | .fill 1, 4, 0 | s_nop 0", "not understood"),
        (f"{A} | {B} | v_mov_b32 v2, unset", f"{B} | {A} | v_mov_b32 v2, unset", "not understood"),
        (f"{INDEXED} | {A} | {B}", f"{INDEXED} | {B} | {A}", ""),
        (f"{INDEXED} | {A}", f"{A} | {INDEXED}", "does not match"),
        (A, f".rept 2 | {A} | .endr", "cannot be read"),
    ],
)
def test_control_flow_and_text(before, after, cause):
    assert_verdict(cause, causes(before, after))


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("ds_read_b64 v[0:1], v9", "ds_read_b64 a[0:1], v9", ""),
        ("ds_read_b64 v[0:1], v9", "ds_read_b64 v[1:2], v9", "not aligned"),
        ("s_load_dwordx4 s[4:7], s[0:1], 0", "s_load_dwordx4 s[6:9], s[0:1], 0", "not aligned"),
        ("s_load_dwordx4 s[4:7], s[0:1], 0", "s_load_dwordx4 s[0:3], s[0:1], 0", "overwrites one of its sources"),
        ("v_not_b32 v0, v9", "v_not_b32 a0, v9", "cannot use an AGPR"),
        *(
            (f"{name} {old}, v20, v21, {added}", f"{name} {new}, v20, v21, {added}", cause)
            for name, old, added, new, cause in [
                ("v_mfma_f32_32x32x2_f32", "v[0:15]", "v[0:15]", "v[32:47]", ""),
                ("v_mfma_f32_32x32x2_f32", "v[0:15]", "v[0:15]", "v[2:17]", "overlaps a source"),
                ("v_mfma_f32_32x32x2_f32", "v[0:15]", "v[0:15]", "v[20:35]", "overlaps a source"),
                ("v_mfma_f32_32x32x2_f32", "v[0:15]", "v[0:15]", "a[0:15]", "different register files"),
                ("v_mfma_f32_16x16x4_f32", "v[0:3]", "v[0:3]", "v[20:23]", ""),
            ]
        ),
    ],
)
def test_renamed_operands_must_suit_their_instruction(before, after, cause):
    assert_verdict(cause, causes(before, after))


def test_gfx90a_cannot_shift_by_the_last_register_of_a_block():
    code = "v_mov_b32 v{0}, 3 | v_lshlrev_b64 v[0:1], v{0}, v[0:1]".format
    assert "misreads" in causes(code(2), code(63), "gfx90a")
    assert not causes(code(2), code(63), "gfx942")


GROWN = {"vectors": 65, "offset": 68, "total": 132}


@pytest.mark.parametrize(
    ("result", "counts", "cause"),
    [
        ("v64", GROWN, ""),
        ("v64", GROWN | {"vectors": 64}, "num_vgpr is 64, and must be at least 65"),
        ("v64", GROWN | {"offset": 64}, "accum_offset is 64"),
        ("v64", GROWN | {"offset": 66}, "multiple of 4"),
        ("v64", GROWN | {"total": 128}, "next_free_vgpr is 128, and must be at least 132"),
        ("v64", GROWN | {"vgpr_count": 128}, "vgpr_count is 128"),
        ("v64", GROWN | {"vgpr_count": 140}, "more than next_free_vgpr"),
        ("v64", GROWN | {"total": 264}, "a workgroup of 512 threads fits only with up to 256"),
        ("v64", GROWN | {"threads": 256}, "stands where the original has"),
        ("v256", {"vectors": 257, "offset": 260, "total": 324}, "there is no register v256"),
        ("a64", {"total": 129, "accumulators": 65}, ""),
        ("a64", {"total": 129}, "agpr_count is 64"),
        ("v1", {"scalars": 16}, "has gone down"),
    ],
)
def test_the_counts_of_registers_are_true(result, counts, cause):
    code = "v_accvgpr_write_b32 a63, 0 | ds_read_b32 {}, v9".format
    after = kernel(code(result), **{"threads": 512} | counts)
    assert_verdict(cause, causes_of(kernel(code("v0"), threads=512), after))


def test_a_first_agpr_must_not_be_one_of_the_vgprs():
    code = "v_mov_b32 v40, 1 | ds_read_b32 {}, v4".format
    before, after = (kernel(code(each), offset=4) for each in ("v5", "a0"))
    assert "above its accum_offset" in causes_of(before, after)


def test_the_count_of_scalar_registers_keeps_room_for_the_special_ones():
    before, code = kernel("s_mov_b32 s31, 0"), "s_mov_b32 s33, 0"
    assert not causes_of(before, kernel(code, scalars=34, sgpr_count=40))
    assert "has not grown" in causes_of(before, kernel(code, scalars=34))


def test_without_a_descriptor_in_numbers_no_register_may_be_added():
    before, after = (kernel(f"v_mov_b32 v{each}, 0", total="max(k.num_vgpr, 1)", vgpr_count=128) for each in (0, 1))
    assert "no descriptor" in causes_of(before, after)
    assert not causes_of(after, before)


def test_line_ends_and_a_byte_order_mark_change_nothing():
    before, right, wrong = ("\ufeff" + kernel(each).replace("\n", "\r\n") for each in (f"{A} | {B}", f"{B} | {A}", A))
    assert not causes_of(before, right)
    assert "is missing" in causes_of(before, wrong)


def test_it_refuses_what_it_cannot_check():
    assert "not for gfx1250" in causes(f"{A} | {B}", f"{B} | {A}", "gfx1250")
    assert "the file is for gfx950" in causes_of(kernel(f"{A} | {B}"), kernel(f"{B} | {A}"), "gfx942")
    assert "does not have the functions" in causes_of(kernel(A), kernel(A).replace("k:", "j:"))
    with pytest.raises(InputError, match="cannot lift s_barrier"):
        causes(A, B, lifted={"s_barrier"})
