"""Another order of assembly as it would be written, with the waits and nops that it needs."""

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
    lines = [written.body.steps[each].statement.line for each in written.body.kept]
    if lines != [each.line for each in region.instructions]:
        place = {line: index for index, line in enumerate(lines)}
        order = tuple(place[line] for each in order if (line := region.instructions[each].line) in place)
        if sorted(order) != list(range(len(lines))):
            return written
    try:
        padded = Padder(written.body, compiled.machine).pad(order)
    except IllegalScheduleError:
        return written
    if list(order) == sorted(order) and len(padded.steps) == len(written.body.steps):
        return written
    return route_of(padded, compiled.machine, written.share)
