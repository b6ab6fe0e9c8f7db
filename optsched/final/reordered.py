"""Another order of assembly as it would be written, with the waits and nops that it needs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import count

from optsched.core.errors import IllegalScheduleError
from optsched.core.region import Order, Region
from optsched.final.compiled_loop import CompiledLoop, Route, route_of
from optsched.program.assembly.padding import Padder


def reordered_route(region: Region, compiled: CompiledLoop, order: Order) -> Route:
    """The commonest route in an order of its region. If that moves nothing and removes nothing, it stays as written.

    The region's own waits are left out, by their lines, since all are written anew. An earlier release saved regions
    that allowed unsafe orders, and those stay as written.
    """
    written = compiled.routes[0]
    statements = (written.body.steps[each].statement for each in written.body.kept)
    lines = _told_apart((each.shown, each.mnemonic) for each in statements)
    in_region = _told_apart((each.line, each.op) for each in region.instructions)
    if lines != in_region:
        place = {line: index for index, line in enumerate(lines)}
        order = tuple(place[line] for each in order if (line := in_region[each]) in place)
        if sorted(order) != list(range(len(lines))):
            return written
    try:
        padded = Padder(written.body, compiled.machine).pad(order)
    except IllegalScheduleError:
        return written
    if list(order) == sorted(order) and len(padded.steps) == len(written.body.steps):
        return written
    return route_of(padded, compiled.machine, written.share)


def _told_apart(lines: Iterable[Hashable]) -> list[tuple[Hashable, int]]:
    """One line that calls a macro stands for several instructions."""
    counters = defaultdict[Hashable, Iterator[int]](count)
    return [(each, next(counters[each])) for each in lines]
