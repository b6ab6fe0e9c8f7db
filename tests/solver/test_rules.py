"""Each bound, dominance rule and reduction, on and off, against exhaustion."""

import random
from itertools import product

import numpy as np
import pytest
from support import brute_force
from support.random_regions import random_order, random_region, twinned_region
from support.searching import CLOCK, RULES, feasible, search, solved

from optsched.solver.bounds import recurrences, relaxations, segments
from optsched.solver.bounds.min_cut import Cuts
from optsched.solver.bounds.paths import along_paths
from optsched.solver.bounds.resource_bound import longest_block
from optsched.solver.encoding.shortest import solve_exactly
from optsched.solver.problem.problem import carried_of, problem_of
from optsched.solver.search.beam import Beam, Stage
from optsched.solver.search.postponing import postponed
from optsched.solver.search.states import NEVER
from optsched.solver.search.symmetry import break_symmetry
from optsched.timing.order import check_schedule, time_order


@pytest.mark.parametrize("rules", [(), *((rule,) for rule in RULES), RULES], ids=str)
def test_the_search_is_exact_with_each_rule_on_and_off(rules):
    for (region, best), backward in product(solved() + solved(True) * ("states" in rules), (False, True)):
        outcome = search(problem_of(region, region.limits), rules, backward)
        assert (outcome.length, outcome.bound) == (best, best), region.name
        assert best == NEVER or check_schedule(region, outcome.order, outcome.issue.tolist()).cycles == best


@pytest.mark.parametrize("rule", ["cliques", "fillers", "trades", "states", "symmetry"])
def test_each_rule_spares_states(rule):
    def states(rules):
        return sum(search(problem_of(region, region.limits), rules, target=best).states for region, best in solved())

    assert states((rule,)) < 0.95 * states(())


def test_the_rules_together_agree_with_none_on_larger_regions():
    regions = [random_region(seed, 11, holes=False) for seed in range(120)]
    for region in regions + [twinned_region(seed, *((4, 3), (3, 4))[seed % 2]) for seed in range(120)]:
        problem = problem_of(region, region.limits)
        plain = search(problem, ("states",))
        assert plain.length == plain.bound
        assert [search(problem, backward=backward)[1:3] for backward in (False, True)] == [plain[1:3]] * 2, region.name


def test_a_search_that_is_cut_short_still_bounds():
    for (region, best), width, slack in product(feasible(), (1, 3), (-2, 0, 3)):
        problem = problem_of(region, region.limits)
        assert search(problem, width=width, target=best + slack).bound <= best, region.name
        assert Stage(problem, CLOCK).search(best + slack, width, False, wants_order=False).bound <= best, region.name


def test_a_search_that_keeps_room_for_its_guide_still_bounds():
    for seed, width, backward in product(range(100), (2, 4), (False, True)):
        region, source = random_region(seed, 7, holes=False, limits=False), np.arange(7)
        region = region.replace(limits=brute_force.peaks(region, source.tolist()))
        problem = problem_of(region, region.limits)
        outcome = Stage(problem, CLOCK).search(NEVER, width, backward, guide=source)
        assert outcome.bound <= search(problem, ("states",)).length <= outcome.length < NEVER, region.name


def test_no_two_claims_on_a_clique_overlap():
    shifted = 0
    for region, _ in solved():
        problem = problem_of(region, {})
        _, start, end = (table[problem.kind] for table in problem.cliques)
        shifted += start.any()
        for i, j, c in product(range(region.size), range(region.size), range(start.shape[1])):
            if end[i, c] > start[i, c] and end[j, c] > start[j, c]:
                too_close = range(end[i, c] - start[j, c])
                assert not any(brute_force.allows(region.timings[i], region.timings[j], d) for d in too_close)
    assert shifted > 5


def test_every_schedule_keeps_the_distances():
    for region, best in feasible():
        stage = Stage(problem_of(region, {}), CLOCK)
        assert max(stage.bound, longest_block(stage.problem, stage.head, stage.tail).cycles) <= best, region.name
        for seed in range(3):
            schedule = time_order(region, random_order(random.Random(seed), region))
            cycle = np.array([0, *schedule.issue, schedule.cycles])
            assert (cycle - cycle[:, None] >= stage.distances).all(), region.name


def test_bounds_from_stretches_hold():
    for region, best in feasible():
        problem = along_paths(problem_of(region, region.limits))
        for low in (0, 1, 2, 1, 0):
            problem = segments.through_stretch(problem, low, min(low + 4, region.size), CLOCK)
        assert longest_block(problem, problem.head, problem.tail).cycles <= best, region.name


def test_the_model_is_exact_by_itself():
    for region, best in solved(True)[::2] + solved(False)[::4]:
        verdict = solve_exactly(region, problem_of(region, {}), 0, 150, 10, 0, CLOCK)
        assert verdict.bound == min(best, 151), region.name
        if best < NEVER:
            order = np.argsort(verdict.issue, kind="stable").tolist()
            assert check_schedule(region, order, verdict.issue.tolist()).cycles == best
            assert brute_force.fits(brute_force.peaks(region, order), region.limits)


def test_a_loop_keeps_its_best_schedule_when_narrowed_or_made_asymmetric():
    refuted = 0
    for seed in range(150):
        region = random_region(seed, 2 + seed % 3, loop=True, limits=False)
        problem, carried, best = problem_of(region, {}), carried_of(region), brute_force.fewest_cycles(region)
        stage = Stage(break_symmetry(problem, CLOCK, carried=carried), CLOCK)
        narrowed = recurrences.within_period(stage, carried, best)
        for each in (problem, relaxations.from_distances(narrowed.problem, narrowed.distances)):
            assert solve_exactly(region, each, 0, best, 10, 0, CLOCK)[:2] == (best, best), region.name
        refuted += stage.bound < best and recurrences.within_period(stage, carried, best - 1) is None
    assert refuted > 10


def register_cases():
    for seed in range(200):
        region = (random_region(seed, 9) if seed % 2 else twinned_region(seed, 2, 4)).replace(limits={})
        yield region, brute_force.fewest_registers(region)


def test_cuts_bound_the_registers():
    reached = 0
    for region, best in register_cases():
        cuts = Cuts(problem_of(region, {"vector": 0}), 0, CLOCK)
        bound = cuts.held_at(np.arange(region.size)).max()
        assert bound <= best, region.name
        reached += bound == best
    assert reached > 100


@pytest.mark.parametrize("lazy", [False, True])
def test_the_search_for_registers_is_exact_with_and_without_postponing(lazy):
    for (region, best), backward in product(register_cases(), (False, True)):
        for limit in (best - 1, best):
            problem = problem_of(region, {"vector": limit}).without_time()
            problem, original = postponed(problem) if lazy else (problem, np.arange(region.size))
            outcome = search(problem, backward=backward)
            assert (outcome.bound == NEVER) == (limit < best), region.name
            assert limit < best or brute_force.peaks(region, original[outcome.order].tolist())["vector"] == best


def test_a_narrow_search_with_a_guide_meets_no_dead_end():
    for seed in range(150):
        region = random_region(seed, 30, limits=False)
        source = np.arange(region.size)
        problem = problem_of(region, brute_force.peaks(region, source.tolist()))
        turn = np.random.default_rng(seed).permutation(region.size)
        order = Beam(problem, turn, CLOCK).search(NEVER, 2, guide=source).order
        assert problem.allows(order)
        assert (problem.registers.limit >= problem.registers.held(order).T).all()
