"""Times an order, and checks a schedule."""

from collections.abc import Sequence
from operator import index as as_index

import numpy as np

from optsched.errors import IllegalScheduleError
from optsched.hazards import first_legal, hazards, occupy
from optsched.region import Order, Region
from optsched.schedule import Schedule


def checked_order(region: Region, order: Sequence[int]) -> Order:
    """The order as a tuple, if it holds every instruction once and keeps every edge."""
    try:
        checked = tuple(as_index(each) for each in order)
    except TypeError:
        raise IllegalScheduleError("an order must be a sequence of instruction indices") from None
    if sorted(checked) != list(range(region.size)):
        raise IllegalScheduleError(f"an order must hold each index from 0 to {region.size - 1} once")
    position = {instruction: place for place, instruction in enumerate(checked)}
    for before, after, kind, _ in region.edges:
        if position[before] > position[after]:
            raise IllegalScheduleError(
                f"the order breaks the {kind} edge from {region.describe(before)} to {region.describe(after)}"
            )
    return checked


def time_order(region: Region, order: Sequence[int]) -> Schedule:
    """Issue each instruction at its first legal cycle; in a loop, at the shortest period that the order sustains."""
    order = checked_order(region, order)
    table = hazards(region.timings)
    free, closed = np.zeros((2, len(table.timings)), np.int64)
    issue, now = [0] * region.size, 0
    for i in order:
        kind = table.kind[i]
        ready = max([now, *(issue[edge.before] + edge.latency for edge in region.edges_into[i])])
        issue[i] = int(first_legal(free[kind], closed[kind], now, ready))
        occupy(table.gap, table.holes, free, closed, kind, now, issue[i])
        now = issue[i]
    return check_schedule(region, order, issue)


def check_schedule(region: Region, order: Sequence[int], issue: Sequence[int]) -> Schedule:
    """The schedule with its cycles, if it is legal."""
    order = checked_order(region, order)
    cycles = max((cycle + timing.span for cycle, timing in zip(issue, region.timings, strict=True)), default=0)
    return Schedule(order, tuple(issue), cycles)
