"""One region's way through the stages of `default`. Each stage starts from the order that the last one left."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from heuristics.common.dag import Dag
from heuristics.common.groups import follow_group_hints
from heuristics.common.mutations import cluster_accesses, delay_barriers, fuse_pairs
from heuristics.common.picks import Outcome, source_order
from heuristics.common.registers import SGPR, VGPR
from heuristics.common.reordered import reordered
from heuristics.common.revert import is_lighter, rough_length, spills
from heuristics.common.view import budget_of
from heuristics.default.bidirectional import Bidirectional
from heuristics.default.settings import DefaultSettings, Limits
from optsched.core.llvm_occupancy import Peak, llvm_peak
from optsched.core.region import Region
from optsched.strategy import Pick

MEMORY_BOUND_WAVES = 4  # what a memory-bound function may fall to
Stage = Literal["first", "unclustered", "low-occupancy"]
SchedulerFactory = Callable[[Region, Dag, Limits], Bidirectional]


class Progress(NamedTuple):
    """Where a region stands after a stage."""

    outcome: Outcome
    peak: Peak
    waves: int  # the function's, as this region leaves them
    pressed: bool = False  # a candidate has met a register limit, in this stage or an earlier one
    spilling: bool = False  # an order has been over the register file, even if it was not kept
    history: tuple[tuple[Stage, int], ...] = ()  # the stages that have scheduled it, each with its aim


class RegionStages:
    """Each stage takes the waves that the function has when its turn comes. No stage is run twice."""

    def __init__(self, region: Region, settings: DefaultSettings, scheduler: SchedulerFactory) -> None:
        self.region, self.settings, self.scheduler = region, settings, scheduler
        self.budget = budget_of(region)
        self.source_peak = llvm_peak(region, range(region.size))
        self._done: dict[tuple[tuple[Stage, int], ...], Progress] = {}

    def first(self, waves: int) -> Progress:
        return self._run("first", Progress(source_order(self.region, ""), self.source_peak, waves), waves)

    def unclustered(self, before: Progress, settled: int, waves: int) -> Progress:
        """For a region that spills, or that holds the function to `settled` waves while one more is in reach."""
        wanted = before.spilling or before.peak.waves(self.budget) == settled < waves
        if wanted and self.settings.unclustered_stage:
            return self._run("unclustered", before, waves)
        return before._replace(waves=waves if self.settings.unclustered_stage else settled)

    def low_occupancy(self, before: Progress, starting: int, waves: int) -> Progress:
        """For a region that was held to a limit, in a function that has lost waves."""
        if before.pressed and waves < starting and self.settings.low_occupancy_stage:
            return self._run("low-occupancy", before, waves)
        return before._replace(waves=waves)

    def _run(self, stage: Stage, before: Progress, waves: int) -> Progress:
        history = (*before.history, (stage, waves))
        if history not in self._done:
            self._done[history] = self._schedule(stage, before, waves)._replace(history=history)
        return self._done[history]

    def _schedule(self, stage: Stage, before: Progress, waves: int) -> Progress:
        settings, budget, old_order = self.settings, self.budget, before.outcome.order
        margin = settings.unclustered_margin if stage == "unclustered" else 0
        limits = settings.register_limits(budget, waves, margin, spilling=before.spilling)
        region = reordered(self.region, old_order)
        dag = self._dag(region, clustered=stage != "unclustered")
        scheduler = self.scheduler(region, dag, limits)
        order, picks = scheduler.run()
        suffix = "" if stage == "first" else f", in the {stage} stage"
        picks = [Pick(old_order[node], rule + suffix, top) for node, rule, top in picks]
        outcome, peak = Outcome([old_order[node] for node in order], picks), llvm_peak(region, order)
        if stage != "first" and outcome.order == list(old_order):
            outcome = before.outcome  # the stage that made the order explains it
        after = Progress(outcome, peak, waves, before.pressed or scheduler.met_limit, before.spilling)
        if peak.sgprs <= limits.critical[SGPR] and peak.counted(budget) <= limits.critical[VGPR]:
            return after

        old_waves, new_waves = (min(waves, each.waves(budget)) for each in (before.peak, peak))
        may_fall = not settings.revert or (budget.memory_bound and new_waves >= MEMORY_BOUND_WAVES)
        after = after._replace(waves=new_waves if may_fall else max(old_waves, new_waves))
        if spills(budget, peak):
            after = after._replace(pressed=True, spilling=True)
        if not settings.revert:
            return after
        if new_waves < after.waves:
            fault = "lost occupancy"
        elif after.spilling and new_waves <= budget.min_waves and self._spills_no_less(stage, before, after):
            fault = "spilled no less"
        elif stage == "unclustered" and not after.spilling and not self._pays(dag, order, old_waves, new_waves):
            fault = "stalled more"
        else:
            return after
        if stage == "first":
            restored = source_order(region, f"source order restored, as the new one {fault}")
            return after._replace(outcome=restored, peak=before.peak)
        return after._replace(outcome=before.outcome, peak=before.peak)

    def _dag(self, region: Region, *, clustered: bool) -> Dag:
        dag, settings = Dag(region), self.settings
        if settings.hints:
            follow_group_hints(dag)
        if clustered:
            if settings.cluster_dwords:
                cluster_accesses(dag, settings.cluster_dwords)
            if settings.fusion:
                fuse_pairs(dag)
            delay_barriers(dag, region, settings.signal_latency)
        return dag

    def _spills_no_less(self, stage: Stage, before: Progress, after: Progress) -> bool:
        """Of two orders that are alike in every count, only the unclustered stage keeps the old one."""
        lighter = is_lighter(self.region, after.outcome.order, before.outcome.order)
        return stage == "unclustered" if lighter is None else not lighter

    def _pays(self, dag: Dag, order: Sequence[int], old_waves: int, new_waves: int) -> bool:
        """Whether the waves gained outweigh the stalls added, in LLVM's whole percentages."""
        lengths = rough_length(dag, range(dag.size)), rough_length(dag, order)
        old_stalls, new_stalls = (max(1, (length - dag.size) * 100 // length) for length in lengths)
        return new_waves * 100 // old_waves * (old_stalls + self.settings.metric_bias) >= 100 * new_stalls
