"""The methods that find schedules: their orders are legal, and each can do what it is there for."""

import random

import numpy as np
import pytest
from support import brute_force
from support.random_regions import product_region, random_order, random_region
from support.searching import CLOCK

from optsched.core.region import Edge, Instruction, Region, Timing
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.solver.portfolio import improvement
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.problem.problem import problem_of
from optsched.solver.search.annealing import Plan, shorten
from optsched.solver.search.beam import Stage
from optsched.solver.search.segments import Segments, spliced
from optsched.solver.search.states import NEVER
from optsched.solver.timer import Timer
from optsched.timing.order import time_order


@pytest.mark.parametrize("leaps", [0, 200])
def test_local_search_keeps_orders_legal_and_within_the_limits(leaps):
    improved = 0
    for seed in range(150):
        region = random_region(seed, 20, limits=False)
        source = np.arange(region.size)
        region = region.replace(limits=brute_force.peaks(region, source.tolist()))
        problem = problem_of(region, region.limits)
        stretch = Stage(Segments(problem).cut(problem, source, 4, 15), CLOCK).search(
            NEVER, 500, seed % 2 == 1, guide=source[:11]
        )
        annealed = shorten(problem, None, source, Plan(2000, 1, 0.1, leaps=leaps), seed, CLOCK)
        for order in (spliced(source, 4, stretch.order), annealed):
            assert time_order(region, order.tolist()).cycles == Timer(problem).time(order)[0]
            assert brute_force.fits(brute_force.peaks(region, order.tolist()), region.limits)
        improved += Timer(problem).time(annealed)[0] < Timer(problem).time(source)[0]
    assert improved > 100


@pytest.mark.parametrize("slot_is_first", [False, True])
def test_only_a_leap_reaches_an_idle_slot_at_the_far_end(slot_is_first):
    """A chain has one idle cycle at one end, and the one free instruction starts at the other."""
    length = 1000
    start, slow = (0, 0) if slot_is_first else (1, length - 1)
    region = Region(
        name="far",
        opcodes={"ADD": Timing("valu", 1, 1)},
        values=(),
        instructions=(Instruction("ADD"),) * (length + 1),
        edges=tuple(Edge(i, i + 1, "data", 1 + (i == slow)) for i in range(start, start + length - 1)),
    )
    problem, source = problem_of(region, {}), np.arange(region.size)
    orders = (shorten(problem, None, source, Plan(40_000, 0.1, 0.1, leaps=leaps), 0, CLOCK) for leaps in (0, 200))
    assert [time_order(region, order.tolist()).cycles for order in orders] == [length + 2, length + 1]


@pytest.mark.parametrize("method", range(4), ids=["relist", "rebuild", "anneal", "leap"])
def test_each_method_alone_gives_legal_orders_and_shortens_some(method, monkeypatch):
    for name in ("QUICK_ODDS", "THOROUGH_ODDS"):
        monkeypatch.setattr(improvement, name, np.eye(4)[method])
    for name in ("QUICK_SIZES", "THOROUGH_SIZES", "REBUILT_SIZES"):
        monkeypatch.setattr(improvement, name, (2, 30, 30, 70))
    monkeypatch.setattr(improvement, "LEAPING_SIZE", 30)
    regions = [random_region(seed, 70, loop=seed % 2 == 0, limits=False) for seed in range(12)]
    shortened = 0
    for seed, given in enumerate([*regions, *map(product_region, range(12))]):
        order = random_order(random.Random(seed), given)
        region = given.replace(limits=brute_force.peaks(given, order) if seed % 3 and given.values else {})
        clock = Clock(SolveOptions(1000, seed=seed, deterministic=True))
        standing = Cycles(region, problem_of(region, region.limits), clock, None)
        standing.offer(np.array(order))
        improver, before = standing.improver(), standing.value
        for thoroughly in (False, True, False, True):
            if (found := improver.improved(standing.best, thoroughly=thoroughly)) is not None:
                assert standing.problem.allows(found), region.name
                assert brute_force.fits(brute_force.peaks(region, found.tolist()), region.limits), region.name
                standing.offer(found)
        assert time_order(region, standing.best.tolist()).cycles == standing.value
        shortened += standing.value < before
    assert shortened > 8
