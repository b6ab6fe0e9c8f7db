"""Chooses among equally fast orders: the fewest registers, and then the least change."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from optsched.core.pressure import peak_pressure
from optsched.core.region import Region
from optsched.core.schedule import Solution, status_of
from optsched.solver.clock import Clock
from optsched.solver.driver import solve_by, warm_up
from optsched.solver.options import SolveOptions
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.problem.problem import problem_of
from optsched.solver.timer import time_quickly

ATTEMPT_SHARE = 0.2  # of the time, for each lower register count
RESTORING_SHARE = 0.25


def polish(region: Region, solution: Solution, options: SolveOptions) -> Solution:
    """The solution with an order that is no slower when each instruction issues as soon as it can."""
    if not solution.order or solution.value is None:
        return solution
    warm_up()
    clock, order = Clock(options), solution.order
    cycles, stride = time_quickly(region, order).cycles, 4
    while stride and clock.left > RESTORING_SHARE * options.time_limit:
        limits = {**region.limits, "vector": max(0, peak_pressure(region, order)["vector"] - stride)}
        attempt = Clock(replace(options, time_limit=ATTEMPT_SHARE * options.time_limit))
        found = solve_by(attempt, region.replace(limits=limits), "cycles", [order], target=cycles)
        clock.charge(attempt.spent + 1e-3)
        clock.interrupted = attempt.interrupted
        fewer = found.order and found.order != order and time_quickly(region, found.order).cycles <= cycles
        order, stride = (found.order or order, 2 * stride) if fewer else (order, stride // 2)
    limits = {**region.limits, "vector": peak_pressure(region, order)["vector"]}
    schedule = time_quickly(region, _restored(region.replace(limits=limits), list(order), cycles, clock))
    if schedule.cycles > solution.value:  # the solution waits on purpose, which no bare order can
        return solution
    return structs.replace(
        solution,
        status=status_of(schedule.cycles, solution.lower_bound),
        value=schedule.cycles,
        order=schedule.order,
        issue=schedule.issue,
        cycles=schedule.cycles,
        registers=peak_pressure(region, schedule.order),
        interrupted=solution.interrupted or clock.interrupted,
    )


def _restored(region: Region, order: list[int], cycles: int, clock: Clock) -> list[int]:
    """Exchanges pairs that the source has the other way round, wherever that is legal and costs nothing."""
    problem = problem_of(region, region.limits)
    judge = Cycles(region, problem, clock, None)
    if judge.measure(np.arange(region.size)) <= cycles:
        return list(range(region.size))
    current, changed = np.array(order), True
    while changed:
        changed = False
        for distance in (8, 5, 4, 3, 2, 1):
            for place in range(region.size - distance):
                if current[place] > current[place + distance] and clock.left:
                    trial = current.copy()
                    trial[[place, place + distance]] = current[[place + distance, place]]
                    clock.charge(3e-5 + 1e-7 * region.size)
                    if problem.allows(trial) and judge.measure(trial) <= cycles:
                        current, changed = trial, True
    return list(current.tolist())
