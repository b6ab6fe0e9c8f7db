"""Scores the orders of strategies and of real compilers."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec import Raw, Struct, json, structs

from optsched.analysis.results import StrategyResult
from optsched.core.errors import OptschedError
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.region import Region
from optsched.running.cache import CacheEntries, code_version, digest
from optsched.strategy import (
    Strategy,
    StrategyError,
    inactive_reason,
    load_strategy,
    run_strategy,
    strategy_names,
    unfollowed_hints,
)
from optsched.strategy.shipped import is_shipped
from optsched.timing.order import checked_order


class Scores(Struct):
    scored: dict[str, StrategyResult] = {}
    unscored: dict[str, str] = {}


def score_order(region: Region, order: Sequence[int]) -> StrategyResult:
    """The order's cycles and registers, as yet with no gap. Raises IllegalScheduleError if it breaks an edge."""
    from optsched.solver.timer import time_quickly  # slow to import

    schedule = time_quickly(region, order)
    peak = peak_pressure(region, schedule.order)
    return StrategyResult(schedule.order, schedule.cycles, peak, within_limits(peak, region.limits), {})


def strategy_unless_recorded(name: str, regions: Sequence[Region]) -> Strategy | None:
    """None if `name` is that of a compiler's order in these regions. An installed strategy comes first."""
    recorded = list(dict.fromkeys(each for region in regions for each in region.orders))
    if name in recorded and name not in strategy_names():
        return None
    try:
        return load_strategy(name)
    except StrategyError as error:
        if not recorded:
            raise
        who = f"{regions[0].name} also records" if len(regions) == 1 else "The regions also record"
        raise StrategyError(f"{error}. {who} the orders {', '.join(recorded)}") from None


def score_all(region: Region, strategies: Mapping[str, Strategy], entries: CacheEntries) -> Scores:
    """Every strategy, then every recorded order. One that fails takes no other with it."""
    # A user's strategy may depend on anything at all, so only shipped ones are remembered.
    shipped = {name: strategy for name, strategy in strategies.items() if is_shipped(strategy)}
    parameters = {name: repr(strategy) for name, strategy in shipped.items()}
    # The whole region, encoded as it stands: `digest` sorts keys, and cannot sort those of LLVM's view.
    key = digest(code_version(), Raw(json.encode(region.replace(builds=None))), parameters, list(strategies))
    recorded = {f"{name} (recorded)" if name in strategies else name: order for name, order in region.orders.items()}
    known = next((each for each in entries.read(key, Scores) if _legal(region, each)), None)
    if known is None:
        known = _score(region, shipped, recorded)
        entries.replace(key, known, private=True)
    own = _score(region, {name: each for name, each in strategies.items() if name not in shipped}, {})
    scored = known.scored | own.scored
    return Scores(
        {name: scored[name] for name in (*strategies, *recorded) if name in scored}, known.unscored | own.unscored
    )


def _score(region: Region, strategies: Mapping[str, Strategy], recorded: Mapping[str, Sequence[int]]) -> Scores:
    scores = Scores()
    once = cache(lambda order: score_order(region, order))  # strategies and compilers often agree
    for name in (*strategies, *recorded):
        try:
            if name in strategies:
                result = once(run_strategy(strategies[name], region, name))
                scores.scored[name] = structs.replace(
                    result,
                    note=inactive_reason(strategies[name], region) or "",
                    unfollowed_hints=unfollowed_hints(strategies[name], region),
                )
            else:
                scores.scored[name] = structs.replace(once(tuple(recorded[name])), recorded=True)
        except OptschedError as error:
            scores.unscored[name] = str(error)
    return scores


def _legal(region: Region, scores: Scores) -> bool:
    try:
        for order in {each.order for each in scores.scored.values()}:
            checked_order(region, order)
    except OptschedError:
        return False
    return True
