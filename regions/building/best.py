"""Keeps the best known schedules and bounds of the stored regions. What still holds is only ever improved."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from building.regions import write_packed
from optsched import load_results
from optsched.analysis.starts import standard_orders
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective
from optsched.corpus.stored import Answers, Searched, answers_file, function_answers, function_regions
from optsched.running.best_known import holding, proof_digest
from optsched.running.cache import read_entries
from optsched.running.cached_solve import solve_with_entries
from optsched.running.earlier_orders import legal_orders
from optsched.solver.options import SOLVER_VERSION, SolveOptions

SECONDS = 2.0  # of counted work for cycles, by default
# Registers go first, since their order is the likeliest to fit the limit.
SHARES: dict[Objective, float] = {"registers": 0.2, "cycles": 1.0}


def store_answers(function: str, seconds: float | None, offered: Mapping[str, Sequence[Order]]) -> dict[str, Answers]:
    """`offered` are orders from elsewhere, by the region's name."""
    earlier = function_answers(function) if answers_file(function).is_file() else {}
    regions = [each for own in function_regions(function).kernels.values() for each in own]
    found = {each.name: improved(each, earlier.get(each.name), seconds, offered.get(each.name, ())) for each in regions}
    write_packed(answers_file(function), msgspec.json.encode(found))
    function_answers.cache_clear()
    return found


def improved(region: Region, earlier: Answers | None, seconds: float | None, offered: Iterable[Order] = ()) -> Answers:
    """With `seconds`, an open problem is searched on, unless this version of the solver has had as long for it."""
    entries, starts = read_entries(None, region), legal_orders(region, offered)
    kept = holding(region, earlier) if earlier else {}
    entries.best_known = {
        key: each if each.solver == SOLVER_VERSION else structs.replace(each, seconds=0) for key, each in kept.items()
    }
    if not kept:
        seconds = SECONDS if seconds is None else seconds
        starts += standard_orders(region, SolveOptions(deterministic=True))
        starts += legal_orders(region, earlier.orders) if earlier else []
    found: dict[Objective, Searched] = {}
    for objective, share in SHARES.items():
        options = SolveOptions((seconds or 0) * share, workers=1, deterministic=True)
        solution = structs.replace(solve_with_entries(region, objective, options, entries, starts), seconds=0.0)
        if solution.interrupted:
            raise KeyboardInterrupt
        starts += [solution.order] if solution.order else []
        before = entries.best_known.get(objective)
        if before and (options.time_limit <= before.seconds or options.settles(before.solution)):
            found[objective] = structs.replace(kept[objective], solution=solution)
        else:
            found[objective] = Searched(solution, options.time_limit, SOLVER_VERSION)
    return Answers(proof_digest(region), found)


def orders_in(saved_results: Iterable[Path]) -> dict[str, list[Order]]:
    """Those of the solutions and the strategies, by region. A bound is never taken from a file."""
    found: dict[str, list[Order]] = {}
    for result in (each for path in saved_results for each in load_results(path).regions):
        schedules = (*result.solutions.values(), *result.strategies.values())
        found.setdefault(result.name, []).extend(each.order for each in schedules if each.order)
    return found
