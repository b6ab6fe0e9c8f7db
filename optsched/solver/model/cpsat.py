"""The exact model, for CP-SAT. Unlike the search, it can wait on purpose and can wrap a loop round."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import CpModel, IntVar

from optsched.solver.clock import Clock
from optsched.solver.problem.pressure import Registers
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

Claims = list[tuple[int, int, int]]  # kind, first stage, number of stages


class Verdict(NamedTuple):
    bound: int  # one past the range if nothing in it can be met
    length: int = 0
    issue: Ints | None = None


def solve_exactly(
    problem: Problem, carried: Ints | None, low: int, high: int, seconds: float, seed: int, clock: Clock
) -> Verdict:
    """Minimises the length, or the period if there are `carried` edges, over the range from low to high."""
    latest = high - problem.tail
    if low > high or (problem.head > latest).any():
        return Verdict(high + 1)
    model = CpModel()
    length = model.new_int_var(low, high, "")
    starts = [
        model.new_int_var(first, last, "") for first, last in zip(problem.head.tolist(), latest.tolist(), strict=True)
    ]
    _add_dependences(model, problem, starts, length)
    laps = [list(enumerate(starts))]
    if carried is not None:
        _add_carried_edges(model, carried, starts, length)
        laps += _earlier_iterations(model, problem, starts, length, low, high)
    _add_hazards(model, problem, laps)
    _add_register_limits(model, problem.registers, starts, high)
    model.minimize(length)

    solver = cp_model.CpSolver()
    parameters = solver.parameters
    if clock.options.deterministic:
        parameters.max_deterministic_time = seconds / 4  # its unit takes about four seconds on these models
        clock.charge(seconds)
    else:
        parameters.max_time_in_seconds = seconds
    parameters.num_workers, parameters.random_seed, parameters.catch_sigint_signal = 1, seed, False
    parameters.linearization_level = parameters.cp_model_probing_level = parameters.symmetry_level = 0
    clock.on_stop.append(solver.stop_search)
    status = solver.solve(model)
    clock.on_stop.remove(solver.stop_search)
    if status == cp_model.INFEASIBLE:
        return Verdict(high + 1)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return Verdict(low)
    issue = np.array([solver.value(start) for start in starts], np.int64)
    return Verdict(solver.response_proto.inner_objective_lower_bound, solver.value(length), issue)


def _add_dependences(model: CpModel, problem: Problem, starts: list[IntVar], length: IntVar) -> None:
    for before, after, latency in problem.spaced_edges.tolist():
        model.add(starts[after] >= starts[before] + latency)
    for start, tail in zip(starts, problem.tail.tolist(), strict=True):
        model.add(start + tail <= length)


def _add_carried_edges(model: CpModel, carried: Ints, starts: list[IntVar], period: IntVar) -> None:
    for before, after, latency, distance in carried.tolist():
        model.add(starts[after] + distance * period >= starts[before] + latency)


def _earlier_iterations(
    model: CpModel, problem: Problem, starts: list[IntVar], period: IntVar, low: int, high: int
) -> Iterator[list[tuple[int, IntVar]]]:
    """The instructions of earlier iterations whose holds and windows can reach into this one."""
    reach = np.array([max(map(int.bit_length, row)) for row in problem.refusals])[problem.kind] - problem.tail
    lap = 1
    while len(reaching := np.flatnonzero(reach > (lap - 1) * max(low, 1))):
        copies = [(i, model.new_int_var(-lap * high, 0, "")) for i in reaching.tolist()]
        for i, copy in copies:
            model.add(copy == starts[i] - lap * period)
        yield copies
        lap += 1


def _add_hazards(model: CpModel, problem: Problem, laps: list[list[tuple[int, IntVar]]]) -> None:
    issued: dict[int, list[IntVar]] = {}
    for lap in laps:
        for i, start in lap:
            issued.setdefault(problem.kind[i], []).append(start)
    for claims in _exclusive_claims(problem, list(issued)):
        model.add_no_overlap(
            model.new_fixed_size_interval_var(start + stage, size, "")
            for kind, stage, size in claims
            for start in issued[kind]
        )


def _exclusive_claims(problem: Problem, kinds: list[int]) -> Iterator[Claims]:
    """Sets of stages of which no two may overlap. Together they say all that the hazard table does."""
    gap, refused = problem.gap.tolist(), problem.refusals
    real = [a for a in kinds if gap[a][a]]
    sets = [[(a, 0, min(gap[a][b] for b in real)) for a in real]]
    for work, start, end in zip(*(table.T.tolist() for table in problem.cliques), strict=True):
        sets.append([(a, start[a], work[a]) for a in kinds if 0 < work[a] == end[a] - start[a]])
    for claims in sets:
        yield claims
        for (a, first, size), (b, other_first, other_size) in product(claims, claims):
            overlapping = range(max(0, first - other_first - other_size + 1), first + size - other_first)
            refused[a][b] &= ~((1 << len(overlapping)) - 1 << overlapping.start)
    for a in kinds:
        for stages in sorted({refused[a][b] for b in kinds} - {0}):
            victims = [(b, 0, 1) for b in kinds if refused[a][b] == stages]
            # Pieces no longer than the kind's own spacing cannot overlap each other.
            for piece in re.finditer(f"1{{1,{gap[a][a]}}}", f"{stages:b}"[::-1]):
                yield [(a, piece.start(), len(piece[0])), *victims]


def _add_register_limits(model: CpModel, registers: Registers, starts: list[IntVar], horizon: int) -> None:
    """Cycle t has two moments: 2t, before the instruction's change, and 2t + 1, after it."""
    always, member = 2 * horizon + 3, registers.member
    lasts = [model.new_int_var(0, horizon, "") for _ in registers.size]
    for group, last in enumerate(lasts):
        model.add_max_equality(last, [starts[i] for i in member[registers.group == group]])
    for column, limit in enumerate(registers.limit.tolist()):
        changes = np.concatenate([registers.change[:, column], -registers.width[:, column]]).tolist()
        # Registers that will be freed count from the start until then, and the capacity is raised to match.
        holds = [
            (2 * t + 1 - always * (change < 0), always, abs(change))
            for t, change in zip(starts + lasts, changes, strict=True)
        ]
        for moment, extra in enumerate((registers.on_before, registers.on_after)):
            holds += [(2 * t + moment, 1, demand) for t, demand in zip(starts, extra[:, column].tolist(), strict=True)]
        holds = [hold for hold in holds if hold[2]]
        room = limit - int(registers.entry[column]) - sum(change for change in changes if change < 0)
        spans = [model.new_fixed_size_interval_var(start, size, "") for start, size, _ in holds]
        model.add_cumulative(spans, [demand for _, _, demand in holds], room)
        model.add(limit >= int(registers.entry[column]))
