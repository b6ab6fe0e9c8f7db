import random
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from support.brute_force import fewest_cycles
from support.random_regions import random_region

from optsched.analysis.busiest import busiest_resource, resources
from optsched.analysis.resource_pressure import idealized_pressure, non_redundant_usage, resource_bound, water_fill
from optsched.core.region import Instruction, Region, Timing
from optsched.timing.resources import stage_loads


def usage(**cycles):
    return [(frozenset(name.removeprefix("P")), count) for name, count in cycles.items()]


def test_cycles_repeated_on_groups_count_once():
    assert non_redundant_usage(usage(P016=3, P0=1, P06=3)) == usage(P0=1, P06=2)
    assert non_redundant_usage(usage(ab=2, bc=2)) == usage(ab=2, bc=1)
    assert non_redundant_usage(usage(ab=1, bc=2)) == usage(ab=1, bc=2)  # 1.5 rounds up


def test_water_fills_the_lowest_members_and_loses_nothing():
    levels = {unit: Fraction(tenths, 10) for unit, tenths in enumerate([1, 3, 2, 0, 0, 5, 5, 5])}
    assert water_fill(levels, [1, 2, 5, 6], 2) == levels | dict.fromkeys([1, 2, 5, 6], Fraction(7, 8))
    assert idealized_pressure(usage(a=1, b=2, ab=3)) == {"a": 3, "b": 3}
    assert idealized_pressure(usage(a=1, b=9, ab=3)) == {"a": 4, "b": 9}


@pytest.mark.parametrize(
    ("entries", "pressure", "bound"),
    [
        (usage(P0=2), {"0": 2}, 2),
        (usage(P05=2), dict.fromkeys("05", 1), 1),
        (usage(P05=2, P0156=2), dict.fromkeys("0156", 1), 1),
        (usage(P1=1, P05=1, P0156=2), dict.fromkeys("0156", 1), 1),
        (usage(ab=6, bc=6), {"a": 3, "b": 4.5, "c": 4.5}, 4),  # the water level is no bound
    ],
)
def test_pressure_and_bound(entries, pressure, bound):
    assert idealized_pressure(entries) == pressure
    assert resource_bound(entries) == bound


def test_the_bound_is_the_best_assignment():
    for seed in range(150):
        rng = random.Random(seed)
        jobs = [(frozenset(rng.sample("abcd", rng.randint(1, 3))), 1) for _ in range(rng.randint(1, 6))]
        instances = {unit: rng.choice((1, 1, 2)) for unit in "abcd"}
        best = min(
            max(-(-count // instances[unit]) for unit, count in Counter(choice).items())
            for choice in product(*(units for units, _ in jobs))
        )
        assert resource_bound(jobs, instances) == best
        assert sum(idealized_pressure(jobs).values()) == len(jobs)


@pytest.mark.parametrize("loop", [False, True])
def test_no_schedule_beats_any_resource(loop):
    overflows = 0
    for seed in range(400):
        region = random_region(seed, 2 + seed % (3 if loop else 4), holes=seed % 2, loop=loop, limits=False)
        region = region.replace(edges=(), loop=region.loop and type(region.loop)((), region.loop.branch))
        assert busiest_resource(region).cycles <= fewest_cycles(region), seed
        overflows += any(" + " in each.name for each in resources(region))
    assert overflows > 30


def stream(**counts):
    window = {"valu": "00111111", "salu": "01111111", "trans": "00000000"}
    opcodes = {"matrix": Timing("matrix", 1, 4, {"xdl": 4}, window)} | {slot: Timing(slot, 1, 1) for slot in window}
    code = tuple(Instruction(op) for op, count in counts.items() for _ in range(count))
    return Region(name="stream", opcodes=opcodes, instructions=code)


@pytest.mark.parametrize(
    ("counts", "name", "cycles"),
    [
        ({"valu": 20, "salu": 10}, "xdl", 40),
        ({"valu": 25}, "xdl + valu", 45),
        ({"trans": 3, "valu": 2}, "xdl + trans", 43),
        ({"valu": 20, "salu": 15}, "issue port", 45),
    ],
)
def test_what_does_not_fit_in_the_windows_adds_to_the_unit(counts, name, cycles):
    busiest = busiest_resource(stream(matrix=10, **counts))
    assert (busiest.name, busiest.cycles) == (name, cycles)


def test_slot_classes_are_poured_over_the_stages_that_admit_them():
    assert stage_loads(stream(matrix=10, valu=16, salu=4, trans=2).timings, "xdl") == [
        (1, ("salu",), 0.4),
        (2, ("salu", "valu"), 0.8),
        (3, ("salu", "valu"), 0.8),
    ]
