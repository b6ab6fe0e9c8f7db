"""Coexec's hardware units: one for each flavor, with the work that it has left and the nodes that it wants next."""

from collections import defaultdict
from typing import get_args

from heuristics.coexec.settings import CoexecSettings
from heuristics.common.dag import Dag
from optsched.core.llvm_view import Cost, Flavor
from optsched.core.region import Region

FLAVORS: tuple[Flavor, ...] = get_args(Flavor)
_FIRST_FENCES = ("ATOMIC_FENCE", "S_WAIT_ASYNCCNT", "S_WAIT_TENSORCNT", "S_BARRIER_WAIT", "S_BARRIER_SIGNAL_IMM")
_BEFORE_LATEST: dict[Flavor, Flavor] = {"SMEM": "Other", "MultiCycleVALU": "SingleCycleVALU", "Fence": "SALU"}


class Unit:
    def __init__(self, flavor: Flavor, costs: dict[int, int], depths: list[int], buffer: int) -> None:
        self.flavor, self.costs, self.buffer = flavor, costs, buffer
        self.members = len(costs)
        self.total = sum(costs.values()) // buffer
        self.drain = sum(costs.values()) // len(costs)
        self.history: list[int] = []
        self.by_depth = sorted(costs, key=lambda node: (-depths[node], -node))  # the next to be wanted is last
        self._depths = depths
        self.priority: dict[int, None] = {}
        self._done: set[int] = set()
        self._refill()

    def take(self, node: int) -> None:
        if self.total == 0:  # LLVM freezes the unit
            return
        self.history.append(node)
        self._done.add(node)
        self.members -= 1
        self.priority.pop(node, None)
        if len(self.history) % self.buffer == 0:
            self.total = max(0, self.total - self.costs[node])
        if not self.priority:
            self._refill()

    def _refill(self) -> None:
        while self.by_depth and self.by_depth[-1] in self._done:
            self.by_depth.pop()
        for node in reversed(self.by_depth):
            if self._depths[node] > self._depths[self.by_depth[-1]]:
                break
            if node not in self._done:
                self.priority[node] = None


class Units:
    """`left` counts each node's unscheduled predecessors, as the side keeps it."""

    def __init__(
        self, region: Region, dag: Dag, left: list[int], scheduled: list[bool], settings: CoexecSettings
    ) -> None:
        self.dag, self.left, self.scheduled, self.settings = dag, left, scheduled, settings
        latest = settings.revision == "latest"
        self.flavor = [
            cost.flavor if latest or each.op in _FIRST_FENCES else _BEFORE_LATEST.get(cost.flavor, cost.flavor)
            for each, cost in zip(region.instructions, dag.costs, strict=True)
        ]
        costs: dict[Flavor, dict[int, int]] = defaultdict(dict)
        for node, cost in enumerate(dag.costs):
            costs[self.flavor[node]][node] = self._cycles(cost)
        depths, buffers = dag.depths(), {"DS": settings.ds_buffer} if latest else {}
        self.units = {flavor: Unit(flavor, each, depths, buffers.get(flavor, 1)) for flavor, each in costs.items()}
        self._enablers: dict[int, set[int]] = {}

    def ranked(self) -> list[Unit]:
        producers, sign = self.settings.window_producers, 1 if self.settings.fewer_members_first else -1
        return sorted(
            self.units.values(),
            key=lambda unit: (
                unit.flavor not in producers,
                -unit.total,
                sign * unit.members,
                FLAVORS.index(unit.flavor),
            ),
        )

    def take(self, node: int) -> None:
        self.units[self.flavor[node]].take(node)
        self._enablers.pop(node, None)

    def enablers(self, unit: Unit, deep: bool) -> set[int]:
        """The nodes with a path to the unit's target: the first that it wants and that is not yet released."""
        target = next((node for node in unit.priority if self.left[node]), None)
        if target is None and deep:
            target = next((node for node in reversed(unit.by_depth) if self.left[node]), None)
        if target is None:
            return set()
        if target not in self._enablers:
            found, stack = set[int](), [target]
            while stack:
                for node, _, _ in self.dag.predecessors[stack.pop()]:
                    if node not in found and not self.scheduled[node]:
                        found.add(node)
                        stack.append(node)
            self._enablers[target] = found
        return self._enablers[target]

    def _cycles(self, cost: Cost) -> int:
        by_latency = self.settings.revision == "latest" and self.settings.memory_costs_latency
        return cost.latency if by_latency and (cost.may_load or cost.may_store) else max([0, *cost.resources.values()])
