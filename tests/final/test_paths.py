"""Which way round a loop is timed, and whether its waves run in ping-pong."""

import json
from pathlib import Path

import pytest
from support.assembly import MFMA, final_of, regions_of, trace_of
from support.command_line import optsched

from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.final import read_loops
from optsched.program.assembly.paths import PathChoice

ADD, LOAD = "v_add_f32_e32 v8, v8, v8", "buffer_load_dword v9, v10, s[0:3], 0 offen"
STORE = "global_store_dword v[10:11], v9, off"


def guarded(branch, *lines):
    """A loop that a branch can skip the middle of."""
    return "\n".join(["loop:", MFMA, f"{branch} join", "middle:", *lines, "join:", ADD, "s_cbranch_scc1 loop", ""])


@pytest.mark.parametrize(
    ("branch", "line", "timed"),
    [
        ("s_cbranch_vccnz", ADD, False),  # a mask or a rescale
        ("s_cbranch_vccnz", "ds_bpermute_b32 v8, v9, v8", False),
        ("s_cbranch_vccnz", "scratch_load_dword v8, off, off", False),
        ("s_cbranch_vccnz", LOAD, True),  # the next tile's, in all but the last iteration
        ("s_cbranch_vccnz", MFMA, True),
        ("s_cbranch_vccnz", STORE, False),  # a finished tile
        ("s_cbranch_vccnz", "global_atomic_add_f32 v[10:11], v9, off", False),
        ("s_cbranch_execz", STORE, True),
        ("s_cbranch_execz", ADD, True),  # some lane usually needs it
        ("s_cbranch_execnz", LOAD, False),
    ],
)
def test_the_usual_path_skips_rare_blocks(branch, line, timed):
    final = final_of(regions_of(guarded(branch, line, ADD))[0])
    assert final.path == (("loop", "middle", "join") if timed else ("loop", "join"))
    assert final.left_out == ({} if timed else {"middle": 2})


def test_an_epilogue_is_rare_only_in_a_loop_of_matrix_work():
    text = guarded("s_cbranch_vccnz", "ds_write_b32 v10, v8", "s_barrier", "ds_read_b32 v9, v10", STORE)
    assert final_of(regions_of(text)[0]).path == ("loop", "join")
    assert final_of(regions_of(text.replace(MFMA, ADD))[0]).path == ("loop", "middle", "join")


def test_the_path_is_named_and_can_be_chosen(tmp_path):
    (tmp_path / "k.s").write_text(guarded("s_cbranch_vccnz", *[ADD] * 50))
    gap = ("gap", tmp_path / "k.s", "--time-limit", 0.1, "--waves", 1)
    assert "Path: loop, join. Left out: middle (50 instructions)." in optsched(*gap).out
    usual, chosen = (optsched(*gap, "--format", "json", *more).json for more in ((), ("--through", "middle")))
    assert chosen["regions"][0]["final"]["cycles"] > usual["regions"][0]["final"]["cycles"] + 40
    [region] = regions_of(guarded("s_cbranch_vccnz", LOAD), choice=PathChoice(skip=("middle",)))
    assert final_of(region).path == ("loop", "join")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (PathChoice(through=("nowhere",)), "no loop has a block called nowhere; they have loop, middle, join"),
        (PathChoice(skip=("join",)), "can skip join"),
        (PathChoice(("middle",), ("middle",)), "passes middle"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(choice, message):
    with pytest.raises(InputError, match=message):
        regions_of(guarded("s_cbranch_vccnz", ADD), choice=choice)


def test_a_trace_without_addresses_has_its_loops_told_from_the_counts():
    rows = [("s_mov_b32 s0, 0", 2), (ADD, 50), ("s_cbranch_vccnz 65530", 50), ("s_branch 9", 2)]
    rows += [(MFMA, 100), ("s_cbranch_scc1 65000", 100), (ADD, 7), ("s_branch 64000", 7)]
    rows += [(MFMA, 100), ("s_cbranch_scc0 700", 100), ("s_endpgm", 2)]
    code = [[text, 0, line, "", line, line, hits, 4 * hits] for line, (text, hits) in enumerate(rows)]
    hot, cold = read_loops(Path("code.json"), json.dumps({"code": code}))
    assert [(way.blocks, way.share) for way in hot.code.ways] == [((0, 1), 0.93), ((0, 2, 1), 0.07)]
    assert ([each.text for each in hot.instructions].count(MFMA), cold.size) == (2, 1)


def halves(label):
    return [f"{label}:", "s_nop 15", "s_nop 15", "s_barrier", *[MFMA] * 8, "s_barrier", f"s_cbranch_scc1 {label}"]


def skipping(label, *lines):
    return [f"s_cbranch_scc0 {label}", *lines, f"{label}:"]


@pytest.mark.parametrize(
    ("lines", "offsets"),
    [
        (["s_barrier", *halves("a")], [False]),
        ([*skipping("x", "s_barrier"), *halves("a")], [True]),
        ([*skipping("x", LOAD, "s_waitcnt vmcnt(0)", "s_barrier"), *halves("a")], [False]),
        ([*halves("a"), *skipping("x", "s_barrier")], [False]),
        ([*skipping("x", "s_barrier"), *halves("a"), *skipping("y", "s_barrier"), *halves("b")], [True, False]),
        ([*skipping("x", "s_barrier", *halves("a")), *skipping("y", *halves("b"))], [True, True]),
        (["s_barrier", *halves("a"), "s_barrier", *halves("b")], [False, False]),
    ],
)
def test_ping_pong_is_told_from_the_code_before_the_loop(lines, offsets):
    regions = regions_of("\n".join(["s_mov_b32 s0, 0", *lines, "s_endpgm"]), launch=Launch(8, waves=2))
    finals = [final_of(each) for each in sorted(regions, key=lambda each: each.origin.block)]
    assert [each.ping_pong for each in finals] == offsets
    assert [each.mfma_use > 0.8 for each in finals] == offsets


@pytest.mark.parametrize(("hits", "offset"), [(4, True), (8, False), (0, False)])
def test_a_trace_shows_whether_only_some_waves_ran_the_barrier(hits, offset):
    rows = [("s_cbranch_execz 1", 8), ("s_barrier", hits), ("s_barrier", 80), (MFMA, 80), ("s_cbranch_scc1 65533", 80)]
    [region] = read_loops(Path("code.json"), trace_of([(text, count, 4, 0) for text, count in rows]))
    assert region.code.ping_pong == offset
