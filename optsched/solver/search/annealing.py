"""Simulated annealing over orders. A move is counted only as far as its effect reaches.

The cost is the length, plus a price for each register over a limit at each instruction.
"""

import math
from typing import NamedTuple

import numpy as np

from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import Records, copy_row, record_type
from optsched.solver.problem.automaton import automaton_of
from optsched.solver.problem.pressure import Registers, held_at
from optsched.solver.problem.problem import Problem
from optsched.solver.search.moves import Arrangement, arrangement_of, next_random, propose, propose_leap
from optsched.solver.search.timeline import UNFIT, Indices, Timeline, timeline_of, try_timing
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

SECONDS_FOR_A_MOVE = 3e-7
SECONDS_FOR_A_LEAP = 3e-10  # more, for each instruction
COOLING_STEP = 1024  # moves at one temperature
MOST_GAIN = 6  # cycles that a move may be hoped to save; one that costs more in registers is not even timed
PRICE_STEP, HIGHEST_PRICE = 1.03, 5.0


class Plan(NamedTuple):
    moves: int
    first_temperature: float
    last_temperature: float
    scales: int = 7  # a move passes up to 2 to this power instructions
    price: float = 0.02  # of a register over the limit; it rises while there are any
    keeps_last: bool = False  # the last order that kept the limits is wanted, and not the best
    leaps: int = 64  # of 256 moves, so many take one instruction to an idle slot, however far that is


PROFILE = np.dtype([(field, np.int32) for field in ("live", "excess", "trial_live", "trial_excess")])
GROUP = record_type("last", "trial_last", "seen_in")


class Profile(NamedTuple):
    """The registers along the order."""

    registers: Registers
    at: Records  # [limit, place]: those live after that instruction, and by how many it is over the limit
    group: Records  # the place of its last reader, and the latest count that met it
    is_squared: bool  # the excess costs its square, which flattens peaks


def shorten(problem: Problem, carried: Ints | None, order: Ints, plan: Plan, seed: int, clock: Clock) -> Ints | None:
    """The shortest order met that keeps the limits, which the given one need not."""
    automaton = automaton_of(problem)
    return automaton and _run(problem, timeline_of(problem, automaton, carried), order, plan, seed, clock, False)


def flatten(problem: Problem, order: Ints, plan: Plan, seed: int, clock: Clock) -> Ints | None:
    """The order met that is least over the limits, in a problem without time."""
    automaton = automaton_of(problem)
    return automaton and _run(problem, timeline_of(problem, automaton, None), order, plan, seed, clock, True)


def _run(
    problem: Problem, timeline: Timeline, order: Ints, plan: Plan, seed: int, clock: Clock, registers_only: bool
) -> Ints | None:
    registers, best = problem.registers, order.astype(np.uint32)
    at = np.zeros((len(registers.limit), problem.size), PROFILE)
    at["live"][:, -1] = registers.exit
    profile = Profile(registers, at, np.zeros(len(registers.size), GROUP), registers_only)
    leaps = 0 if registers_only else plan.leaps
    seconds_each = SECONDS_FOR_A_MOVE + SECONDS_FOR_A_LEAP * problem.size * leaps / 256
    moves = int(min(plan.moves, clock.work_left / seconds_each))
    plan = Plan(
        moves,
        float(plan.first_temperature),
        float(plan.last_temperature),
        plan.scales,
        float(plan.price),
        plan.keeps_last,
        leaps,
    )
    record = _anneal(arrangement_of(problem, order), timeline, profile, plan, np.array([seed]), clock.stop, best)
    clock.charge(1e-3 + seconds_each * moves)
    return None if record == UNFIT else best.astype(np.int64)


@kernel
def _anneal(
    arrangement: Arrangement, timeline: Timeline, profile: Profile, plan: Plan, random: Ints, stop: Ints, best: Indices
) -> int:
    """Returns the length of `best`, or its excess if only registers count."""
    order, trial, n = arrangement.order, arrangement.trial, len(best)
    length, cost, record, temperature, price = UNFIT, 0, UNFIT, 0.0, plan.price
    step = max(PRICE_STEP, (HIGHEST_PRICE / price) ** (2 * COOLING_STEP / (plan.moves + COOLING_STEP)))
    for move in range(plan.moves + 1):
        if move % COOLING_STEP == 0:
            if stop[0]:
                break
            cooled = (plan.last_temperature / plan.first_temperature) ** (move / (plan.moves + 1))
            temperature = plan.first_temperature * cooled
            if not profile.is_squared:
                price = min(price * step, HIGHEST_PRICE) if cost else max(price / step, plan.price)
        # The first move takes the whole order as it is, and so fills the timeline and the profile.
        low, high, allowed = 0, n, math.inf
        if move:
            place, draw = next_random(random) * n >> 31, next_random(random)
            if plan.leaps and next_random(random) & 255 < plan.leaps:
                low, high = propose_leap(arrangement, timeline, move, place, draw)
            else:
                low, high = propose(arrangement, move, place, plan.scales, draw)
            if low == high:
                continue
            allowed = -temperature * math.log((next_random(random) + 1) / (1 << 31))
        dearer = _count_registers(profile, trial, low, high, move)
        allowed -= price * dearer
        if allowed < (0 if profile.is_squared else -MOST_GAIN):
            continue
        if not profile.is_squared:
            length, accepted = try_timing(timeline, order, trial, low, high, length, allowed)
            if not accepted:
                continue
        _keep_registers(profile, trial, low, high, move)
        copy_row(trial[low:high], order[low:high])
        cost += dearer
        value = length if cost == 0 else UNFIT
        if profile.is_squared:
            value = _peak_excess(profile) if dearer < 0 or not move else UNFIT
        if value < record or (value < UNFIT and move % 64 == 0 and (value == record or plan.keeps_last)):
            record = value
            copy_row(order, best)
    return record


@inner
def _count_registers(profile: Profile, trial: Indices, low: int, high: int, move: int) -> int:
    """Counts the stretch from its end, where the same registers are live as before. Returns the rise in cost."""
    registers, dearer = profile.registers, 0
    for column in range(len(registers.limit)):
        live, count = np.int64(profile.at[column, high - 1].live), 1 + move * len(registers.limit) + column
        for place in range(high - 1, low - 1, -1):
            i, at = trial[place], profile.at[column, place]
            change = registers.change[i, column]
            for entry in range(registers.first_group[i], registers.first_group[i + np.uint32(1)]):
                group = profile.group[registers.group[entry]]
                if group.last < high and group.seen_in != count:
                    group.seen_in, group.trial_last = count, place
                    change -= registers.width[registers.group[entry], column]
            at.trial_live, live = live, live - change
            excess = at.trial_excess = max(0, held_at(registers, i, column, live, change) - registers.limit[column])
            dearer += (excess - at.excess) * (excess + at.excess if profile.is_squared else 1)
    return dearer


@inner
def _keep_registers(profile: Profile, trial: Indices, low: int, high: int, move: int) -> None:
    registers = profile.registers
    for column in range(len(registers.limit)):
        for at in profile.at[column, low:high]:
            at.live, at.excess = at.trial_live, at.trial_excess
    for i in trial[low : high if len(registers.limit) else low]:
        for entry in range(registers.first_group[i], registers.first_group[i + np.uint32(1)]):
            group = profile.group[registers.group[entry]]
            if group.seen_in > move * len(registers.limit):
                group.last = group.trial_last


@inner
def _peak_excess(profile: Profile) -> int:
    peak = 0
    for column in range(len(profile.at)):
        for at in profile.at[column]:
            peak = max(peak, at.excess)
    return peak
