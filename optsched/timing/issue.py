"""Issues an order, once or as a loop. Like the rule in `hazards`, this runs as plain Python and compiled."""

from typing import NamedTuple

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.timing.hazards import Row, Table, first_legal, occupy

SETTLING_LAPS = 32  # iterations that a run gets to become periodic, beyond those that its carried edges span


class Flow(NamedTuple):
    """All that timing needs, as flat rows."""

    kind: Row
    gap: Table
    holes: Table
    first_edge: Row  # instruction i's incoming edges are first_edge[i] up to first_edge[i + 1]
    before: Row
    latency: Row
    carried: Table  # rows of before, after, latency, distance
    turnaround: Row  # cycles from an instruction's issue to the earliest start of the next iteration


def issue_in_order(flow: Flow, order: Row, issue: Row, free: Row, closed: Row, now: int) -> bool:
    """Move each instruction from its cycle in `issue` to the first legal one. Returns whether any moved."""
    kind, gap, holes, first_edge, before, latency, _, _ = flow
    moved = False
    for i in order:
        ready = max(now, issue[i])
        for edge in range(first_edge[i], first_edge[i + 1]):
            ready = max(ready, issue[before[edge]] + latency[edge])
        cycle = first_legal(free[kind[i]], closed[kind[i]], now, ready)
        occupy(gap, holes, free, closed, kind[i], now, cycle)
        moved = moved or cycle != issue[i]
        issue[i] = now = cycle
    return moved


def clear(issue: Row, free: Row, closed: Row) -> None:
    for i in range(len(issue)):
        issue[i] = 0
    for kind in range(len(free)):
        free[kind] = closed[kind] = 0


def sustains(flow: Flow, order: Row, period: int, issue: Row, free: Row, closed: Row) -> bool:
    """Whether the order can repeat at this period. If so, `issue` holds cycles at which it does.

    Each pass delays what the previous iteration holds up. The earliest cycles start at 0, so the period is too
    short as soon as the first instruction has to move. Where windows have holes, a delay can let a later instruction
    go sooner; this never moves one back, so there it may miss a period.
    """
    clear(issue, free, closed)
    issue_in_order(flow, order, issue, free, closed, 0)
    quiet = 0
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
        moved = issue_in_order(flow, order, issue, free, closed, issue[order[-1]] - period) or moved
        if issue[order[0]] > 0:
            return False
        quiet = 0 if moved else quiet + 1
        if quiet * max(period, 1) > reach:
            return True


def shortest_period(flow: Flow, order: Row, least: int, issue: Row, free: Row, closed: Row) -> int:
    """The whole period of an order as a loop, with cycles that repeat at it left in `issue`.

    It is what running the order gives, rounded up where iterations differ. `least` is one iteration from idle.
    """
    if not has_holes(flow):
        return bisect_period(flow, order, least, issue, free, closed)
    repeats, mean = run_loop(flow, order, 0, issue, free, closed)
    if repeats:
        return mean
    enough = bisect_period(flow, order, max(least, mean), issue, free, closed)
    for pace in range(mean, min(enough, mean + MAX_WINDOW_STAGES)):
        repeats, period = run_loop(flow, order, pace, issue, free, closed)
        if repeats and period <= enough:
            return period
    sustains(flow, order, enough, issue, free, closed)
    return enough


def has_holes(flow: Flow) -> bool:
    for earlier in range(len(flow.holes)):
        for later in range(len(flow.holes)):
            if flow.holes[earlier][later]:
                return True
    return False


def run_loop(flow: Flow, order: Row, pace: int, issue: Row, free: Row, closed: Row) -> tuple[bool, int]:
    """Runs iterations from an idle machine, each starting `pace` cycles or more after the last.

    Returns whether they become all alike, and their period, or else their mean rounded up. If they do, `issue` holds
    the cycles of one.
    """
    span = 1
    for edge in range(len(flow.carried)):
        span = max(span, flow.carried[edge][3])
    clear(issue, free, closed)
    past = [issue.copy() for _ in range(span)]  # a ring of the latest iterations
    lap = now = start = period = alike = counted_from = 0
    while lap < 2 * span + SETTLING_LAPS or (now < 4 * MAX_WINDOW_STAGES and lap < 4 * MAX_WINDOW_STAGES):
        for i in order:
            issue[i] = start
        for edge in range(len(flow.carried)):
            row = flow.carried[edge]
            if row[3] <= lap:
                issue[row[1]] = max(issue[row[1]], past[(lap - row[3]) % span][row[0]] + row[2])
        issue_in_order(flow, order, issue, free, closed, now)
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


def bisect_period(flow: Flow, order: Row, least: int, issue: Row, free: Row, closed: Row) -> int:
    """The shortest period from `least` on that the order sustains, with its cycles left in `issue`."""
    too_short, enough = least - 1, least
    while not sustains(flow, order, enough, issue, free, closed):
        too_short, enough = enough, 2 * enough - least + 1
    tried = enough
    while enough - too_short > 1:
        tried = (too_short + enough) // 2
        if sustains(flow, order, tried, issue, free, closed):
            enough = tried
        else:
            too_short = tried
    if tried != enough:
        sustains(flow, order, enough, issue, free, closed)
    return enough
