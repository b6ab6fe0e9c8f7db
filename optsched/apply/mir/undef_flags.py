"""Works out where `undef` belongs once a region is in a new order.

On a write to part of a register, `undef` discards the other parts. It must stand on the first write, and on no write
that another part now outlives.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from optsched.formats.mir import MirRegion
from optsched.formats.mir.registers import lanes_of
from optsched.formats.mir.syntax import Operand

EVERY_LANE = -1


@dataclass
class _Content:
    """What one write, or the entry, leaves in a register. Times are places in the new order."""

    written: int
    lanes: int  # those that nothing has overwritten, and that may be read after the region
    last_read: int = -1


def undefined_writes(region: MirRegion, order: Sequence[int]) -> dict[int, dict[str, bool]]:
    """For each instruction and each register that it writes a part of, whether that write is `undef`."""
    contents, firsts = _contents(region, order), _first_writes(region, order)
    found: dict[int, dict[str, bool]] = defaultdict(dict)
    for place, index in enumerate(order):
        for write in _writes(region, index):
            if write.subregister:
                # On any other write the flag could cut a live range in two, which the verifier refuses.
                found[index][write.register] = (write.register, index) in firsts and not any(
                    each.written < place and (each.lanes or each.last_read > place) for each in contents[write.register]
                )
    return found


def _writes(region: MirRegion, index: int) -> list[Operand]:
    return [each for each in region.instructions[index].operands if each.is_def and each.is_virtual]


def _first_writes(region: MirRegion, order: Sequence[int]) -> set[tuple[str, int]]:
    """For each time that `undef` starts a register afresh, which of the writes that fill it now comes first."""
    started: dict[str, int] = {}
    start_of = {}
    for index in range(len(order)):
        for write in _writes(region, index):
            if write.undef:
                started[write.register] = index
            if write.register in started:
                start_of[write.register, index] = started[write.register]
    firsts: dict[tuple[str, int], int] = {}
    for index in order:
        for write in _writes(region, index):
            if (start := start_of.get((write.register, index))) is not None:
                firsts.setdefault((write.register, start), index)
    return {(register, index) for (register, _), index in firsts.items()}


def _contents(region: MirRegion, order: Sequence[int]) -> dict[str, list[_Content]]:
    """The source order says who reads what."""
    places = {index: place for place, index in enumerate(order)}
    contents: dict[str, list[_Content]] = defaultdict(lambda: [_Content(-1, EVERY_LANE)])
    for index, instruction in enumerate(region.instructions):
        place = places[index]
        operands = [(each, lanes_of(each, region.function.classes)) for each in instruction.operands if each.is_virtual]
        for operand, lanes in operands:
            if not (operand.is_def or operand.undef or operand.internal):
                for content in contents[operand.register]:
                    if content.lanes & lanes:
                        content.last_read = max(content.last_read, place)
        for operand, lanes in operands:
            if operand.is_def:
                discards = operand.undef or not operand.subregister
                for content in contents[operand.register]:
                    content.lanes &= 0 if discards and content.written != place else ~lanes
                contents[operand.register].append(_Content(place, lanes))
    return contents
