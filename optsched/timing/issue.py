"""Issues an order, once or as a loop. Like the rule in `hazards`, this runs as plain Python and compiled."""

from typing import NamedTuple

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.timing.hazards import Floats, Row, Table, enqueue, first_legal, occupy, queue_room

SETTLING_LAPS = 32  # iterations that a run gets to become periodic, beyond those that its carried edges span


class Flow(NamedTuple):
    """All that timing needs, as flat rows.

    With queues, a row of `issue` cycles has a second half: when the queued units start on each instruction. An edge
    that awaits a queued result names that half as its `before`.
    """

    kind: Row
    gap: Table
    holes: Table
    first_edge: Row  # instruction i's incoming edges are first_edge[i] up to first_edge[i + 1]
    before: Row
    latency: Row
    carried: Table  # rows of before, after, latency, distance
    turnaround: Row  # cycles from an instruction's issue to the earliest start of the next iteration
    queues: Table  # rows of depth and sharers, and then the hold of each kind


DEPTH, SHARERS, HOLDS = range(3)  # the columns of `Flow.queues`


class State(NamedTuple):
    """What the instructions so far have left in the way of the next."""

    free: Row  # by kind, as is the next
    closed: Row
    leaving: Floats | list[list[float]]  # by queue, its ring for `queue_room`
    entered: Row  # by queue, as is the next
    served: Row  # when its unit is free


def issue_in_order(flow: Flow, order: Row, issue: Row, state: State, now: int) -> bool:
    """Move each instruction from its cycle in `issue` to the first legal one. Returns whether any moved."""
    kind, gap, holes, first_edge, before, latency, _, _, queues = flow
    free, closed, moved = state.free, state.closed, False
    for i in order:
        ready = max(now, issue[i])
        for edge in range(first_edge[i], first_edge[i + 1]):
            ready = max(ready, issue[before[edge]] + latency[edge])
        for queue in range(len(queues)):
            if queues[queue][HOLDS + kind[i]]:
                ready = max(ready, int(queue_room(state.leaving[queue], state.entered[queue], queues[queue][DEPTH])))
        cycle = first_legal(free[kind[i]], closed[kind[i]], now, ready)
        if len(queues):
            issue[len(kind) + i] = join_queues(queues, state, kind[i], cycle)
        occupy(gap, holes, free, closed, kind[i], now, cycle)
        moved = moved or cycle != issue[i]
        issue[i] = now = cycle
    return moved


def join_queues(queues: Table, state: State, kind: int, cycle: int) -> int:
    """Issue an instruction into its queues, if it has any. Returns when the last of their units starts on it."""
    latest = cycle
    for queue in range(len(queues)):
        hold = queues[queue][HOLDS + kind]
        if hold:
            enqueue(state.leaving[queue], state.entered[queue], float(cycle), float(hold * queues[queue][SHARERS]))
            start = max(cycle, state.served[queue])
            state.entered[queue] += 1
            state.served[queue] = start + hold
            latest = max(latest, start)
    return latest


def age_queues(state: State, cycles: int) -> None:
    """Count their times from so many cycles later."""
    for queue in range(len(state.served)):
        state.served[queue] -= cycles
        for place in range(len(state.leaving[queue])):
            state.leaving[queue][place] -= cycles


def draining_time(flow: Flow) -> int:
    """The cycles that the slowest queue needs for all of its instructions. No period is shorter."""
    longest = 0
    for queue in range(len(flow.queues)):
        holds = 0
        for kind in flow.kind:
            holds += flow.queues[queue][HOLDS + kind]
        longest = max(longest, holds * flow.queues[queue][SHARERS])
    return longest


def clear(issue: Row, state: State) -> None:
    for i in range(len(issue)):
        issue[i] = 0
    for kind in range(len(state.free)):
        state.free[kind] = state.closed[kind] = 0
    for queue in range(len(state.served)):
        state.served[queue] = 0
        for place in range(len(state.leaving[queue])):
            state.leaving[queue][place] = 0


def sustains(flow: Flow, order: Row, period: int, issue: Row, state: State) -> bool:
    """Whether the order can repeat at this period, no less than `draining_time`. If so, `issue` shows how.

    Each pass delays what the previous iteration holds up. The earliest cycles start at 0, so the period is too
    short as soon as the first instruction has to move. Where windows have holes, a delay can let a later instruction
    go sooner; this never moves one back, so there it may miss a period.
    """
    clear(issue, state)
    issue_in_order(flow, order, issue, state, 0)
    free, closed, quiet = state.free, state.closed, 0
    while True:
        for i in order:
            if issue[i] + flow.turnaround[i] > period:
                return False
        moved = False
        for edge in range(len(flow.carried)):
            row = flow.carried[edge]
            ready = issue[row[0]] + row[2] - row[3] * period
            if ready > issue[row[1]]:
                issue[row[1]], moved = ready, True
        reach = 0  # how far an open window can extend into later iterations
        for kind in range(len(free)):
            free[kind] -= period
            while closed[kind] >> reach:
                reach += 1
        age_queues(state, period)
        moved = issue_in_order(flow, order, issue, state, issue[order[-1]] - period) or moved
        if issue[order[0]] > 0:
            return False
        quiet = 0 if moved else quiet + 1
        # One pass brings the queues to their steady state, and a second holds the cycles against that.
        if quiet * max(period, 1) > reach and quiet > min(len(flow.queues), 1):
            return True


def shortest_period(flow: Flow, order: Row, least: int, issue: Row, state: State) -> int:
    """The whole period of an order as a loop, with cycles that repeat at it left in `issue`.

    It is what running the order gives, rounded up where iterations differ. `least` is one iteration from idle.
    """
    if len(flow.queues) or not has_holes(flow):
        return bisect_period(flow, order, max(least, draining_time(flow)), issue, state)
    repeats, mean = run_loop(flow, order, 0, issue, state)
    if repeats:
        return mean
    enough = bisect_period(flow, order, max(least, mean), issue, state)
    for pace in range(mean, min(enough, mean + MAX_WINDOW_STAGES)):
        repeats, period = run_loop(flow, order, pace, issue, state)
        if repeats and period <= enough:
            return period
    sustains(flow, order, enough, issue, state)
    return enough


def has_holes(flow: Flow) -> bool:
    for earlier in range(len(flow.holes)):
        for later in range(len(flow.holes)):
            if flow.holes[earlier][later]:
                return True
    return False


def run_loop(flow: Flow, order: Row, pace: int, issue: Row, state: State) -> tuple[bool, int]:
    """Runs iterations from an idle machine with no queues, each starting `pace` cycles or more after the last.

    Returns whether they become all alike, and their period, or else their mean rounded up. If they do, `issue` holds
    the cycles of one.
    """
    span = 1
    for edge in range(len(flow.carried)):
        span = max(span, flow.carried[edge][3])
    clear(issue, state)
    past = [issue.copy() for _ in range(span)]  # a ring of the latest iterations
    lap = now = start = period = alike = counted_from = 0
    while lap < 2 * span + SETTLING_LAPS or (now < 4 * MAX_WINDOW_STAGES and lap < 4 * MAX_WINDOW_STAGES):
        for i in order:
            issue[i] = start
        for edge in range(len(flow.carried)):
            row = flow.carried[edge]
            if row[3] <= lap:
                issue[row[1]] = max(issue[row[1]], past[(lap - row[3]) % span][row[0]] + row[2])
        issue_in_order(flow, order, issue, state, now)
        first, now, previous = issue[order[0]], issue[order[-1]], past[(lap - 1) % span]
        shift = first - previous[order[0]]
        alike = (alike if shift == period else 0) + (lap > 0)
        period, start = shift, first + pace
        for i in order:
            alike = alike if issue[i] - previous[i] == shift else 0
            start = max(start, issue[i] + flow.turnaround[i])
            past[lap % span][i] = issue[i]
        # Nothing older than the carried edges and the open windows can still matter.
        if alike >= span and alike * max(period, 1) >= MAX_WINDOW_STAGES:
            for i in order:
                issue[i] -= first
            return True, period
        lap += 1
        counted_from = now if lap == span else counted_from
    return False, -((counted_from - now) // (lap - span))


def bisect_period(flow: Flow, order: Row, least: int, issue: Row, state: State) -> int:
    """The shortest period from `least` on that the order sustains, with its cycles left in `issue`."""
    too_short, enough = least - 1, least
    while not sustains(flow, order, enough, issue, state):
        too_short, enough = enough, 2 * enough - least + 1
    tried = enough
    while enough - too_short > 1:
        tried = (too_short + enough) // 2
        if sustains(flow, order, tried, issue, state):
            enough = tried
        else:
            too_short = tried
    if tried != enough:
        sustains(flow, order, enough, issue, state)
    return enough
