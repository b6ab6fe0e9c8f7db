"""LLVM's `coexec`: top down, filling the slots in which other instructions run beside a matrix instruction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from heuristics.coexec_hardware import MEASURED_TARGETS
from heuristics.coexec_scheduler import CoexecScheduler
from heuristics.dag import DATA, Dag
from heuristics.groups import follow_group_hints
from heuristics.mutations import delay_barriers, lengthen_latencies
from heuristics.picks import ListStrategy, Outcome, source_order
from heuristics.registers import AGPR, SGPR, VGPR
from heuristics.revert import peaks, spill_rank, spills_no_less
from heuristics.view import budget_of
from optsched.llvm_view import Budget, Flavor
from optsched.parameters import Between, Fixed, Ranking, Subset, check_positive, check_ranking
from optsched.pressure import peak_pressure, within_limits
from optsched.region import Region

Revision = Literal["pr-184929", "latest"]
RULES = ("excess", "limit", "path", "stall", "memory", "slot", "packed", "height", "resource", "enables")
_RETRY_MARGIN = 8  # registers, doubled at each further retry
_PRODUCERS: tuple[Flavor, ...] = ("WMMA", "TRANS", "MultiCycleVALU")


@dataclass(frozen=True)
class Coexec(ListStrategy):
    """Avoids spills, then stalls, and then feeds the unit that has the most work left."""

    revision: Revision = "pr-184929"  # LLVM 24 runs the first
    rules: Annotated[tuple[str, ...], Ranking] = RULES
    window_producers: Annotated[tuple[Flavor, ...], Subset(("DS", "DMA", "VMEM", "SALU"))] = _PRODUCERS  # rank first
    fewer_members_first: bool = True
    deep_search: bool = True  # LDS accesses look past the matrix unit's priority list
    look_ahead: Annotated[int, Between(0, 64)] = 16  # a vector file is watched from this far below its limit
    register_margin: Annotated[int, Between(0, 16)] = 3
    available_limit: Annotated[int, Fixed] = 256
    pending_limit: Annotated[int, Fixed] = 1024  # LLVM has none; this keeps the time linear on huge regions
    revert: bool = True
    hints: Annotated[bool, Fixed] = True  # follow `sched_group_barrier`

    # Only in the latest revision.
    vgpr_percent: Annotated[int, Between(50, 100)] = 100  # of the allocatable VGPRs; 0 takes the margin off instead
    ds_buffer: Annotated[int, Between(1, 32)] = 16
    memory_costs_latency: bool = True
    carried_latency: Literal["automatic", "off", "fence", "all"] = "automatic"
    signal_latency: Annotated[int, Between(0, 64)] = 16
    slot_preferences: bool = False  # gfx1250's, from AMD's development branch

    # Not in LLVM, and all off. docs/coexec-changes.md says what they are worth.
    keep_limits: bool = False  # the rule `limit`: stay within the region's register limits, not only clear of spills
    limit_margin: Annotated[int, Between(0, 24)] = 0
    retries: Annotated[int, Between(0, 4)] = 0  # while over the limits, try again with a wider margin
    critical_path: bool = False  # the rule `path`: delay no path that is longer than a share of the work left
    path_percent: Annotated[int, Between(0, 150)] = 100
    prefer_height: bool = False  # the rule `height`: the longest path ahead, of those over a share of the work left
    height_percent: Annotated[int, Between(0, 150)] = 0
    packed_first: bool = False  # the rule `packed`: packed VALU instructions go while no MFMA blocks them
    # Cycles that gfx942 and gfx950 take beyond LLVM's model.
    lds_latency: Annotated[int, Between(0, 32)] = 0
    memory_latency: Annotated[int, Between(0, 400)] = 0
    matrix_latency: Annotated[int, Between(0, 12)] = 0  # until another unit can read the result
    lds_spacing: Annotated[int, Between(0, 8)] = 0  # between 128-bit LDS accesses
    valu_to_memory: Annotated[int, Between(0, 4)] = 0  # from a VALU instruction to an LDS or memory one
    trans_issue: Annotated[int, Between(0, 4)] = 0  # for which a transcendental holds the issue port
    packed_waits_for_matrix: bool = False
    fences_wait_for_lds: bool = False

    def __post_init__(self) -> None:
        check_ranking("rules", self.rules, RULES)
        check_positive(self, "available_limit", "ds_buffer")

    def schedule(self, region: Region) -> Outcome:
        dag = Dag(region)
        if self.hints:
            follow_group_hints(dag)
        if self.revision == "latest":
            delay_barriers(dag, region, self.signal_latency)
        if region.target in MEASURED_TARGETS:
            lengthen_latencies(
                dag,
                {
                    "DS": self.lds_latency,
                    "VMEM": self.memory_latency,
                    "DMA": self.memory_latency,
                    "WMMA": self.matrix_latency,
                },
                self.fences_wait_for_lds,
            )
        outcome = CoexecScheduler(region, dag, self, self.limit_margin).run()
        for attempt in range(self.retries if self.keep_limits else 0):
            if _fits(region, outcome.order):
                break
            outcome = CoexecScheduler(region, dag, self, self.limit_margin + _RETRY_MARGIN * 2**attempt).run()
        if self.keep_limits and not _fits(region, outcome.order) and _fits(region, range(region.size)):
            return source_order(region, "source order restored, as only it keeps the limits")
        if self.revert and self._spills(region, dag, outcome.order):
            return source_order(region, "source order restored, as the new one spilled no less")
        return outcome

    def register_limits(self, budget: Budget) -> dict[int, int]:
        """The count at which each watched file spills, in the order that they are considered."""
        allocatable = {VGPR: budget.vgprs, AGPR: budget.agprs, SGPR: budget.sgprs}
        limits = {file: max(0, count - self.register_margin) for file, count in allocatable.items()}
        if self.revision == "latest" and self.vgpr_percent:
            limits[VGPR] = -(-budget.vgprs * self.vgpr_percent // 100)
        if self.revision != "latest" or not limits[AGPR]:
            del limits[AGPR]
        return limits

    def _spills(self, region: Region, dag: Dag, order: Sequence[int]) -> bool:
        budget, (before, after) = budget_of(region), peaks(region, order)
        if not spills_no_less(budget, before, after):
            return False
        alike = self.revision == "latest" and spill_rank(budget, before) == spill_rank(budget, after)
        return not (alike and _length(dag, order) < _length(dag, range(dag.size)))


def _fits(region: Region, order: Sequence[int]) -> bool:
    return within_limits(peak_pressure(region, order), region.limits)


def _length(dag: Dag, order: Sequence[int]) -> int:
    """Cycles by LLVM's rough count, in which only operands stall."""
    issued, now = [0] * dag.size, 0
    for node in order:
        links = dag.predecessors[node]
        issued[node] = max([now, *(issued[n] + dag.costs[n].latency for n, kind, _ in links if kind in DATA)])
        now = issued[node] + 1
    return now
