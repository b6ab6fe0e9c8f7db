"""Times an order, and checks a schedule."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, product
from operator import index as as_index

from optsched.core.errors import IllegalScheduleError
from optsched.core.region import MAX_WINDOW_STAGES, Loop, Order, Region, Timing
from optsched.core.schedule import Schedule
from optsched.timing.hazards import hazards
from optsched.timing.issue import DEPTH, Flow, State, age_queues, draining_time, issue_in_order, shortest_period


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

    def source(before: int, latency: int) -> int:
        return before + region.size * region.timings[before].is_awaited_by(latency)

    return Flow(
        table.kind.tolist(),
        table.gap.tolist(),
        table.holes.tolist(),
        [0, *accumulate(map(len, region.edges_into))],
        [source(edge.before, edge.latency) if region.queues else edge.before for edge in edges],
        [edge.latency for edge in edges],
        [[source(before, latency), after, latency, distance] for before, after, _, latency, distance in loop.carried],
        _turnarounds(region),
        queue_table(region, table.timings),
    )


def queue_table(region: Region, kinds: Sequence[Timing]) -> list[list[int]]:
    """`Flow.queues`."""
    return [
        [queue.depth, queue.sharers, *(kind.queued.get(unit, 0) for kind in kinds)]
        for unit, queue in region.queues.items()
    ]


def idle_state(flow: Flow) -> State:
    rings = [[0.0] * (queue[DEPTH] + 1) for queue in flow.queues]
    return State([0] * len(flow.gap), [0] * len(flow.gap), rings, [0] * len(rings), [0] * len(rings))


def _with_turns(flow: Flow, issue: Sequence[int]) -> list[int]:
    """With room for when each instruction is served."""
    return [*issue, *issue] if len(flow.queues) else list(issue)


def _turnarounds(region: Region) -> list[int]:
    return [timing.issue + (region.loop or Loop()).branch for timing in region.timings]


def time_order(region: Region, order: Sequence[int]) -> Schedule:
    """Issue each instruction at its first legal cycle; in a loop, at the shortest period that the order sustains."""
    order = checked_order(region, order)
    flow = flow_of(region)
    issue, state = _with_turns(flow, [0] * region.size), idle_state(flow)
    issue_in_order(flow, list(order), issue, state, 0)
    if region.loop and order:
        shortest_period(flow, list(order), _one_iteration(flow, issue), issue, state)
    return Schedule(order, tuple(issue[: region.size]), _cycles(region, flow, order, issue, state))


def check_schedule(region: Region, order: Sequence[int], issue: Sequence[int], rules: Region | None = None) -> Schedule:
    """The schedule with its cycles, if it is legal. With `rules`, that region's edges and hazards say what is legal."""
    order = checked_order(rules or region, order)
    if len(issue) != region.size:
        raise IllegalScheduleError(f"a schedule needs {region.size} issue cycles, not {len(issue)}")
    flow = flow_of(rules or region)._replace(turnaround=_turnarounds(region))
    legal, state = _with_turns(flow, issue), idle_state(flow)
    if issue_in_order(flow, list(order), legal, state, 0):
        early = next(i for i in order if legal[i] != issue[i])
        raise IllegalScheduleError(f"{region.describe(early)} cannot issue at cycle {issue[early]}")
    return Schedule(order, tuple(issue), _cycles(region, flow, order, legal, state))


def _cycles(region: Region, flow: Flow, order: Order, issue: Sequence[int], state: State) -> int:
    """`issue` and `state` are as the last pass left them."""
    if region.loop is None or not order:
        return max([0, *(issue[i] + timing.span for i, timing in enumerate(region.timings)), *state.served])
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
    period = _drained_period(flow, order, issue, period) if len(flow.queues) else period
    while any(
        holes >> distance & 1
        for offset, holes in refused
        for distance in range(offset + period, MAX_WINDOW_STAGES, period or 1)  # 0 in a model with no port
    ):
        period += 1
    return int(period)


def _drained_period(flow: Flow, order: Order, issue: Sequence[int], least: int) -> int:
    """The first period from `least` on at which what an iteration leaves in the queues holds up no later one."""

    def repeats(period: int) -> bool:
        cycles, state = list(issue), idle_state(flow)
        for _ in range(3):  # the second has the queues in their steady state, and the third follows it
            state = state._replace(free=[0] * len(flow.gap), closed=[0] * len(flow.gap))
            if issue_in_order(flow, list(order), cycles, state, 0):
                return False
            age_queues(state, period)
        return all(cycles[after] + laps * period >= cycles[before] + wait for before, after, wait, laps in flow.carried)

    work = draining_time(flow)
    periods = range(max(least, work), least + work + 1)  # at the last, each iteration finds them empty
    return periods[0 if repeats(periods[0]) else bisect_left(periods, True, key=repeats)]


def _one_iteration(flow: Flow, issue: Sequence[int]) -> int:
    """The period if nothing but the branch crossed the back edge."""
    return int(max(issue[i] + turnaround for i, turnaround in enumerate(flow.turnaround)) - min(issue))
