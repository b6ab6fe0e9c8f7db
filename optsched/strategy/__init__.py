"""What a strategy is, how one is found by name or file, and how one is run."""

import importlib.util
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from optsched.core.errors import IllegalScheduleError, InputError, OptschedError
from optsched.core.llvm_view import REQUESTS
from optsched.core.region import Order, Region
from optsched.core.rematerialisation import as_scheduled
from optsched.formats.files import read_text, write_text
from optsched.formats.json_text import json_text
from optsched.formats.parameter_file import FORMAT, ParameterFile, read_parameter_file
from optsched.parameters import with_parameters
from optsched.strategy.asking import FILE_MODULE, ask, folders
from optsched.strategy.guard import Limits, guarded
from optsched.strategy.guard import StrategyError as StrategyError
from optsched.strategy.neighbours import beside
from optsched.strategy.shipped import PACKAGE, import_shipped
from optsched.timing.order import checked_order

ENTRY_POINT = "optsched.strategies"
STANDARD = ("source", "default", "min-reg", "coexec", "pipeline")
LOADING_FACTOR = 3  # of the limits on one call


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


def _is_parameter_file(source: str) -> bool:
    return source.lower().endswith(".json")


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
