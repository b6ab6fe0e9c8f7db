"""Bounds whose time and memory grow gently, for regions too large for a matrix over all pairs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optsched.solver.bounds.distances import Distances
from optsched.solver.bounds.paths import along_paths
from optsched.solver.clock import Clock
from optsched.solver.problem.problem import Problem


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
