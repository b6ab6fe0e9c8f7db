"""A one-pass problem as arrays: what every bound and search works on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from optsched.core.ordering import topological_order
from optsched.core.region import Limit, Region
from optsched.solver.problem.arrays import follow_paths
from optsched.solver.problem.pressure import Registers, registers_of
from optsched.solver.problem.resources import Cliques, Rooms, find_cliques, no_rooms
from optsched.timing.hazards import Ints, hazards

MATRIX, VECTOR, SCALAR, OTHER = range(4)
PIPE_OF_SLOT = {"matrix": MATRIX, "valu": VECTOR, "packed": VECTOR, "trans": VECTOR, "salu": SCALAR, "control": SCALAR}


@dataclass(frozen=True)
class Problem:
    """Minimise the largest issue cycle + tail, with each cycle at least its head. Edges run to higher indices."""

    kind: Ints
    opcode: Ints  # the same for instructions that do alike, and for all matrix instructions; only a guide
    phase: Ints  # see `with_phases`; only a guide
    gap: Ints
    holes: Ints
    cliques: Cliques
    pipe: Ints  # by kind; only a guide
    edges: Ints  # rows of before, after, latency
    head: Ints
    tail: Ints
    registers: Registers
    closed: Ints  # by kind, the first cycles that an earlier iteration's windows refuse
    rooms: Rooms  # only the beam search keeps them, so they are for relaxations
    offset: int = 0  # by which every tail, and so every length, is too long

    @property
    def size(self) -> int:
        return len(self.kind)

    @property
    def matrix_instructions(self) -> NDArray[np.bool_]:
        return np.equal(self.pipe[self.kind], MATRIX)

    @property
    def window_length(self) -> Ints:
        """By kind, one past the last hole in its windows; 0 without holes."""
        return np.array([int(row.max()).bit_length() for row in self.holes], np.int64)

    @property
    def refusals(self) -> list[list[int]]:
        """By [earlier kind, later kind], the distances refused, as bits."""
        return [
            [(1 << gap) - 1 | holes for gap, holes in zip(*rows, strict=True)]
            for rows in zip(self.gap.tolist(), self.holes.tolist(), strict=True)
        ]

    @property
    def slow_edges(self) -> Ints:
        """Those that are longer than the machine's gap between their ends. The others only order."""
        before, after, latency = self.edges.T
        slow: Ints = self.edges[latency > self.gap[self.kind[before], self.kind[after]]]
        return slow

    @property
    def spaced_edges(self) -> Ints:
        """The edges, each at least as long as the machine's gap between its ends."""
        before, after, latency = self.edges.T
        return np.column_stack([before, after, np.maximum(latency, self.gap[self.kind[before], self.kind[after]])])

    def allows(self, order: Ints) -> bool:
        """Whether it holds each instruction once and keeps every edge."""
        position = np.argsort(order)
        complete = np.array_equal(order[position], np.arange(self.size))
        return complete and bool((position[self.edges[:, 0]] < position[self.edges[:, 1]]).all())

    def with_edges(self, edges: Ints) -> "Problem":
        return replace(self, edges=np.concatenate([self.edges, edges]))

    def with_phases(self) -> "Problem":
        """Counts how many times a path to each instruction can lead from matrix work to other work.

        Edges that are added later leave the counts as they are, so that they do not break up the pools.
        """
        before, after, _ = self.edges[np.argsort(self.edges[:, 0])].T
        is_matrix, phase = self.matrix_instructions, np.zeros_like(self.phase)
        follow_paths(np.column_stack([before, after, is_matrix[before] & ~is_matrix[after]]), phase, phase.copy())
        return replace(self, phase=phase)

    def sorted_by(self, priority: Ints) -> Ints | None:
        """The legal order that always takes the least priority; None if the edges form a circle."""
        order = topological_order(priority.tolist(), self.edges[:, :2].tolist())
        return None if order is None else np.array(order, np.int64)

    def without_limits(self) -> "Problem":
        return replace(self, registers=self.registers.only(np.zeros(len(self.registers.limit), np.bool_)))

    def without_unused_kinds(self) -> "Problem":
        used, kind = np.unique(self.kind, return_inverse=True)
        pairs, is_used = np.ix_(used, used), self.cliques.work[used].any(axis=0)
        return replace(
            self,
            kind=kind,
            gap=self.gap[pairs],
            holes=self.holes[pairs],
            cliques=Cliques(*(table[np.ix_(used, is_used)] for table in self.cliques)),
            pipe=self.pipe[used],
            closed=self.closed[used],
            rooms=self.rooms._replace(hold=self.rooms.hold[used]),
        )

    def without_time(self) -> "Problem":
        """Only order and registers."""
        nothing, zero = np.zeros_like(self.kind), np.zeros((1, 1), np.int64)
        cliques = find_cliques(zero, zero, nothing)
        return Problem(
            nothing,
            self.opcode,
            nothing,
            zero,
            zero,
            cliques,
            zero[0] + OTHER,
            self.edges * np.array([1, 1, 0], np.int64),
            nothing,
            nothing,
            self.registers,
            zero[0],
            no_rooms(1),
        )

    def renumbered(self, original: Ints) -> "Problem":
        """Instruction original[k] becomes k. Edges then run to higher indices only if that is a legal order."""
        return self.part(original, original[:0])

    def part(self, chosen: Ints, done: Ints) -> "Problem":
        """The chosen instructions, renumbered in that order, with those in `done` before and all others after."""
        number = np.full(self.size, -1, np.int64)
        number[chosen] = np.arange(len(chosen))
        edges = np.column_stack([number[self.edges[:, :2]], self.edges[:, 2]])
        return replace(
            self,
            kind=self.kind[chosen],
            opcode=self.opcode[chosen],
            phase=self.phase[chosen],
            edges=edges[(edges[:, :2] >= 0).all(axis=1)],
            head=self.head[chosen],
            tail=self.tail[chosen],
            registers=self.registers.part(number, done),
            closed=self.closed * (not len(done)),
        )

    def reversed(self) -> "Problem":
        """The same problem with time running backwards. Instruction i becomes size - 1 - i."""
        edges = self.edges[:, [1, 0, 2]] * [-1, -1, 1] + [self.size - 1, self.size - 1, 0]
        return Problem(
            self.kind[::-1].copy(),
            self.opcode[::-1].copy(),
            self.phase[::-1].copy(),
            self.gap.T.copy(),
            self.holes.T.copy(),
            self.cliques.reversed(),
            self.pipe,
            np.ascontiguousarray(edges),
            self.tail[::-1].copy(),
            self.head[::-1].copy(),
            self.registers.reversed(),
            np.zeros_like(self.closed),
            self.rooms._replace(is_reversed=not self.rooms.is_reversed),
        )


def flipped(order: Ints) -> Ints:
    """An order of a problem as one of the reversed problem, and back."""
    return len(order) - 1 - order[::-1]


def problem_of(region: Region, limits: Mapping[Limit, int]) -> Problem:
    table = hazards(region.timings)
    edges = np.array([(before, after, latency) for before, after, _, latency in region.edges], np.int64).reshape(-1, 3)
    ends = [timing.issue + region.loop.branch if region.loop else timing.span for timing in table.timings]
    tail = np.array(ends, np.int64)[table.kind]
    pipe = np.array([PIPE_OF_SLOT.get(timing.slot, OTHER) for timing in table.timings], np.int64)
    opcode = np.unique([each.op for each in region.instructions], return_inverse=True)[1]
    return Problem(
        table.kind,
        np.where(pipe[table.kind] == MATRIX, -1, opcode),
        np.zeros_like(tail),
        table.gap,
        table.holes,
        find_cliques(table.gap, table.holes, table.kind),
        pipe,
        edges,
        np.zeros_like(tail),
        tail,
        registers_of(region, limits),
        np.zeros(len(table.gap), np.int64),
        no_rooms(len(table.gap)),
    ).with_phases()


def carried_of(region: Region) -> Ints | None:
    """Rows of before, after, latency, distance; None for a region that is not a loop."""
    if region.loop is None:
        return None
    rows = [(edge.before, edge.after, edge.latency, edge.distance) for edge in region.loop.carried]
    return np.array(rows, np.int64).reshape(-1, 4)
