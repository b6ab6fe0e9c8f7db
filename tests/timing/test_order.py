import random
from itertools import pairwise
from math import ceil
from pathlib import Path

import pytest
from support import brute_force
from support.random_regions import random_order, random_region

import optsched
from optsched.core.errors import IllegalScheduleError
from optsched.core.pressure import live_at_peak, peak_pressure
from optsched.core.region import Edge, Instruction, Region, Timing, Value
from optsched.timing.order import check_schedule, time_order

REGIONS = Path(__file__).parents[2] / "regions"
LOAD_THEN_MFMA = Region(
    name="example",
    opcodes={"READ": Timing("ds", 1, 17, {"lds": 4}), "MFMA": Timing("matrix", 1, 9, {"xdl": 4})},
    values=(Value("%address", "vgpr", 1), Value("%fragment", "vgpr", 4), Value("%sum", "vgpr", 4, live_out=True)),
    instructions=(Instruction("READ", (1,), (0,)), Instruction("MFMA", (2,), (1,))),
    edges=(Edge(0, 1, "data", 17),),
)


def cases(count, **options):
    for seed in range(count):
        region = random_region(seed, limits=False, **options)
        yield region, random_order(random.Random(seed), region)


def test_a_load_and_its_mfma():
    assert time_order(LOAD_THEN_MFMA, [0, 1]).cycles == 21
    assert peak_pressure(LOAD_THEN_MFMA, [0, 1])["vector"] == 4


@pytest.mark.parametrize(
    ("order", "issue", "cause"),
    [
        ([1, 0], [0, 17], "breaks the data edge"),
        ([0, 0], [0, 17], "each index"),
        ([0, 1], [0, 16], "cannot issue at cycle 16"),
        ([0, 1], [-1, 17], "cannot issue at cycle -1"),
        ([0, 1], [0], "needs 2 issue cycles"),
    ],
)
def test_an_illegal_schedule_is_refused(order, issue, cause):
    with pytest.raises(IllegalScheduleError, match=cause):
        check_schedule(LOAD_THEN_MFMA, order, issue)


def test_each_instruction_issues_at_its_first_legal_cycle():
    for region, order in cases(500):
        schedule, issue, now = time_order(region, order), {}, 0
        for i in order:
            while not brute_force.legal_at(region, issue, i, now):
                now += 1
            issue[i] = now
        assert dict(enumerate(schedule.issue)) == issue
        assert schedule.cycles == brute_force.length(region, issue)


def test_registers_equal_a_recount_at_every_instruction():
    for region, order in cases(500):
        peak = peak_pressure(region, order)
        assert peak == brute_force.peaks(region, order)
        assert sum(region.values[v].width for v in live_at_peak(region, order)) == peak["vector"]


def test_the_period_equals_a_long_unrolled_simulation():
    for region, order in cases(200, loop=True, holes=False):
        starts = brute_force.simulate(region, order, 61)
        assert time_order(region, order).cycles == ceil((starts[60] - starts[36]) / 24), region.name


def test_the_period_is_the_least_at_which_its_schedule_repeats():
    for region, order in cases(500, loop=True):
        schedule = time_order(region, order)
        issue = {i: schedule.issue[i] for i in order}
        assert check_schedule(region, order, schedule.issue) == schedule
        assert [p for p in range(schedule.cycles + 1) if brute_force.repeats(region, issue, p)] == [schedule.cycles]


def test_where_windows_have_holes_the_period_is_still_what_running_the_order_gives():
    for region, order in cases(500, loop=True):
        starts = brute_force.simulate(region, order, 25)
        periods = {later - earlier for earlier, later in pairwise(starts[16:])}
        assert len(periods) > 1 or periods == {time_order(region, order).cycles}, region.name


def test_a_real_loop_whose_timing_is_not_monotonic():
    [region] = optsched.load(next(REGIONS.rglob("gemm_bf16_256x128x64.gfx1250.bb4.json")))
    order = region.orders["llvm-coexec"]
    schedule = time_order(region, order)
    assert schedule.cycles == optsched.score(region, order).cycles == 736
    assert brute_force.repeats(region, dict(enumerate(schedule.issue)), 736)
    assert optsched.solve(region, starts=[order], time_limit=0).value <= 736
