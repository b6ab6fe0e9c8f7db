"""Runs one block symbolically.

A value is a term. It is the name of the unit that held it in the original when the block began, or the number of a
result. Computations with the same function and the same terms share their numbers, so terms compare in one step.

A vector instruction writes only the lanes that EXEC has on, so a block is cut into *spans* at each write of EXEC.
Within a span, a vector unit has one term for its active lanes and one for the others.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from optsched.apply.check.arithmetic import Piece
from optsched.apply.check.lanes import (
    Change,
    Lanes,
    Masks,
    turned_off,
)
from optsched.apply.check.operation import EXEC, Line, Operation, is_vector_unit

Term = Hashable
Key = tuple[Hashable, int, tuple[Term, ...]]  # a function, its span if that matters, and what it reads
_RESULTS = 128  # more than any instruction writes
_ORDERED = frozenset({"lds store", "global store", "scratch store", "copy", "fence", "pinned", "inline assembly"})


@dataclass
class Terms:
    """The terms of the units that have been written. Those of vector units last for one span."""

    scalar: dict[str, Term] = field(default_factory=dict)
    active: dict[str, Term] = field(default_factory=dict)
    inactive: dict[str, Term] = field(default_factory=dict)


class Span(NamedTuple):
    lanes: Lanes  # all of the wave's, at its start
    changes: list[Change]  # to the masks, the last of which may be to EXEC
    written: Terms  # by the original

    @property
    def is_full(self) -> bool:
        return not turned_off(self.lanes)


class Computed(NamedTuple):
    position: int
    piece: Piece
    number: int  # of its results
    phase: int  # how many stores and the like came before it


class Run:
    """One version of one block, as far as it has run. `unwritten` gives a unit's term in its active or other lanes."""

    def __init__(self, unwritten: Callable[[str, bool], Term]) -> None:
        self.registers, self.span, self._unwritten = Terms(), 0, unwritten

    def key(self, operation: Operation, piece: Piece, is_full: bool) -> Key:
        scalar, active, inactive = self.registers.scalar, self.registers.active, self.registers.inactive
        terms: list[Term] = [
            active.get(unit) or scalar.get(unit) or self._unwritten(unit, True) for unit in piece.reads
        ]
        if operation.crosses_lanes and not is_full:
            for place, unit in enumerate(piece.reads):
                if is_vector_unit(unit):
                    terms[place] = terms[place], inactive.get(unit) or self._unwritten(unit, False)
        if piece.negated:
            terms[:2] = [frozenset(zip(piece.negated, terms, strict=False))]
        return piece.function, self.span if operation.is_vector else -1, tuple(terms)

    def write(self, operation: Operation, piece: Piece, number: int, is_full: bool) -> None:
        registers, inactive = self.registers, self.registers.inactive
        for result, unit in enumerate(piece.writes, number * _RESULTS):
            if not is_vector_unit(unit):
                registers.scalar[unit] = result
                continue
            registers.active[unit] = result
            if operation.crosses_lanes and not is_full:  # it may or may not write the other lanes
                inactive[unit] = result, inactive.get(unit) or self._unwritten(unit, False)

    def next_span(self) -> None:
        self.registers, self.span = Terms(self.registers.scalar), self.span + 1


class Original:
    """The run of the original's block, which is the same whatever the rewrite does."""

    def __init__(self, lines: list[Line], lanes: Lanes, masks: Masks) -> None:
        self.lines = lines
        self.computed: dict[Key, list[Computed]] = {}
        self.spans: list[Span] = []
        run, numbers, phase, waits = Run(lambda unit, _: unit), dict[Hashable, int](), 0, 0
        for positions in spans_of(lines):
            span = Span(lanes, masks.changes_in(lines[at].operation for at in positions), run.registers)
            is_full = span.is_full
            for position in positions:
                operation = lines[position].operation
                is_ordered = not operation.kinds.isdisjoint(_ORDERED)
                waits += bool(operation.instruction.waits)
                # Two loads from one address give one value only if nothing can have changed it in between.
                time: Hashable = ()
                if is_ordered or "scoped load" in operation.kinds:
                    time = position
                elif "access" in operation.kinds:
                    time = phase, waits
                keys = [run.key(operation, piece, is_full) for piece in operation.pieces]
                for piece, key in zip(operation.pieces, keys, strict=True):
                    number = numbers.setdefault((key, time), len(numbers) + 1)
                    self.computed.setdefault(key, []).append(Computed(position, piece, number, phase))
                    run.write(operation, piece, number, is_full)
                phase += is_ordered
            self.spans.append(span)
            lanes = masks.after(span.changes, lanes)
            run.next_span()


def spans_of(lines: list[Line]) -> Iterator[range]:
    ends = [position + 1 for position, line in enumerate(lines) if not EXEC.isdisjoint(line.operation.writes)]
    return map(range, [0, *ends], [*ends, len(lines)])
