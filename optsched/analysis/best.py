"""The optimum that one strategy is held against."""

from pathlib import Path

from optsched.analysis.gap import require_unallocated
from optsched.analysis.results import StrategyResult
from optsched.analysis.scores import score_all
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective, Solution
from optsched.running.cache import read_entries
from optsched.running.cached_solve import solve_cached
from optsched.solver.options import SolveOptions
from optsched.strategy import STANDARD, load_strategies


def best_known(
    region: Region, order: Order, objective: Objective, options: SolveOptions, cache: Path | None
) -> Solution:
    """Solve as `gap` does: from `order`, the standard strategies' orders and the recorded ones."""
    if objective == "registers":
        require_unallocated(region)
    solution = solve_cached(region, objective, options, cache, [order, *standard_orders(region)])
    if solution.interrupted:
        raise KeyboardInterrupt
    return solution


def standard_orders(region: Region) -> list[Order]:
    """The standard strategies' and the legal recorded ones."""
    scores = score_all(region, load_strategies(STANDARD), read_entries(None, region))
    return [each.order for each in scores.scored.values()]


def objective_value(score: StrategyResult, objective: Objective) -> int | None:
    """None for cycles that were bought with registers over the limit."""
    if objective == "registers":
        return score.registers["vector"]
    return score.cycles if score.within_limits else None
