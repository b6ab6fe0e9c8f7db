"""The least distance in cycles between each ordered pair of instructions."""

import numpy as np
from numpy.typing import NDArray

from optsched.hazards import Ints
from optsched.solver.cliques import Cliques
from optsched.solver.jit import kernel
from optsched.solver.problem import Problem

Matrix = NDArray[np.int32]
UNORDERED = -(1 << 29)


def longest_paths(problem: Problem) -> Matrix:
    """Row and column 0 are the entry, the last ones the exit, and instruction i has index i + 1."""
    n = problem.size
    matrix = np.full((n + 2, n + 2), UNORDERED, np.int32)
    edges = problem.edges[np.argsort(-problem.edges[:, 0], kind="stable")]
    matrix[1:-1, -1] = problem.tail
    np.fill_diagonal(matrix, 0)
    _close(matrix, edges, problem.kind, problem.gap)
    matrix[0, 1:] = (matrix[1:-1, 1:] + problem.head[:, None].astype(np.int32)).max(axis=0)
    return matrix


@kernel
def _close(matrix, edges, kind, gap):
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        latency = max(edges[edge, 2], gap[kind[i], kind[j]])
        if latency > matrix[i + 1, j + 1]:
            for k in range(j + 1, len(matrix)):
                if matrix[j + 1, k] >= 0:
                    matrix[i + 1, k] = max(matrix[i + 1, k], matrix[j + 1, k] + latency)
    for i in range(len(kind)):
        for j in range(i + 1, len(kind)):
            if matrix[i + 1, j + 1] >= 0:
                matrix[i + 1, j + 1] = max(matrix[i + 1, j + 1], gap[kind[i], kind[j]])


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
    n, count = len(matrix), cliques.work.shape[1]
    latest_first = np.empty(n, np.int64)
    state = np.empty((3, count), np.int64)
    for i in range(min(rows, n - 1) - 1, -1, -1):
        if stop[0] and i:
            continue
        row, known = matrix[i], 0
        for j in range(max(i, 1), n):
            if row[j] < 0:
                continue
            best, column = row[j], columns[j]
            for c in range(count):
                state[0, c], state[1, c], state[2, c] = 0, -UNORDERED, -UNORDERED
            for place in range(-1 if j < n - 1 else 0, known):
                k = latest_first[place] if place >= 0 else j
                if column[k] < 0:
                    continue
                best = max(best, row[k] + column[k])
                mine = kind[k - 1]
                for c in range(count):
                    if cliques.work[mine, c] and (place >= 0 or cliques.end[mine, c] <= 0):
                        state[0, c] += cliques.work[mine, c]
                        state[1, c] = min(state[1, c], row[k] + cliques.start[mine, c])
                        state[2, c] = min(state[2, c], column[k] - cliques.end[mine, c])
                        best = max(best, state[0, c] + state[1, c] + state[2, c])
            row[j] = column[i] = best
            place = known
            while place and row[latest_first[place - 1]] < best:
                latest_first[place] = latest_first[place - 1]
                place -= 1
            latest_first[place] = j
            known += 1


def essential_edges(matrix: Matrix) -> Ints:
    """The fewest edges from which the distances between instructions follow."""
    inside = matrix[1:-1, 1:-1]
    needed = np.zeros(inside.shape, np.bool_)
    _mark_essential(matrix, needed)
    before, after = needed.nonzero()
    return np.stack([before, after, inside[before, after]], axis=1)


@kernel
def _mark_essential(matrix, needed):
    n = len(needed)
    implied = np.empty(n, np.int32)
    for i in range(n):
        for j in range(i + 1, n):
            implied[j] = -1
        for j in range(i + 1, n):
            distance = matrix[i + 1, j + 1]
            if distance > implied[j]:
                needed[i, j] = True
                for k in range(j + 1, n):
                    implied[k] = max(implied[k], np.int32(distance + matrix[j + 1, k + 1]))
