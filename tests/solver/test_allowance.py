"""The range across a region and its relaxation, which is wider than that of either solve."""

from dataclasses import replace
from itertools import count
from math import ceil

import pytest
from msgspec import structs
from support.random_regions import random_region

from optsched.core.schedule import status_of
from optsched.solver import frontier
from optsched.solver.allowance import frontier_allowing, solve_allowing
from optsched.solver.driver import solve, solve_by
from optsched.solver.options import SolveOptions

EXACT = SolveOptions(600, workers=1)


def lazy(region, objective, options, starts, resume):
    """An engine that proves no more than its tolerance asks."""
    found = solve(region, objective, EXACT, starts=starts)
    bound = max(ceil(found.value * (100 - options.tolerance) / 100), (resume and resume.lower_bound) or 0)
    return structs.replace(found, lower_bound=bound, status=status_of(found.value, bound))


def with_a_removal(seed):
    region = random_region(seed, 8, holes=False, limits=False)
    first, *others = region.instructions
    return region.replace(instructions=(structs.replace(first, freedom="removal"), *others))


def test_a_tolerance_holds_for_the_range_that_is_reported():
    tolerant, narrowed = replace(EXACT, tolerance=25), 0
    for seed in range(60):
        region = with_a_removal(seed)
        exact, found = solve_allowing(region, "cycles", EXACT), solve_allowing(region, "cycles", tolerant, engine=lazy)
        assert found.lower_bound <= exact.lower_bound, region.name
        assert tolerant.settles(found) or found.lower_bound == exact.lower_bound, region.name
        narrowed += tolerant.settles(found) and found.lower_bound < exact.lower_bound < exact.value
    assert narrowed > 10


def test_a_tolerance_holds_for_each_point_of_a_frontier(monkeypatch):
    tolerant, narrowed = replace(EXACT, tolerance=25), 0
    regions = [with_a_removal(seed) for seed in range(20)]
    exact = [frontier_allowing(region, EXACT, [], []) for region in regions]

    def lazily(clock, region, objective, starts, resume):
        return lazy(region, objective, clock.options if objective == "cycles" else EXACT, starts, resume)

    monkeypatch.setattr(frontier, "solve_by", lazily)
    for region, truth in zip(regions, exact, strict=True):
        found = frontier_allowing(region, tolerant, [], [])
        for limit in range(found.points[0].limit, found.points[-1].limit + 1):
            point, best = found.at(limit), truth.at(limit)
            assert point.lower_bound <= best.lower_bound, region.name
            assert tolerant.settles(point) or point.lower_bound == best.lower_bound, region.name
            narrowed += tolerant.settles(point) and point.lower_bound < best.lower_bound < best.value
    assert narrowed > 3


@pytest.mark.parametrize("interrupted_at", range(4))
def test_ctrl_c_between_searches_keeps_the_frontier(monkeypatch, interrupted_at):
    region, calls = with_a_removal(0), count()
    truth = frontier_allowing(region, EXACT, [], [])

    def interrupting(*arguments):
        if next(calls) == interrupted_at:
            raise KeyboardInterrupt
        return solve_by(*arguments)

    monkeypatch.setattr(frontier, "solve_by", interrupting)
    found = frontier_allowing(region, EXACT, [], [])
    assert found.interrupted and found.points
    for point in found.points:
        assert point.solution.lower_bound <= truth.at(point.limit).value <= point.solution.value
