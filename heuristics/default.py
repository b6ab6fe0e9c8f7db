"""LLVM's default for AMD GPUs: the first stage of its max-occupancy strategy."""

from dataclasses import dataclass
from typing import Annotated, Literal

from heuristics.bidirectional import Bidirectional
from heuristics.dag import Dag
from heuristics.groups import follow_group_hints
from heuristics.mutations import cluster_accesses, delay_barriers, fuse_pairs
from heuristics.picks import ListStrategy, Outcome, source_order
from heuristics.registers import SGPR, VGPR
from heuristics.revert import loses_occupancy, peaks, spills_no_less
from heuristics.view import budget_of
from optsched.llvm_view import Budget
from optsched.parameters import Between, Fixed, check_positive
from optsched.region import Region


@dataclass(frozen=True)
class Default(ListStrategy):
    """Keeps occupancy first, then avoids stalls, keeps clusters together and balances resources."""

    direction: Literal["both", "top-down", "bottom-up"] = "both"
    cluster_dwords: Annotated[int, Between(0, 32)] = 8  # 0 turns clustering off
    fusion: bool = True
    signal_latency: Annotated[int, Between(0, 64)] = 16
    register_margin: Annotated[int, Between(0, 16)] = 3
    look_ahead: Annotated[int, Between(0, 64)] = 16  # VGPRs are watched from this far below their limit
    waves: Annotated[int, Fixed] = 0  # the occupancy to aim at; 0 is the function's
    available_limit: Annotated[int, Fixed] = 256
    pending_limit: Annotated[int, Fixed] = 256  # Pending is scanned while both queues together hold no more
    revert: bool = True
    hints: Annotated[bool, Fixed] = True  # follow `sched_group_barrier`

    def __post_init__(self) -> None:
        check_positive(self, "available_limit")

    def schedule(self, region: Region) -> Outcome:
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

    def register_limits(self, budget: Budget) -> tuple[dict[int, int], dict[int, int]]:
        """For each file, the count from which it spills, and the count from which it loses occupancy."""
        step = min(self.waves if self.waves > 0 else budget.occupancy, len(budget.vector_steps)) - 1
        allocatable = {VGPR: budget.vgprs, SGPR: budget.sgprs}
        wanted = {VGPR: budget.vector_steps[step], SGPR: budget.scalar_targets[step]}
        return (
            {file: max(0, most - self.register_margin) for file, most in allocatable.items()},
            {file: max(0, min(most, wanted[file]) - self.register_margin) for file, most in allocatable.items()},
        )
