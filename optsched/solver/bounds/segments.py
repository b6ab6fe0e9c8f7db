"""Bounds whose time and memory grow gently, for regions too large for a matrix over all pairs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optsched.solver.bounds.distances import Distances
from optsched.solver.clock import Clock
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import kernel


def along_paths(problem: Problem) -> Problem:
    """Raises heads and tails to the longest paths."""
    head, tail = problem.head.copy(), problem.tail.copy()
    _follow(problem.spaced_edges[np.argsort(problem.edges[:, 0], kind="stable")], head, tail)
    return replace(problem, head=head, tail=tail)


@kernel
def _follow(edges: Ints, head: Ints, tail: Ints) -> None:
    for edge in range(len(edges)):
        head[edges[edge, 1]] = max(head[edges[edge, 1]], head[edges[edge, 0]] + edges[edge, 2])
    for edge in range(len(edges) - 1, -1, -1):
        tail[edges[edge, 0]] = max(tail[edges[edge, 0]], tail[edges[edge, 1]] + edges[edge, 2])


def narrowed(problem: Problem, clock: Clock) -> Iterator[Problem]:
    """The problem with ever higher heads and tails, from overlapping stretches taken there and back."""
    problem = along_paths(problem)
    for size in (128, 400):
        lows = range(0, max(1, problem.size - size // 2), size // 2)
        for low in (*lows, *reversed(lows)):
            yield (problem := through_stretch(problem, low, min(low + size, problem.size), clock))


def through_stretch(problem: Problem, low: int, high: int, clock: Clock) -> Problem:
    """Raises the heads and tails of one run of indices by the distances within it, and passes that on."""
    part = problem.part(np.arange(low, high), np.arange(low))
    first, last = part.head.min(), part.tail.min()
    stage = Distances(replace(part, head=part.head - first, tail=part.tail - last), clock)
    head, tail = problem.head.copy(), problem.tail.copy()
    head[low:high], tail[low:high] = stage.head + first, stage.tail + last
    return along_paths(replace(problem, head=head, tail=tail))
