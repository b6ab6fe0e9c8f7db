"""A solve that reuses, or continues from, what the cache holds."""

import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

from msgspec import Struct, structs

from optsched.core.errors import IllegalScheduleError
from optsched.core.pressure import limits_for, peak_pressure, within_limits
from optsched.core.region import Region
from optsched.core.schedule import Objective, Solution, with_bound_of
from optsched.running.cache import CacheEntries, digest, read_entries, wording_of, write_entries
from optsched.running.earlier_orders import legal_orders
from optsched.solver.options import SOLVER_VERSION, SolveOptions
from optsched.timing.order import check_schedule, time_order


class _Entry(Struct):
    solution: Solution
    searched: dict[int, float]  # seed -> the longest time limit that it has run to the end of
    starts: list[str]  # digests of the orders that it is known to be no worse than


def solve_cached(
    region: Region,
    objective: Objective,
    options: SolveOptions,
    cache: Path | None,
    starts: Iterable[Sequence[int]] = (),
) -> Solution:
    """As `solve_allowing`, through the cache in this folder if one is given."""
    entries = read_entries(cache, region)
    solution = solve_with_entries(region, objective, options, entries, starts)
    if not_cached := write_entries(cache, entries):
        warnings.warn(not_cached, stacklevel=3)
    return solution


def solve_with_entries(
    region: Region,
    objective: Objective,
    options: SolveOptions,
    entries: CacheEntries,
    starts: Iterable[Sequence[int]] = (),
) -> Solution:
    began = time.perf_counter()
    orders = {digest(order): order for order in map(tuple, (*starts, *entries.starts))}
    # A solution's reason quotes instructions and values. A repeatable run must not depend on other runs.
    wording = wording_of(region)
    freedom = [each.freedom for each in region.instructions], [each.recomputable for each in region.values]
    repeatable = options.deterministic and (astuple(options), list(orders), region.orders)
    key = digest(SOLVER_VERSION, objective, wording, freedom, region.split_files, repeatable)
    earlier = [each for each in entries.read(key, _Entry) if holds(region, objective, each.solution)]
    if not earlier and not options.deterministic:
        orders |= {digest(order): order for order in legal_orders(region, entries.orders())}
    if stored := entries.best_known.get(objective):
        earlier.append(_Entry(stored.solution, {0: stored.seconds}, []))
    known = _merged(earlier)
    if known is not None:
        solution = known.solution
        values = {_value(region, objective, order): order for name, order in orders.items() if name not in known.starts}
        best = min((value for value in values if value is not None), default=None)
        if best is not None and (solution.no_order_fits or best < (solution.bound_on_orders or 0)):
            known = None  # an order in hand disproves it
        elif (best is None or (solution.value is not None and best >= solution.value)) and (
            options.settles(solution) or known.searched.get(options.seed, -1) >= options.time_limit
        ):
            return structs.replace(solution, seconds=time.perf_counter() - began)
        elif stored and (entries.is_settled or not options.time_limit):
            if best is not None and (solution.value is None or best < solution.value):
                timed, peak = time_order(region, values[best]), peak_pressure(region, values[best])
                better = Solution("bounded", best, 0, 0.0, timed.order, timed.issue, timed.cycles, peak)
                solution = with_bound_of(better, solution)
            return structs.replace(solution, seconds=time.perf_counter() - began)

    from optsched.solver.allowance import solve_allowing  # slow to import, and a cached run never needs it

    solution = solve_allowing(region, objective, options, list(orders.values()), known.solution if known else None)
    if not (solution.interrupted and options.deterministic):
        searched = dict(known.searched) if known else {}
        if not (solution.interrupted or options.settles(solution)):
            searched[options.seed] = max(options.time_limit, searched.get(options.seed, 0))
        entries.replace(key, _Entry(structs.replace(solution, interrupted=False), searched, list(orders)))
    return solution


def _value(region: Region, objective: Objective, order: Sequence[int]) -> int | None:
    peak = peak_pressure(region, order)
    if not within_limits(peak, limits_for(region, objective)):
        return None
    return time_order(region, order).cycles if objective == "cycles" else peak["vector"]


def holds(region: Region, objective: Objective, solution: Solution) -> bool:
    """Whether a stored schedule is legal, and is what the entry says that it is."""
    if solution.order is None or solution.issue is None or solution.lower_bound is None:
        return solution.value is None and solution.status == (
            "infeasible" if solution.lower_bound is None else "unknown"
        )
    try:
        cycles = check_schedule(region, solution.order, solution.issue).cycles
    except IllegalScheduleError:
        return False
    peak = peak_pressure(region, solution.order)
    value = cycles if objective == "cycles" else peak["vector"]
    return (
        (solution.value, solution.cycles, solution.registers) == (value, cycles, peak)
        and within_limits(peak, limits_for(region, objective))
        and solution.lower_bound <= (solution.bound_on_orders or 0) <= value
        and solution.status == ("optimal" if solution.lower_bound == value else "bounded")
    )


def _merged(entries: list[_Entry]) -> _Entry | None:
    """The best schedule and the best bound of runs that shared the cache. None if they contradict each other."""
    if len(entries) < 2:
        return entries[0] if entries else None
    never = float("inf")
    solutions = [entry.solution for entry in entries]
    best = min(solutions, key=lambda each: never if each.value is None else each.value)
    proof = max(solutions, key=lambda each: never if each.lower_bound is None else each.lower_bound)
    if best.value is None:
        best = proof
    elif proof.no_order_fits or (proof.bound_on_orders or 0) > best.value:
        return None
    else:
        best = with_bound_of(best, proof)
    searched = dict(sorted((pair for entry in entries for pair in entry.searched.items()), key=lambda pair: pair[1]))
    return _Entry(best, searched, [name for entry in entries for name in entry.starts])
