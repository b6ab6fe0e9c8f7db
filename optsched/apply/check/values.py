"""Every instruction of the rewrite must compute what one of the original does, from the same values.

Each block is run symbolically in both versions. Between spans and blocks, all that is kept is an `Agreement`: in which
lanes each unit may differ from the original's.
"""

from collections import deque
from collections.abc import Callable, Iterator, Set
from functools import partial
from itertools import islice
from typing import NamedTuple

from optsched.apply.check.arithmetic import Piece
from optsched.apply.check.fault import Finding
from optsched.apply.check.flow import Stretch, forward_dataflow
from optsched.apply.check.lanes import (
    ACTIVE_LANES,
    ANY_LANES,
    NO_LANES,
    Lanes,
    Masks,
    either,
    turned_off,
    turned_on,
)
from optsched.apply.check.operation import Line, is_vector_unit
from optsched.apply.check.symbolic import Computed, Key, Original, Run, Span, Term, spans_of

_SAME_LOADS = 64  # how many loads from one address are told apart by their registers


class Agreement(NamedTuple):
    """How the registers of the rewrite compare with the original's. A unit that is not named is the same in both."""

    differing: dict[str, Lanes]  # the lanes in which a unit may differ from the original's unit of that name
    moved: dict[str, tuple[str, Lanes]]  # another unit of the original that it equals, but for these lanes


class _Comparison:
    """The run of the rewrite's block, from one agreement to the next."""

    def __init__(
        self, stretch: Stretch, original: Original, agreement: Agreement, masks: Masks, *, by_registers: bool
    ) -> None:
        """Loads from one address are paired with the original's `by_registers`, or else in their order."""
        self._stretch, self._original, self._masks, self._by_registers = stretch, original, masks, by_registers
        self._agreement = agreement
        self._left = {key: deque(each) for key, each in original.computed.items()}
        self._run = Run(self._unwritten)

    def run(self) -> Agreement:
        lines, run, matches = self._stretch.after, self._run, set()
        spans = iter(self._original.spans)
        for positions in spans_of(lines):  # a write of EXEC too many has no match, so the original has as many spans
            span = next(spans)
            is_full = span.is_full
            for position in positions:
                operation = lines[position].operation
                found = [self._match(lines[position], piece, is_full) for piece in operation.pieces]
                for piece, computed in zip(operation.pieces, found, strict=True):
                    run.write(operation, piece, computed.number, is_full)
                    matches.add((computed.position, position))
            self._compare_vectors(span)
            run.next_span()
        if missing := [each.position for left in self._left.values() for each in left]:
            lost = self._original.lines[min(missing)]
            raise Finding(lines[-1].number, f"{lost} (line {lost.number} of the original) is missing from this block")
        self._compare_scalars(self._original.spans[-1].written.scalar)
        self._stretch.matches = sorted(matches)
        return self._agreement

    def _unwritten(self, unit: str, active: bool) -> Term:
        differing, moved = self._agreement
        if unit not in differing:
            return unit
        among = turned_on if active else turned_off
        if not among(differing[unit]):
            return unit
        return moved[unit][0] if unit in moved and not among(moved[unit][1]) else ("changed", unit)

    def _match(self, line: Line, piece: Piece, is_full: bool) -> Computed:
        key = self._run.key(line.operation, piece, is_full)
        if not (left := self._left.get(key)):
            raise Finding(line.number, self._mismatch(line, piece, key))
        chosen = left[0]
        if self._by_registers and len(left) > 1 and "access" in line.operation.kinds and piece.writes:
            alike = (each for each in islice(left, _SAME_LOADS) if each.phase == left[0].phase)
            chosen = next((each for each in alike if each.piece.writes == piece.writes), chosen)
        left.remove(chosen)
        return chosen

    def _mismatch(self, line: Line, piece: Piece, key: Key) -> str:
        """Names the likeliest counterpart, and the register in which the two differ."""
        candidates = []
        for (function, span, terms), left in self._left.items():
            if left and function == key[0] and len(terms) == len(key[2]):
                wrong = [place for place, term in enumerate(terms) if term != key[2][place]]
                other = self._original.lines[left[0].position]
                candidates.append((other.operation is not line.operation, len(wrong), other.number, wrong, span, other))
        if not candidates:
            return f"{line} does not match any instruction that is left in this block of the original"
        *_, wrong, span, other = min(candidates, key=lambda each: each[:3])
        counterpart = f"{other} did (line {other.number} of the original)"
        if span != key[1]:
            return f"{line} runs under another EXEC mask than {counterpart}"
        names = [" or ".join(piece.reads[:2]), *piece.reads[2:]] if piece.negated else piece.reads
        return f"{line} finds another value in {names[wrong[0]]} than {counterpart}"

    def _compare_vectors(self, span: Span) -> None:
        old, new = span.written, self._run.registers
        on, off = turned_on(span.lanes), turned_off(span.lanes)
        differing, moved = dict(self._agreement.differing), _unwritten_moves(self._agreement, old.active, new.active)
        for unit in old.active.keys() | new.active.keys():
            lanes = turned_off(differing.pop(unit, NO_LANES))
            if unit in old.inactive or unit in new.inactive:
                lanes = NO_LANES if old.inactive.get(unit) == new.inactive.get(unit) else off
            if old.active.get(unit) != new.active.get(unit):
                lanes = either(lanes, on)
            if lanes:
                differing[unit] = lanes
        moved |= {unit: (holder, off) for unit, holder in _renamed_units(old.active, new.active)}
        self._agreement = _advanced(Agreement(differing, moved), lambda lanes: self._masks.after(span.changes, lanes))

    def _compare_scalars(self, old: dict[str, Term]) -> None:
        new = self._run.registers.scalar
        differing, moved = dict(self._agreement.differing), _unwritten_moves(self._agreement, old, new)
        for unit in old.keys() | new.keys():
            differing.pop(unit, None)
            if old.get(unit) != new.get(unit):
                differing[unit] = ANY_LANES
        moved |= {unit: (holder, NO_LANES) for unit, holder in _renamed_units(old, new)}
        self._agreement = Agreement(differing, moved)


def _unwritten_moves(agreement: Agreement, old: dict[str, Term], new: dict[str, Term]) -> dict[str, tuple[str, Lanes]]:
    return {unit: move for unit, move in agreement.moved.items() if unit not in new and move[0] not in old}


def _renamed_units(old: dict[str, Term], new: dict[str, Term]) -> Iterator[tuple[str, str]]:
    """Each unit of the rewrite whose value the original has in another, with that one."""
    holders = {term: unit for unit, term in old.items() if new.get(unit) != term}
    return ((unit, holders[term]) for unit, term in new.items() if term in holders and old.get(unit) != term)


def _advanced(agreement: Agreement, change: Callable[[Lanes], Lanes]) -> Agreement:
    """A scalar register has no lanes, and stays as it is."""
    differing, moved = agreement
    changed = {lanes: change(lanes) for lanes in {*differing.values(), *(lanes for _, lanes in moved.values())}}
    if all(old == new for old, new in changed.items()):
        return agreement
    kept = {unit: changed[lanes] if is_vector_unit(unit) else lanes for unit, lanes in differing.items()}
    return Agreement(
        {unit: lanes for unit, lanes in kept.items() if lanes},
        {unit: (holder, changed[lanes]) for unit, (holder, lanes) in moved.items()},
    )


def _joined(one: Agreement, other: Agreement) -> Agreement:
    differing = one.differing | {
        unit: either(one.differing.get(unit, NO_LANES), lanes) for unit, lanes in other.differing.items()
    }
    moved = {
        unit: (holder, either(lanes, other.moved[unit][1]))
        for unit, (holder, lanes) in one.moved.items()
        if other.moved.get(unit, ("",))[0] == holder
    }
    return Agreement(differing, moved)


def match_values(stretches: list[Stretch], *, is_kernel: bool, unseen: Callable[[str], bool]) -> None:
    """Fills in the `matches` of each stretch, or raises Finding.

    `unseen` says of a unit that the original cannot know of it, so that not even opaque code reads it.
    """
    masks = Masks(stretches)

    def lanes_through(stretch: Stretch, lanes: Lanes) -> Lanes:
        changes = masks.changes_in(line.operation for line in stretch.before)
        return turned_off(lanes) if stretch.no_lanes else masks.after(changes, lanes)

    entry = ACTIVE_LANES if is_kernel and not masks.wakes_lanes else ANY_LANES
    waves = forward_dataflow(stretches, entry, lanes_through, either)
    originals: dict[Stretch, Original] = {}

    def through(stretch: Stretch, agreement: Agreement) -> Agreement:
        if not stretch.is_reordered and _is_untouched(stretch, agreement):
            stretch.matches = list(zip(_without_padding(stretch.before), _without_padding(stretch.after), strict=True))
            agreement = _advanced(agreement, lambda lanes: lanes_through(stretch, lanes))
        else:
            if stretch not in originals:
                originals[stretch] = Original(stretch.before, waves[stretch], masks)
            compared = partial(_Comparison, stretch, originals[stretch], agreement, masks)
            try:
                agreement = compared(by_registers=True).run()
            except Finding:  # a load may have been renamed into its twin's registers
                agreement = compared(by_registers=False).run()
        _require_agreement_at_exit(stretch, agreement.differing.keys(), unseen)
        return agreement

    forward_dataflow(stretches, Agreement({}, {}), through, _joined)


def _without_padding(lines: list[Line]) -> list[int]:
    return [position for position, line in enumerate(lines) if not line.operation.is_padding]


def _is_untouched(stretch: Stretch, agreement: Agreement) -> bool:
    units = {*agreement.differing, *agreement.moved, *(holder for holder, _ in agreement.moved.values())}
    return not units or all(units.isdisjoint(line.operation.units) for line in stretch.before)


def _require_agreement_at_exit(stretch: Stretch, differing: Set[str], unseen: Callable[[str], bool]) -> None:
    """Code that is not here, or not understood, may read any register."""
    last = stretch.after[-1] if stretch.matches else None
    if last is None or last.operation.name.startswith("s_endpgm"):
        return
    leaves = "exit" in last.operation.kinds or not all(edge.successors for edge in stretch.successors)
    if leaves and (seen := sorted(unit for unit in differing if not unseen(unit))):
        raise Finding(last.number, f"{seen[0]} no longer holds what it did at {last}, from where it may be read")
    if "unreadable" in last.operation.traits and stretch.is_reordered:
        raise Finding(last.number, f"{last} is not understood, and the code before it has changed")
