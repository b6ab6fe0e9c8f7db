"""What a pass works on. It is all flat rows, so that one scheduler runs as plain Python and, in training, compiled."""

from typing import NamedTuple

from heuristics.learned.graph import Graph, graphs_of
from heuristics.learned.ranges import Ranges, ranges_of
from heuristics.learned.registers import Pressure, idle_pressure
from heuristics.learned.rows import Row, Table
from optsched.core.region import Region
from optsched.timing.issue import State
from optsched.timing.order import flow_of, idle_state

NONE = -1


class Picks(NamedTuple):
    """Cycles count from the end at which the pass begins."""

    order: Row  # from the top
    cycle: Row  # by instruction, as are the next six
    previous: Row  # its cycle in the pass before
    height: Row
    operands: Row  # when they arrive
    waiting: Row  # for so many predecessors
    released: Row  # after so many picks
    key: Row  # its urgency, negated
    ready: Table  # by kind, as are the next three: the most urgent first
    ready_count: Row
    candidate: Row  # or `NONE`
    start: Row  # the cycle at which that could issue
    queue_left: Row  # by queue: the cycles of work not yet picked


class Kept(NamedTuple):
    """What outlasts a pass."""

    best: Row
    reference: Row
    reference_peak: Row  # by limit


class Workspace(NamedTuple):
    top: Graph
    bottom: Graph
    ranges: Ranges
    pressure: Pressure
    machine: State
    picks: Picks
    kept: Kept


class Pass(NamedTuple):
    graph: Graph
    ranges: Ranges
    pressure: Pressure
    machine: State
    picks: Picks
    rule: Row
    guarded: bool  # by its reference


class Moment(NamedTuple):
    """Where a pass stands between two picks."""

    step: int
    front: int  # the first place in the reference that is not yet picked
    now: int  # when the last pick issued
    port_free: int
    last_kind: int
    issue_left: int  # cycles of work not yet picked, as is the next
    matrix_left: int


def workspace_of(region: Region) -> Workspace:
    """For a region with at least one instruction."""
    flow, ranges = flow_of(region), ranges_of(region)
    size, kinds = region.size, len(flow.gap)
    picks = Picks(
        order=[0] * size,
        cycle=[0] * size,
        previous=[0] * size,
        height=[0] * size,
        operands=[0] * size,
        waiting=[0] * size,
        released=[0] * size,
        key=[0.0] * size,
        ready=[[0] * size for _ in range(kinds)],
        ready_count=[0] * kinds,
        candidate=[0] * kinds,
        start=[0] * kinds,
        queue_left=[0] * len(flow.queues),
    )
    kept = Kept([0] * size, [0] * size, [0] * len(ranges.most))
    return Workspace(*graphs_of(region, flow), ranges, idle_pressure(ranges), idle_state(flow), picks, kept)
