"""LLVM's default for AMD GPUs: its max-occupancy strategy, with every stage that only reorders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from heuristics.common.dag import Dag
from heuristics.common.groups import FollowsHints
from heuristics.common.picks import ListStrategy, Outcome
from heuristics.common.view import budget_of
from heuristics.default.bidirectional import Bidirectional
from heuristics.default.function import settle_function, through_stages
from heuristics.default.inputs import Inputs
from heuristics.default.settings import DefaultSettings, Limits
from heuristics.default.stages import RegionStages
from optsched.core.llvm_view import Budget
from optsched.core.region import Region


@dataclass(frozen=True)
class Default(DefaultSettings, FollowsHints, ListStrategy):
    """Keeps occupancy first, then avoids stalls, keeps clusters together and balances resources."""

    def schedule(self, region: Region) -> Outcome:
        budget = budget_of(region)
        if self.waves > 0:
            return through_stages(self._stages(region), min(self.waves, len(budget.vector_steps)), None).outcome
        return through_stages(self._stages(region), budget.occupancy, budget.stages).outcome

    def settle(self, regions: Sequence[Region]) -> tuple[list[Budget], int]:
        """For all of a function's regions, in LLVM's order: their budgets, and the waves left at the end."""
        return settle_function([self._stages(each) for each in regions], budget_of(regions[0]).occupancy)

    def scheduler(self, region: Region, dag: Dag, limits: Limits) -> Bidirectional:
        return Bidirectional(region, dag, self, limits)

    def _stages(self, region: Region) -> RegionStages:
        if type(self) is Default:  # a subclass may look at more of the region
            return _remembered(self, Inputs.of(region))
        return RegionStages(region, self, self.scheduler)


@lru_cache(maxsize=128)
def _remembered(strategy: Default, inputs: Inputs) -> RegionStages:
    """A region is scheduled for its function's occupancy, again for its limit, and then to be scored."""
    return RegionStages(inputs.region, strategy, strategy.scheduler)
