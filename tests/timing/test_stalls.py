import random

import pytest
from support.brute_force import allows
from support.random_regions import random_order, random_region

from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Region, Timing
from optsched.timing.order import check_schedule, time_order
from optsched.timing.stalls import cycles_by_cause, find_stalls

OPCODES = {
    "load": Timing("ds", 1, 10),
    "mfma": Timing("matrix", 1, 4, {"xdl": 4}, {"valu": "000"}),
    "add": Timing("valu", 1, 1),
}


def region_of(ops, edges=(), loop=None):
    code = tuple(map(Instruction, ops.split()))
    return Region(name="r", opcodes=OPCODES, instructions=code, edges=tuple(Edge(*each) for each in edges), loop=loop)


def stalls_of(region, issue=None):
    order = range(region.size)
    schedule = check_schedule(region, order, issue) if issue else time_order(region, order)
    return [(each.cycles, each.cause, each.blocker) for each in find_stalls(region, schedule)]


def test_each_cause():
    region = region_of("load mfma add mfma mfma load", [(0, 1, "data", 10), (4, 5, "order", 3)])
    assert stalls_of(region) == [
        (9, "operand latency", 0),
        (2, "window closed", 1),
        (3, "unit busy", 3),
        (2, "wait", 4),
    ]


def test_an_operand_is_charged_only_once_the_unit_is_free():
    region = region_of("load mfma mfma", [(0, 2, "data", 10)])
    assert stalls_of(region) == [(3, "unit busy", 1), (5, "operand latency", 0), (3, "unit busy", 2)]


def test_a_cycle_left_empty_is_not_blamed_on_anything():
    assert stalls_of(region_of("add add"), issue=[0, 3]) == [(2, "left idle", None)]


def test_a_load_in_flight_across_the_back_edge_is_found_behind_a_ready_instruction():
    loop = Loop((CarriedEdge(2, 1, "data", 10, 1),), branch=2)
    region = region_of("add add load", loop=loop)
    [stall] = find_stalls(region, check_schedule(region, [0, 1, 2], [0, 1, 2]))
    assert (stall.cycles, stall.cause, stall.waiting, stall.blocker, stall.carried) == (
        6,
        "operand latency",
        1,
        2,
        True,
    )


@pytest.mark.parametrize("loop", [False, True])
def test_the_causes_add_up_and_each_is_real(loop):
    for seed in range(1500):
        region = random_region(seed, loop=loop, limits=False)
        schedule = time_order(region, random_order(random.Random(seed), region))
        stalls = find_stalls(region, schedule)
        assert sum(cycles_by_cause(region, stalls).values()) == schedule.cycles, seed
        for stall in () if loop else stalls:
            blocker, issued = region.timings[stall.blocker], schedule.issue[stall.blocker]
            for distance in range(stall.start - issued, stall.start + stall.cycles - issued):
                if stall.cause == "unit busy":
                    assert distance < blocker.units[stall.detail]
                elif stall.cause == "window closed":
                    assert not allows(blocker, region.timings[stall.waiting], distance)
                else:
                    edges = region.edges_into[stall.waiting]
                    assert any(edge.before == stall.blocker and edge.latency > distance for edge in edges)
