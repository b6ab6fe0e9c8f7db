"""The parameters of `default`. Their defaults are LLVM's values."""

from dataclasses import dataclass
from math import gcd
from typing import Annotated, Literal, NamedTuple

from heuristics.common.registers import SGPR, VGPR
from optsched.core.llvm_view import Budget
from optsched.parameters import Between, Fixed, check_positive


class Limits(NamedTuple):
    """For each register file."""

    excess: dict[int, int]  # the count from which it spills
    critical: dict[int, int]  # the count from which it loses occupancy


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
    hints: Annotated[bool, Fixed] = True  # follow `sched_group_barrier` and `iglp_opt`
    unclustered_stage: bool = True  # schedule the fullest regions again, for one more wave or fewer spills
    low_occupancy_stage: bool = True  # schedule again with the registers that lost waves have freed
    unclustered_margin: Annotated[int, Between(0, 32)] = 7  # taken off each register limit too, in that stage
    metric_bias: Annotated[int, Between(0, 100)] = 10  # stalls that it may add, per 100 cycles, for no more waves

    def __post_init__(self) -> None:
        check_positive(self, "available_limit")

    def register_limits(self, budget: Budget, waves: int, extra_margin: int = 0, *, spilling: bool = False) -> Limits:
        allocatable = {VGPR: budget.vgprs, SGPR: budget.sgprs}
        wanted = {VGPR: budget.vector_steps[waves - 1], SGPR: budget.scalar_targets[waves - 1]}
        if spilling:  # then LLVM shares out only what one wave can address, which on RDNA is less than the file
            addressable = budget.vector_steps[0]
            granule = gcd(*(step for step in budget.vector_steps if step < addressable)) or 1
            wanted[VGPR] = max(granule, addressable // waves // granule * granule)
        margin = self.register_margin + extra_margin
        return Limits(
            {file: max(0, most - margin) for file, most in allocatable.items()},
            {file: max(0, min(most, wanted[file]) - margin) for file, most in allocatable.items()},
        )
