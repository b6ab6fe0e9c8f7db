"""The default strategy's accounts of resources and latency, and the policy that it draws from them."""

import heapq
from collections import defaultdict
from typing import NamedTuple

from heuristics.common.dag import DATA, Dag
from heuristics.common.side import Side
from optsched.core.region import Region

ISSUE = ""  # the issue port, which a policy never names
_RESOURCES = (ISSUE, "branch", "export", "lgkm", "rc", "salu", "trans", "valu", "vmem", "xdl")  # ties go to the first


class Policy(NamedTuple):
    reduce_latency: bool = False
    avoid: str = ISSUE
    demand: str = ISSUE


class BalancedSide(Side):
    """`behind_path` is the longest latency from this side's end to a node, and `ahead_path` from there on."""

    def __init__(self, dag: Dag, top: bool, scheduled: list[bool], capacity: int, paths: list[list[int]]) -> None:
        super().__init__(dag, top, scheduled, capacity)
        self.behind_path, self.ahead_path = paths if top else reversed(paths)
        self.used: dict[str, int] = defaultdict(int)
        self.outside = dict.fromkeys(_RESOURCES, 0)  # the load of all that this side has not placed
        for cost in dag.costs:
            self.outside[ISSUE] += cost.micro_ops
            for resource, cycles in cost.resources.items():
                self.outside[resource] = self.outside.get(resource, 0) + cycles
        self.critical = ISSUE
        self.expected = self.dependent = 0
        self.cluster: int | None = None
        self._longest: list[tuple[int, int]] = []  # a heap of the queued nodes, by the path ahead

    @property
    def latency(self) -> int:
        return max(self.expected, self.clock)

    def advance(self, cycle: int) -> None:
        self.dependent = max(0, self.dependent - (cycle - self.clock))
        super().advance(cycle)

    def release(self, node: int) -> None:
        heapq.heappush(self._longest, (-self.ahead_path[node], node))
        super().release(node)

    def issue(self, node: int, cycle: int) -> None:
        cost, used = self.dag.costs[node], self.used
        used[ISSUE] += cost.micro_ops
        self.outside[ISSUE] -= cost.micro_ops
        if used[ISSUE] > used[self.critical]:
            self.critical = ISSUE
        for resource, cycles in cost.resources.items():
            used[resource] += cycles
            self.outside[resource] -= cycles
            if used[resource] > used[self.critical]:
                self.critical = resource
        self.expected = max(self.expected, self.behind_path[node])
        self.dependent = max(self.dependent, self.ahead_path[node])
        self.cluster = self.dag.cluster.get(node)

    def policy(self, critical_path: int) -> Policy:
        while self.scheduled[self._longest[0][1]]:
            heapq.heappop(self._longest)
        remaining = max(self.dependent, -self._longest[0][0])
        busiest = max(self.outside, key=self.outside.__getitem__)
        binding = self.outside[busiest] > remaining + 1
        reduce_latency = not binding and self.clock > 0 and self.clock + remaining > critical_path
        if busiest == self.critical:
            return Policy(reduce_latency)
        limited = self.used[self.critical] > self.latency
        return Policy(reduce_latency, self.critical if limited else ISSUE, busiest if binding else ISSUE)


def lead_with_deepest(dag: Dag, depths: list[int]) -> None:
    """Puts each node's deepest data predecessor first, which is the order that the bottom releases them in."""
    for links in dag.predecessors:
        data = [place for place, link in enumerate(links) if link.kind in DATA]
        if len(data) > 1:
            deepest = max([0, *data], key=lambda place: depths[links[place].node])
            links[0], links[deepest] = links[deepest], links[0]


def is_latency_bound_loop(region: Region, dag: Dag, depths: list[int], heights: list[int], critical_path: int) -> bool:
    """Whether one iteration is longer than the longest path from a register's value to its next."""
    if not dag.view.self_loop:
        return False
    values, cyclic = region.values, 0
    live_out = {value.name for value in values if value.live_out}
    readers: dict[str, list[int]] = defaultdict(list)  # of what the last iteration left
    last_writer: dict[str, int] = {}
    for node, instruction in enumerate(region.instructions):
        written = {values[each].name for each in instruction.defs}
        for name in {values[each].name for each in instruction.uses} - written:
            if name not in last_writer:
                readers[name].append(node)
        last_writer.update(dict.fromkeys(written, node))
    for name in live_out & last_writer.keys():
        writer = last_writer[name]
        for reader in readers[name]:
            slack = min(depths[writer] - depths[reader], heights[reader] - heights[writer])
            cyclic = max(cyclic, dag.costs[writer].latency + slack)
    issue = sum(cost.micro_ops for cost in dag.costs)
    return 0 < cyclic < critical_path and critical_path * issue > max(cyclic, issue)
