"""Edges that a register limit forces, because the other order of two instructions would hold too many registers."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from optsched.solver.bounds.distances import Distances, precedence
from optsched.solver.bounds.min_cut import INSIDE, OPEN, OUTSIDE, Cuts, Network, least_live, open_all, pin_around, push
from optsched.solver.bounds.relaxations import simplified
from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import Lists, Mask, copy_row, lists_of
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

ROUNDS, ROUNDS_WITH_DEADLINES = 3, 8
TESTS_IN_A_STEP = 100
MOST_TESTS_UNPOOLED = 30


class Chained(NamedTuple):
    """A problem with its pools, each of which is a chain. None if it is not pooled."""

    problem: Problem
    pool: Ints | None

    def with_edges(self, edges: Ints) -> "Chained | None":
        """Renumbered; None if they form a circle."""
        problem = self.problem.with_edges(edges)
        order = problem.sorted_by(np.arange(problem.size))
        if order is None:
            return None
        return Chained(simplified(problem.renumbered(order)), None if self.pool is None else self.pool[order])


def with_forced_edges(given: Chained, clock: Clock, rounds: int = ROUNDS) -> Generator[None, None, Chained | None]:
    """None if no order keeps the limits."""
    for _ in range(rounds):
        problem, pool = given
        chain, found = chain_cover(problem) if pool is None else pool, [problem.edges[:0]]
        for column in range(len(problem.registers.limit)):
            held = Cuts(problem, column, clock).held_at(np.arange(problem.size))
            if held.max() > problem.registers.limit[column]:
                return None
            tested = _worth_testing(problem, pool, column, held)
            for start in range(0, len(tested), TESTS_IN_A_STEP):
                found.append(forced_edges(problem, chain, tested[start : start + TESTS_IN_A_STEP], column, clock))
                yield
        edges = np.concatenate(found)
        if not len(edges):
            break
        if (ordered := given.with_edges(edges)) is None:
            return None
        given = ordered
    return given


def within_length(given: Chained, length: int, clock: Clock) -> Generator[None, None, Chained | None]:
    """With the edges that this length forces, and those that the limits force in turn. None if no schedule is left.

    If the head of i and the tail of j leave no time for i to go first, then j does. That keeps values live for longer.
    """
    for round_number in range(ROUNDS_WITH_DEADLINES):
        known = Distances(given.problem, clock, all_pairs=False)
        if known.bound > length:
            return None
        problem, is_ordered = known.bounded, known.precedes
        through = problem.head[:, None] + problem.gap[np.ix_(problem.kind, problem.kind)] + problem.tail
        later, earlier = ((through > length) & ~is_ordered & ~is_ordered.T).nonzero()
        if round_number and not len(later):
            break
        timed = given._replace(problem=problem).with_edges(np.column_stack([earlier, later, np.zeros_like(later)]))
        forced = timed and (yield from with_forced_edges(timed, clock, 1))
        if forced is None:
            return None
        given = forced
    return given


def _worth_testing(problem: Problem, pool: Ints | None, column: int, held: Ints) -> Ints:
    """Those with the highest cuts or the most edges; in a pooled problem, also the wide ones and the rare ones."""
    degree = np.bincount(problem.edges[:, :2].ravel(), minlength=problem.size)
    chosen = np.zeros(problem.size, np.bool_)
    chosen[np.argsort(-2 * held - np.minimum(degree, 30))[:MOST_TESTS_UNPOOLED]] = True
    if pool is not None:
        chosen |= (problem.registers.change[:, column] >= 2) | (np.bincount(pool)[pool] <= 4)
    return np.flatnonzero(chosen)


def chain_cover(problem: Problem) -> Ints:
    """Numbers the instructions so that those with the same number lie on one path."""
    chain, is_continued = list(range(problem.size)), [False] * problem.size
    for before, after, _ in problem.edges[np.argsort(problem.edges[:, 0])].tolist():
        if not is_continued[before] and chain[after] == after:
            chain[after], is_continued[before] = chain[before], True
    return np.unique(chain, return_inverse=True)[1]


def forced_edges(problem: Problem, chain: Ints, tested: Ints, column: int, clock: Clock) -> Ints:
    """Edges to and from the tested instructions. Those with the same number in `chain` must be ordered already."""
    cuts, chains = Cuts(problem, column, clock), lists_of(chain, chain.max() + 1, np.arange(problem.size))
    network, found = cuts.network, np.zeros((2 * len(tested) * len(chains.first), 3), np.int64)
    saved = network._replace(node=network.node.copy(), arc=network.arc.copy())
    limit = int(problem.registers.limit[column])
    count = _probe(network, saved, precedence(problem), chains, np.ascontiguousarray(tested), limit, clock.stop, found)
    cuts.charge(len(tested) * len(chains.first))
    return found[:count]


@kernel
def _probe(
    network: Network, saved: Network, precedes: Mask, chains: Lists, tested: Ints, limit: int, stop: Ints, found: Ints
) -> int:
    count = 0
    for i in tested:
        if stop[0]:
            break
        open_all(network)
        spare = limit - pin_around(network, i, network.on_before[i] == 0)
        spare -= least_live(network)
        for side in (INSIDE, OUTSIDE):
            if side == OUTSIDE:  # the cut has left more inside than must be
                open_all(network)
            for j in range(len(precedes)):
                if precedes[j, i] or precedes[i, j]:
                    network.node[j].side = INSIDE if precedes[j, i] else OUTSIDE
            pin_around(network, i, network.on_before[i] == 0)
            _copy(network, saved)
            for chain in range(len(chains.first) - 1):
                members = chains.item[chains.first[chain] : chains.first[chain + 1]]
                j, has_moved = _first_too_dear(network, members if side == INSIDE else members[::-1], side, spare)
                if has_moved:
                    _copy(saved, network)
                if j >= 0:
                    found[count, 0], found[count, 1] = (i, j) if side == INSIDE else (j, i)
                    count += 1
    return count


@inner
def _first_too_dear(network: Network, members: Ints, side: int, spare: int) -> tuple[int, bool]:
    """Moves a chain's open members to one side of the cut in turn, until that costs more registers than are spare.

    Returns the member at which it does, or -1, and whether the network has changed.
    """
    has_moved = False
    for j in members:
        if network.node[j].side == OPEN:
            has_moved = True
            spare -= max(0, network.node[j].cost * side)
            amount = 1
            while spare >= 0 and amount:
                amount = push(network, j, side, spare + 1)
                spare -= amount
            if spare < 0:
                return j, True
            for reached in network.queue[: network.search[0].reached]:
                network.node[reached].side = side
    return -1, has_moved


@inner
def _copy(source: Network, target: Network) -> None:
    copy_row(source.node, target.node)
    for arc in range(len(source.arc)):
        target.arc[arc].capacity = source.arc[arc].capacity
