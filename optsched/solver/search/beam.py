"""A problem made ready for searching in either direction."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from optsched.solver.bounds.distances import MAX_SIZE, Distances, Matrix, mirrored
from optsched.solver.problem.arrays import by_row
from optsched.solver.problem.problem import Problem
from optsched.solver.search import beam_kernel
from optsched.solver.search.dominance import Dominance, dominance_of
from optsched.solver.search.remaining_work import NEVER, Workload, workload_of
from optsched.timing.hazards import Ints

MAX_CELLS = 25_000_000  # width x size of a search, at 16 bytes each
_HASHES = np.random.default_rng(0).integers(0, 1 << 62, MAX_SIZE + 2)


class Weights(NamedTuple):
    """See `beam_kernel.Taste`. An instruction's merit is its tail, and how early the guide has it."""

    bound: int = 256
    cliques: int = 16
    time: int = 16
    registers: int = 0
    tail: float = 1.0
    guide: float = 0.0


PLAIN = Weights()


class Outcome(NamedTuple):
    order: Ints | None
    length: int
    bound: int  # on this stage's problem; NEVER if no order fits
    states: int


class Side(NamedTuple):
    problem: Problem
    moves: beam_kernel.Moves
    workload: Workload
    dominance: Dominance


class Stage(Distances):
    @cached_property
    def forward(self) -> Side:
        return _side(self.problem, self.distances)

    @cached_property
    def backward(self) -> Side:
        return _side(self.problem.reversed(), mirrored(self.distances))

    def search(
        self,
        target: int,
        width: int,
        backward: bool,
        weights: Weights = PLAIN,
        guide: Ints | None = None,
        limit: Ints | None = None,
    ) -> Outcome:
        """`guide` is a legal order to lean towards and to fall back on; `limit` replaces the register limits."""
        side, n = self.backward if backward else self.forward, self.problem.size
        registers = side.problem.registers if limit is None else side.problem.registers._replace(limit=limit)
        merit, order = side.moves.tail * weights.tail, np.empty(n, np.int64)
        if guide is not None:
            guide = n - 1 - guide[::-1] if backward else guide
            merit[guide] -= weights.guide * np.arange(n)
        fallback = guide if guide is not None and len(registers.limit) else order[:0]
        taste = beam_kernel.Taste(*weights[:4], merit.astype(np.int64), fallback)
        per_state = 2e-8 * (n + 40)
        allowed = int(min(self.clock.work_left / per_state, 1 << 60))
        length, bound, left = beam_kernel.search(
            side.moves,
            registers,
            side.workload,
            side.dominance,
            taste,
            min(target, NEVER - 1),
            min(width, MAX_CELLS // n),
            self.clock.stop,
            allowed,
            order,
        )
        self.clock.charge(2e-4 + per_state * (allowed - left))
        found = None if length == NEVER else n - 1 - order[::-1] if backward else order
        # Where a window closes again it can pay to wait, which the search never does.
        return Outcome(
            found, length, self.bound if self.problem.holes.any() else max(bound, self.bound), allowed - left
        )


def _side(problem: Problem, distances: Matrix) -> Side:
    n, kind = problem.size, problem.kind
    head, tail = distances[0, 1:-1].astype(np.int64), distances[1:-1, -1].astype(np.int64)
    before, after, latency = problem.spaced_edges[np.argsort(-problem.edges[:, 0], kind="stable")].T
    first_pred, (pred, latency) = by_row(after, n, before, latency)
    moves = beam_kernel.Moves(
        kind, problem.gap, problem.holes, problem.closed, head, tail, first_pred, pred, latency, _HASHES[:n]
    )
    return Side(problem, moves, workload_of(problem, tail), dominance_of(problem, distances))
