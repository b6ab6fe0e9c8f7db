"""The rule of queues, against a reference that adds up holds where the product keeps a state."""

import random
from math import ceil

import pytest
from support import brute_force
from support.random_regions import random_order, random_region, with_queues

from optsched.core.errors import IllegalScheduleError
from optsched.core.queues import behind_queues
from optsched.core.region import Edge, Instruction, Loop, Queue, Region, Timing
from optsched.running.cache import problem_digest
from optsched.timing.order import check_schedule, time_order
from optsched.timing.resources import resources_of
from optsched.timing.stalls import cycles_by_cause, find_stalls


def burst(loads, queue, edges=(), unit="lds", loop=None):
    """So many loads, and then an add."""
    return Region(
        name="burst",
        queues={unit: queue},
        opcodes={"load": Timing("ds", 1, 10, queued={unit: 4}), "add": Timing("valu", 1, 1)},
        instructions=(*[Instruction("load")] * loads, Instruction("add")),
        edges=tuple(Edge(*each) for each in edges),
        loop=loop,
    )


def timed(region):
    return time_order(region, range(region.size))


def cases(count, **options):
    for seed in range(count):
        region = with_queues(random_region(seed, limits=False, **options), seed)
        yield region, random_order(random.Random(seed), region)


def test_a_burst_issues_until_the_queue_is_full_and_the_pass_ends_when_it_is_served():
    schedule = timed(burst(5, Queue(2)))
    assert (schedule.issue, schedule.cycles) == ((0, 1, 2, 4, 8, 9), 20)
    assert timed(behind_queues(burst(5, Queue(2)), {})).issue == (0, 4, 8, 12, 16, 17)


def test_a_result_counts_from_its_turn_and_a_shorter_edge_from_its_issue():
    assert timed(burst(3, Queue(8), [(2, 3, "data", 10)])).issue[3] == 8 + 10
    assert timed(burst(3, Queue(8), [(2, 3, "anti", 3)])).issue[3] == 2 + 3


def test_sharers_slow_the_queue_but_no_result():
    assert timed(burst(4, Queue(2, 4), [(2, 4, "data", 10)])).issue == (0, 1, 2, 16, 18)
    assert timed(burst(4, Queue(8, 4), loop=Loop())).cycles == 64


@pytest.mark.parametrize(("unit", "cause"), [("lds", "LDS queue full"), ("vmem", "memory queue full")])
def test_a_full_queue_is_a_stall_of_its_own(unit, cause):
    region = burst(5, Queue(2), unit=unit)
    stalls = [(each.cycles, each.cause, each.blocker) for each in find_stalls(region, timed(region))]
    assert stalls == [(1, cause, 1), (3, cause, 2), (10, "unit busy", 4)]


def test_queues_are_part_of_what_a_cached_result_is_for():
    regions = [burst(3, Queue(2)), burst(3, Queue(3)), burst(3, Queue(2, 2)), behind_queues(burst(3, Queue(2)), {})]
    assert len(set(map(problem_digest, regions))) == len(regions)


def test_issuing_into_a_full_queue_is_refused():
    with pytest.raises(IllegalScheduleError, match="cannot issue at cycle 3"):
        check_schedule(burst(4, Queue(2)), range(5), range(5))


def test_each_instruction_issues_at_its_first_legal_cycle():
    for region, order in cases(400):
        schedule, issue, now = time_order(region, order), {}, 0
        for i in order:
            while not brute_force.legal_at(region, issue, i, now):
                now += 1
            issue[i] = now
        assert (dict(enumerate(schedule.issue)), schedule.cycles) == (issue, brute_force.length(region, issue))


def test_the_period_equals_a_long_unrolled_simulation():
    for region, order in cases(40, loop=True, holes=False):
        starts = brute_force.simulate(region, order, 37)
        assert time_order(region, order).cycles == ceil((starts[36] - starts[24]) / 12), region.name


def test_the_period_of_any_schedule_is_the_least_at_which_it_repeats():
    for region, order in cases(300, loop=True):
        for issue in (time_order(region, order).issue, time_order(region.replace(loop=None), order).issue):
            period, in_order = check_schedule(region, order, issue).cycles, {i: issue[i] for i in order}
            assert [p for p in range(period + 1) if brute_force.repeats(region, in_order, p)] == [period], region.name


@pytest.mark.parametrize("loop", [False, True])
def test_the_causes_add_up_and_no_resource_needs_more(loop):
    for region, order in cases(400, loop=loop):
        schedule = time_order(region, order)
        spent = cycles_by_cause(region, find_stalls(region, schedule))
        assert sum(spent.values()) == schedule.cycles, region.name
        assert loop or not spent["left idle"], region.name
        for each in resources_of(region.timings, region.loop.branch, region.queues) if loop else ():
            assert each.name not in region.queues or each.cycles <= schedule.cycles
