"""The parameters of `coexec`. Their defaults are LLVM's values."""

from dataclasses import dataclass
from typing import Annotated, Literal

from heuristics.common.registers import AGPR, SGPR, VGPR
from optsched.core.llvm_view import Budget, Flavor
from optsched.parameters import Between, Fixed, Ranking, Subset, check_at_most, check_positive, check_ranking

Revision = Literal["pr-184929", "latest"]
RULES = ("excess", "limit", "path", "stall", "memory", "slot", "packed", "height", "resource", "enables")
_PRODUCERS: tuple[Flavor, ...] = ("WMMA", "TRANS", "MultiCycleVALU")


@dataclass(frozen=True)
class CoexecSettings:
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
    hints: Annotated[bool, Fixed] = True  # follow `sched_group_barrier` and `iglp_opt`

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
        check_at_most(self, 1000, "lds_spacing", "valu_to_memory")

    def register_limits(self, budget: Budget) -> dict[int, int]:
        """The count at which each watched file spills, in the order that they are considered."""
        allocatable = {VGPR: budget.vgprs, AGPR: budget.agprs, SGPR: budget.sgprs}
        limits = {file: max(0, count - self.register_margin) for file, count in allocatable.items()}
        if self.revision == "latest" and self.vgpr_percent:
            limits[VGPR] = -(-budget.vgprs * self.vgpr_percent // 100)
        if self.revision != "latest" or not limits[AGPR]:
            del limits[AGPR]
        return limits
