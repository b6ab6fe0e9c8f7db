"""Bounds whose time and memory grow gently, for regions too large for a matrix over all pairs."""

from dataclasses import replace

import numpy as np

from optsched.hazards import Ints
from optsched.solver.clock import Clock
from optsched.solver.jit import kernel
from optsched.solver.problem import Problem
from optsched.solver.stage import Stage


def along_paths(problem: Problem) -> Problem:
    """Raises heads and tails to the longest paths."""
    head, tail = problem.head.copy(), problem.tail.copy()
    edges = problem.edges[np.argsort(problem.edges[:, 0], kind="stable")]
    edges[:, 2] = np.maximum(edges[:, 2], problem.gap[problem.kind[edges[:, 0]], problem.kind[edges[:, 1]]])
    _follow(edges, head, tail)
    return replace(problem, head=head, tail=tail)


@kernel
def _follow(edges: Ints, head: Ints, tail: Ints) -> None:
    for edge in range(len(edges)):
        head[edges[edge, 1]] = max(head[edges[edge, 1]], head[edges[edge, 0]] + edges[edge, 2])
    for edge in range(len(edges) - 1, -1, -1):
        tail[edges[edge, 0]] = max(tail[edges[edge, 0]], tail[edges[edge, 1]] + edges[edge, 2])


def through_stretch(problem: Problem, low: int, high: int, clock: Clock) -> Problem:
    """Raises the heads and tails of one run of indices by the distances within it, and passes that on."""
    part = problem.part(np.arange(low, high), np.arange(low))
    first, last = part.head.min(), part.tail.min()
    stage = Stage(replace(part, head=part.head - first, tail=part.tail - last), clock)
    head, tail = problem.head.copy(), problem.tail.copy()
    head[low:high], tail[low:high] = stage.head + first, stage.tail + last
    return along_paths(replace(problem, head=head, tail=tail))
