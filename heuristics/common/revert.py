"""How LLVM weighs a new order against the one before it."""

from collections.abc import Sequence

from heuristics.common.dag import DATA, Dag
from heuristics.common.view import budget_of
from optsched.core.llvm_occupancy import Peak, llvm_peak, tuple_peak
from optsched.core.llvm_view import Budget
from optsched.core.region import Region

_ADDRESSABLE = 256  # in each file, on a target that has AGPRs
_LANES = 64  # spilled SGPRs in one VGPR


def spill_rank(budget: Budget, peak: Peak) -> tuple[int, int, int]:
    """Lower is better: fewer waves lost, then fewer vector registers spilled, then fewer SGPRs."""
    total = budget.vector_steps[budget.min_waves - 1]
    each = min(total, _ADDRESSABLE) if budget.agprs or budget.vgprs == _ADDRESSABLE else total
    sgprs = max(0, peak.sgprs - budget.scalar_steps[budget.min_waves - 1])
    spilled = -(-sgprs // _LANES)
    excess = (peak.counted(budget) + spilled - total, peak.vgprs + spilled - each, peak.agprs - each)
    return -peak.waves(budget), sum(max(0, count) for count in excess), sgprs


def spills(budget: Budget, peak: Peak) -> bool:
    return any(spill_rank(budget, peak)[1:])


def is_lighter(region: Region, order: Sequence[int], other: Sequence[int]) -> bool | None:
    """By waves, spills, tuples and then registers. None if the two orders are alike in every count."""
    budget, orders = budget_of(region), (order, other)
    peaks = [llvm_peak(region, each) for each in orders]
    ranks = [spill_rank(budget, peak) for peak in peaks]
    if ranks[0] != ranks[1]:
        return ranks[0] < ranks[1]
    tuples = [tuple_peak(region, each) for each in orders]
    if peaks[0] == peaks[1] and tuples[0] == tuples[1]:
        return None
    if all(peak.waves(budget) < peak._replace(sgprs=0).waves(budget) for peak in peaks):
        keys = [(wide.sgprs, max(wide[:2]), peak.sgprs) for wide, peak in zip(tuples, peaks, strict=True)]
    else:
        keys = [(max(wide[:2]), wide.sgprs, peak.vector) for wide, peak in zip(tuples, peaks, strict=True)]
    return keys[0] < keys[1]


def rough_length(dag: Dag, order: Sequence[int]) -> int:
    """Cycles by LLVM's rough count, in which only operands stall."""
    issued, now = [0] * dag.size, 0
    for node in order:
        links = dag.predecessors[node]
        issued[node] = max([now, *(issued[n] + dag.costs[n].latency for n, kind, _ in links if kind in DATA)])
        now = issued[node] + 1
    return now
