"""Requests for a pattern: LLVM fills each group greedily with instructions of its kind, and orders the groups."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations, product

from heuristics.common.dag import Dag
from optsched.core.llvm_view import LlvmView
from optsched.core.region import Region

MAX_MEMBERS = 512  # the edges between groups grow with its square, so a larger request is not followed
_MATRIX, _DS, _TRANS = 8, 128, 1024  # bits of a mask
# The arguments of `iglp_opt` that repeat one pattern of masks and sizes. 1 and 2 have rules of their own.
_IGLP_PATTERNS = {0: ((_MATRIX, 1), (_DS, 2)), 3: ((_MATRIX, 1), (_TRANS, 1))}
_IGLP_REPEATS = 3  # for each matrix instruction


@dataclass
class _Group:
    mask: int
    size: int
    barrier: int | None = None  # the `sched_group_barrier` that asks for it, and takes only what is above it
    members: list[int] = field(default_factory=list)
    bits: int = 0  # the same


def follow_group_hints(dag: Dag) -> None:
    pipelines = _pipelines(dag.view)
    if not pipelines:
        return
    paths = _Paths(dag)
    for groups in pipelines:
        _fill(dag, paths, groups)
    for groups in pipelines:
        for group in reversed(groups):
            if group.barrier is not None:
                for node in group.members:
                    dag.add(node, group.barrier, "artificial")
    for groups in pipelines:
        nodes = [group.members if group.barrier is None else [group.barrier, *group.members] for group in groups]
        for (earlier, _), (_, later) in combinations([each for each in zip(groups, nodes, strict=True) if each[1]], 2):
            for after, before in product(later, earlier.members):
                dag.add(before, after, "artificial")


class FollowsHints:
    """For a strategy that calls `follow_group_hints` if its parameter `hints` is set."""

    hints: bool

    def followed_hints(self, region: Region) -> list[str]:
        view = region.llvm
        if not self.hints or view is None or not view.group_kinds:
            return []
        met = ["sched_group_barrier" if view.groups else "iglp_opt"] if _pipelines(view) else []
        return [*met, "iglp_opt"] if view.iglp is None else met  # LLVM passes over that one too


def _pipelines(view: LlvmView) -> list[list[_Group]]:
    pipelines: dict[int, list[_Group]] = defaultdict(list)
    for barrier, (mask, size, pipeline) in sorted(view.groups.items()):
        pipelines[pipeline].append(_Group(mask, size, barrier))
    members = min(len(view.cost_of), sum(group.size for group in view.groups.values()))
    if not pipelines and view.iglp is not None and (pattern := _IGLP_PATTERNS.get(view.iglp)):
        members = sum(any(kind & mask for mask, _ in pattern) for kind in view.group_kinds)
        matrix = sum(view.costs[cost].flavor == "WMMA" for cost in view.cost_of)
        pipelines[0] = [_Group(*each) for each in pattern * _IGLP_REPEATS * matrix] or [_Group(0, 0)]
    return [groups for _, groups in sorted(pipelines.items())] if members <= MAX_MEMBERS else []


def _fill(dag: Dag, paths: "_Paths", groups: list[_Group]) -> None:
    """Each instruction joins the first group with room in which it is out of order with the fewest members."""
    taken = 0
    for node, kind in enumerate(dag.view.group_kinds):
        open_to = [
            place
            for place, group in enumerate(groups)
            if kind & group.mask and len(group.members) < group.size and (group.barrier is None or node < group.barrier)
        ]
        if not open_to:
            continue
        best: tuple[int, _Group, int, int] | None = None
        above, below, earlier, later, eligible = paths.above[node], paths.below[node], 0, taken, set(open_to)
        for place, group in enumerate(groups[: open_to[-1] + 1]):
            later &= ~group.bits
            if place in eligible:
                missed = (earlier & below | later & above).bit_count()
                if best is None or missed < best[0]:
                    best = missed, group, above, later & ~above
                if not missed:
                    break
            earlier |= group.bits
            for each in group.members:
                if not below >> each & 1:
                    above |= paths.above[each] | 1 << each
        assert best
        best[1].members.append(node)
        best[1].bits |= 1 << node
        if not paths.pinned and taken & ~best[1].bits:
            paths.pin(node, above=best[2], successors=best[3])
        taken |= 1 << node


class _Paths:
    """Each node's ancestors and descendants as bits. Of the choices made so far, LLVM 24 allows only for the first."""

    def __init__(self, dag: Dag) -> None:
        self.pinned = False
        self.above, self.below = dag.ancestors(), dag.descendants()

    def pin(self, node: int, above: int, successors: int) -> None:
        self.pinned = True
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
