"""The models that the benchmark compares with solve the same problem as optsched."""

import random
from importlib import import_module
from pathlib import Path

import pytest
from support import brute_force
from support.random_regions import random_order, random_region

from optsched.solver.options import SolveOptions
from optsched.timing.order import check_schedule, time_order


def started_regions(count):
    """Each with the slowest of a few schedules that fit, which leaves a peer something to find."""
    for seed in range(count):
        region, rng = random_region(seed), random.Random(seed)
        orders = [random_order(rng, region) for _ in range(10)]
        fitting = [each for each in orders if brute_force.fits(brute_force.peaks(region, each), region.limits)]
        if fitting:
            yield region, max((time_order(region, each) for each in fitting), key=lambda each: each.cycles)


@pytest.mark.parametrize(
    ("module", "objective"), [("plain_model", "cycles"), ("plain_model", "registers"), ("slothy_model", "cycles")]
)
def test_a_peer_proves_what_brute_force_finds(module, objective, monkeypatch):
    if module == "slothy_model":
        pytest.importorskip("slothy")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    solve, improved = import_module(module).solve, 0
    for region, start in started_regions(80):
        found, bound = solve(region, objective, SolveOptions(time_limit=60, workers=1), start)
        cycles, peaks = check_schedule(region, found.order, found.issue).cycles, brute_force.peaks(region, found.order)
        if objective == "cycles":
            assert brute_force.fits(peaks, region.limits), region.name
            assert cycles == bound == brute_force.fewest_cycles(region), region.name
            improved += bound < start.cycles
        else:
            assert peaks["vector"] == bound == brute_force.fewest_registers(region), region.name
            improved += bound < brute_force.peaks(region, start.order)["vector"]
    assert improved >= 5
