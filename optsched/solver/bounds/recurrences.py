"""What a loop's back edge implies for one pass over its body, at a given period."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.solver.bounds.distances import Distances
from optsched.solver.bounds.paths import longest_to
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

ROUNDS = 6
Narrowed = TypeVar("Narrowed", bound=Distances)


def within_period(stage: Narrowed, carried: Ints, period: int) -> Narrowed | None:
    """A one-pass problem that every schedule with this period or less solves in that time; None if there is none."""
    before, after, latency, distance = carried.T
    lag = latency - distance * period  # the least distance from `before` to `after` in one iteration
    for _ in range(ROUNDS):
        if stage.bound > period or (stage.distances[after + 1, before + 1] + lag > 0).any():
            return None
        head, tail = stage.head, stage.tail
        np.maximum.at(head, after, head[before] + lag)
        np.maximum.at(tail, before, tail[after] + lag)
        if np.array_equal(head, stage.head) and np.array_equal(tail, stage.tail):
            break
        stage = type(stage)(replace(stage.problem, head=head, tail=tail), stage.clock)
    return stage


def from_window_to_window(pooled: Problem) -> Problem:
    """A relaxation of a loop that runs from the last instruction with holes in its window to the same one again.

    It starts with that window open. The problem must have no limits, and is best pooled, so that "the last" is known.
    """
    last = int(np.flatnonzero(pooled.window_length[pooled.kind])[-1])
    kind, tail, to_last = pooled.kind[last], int(pooled.tail[last]), longest_to(pooled, last)
    age = tail - pooled.offset  # in real cycles: any more would move the holes to where they are not
    head = np.maximum(pooled.head, pooled.gap[kind, pooled.kind] - age)
    part = replace(pooled, head=head, tail=to_last + tail, closed=pooled.holes[kind] >> min(age, MAX_WINDOW_STAGES))
    return part.renumbered(np.flatnonzero(to_last >= 0))


def cut_open(problem: Problem, carried: Ints, issue: Ints, period: int, earlier: int) -> Problem:
    """A one-pass problem whose schedules repeat at about their length, found from a schedule that does.

    Each carried edge becomes a head at its end, so many cycles earlier than now, and a tail at its start.
    """
    before, after, latency, distance = carried.T
    head, tail = problem.head.copy(), problem.tail.copy()
    arrives = np.maximum(issue[after] - earlier, 0)
    np.maximum.at(head, after, arrives)
    np.maximum.at(tail, before, latency - arrives - (distance - 1) * period)
    head = np.maximum(head, (issue[:, None] + problem.gap[problem.kind] - period).max(axis=0)[problem.kind])
    age = np.clip(period - issue, 0, MAX_WINDOW_STAGES)  # at the start of the next iteration
    closed = np.bitwise_or.reduce(problem.holes[problem.kind] >> age[:, None])
    return replace(problem, head=head, tail=tail, closed=closed)
