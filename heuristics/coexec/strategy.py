"""LLVM's `coexec`: top down, filling the slots in which other instructions run beside a matrix instruction."""

from collections.abc import Sequence
from dataclasses import dataclass

from heuristics.coexec.scheduler import CoexecScheduler
from heuristics.coexec.settings import CoexecSettings
from heuristics.common.dag import Dag
from heuristics.common.groups import FollowsHints, follow_group_hints
from heuristics.common.mutations import delay_barriers, lengthen_latencies
from heuristics.common.picks import ListStrategy, Outcome, source_order
from heuristics.common.revert import is_lighter, rough_length, spill_rank, spills
from heuristics.common.view import budget_of
from optsched.core.llvm_occupancy import llvm_peak
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.region import Region
from optsched.isa import has_feature

_RETRY_MARGIN = 8  # registers, doubled at each further retry


@dataclass(frozen=True)
class Coexec(CoexecSettings, FollowsHints, ListStrategy):
    """Avoids spills, then stalls, and then feeds the unit that has the most work left."""

    def schedule(self, region: Region) -> Outcome:
        dag = Dag(region)
        if self.hints:
            follow_group_hints(dag)
        if self.revision == "latest":
            delay_barriers(dag, region, self.signal_latency)
        if has_feature(region.target, "measured_spacing"):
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

    def _spills(self, region: Region, dag: Dag, order: Sequence[int]) -> bool:
        budget, source, after = budget_of(region), range(region.size), llvm_peak(region, order)
        if after.waves(budget) > budget.min_waves or not spills(budget, after) or is_lighter(region, order, source):
            return False
        before = llvm_peak(region, source)
        alike = self.revision == "latest" and spill_rank(budget, before) == spill_rank(budget, after)
        return not (alike and rough_length(dag, order) < rough_length(dag, source))


def _fits(region: Region, order: Sequence[int]) -> bool:
    return within_limits(peak_pressure(region, order), region.limits)
