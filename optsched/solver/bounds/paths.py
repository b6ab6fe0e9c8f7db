"""Longest paths from or to one place, in time that grows with the edges alone."""

from dataclasses import replace

import numpy as np

from optsched.solver.problem.arrays import follow_paths
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

NO_PATH = -(1 << 40)


def along_paths(problem: Problem) -> Problem:
    """Raises heads and tails to the longest paths."""
    head, tail = _followed(problem, problem.head.copy(), problem.tail.copy())
    return replace(problem, head=head, tail=tail)


def longest_from(problem: Problem, i: int) -> Ints:
    """To each instruction; negative where there is no path."""
    return _followed(problem, _only(problem, i), problem.tail.copy())[0]


def longest_to(problem: Problem, i: int) -> Ints:
    return _followed(problem, problem.head.copy(), _only(problem, i))[1]


def _only(problem: Problem, i: int) -> Ints:
    return np.where(np.arange(problem.size) == i, 0, NO_PATH)


def _followed(problem: Problem, head: Ints, tail: Ints) -> tuple[Ints, Ints]:
    follow_paths(problem.spaced_edges[np.argsort(problem.edges[:, 0], kind="stable")], head, tail)
    return head, tail
