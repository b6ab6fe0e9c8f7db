"""The optimum that one strategy is held against, and how two optima differ."""

from pathlib import Path
from typing import NamedTuple

from optsched.analysis.gap import require_unallocated
from optsched.analysis.results import StrategyResult
from optsched.analysis.starts import standard_orders
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective, Solution, uninterrupted
from optsched.running.best_known import entries_for
from optsched.running.cache import write_entries
from optsched.running.cached_solve import solve_with_entries
from optsched.solver.options import SolveOptions


class Difference(NamedTuple):
    """In cycles. The two are equal when it is proved."""

    at_least: int
    at_most: int


def best_known(
    region: Region, order: Order, objective: Objective, options: SolveOptions, cache: Path | None
) -> Solution:
    """Solve as `gap` does: from `order`, the standard strategies' orders and the recorded ones."""
    if objective == "registers":
        require_unallocated(region)
    entries = entries_for(cache, region)
    solution = solve_with_entries(region, objective, options, entries, [order, *standard_orders(region, options)])
    write_entries(cache, entries)
    return uninterrupted(solution)


def objective_value(score: StrategyResult, objective: Objective) -> int | None:
    """None for cycles that were bought with registers over the limit."""
    if objective == "registers":
        return score.registers["vector"]
    return score.cycles if score.within_limits else None


def difference(slower: Solution, faster: Solution) -> Difference | None:
    """Between two optima, where every order of the first problem is as fast in the second."""
    if slower.value is None:
        return None
    at_least = 0 if faster.value is None else max(0, (slower.bound_on_orders or 0) - faster.value)
    return Difference(at_least, max(at_least, slower.value - (faster.bound_on_orders or 0)))
