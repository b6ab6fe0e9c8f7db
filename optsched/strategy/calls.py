"""Asks a strategy for its order, and for what its optional methods say."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from optsched.core.errors import IllegalScheduleError
from optsched.core.llvm_view import REQUESTS
from optsched.core.region import Order, Region
from optsched.core.rematerialisation import as_scheduled
from optsched.strategy.asking import ask
from optsched.strategy.protocol import Pick, Strategy
from optsched.timing.order import checked_order


def run_strategy(strategy: Strategy, region: Region, name: str = "") -> Order:
    """The strategy's order, checked. Raises StrategyError if it fails, and IllegalScheduleError if it is not legal."""
    who = _who(strategy, region, name)
    order = ask(who, strategy, as_scheduled(region), _order)
    try:
        return checked_order(region, order)
    except IllegalScheduleError as error:
        raise IllegalScheduleError(f"{who}: {error}") from None


def inactive_reason(strategy: Strategy, region: Region) -> str | None:
    """Why the strategy's own rules do nothing in this region, if it says so."""
    says = callable(getattr(strategy, "inactive", None))
    return ask(_who(strategy, region), strategy, region, _inactive) if says else None


def unfollowed_hints(strategy: Strategy, region: Region) -> tuple[str, ...]:
    """The requests in this region that the strategy does not say it follows."""
    opcodes = {each.op for each in region.instructions}
    asked = [opcode.lower() for opcode in REQUESTS if opcode in opcodes]
    if not asked or not callable(getattr(strategy, "followed_hints", None)):
        return tuple(asked)
    followed = ask(_who(strategy, region), strategy, region, _followed_hints)
    return tuple(hint for hint in asked if hint not in followed)


def strategy_picks(strategy: Strategy, region: Region) -> list[Pick]:
    """The picks in the order that they were made. Without a trace they are the order, top down, with no rules."""
    if not callable(getattr(strategy, "picks", None)):
        return [Pick(index, "") for index in run_strategy(strategy, region)]
    return ask(_who(strategy, region), strategy, as_scheduled(region), _picks)


def _order(strategy: Strategy, region: Region) -> Sequence[int]:
    """Runs a generator now, so that its errors count as the strategy's. One that goes on too long is not legal."""
    order = strategy.order(region)
    return list(islice(order, region.size + 1)) if isinstance(order, Iterable) else order


def _inactive(strategy: Any, region: Region) -> str | None:
    return str(reason) if (reason := strategy.inactive(region)) else None


def _followed_hints(strategy: Any, region: Region) -> list[str]:
    return list(strategy.followed_hints(region))


def _picks(strategy: Any, region: Region) -> list[Pick]:
    return [Pick(*pick) for pick in strategy.picks(region)]


def _who(strategy: Strategy, region: Region, name: str = "") -> str:
    return f"strategy {name or type(strategy).__name__} on region {region.name}"
