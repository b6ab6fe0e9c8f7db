"""What one iteration of a single-block loop leaves for the next."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from optsched.core.region import CarriedEdge, Edge, Loop
from optsched.formats.mir.effects import is_terminator
from optsched.formats.mir.syntax import RegisterClass
from optsched.machine import Machine
from optsched.program.mir.dag import timed_edges
from optsched.program.mir.node import Link, Node
from optsched.program.mir.register_links import RegisterLinker

MAX_SCALAR_EXTRAS = 6  # instructions of a loop, outside its one real region, that are charged to the branch


def branch_cycles(body: Sequence[Node], others: Sequence[Node], machine: Machine) -> int | None:
    """The cost of the back edge with the loop's other instructions, or None if those are too much to fold into it.

    They may be a few scalar ones that read nothing slow, such as a priority change, or the counter and its test.
    """
    extras = [node for node in others if not node.cost.is_branch and not node.cost.is_marker]
    slow = {each.operand.register for node in body if node.effects.loads for each in node.footprint.writes}
    for node in extras:
        waits = node.effects.barrier and not is_terminator(node.instruction) and "SETPRIO" not in node.cost.name
        if (
            waits
            or node.cost.timing.slot != "salu"
            or any(each.operand.register in slow for each in node.footprint.reads)
        ):
            return None
    if len(extras) > MAX_SCALAR_EXTRAS or any(node.cost.is_marker and node.effects.barrier for node in others):
        return None
    return machine.branch + sum(node.cost.timing.issue for node in extras)


def make_loop(
    nodes: Sequence[Node],
    edges: Sequence[Edge],
    waits: Iterable[CarriedEdge],
    branch: int,
    classes: Mapping[str, RegisterClass],
    machine: Machine,
) -> Loop:
    size, twice = len(nodes), [*nodes, *nodes]
    crossing = timed_edges(_crossing_links(twice), twice, classes, machine)
    carried = [CarriedEdge(before, after - size, kind, latency, 1) for before, after, kind, latency in crossing]
    head, tail = _longest_paths(nodes, edges)
    kept: dict[tuple[int, int, int], CarriedEdge] = {}
    for edge in sorted([*carried, *waits], key=lambda each: each.latency):
        # A memory operation's edge stays even if it is slack, since a saved region may be given a slower memory.
        in_flight = edge.kind == "data" and bool(nodes[edge.before].effects.space)
        if in_flight or edge.latency > tail[edge.before] + branch + head[edge.after]:
            kept[edge.before, edge.after, edge.distance] = edge
    return Loop(tuple(sorted(kept.values())), branch)


def _crossing_links(twice: Sequence[Node]) -> Iterator[Link]:
    """The DAG fixes each lane's last writer and first readers, so these links are the same in every legal order."""
    linker, size = RegisterLinker(twice), len(twice) // 2
    for index in reversed(range(len(twice))):
        links = linker.links_from(index, twice[index].footprint)
        if index < size:
            yield from (link for link in links if link.after >= size)


def _longest_paths(nodes: Sequence[Node], edges: Sequence[Edge]) -> tuple[list[int], list[int]]:
    """The cycles that must pass before each instruction issues, and from then until the body has issued."""
    head, tail = [0] * len(nodes), [node.cost.timing.issue for node in nodes]
    for before, after, _, latency in edges:  # sorted by `before`
        head[after] = max(head[after], head[before] + latency)
    for before, after, _, latency in reversed(edges):
        tail[before] = max(tail[before], latency + tail[after])
    return head, tail
