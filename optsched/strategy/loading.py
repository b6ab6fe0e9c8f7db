"""Finds a strategy by its name, its file or its file of parameters."""

import importlib.util
import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from optsched.core.errors import InputError, OptschedError
from optsched.formats.files import read_text, write_text
from optsched.formats.json_text import json_text
from optsched.formats.parameter_file import FORMAT, ParameterFile, read_parameter_file
from optsched.parameters import with_parameters
from optsched.strategy.asking import FILE_MODULE, folders
from optsched.strategy.guard import Limits, StrategyError, guarded
from optsched.strategy.neighbours import beside
from optsched.strategy.protocol import Strategy
from optsched.strategy.shipped import PACKAGE, import_shipped

ENTRY_POINT = "optsched.strategies"
STANDARD = ("source", "default", "min-reg", "coexec", "pipeline")
LOADING_FACTOR = 3  # of the limits on one call


def strategy_names() -> list[str]:
    """The installed strategies, the standard ones first."""
    return [*STANDARD, *sorted(_installed().keys() - set(STANDARD))]


def load_strategy(source: str) -> Strategy:
    """The strategy for an installed name, for `file.py:Name`, or for a parameter file that `optsched tune` wrote."""
    if _is_parameter_file(source):
        stored = read_parameter_file(Path(source))
        try:
            return with_parameters(_load_code(stored.strategy, Path(source).parent), stored.parameters)
        except OptschedError as error:
            raise InputError(str(error), source) from None
    return _load_code(source, Path())


def strategy_name(source: str) -> str:
    """What a report calls the strategy that `load_strategy` gives."""
    return Path(source).stem if _is_parameter_file(source) else source.rpartition(":")[2]


def check_parameter_output(output: Path) -> None:
    """Before a long search: refuses a path that `save_parameters` should not write."""
    if output.suffix.lower() != ".json":
        raise InputError("the name of a file of parameters must end in .json", output)
    if output.exists():
        try:
            read_parameter_file(output)
        except InputError:
            raise InputError("it exists and is no file of parameters, so it is not overwritten", output) from None


def save_parameters(path: Path, source: str, parameters: Mapping[str, object]) -> None:
    """Writes the file from which `load_strategy` gives the strategy `source` with these parameters."""
    folder = Path()
    if _is_parameter_file(source):
        folder, source = Path(source).parent, read_parameter_file(Path(source)).strategy
    if source not in _installed():
        file, _, name = source.rpartition(":")
        source = f"{Path(os.path.relpath((folder / file).resolve(), path.parent.resolve())).as_posix()}:{name}"
    write_text(path, json_text(ParameterFile(FORMAT, source, dict(parameters)), expand=2))


def load_strategies(sources: Iterable[str] = ()) -> dict[str, Strategy]:
    """Strategies by the names that a report gives them; with no sources, every installed one."""
    found: dict[str, Strategy] = {}
    for source in dict.fromkeys(sources) or strategy_names():
        name = strategy_name(source)
        taken = name in found or (name != source and name in _installed())
        found[source if taken else name] = load_strategy(source)
    return found


def _is_parameter_file(source: str) -> bool:
    return source.lower().endswith(".json")


@cache
def _installed() -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=ENTRY_POINT)}


def _load_code(source: str, folder: Path) -> Strategy:
    file, _, name = source.rpartition(":")
    if source in _installed():
        return _made(source, guarded(f"strategy {source}", lambda: _entry(_installed()[source])))
    if not file.endswith(".py"):
        raise StrategyError(
            f"unknown strategy {source!r}: give one of {', '.join(strategy_names())}, "
            "file.py:Name, or a .json file of parameters"
        )
    path = folder / file
    text, home = read_text(path), path.resolve().parent
    with beside(home):
        found = getattr(_module(path, text), name, None)
        if found is None:
            raise InputError(f"it defines no {name!r}", path)
        strategy = _made(source, found)
    folders[type(strategy)] = home
    return strategy


def _entry(entry: EntryPoint) -> object:
    is_ours = entry.module.partition(".")[0] == PACKAGE and entry.dist is not None and entry.dist.name == "optsched"
    return getattr(import_shipped(entry.module), entry.attr) if is_ours else entry.load()


def _made(source: str, found: object) -> Strategy:
    strategy = guarded(f"strategy {source}", found, _loading_limits()) if isinstance(found, type) else found
    if not isinstance(strategy, Strategy):
        raise StrategyError(f"{source} is not a strategy: it has no method `order(self, region)`")
    return strategy


def _loading_limits() -> Limits | None:
    """Loading may import a large library, or read a model."""
    limits = Limits.for_size(0)
    return limits and Limits(limits.seconds * LOADING_FACTOR, limits.gigabytes * LOADING_FACTOR)


def _module(path: Path, text: str) -> object:
    name = f"{FILE_MODULE}{abs(hash((path.resolve(), text)))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None  # the name ends in .py
        module = sys.modules[name] = importlib.util.module_from_spec(spec)  # dataclasses look their module up there
        try:
            guarded(f"loading {path}", lambda: exec(compile(text, str(path), "exec"), vars(module)), _loading_limits())
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
