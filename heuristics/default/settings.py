"""The parameters of `default`. Their defaults are LLVM's values."""

from dataclasses import dataclass
from typing import Annotated, Literal

from heuristics.common.registers import SGPR, VGPR
from optsched.core.llvm_view import Budget
from optsched.parameters import Between, Fixed, check_positive


@dataclass(frozen=True)
class DefaultSettings:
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

    def register_limits(self, budget: Budget) -> tuple[dict[int, int], dict[int, int]]:
        """For each file, the count from which it spills, and the count from which it loses occupancy."""
        step = min(self.waves if self.waves > 0 else budget.occupancy, len(budget.vector_steps)) - 1
        allocatable = {VGPR: budget.vgprs, SGPR: budget.sgprs}
        wanted = {VGPR: budget.vector_steps[step], SGPR: budget.scalar_targets[step]}
        return (
            {file: max(0, most - self.register_margin) for file, most in allocatable.items()},
            {file: max(0, min(most, wanted[file]) - self.register_margin) for file, most in allocatable.items()},
        )
