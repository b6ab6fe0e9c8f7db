"""`sched_group_barrier`: LLVM fills each group greedily with instructions of its kind, and orders the groups."""

from collections import defaultdict
from itertools import combinations, product

from heuristics.common.dag import Dag

MAX_MEMBERS = 512  # the edges between groups grow with its square, so a larger request is not followed


def follow_group_hints(dag: Dag) -> None:
    pipelines: dict[int, list[int]] = defaultdict(list)
    for barrier, group in sorted(dag.view.groups.items()):
        pipelines[group.pipeline].append(barrier)
    if not pipelines or min(dag.size, sum(group.size for group in dag.view.groups.values())) > MAX_MEMBERS:
        return
    paths = _Paths(dag)
    filled = [_fill(dag, paths, barriers) for _, barriers in sorted(pipelines.items())]
    for members in filled:
        for barrier, nodes in reversed(members.items()):
            for node in nodes:
                dag.add(node, barrier, "artificial")
    for members in filled:
        for (_, earlier), (barrier, later) in combinations(members.items(), 2):
            for after, before in product([barrier, *later], earlier):
                dag.add(before, after, "artificial")


def _fill(dag: Dag, paths: "_Paths", barriers: list[int]) -> dict[int, list[int]]:
    """Each instruction joins the first group with room in which it is out of order with the fewest members."""
    members: dict[int, list[int]] = {barrier: [] for barrier in barriers}
    for node, kind in enumerate(dag.view.group_kinds):
        best: tuple[int, int, int, int] | None = None
        above, earlier, later = paths.above[node], 0, sum(1 << each for nodes in members.values() for each in nodes)
        for barrier, nodes in members.items():
            group, own = dag.view.groups[barrier], sum(1 << each for each in nodes)
            later &= ~own
            if node < barrier and kind & group.mask and len(nodes) < group.size:
                missed = (earlier & paths.below[node] | later & above).bit_count()
                if best is None or missed < best[0]:
                    best = missed, barrier, above, later & ~above
            earlier |= own
            for each in nodes:
                if not paths.below[node] >> each & 1:
                    above |= paths.above[each] | 1 << each
        if best:
            members[best[1]].append(node)
            paths.pin(node, above=best[2], successors=best[3])
    return members


class _Paths:
    """Each node's ancestors and descendants as bits, with the order of the members chosen so far."""

    def __init__(self, dag: Dag) -> None:
        self.above, self.below = [0] * (dag.size + 1), [0] * (dag.size + 1)
        for reach, nodes, links in (
            (self.above, dag.sorted, dag.predecessors),
            (self.below, dag.sorted[::-1], dag.successors),
        ):
            for node in nodes:
                for other, _, _ in links[node]:
                    reach[node] |= reach[other] | 1 << other

    def pin(self, node: int, above: int, successors: int) -> None:
        below = self.below[node] | successors
        for each in _bits(successors):
            below |= self.below[each]
        above, below = above | 1 << node, below | 1 << node
        for each in _bits(above):
            self.below[each] |= below & ~(1 << each)
        for each in _bits(below):
            self.above[each] |= above & ~(1 << each)


def _bits(mask: int) -> list[int]:
    return [place for place, bit in enumerate(f"{mask:b}"[::-1]) if bit == "1"]
