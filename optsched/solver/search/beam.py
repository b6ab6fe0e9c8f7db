"""Beam search: a problem made ready for it, and what one search gives."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from optsched.solver.bounds.distances import MAX_SIZE, Distances, Matrix, mirrored
from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import lists_of, predecessors_of, successors_of
from optsched.solver.problem.bits import packed
from optsched.solver.problem.problem import Problem, flipped
from optsched.solver.search import beam_kernel
from optsched.solver.search.beam_kernel import CHILD, PROGRESS, Ranking, Space, Workspace
from optsched.solver.search.choices import Pressure, empty_choices
from optsched.solver.search.dominance import dominance_of, no_dominance, ranks
from optsched.solver.search.remaining_work import workload_of
from optsched.solver.search.rooms import LONG_AGO
from optsched.solver.search.states import NEVER, Dag, Layer, empty_layer
from optsched.timing.hazards import Ints

MAX_WIDTH = 200_000  # a state takes about 2 kB, with its children
MAX_HISTORY = 12_000_000  # width x size of a search that returns its order, at 16 bytes each
CHILDREN_FOR_EACH = 12  # state, on average; any more are dropped
LIST_TERMS, EXACT_TERMS = 32, 64  # of the bound on the work left
SECONDS_FOR_A_STATE, SECONDS_FOR_AN_EXACT_STATE = 8e-7, 2e-6
_HASHES = np.random.default_rng(0).integers(0, 1 << 62, MAX_SIZE + 2)


class Weights(NamedTuple):
    """See `Ranking`. An instruction's merit is its tail, and how early the guide has it."""

    bound: float = 256
    tightness: float = 16  # as the cost of a cycle on a term that reaches the target
    time: float = 16
    registers: float = 0
    tail: float = 1
    guide: float = 0
    reach: float = 0.3  # terms count as tight from this share of the target below it


PLAIN = Weights()


class Outcome(NamedTuple):
    order: Ints | None
    length: int  # NEVER if it found no schedule
    bound: int  # on the problem searched; NEVER if no order fits
    states: int
    issue: Ints | None = None


class Beam:
    """A problem ready to be searched forwards."""

    def __init__(self, problem: Problem, priority: Ints, clock: Clock, distances: Matrix | None = None) -> None:
        """With `distances` the search is exact. Without, it branches only on kinds, and takes the least `priority`."""
        problem = problem.without_unused_kinds()
        self._clock, self._original = clock, np.lexsort((priority, problem.kind))
        self._number = np.argsort(self._original)
        self._problem = own = problem.renumbered(self._original)
        registers, kinds = own.registers, len(own.gap)
        pressure = Pressure(registers, lists_of(registers.group, len(registers.size), registers.member))
        dag = _dag(own)
        if distances is None:
            exact = (
                no_dominance(own),
                False,
                _HASHES[own.kind],
                np.zeros((0, kinds), np.int32),
                np.zeros(kinds, np.int64),
            )
        else:
            inside = distances[1:-1, 1:-1][self._original][:, self._original]
            dag = dag._replace(ancestors_of_kind=packed(np.triu((inside >= 0) & (own.kind == own.kind[:, None]), 1).T))
            to_kind = np.full((own.size, kinds), NEVER, np.int32)
            present = np.unique(own.kind)
            to_kind[:, present] = np.minimum.reduceat(
                np.where(inside < 0, NEVER, inside), dag.first_of_kind[present], 1
            )
            dominance = dominance_of(problem, distances, priority, self._original)
            exact = dominance, True, _HASHES[: own.size], to_kind, np.maximum(own.window_length - 1, 0)
        self.space = Space(dag, pressure, workload_of(own, LIST_TERMS if distances is None else EXACT_TERMS), *exact)
        clock.charge(1e-3 + 2e-6 * own.size)

    def search(
        self,
        target: int,
        width: int,
        weights: Weights = PLAIN,
        guide: Ints | None = None,
        limit: Ints | None = None,
        *,
        wants_order: bool = True,
    ) -> Outcome:
        """Looks for a schedule no longer than the target.

        `guide` is an order to lean towards and, if legal, to fall back on; `limit` replaces the register limits.
        """
        space, clock, n = self.space, self._clock, self._problem.size
        if limit is not None:
            space = space._replace(
                pressure=space.pressure._replace(registers=self._problem.registers._replace(limit=limit))
            )
        width, target = min(width, widest(n, wants_order=wants_order)), min(max(target, 0), NEVER - 1)
        price = SECONDS_FOR_AN_EXACT_STATE if space.is_exact else SECONDS_FOR_A_STATE
        allowed = int(min(clock.work_left / price, 1 << 60))
        room = self._workspace(width, wants_order)
        room.progress[0] = (target, NEVER, allowed, 0, 1, NEVER)
        layers = self._first_layer(width), self._empty_layer(width)
        last = beam_kernel.search(space, self._ranking(weights, target, guide), room, *layers, clock.stop)
        progress = room.progress[0]
        length, states = int(progress["length"]), allowed - int(progress["states_left"])
        clock.charge(3e-4 + price * states)
        bound = min(length, int(progress["unexplored"])) if space.is_exact else 0
        if last < 0 or not wants_order:
            return Outcome(None, length, bound, states)
        order, issue = np.empty(n, np.int64), np.empty(n, np.int64)
        beam_kernel.trace_back(room.history, last, order, issue)
        return Outcome(self._original[order], length, bound, states, issue[self._number])

    def _ranking(self, weights: Weights, target: int, guide: Ints | None) -> Ranking:
        merit, fallback = self._problem.tail * float(weights.tail), self._number[:0]
        if guide is not None:
            merit[self._number[guide]] -= weights.guide * np.arange(len(guide))
            fallback = self._number[guide] if len(self._problem.registers.limit) else fallback
        aim = min(target, 2 * int(self._problem.tail.max()) + int(self.space.workload.work.sum(axis=0).max(initial=0)))
        reach = 1 + int(weights.reach * aim)
        return Ranking(
            bound=float(weights.bound),
            tightness=weights.tightness / (2 * reach),
            time=float(weights.time),
            registers=float(weights.registers),
            comfortable=aim - reach,
            merit=merit.astype(np.int64),
            guide=fallback,
        )

    def _workspace(self, width: int, wants_order: bool) -> Workspace:
        space, n = self.space, self._problem.size
        children = CHILDREN_FOR_EACH * width + min(width, 64) * n * (1 + int(space.longest_wait.max()))
        return Workspace(
            np.empty(1, PROGRESS),
            empty_choices(space.dag),
            np.zeros_like(space.workload.follow),
            np.empty(children, CHILD),
            np.empty(children, np.int64),
            np.empty(2 * width + 1, np.int32),
            np.empty((n * wants_order, width), CHILD),
        )

    def _empty_layer(self, width: int) -> Layer:
        return empty_layer(self.space.dag, width, len(self._problem.registers.limit), len(self.space.workload.follow))

    def _first_layer(self, width: int) -> Layer:
        layer = self._empty_layer(width)
        layer.state[0] = layer.issued[0] = layer.free[0] = layer.needed[0] = 0
        layer.queued[0] = LONG_AGO
        layer.ready[0] = packed(np.diff(self.space.dag.predecessors.first)[None] == 0)[0]
        layer.closed[0] = self._problem.closed[: layer.closed.shape[1]]
        layer.live[0], layer.work_left[0] = self._problem.registers.entry, self.space.workload.work.sum(axis=0)
        return layer


def search_by_kind(
    problem: Problem,
    target: int,
    width: int,
    backward: bool,
    clock: Clock,
    weights: Weights = PLAIN,
    guide: Ints | None = None,
    turn: Ints | None = None,
) -> Ints | None:
    """A quick search for an order, which takes each kind by `turn`, or else by its tails. It proves nothing."""
    if backward:
        problem = problem.reversed()
        turn, guide = turn if turn is None else -turn[::-1], guide if guide is None else flipped(guide)
    found = Beam(problem, -problem.tail if turn is None else turn, clock).search(target, width, weights, guide).order
    return flipped(found) if backward and found is not None else found


def widest(size: int, *, wants_order: bool = True) -> int:
    return min(MAX_WIDTH, MAX_HISTORY // size) if wants_order else MAX_WIDTH


def _dag(problem: Problem) -> Dag:
    n, kind = problem.size, problem.kind
    edges = problem.edges[
        np.argsort(problem.tail[problem.edges[:, 0]], kind="stable")
    ]  # the likeliest to be left first
    slow = problem.slow_edges
    longest_latency = np.zeros(n, np.int64)
    np.maximum.at(longest_latency, slow[:, 0], slow[:, 2])
    return Dag(
        kind,
        np.searchsorted(kind, np.arange(len(problem.gap) + 1)),
        problem.gap,
        problem.holes,
        problem.rooms,
        problem.head,
        problem.tail,
        predecessors_of(edges, n),
        successors_of(edges, n),
        predecessors_of(slow, n),
        longest_latency,
        np.zeros((0, 0), np.int64),
    )


class Stage(Distances):
    """A problem with its distances, ready for an exact search in either direction."""

    @cached_property
    def forward(self) -> Beam:
        return self._beam(self.problem, self.distances)

    @cached_property
    def backward(self) -> Beam:
        return self._beam(self.problem.reversed(), mirrored(self.distances))

    def _beam(self, problem: Problem, distances: Matrix) -> Beam:
        head, tail = distances[0, 1:-1].astype(np.int64), distances[1:-1, -1].astype(np.int64)
        self.clock.charge(2e-8 * problem.size**2)
        return Beam(replace(problem, head=head, tail=tail), ranks(distances), self.clock, distances)

    def search(
        self,
        target: int,
        width: int,
        backward: bool,
        weights: Weights = PLAIN,
        guide: Ints | None = None,
        limit: Ints | None = None,
        *,
        wants_order: bool = True,
    ) -> Outcome:
        """As `Beam.search`, with all orders and cycles running forwards."""
        beam, guide = (self.backward, guide if guide is None else flipped(guide)) if backward else (self.forward, guide)
        found = beam.search(target, width, weights, guide, limit, wants_order=wants_order)
        if backward and found.order is not None and found.issue is not None:
            found = found._replace(order=flipped(found.order), issue=found.length - found.issue[::-1])
        return found._replace(bound=max(found.bound, self.bound))
