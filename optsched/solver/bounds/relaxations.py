"""Easier problems whose optimum bounds that of the real one."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from optsched.solver.bounds.distances import MAX_SIZE, Matrix, essential_edges, longest_paths
from optsched.solver.problem.arrays import number_rows
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

Mask = NDArray[np.bool_]


def from_distances(problem: Problem, distances: Matrix) -> Problem:
    head, tail = distances[0, 1:-1].astype(np.int64), distances[1:-1, -1].astype(np.int64)
    return replace(problem, edges=essential_edges(distances), head=head, tail=tail)


def simplified(problem: Problem) -> Problem:
    """The same problem with no edge that others imply, if it is small enough to tell."""
    return replace(problem, edges=essential_edges(longest_paths(problem))) if problem.size <= MAX_SIZE else problem


def keep_only(problem: Problem, kept: Mask) -> Problem:
    """Drops instructions, but not the distances that run through them. They must not touch a limited register."""
    index = np.flatnonzero(np.concatenate([[True], kept, [True]]))
    distances = np.ascontiguousarray(longest_paths(problem)[index][:, index])
    return from_distances(problem.part(np.flatnonzero(kept), np.zeros(0, np.int64)), distances)


def pool(problem: Problem, group: Ints) -> Problem:
    """Forgets who is who within each group of one kind: its k-th member becomes whichever issues k-th.

    Any k members of one group wait for some least number f of another, so its k-th waits for the other's f-th.
    The problem must have no limits.
    """
    distances = longest_paths(problem)
    pools = {g: np.flatnonzero(group == g) + 1 for g in np.flatnonzero(np.bincount(group) > 1).tolist()}
    by_successor, by_predecessor = distances.copy(), distances.copy()
    for members in pools.values():
        by_successor[members] = np.sort(by_successor[members], axis=0)[::-1]
        by_predecessor[:, members] = np.sort(by_predecessor[:, members], axis=1)
    for members in pools.values():
        by_successor[:, members] = np.sort(by_successor[:, members], axis=1)
        by_predecessor[members] = np.sort(by_predecessor[members], axis=0)[::-1]
    pooled = np.maximum(by_successor, by_predecessor)
    for a, b, latency in set(map(tuple, np.column_stack([group[problem.edges[:, :2]], problem.edges[:, 2]]).tolist())):
        if a in pools and b in pools:
            rows, columns = pools[a], pools[b]
            waits = distances[rows][:, columns] >= latency
            needs, feeds = _least_union(waits), _least_union(waits.T)
            np.maximum.at(pooled, (rows[needs[needs > 0] - 1], columns[needs > 0]), latency)
            np.maximum.at(pooled, (rows[::-1][feeds > 0], columns[-feeds[feeds > 0]]), latency)
    for members in pools.values():
        np.maximum.at(pooled, (members[:-1], members[1:]), 0)
    return from_distances(problem, longest_paths(from_distances(problem, pooled)))


def _least_union(touches: Mask) -> Ints:
    """For each k, at least how many rows any k columns touch: a row counts for an equal share of each."""
    shares = (touches / np.maximum(touches.sum(axis=1, keepdims=True), 1)).sum(axis=0)
    least: Ints = np.maximum(np.ceil(np.cumsum(np.sort(shares)) - 1e-6), np.sort(touches.sum(axis=0))).astype(np.int64)
    return least


def roles(problem: Problem) -> Ints:
    """Groups by kind and by the other kinds that follow. Each matrix instruction stands alone."""
    before, after, _ = problem.edges[problem.kind[problem.edges[:, 0]] != problem.kind[problem.edges[:, 1]]].T
    readers = np.zeros(problem.size, np.int64)
    np.bitwise_or.at(readers, before, 1 << problem.kind[after] % 62)
    return number_rows(problem.kind, readers, np.where(problem.matrix_instructions, np.arange(problem.size), -1))


def nested(problem: Problem, role: Ints) -> Ints:
    """Splits the roles until a group's members agree on which matrix instructions need them first."""
    ordered, matrix = longest_paths(problem)[1:-1, 1:-1] >= 0, problem.matrix_instructions
    urgency = [
        int.from_bytes(row.tobytes())
        for row in np.packbits(np.hstack([ordered[:, matrix], ~ordered[matrix].T]), axis=1)
    ]
    group = np.zeros(problem.size, np.int64)
    chains_of: dict[int, dict[int, int]] = {}  # by role and group, the urgency of the last member
    for i in sorted(range(problem.size), key=lambda i: -urgency[i].bit_count()):
        chains = chains_of.setdefault(role[i], {})
        fitting = [g for g, last in chains.items() if urgency[i] & ~last == 0]
        group[i] = min(fitting, key=lambda g: chains[g].bit_count(), default=i)
        chains[group[i]] = urgency[i]
    return group
