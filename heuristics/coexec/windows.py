"""Coexec's hazard recognizer: the last matrix instruction's window, and the shadows of slow VALU instructions."""

from heuristics.coexec.hardware import Usage, spacing, usage_of
from heuristics.coexec.settings import CoexecSettings
from heuristics.common.dag import Dag
from heuristics.common.side import Side
from optsched.core.llvm_view import Cost, Flavor
from optsched.core.region import Region
from optsched.isa import has_feature

_CLASSES: dict[Flavor, str] = {
    "WMMA": "matrix",
    "SingleCycleVALU": "valu",
    "MultiCycleVALU": "valu",
    "DMA": "valu",
    "TRANS": "trans",
    "DS": "ds",
    "VMEM": "vmem",
    "SMEM": "smem",
    "SALU": "salu",
    "Fence": "salu",
    "Other": "control",
}
_VALU = ("SingleCycleVALU", "MultiCycleVALU")
_OPEN_WINDOW = 9  # the stages of a matrix instruction that has no table of its own

# gfx1250's preferred (+) and avoided (-) flavors by stage, keyed by the stages that admit VALU.
_OFF_VALU = "+TRANS -DS -SALU -VMEM"
_ONE, _NEXT = "+SingleCycleVALU", "+WMMA"
_PREFERENCES = {
    "000100": ("", "+DS", "-DS", _ONE, _NEXT, _NEXT),
    "001100110": ("", "-DS", _ONE, _OFF_VALU, "+DS", "-DS", _ONE, "+TRANS", _NEXT),
    "0001001100": ("", "+DS", "-DS", _OFF_VALU, "+DS", "-DS", _ONE, "+TRANS", _NEXT, _NEXT),
    "0001010100": ("", "+DS", "-DS", _OFF_VALU, "-DS", _OFF_VALU, "-DS", "+TRANS", _NEXT, _NEXT),
}
_SCALED = {"000100": {3: _NEXT}, "0001001100": {6: f"{_ONE} -TRANS", 7: _NEXT}, "0001010100": {7: _NEXT}}


class WindowedSide(Side):
    """The top of a region, where a node is also blocked by windows and shadows in the latest revision."""

    def __init__(self, region: Region, dag: Dag, settings: CoexecSettings) -> None:
        super().__init__(dag, True, [False] * (dag.size + 1), settings.available_limit)
        self.region, self.measured = region, has_feature(region.target, "measured_spacing")
        self._wmma_passes_trans = has_feature(region.target, "wmma_passes_trans")
        has_tables = has_feature(region.target, "coexec_windows") or any(cost.window for cost in dag.view.costs)
        self.windows = settings.revision == "latest" and has_tables
        self.issued = [0] * dag.size
        self._opener: int | None = None
        self._trans_shadow = self._valu_shadow_end = -1
        # Nodes of one kind always wait alike, so each kind is named by its first node.
        self.usages = usages = [usage_of(region, dag, node) for node in range(dag.size)]
        first: dict[tuple[int, str, Usage], int] = {}
        self.kind = [first.setdefault((dag.view.cost_of[n], self._class(n), usages[n]), n) for n in range(dag.size)]
        self._classes = {kind: slot for (_, slot, _), kind in first.items()}
        kinds = list(self._classes) if self.measured else []
        self._spacings = {
            a: {b: gap for b in kinds if (gap := spacing(settings, usages[a], usages[b]))} for a in self._classes
        }
        self._free_from = dict.fromkeys(self._classes, 0)
        self._waits: dict[int, int] | None = None

    def waits(self) -> dict[int, int]:
        """For each kind of node, the cycles that the matrix unit, a spacing, the window or a shadow would hold it."""
        if self._waits is None:
            self._waits = {
                kind: max(
                    self.issue_stall(kind),
                    self._free_from[kind] - self.clock,
                    self._hazard(kind, slot) if self.windows and slot else 0,
                )
                for kind, slot in self._classes.items()
            }
        return self._waits

    def distance(self, earlier: int, later: int) -> int:
        """How long after one node another could issue, windows aside."""
        held = self.hold[earlier] if self.hold[later] else 0
        return max(self.dag.costs[earlier].micro_ops, held, self._spacings[self.kind[earlier]].get(self.kind[later], 0))

    def blocked(self, nodes: list[int]) -> set[int]:
        waits, kind = self.waits(), self.kind
        return {node for node in nodes if waits[kind[node]]} if any(waits.values()) else set()

    def advance(self, cycle: int) -> None:
        super().advance(cycle)
        self._waits = None

    def issue(self, node: int, cycle: int) -> None:
        cost = self.dag.costs[node]
        self.issued[node], self._waits = cycle, None
        for kind, gap in self._spacings[self.kind[node]].items():
            self._free_from[kind] = max(self._free_from[kind], cycle + gap)
        if cost.flavor == "WMMA":
            self._opener = node
        elif cost.flavor == "TRANS":
            self._trans_shadow = cycle + 1
        elif cost.flavor in _VALU:
            self._valu_shadow_end = max(self._valu_shadow_end, cycle + _repeat_rate(cost))

    def preference(self, flavor: Flavor, stall: int) -> tuple[bool, bool]:
        """Whether the flavor is avoided at the stage where it would issue, and whether it is not preferred there."""
        wishes = ""
        if self._opener is not None:
            pattern = self.dag.costs[self._opener].window.get("valu", "")
            stages = dict(enumerate(_PREFERENCES.get(pattern, ())))
            if "SCALE" in self.region.instructions[self._opener].op:
                stages |= _SCALED.get(pattern, {})
            wishes = stages.get(self.clock + stall - self.issued[self._opener], "")
        return f"-{flavor}" in wishes.split(), f"+{flavor}" not in wishes.split()

    def _class(self, node: int) -> str:
        if self.region.instructions[node].op == "BUNDLE":
            return ""
        return _CLASSES[self.dag.costs[node].flavor] if self.region.llvm else self.region.timings[node].slot

    def _hazard(self, node: int, slot: str) -> int:
        cost, stages, stage, is_open = self.dag.costs[node], "", 0, False
        if self._opener is not None:
            window, stage = self.dag.costs[self._opener].window, self.clock - self.issued[self._opener]
            stages, is_open = window.get(slot, ""), stage < max(map(len, window.values()), default=_OPEN_WINDOW)
        wait = _until_admitted(stages, stage)
        vector = cost.flavor in (*_VALU, "TRANS", "WMMA")
        if vector and self.clock == self._trans_shadow:
            is_wmma = cost.flavor == "WMMA" and self._wmma_passes_trans
            if is_open:
                wait = max(wait, 1 + _until_admitted(stages, stage + 1))
            elif cost.flavor == "TRANS" or (_repeat_rate(cost) > 1 and not is_wmma):
                wait = max(wait, 1)
        return max(wait, self._valu_shadow_end - self.clock) if vector or cost.flavor == "DMA" else wait


def _repeat_rate(cost: Cost) -> int:
    return max(cost.resources.values(), default=0)


def _until_admitted(stages: str, stage: int) -> int:
    return len(stages[stage:]) - len(stages[stage:].lstrip("0"))
