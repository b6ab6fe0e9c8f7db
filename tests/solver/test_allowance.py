"""The range across a region and its relaxation, which is wider than that of either solve."""

from dataclasses import replace
from math import ceil

from msgspec import structs
from support.random_regions import random_region

from optsched.core.schedule import status_of
from optsched.solver.allowance import solve_allowing
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions

EXACT = SolveOptions(600, workers=1)


def lazy(region, objective, options, starts, resume):
    """An engine that proves no more than its tolerance asks."""
    found = solve(region, objective, EXACT, starts=starts)
    bound = max(ceil(found.value * (100 - options.tolerance) / 100), (resume and resume.lower_bound) or 0)
    return structs.replace(found, lower_bound=bound, status=status_of(found.value, bound))


def test_a_tolerance_holds_for_the_range_that_is_reported():
    tolerant, narrowed = replace(EXACT, tolerance=25), 0
    for seed in range(60):
        region = random_region(seed, 8, holes=False, limits=False)
        first, *others = region.instructions
        region = region.replace(instructions=(structs.replace(first, freedom="removal"), *others))
        exact, found = solve_allowing(region, "cycles", EXACT), solve_allowing(region, "cycles", tolerant, engine=lazy)
        assert found.lower_bound <= exact.lower_bound, region.name
        assert tolerant.settles(found) or found.lower_bound == exact.lower_bound, region.name
        narrowed += tolerant.settles(found) and found.lower_bound < exact.lower_bound < exact.value
    assert narrowed > 10
