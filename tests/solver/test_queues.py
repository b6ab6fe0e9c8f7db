"""Solves of regions with queues, and the problems that stand for them, against exhaustion."""

import random
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from msgspec import structs
from support import brute_force
from support.random_regions import random_order, random_region, twinned_region, with_queues
from support.searching import CLOCK, RULES, search

from optsched.core.region import Edge, Instruction, Loop, Queue, Region, Timing
from optsched.core.relaxation import relax
from optsched.solver.bounds.distances import Distances
from optsched.solver.bounds.pooling import pooled
from optsched.solver.bounds.recurrences import from_window_to_window
from optsched.solver.clock import Clock
from optsched.solver.driver import solve
from optsched.solver.measure import Measure
from optsched.solver.options import SolveOptions
from optsched.solver.portfolio import cycles
from optsched.solver.portfolio.repertoire import relaxations
from optsched.solver.problem.problem import carried_of, problem_of
from optsched.solver.problem.queues import FixedTurns, Unfolded
from optsched.solver.problem.resources import no_rooms
from optsched.solver.timer import Timer, time_quickly
from optsched.timing.order import time_order


def small_regions(seeds):
    for seed in seeds:
        loop = seed % 3 == 0
        yield with_queues(random_region(seed, 1 + seed % (4 if loop else 5), holes=seed % 5 < 3, loop=loop), seed)


def in_order(solution):
    return {i: solution.issue[i] for i in solution.order}


def check_optimum(region):
    expected, solution = brute_force.fewest_cycles(region), solve(region, "cycles", SolveOptions(60, workers=1))
    status = "infeasible" if expected is None else "optimal"
    assert (solution.status, solution.value, solution.lower_bound) == (status, expected, expected), region.name
    if solution.order and region.loop:
        assert brute_force.repeats(region, in_order(solution), expected)
    elif solution.order:
        assert brute_force.length(region, in_order(solution)) == expected


def check_bound_without_cp_sat(region):
    """The region has no holes, so an order is best issued at once. Returns whether the search alone proved it."""
    measure, problem = Measure(region, "cycles"), problem_of(region, {})
    best = min(measure(order) for order in map(np.array, permutations(range(region.size))) if problem.allows(order))
    solution = solve(region, "cycles", SolveOptions(0.05, workers=1, deterministic=True))
    assert solution.lower_bound is None or solution.lower_bound <= best, region.name
    assert solution.status != "infeasible" or best == np.inf, region.name
    return solution.status in ("optimal", "infeasible")


def symmetric_regions(seeds):
    for seed in seeds:
        plain = twinned_region(seed, 2 + seed % 2, 2) if seed % 3 else random_region(seed, 6, holes=False, loop=True)
        if plain.size < 7:
            yield with_queues(plain, seed)


def test_the_optimum_equals_brute_force():
    for region in small_regions(range(100)):
        check_optimum(region)


def test_the_search_alone_proves_most_and_claims_nothing_false(monkeypatch):
    monkeypatch.setattr(cycles, "MAX_MODEL_SIZE", 0)
    proved = [check_bound_without_cp_sat(region) for region in symmetric_regions(range(120))]
    assert sum(proved) > 0.7 * len(proved)


def test_the_bound_counts_a_full_queue_without_a_search_of_the_orders():
    load = Timing("vmem", 1, 200, queued={"vmem": 4})
    region = Region(
        name="burst",
        queues={"vmem": Queue(8, 4)},
        opcodes={"load": load, "add": Timing("valu", 1, 1)},
        instructions=(*[Instruction("load")] * 40, Instruction("add")),
        edges=tuple(Edge(i, 40, "data", 200) for i in range(40)),
    )
    unfolded = Unfolded(region)
    assert Distances(unfolded.problem, Clock(SolveOptions())).bound - unfolded.offset == (39 - 8) * 16 + 200 + 1


def crowded_regions(seeds, size):
    """Their queues are shared, and so fill up. No result waits for a turn, which leaves only the room to model."""
    for seed in seeds:
        plain = random_region(seed, size, holes=False) if seed % 2 else twinned_region(seed, size // 3, 3)
        region = with_queues(plain, seed)
        queues = {unit: Queue(queue.depth, 2 + seed % 3) for unit, queue in region.queues.items()}
        opcodes = {name: structs.replace(each, latency=99) for name, each in region.opcodes.items()}
        yield region.replace(queues=queues, opcodes=opcodes)


def with_rooms_only(region):
    """The region's own instructions, held up by full queues, and with the length counted from their issue."""
    unfolded = Unfolded(region)
    kinds = np.zeros(region.size, np.int64)
    problem = problem_of(region, region.limits)
    kinds[problem.kind] = unfolded.problem.kind[unfolded.is_original]
    rooms = unfolded.problem.rooms
    return replace(problem, rooms=rooms._replace(hold=rooms.hold[kinds[: len(problem.gap)]]))


def test_the_search_waits_for_room_as_the_queues_do_in_both_directions():
    delayed = 0
    for region in crowded_regions(range(90), 6):
        problem = with_rooms_only(region)
        orders = [order for order in permutations(range(region.size)) if problem.allows(np.array(order))]
        fitting = [order for order in orders if brute_force.fits(brute_force.peaks(region, order), region.limits)]
        if fitting:
            best = min((time_order(region, order).issue + problem.tail).max() for order in fitting)
            for rules, backward in product(((), RULES), (False, True)):
                assert search(problem, rules, backward)[1:3] == (best, best), region.name
            delayed += best > search(replace(problem, rooms=no_rooms(len(problem.gap)))).length
    assert delayed > 20


def test_no_rule_loses_the_optimum_where_queues_fill():
    for region in crowded_regions(range(150), 9):
        problem = with_rooms_only(region)
        plain = search(problem, (), width=200_000)
        for rules, backward in product((("states",), ("states", "fillers"), RULES), (False, True)):
            assert plain.bound <= search(problem, rules, backward).length <= plain.length, region.name


def test_no_relaxation_of_the_unfolded_problem_exceeds_the_optimum():
    raised = 0
    for seed in range(120):
        region = with_queues(random_region(seed, 5 + seed % 2, holes=False, limits=False), seed)
        region = region.replace(queues={unit: Queue(1 + seed % 2, 1 + seed % 3) for unit in region.queues})
        unfolded, problem = Unfolded(region), problem_of(region, {})
        orders = filter(problem.allows, map(np.array, permutations(range(region.size))))
        best = min(map(Measure(region, "cycles"), orders)) + unfolded.offset
        for each, backward in product(relaxations(unfolded.problem, best, CLOCK), (False, True)):
            assert search(each, backward=backward).bound <= best, region.name
        plain = replace(unfolded.problem, cliques=problem_of(unfolded.region, {}).cliques)
        raised += Distances(unfolded.problem, CLOCK).bound > Distances(plain, CLOCK).bound
    assert raised > 10


def loop_with_holes(names, window, hold):
    """The last instruction follows all the others, so its window is open when the next iteration starts."""
    return Region(
        name=f"{names} {window} {hold}",
        queues={"lds": Queue(1, 1)},
        opcodes={
            "W": Timing("matrix", 1, 1, window=window),
            "V": Timing("valu", 1, 1),
            "L": Timing("ds", 1, 1, queued={"lds": hold}),
        },
        instructions=tuple(map(Instruction, names)),
        edges=tuple(Edge(i, len(names) - 1, "order", 0) for i in range(len(names) - 1)),
        loop=Loop(),
    )


def test_a_window_across_the_back_edge_keeps_its_place_when_unfolded():
    rng, raised = random.Random(0), 0
    for _ in range(150):
        window = {slot: "".join(rng.choices("01", k=rng.randint(3, 6))) + "10" for slot in ("valu", "ds")}
        region = loop_with_holes(rng.choice(["LW", "LVW", "LVVW"]), window, rng.randint(2, 4))
        unfolded = Unfolded(region)
        problem = pooled(unfolded.problem, unfolded.problem.kind, CLOCK)
        bound = search(from_window_to_window(problem), ("states", "fillers", "trades", "cliques")).length
        assert bound - unfolded.offset <= brute_force.fewest_cycles(region), region.name
        raised += bound > search(problem).length
    assert raised > 10


def test_a_loop_with_a_queue_and_holes_is_not_bounded_above_its_period():
    check_optimum(loop_with_holes("LW", {"valu": "11101", "ds": "11110000"}, 4))


def test_the_reason_for_a_bound_adds_up_where_turns_pass_the_back_edge():
    load = Timing("vmem", 1, 20, queued={"vmem": 4})
    region = Region(
        name="burst",
        queues={"vmem": Queue(8, 1)},
        opcodes={"load": load},
        instructions=(Instruction("load"),) * 40,
        loop=Loop(),
    )
    reason = solve(region, "cycles", SolveOptions(60, workers=1)).reason
    assert "for 160 cycles, less 35 that can fall outside the schedule, which makes 125" in reason


def cases(count, loop):
    for seed in range(count):
        region = with_queues(random_region(seed, 2 + seed % 12, holes=False, loop=loop, limits=False), seed)
        order = np.array(random_order(random.Random(seed), region))
        yield region, order, time_order(region, order)


@pytest.mark.parametrize("loop", [False, True])
def test_every_schedule_is_one_of_the_unfolded_problem(loop):
    for region, order, schedule in cases(200, loop):
        unfolded = Unfolded(region)
        problem, with_turns = unfolded.problem, unfolded.with_turns(order, np.array(schedule.issue))
        assert problem.allows(with_turns)
        assert Timer(problem).time(with_turns)[0] <= schedule.cycles + unfolded.offset, region.name
        assert np.array_equal(unfolded.orders_of(with_turns)[0], order)


@pytest.mark.parametrize("loop", [False, True])
def test_fixed_turns_time_an_order_as_the_queues_do(loop):
    exact = 0
    for region, order, schedule in cases(200, loop):
        problem, carried = FixedTurns(region, problem_of(region, {}), carried_of(region)).of(order)
        length = Timer(problem, carried).time(np.arange(region.size))[0]
        assert length <= schedule.cycles == time_quickly(region, order).cycles, region.name
        exact += length == schedule.cycles
    assert exact > (100 if loop else 190)


def test_half_cycles_keep_the_queues():
    for region, order, schedule in cases(100, loop=False):
        paired = [
            structs.replace(each, freedom="dual-issue") if timing.issue and not timing.holds else each
            for each, timing in zip(region.instructions, region.timings, strict=True)
        ]
        if relaxation := relax(region.replace(instructions=tuple(paired))):
            assert relaxation.in_cycles(time_order(relaxation.region, order).cycles) <= schedule.cycles
