"""Times an order, and checks a schedule."""

from collections.abc import Sequence
from itertools import accumulate, product
from operator import index as as_index

from optsched.core.errors import IllegalScheduleError
from optsched.core.region import MAX_WINDOW_STAGES, Loop, Order, Region
from optsched.core.schedule import Schedule
from optsched.timing.hazards import hazards
from optsched.timing.issue import Flow, issue_in_order, shortest_period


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


def flow_of(region: Region) -> Flow:
    table, loop = hazards(region.timings), region.loop or Loop()
    edges = [edge for incoming in region.edges_into for edge in incoming]
    return Flow(
        table.kind.tolist(),
        table.gap.tolist(),
        table.holes.tolist(),
        [0, *accumulate(map(len, region.edges_into))],
        [edge.before for edge in edges],
        [edge.latency for edge in edges],
        [[edge.before, edge.after, edge.latency, edge.distance] for edge in loop.carried],
        _turnarounds(region),
    )


def _turnarounds(region: Region) -> list[int]:
    return [timing.issue + (region.loop or Loop()).branch for timing in region.timings]


def time_order(region: Region, order: Sequence[int]) -> Schedule:
    """Issue each instruction at its first legal cycle; in a loop, at the shortest period that the order sustains."""
    order = checked_order(region, order)
    flow = flow_of(region)
    issue, free, closed = [0] * region.size, [0] * len(flow.gap), [0] * len(flow.gap)
    issue_in_order(flow, list(order), issue, free, closed, 0)
    if region.loop and order:
        shortest_period(flow, list(order), _one_iteration(flow, issue), issue, free, closed)
    return Schedule(order, tuple(issue), _cycles(region, flow, order, issue))


def check_schedule(region: Region, order: Sequence[int], issue: Sequence[int], rules: Region | None = None) -> Schedule:
    """The schedule with its cycles, if it is legal. With `rules`, that region's edges and hazards say what is legal."""
    order = checked_order(rules or region, order)
    if len(issue) != region.size:
        raise IllegalScheduleError(f"a schedule needs {region.size} issue cycles, not {len(issue)}")
    flow, legal = flow_of(rules or region)._replace(turnaround=_turnarounds(region)), list(issue)
    if issue_in_order(flow, list(order), legal, [0] * len(flow.gap), [0] * len(flow.gap), 0):
        early = next(i for i in order if legal[i] != issue[i])
        raise IllegalScheduleError(f"{region.describe(early)} cannot issue at cycle {issue[early]}")
    return Schedule(order, tuple(issue), _cycles(region, flow, order, issue))


def _cycles(region: Region, flow: Flow, order: Order, issue: Sequence[int]) -> int:
    if region.loop is None or not order:
        return max((cycle + timing.span for cycle, timing in zip(issue, region.timings, strict=True)), default=0)
    period = _one_iteration(flow, issue)
    for before, after, latency, distance in flow.carried:
        period = max(period, -((issue[after] - issue[before] - latency) // distance))
    # Only instructions near the two ends can meet across the back edge.
    reach = max(*map(max, flow.gap), int(max(map(max, flow.holes))).bit_length())
    first = [i for i in order if issue[i] - issue[order[0]] <= reach]
    last = [i for i in order if issue[order[-1]] - issue[i] <= reach]
    refused: list[tuple[int, int]] = []
    for i, j in product(last, first):
        period = max(period, issue[i] - issue[j] + flow.gap[flow.kind[i]][flow.kind[j]])
        if holes := flow.holes[flow.kind[i]][flow.kind[j]]:
            refused.append((issue[j] - issue[i], holes))
    while any(
        holes >> distance & 1
        for offset, holes in refused
        for distance in range(offset + period, MAX_WINDOW_STAGES, period)
    ):
        period += 1
    return int(period)


def _one_iteration(flow: Flow, issue: Sequence[int]) -> int:
    """The period if nothing but the branch crossed the back edge."""
    return int(max(cycle + turnaround for cycle, turnaround in zip(issue, flow.turnaround, strict=True)) - min(issue))
