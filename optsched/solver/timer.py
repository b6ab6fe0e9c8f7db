"""Times whole orders with the compiled timing rule."""

from collections.abc import Sequence

import numpy as np

from optsched.core.region import Region
from optsched.core.schedule import Schedule
from optsched.solver.problem.arrays import by_row
from optsched.solver.problem.problem import Problem, carried_of, problem_of
from optsched.timing.hazards import Ints
from optsched.timing.issue import DEPTH, HOLDS, Flow, State, issue_in_order, shortest_period
from optsched.timing.jit import kernel
from optsched.timing.order import check_schedule, checked_order, flow_of, time_order

_NONE = np.zeros((0, HOLDS), np.int64)  # queues


class Timer:
    def __init__(self, problem: Problem, carried: Ints | None = None) -> None:
        """With `carried` edges, even none, the problem is a loop whose tails are its turnarounds."""
        before, after, latency = problem.edges.T
        first, (before, latency) = by_row(after, problem.size, before, latency)
        self._problem, self._is_loop = problem, carried is not None
        carried = np.zeros((0, 4), np.int64) if carried is None else carried
        self.flow = Flow(problem.kind, problem.gap, problem.holes, first, before, latency, carried, problem.tail, _NONE)

    def time(self, order: Ints) -> tuple[int, Ints]:
        """The length or period, and the issue cycles."""
        return self._run(order, self._problem, self._is_loop)

    def issue(self, prefix: Ints, problem: Problem) -> Ints:
        """The cycles of some first instructions in one pass, with the heads and open windows of another problem."""
        return self._run(prefix, problem, False)[1]

    def _run(self, order: Ints, start: Problem, is_loop: bool) -> tuple[int, Ints]:
        issue, nothing = start.head.copy(), start.closed[:0]
        state = State(np.zeros_like(start.closed), start.closed.copy(), np.zeros((0, 1)), nothing, nothing)
        return _time(self.flow, np.ascontiguousarray(order), is_loop, issue, state), issue


class QueueTimer:
    """For a region with queues, which a `Problem` leaves out."""

    def __init__(self, region: Region) -> None:
        flow, self._is_loop = flow_of(region), region.loop is not None
        flow = flow if region.loop else flow._replace(turnaround=[timing.span for timing in region.timings])
        arrays = Flow(*(np.array(each, np.int64) for each in flow))
        self._flow = arrays._replace(carried=np.reshape(arrays.carried, (-1, 4)))
        self._ring = 1 + max(queue[DEPTH] for queue in flow.queues)

    def time(self, order: Ints) -> tuple[int, Ints]:
        """The length or period, and the issue cycles."""
        flow = self._flow
        size, kinds, queues = len(flow.kind), len(flow.gap), len(flow.queues)
        issue, free, closed, entered, served = (np.zeros(n, np.int64) for n in (2 * size, kinds, kinds, queues, queues))
        state = State(free, closed, np.zeros((queues, self._ring)), entered, served)
        return _time(flow, np.ascontiguousarray(order), self._is_loop, issue, state), issue[:size]


def timer_of(region: Region, problem: Problem) -> Timer | QueueTimer:
    """For whole orders of a region, given as a problem too."""
    return QueueTimer(region) if region.queues else Timer(problem, carried_of(region))


def time_quickly(region: Region, order: Sequence[int]) -> Schedule:
    """`time_order`, for callers that have loaded the solver anyway. A loop's period takes dozens of passes to find."""
    if region.loop is None or not region.size:
        return time_order(region, order)
    timer = timer_of(region, problem_of(region, {}))
    order = checked_order(region, order)
    return check_schedule(region, order, timer.time(np.array(order))[1].tolist())


@kernel
def _time(flow: Flow, order: Ints, is_loop: bool, issue: Ints, state: State) -> int:
    length = 0
    issue_in_order(flow, order, issue, state, 0)
    for i in order:
        length = max(length, issue[i] + flow.turnaround[i])
    if is_loop:
        return shortest_period(flow, order, length, issue, state)
    for queue in range(len(state.served)):
        length = max(length, state.served[queue])
    return length
