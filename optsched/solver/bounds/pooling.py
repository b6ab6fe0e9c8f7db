"""Pooling: a relaxation that forgets who is who among like instructions, and keeps only how many have issued.

The k-th member of a pool stands for whichever member issues k-th. Each pool is then a chain, so that a state of the
search is a handful of counts.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from optsched.solver.bounds.distances import Matrix, essential_edges, longest_paths, precedence
from optsched.solver.bounds.paths import longest_from, longest_to
from optsched.solver.bounds.relaxations import from_distances
from optsched.solver.bounds.unions import least_union
from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import Mask, by_row, chain, number_rows
from optsched.solver.problem.pressure import Registers
from optsched.solver.problem.problem import MATRIX, SCALAR, VECTOR, Problem
from optsched.timing.hazards import Ints


def by_registers(problem: Problem) -> Ints:
    """Pools that lose little of the count of registers.

    Those that add registers are kept apart by the opcodes that wait for them. In one pool, the first few would serve
    every reader at once, and each of those would free them again.
    """
    change, opcode = problem.registers.change, number_rows(problem.kind, problem.opcode)
    before, after, _ = problem.edges.T
    adds = (change > 0).any(axis=1) & ~problem.matrix_instructions
    counts = adds[before] & (opcode[before] != opcode[after]) & (problem.pipe[problem.kind[after]] != SCALAR)
    return number_rows(opcode, problem.phase, change, _marked(problem.size, before[counts], opcode[after[counts]]))


def by_opcode(problem: Problem) -> Ints:
    """By kind and phase and, for vector work, by opcode, which tells its steps apart."""
    return number_rows(by_phase(problem), np.where(problem.pipe[problem.kind] == VECTOR, problem.opcode, 0))


def by_reach(problem: Problem) -> Ints:
    """By kind and phase and, in the last matrix product, by how many of its instructions wait.

    That keeps apart the steps of its inner dimension, and the work for each from the work for each accumulator.
    """
    precedes, phase, is_matrix = precedence(problem), problem.phase, problem.matrix_instructions
    is_last = is_matrix & (phase == phase[is_matrix].max(initial=0))
    is_split = np.isin(problem.pipe[problem.kind], (MATRIX, VECTOR)) & ~precedes[:, is_matrix & ~is_last].any(axis=1)
    return number_rows(problem.kind, phase, precedes[:, is_last].sum(axis=1) * is_split)


def by_phase(problem: Problem) -> Ints:
    """By kind and phase, so that the work before a run of matrix instructions is not taken for the work after it."""
    return number_rows(problem.kind, problem.phase)


def by_side(problem: Problem, hub: int) -> Ints:
    """By kind and phase, and by whether they come before the hub, after it, or on either side."""
    return number_rows(by_phase(problem), longest_to(problem, hub) >= 0, longest_from(problem, hub) >= 0)


def by_role(problem: Problem) -> Ints:
    """By kind and phase and, but for the matrix instructions, by which others they have edges with."""
    pool = by_phase(problem)
    return number_rows(pool, _by_neighbours(problem, pool) * ~problem.matrix_instructions)


def by_structure(problem: Problem) -> Ints:
    """By kind and phase, by those of their neighbours, and by those of the neighbours' neighbours."""
    return _by_neighbours(problem, _by_neighbours(problem, by_phase(problem)))


def by_product(problem: Problem) -> Ints:
    """By structure, which keeps apart the matrix products of one phase and their loads, but vector work by phase."""
    return number_rows(by_phase(problem), by_structure(problem) * (problem.pipe[problem.kind] != VECTOR))


def _by_neighbours(problem: Problem, pool: Ints) -> Ints:
    """Splits each pool by which other pools its members wait for, and which wait for them."""
    before, after, _ = problem.edges[pool[problem.edges[:, 0]] != pool[problem.edges[:, 1]]].T
    return number_rows(pool, _marked(problem.size, before, pool[after]), _marked(problem.size, after, pool[before]))


def _marked(size: int, rows: Ints, columns: Ints) -> Mask:
    marks = np.zeros((size, columns.max(initial=0) + 1), np.bool_)
    marks[rows, columns] = True
    return marks


def pooled(problem: Problem, pool: Ints, clock: Clock) -> Problem:
    """The members of a pool must be of one kind. The k-th member takes the place of the one with the k-th index."""
    clock.charge(2e-3 + 1e-7 * problem.size**2)
    distances = longest_paths(problem)
    members = [np.flatnonzero(pool == each) for each in range(pool.max() + 1)]
    sorted_distances = _sorted_within([each + 1 for each in members if len(each) > 1], distances)
    inside, edges = distances[1:-1, 1:-1], [essential_edges(sorted_distances), *map(chain, members)]
    for a, b, latency in np.unique(np.column_stack([pool[problem.edges[:, :2]], problem.edges[:, 2]]), axis=0).tolist():
        earlier, later = members[a], members[b]
        if len(earlier) > 1 and len(later) > 1:
            waits = inside[np.ix_(earlier, later)] >= latency
            needs, feeds = least_union(waits.T), least_union(waits)
            edges.append(_edges(earlier[needs[needs > 0] - 1], later[needs > 0], latency))
            edges.append(_edges(earlier[::-1][feeds > 0], later[-feeds[feeds > 0]], latency))
    joined = np.concatenate(edges)
    relaxed = replace(
        from_distances(problem, sorted_distances),
        edges=joined[joined[:, 0] != joined[:, 1]],
        registers=_pooled_registers(problem.registers, pool, members, inside >= 0),
    )
    return from_distances(relaxed, longest_paths(relaxed))


def _edges(before: Ints, after: Ints, latency: int) -> Ints:
    return np.column_stack([before, after, np.full(len(before), latency)])


def _sorted_within(pools: list[Ints], distances: Matrix) -> Matrix:
    """Of any k members, one is at least the k-th least distance from a given instruction; and so in reverse."""
    by_successor, by_predecessor = distances.copy(), distances.copy()
    for members in pools:
        by_successor[members] = np.sort(by_successor[members], axis=0)[::-1]
        by_predecessor[:, members] = np.sort(by_predecessor[:, members], axis=1)
    for members in pools:
        by_successor[:, members] = np.sort(by_successor[:, members], axis=1)
        by_predecessor[members] = np.sort(by_predecessor[members], axis=0)[::-1]
    return np.maximum(by_successor, by_predecessor)


def _pooled_registers(registers: Registers, pool: Ints, members: list[Ints], precedes: Mask) -> Registers:
    """Each member adds what the worst of its pool does. The rest is freed as soon as any choice of members could."""
    if not len(registers.limit):
        return registers
    change, on_before, on_after = (each.copy() for each in (registers.change, registers.on_before, registers.on_after))
    for each in filter(len, members):
        change[each], on_before[each], on_after[each] = (
            change[each].max(0),
            on_before[each].min(0),
            on_after[each].min(0),
        )
    savers = np.flatnonzero((change > registers.change).any(axis=1))
    width = np.concatenate([registers.width, (change - registers.change)[savers]])
    readers = np.zeros((len(width), len(pool)), np.bool_)
    readers[registers.group, registers.member] = readers[len(registers.width) + np.arange(len(savers)), savers] = True
    needed = readers.astype(np.float32) @ precedes.T.astype(np.float32) > 0
    reading_pools = np.column_stack([readers[:, each].any(axis=1) for each in members])
    family, pairs = number_rows(width, reading_pools), [np.zeros((0, 2), np.int64)]
    for alike in (np.flatnonzero(family == each) for each in np.unique(family)):
        for reading in compress(members, reading_pools[alike[0]]):
            last_readers = reading[least_union(needed[np.ix_(alike, reading)]) - 1]
            pairs.append(np.column_stack([last_readers, alike]))
    member, group = np.concatenate(pairs).T
    first, (group,) = by_row(member, len(pool), group)
    size = np.bincount(group, minlength=len(width))
    return Registers(registers.limit, registers.entry, change, on_before, on_after, width, size, first, group, False)
