"""The steps that join the bounds together, where limits meet loops, queues and windows with holes."""

from itertools import islice
from math import inf

import numpy as np
import pytest
from support import brute_force
from support.random_regions import random_region, with_queues

from optsched.solver.bounds.distances import Distances
from optsched.solver.bounds.recurrences import within_period
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.solver.portfolio import proof, widening
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.portfolio.proof import Proof
from optsched.solver.portfolio.prover import Prover
from optsched.solver.problem.problem import carried_of, problem_of
from optsched.solver.problem.queues import Unfolded
from optsched.timing.order import time_order

MOST_STEPS = 5000


def ample_clock():
    return Clock(SolveOptions(1000, deterministic=True))


def fitting_orders(region, prefix=()):
    if len(prefix) == region.size:
        yield prefix
    for i in brute_force.next_instructions(region, prefix):
        yield from fitting_orders(region, (*prefix, i))


def best_of_all_orders(region):
    """Waiting on purpose may beat it, so no bound may pass it."""
    return min(time_order(region, order).cycles for order in fitting_orders(region))


def crowded_regions(*, loop, queues):
    """Regions with holes, held to their fewest registers, in which that costs cycles."""
    for seed in range(14 if queues else 23):
        free = random_region(seed, 6, holes=True, loop=loop, limits=False)
        free = with_queues(free, seed) if queues else free
        region = free.replace(limits={"vector": brute_force.fewest_registers(free)})
        if (best := best_of_all_orders(region)) > best_of_all_orders(free):
            yield region, best


def proved(region, valid_to, *, limits_bind, target):
    """The bound once no step is left, given a schedule one cycle longer than `valid_to`."""
    unfolded, clock = Unfolded(region), ample_clock()
    offset, carried = unfolded.offset, carried_of(unfolded.region)
    standing = Cycles(unfolded.region, unfolded.problem, clock, None if target is None else target + offset)
    standing.value, standing.bound = valid_to + offset + 1, 0
    known = Distances(standing.problem, clock)
    if carried is not None and (known := within_period(known, carried, valid_to + offset)) is None:
        return valid_to + 1
    steps = Proof(standing, known.bounded, valid_to + offset, is_loop=carried is not None).steps(lambda: limits_bind)
    assert len(list(islice(steps, MOST_STEPS))) < MOST_STEPS, region.name
    return standing.bound - offset


@pytest.mark.parametrize(("loop", "queues"), [(True, False), (False, True), (True, True)])
def test_a_proof_ends_within_the_optimum_and_gains_from_counting_registers(loop, queues):
    gains = 0
    for number, (region, best) in enumerate(crowded_regions(loop=loop, queues=queues)):
        target = best if number % 2 else None
        on, off = (proved(region, best + 5, limits_bind=each, target=target) for each in (True, False))
        assert max(on, off) <= best, region.name
        gains += on > off
    assert gains > 0


def test_a_proof_that_treats_a_region_as_large_ends_within_the_optimum(monkeypatch):
    """It lifts the limits from one prover, and measures all pairs only between two searches."""
    monkeypatch.setattr(proof, "MOST_UNPOOLED", 0)
    monkeypatch.setattr(widening, "QUICK_PAIRS", 0)
    monkeypatch.setattr(widening, "FIRST_WIDTH", 1)
    bounds = [
        (proved(region, best + 5, limits_bind=True, target=None), best)
        for region, best in crowded_regions(loop=True, queues=False)
    ]
    assert all(bound <= best for bound, best in bounds)
    assert any(bound == best for bound, best in bounds)


@pytest.mark.parametrize(
    ("seconds", "shortened", "raised", "gives_way"),
    [(4, 30, 10, True), (1, 30, 10, False), (4, 10, 10, False), (4, 0, 0, False), (4, 90, 0, False)],
)
def test_bounds_give_way_only_to_schedules_that_gain_faster_far_from_a_proof(seconds, shortened, raised, gives_way):
    region, clock = random_region(0, 6, limits=False), ample_clock()
    standing, order = Cycles(region, problem_of(region, {}), clock, None), np.arange(6)
    standing.accept(order, 1100)
    standing.prove(1000, "")
    clock.charge(seconds)
    standing.accept(order, 1100 - shortened)
    standing.prove(1000 + raised, "")
    assert (standing.methods()[0].price() > 1) == gives_way


def test_a_problem_narrowed_for_a_length_bounds_only_up_to_the_next():
    """Any edges keep every schedule that is shorter than the optimum, as there is none."""
    overshot = 0
    for seed in range(20):
        region = random_region(seed, 5, limits=False)
        problem, best = problem_of(region, {}), brute_force.fewest_cycles(region)
        standing = Cycles(region, problem, ample_clock(), None)
        standing.value, standing.bound = best + 9, 0
        in_source_order = problem.with_edges(np.array([(i, i + 1, 0) for i in range(region.size - 1)]))
        prover = Prover(standing, in_source_order, best - 1, is_loop=False)
        while prover.effort() < inf:
            prover.step()
        assert standing.bound == best, region.name
        overshot += prover.bound > best
    assert overshot > 3


def test_an_opening_that_lifts_the_limit_keeps_no_schedule_that_breaks_it():
    held_back = 0
    for seed in range(450):
        free = random_region(seed, 6, holes=True, limits=False)
        region = free.replace(limits={"vector": brute_force.peaks(free, range(free.size))["vector"] + 1})
        standing = Cycles(region, problem_of(region, region.limits), ample_clock(), None)
        if not standing.problem.holes.any():
            continue
        standing.offer(np.arange(region.size))
        for _ in standing.opening():
            if standing.settled:
                break
        assert brute_force.fits(brute_force.peaks(region, standing.best.tolist()), region.limits), region.name
        if standing.bound < standing.value:
            assert standing.bound <= brute_force.fewest_cycles(region) <= standing.value, region.name
            held_back += 1
    assert held_back > 0
