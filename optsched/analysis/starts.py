"""The orders that a solve starts from."""

import time
from collections.abc import Sequence
from contextlib import suppress

from optsched.analysis.pinning import legal_recorded_orders
from optsched.core.errors import OptschedError
from optsched.core.pressure import binding_limits, peak_pressure, within_limits
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective
from optsched.solver.options import SolveOptions
from optsched.strategy import STANDARD, load_strategies, run_strategy


def standard_orders(region: Region, options: SolveOptions) -> list[Order]:
    """The standard strategies' and the legal recorded ones, for a solve with these options to start from.

    On thousands of instructions a strategy can take seconds, so none is begun once as long has passed as the solve has.
    """
    orders, began = [], time.perf_counter()
    for name, strategy in load_strategies(STANDARD).items():
        if options.deterministic or time.perf_counter() - began < options.time_limit:
            with suppress(OptschedError):
                orders.append(tuple(run_strategy(strategy, region, name)))
    return [*orders, *legal_recorded_orders(region)]


def with_one_that_fits(region: Region, objective: Objective, starts: Sequence[Order] = ()) -> list[Order]:
    """Adds min-reg's order if none at hand keeps the limits. The search can take seconds to fit a long loop."""
    limits, orders = binding_limits(region, objective), list(starts)
    at_hand = (tuple(range(region.size)), *starts, *legal_recorded_orders(region))
    if limits and not any(within_limits(peak_pressure(region, order), limits) for order in at_hand):
        with suppress(OptschedError):
            orders.append(tuple(run_strategy(load_strategies(["min-reg"])["min-reg"], region, "min-reg")))
    return orders
