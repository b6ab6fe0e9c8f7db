"""Coexec's main loop, and each of its rules as a key on the candidates."""

from collections.abc import Sequence
from typing import Any

from heuristics.coexec.settings import CoexecSettings
from heuristics.coexec.units import Units
from heuristics.coexec.windows import WindowedSide
from heuristics.common.dag import Dag
from heuristics.common.picks import Outcome, Rule, narrow
from heuristics.common.registers import FILES, Registers, TopTracker, in_excess
from heuristics.common.view import budget_of
from optsched.core.pressure import FILES_OF
from optsched.core.region import Region
from optsched.strategy import Pick

_MOST_WRITTEN = 32  # registers, by one instruction
Keys = Sequence[Any] | None


class CoexecScheduler:
    def __init__(self, region: Region, dag: Dag, settings: CoexecSettings, margin: int) -> None:
        self.dag, self.settings, self.latest = dag, settings, settings.revision == "latest"
        self.side = WindowedSide(region, dag, settings)
        self.units = Units(region, dag, self.side.left, self.side.scheduled, settings)
        self.flavor, self.heights = self.units.flavor, dag.heights()
        self.tracker = TopTracker(Registers(region, whole=False))
        self.limits = settings.register_limits(budget_of(region))
        self.region_limits = {limit: most - margin for limit, most in region.limits.items()}
        self.issue_left, self.matrix_left = sum(cost.micro_ops for cost in dag.costs), sum(self.side.hold)
        self.carried = self._carried_latencies() if self.latest else {}

    def run(self) -> Outcome:
        side, rules, picks = self.side, self._rules(), []
        side.start()
        for _ in range(self.dag.size):
            side.refresh()
            [node], rule = narrow(side.available + side.pending[: self.settings.pending_limit], rules)
            if node not in side.available:
                side.wait_for(node)
            side.remove(node)
            self.units.take(node)
            self.tracker.schedule(node)
            side.place(node)
            self.issue_left -= self.dag.costs[node].micro_ops
            self.matrix_left -= side.hold[node]
            picks.append(Pick(node, rule))
        return Outcome(side.sequence(), picks)

    def _rules(self) -> list[Rule]:
        enables: Rule = ("enables a critical resource", self._enables)
        named: dict[str, list[Rule]] = {
            "excess": [("register excess", self._excess)],
            "limit": [("within the register limits", self._limit)] if self.settings.keep_limits else [],
            "packed": [("packed before matrix", self._packed)] if self.settings.packed_first else [],
            "height": [("longer path ahead of it", self._height)] if self.settings.prefer_height else [],
            "path": [("keeps the critical path moving", self._path)] if self.settings.critical_path else [],
            "stall": [("smaller stall", self._stalls)],
            "memory": [("memory pipeline", self._memory)] if self.latest else [],
            "slot": [("slot preference", self._slot)] if self.latest and self.settings.slot_preferences else [],
            "resource": [
                ("critical resource", self._resource),
                (enables[0], lambda nodes: self._enables(nodes) if self.flavor[nodes[0]] == "DS" else None),
                ("first in its unit's priority list", self._listed),
            ],
            "enables": [enables],
        }
        ranked = [rule for name in self.settings.rules for rule in named[name]]
        return [("physical register", self._bias), *ranked, ("source order", lambda nodes: nodes)]

    def _bias(self, nodes: list[int]) -> Keys:
        moves, successors, exit_node = self.dag.view.physical_moves, self.dag.successors, self.dag.exit
        if moves.keys().isdisjoint(nodes):
            return None
        return [
            -self.side.bias(node, sum(link.node != exit_node for link in successors[node])) if node in moves else 0
            for node in nodes
        ]

    def _excess(self, nodes: list[int]) -> Keys:
        return in_excess(self.tracker, nodes, self.limits, self.settings.look_ahead)

    def _limit(self, nodes: list[int]) -> Keys:
        over = [0] * len(nodes)
        for limit, most in self.region_limits.items():
            files = [FILES[file] for file in FILES_OF[limit]]
            room = most - sum(self.tracker.pressure[file] for file in files)
            if room < _MOST_WRITTEN:
                changes = self.tracker.changes(nodes)
                over = [
                    sum_ + max(0, sum(changes[f][n] for f in files) - room) for n, sum_ in zip(nodes, over, strict=True)
                ]
        return over

    def _path(self, nodes: list[int]) -> Keys:
        """How long each would hold up the candidate with the longest way to go, if that is long enough to matter."""
        stalls, heights = self._stalls(nodes), self.heights
        length, _, stall, urgent = max(
            (stall + heights[n], -n, stall, n) for n, stall in zip(nodes, stalls, strict=True)
        )
        if length * 100 <= max(self.issue_left, self.matrix_left) * self.settings.path_percent:
            return None
        distances = {kind: self.side.distance(kind, urgent) for kind in set(map(self.side.kind.__getitem__, nodes))}
        return [
            0 if node == urgent else max(0, own + distances[self.side.kind[node]] - stall)
            for node, own in zip(nodes, stalls, strict=True)
        ]

    def _packed(self, nodes: list[int]) -> Keys:
        usages, waits, kind = self.side.usages, self.side.waits(), self.side.kind
        return [not usages[node].packed or waits[kind[node]] > 0 for node in nodes] if self.side.measured else None

    def _height(self, nodes: list[int]) -> Keys:
        heights, least = self.heights, max(self.issue_left, self.matrix_left) * self.settings.height_percent // 100
        return [-heights[node] if heights[node] > least else 0 for node in nodes]

    def _stalls(self, nodes: list[int]) -> list[int]:
        side = self.side
        waits, kind, ready, now = side.waits(), side.kind, side.ready, side.clock
        stalls = [ready[n] - now if ready[n] - now > waits[kind[n]] else waits[kind[n]] for n in nodes]
        if not self.latest:
            return stalls
        by_flavor, carried, flavor = self._memory_cycles(), self.carried, self.flavor
        return [
            max(stall, by_flavor.get(flavor[node], 0) - now, carried.get(node, 0) - now)
            if flavor[node] in by_flavor or node in carried
            else stall
            for node, stall in zip(nodes, stalls, strict=True)
        ]

    def _memory_cycles(self) -> dict[str, int]:
        """When the LDS buffer has room, and when a fence would find the last LDS access done."""
        lds, fences, issued = self.units.units.get("DS"), self.units.units.get("Fence"), self.side.issued
        cycles: dict[str, int] = {}
        if lds and len(lds.history) >= lds.buffer:
            cycles["DS"] = issued[lds.history[-lds.buffer]] + lds.drain
        if lds and lds.history and fences:
            last = lds.history[-1]
            if not fences.history or issued[last] >= issued[fences.history[-1]]:
                cycles["Fence"] = issued[last] + lds.costs[last]
        return cycles

    def _memory(self, nodes: list[int]) -> Keys:
        stalls = self._stalls(nodes)
        return [stall > 0 or self.flavor[n] not in ("DMA", "Fence") for n, stall in zip(nodes, stalls, strict=True)]

    def _slot(self, nodes: list[int]) -> Keys:
        stalls = self._stalls(nodes)
        return [self.side.preference(self.flavor[node], stall) for node, stall in zip(nodes, stalls, strict=True)]

    def _resource(self, nodes: list[int]) -> Keys:
        rank, flavor = {unit.flavor: place for place, unit in enumerate(self.units.ranked())}, self.flavor
        return [rank[flavor[node]] for node in nodes]

    def _listed(self, nodes: list[int]) -> Keys:
        listed = self.units.units[self.flavor[nodes[0]]].priority
        return [node if node in listed else self.dag.size for node in nodes]

    def _enables(self, nodes: list[int]) -> Keys:
        """Among those that enable the first unit that any does, the highest; and on a tie, the first in the queues."""
        deep = self.settings.deep_search and all(self.flavor[node] == "DS" for node in nodes)
        for unit in self.units.ranked():
            enablers = self.units.enablers(unit, deep and unit.flavor == "WMMA")
            if not enablers.isdisjoint(nodes):
                best = max((node for node in nodes if node in enablers), key=self.heights.__getitem__)
                return [node != best for node in nodes]
        return None

    def _carried_latencies(self) -> dict[int, int]:
        view, mode, flavor = self.dag.view, self.settings.carried_latency, [*self.flavor, "Other"]
        if mode == "automatic":
            matrix = [self.dag.successors[node] for node in range(self.dag.size) if flavor[node] == "WMMA"]
            feeds_lds = all(any(flavor[link.node] == "DS" for link in links) for links in matrix)
            mode = "fence" if view.self_loop and matrix and feeds_lds else "off"
        carried = dict(view.carried_loads) if mode == "all" else {}
        for node in range(self.dag.size):
            if mode != "off" and flavor[node] == "Fence":
                carried[node] = max(carried.get(node, 0), view.carried_fence)
        return carried
