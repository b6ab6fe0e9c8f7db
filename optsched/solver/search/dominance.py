"""Choices that the search can skip, because another choice is never worse.

A filler is a ready instruction that adds no register. Two instructions of one kind trade by exchanging their slots.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.solver.bounds.distances import Matrix
from optsched.solver.problem.arrays import Lists, Neighbours, lists_of, successors_of
from optsched.solver.problem.pressure import Registers
from optsched.solver.problem.problem import Problem
from optsched.solver.search.choices import Choices
from optsched.solver.search.states import NEVER
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel


class Dominance(NamedTuple):
    """In the search's own numbering."""

    rank: Ints  # breaks ties, so that two instructions never both give way
    slips_in: Ints  # [instruction, kind]: this many cycles ahead, the first leaves no trace once the second has issued
    better: Lists  # for each instruction, those of its kind that can always trade places with it
    between_states: bool


def ranks(distances: Matrix) -> Ints:
    """Longest tail first, and then most descendants. Every instruction ranks before its descendants."""
    return np.argsort(np.lexsort((-(distances[1:-1] >= 0).sum(axis=1), -distances[1:-1, -1])))


def dominance_of(problem: Problem, distances: Matrix, rank: Ints, original: Ints) -> Dominance:
    """The search's instruction k is the problem's original[k]."""
    n, gap, number = problem.size, problem.gap, np.argsort(original)
    beats = np.zeros((n, n), np.bool_)
    _find_trades(distances, problem.kind, gap, problem.tail, successors_of(problem.edges, n), problem.registers, beats)
    worse, better = (beats.T & (rank < rank[:, None])).nonzero()
    slips_in = _slips_in(problem, distances)[original]
    return Dominance(rank[original], slips_in, lists_of(number[worse], n, number[better]), True)


def _slips_in(problem: Problem, distances: Matrix) -> Ints:
    """A filler that moves ahead passes only instructions that it is not ordered with, and can delay only those."""
    kind, gap, is_ordered = problem.kind, problem.gap, distances[1:-1, 1:-1] >= 0
    is_open = ~(is_ordered | is_ordered.T)
    passes = np.column_stack([np.any(is_open[:, kind == each], axis=1) for each in range(len(gap))])
    outlasts = (gap[kind][:, None, :] - gap[None, :, :]) * passes[:, None, :]
    slips_in = np.maximum(np.maximum(gap[kind], outlasts.max(axis=2)), problem.window_length[kind][:, None])
    uses = np.greater(problem.rooms.hold, 0)
    takes_room = np.any(uses[kind] & (passes @ uses), axis=1)  # from another user of its queue
    return np.where(takes_room[:, None], NEVER, slips_in)


def no_dominance(problem: Problem) -> Dominance:
    """No choice is skipped."""
    rank = np.arange(problem.size)
    return Dominance(
        rank, np.full((problem.size, len(problem.gap)), NEVER), lists_of(rank[:0], problem.size, rank[:0]), True
    )


@kernel
def _find_trades(
    distances: Matrix,
    kind: Ints,
    gap: Ints,
    tail: Ints,
    successors: Neighbours,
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
            edge = successors.first[j]
            while holds and edge < successors.first[j + 1]:
                successor, latency = successors.item[edge], successors.latency[edge]
                pushed = pushable[successor] and latency <= gap[kind[j], kind[j]]
                holds = pushed or distances[i + 1, successor + 1] >= latency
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
def gives_way(dominance: Dominance, choices: Choices, i: int) -> bool:
    """Whether an instruction that can trade places with i can issue as soon."""
    for entry in range(dominance.better.first[i], dominance.better.first[i + 1]):
        if choices.cycle[dominance.better.item[entry]] <= choices.cycle[i]:
            return True
    return False


@inner
def wastes_a_slot(dominance: Dominance, choices: Choices, kind: int, i: int, cycle: int, adds_registers: bool) -> bool:
    """Whether a filler fits before i, issued at this cycle, and leaves no trace after it."""
    for other in range(len(choices.of_kind)):
        j = choices.of_kind[other].filler
        slips_in = j >= 0 and j != i and choices.cycle[j] + dominance.slips_in[j, kind] <= cycle
        if slips_in and (choices.cycle[j] < cycle or adds_registers or dominance.rank[j] < dominance.rank[i]):
            return True
    return False
