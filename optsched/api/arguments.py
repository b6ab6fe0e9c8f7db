"""Checks what a caller passes, and turns it into the package's own types."""

from collections.abc import Collection, Iterable, Mapping
from operator import index as as_index
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.core.schedule import Objective
from optsched.core.validation import require_region, validate
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions
from optsched.strategy import (
    Strategy,
    load_strategy,
    strategy_name,
    strategy_names,
)

AnyPath = str | PathLike[str]
Paths = AnyPath | Iterable[AnyPath]
Strategies = Iterable[str | Strategy] | Mapping[str, str | Strategy]
_REPEATABLE = ("overrides", "compilers", "through", "skip")


class Loading(TypedDict, total=False):
    """The command line's options of the same names. `overrides` is `--set`, and `compilers` is `--compiler`."""

    target: str
    machine: str
    overrides: tuple[str, ...]
    max_vector: int
    waves: int
    all_regions: bool
    one_pass: bool
    llc: str
    compilers: tuple[str, ...]
    workgroup_waves: int
    lds: int
    through: tuple[str, ...]
    skip: tuple[str, ...]
    other_waves: bool
    cache: AnyPath
    jobs: int


class Running(TypedDict, total=False):
    """The command line's options of the same names. `cache` is a folder; without it nothing is cached."""

    time_limit: float
    workers: int
    jobs: int
    seed: int
    deterministic: bool
    tolerance: float
    cache: AnyPath
    cluster: str


def as_paths(given: Collection[Paths]) -> list[Path]:
    """Each argument is a path, or several, as from `glob`."""
    paths = [Path(path) for each in given for path in ([each] if isinstance(each, str | PathLike) else each)]
    if given and not paths:  # or a pattern that matches nothing would stand for the corpus
        raise InputError("the list of paths is empty")
    return paths


def built_region(fields: Mapping[str, object]) -> Region:
    try:
        return validate(msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain), Region))
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"not a region: {error}".replace("`$.", "`")) from None


def _plain(number: Any) -> object:
    """NumPy's numbers and arrays, and ranges."""
    if isinstance(number, range):
        return list(number)
    return number.tolist() if hasattr(number, "tolist") else as_index(number)


def checked_region(region: Region) -> Region:
    require_region(region)
    return built_region(msgspec.structs.asdict(region))


def checked_regions(regions: Region | Iterable[Region]) -> list[Region]:
    return [checked_region(each) for each in ([regions] if isinstance(regions, Region) else regions)]


def load_options(options: Loading) -> LoadOptions:
    given = _keywords(options, Loading.__annotations__)
    for name, least in (("waves", 1), ("max_vector", 0)):
        if given.get(name) is not None and given[name] < least:
            raise InputError(f"`{name}` must be {least} or more, not {given[name]}")
    given |= {name: tuple(listed(given[name])) for name in _REPEATABLE if given.get(name)}
    return LoadOptions(**given)


def run_options(options: Running) -> RunOptions:
    return RunOptions(**_keywords(options, Running.__annotations__))


def _keywords(options: Loading | Running, known: Collection[str]) -> dict[str, Any]:
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"unexpected keyword {unknown[0]!r}; the shared ones here are {', '.join(known)}")
    return {**options, "cache": Path(options["cache"]) if options.get("cache") else None}


def listed(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def check_objective(objective: Objective) -> None:
    if objective not in ("cycles", "registers"):
        raise InputError(f"the objective is 'cycles' or 'registers', not {objective!r}")


def named_strategies(strategies: Strategies | None) -> dict[str, Strategy]:
    if isinstance(strategies, Mapping):
        return {name: as_strategy(each) for name, each in strategies.items()}
    if isinstance(strategies, str | Strategy):
        strategies = [strategies]
    named: dict[str, Strategy] = {}
    for each in strategy_names() if strategies is None else strategies:
        name = strategy_name(each) if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
        if name in named:
            raise InputError(f"two strategies are called {name}: pass a dict, which names each")
        named[name] = as_strategy(each)
    return named


def as_strategy(given: object) -> Strategy:
    found = load_strategy(given) if isinstance(given, str) else given() if isinstance(given, type) else given
    if not isinstance(found, Strategy):
        raise InputError(f"{given!r} is not a strategy: it has no method `order(self, region)`")
    return found
