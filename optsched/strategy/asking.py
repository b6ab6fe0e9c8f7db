"""Calls a strategy's methods, with as much protection as its origin calls for."""

import os
import pickle
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from optsched.core.region import Region
from optsched.strategy.guard import Limits, OverLimitError, StrategyError, guarded
from optsched.strategy.neighbours import beside
from optsched.strategy.shipped import is_shipped

Result = TypeVar("Result")

FILE_MODULE = "optsched_strategy_"  # how the names of modules that are loaded from a user's file begin
MOST_STOPS = 2  # in a row; each costs the whole time limit, and a run may have thousands of regions

folders: dict[type, Path] = {}  # of the file that each was loaded from
# By id: the strategy, the settings then, and its stops in a row.
_stops: dict[int, tuple[object, Limits | None, int]] = {}


def ask(who: str, strategy: object, region: Region, question: Callable[[Any, Region], Result]) -> Result:
    """`question(strategy, region)`. Raises StrategyError if that fails in any way.

    A strategy from a file runs in a process of its own. An object of the caller's runs here, where its state is seen.
    """
    if is_shipped(strategy):
        return guarded(who, lambda: question(strategy, region))
    limits, settings = Limits.for_size(region.size), Limits.for_size(0)
    _, earlier, stops = _stops.get(id(strategy), (None, None, 0))
    if earlier != settings:
        stops = 0
    if stops >= MOST_STOPS:
        raise OverLimitError(f"{who} was not run, since it had to be stopped on the {stops} regions before")
    call = partial(_call, who, limits, question, region)
    is_from_file = type(strategy) in folders or type(strategy).__module__.startswith(FILE_MODULE)
    try:
        if limits and is_from_file and hasattr(os, "fork"):
            from optsched.strategy.apart import ask_apart

            answer: Result = pickle.loads(ask_apart(who, limits, strategy, partial(_pickled, who, call)))
        else:
            answer = call(strategy)
    except OverLimitError:
        _stops[id(strategy)] = strategy, settings, stops + 1
        raise
    _stops.pop(id(strategy), None)
    return answer


def _call(
    who: str, limits: Limits | None, question: Callable[[Any, Region], Result], region: Region, strategy: object
) -> Result:
    folder = folders.get(type(strategy))
    with beside(folder) if folder else nullcontext():
        return guarded(who, lambda: question(strategy, region), limits)


def _pickled(who: str, call: Callable[[object], object], strategy: object) -> bytes:
    answer = call(strategy)
    try:
        return pickle.dumps(answer)
    except Exception as error:  # a user's object may raise anything
        raise StrategyError(f"{who} gave something other than plain data: {error}") from None
