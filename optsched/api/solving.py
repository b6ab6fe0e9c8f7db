"""Solving regions, and scoring strategies on them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

from optsched.analysis.frontier import run_frontiers
from optsched.analysis.pinning import Pinned, checked_prefix, legal_recorded_orders
from optsched.analysis.results import RegionResult, Results, StrategyResult
from optsched.analysis.runner import run_gaps
from optsched.analysis.scores import score_order, strategy_unless_recorded
from optsched.analysis.starts import with_one_that_fits
from optsched.api.arguments import (
    Running,
    Strategies,
    check_objective,
    checked_region,
    checked_regions,
    named_strategies,
    run_options,
)
from optsched.core.errors import InputError, OptschedError
from optsched.core.region import Region
from optsched.core.schedule import Objective, Solution
from optsched.core.validation import validate
from optsched.inputs.adjust import machine_of
from optsched.machine import Machine
from optsched.program.retime import retime
from optsched.running.best_known import known_solutions
from optsched.running.cached_solve import solve_cached
from optsched.running.options import RunOptions
from optsched.strategy import (
    STANDARD,
    Strategy,
    load_strategies,
    run_strategy,
)
from optsched.timing.order import checked_order

if TYPE_CHECKING:
    from optsched.analysis.regret import Regrets


def solve(
    region: Region,
    objective: Objective = "cycles",
    *,
    starts: Iterable[Sequence[int]] = (),
    prefix: Iterable[int] = (),
    **options: Unpack[Running],
) -> Solution:
    """The best schedule found in the time limit, and a lower bound, among the orders that begin with `prefix`.

    It is no worse than any of `starts` that begins so and fits the limits.
    """
    region, running = checked_region(region), _one_region_options(objective, options)
    orders = with_one_that_fits(region, objective, [checked_order(region, each) for each in starts])
    if not (first := checked_prefix(region, prefix)):
        return solve_cached(region, objective, running.for_one_solve(), running.cache, orders)
    pinned = Pinned(region, first)
    orders = [pinned.nearest(each) for each in (*orders, *legal_recorded_orders(region))]
    return pinned.restored(solve_cached(pinned.region, objective, running.for_one_solve(), running.cache, orders))


def best_known(region: Region) -> dict[Objective, Solution]:
    """What the corpus has stored for one of its regions, checked. Empty for any other region, machine or limit."""
    return known_solutions(checked_region(region))


def regrets(
    region: Region,
    order: Sequence[int] | Strategy | str | None = None,
    *,
    objective: Objective = "cycles",
    picks: Iterable[int] | None = None,
    **options: Unpack[Running],
) -> "Regrets":
    """What each ready instruction would lose at each pick of an order: by default, of the best one found.

    `picks` are the places in the order to look at, from 0. The time limit is for all of them together.
    """
    from optsched.analysis.regret import find_regrets

    region, running = checked_region(region), _one_region_options(objective, options)
    followed = None if order is None else _order_of(region, order)
    return find_regrets(region, followed, objective, running.for_one_solve(), picks)


def score(region: Region, order: Sequence[int] | Strategy | str) -> StrategyResult:
    """The cycles and registers of an order, or of a strategy's. An illegal one is refused with the broken edge."""
    region = checked_region(region)
    return score_order(region, _order_of(region, order))


def gap(
    regions: Region | Iterable[Region], strategies: Strategies | None = None, **options: Unpack[Running]
) -> Results:
    """Solve both objectives and score the strategies: by default, every installed one."""
    return run_gaps(checked_regions(regions), named_strategies(strategies), run_options(options))


def frontier(region: Region, *, machine: str | Machine | None = None, **options: Unpack[Running]) -> RegionResult:
    """The fewest cycles at each register count, in `.frontier`, and at each occupancy, in `.steps`."""
    results = run_frontiers([checked_region(region)], load_strategies(STANDARD), run_options(options), machine=machine)
    if results.failures:
        raise OptschedError(results.failures[0].message)
    if not results.regions:
        raise KeyboardInterrupt
    return results.regions[0]


def sweep(
    regions: Region | Iterable[Region],
    parameter: str,
    values: Iterable[int],
    strategies: Strategies | None = None,
    *,
    machine: str | Machine | None = None,
    **options: Unpack[Running],
) -> dict[int, Results]:
    """`gap` at each value of one number of the machine, such as "lds.latency". Ctrl-C keeps the values done."""
    checked, named, found = checked_regions(regions), named_strategies(strategies), {}
    for value in values:
        retimed = [validate(retime(each, machine_of(each, machine, [f"{parameter}={value}"]))) for each in checked]
        found[value] = run_gaps(retimed, named, run_options(options))
        if found[value].interrupted:
            break
    return found


def _one_region_options(objective: Objective, options: Running) -> RunOptions:
    check_objective(objective)
    running = run_options(options)
    if running.cluster or running.jobs:
        raise InputError("`jobs` and `cluster` share out regions, so they belong to `gap` and `sweep`")
    return running


def _order_of(region: Region, order: Sequence[int] | Strategy | str) -> Sequence[int]:
    given = (strategy_unless_recorded(order, [region]) or region.orders[order]) if isinstance(order, str) else order
    return run_strategy(given, region) if isinstance(given, Strategy) else given
