"""The least distance in cycles between each ordered pair of instructions."""

from dataclasses import replace
from math import inf

import numpy as np
from numpy.typing import NDArray

from optsched.solver.clock import Clock
from optsched.solver.problem.problem import Problem
from optsched.solver.problem.resources import Cliques
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

Matrix = NDArray[np.int32]
UNORDERED = -(1 << 29)
MAX_SIZE = 2000  # for a matrix over all pairs
MAX_ALL_PAIRS = 350  # for counting the work between all pairs, which takes cubic time


class Distances:
    def __init__(self, problem: Problem, clock: Clock, *, all_pairs: bool = True) -> None:
        self.problem, self.clock = problem, clock
        self.has_all_pairs = all_pairs and problem.size <= MAX_ALL_PAIRS
        rows = problem.size + 1 if self.has_all_pairs else 1
        self.distances = tighten(problem, longest_paths(problem), rows, clock.stop)
        clock.charge(1e-3 + 4e-8 * problem.size**2 + (all_pairs_seconds(problem.size) if self.has_all_pairs else 0))

    @property
    def bound(self) -> int:
        return int(self.distances[0, -1])

    @property
    def precedes(self) -> NDArray[np.bool_]:
        """As `precedence`."""
        return self.distances[1:-1, 1:-1] >= 0

    @property
    def bounded(self) -> Problem:
        """The problem with these heads and tails."""
        return replace(self.problem, head=self.head, tail=self.tail)

    @property
    def head(self) -> Ints:
        return self.distances[0, 1:-1].astype(np.int64)

    @property
    def tail(self) -> Ints:
        return self.distances[1:-1, -1].astype(np.int64)


def all_pairs_seconds(size: int) -> float:
    """An estimate; infinite for a problem that is too large."""
    return 1e-9 * size**3 if size <= MAX_ALL_PAIRS else inf


def longest_paths(problem: Problem) -> Matrix:
    """Row and column 0 are the entry, the last ones the exit, and instruction i has index i + 1."""
    n = problem.size
    matrix = np.full((n + 2, n + 2), UNORDERED, np.int32)
    matrix[1:-1, -1] = problem.tail
    np.fill_diagonal(matrix, 0)
    _close(matrix, problem.spaced_edges[np.argsort(-problem.edges[:, 0], kind="stable")], problem.kind, problem.gap)
    matrix[0, 1:] = (matrix[1:-1, 1:] + problem.head[:, None].astype(np.int32)).max(axis=0)
    return matrix


def precedence(problem: Problem) -> NDArray[np.bool_]:
    """[i, j]: whether i is j or one of its ancestors."""
    return longest_paths(problem)[1:-1, 1:-1] >= 0


@kernel
def _close(matrix: Matrix, last_first: Ints, kind: Ints, gap: Ints) -> None:
    for edge in range(len(last_first)):
        i, j, latency = last_first[edge, 0] + 1, last_first[edge, 1] + 1, last_first[edge, 2]
        if latency > matrix[i, j]:
            _extend(matrix[i, j:], matrix[j, j:], latency)
    for i in range(len(kind)):
        for j in range(i + 1, len(kind)):
            if matrix[i + 1, j + 1] >= 0:
                matrix[i + 1, j + 1] = max(matrix[i + 1, j + 1], gap[kind[i], kind[j]])


@inner
def _extend(distances: Matrix, onward: Matrix, first_step: int) -> None:
    """Raises some distances to those of a path that takes one step, and then goes on as from its end."""
    for k in range(len(distances)):
        distances[k] = max(distances[k], np.int32(onward[k] + first_step) if onward[k] >= 0 else np.int32(UNORDERED))


def mirrored(matrix: Matrix) -> Matrix:
    """The distances of the reversed problem."""
    return matrix[::-1, ::-1].T.copy()


def tighten(problem: Problem, matrix: Matrix, rows: int, stop: Ints) -> Matrix:
    """Raise the distances from the first `rows` rows, and those to as many last columns."""
    kind = problem.kind
    for cliques in (problem.cliques, problem.cliques.reversed()):
        columns = matrix.T.copy()
        _raise_rows(matrix, columns, rows, kind, cliques, stop)
        matrix, kind = columns[::-1, ::-1].copy(), kind[::-1].copy()
    return matrix


@kernel
def _raise_rows(matrix: Matrix, columns: Matrix, rows: int, kind: Ints, cliques: Cliques, stop: Ints) -> None:
    """Any members of a clique between i and j need the least distance from i, their work, and the least to j.

    The sets tried are the members furthest from i. Each result feeds the later ones; stopping early keeps all valid.
    """
    n, count = len(matrix), cliques.work.shape[1]
    furthest_first = np.empty(n, np.int64)
    work, ramp, drain = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(min(rows, n - 1) - 1, -1, -1):
        row, known = matrix[i], 0
        for j in range(max(i, 1), 0 if i and stop[0] else n):
            if row[j] < 0:
                continue
            best, column = row[j], columns[j]
            for c in range(count):
                work[c], ramp[c], drain[c] = 0, -UNORDERED, -UNORDERED
            for place in range(-1 if j < n - 1 else 0, known):
                k = furthest_first[place] if place >= 0 else j
                if column[k] < 0:
                    continue
                best, mine = max(best, row[k] + column[k]), kind[k - 1]
                for c in range(count):
                    if cliques.work[mine, c] and (k != j or cliques.end[mine, c] <= 0):
                        work[c] += cliques.work[mine, c]
                        ramp[c] = min(ramp[c], row[k] + cliques.start[mine, c])
                        drain[c] = min(drain[c], column[k] - cliques.end[mine, c])
                        best = max(best, ramp[c] + work[c] + drain[c])
            row[j] = column[i] = best
            place = known
            while place and row[furthest_first[place - 1]] < best:
                furthest_first[place] = furthest_first[place - 1]
                place -= 1
            furthest_first[place] = j
            known += 1


def essential_edges(matrix: Matrix) -> Ints:
    """The fewest edges from which the distances between instructions follow."""
    inside = matrix[1:-1, 1:-1]
    needed = np.zeros(inside.shape, np.bool_)
    _mark_essential(matrix, needed)
    before, after = needed.nonzero()
    return np.stack([before, after, inside[before, after]], axis=1)


@kernel
def _mark_essential(matrix: Matrix, needed: NDArray[np.bool_]) -> None:
    n = len(needed)
    implied = np.empty(n, np.int32)
    for i in range(n):
        for j in range(i + 1, n):
            implied[j] = -1
        for j in range(i + 1, n):
            distance = matrix[i + 1, j + 1]
            if distance > implied[j]:
                needed[i, j] = True
                _extend(implied[j + 1 :], matrix[j + 1, j + 2 :], distance)
