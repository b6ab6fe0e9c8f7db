"""A region's DAG twice over: as LLVM builds it, and with the chosen machine's latencies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from optsched.core.llvm_view import Dependence, DependenceKind
from optsched.core.region import Edge, EdgeKind
from optsched.formats.mir.registers import Footprint
from optsched.formats.mir.syntax import RegisterClass
from optsched.machine import Machine
from optsched.program.mir.alias import Aliasing
from optsched.program.mir.hints import hint_links
from optsched.program.mir.memory_links import MemoryLinker
from optsched.program.mir.node import Link, Node, file_of, via
from optsched.program.mir.register_links import RegisterLinker

_EDGE_KINDS: dict[DependenceKind, EdgeKind] = {"data": "data", "physical": "data", "anti": "anti", "output": "output"}
_COUNTERS = ("$asynccnt", "$tensorcnt")  # these only keep order; the waits are found by counting


def find_links(nodes: Sequence[Node], closing: Footprint, live_out: Iterable[str], aliasing: Aliasing) -> list[Link]:
    """Every link in the order that LLVM adds them. The exit node is numbered after the last instruction."""
    registers, memory = RegisterLinker(nodes), MemoryLinker(aliasing)
    exit_node = len(nodes)
    registers.close_with(exit_node, closing, live_out)
    links: list[Link] = []
    for index in reversed(range(exit_node)):
        node = nodes[index]
        found = registers.links_from(index, node.footprint)
        links += found
        slow = node.believed.llvm.latency > 1 and not any(link.kind in ("data", "physical") for link in found)
        if slow and (_may_load(node) or any(each.lanes for each in node.footprint.writes)):
            links.append(Link(index, exit_node, "artificial"))
        links += memory.links_from(index, node)
    return [*links, *hint_links(nodes)]


def _may_load(node: Node) -> bool:
    return node.effects.loads or (node.effects.barrier and node.believed.may_load)


def llvm_edges(
    links: Iterable[Link], nodes: Sequence[Node], classes: Mapping[str, RegisterClass], machine: Machine
) -> list[Dependence]:
    """Parallel edges stay apart, one for each kind and register."""
    latencies: dict[tuple[int, int, DependenceKind, str], int] = {}
    for link in links:
        key = (link.before, link.after, link.kind, link.later.register if link.later else "")
        latencies[key] = max(latencies.get(key, 0), _llvm_latency(link, nodes, classes, machine))
    return [Dependence(before, after, kind, latency) for (before, after, kind, _), latency in latencies.items()]


def _llvm_latency(link: Link, nodes: Sequence[Node], classes: Mapping[str, RegisterClass], machine: Machine) -> int:
    before, kind = nodes[link.before], link.kind
    if kind in ("anti", "output"):
        return int(kind == "output")
    if kind in ("barrier", "memory"):
        later = nodes[link.after]
        return int(before.effects.stores and _may_load(later) and (kind == "barrier" or not later.effects.stores))
    latency = before.believed.llvm.latency
    if link.earlier is None:
        return latency - 1 if link.after == len(nodes) else 0
    if link.earlier.register in _COUNTERS:
        return latency if before.effects.dma and link.after < len(nodes) and nodes[link.after].believed.is_wait else 1
    if link.earlier is not before.footprint.writes[0].operand:
        # Of second results, a carry is costed as a scalar instruction, and an implicit one is not in the model.
        if before.believed.is_valu and file_of(link.earlier, classes) == "sgpr":
            latency = machine.llvm.opcode("S_MOV_B32").llvm.latency
        elif link.earlier.implicit and not before.instruction.members:
            latency = 1
    if link.after == len(nodes):
        return latency
    after = nodes[link.after]
    return latency + (after.believed.llvm.read_advance if via(link, before, after, classes) == "first" else 0)


def timed_edges(
    links: Iterable[Link], nodes: Sequence[Node], classes: Mapping[str, RegisterClass], machine: Machine
) -> Iterator[Edge]:
    for link in links:
        if link.after < len(nodes) and not link.implied:
            before, after = nodes[link.before], nodes[link.after]
            if link.later and link.later.register in _COUNTERS:
                yield Edge(link.before, link.after, "order", 0)
            else:
                kind = _EDGE_KINDS.get(link.kind, "order")
                latency = machine.edge_latency(before.cost, after.cost, kind, via(link, before, after, classes))
                yield Edge(link.before, link.after, kind, latency)


def strongest(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    """One edge for each pair: the longest, and of equals a data edge, whose latency another machine would change."""
    best: dict[tuple[int, int], Edge] = {}
    for edge in edges:
        rival = best.setdefault(edge[:2], edge)
        if (edge.latency, edge.kind == "data") > (rival.latency, rival.kind == "data"):
            best[edge[:2]] = edge
    return tuple(sorted(best.values()))
