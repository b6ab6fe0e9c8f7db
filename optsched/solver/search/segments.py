"""Improves an order a stretch at a time, by searching that stretch with the rest held fixed."""

from dataclasses import replace

import numpy as np

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.solver.problem.problem import Problem
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints


class Segments:
    """Cuts stretches out of orders of one problem, each as a problem of its own."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._mirror = problem, problem.reversed()
        self._timers = Timer(problem), Timer(self._mirror)

    def cut(self, order: Ints, low: int, high: int) -> Problem:
        """Its instruction k is order[low + k]. Heads and tails stand for all that comes before and after."""
        last = len(order) - 1
        problem, issue = self.problem, self._timers[0].time(order)[1]
        mirrored = last - order[::-1]
        head = _after_prefix(problem, issue, order[:low])
        tail = _after_prefix(self._mirror, self._timers[1].time(mirrored)[1], mirrored[: len(order) - high])[::-1]
        part = replace(problem, head=head, tail=tail).part(order[low:high], order[:low])
        start = part.head.min() if low else 0
        age = np.minimum(start - issue[order[:low]], MAX_WINDOW_STAGES)
        closed = part.closed | np.bitwise_or.reduce(problem.holes[problem.kind[order[:low]]] >> age[:, None])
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
