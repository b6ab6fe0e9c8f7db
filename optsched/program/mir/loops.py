"""What one iteration of a single-block loop leaves for the next."""

from collections.abc import Iterable, Sequence

from optsched.core.region import CarriedEdge, Edge, Loop
from optsched.machine import Machine
from optsched.program.mir.node import Node

MAX_SCALAR_EXTRAS = 6  # instructions of a loop, outside its one real region, that are charged to the branch


def branch_cycles(body: Sequence[Node], others: Sequence[Node], machine: Machine) -> int | None:
    """The cost of the back edge with the loop's other instructions, or None if those are too much to fold into it.

    They may be a few scalar ones that read nothing slow, such as a priority change, or the counter and its test.
    """
    extras = [node for node in others if not node.cost.is_branch and not node.cost.is_marker]
    slow = {each.register for node in body if node.instruction.effects.loads for each in node.instruction.writes}
    for node in extras:
        extra = node.instruction
        waits = extra.effects.barrier and "terminator" not in extra.traits and "SETPRIO" not in extra.name
        if waits or node.cost.timing.slot != "salu" or any(each.register in slow for each in extra.reads):
            return None
    if len(extras) > MAX_SCALAR_EXTRAS or any(
        each.cost.is_marker and each.instruction.effects.barrier for each in others
    ):
        return None
    return machine.branch + sum(node.cost.timing.issue for node in extras)


def make_loop(nodes: Sequence[Node], edges: Sequence[Edge], carried: Iterable[CarriedEdge], branch: int) -> Loop:
    """With the carried edges that some order can make binding."""
    head, tail = _longest_paths(nodes, edges)

    def matters(edge: CarriedEdge) -> bool:
        # A memory operation's edge stays even if it is slack, since a saved region may be given a slower memory.
        in_flight = edge.kind == "data" and bool(nodes[edge.before].instruction.effects.space)
        return in_flight or edge.latency > tail[edge.before] + branch + head[edge.after]

    return Loop(tuple(filter(matters, carried)), branch)


def _longest_paths(nodes: Sequence[Node], edges: Sequence[Edge]) -> tuple[list[int], list[int]]:
    """The cycles that must pass before each instruction issues, and from then until the body has issued."""
    head, tail = [0] * len(nodes), [node.cost.timing.issue for node in nodes]
    for before, after, _, latency in edges:  # sorted by `before`
        head[after] = max(head[after], head[before] + latency)
    for before, after, _, latency in reversed(edges):
        tail[before] = max(tail[before], latency + tail[after])
    return head, tail
