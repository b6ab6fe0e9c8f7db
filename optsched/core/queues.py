"""Moves the holds on some units behind queues, and back."""

from collections.abc import Mapping

from msgspec import structs

from optsched.core.region import Queue, Region, Timing


def behind_queues(region: Region, queues: Mapping[str, Queue]) -> Region:
    """The region with these queues in front of their units. Every other unit is held from issue."""
    if not (queues or region.queues):
        return region
    changed: dict[int, Timing] = {}

    def moved(timing: Timing) -> Timing:
        if id(timing) not in changed:
            holds = timing.holds
            units = {unit: hold for unit, hold in holds.items() if unit not in queues}
            queued = {unit: hold for unit, hold in holds.items() if unit in queues and hold}
            changed[id(timing)] = structs.replace(timing, units=units, queued=queued)
        return changed[id(timing)]

    opcodes = {name: moved(timing) for name, timing in region.opcodes.items()}
    instructions = tuple(
        structs.replace(each, timing=moved(each.timing)) if each.timing else each for each in region.instructions
    )
    used = {unit for timing in changed.values() for unit in timing.queued}
    kept = {unit: queue for unit, queue in queues.items() if unit in used}
    return region.replace(opcodes=opcodes, instructions=instructions, queues=kept)
