"""What another order of assembly keeps of its memory accesses."""

import pytest
from support.assembly import regions_of
from support.mir_text import is_ordered

LOAD, STORE = "global_load_dword v0, v8, s[0:1]", "global_store_dword v8, v9, s[0:1]"
READ, WRITE = "ds_read_b128 v[4:7], v8", "ds_write_b128 v8, v[12:15]"
READ_FLAG, WRITE_FLAG = "ds_read_b32 v1, v8", "ds_write_b32 v8, v9"
COPY = "buffer_load_dword v20, s[0:3], 0 offen lds"
VM, LGKM = "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"


def relation(*lines):
    """Of the last instruction to the first."""
    [region] = regions_of("\n".join(lines))
    last = region.size - 1
    if any(edge[:2] == (0, last) and edge.latency >= region.timings[0].latency for edge in region.edges):
        return "awaits"
    return "follows" if is_ordered(region, 0, last) else "free"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([LOAD, VM, "v_not_b32 v2, v0", READ], "free"),
        ([READ, LGKM, "v_not_b32 v2, v4", LOAD], "free"),
        ([LOAD, WRITE], "free"),
        ([COPY, READ], "free"),
        ([COPY, VM, READ], "awaits"),
        ([COPY, LOAD, "s_waitcnt vmcnt(1)", READ], "awaits"),
        ([READ, COPY], "follows"),
        ([READ, LGKM, "v_not_b32 v2, v4", COPY], "awaits"),
        ([WRITE, LGKM, "s_barrier"], "awaits"),
        # Releases: at agent scope, after a load whose own wait made the release's needless, and within a workgroup.
        (["buffer_wbl2 sc1", VM, f"{STORE} sc1"], "awaits"),
        ([LOAD, VM, "v_not_b32 v2, v0", f"{STORE} sc1"], "awaits"),
        ([WRITE, LGKM, f"{STORE} sc0"], "awaits"),
        ([STORE, WRITE_FLAG], "follows"),
        # Acquires: at agent scope, and within a workgroup by a load, by a fence, and through global memory.
        ([f"{LOAD} sc1", VM, "buffer_inv sc1"], "awaits"),
        ([READ_FLAG, LGKM, "v_not_b32 v2, v1", LOAD], "awaits"),
        ([READ_FLAG, "s_mov_b32 s9, 0", LGKM, LOAD], "awaits"),
        ([f"{LOAD} sc0", "global_load_dword v1, v8, s[0:1]"], "follows"),
        (["ds_add_rtn_u32 v1, v8, v9", LGKM, "v_not_b32 v2, v1", LOAD], "awaits"),
        (["flat_store_dword v[8:9], v10", f"{VM} lgkmcnt(0)", READ], "awaits"),
    ],
)
def test_what_the_written_order_guarantees_is_kept(lines, expected):
    assert relation(*lines) == expected


def test_the_last_write_of_a_flag_before_a_branch_stays_the_last():
    lines = ["top:", "s_add_u32 s0, s0, 1", "s_add_u32 s1, s1, 1", "s_cbranch_vccz out", "s_cmp_eq_u32 s2, 0"]
    [region] = regions_of("\n".join([*lines, "s_cbranch_scc1 top", "out:", "s_endpgm"]))
    assert is_ordered(region, 0, 1)


def test_the_halves_of_a_register_are_written_in_either_order():
    [region] = regions_of("v_mov_b16 v0.l, 1\nv_mov_b16 v0.h, 2\nv_not_b32 v1, v0", "gfx1250")
    assert [edge[:3] for edge in region.edges] == [(0, 2, "data"), (1, 2, "data")]


def test_a_sched_barrier_comment_is_no_edge_and_the_region_says_so():
    [region] = regions_of(f"{READ}\n; sched_barrier mask(0x00000000)\n{LOAD}")
    assert not region.edges and any("sched_barrier" in note for note in region.origin.notes)
