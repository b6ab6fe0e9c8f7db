"""Times whole orders with the compiled timing rule."""

from collections.abc import Sequence

import numpy as np

from optsched.core.region import Region
from optsched.core.schedule import Schedule
from optsched.solver.problem.arrays import by_row
from optsched.solver.problem.problem import Problem, carried_of, problem_of
from optsched.timing.hazards import Ints
from optsched.timing.issue import Flow, issue_in_order, shortest_period
from optsched.timing.jit import kernel
from optsched.timing.order import check_schedule, checked_order, time_order


class Timer:
    def __init__(self, problem: Problem, carried: Ints | None = None) -> None:
        """With `carried` edges, even none, the problem is a loop whose tails are its turnarounds."""
        before, after, latency = problem.edges.T
        first, (before, latency) = by_row(after, problem.size, before, latency)
        self._problem, self._is_loop = problem, carried is not None
        carried = np.zeros((0, 4), np.int64) if carried is None else carried
        self.flow = Flow(problem.kind, problem.gap, problem.holes, first, before, latency, carried, problem.tail)

    def time(self, order: Ints) -> tuple[int, Ints]:
        """The length or period, and the issue cycles."""
        return self._run(order, self._problem, self._is_loop)

    def issue(self, prefix: Ints, problem: Problem) -> Ints:
        """The cycles of some first instructions in one pass, with the heads and open windows of another problem."""
        return self._run(prefix, problem, False)[1]

    def _run(self, order: Ints, start: Problem, is_loop: bool) -> tuple[int, Ints]:
        issue, free, closed = start.head.copy(), np.zeros_like(start.closed), start.closed.copy()
        return _time(self.flow, np.ascontiguousarray(order), is_loop, issue, free, closed), issue


def time_quickly(region: Region, order: Sequence[int]) -> Schedule:
    """`time_order`, for callers that have loaded the solver anyway. A loop's period takes dozens of passes to find."""
    if region.loop is None or not region.size:
        return time_order(region, order)
    timer = Timer(problem_of(region, {}), carried_of(region))
    order = checked_order(region, order)
    return check_schedule(region, order, timer.time(np.array(order))[1].tolist())


@kernel
def _time(flow: Flow, order: Ints, is_loop: bool, issue: Ints, free: Ints, closed: Ints) -> int:
    length = 0
    issue_in_order(flow, order, issue, free, closed, 0)
    for i in order:
        length = max(length, issue[i] + flow.turnaround[i])
    return shortest_period(flow, order, length, issue, free, closed) if is_loop else length
