"""Each relaxation against exhaustion: it never exceeds the optimum, and with it off the bound is sometimes lower."""

import random
from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from support import brute_force
from support.random_regions import product_region, random_order, random_region, twinned_region
from support.searching import CLOCK, feasible, search

from optsched.solver.bounds import hubs
from optsched.solver.bounds.distances import Distances, precedence
from optsched.solver.bounds.forced_order import Chained, chain_cover, forced_edges, with_forced_edges, within_length
from optsched.solver.bounds.merging import merged
from optsched.solver.bounds.milestones import order_within
from optsched.solver.bounds.min_cut import Cuts
from optsched.solver.bounds.pooling import (
    by_opcode,
    by_phase,
    by_product,
    by_reach,
    by_registers,
    by_role,
    by_side,
    by_structure,
    pooled,
)
from optsched.solver.bounds.recurrences import from_window_to_window
from optsched.solver.bounds.relaxations import keep_only, simplified
from optsched.solver.bounds.unions import least_union
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.portfolio.proof import Proof, counting_registers
from optsched.solver.portfolio.repertoire import relaxations
from optsched.solver.problem.arrays import number_rows
from optsched.solver.problem.problem import problem_of
from optsched.solver.search.states import NEVER
from optsched.timing.order import time_order


@cache
def limited():
    """Regions held to their fewest registers or one more, as problems, with their fewest cycles."""
    cases = []
    for seed in range(160):
        region = (random_region(seed, 9) if seed % 2 else twinned_region(seed, 3, 3)).replace(limits={})
        region = region.replace(limits={"vector": brute_force.fewest_registers(region) + (seed % 5 == 0)})
        problem = problem_of(region, region.limits)
        cases.append((region, problem, search(problem, ("states",)).length))
    return cases


@cache
def products():
    return [(each, search(problem_of(each, {})).length) for each in map(product_region, range(20))]


def result_of(steps):
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def possible_orders(region):
    """The pairs (i, j) such that some order within the limits has i before j."""
    layers, pairs = [{frozenset()}], set()
    following = cache(lambda done: brute_force.next_instructions(region, done))
    for _ in range(region.size):
        layers.append({done | {i} for done in layers[-1] for i in following(done)})
    alive = layers.pop()
    for layer in reversed(layers):
        alive = {done for done in layer if any(done | {i} in alive for i in following(done))}
        pairs |= {(i, j) for done in alive for i in done for j in range(region.size) if j not in done}
    return pairs


def test_no_relaxation_that_the_solver_tries_exceeds_the_optimum():
    tight = 0
    for region, best in feasible()[::3]:
        bounds = [search(each).bound for each in relaxations(problem_of(region, region.limits), best, CLOCK)]
        assert max(bounds) <= best, region.name
        tight += max(bounds) == best
    assert tight > len(feasible()) // 4


def test_all_the_relaxations_together_reach_the_optimum_and_no_more():
    raised = 0
    for region, problem, best in limited()[::4]:
        standing = Cycles(region, problem, Clock(SolveOptions(1000, deterministic=True)), None)
        standing.value, standing.bound = best + 9, 0
        for _ in Proof(standing, standing.problem, NEVER, is_loop=False).steps(lambda: True):
            pass
        assert search(problem.without_limits()).length <= standing.bound <= best, region.name
        raised += standing.bound > Distances(problem, CLOCK).bound
    assert raised > 10


def test_any_pooling_and_any_dropping_is_a_relaxation():
    rng = np.random.default_rng(0)
    for seed in range(200):
        region = random_region(seed, 10, limits=False) if seed % 2 else twinned_region(seed, 4, 3)
        problem = problem_of(region, {})
        best, kept = search(problem).length, (rng.random(region.size) < 0.7) | (np.arange(region.size) == 0)
        pool = problem.kind * 2 + rng.integers(1 + seed % 3 // 2, size=region.size)
        assert search(pooled(problem, pool, CLOCK)).length <= best, region.name
        assert search(keep_only(problem, kept)).length <= best, region.name


def test_merging_any_kinds_is_a_relaxation():
    rng, split_and_tight = np.random.default_rng(0), 0
    for seed in range(400):
        region = random_region(seed, 4 + seed % 3, holes=seed % 2 == 0, limits=False)
        problem = problem_of(region, {})
        relaxed = merged(problem, (rng.random(len(problem.gap)) < 0.75) & (problem.gap.diagonal() > 0))
        if relaxed is not problem:
            bound, best = search(relaxed).length, brute_force.fewest_cycles(region)
            assert max(bound, search(pooled(relaxed, relaxed.kind, CLOCK)).length) <= best, region.name
            split_and_tight += relaxed.size > problem.size and bound == best
    assert split_and_tight > 10


def test_pooling_keeps_some_of_what_a_limit_costs_and_never_more():
    rng, gains = np.random.default_rng(0), 0
    for region, problem, best in limited():
        pool = problem.kind * 3 + rng.integers(rng.integers(1, 4), size=region.size)
        bound = search(pooled(problem, pool, CLOCK)).length
        assert bound <= best, region.name
        assert search(result_of(counting_registers(problem, CLOCK)).problem).length <= best, region.name
        gains += bound > search(pooled(problem.without_limits(), pool, CLOCK)).length
    assert gains > 5


@pytest.mark.parametrize("is_exact", [False, True])
def test_the_least_union_of_any_k_sets(is_exact):
    rng = np.random.default_rng(0)
    for _ in range(150):
        sets = rng.random((rng.integers(1, 8), rng.choice([3, 9, 70]))) < rng.choice([0.03, 0.2, 0.5])
        least = [min(np.any(some, axis=0).sum() for some in combinations(sets, k + 1)) for k in range(len(sets))]
        assert least_union(sets).tolist() == least if is_exact else (least_union(sets, 0) <= least).all()


def test_no_order_within_the_limit_breaks_a_forced_edge():
    found = 0
    for region, problem, _ in limited():
        edges = forced_edges(problem, chain_cover(problem), np.arange(region.size), 0, CLOCK).tolist()
        assert not {(after, before) for before, after, _ in edges} & possible_orders(region), region.name
        found += len(edges) > 0
    assert found > 30


def test_deadlines_and_limits_together_never_rule_out_the_optimum():
    refuted = 0
    for region, problem, best in limited():
        for each in (Chained(problem, None), result_of(counting_registers(problem, CLOCK))):
            for length in (best + 2, best):
                each = result_of(within_length(each, length, CLOCK))
                assert search(each.problem).length <= best, region.name
        each = result_of(counting_registers(problem, CLOCK))
        refuted += Distances(each.problem, CLOCK).bound < best and not result_of(within_length(each, best - 1, CLOCK))
    assert refuted > 10


def test_a_trial_length_that_stands_keeps_the_optimum_and_strengthens_the_relaxations():
    gains = 0
    for region, problem, best in limited():
        narrowed = result_of(within_length(Chained(problem, None), best, CLOCK)).problem
        assert search(narrowed).length == best, region.name
        forced = result_of(with_forced_edges(Chained(problem, None), CLOCK)).problem
        gains += search(narrowed.without_limits()).length > search(forced.without_limits()).length
    assert gains > 0


def test_pools_by_phase_and_by_side_bound_the_optimum_and_can_beat_those_by_kind():
    gains = Counter()
    for region, best in feasible():
        problem = problem_of(region, {})
        by_kind = search(pooled(problem, problem.kind, CLOCK)).length
        for name, pool in (("phase", by_phase(problem)), ("side", by_side(problem, region.size // 2))):
            bound = search(pooled(problem, pool, CLOCK)).length
            assert bound <= best, region.name
            gains[name] += bound > by_kind
    assert gains["side"] >= gains["phase"] > 0


@pytest.mark.parametrize(
    ("finer", "coarser"),
    [(by_opcode, by_phase), (by_reach, by_phase), (by_product, by_phase), (by_role, by_phase), (by_structure, by_role)],
)
def test_finer_pools_bound_the_optimum_and_can_beat_coarser_ones(finer, coarser):
    gains = 0
    for region, best in [*feasible(), *products()]:
        problem = problem_of(region, {})
        if np.array_equal(finer(problem), coarser(problem)):
            continue
        bound, coarse = (search(pooled(problem, pools(problem), CLOCK)).length for pools in (finer, coarser))
        assert max(bound, coarse) <= best, region.name
        gains += bound > coarse
    assert gains > 0


def test_dropping_readers_that_others_follow_changes_no_count():
    dropped = 0
    for region, problem, best in limited():
        simple = simplified(problem)
        for order in (random_order(random.Random(seed), region) for seed in range(5)):
            assert np.array_equal(simple.registers.held(np.array(order)), problem.registers.held(np.array(order)))
            assert simple.registers.held(np.array(order)).max() == brute_force.peaks(region, order)["vector"]
        assert search(simple).length == best, region.name
        dropped += len(simple.registers.group) < len(problem.registers.group)
    assert dropped > 20


def test_pools_by_registers_bound_the_peak_and_each_refinement_raises_it():
    def fits(problem, pool):
        return search(pooled(problem, pool, CLOCK).without_time(), ("states",)).length < NEVER

    gains = Counter()
    for region in (random_region(seed, 11, holes=False, limits=False) for seed in range(300)):
        fewest = brute_force.fewest_registers(region)
        enough, too_few = (problem_of(region, {"vector": limit}) for limit in (fewest, fewest - 1))
        assert all(fits(each, by_registers(each)) for each in (enough, simplified(enough))), region.name
        simple = simplified(too_few)
        if not fits(simple, by_registers(simple)):
            gains["last readers"] += fits(too_few, by_registers(too_few))
            gains["waiting opcodes"] += fits(
                simple, number_rows(simple.kind, simple.phase, simple.opcode, simple.registers.change)
            )
    assert gains["last readers"] > 0
    assert gains["waiting opcodes"] > 0


def test_the_parts_around_any_instruction_bound_its_head_and_tail():
    raised = 0
    for region, problem, best in limited()[::2]:
        distances, optimal = Distances(problem, CLOCK, all_pairs=False), search(problem)
        orders = [random_order(random.Random(seed), region) for seed in range(10)]
        schedules = [
            time_order(region, o) for o in orders if brute_force.fits(brute_force.peaks(region, o), region.limits)
        ]
        for hub in range(region.size):
            head, tail = (search(side(distances.bounded, hub, CLOCK)).length for side in (hubs.before, hubs.after))
            for issue, length in [(optimal.issue, best), *((each.issue, each.cycles) for each in schedules)]:
                assert head <= issue[hub] <= length - tail, region.name
            raised += head + tail > distances.head[hub] + distances.tail[hub]
    assert raised > 10


def test_a_loop_is_no_shorter_than_from_one_window_to_the_same_again():
    raised = 0
    for seed in range(400):
        region = random_region(seed, 2 + seed % 3, holes=True, loop=True, limits=False)
        problem = Distances(problem_of(region, {}), CLOCK).bounded
        if problem.window_length[problem.kind].any():
            problem = pooled(problem, problem.kind, CLOCK)
            bound = search(from_window_to_window(problem), ("states", "fillers", "trades", "cliques")).length
            assert bound <= brute_force.fewest_cycles(region), region.name
            raised += bound > search(problem).length
    assert raised > 5


@pytest.mark.parametrize("with_descents", [False, True])
def test_milestones_bound_the_registers_and_are_exact_if_all_are_chosen(with_descents):
    rng = np.random.default_rng(0)
    for region, _, _ in limited():
        problem, best = problem_of(region, {"vector": 0}), brute_force.fewest_registers(region)
        cuts, precedes, backward = Cuts(problem, 0, CLOCK), precedence(problem), bool(rng.integers(2))
        every = np.arange(region.size)
        options = {"backward": backward, "with_descents": with_descents}
        assert order_within(cuts, precedes, every[rng.random(region.size) < 0.6], best, 9999, **options).bound is None
        if best > max(problem.registers.entry[0], problem.registers.exit[0]):
            assert order_within(cuts, precedes, every, best - 1, 9999, **options).bound == best, region.name
