"""When LLVM throws a new order away and keeps the source's."""

from collections.abc import Sequence

from optsched.core.llvm_occupancy import Peak, llvm_peak
from optsched.core.llvm_view import Budget
from optsched.core.region import Region

_MEMORY_BOUND_WAVES = 4  # what a memory-bound function may fall to
_ADDRESSABLE = 256  # in each file, on a target that has AGPRs
_LANES = 64  # spilled SGPRs in one VGPR


def loses_occupancy(budget: Budget, before: Peak, after: Peak) -> bool:
    floor = min(budget.occupancy, _MEMORY_BOUND_WAVES) if budget.memory_bound else budget.occupancy
    return after.waves(budget) < min(floor, before.waves(budget))


def spill_rank(budget: Budget, peak: Peak) -> tuple[int, int, int]:
    """Lower is better: fewer waves lost, then fewer vector registers spilled, then fewer SGPRs."""
    total = budget.vector_steps[budget.min_waves - 1]
    each = min(total, _ADDRESSABLE) if budget.agprs else total
    sgprs = max(0, peak.sgprs - budget.scalar_steps[budget.min_waves - 1])
    spilled = -(-sgprs // _LANES)
    excess = (peak.vector + spilled - total, peak.vgprs + spilled - each, peak.agprs - each)
    return -peak.waves(budget), sum(max(0, count) for count in excess), sgprs


def spills_no_less(budget: Budget, before: Peak, after: Peak) -> bool:
    rank = spill_rank(budget, after)
    return after.waves(budget) <= budget.min_waves and any(rank[1:]) and rank >= spill_rank(budget, before)


def peaks(region: Region, order: Sequence[int]) -> tuple[Peak, Peak]:
    """Before and after scheduling."""
    return llvm_peak(region, range(region.size)), llvm_peak(region, order)
