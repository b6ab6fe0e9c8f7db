"""What may pass what, and the author's marks."""

import pytest
from support.checked_files import assert_verdict, causes

READ, WRITE = "ds_read_b128 v[0:3], v20", "ds_write_b128 v20, v[4:7]"
LOAD, STORE = "global_load_dword v8, v20, s[0:1]", "global_store_dword v20, v9, s[0:1]"
COPY, ADD = "global_load_lds_dword v20, s[0:1]", "v_add_f32 v10, v11, v11"
SPILL, RELOAD = "scratch_store_dword off, v12, off", "scratch_load_dword v13, off, off"
MFMA = "v_mfma_f32_16x16x4_f32 a[0:3], v14, v14, a[0:3]"
ATOMIC, FLAT = "global_atomic_add v20, v15, s[0:1]", "flat_store_dword v[20:21], v15"


def swapped(first, second, **options):
    return causes(f"{first} | s_nop 0 | {second}", f"{second} | s_nop 0 | {first}", **options)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (READ, WRITE),
        (WRITE, "ds_write_b32 v21, v4"),
        (READ, "ds_add_u32 v21, v4"),
        (LOAD, STORE),
        (LOAD, ATOMIC),
        (STORE, ATOMIC),
        (STORE, COPY),
        (STORE, "s_load_dword s9, s[0:1], 0"),
        (SPILL, RELOAD),
        *((FLAT, each) for each in (READ, LOAD, RELOAD)),
        *((fence, each) for fence in ("s_barrier", "buffer_inv sc1", "buffer_wbl2") for each in (READ, LOAD, COPY)),
        ("s_barrier", "buffer_wbl2"),
        ("s_getreg_b32 s9, hwreg(4)", "s_mov_b32 s8, 0"),
    ],
)
def test_neither_passes_the_other(one, other):
    assert "has moved above" in swapped(one, other)
    assert "has moved above" in swapped(other, one)


@pytest.mark.parametrize(
    ("first", "second"),
    [(READ, COPY), (WRITE, COPY), (STORE, "ds_write_b64 v20, v[4:5]"), ("global_load_dword v9, v20, s[0:1] sc0", LOAD)],
)
def test_only_one_way_is_free(first, second):
    assert "has moved above" in swapped(first, second)
    assert not swapped(second, first)


@pytest.mark.parametrize(
    ("one", "other"),
    [(READ, "ds_read_b32 v9, v20"), (READ, STORE), (WRITE, LOAD), (LOAD, COPY), (SPILL, STORE), (ADD, "s_barrier")],
)
def test_both_ways_are_free(one, other):
    assert not swapped(one, other) + swapped(other, one)


def test_two_loads_of_one_address_keep_their_sides_of_a_store():
    code = "ds_read_b32 v{}, v20 | {} | ds_read_b32 v{}, v20 | s_waitcnt lgkmcnt(0) | v_sub_u32 v2, v0, v1".format
    assert not causes(code(0, ADD, 1), code(1, ADD, 0))
    assert "another value" in causes(code(0, WRITE, 1), code(1, WRITE, 0))


def test_a_load_may_be_renamed_into_the_registers_of_a_later_one_from_its_address():
    code = "ds_read_b32 v{0}, v20 | s_waitcnt lgkmcnt(0) | v_not_b32 v2, v{0} | {1}".format
    later = "ds_read_b32 v1, v20 | s_waitcnt lgkmcnt(0) | v_bfrev_b32 v3, v1"
    assert not causes(code(0, later), code(1, later))


@pytest.mark.parametrize(("target", "scope"), [("gfx90a", ""), ("gfx942", " sc0")])
@pytest.mark.parametrize("later", [READ, "buffer_load_dwordx4 v[0:3], v20, s[0:3], 0 offen"])
def test_no_access_passes_an_acquire_that_needs_no_wait(target, scope, later):
    assert "may be an acquire" in swapped(LOAD + scope, later, target=target)
    assert not swapped(later, LOAD + scope, target=target)


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("s_setprio 1", "s_setprio"),
        ("; sched_barrier mask(0x00000000)", "sched_barrier"),
        (";;#ASMSTART | s_mov_b32 s9, 0 | ;;#ASMEND", "inline-assembly"),
    ],
)
def test_marks_hold_unless_they_are_lifted(mark, name):
    for pair in (mark, READ), (READ, mark):
        assert "has moved above" in swapped(*pair)
        assert not swapped(*pair, lifted={name})
    assert causes(f"{mark} | {ADD}", ADD)


@pytest.mark.parametrize(
    ("mask", "passing"),
    [(0x1, {ADD, MFMA}), (0x2, {ADD}), (0x8, {MFMA}), (0x10, {LOAD, STORE}), (0x120, {LOAD, READ}), (0x200, {WRITE})],
)
def test_a_sched_barrier_lets_pass_what_its_mask_names(mask, passing):
    every = (ADD, MFMA, LOAD, STORE, READ, WRITE)
    assert {each for each in every if not swapped(f"; sched_barrier mask({mask:#010x})", each)} == passing


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        (f"{ADD} | ;;#ASMSTART | s_nop 3 | v_mov_b32 v0, 0 | ;;#ASMEND", ""),
        (f";;#ASMSTART | s_nop 3 | s_nop 0 | v_mov_b32 v0, 0 | ;;#ASMEND | {ADD}", ""),
        (f";;#ASMSTART | v_mov_b32 v0, 0 | ;;#ASMEND | {ADD}", "inline assembly"),
        (f";;#ASMSTART | s_nop 3 | {ADD} | v_mov_b32 v0, 0 | ;;#ASMEND", "inline assembly"),
        (f";;#ASMSTART | s_nop 3 | v_mov_b32 v1, 0 | ;;#ASMEND | {ADD}", "inline assembly"),
    ],
)
def test_inline_assembly_keeps_its_text(after, cause):
    assert_verdict(cause, causes(f";;#ASMSTART | s_nop 3 | v_mov_b32 v0, 0 | ;;#ASMEND | {ADD}", after))
