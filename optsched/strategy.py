"""What a strategy is, how one is found by name or file, and how one is run."""

import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from optsched.core.errors import IllegalScheduleError, InputError, OptschedError
from optsched.core.llvm_view import REQUESTS
from optsched.core.region import Order, Region
from optsched.core.rematerialisation import as_scheduled
from optsched.formats.files import read_text, write_text
from optsched.formats.json_text import json_text
from optsched.formats.parameter_file import FORMAT, ParameterFile, read_parameter_file
from optsched.parameters import with_parameters
from optsched.timing.order import checked_order

ENTRY_POINT = "optsched.strategies"
STANDARD = ("source", "default", "min-reg", "coexec", "pipeline")
Result = TypeVar("Result")


@runtime_checkable
class Strategy(Protocol):
    """A frozen dataclass whose fields are its parameters. It may also have any of these methods:

    - `inactive(region) -> str | None`: why its own rules do nothing in this region;
    - `followed_hints(region) -> Sequence[str]`: which of `sched_group_barrier` and `iglp_opt` it follows there;
    - `picks(region) -> Sequence[Pick]`: its picks in the order that it made them.
    """

    def order(self, region: Region) -> Sequence[int]:
        """Every index into `region.instructions` once, keeping every edge."""


class Pick(NamedTuple):
    instruction: int
    rule: str  # in words, such as "smaller stall"
    top: bool = True  # placed after those above it; otherwise before those below it


class StrategyError(OptschedError):
    """A strategy that cannot be loaded, or that fails."""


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


def run_strategy(strategy: Strategy, region: Region, name: str = "") -> Order:
    """The strategy's order, checked. Raises StrategyError if it fails, and IllegalScheduleError if it is not legal."""
    who = f"strategy {name or type(strategy).__name__} on region {region.name}"
    order = _guarded(who, lambda: _listed(strategy.order(as_scheduled(region))))
    try:
        return checked_order(region, order)
    except IllegalScheduleError as error:
        raise IllegalScheduleError(f"{who}: {error}") from None


def inactive_reason(strategy: Strategy, region: Region) -> str | None:
    """Why the strategy's own rules do nothing in this region, if it says so."""
    ask = getattr(strategy, "inactive", None)
    return _guarded(f"strategy {type(strategy).__name__}", lambda: ask(region)) if callable(ask) else None


def unfollowed_hints(strategy: Strategy, region: Region) -> tuple[str, ...]:
    """The requests in this region that the strategy does not say it follows."""
    opcodes = {each.op for each in region.instructions}
    asked = [opcode.lower() for opcode in REQUESTS if opcode in opcodes]
    ask = getattr(strategy, "followed_hints", None)
    if not asked or not callable(ask):
        return tuple(asked)
    followed = _guarded(f"strategy {type(strategy).__name__}", lambda: list(ask(region)))
    return tuple(hint for hint in asked if hint not in followed)


def strategy_picks(strategy: Strategy, region: Region) -> list[Pick]:
    """The picks in the order that they were made. Without a trace they are the order, top down, with no rules."""
    ask = getattr(strategy, "picks", None)
    if not callable(ask):
        return [Pick(index, "") for index in run_strategy(strategy, region)]
    return _guarded(f"strategy {type(strategy).__name__}", lambda: [Pick(*pick) for pick in ask(as_scheduled(region))])


def _is_parameter_file(source: str) -> bool:
    return source.lower().endswith(".json")


def _listed(order: Sequence[int]) -> Sequence[int]:
    """Runs a generator now, so that its errors count as the strategy's."""
    return list(order) if isinstance(order, Iterable) else order


@cache
def _installed() -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=ENTRY_POINT)}


def _load_code(source: str, folder: Path) -> Strategy:
    file, _, name = source.rpartition(":")
    if source in _installed():
        found = _guarded(f"strategy {source}", _installed()[source].load)
    elif file.endswith(".py"):
        found = getattr(_module(folder / file), name, None)
        if found is None:
            raise InputError(f"it defines no {name!r}", folder / file)
    else:
        raise StrategyError(
            f"unknown strategy {source!r}: give one of {', '.join(strategy_names())}, "
            "file.py:Name, or a .json file of parameters"
        )
    strategy = _guarded(f"strategy {source}", found) if isinstance(found, type) else found
    if not isinstance(strategy, Strategy):
        raise StrategyError(f"{source} is not a strategy: it has no method `order(self, region)`")
    return strategy


def _module(path: Path) -> object:
    text = read_text(path)
    name = f"optsched_strategy_{abs(hash((path.resolve(), text)))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None  # the name ends in .py
        module = sys.modules[name] = importlib.util.module_from_spec(spec)  # dataclasses look their module up there
        try:
            _guarded(f"loading {path}", lambda: exec(compile(text, str(path), "exec"), vars(module)))
        except StrategyError:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _guarded(who: str, action: Callable[[], Result]) -> Result:
    """Runs a user's code, turning what it raises into one line that says where."""
    try:
        return action()
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        raise StrategyError(f"{who} raised {type(error).__name__}{place}: {error}") from error
