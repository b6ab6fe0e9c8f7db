"""Simulated annealing over orders, against the total lateness of the instructions for a goal."""

import math

import numpy as np

from optsched.solver.bounds.distances import Matrix, mirrored
from optsched.solver.problem.pressure import Registers, count_off, held_at, net_change
from optsched.solver.search.beam import Stage
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints, occupy
from optsched.timing.issue import Flow, issue_in_order
from optsched.timing.jit import inner, kernel

CHUNK = 8  # instructions timed between two looks at whether a move's effect has died out
COOLING = 0.25  # the last temperature over the first


def anneal(stage: Stage, order: Ints, backward: bool, goal: int, heat: float, moves: int, seed: int) -> Ints:
    """The shortest order met. It stays within the limits, if the given one is."""
    problem, distances, last = stage.problem, stage.distances, len(order) - 1
    if backward:
        problem, distances, order = stage.backward.problem, mirrored(distances), last - order[::-1]
    reach = np.maximum(problem.gap, np.frexp(problem.holes)[1]).max(axis=1)[problem.kind]
    np.maximum.at(reach, problem.edges[:, 0], problem.edges[:, 2])
    bounds = np.stack([problem.head, goal - distances[1:-1, -1], reach])
    best, flow, state = order.copy(), Timer(problem).flow, np.array([seed])
    _anneal(
        flow,
        problem.registers,
        distances,
        bounds,
        problem.closed,
        heat,
        moves,
        state,
        stage.clock.stop,
        order.copy(),
        best,
    )
    stage.clock.charge(1e-3 + 1e-6 * moves)
    return last - best[::-1] if backward else best


@inner
def _random(state: Ints) -> int:
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return int(state[0] >> 33 & 0x7FFFFFFF)


@inner
def _reset(free: Ints, closed: Ints, closed_at_start: Ints) -> None:
    for kind in range(len(free)):
        free[kind], closed[kind] = 0, closed_at_start[kind]


@inner
def _rearrange(distances: Matrix, was: Ints, order: Ints, low: int, high: int, draw: int) -> bool:
    """Exchanges the ends of the stretch, or moves one end to the other, dragging along what is tied to it."""
    first, last = was[low] + 1, was[high - 1] + 1
    exchange = draw & 2 > 0
    for place in range(low, high - 1):
        exchange = exchange and distances[first, was[place + 1] + 1] < 0 and distances[was[place] + 1, last] < 0
    if exchange:
        order[low], order[high - 1] = last - 1, first - 1
        return True
    filled, changed = low, False
    for behind in range(2):
        for place in range(low, high):
            i = was[place] + 1
            if (distances[first, i] >= 0 if draw & 1 else distances[i, last] < 0) == behind:
                changed = changed or filled != place
                order[filled] = i - 1
                filled += 1
    return changed


@inner
def _fits(registers: Registers, stretch: Ints, left: Ints, live: Ints) -> bool:
    fits = True
    for column in range(len(live)):
        now = live[column]
        for i in stretch:
            change = net_change(registers, left, i, column)
            fits = fits and held_at(registers, i, column, now, change) <= registers.limit[column]
            now += change
            count_off(registers, left, i, 1)
        for i in stretch:
            count_off(registers, left, i, -1)
    return fits


@kernel
def _anneal(
    flow: Flow,
    registers: Registers,
    distances: Matrix,
    bounds: Ints,
    closed_at_start: Ints,
    heat: float,
    moves: int,
    state: Ints,
    stop: Ints,
    order: Ints,
    best: Ints,
) -> None:
    """A cursor sweeps the order, carrying the machine and the registers, so that a move is timed only from there."""
    n, kinds, head, deadline, reach = len(order), len(flow.gap), bounds[0], bounds[1], bounds[2]
    issue, saved, was = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    free, closed = np.empty(kinds, np.int64), np.empty(kinds, np.int64)
    free_here, closed_here = np.empty(kinds, np.int64), np.empty(kinds, np.int64)
    left, live = np.empty(len(registers.size), np.int64), np.empty(len(registers.limit), np.int64)
    _reset(free, closed, closed_at_start)
    for i in range(n):
        issue[i] = head[i]
    low, now, record, improved, temperature = n, 0, 1 << 40, True, heat
    issue_in_order(flow, order, issue, free, closed, now)
    for move in range(moves):
        if improved or low >= n - 2:
            lateness = -(1 << 40)
            for i in range(n):
                lateness = max(lateness, issue[i] - deadline[i])
            if lateness <= record:
                record = lateness
                for place in range(n):
                    best[place] = order[place]
            if lateness <= 0 or stop[0] or n < 2:
                return
        if low >= n - 2:
            low, now, temperature = 0, 0, heat * COOLING ** (move / moves)
            _reset(free_here, closed_here, closed_at_start)
            for group in range(len(left)):
                left[group] = registers.size[group]
            for column in range(len(live)):
                live[column] = registers.entry[column]
        elif _random(state) & 1:
            i = order[low]
            occupy(flow.gap, flow.holes, free_here, closed_here, flow.kind[i], now, issue[i])
            for column in range(len(live)):
                live[column] += net_change(registers, left, i, column)
            count_off(registers, left, i, 1)
            low, now = low + 1, issue[i]
        draw, improved = _random(state), False
        high = min(n, low + 2 + (draw >> 12) % (2 << (draw >> 2 & 1023) % 6))
        for place in range(low, high):
            was[place] = order[place]
        accepted = _rearrange(distances, was, order, low, high, draw) and _fits(registers, order[low:high], left, live)
        allowed = -temperature * math.log((_random(state) + 1) / (1 << 31))
        later, timed, horizon, cycle = 0, low, 0, now
        for kind in range(kinds):
            free[kind], closed[kind] = free_here[kind], closed_here[kind]
        while accepted and timed < n and (timed <= high or cycle <= horizon):
            stretch = order[timed : min(n, max(high, timed + CHUNK))]
            for i in stretch:
                saved[i], issue[i] = issue[i], head[i]
            issue_in_order(flow, stretch, issue, free, closed, cycle)
            for i in stretch:
                if issue[i] != saved[i]:
                    horizon = max(horizon, max(issue[i], saved[i]) + reach[i])
                    later += max(0, issue[i] - deadline[i]) - max(0, saved[i] - deadline[i])
            # Already too late and not catching up: the rest will hardly make up for it.
            accepted = timed < high or later <= allowed or issue[stretch[-1]] < saved[stretch[-1]]
            timed, cycle = timed + len(stretch), issue[stretch[-1]]
        if accepted and later <= allowed:
            improved = later < 0
        else:
            for i in order[low:timed]:
                issue[i] = saved[i]
            for place in range(low, high):
                order[place] = was[place]
