"""Choices that the search can skip, because another choice is never worse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.solver.bounds.distances import Matrix
from optsched.solver.problem.arrays import by_row
from optsched.solver.problem.pressure import Registers
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel


class Dominance(NamedTuple):
    rank: Ints  # breaks ties, so that two instructions never both give way
    slips_in: Ints  # [kind, kind]: this many cycles ahead, the first leaves no trace once the second has issued
    first_better: Ints
    better: Ints  # for each instruction, those of its kind that can always trade places with it
    between_states: bool


def dominance_of(problem: Problem, distances: Matrix) -> Dominance:
    n, gap = problem.size, problem.gap
    rank = np.empty(n, np.int64)
    rank[np.lexsort((-(distances[1:-1] >= 0).sum(axis=1), -distances[1:-1, -1]))] = np.arange(n)
    before, after, latency = problem.edges.T
    first_succ, (succ, latency) = by_row(before, n, after, latency)
    beats = np.zeros((n, n), np.bool_)
    _find_trades(distances, problem.kind, gap, problem.tail, first_succ, succ, latency, problem.registers, beats)
    worse, better = (beats.T & (rank < rank[:, None])).nonzero()
    slips_in = np.maximum(gap, (gap[:, None, :] - gap[None, :, :]).max(axis=2))
    return Dominance(rank, slips_in, np.searchsorted(worse, np.arange(n + 1)), better.copy(), True)


@kernel
def _find_trades(
    distances: Matrix,
    kind: Ints,
    gap: Ints,
    tail: Ints,
    first_succ: Ints,
    succ: Ints,
    latency: Ints,
    registers: Registers,
    beats: NDArray[np.bool_],
) -> None:
    """Marks [i, j] if i, when it is ready, can take j's slot.

    Then j moves to i's slot, so whatever waits for j must wait as long for i. A successor of their kind that could
    follow j at once need not, if it can be pushed along in the same way.
    """
    n = len(kind)
    pushable = np.empty(n, np.bool_)
    for i in range(n):
        for j in range(n - 1, -1, -1):
            pushable[j] = False
            if kind[i] != kind[j] or max(distances[i + 1, j + 1], distances[j + 1, i + 1]) >= 0:
                continue
            holds = distances[i + 1, n + 1] >= tail[j]
            edge = first_succ[j]
            while holds and edge < first_succ[j + 1]:
                pushed = pushable[succ[edge]] and latency[edge] <= gap[kind[j], kind[j]]
                holds = pushed or distances[i + 1, succ[edge] + 1] >= latency[edge]
                edge += 1
            if holds and _never_holds_more(registers, i, j):
                beats[i, j] = True
                pushable[j] = _is_neutral(registers, i) and _is_neutral(registers, j)


@inner
def _never_holds_more(registers: Registers, i: int, j: int) -> bool:
    """Whether no more registers are live with i issued in place of j, whatever else has issued."""
    mine, theirs = (i, j) if registers.opens else (j, i)
    first, group = registers.first_group, registers.group
    for column in range(len(registers.limit)):
        excess = registers.change[i, column] - registers.change[j, column]
        for entry in range(first[mine], first[mine + 1]):
            shared = False
            for other in range(first[theirs], first[theirs + 1]):
                shared = shared or group[entry] == group[other]
            excess += 0 if shared else registers.width[group[entry], column]
        for each in (i, j):
            if excess > 0 or registers.on_before[each, column] or registers.on_after[each, column]:
                return False
    return True


@inner
def _is_neutral(registers: Registers, i: int) -> bool:
    neutral: bool = registers.first_group[i] == registers.first_group[i + 1]
    for column in range(len(registers.limit)):
        neutral = neutral and registers.change[i, column] == 0
    return neutral


@inner
def is_dominated(dominance: Dominance, kind: Ints, options: Ints, ready: int, place: int, easiest: Ints) -> bool:
    """Whether to skip an option. Ask for each place in turn from 0, which finds the easiest filler of each kind."""
    cycle, adds, rank = options[1], options[2], dominance.rank
    if place == 0:
        for k in range(len(easiest)):
            easiest[k] = -1
        for other in range(ready):
            j = options[0, other]
            rival = easiest[kind[j]]
            if not adds[j] and (rival < 0 or cycle[j] * len(rank) + rank[j] < cycle[rival] * len(rank) + rank[rival]):
                easiest[kind[j]] = j
    i = options[0, place]
    for k in range(len(easiest)):
        j = easiest[k]
        slips_in = j >= 0 and cycle[j] + dominance.slips_in[k, kind[i]] <= cycle[i]
        if slips_in and (cycle[j] < cycle[i] or adds[i] or rank[j] < rank[i]):
            return True
    for entry in range(dominance.first_better[i], dominance.first_better[i + 1]):
        if cycle[dominance.better[entry]] <= cycle[i]:
            return True
    return False
