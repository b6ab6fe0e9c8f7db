"""What LLVM does to the graph before a strategy sees it: clusters, fused pairs and the latency of barriers."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import islice

from heuristics.common.dag import DATA, WEAK, Dag, Link
from optsched.core.llvm_view import Access, Flavor
from optsched.core.region import Region

# Above this many accesses times instructions, LLVM groups accesses by a predecessor and tests no paths.
_QUICK_CLUSTERING = 1_001_000
_REUSES = ("anti", "output")
_LEAVES_COPIES = re.compile(r"S_WAIT_(TENSOR|ASYNC)CNT [1-9]")


def cluster_accesses(dag: Dag, most_dwords: int) -> None:
    """Ties neighbouring loads together, and then neighbouring stores."""
    for loads in (True, False):
        costs = dag.costs
        nodes = [node for node in dag.view.accesses if (costs[node].may_load if loads else costs[node].may_store)]
        nodes.sort(key=lambda node: (*dag.view.accesses[node][:2], node))
        quick = len(nodes) * dag.size >= _QUICK_CLUSTERING
        groups = defaultdict(list)
        for node in nodes:
            groups[_chain_predecessor(dag, node, loads) if quick else 0].append(node)
        for group in groups.values():
            _cluster_group(dag, group, loads, quick, most_dwords)


def _chain_predecessor(dag: Dag, node: int, loads: bool) -> int:
    chained = (link.node for link in dag.predecessors[node] if link.kind not in (*DATA, "artificial"))
    return next((other for other in chained if loads or dag.costs[other].may_store), dag.exit)


def _cluster_group(dag: Dag, nodes: list[int], loads: bool, quick: bool, most_dwords: int) -> None:
    accesses = dag.view.accesses
    joined: dict[int, tuple[int, int]] = {}  # the accesses and bytes of the cluster that ends at a node
    later = Counter(base for node in nodes for base in _bases(accesses[node]))
    for place, node in enumerate(nodes):
        later.subtract(_bases(accesses[node]))
        if not any(later[base] for base in _bases(accesses[node])):
            continue
        free = (other for other in islice(nodes, place + 1, None) if other not in joined)
        partner = next((n for n in free if quick or not (dag.reaches(node, n) or dag.reaches(n, node))), None)
        if partner is None or _bases(accesses[node]).isdisjoint(_bases(accesses[partner])):
            continue
        count, size = joined.get(node, (1, accesses[node].size))
        count, size = count + 1, size + accesses[partner].size
        first, second = sorted((node, partner))
        if (size // count + 3) // 4 * count > most_dwords or not dag.add(first, second, WEAK):
            continue
        joined[partner] = count, size
        dag.cluster[partner] = dag.cluster[node] = dag.cluster[node] if count > 2 else node
        for other, _, _ in tuple(dag.successors[first] if loads else dag.predecessors[second]):
            before, after = (second, other) if loads else (other, first)
            dag.add(before, after, "artificial")


def _bases(access: Access) -> set[tuple[str, int]]:
    return {("operand", access.first), ("pointer", access.pointer)} - {("pointer", 0)}


def fuse_pairs(dag: Dag) -> None:
    """Keeps the writer of a carry or a condition next to its first reader."""
    for second, first in sorted(dag.view.fused.items()):
        neighbours = (*dag.successors[first], *dag.predecessors[first], *dag.predecessors[second])
        if any(link.kind == WEAK for link in neighbours) or not dag.add(first, second, WEAK):
            continue
        dag.cluster[first] = dag.cluster[second] = first
        for link in tuple(dag.successors[first]):
            if link.node == second:
                dag.set_latency(first, link, 0)
            elif link.node != dag.exit and link.kind not in _REUSES:
                dag.add(second, link.node, "artificial")
        for link in tuple(dag.predecessors[second]):
            if link.kind not in (WEAK, *_REUSES):
                dag.add(link.node, first, "artificial")


def delay_barriers(dag: Dag, region: Region, signal_latency: int) -> None:
    """Makes a fence wait for the loads before it, and a barrier's wait for its signal."""
    if dag.view.group_kinds:  # a request for a pattern switches the other mutations off
        return
    _spare_latest_copies(dag, region)
    fences, instructions = set(dag.view.waiting_fences), region.instructions
    for before, cost in enumerate(dag.costs):
        signal = instructions[before].op.startswith("S_BARRIER_SIGNAL")
        if not signal and not (fences and cost.may_load and not cost.may_store):
            continue
        for link in tuple(dag.successors[before]):
            if signal and link.node != dag.exit and instructions[link.node].op == "S_BARRIER_WAIT":
                dag.set_latency(before, link, link.latency + signal_latency)
            elif not signal and link.node in fences and link.kind == "barrier":
                dag.set_latency(before, link, link.latency + cost.latency)


def _spare_latest_copies(dag: Dag, region: Region) -> None:
    """A wait that leaves some asynchronous copies in flight does not wait for the last one."""
    for wait, instruction in enumerate(region.instructions):
        if _LEAVES_COPIES.match(instruction.text):
            for before, kind, latency in tuple(dag.predecessors[wait]):
                if kind == "physical":
                    dag.set_latency(before, Link(wait, kind, latency), 1)


def lengthen_latencies(dag: Dag, extra: Mapping[Flavor, int], fences_wait_for_lds: bool) -> None:
    """Adds cycles to the results of some flavors, except from one matrix instruction to the next."""
    flavors = [*(cost.flavor for cost in dag.costs), None]
    for before, cost in enumerate(dag.costs):
        added, waited_for = extra.get(cost.flavor, 0), fences_wait_for_lds and cost.flavor == "DS"
        if not (added or waited_for):
            continue
        for link in tuple(dag.successors[before]):
            if waited_for and flavors[link.node] == "Fence":
                dag.set_latency(before, link, max(link.latency, cost.latency + added))
            elif (link.kind in DATA or link.node == dag.exit) and not cost.flavor == flavors[link.node] == "WMMA":
                dag.set_latency(before, link, link.latency + added)
