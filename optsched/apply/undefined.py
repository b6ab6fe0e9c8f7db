"""Works out where `undef` belongs once a region is in a new order.

On a write to part of a register, `undef` discards the other parts. It must stand on the first write, and on no write
that another part now outlives.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from optsched.formats.mir import MirRegion
from optsched.formats.mir.registers import lanes_of

EVERY_LANE = -1


@dataclass
class _Content:
    """What one write, or the entry, leaves in a register. Times are places in the new order."""

    written: int
    lanes: int  # those that nothing has overwritten, and that may be read after the region
    last_read: int = -1


def undefined_writes(region: MirRegion, order: Sequence[int]) -> dict[int, dict[str, bool]]:
    """For each instruction and each register that it writes a part of, whether that write is `undef`."""
    contents = _contents(region, order)
    found: dict[int, dict[str, bool]] = defaultdict(dict)
    for place, index in enumerate(order):
        operands = region.instructions[index].operands
        for write in (each for each in operands if each.is_def and each.is_virtual and each.subregister):
            found[index][write.register] = not any(
                each.written < place and (each.lanes or each.last_read > place) for each in contents[write.register]
            )
    return found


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
