"""A region as flat rows, as a pass sees it from the top or from the bottom."""

from typing import NamedTuple

from heuristics.learned.rows import Row, Table, flattened
from heuristics.learned.rule import CLASSES
from optsched.core.region import Region
from optsched.timing.issue import HOLDS, SHARERS, Flow

_CLASS_OF_SLOT = {"ds": "lds", "vmem": "memory", "none": "marker"}
Links = list[list[tuple[int, int, bool]]]  # by instruction: the other end, the latency, and `from_turn`


class Graph(NamedTuple):
    """Seen from the bottom, time runs backwards, and every edge and hazard is turned round.

    Instructions that use the machine alike share a kind. The first four rows are those of a `Flow`.
    """

    kind: Row
    gap: Table
    holes: Table
    queues: Table
    upward: bool
    class_of: Row  # by kind, as are the next four: its place in `CLASSES`
    issue_cycles: Row
    matrix_cycles: Row
    queue_of: Row  # -1 for none
    queue_cycles: Row  # with those of the waves that share the queue
    first_edge: Row  # instruction i's edges to those that follow it are first_edge[i] up to first_edge[i + 1]
    after: Row
    latency: Row
    from_turn: Row  # whether the latency counts from the instruction's turn in its queue
    predecessors: Row  # how many
    carried: Table  # rows of before, after, latency, distance


def graphs_of(region: Region, flow: Flow) -> tuple[Graph, Graph]:
    """From the top, and from the bottom."""
    examples = dict(zip(flow.kind, region.timings, strict=True))
    kinds = [examples[kind] for kind in range(len(examples))]
    slots = [_CLASS_OF_SLOT.get(each.slot, each.slot) for each in kinds]
    queues: Table = flow.queues
    queue_of = [
        next((number for number, queue in enumerate(queues) if queue[HOLDS + kind]), -1) for kind in range(len(kinds))
    ]
    by_kind = (
        [CLASSES.index(slot if slot in CLASSES else "scalar") for slot in slots],
        [each.issue for each in kinds],
        [each.matrix_cycles for each in kinds],
        queue_of,
        [queues[at][HOLDS + kind] * queues[at][SHARERS] if at >= 0 else 0 for kind, at in enumerate(queue_of)],
    )
    downward, upward = _links(region.size, flow)
    carried = [[before % region.size, after, latency, distance] for before, after, latency, distance in flow.carried]
    turned = [[after, before, latency, distance] for before, after, latency, distance in carried]
    gap, holes = ([list(column) for column in zip(*table, strict=True)] for table in (flow.gap, flow.holes))
    return (
        Graph(flow.kind, flow.gap, flow.holes, queues, False, *by_kind, *_edge_rows(downward, upward), carried),
        Graph(flow.kind, gap, holes, queues, True, *by_kind, *_edge_rows(upward, downward), turned),
    )


def _links(size: int, flow: Flow) -> tuple[Links, Links]:
    """Downward and upward. Of the edges between two instructions, the longest stands for all."""
    downward: Links = [[] for _ in range(size)]
    upward: Links = [[] for _ in range(size)]
    for after in range(size):
        longest: dict[int, tuple[int, int]] = {}
        for edge in range(flow.first_edge[after], flow.first_edge[after + 1]):
            from_turn, before = divmod(flow.before[edge], size)
            longest[before] = max(longest.get(before, (0, 0)), (flow.latency[edge], from_turn))
        for before, (latency, from_turn) in longest.items():
            downward[before].append((after, latency, from_turn > 0))
            upward[after].append((before, latency, False))
    return downward, upward


def _edge_rows(leaving: Links, entering: Links) -> tuple[Row, Row, Row, Row, Row]:
    first_edge, edges = flattened(leaving)
    after, latency, from_turn = ([edge[column] for edge in edges] for column in range(3))
    return first_edge, after, latency, from_turn, list(map(len, entering))
