"""Cuts a run of instructions out of an order, as a problem of its own with the rest held fixed."""

from dataclasses import replace

import numpy as np

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.solver.problem.problem import Problem, flipped
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints


class Segments:
    """For problems that differ from the given one in their heads, tails and open windows at most."""

    def __init__(self, problem: Problem) -> None:
        self._mirror = problem.reversed()
        self._timers = Timer(problem), Timer(self._mirror)

    def cut(self, problem: Problem, order: Ints, low: int, high: int) -> Problem:
        """Its instruction k is order[low + k]. Heads and tails stand for all that comes before and after."""
        mirror = replace(self._mirror, head=problem.tail[::-1], tail=problem.head[::-1])
        prefix, suffix = order[:low], flipped(order)[: len(order) - high]
        issue = self._timers[0].issue(prefix, problem)
        head = _after_prefix(problem, issue, prefix)
        tail = _after_prefix(mirror, self._timers[1].issue(suffix, mirror), suffix)[::-1]
        part = replace(problem, head=head, tail=tail).part(order[low:high], prefix)
        start = part.head.min() if low else 0
        age = np.minimum(start - issue[prefix], MAX_WINDOW_STAGES)
        closed = part.closed | np.bitwise_or.reduce(problem.holes[problem.kind[prefix]] >> age[:, None])
        return replace(part, head=part.head - start, tail=part.tail - part.tail.min(), closed=closed)


def _after_prefix(problem: Problem, issue: Ints, prefix: Ints) -> Ints:
    """The earliest cycle for each instruction if it came straight after the prefix."""
    latest = np.full(len(problem.gap), -(1 << 40))
    np.maximum.at(latest, problem.kind[prefix], issue[prefix])
    head: Ints = np.maximum(problem.head, (latest[:, None] + problem.gap).max(axis=0)[problem.kind])
    is_done = np.zeros(problem.size, np.bool_)
    is_done[prefix] = True
    before, after, latency = problem.edges[is_done[problem.edges[:, 0]]].T
    np.maximum.at(head, after, issue[before] + latency)
    return head


def spliced(order: Ints, low: int, stretch: Ints | None) -> Ints | None:
    """The order with a stretch rearranged as an order of its own problem says."""
    return None if stretch is None else np.concatenate([order[:low], order[low + stretch], order[low + len(stretch) :]])
