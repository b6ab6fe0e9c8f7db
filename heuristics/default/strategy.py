"""LLVM's default for AMD GPUs: the first stage of its max-occupancy strategy."""

from dataclasses import dataclass
from functools import lru_cache

from heuristics.common.dag import Dag
from heuristics.common.groups import follow_group_hints
from heuristics.common.mutations import cluster_accesses, delay_barriers, fuse_pairs
from heuristics.common.picks import ListStrategy, Outcome, source_order
from heuristics.common.revert import loses_occupancy, peaks, spills_no_less
from heuristics.common.view import budget_of
from heuristics.default.bidirectional import Bidirectional
from heuristics.default.inputs import Inputs
from heuristics.default.settings import DefaultSettings
from optsched.core.region import Region


@dataclass(frozen=True)
class Default(DefaultSettings, ListStrategy):
    """Keeps occupancy first, then avoids stalls, keeps clusters together and balances resources."""

    def schedule(self, region: Region) -> Outcome:
        # A subclass may look at more of the region.
        return _remembered(self, Inputs.of(region)) if type(self) is Default else self.schedule_afresh(region)

    def schedule_afresh(self, region: Region) -> Outcome:
        dag = Dag(region)
        if self.hints:
            follow_group_hints(dag)
        if self.cluster_dwords:
            cluster_accesses(dag, self.cluster_dwords)
        if self.fusion:
            fuse_pairs(dag)
        delay_barriers(dag, region, self.signal_latency)
        outcome = self.scheduler(region, dag).run()
        if self.revert:
            budget, (before, after) = budget_of(region), peaks(region, outcome.order)
            if loses_occupancy(budget, before, after):
                return source_order(region, "source order restored, as the new one lost occupancy")
            if before != after and spills_no_less(budget, before, after):
                return source_order(region, "source order restored, as the new one spilled no less")
        return outcome

    def scheduler(self, region: Region, dag: Dag) -> Bidirectional:
        return Bidirectional(region, dag, self)


@lru_cache(maxsize=32)
def _remembered(strategy: Default, inputs: Inputs) -> Outcome:
    """A region is scheduled for its occupancy, again for its limit, and then to be scored."""
    return strategy.schedule_afresh(inputs.region)
