"""Issues an order, once or as a loop. Like the rule in `hazards`, this runs as plain Python and compiled."""

from typing import NamedTuple

from optsched.timing.hazards import Row, Table, first_legal, occupy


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
    """Whether the order can repeat at this period. If so, `issue` holds the earliest cycles at which it does.

    Each pass delays what the previous iteration holds up. Those earliest cycles start at 0, so the period is too
    short as soon as the first instruction has to move.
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
