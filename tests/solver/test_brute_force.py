"""Whole solves against exhaustion."""

import pytest
from support import brute_force
from support.random_regions import random_region

from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions

OPTIONS = SolveOptions(workers=1)


def assert_proves(region, objective, expected):
    solution = solve(region, objective, OPTIONS)
    status = "infeasible" if expected is None else "optimal"
    assert (solution.status, solution.value, solution.lower_bound) == (status, expected, expected), region.name
    return solution


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_both_objectives_equal_brute_force(first):
    for seed in range(first, first + 500):
        region = random_region(seed)
        assert_proves(region, "registers", brute_force.fewest_registers(region))
        solution = assert_proves(region, "cycles", brute_force.fewest_cycles(region))
        if solution.order:
            issue = {}
            for i in solution.order:
                assert brute_force.legal_at(region, issue, i, solution.issue[i])
                issue[i] = solution.issue[i]
            assert brute_force.fits(brute_force.peaks(region, solution.order), region.limits)


def test_the_period_equals_brute_force():
    for seed in range(400):
        region = random_region(seed, 1 + seed % 4, loop=True)
        solution = assert_proves(region, "cycles", brute_force.fewest_cycles(region))
        assert not solution.order or brute_force.repeats(region, dict(enumerate(solution.issue)), solution.value)
