"""Easier problems whose optimum bounds that of the real one."""

from dataclasses import replace

import numpy as np

from optsched.solver.bounds.distances import MAX_SIZE, Matrix, essential_edges, longest_paths
from optsched.solver.problem.arrays import Mask
from optsched.solver.problem.problem import Problem


def from_distances(problem: Problem, distances: Matrix) -> Problem:
    head, tail = distances[0, 1:-1].astype(np.int64), distances[1:-1, -1].astype(np.int64)
    return replace(problem, edges=essential_edges(distances), head=head, tail=tail)


def simplified(problem: Problem) -> Problem:
    """The same problem with no edge, and no reader of a value, that others imply, if it is small enough to tell.

    Its counts of registers hold only for orders that keep the edges.
    """
    if problem.size > MAX_SIZE:
        return problem
    distances = longest_paths(problem)
    registers = problem.registers.with_last_readers(distances[1:-1, 1:-1] >= 0)
    return replace(problem, edges=essential_edges(distances), registers=registers)


def keep_only(problem: Problem, kept: Mask) -> Problem:
    """Drops instructions, but not the distances that run through them. They must not touch a limited register."""
    if kept.all():
        return problem
    index = np.flatnonzero(np.concatenate([[True], kept, [True]]))
    distances = np.ascontiguousarray(longest_paths(problem)[index][:, index])
    return from_distances(problem.part(np.flatnonzero(kept), np.zeros(0, np.int64)), distances)
