"""The functions that `import optsched` offers. docs/api.md shows them at work."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import index as as_index
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import msgspec

from optsched.analysis.frontier import run_frontiers
from optsched.analysis.pinning import Pinned, checked_prefix, legal_recorded_orders
from optsched.analysis.results import RegionResult, Results, StrategyResult
from optsched.analysis.runner import run_gaps
from optsched.analysis.scores import score_order, strategy_unless_recorded
from optsched.core.code import Launch
from optsched.core.errors import InputError, OptschedError
from optsched.core.region import Region
from optsched.core.schedule import Objective, Solution
from optsched.core.validation import validate
from optsched.formats.files import write_text
from optsched.inputs.adjust import machine_of
from optsched.inputs.load import load_regions
from optsched.inputs.options import LoadOptions
from optsched.inputs.real_compilers import CORPUS, with_compilers
from optsched.inputs.saving import file_text
from optsched.machine import Machine
from optsched.program.retime import retime
from optsched.report.json_report import read_results
from optsched.running.best_known import known_solutions
from optsched.running.cached_solve import solve_cached
from optsched.running.options import RunOptions
from optsched.solver.options import SolveOptions
from optsched.strategy import (
    STANDARD,
    Strategy,
    load_strategies,
    load_strategy,
    run_strategy,
    strategy_name,
    strategy_names,
)
from optsched.timing.order import checked_order

if TYPE_CHECKING:
    from optsched.analysis.compare.comparison import Comparison
    from optsched.analysis.rank.ranks import Ranks
    from optsched.analysis.regret import Regrets
    from optsched.analysis.tune import Tuning
    from optsched.analysis.tune.compiled import CompiledTuning
    from optsched.apply.assembly.run import Rewritten
    from optsched.apply.result import Applied

AnyPath = str | PathLike[str]
Strategies = Iterable[str | Strategy] | Mapping[str, str | Strategy]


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


def load(*paths: AnyPath, real_orders: bool = False, **options: Unpack[Loading]) -> list[Region]:
    """The regions of files and folders of any kind. With `real_orders`, an LLVM at hand records its own orders."""
    return load_regions(map(Path, paths), _load_options(options), real_orders or bool(options.get("compilers")))


def build(**fields: object) -> Region:
    """A checked region from the keys of a region file, given as plain data or as this package's types."""
    try:
        return validate(msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain), Region))
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"not a region: {error}".replace("`$.", "`")) from None


def save(region: Region, path: AnyPath) -> None:
    """Write a region file."""
    write_text(Path(path), file_text(_checked(region)))


def solve(
    region: Region,
    objective: Objective = "cycles",
    *,
    starts: Iterable[Sequence[int]] = (),
    prefix: Iterable[int] = (),
    **options: Unpack[Running],
) -> Solution:
    """The best schedule found in the time limit, and a lower bound, among the orders that begin with `prefix`.

    It is no worse than any of `starts` that begins so and fits the limits.
    """
    region, running = _checked(region), _one_region_options(objective, options)
    orders = [checked_order(region, each) for each in starts]
    if not (first := checked_prefix(region, prefix)):
        return solve_cached(region, objective, running.for_one_solve(), running.cache, orders)
    pinned = Pinned(region, first)
    orders = [pinned.nearest(each) for each in (*orders, *legal_recorded_orders(region))]
    return pinned.restored(solve_cached(pinned.region, objective, running.for_one_solve(), running.cache, orders))


def best_known(region: Region) -> dict[Objective, Solution]:
    """What the corpus has stored for one of its regions, checked. Empty for any other region, machine or limit."""
    return known_solutions(_checked(region))


def regrets(
    region: Region,
    order: Sequence[int] | Strategy | str | None = None,
    *,
    objective: Objective = "cycles",
    picks: Iterable[int] | None = None,
    **options: Unpack[Running],
) -> "Regrets":
    """What each ready instruction would lose at each pick of an order: by default, of the best one found.

    `picks` are the places in the order to look at, from 0. The time limit is for all of them together.
    """
    from optsched.analysis.regret import find_regrets

    region, running = _checked(region), _one_region_options(objective, options)
    followed = None if order is None else _order_of(region, order)
    return find_regrets(region, followed, objective, running.for_one_solve(), picks)


def score(region: Region, order: Sequence[int] | Strategy | str) -> StrategyResult:
    """The cycles and registers of an order, or of a strategy's. An illegal one is refused with the broken edge."""
    region = _checked(region)
    return score_order(region, _order_of(region, order))


def gap(
    regions: Region | Iterable[Region], strategies: Strategies | None = None, **options: Unpack[Running]
) -> Results:
    """Solve both objectives and score the strategies: by default, every installed one."""
    return run_gaps(_all_checked(regions), _by_name(strategies), _run_options(options))


def frontier(region: Region, *, machine: str | Machine | None = None, **options: Unpack[Running]) -> RegionResult:
    """The fewest cycles at each register count, in `.frontier`, and at each occupancy, in `.steps`."""
    results = run_frontiers([_checked(region)], load_strategies(STANDARD), _run_options(options), machine=machine)
    if results.failures:
        raise OptschedError(results.failures[0].message)
    if not results.regions:
        raise KeyboardInterrupt
    return results.regions[0]


def rank(*paths: AnyPath, **options: Unpack[Loading]) -> "Ranks":
    """The configurations in Triton's cache, or in assembly, IR or MIR, best first. Bad files are in `.failures`."""
    from optsched.analysis.rank.ranks import rank_inputs

    return rank_inputs(map(Path, paths), _load_options(options))


def sweep(
    regions: Region | Iterable[Region],
    parameter: str,
    values: Iterable[int],
    strategies: Strategies | None = None,
    *,
    machine: str | Machine | None = None,
    **options: Unpack[Running],
) -> dict[int, Results]:
    """`gap` at each value of one number of the machine, such as "lds.latency". Ctrl-C keeps the values done."""
    checked, named, found = _all_checked(regions), _by_name(strategies), {}
    for value in values:
        retimed = [validate(retime(each, machine_of(each, machine, [f"{parameter}={value}"]))) for each in checked]
        found[value] = run_gaps(retimed, named, _run_options(options))
        if found[value].interrupted:
            break
    return found


def apply_file(
    path: AnyPath,
    output: AnyPath,
    strategy: str | None = None,
    options: SolveOptions | None = None,
    *,
    lift: Iterable[str] = (),
    **loading: Unpack[Loading],
) -> "Applied":
    """Write assembly to `output` as faster assembly; or MIR or LLVM IR as MIR, in the best order or `strategy`'s."""
    from optsched.apply import files
    from optsched.apply.assembly.options import marks_named

    request = files.Request(_load_options(loading), options or SolveOptions(), strategy, marks_named(lift))
    return files.apply_file(Path(path), Path(output), request)


def apply_assembly(
    text: str,
    launch: Launch | None = None,
    seconds: float = 10.0,
    *,
    lift: Iterable[str] = (),
    seed: int = 0,
    deterministic: bool = False,
    **loading: Unpack[Loading],
) -> "Rewritten":
    """Assembly with its hot loops reordered and checked, and what was done. If nothing wins, the text is the same.

    The LDS of `launch` is what is asked for at launch, on top of the kernel's own. `seconds` is for the whole search.
    """
    from optsched.apply.assembly.options import SearchOptions, marks_named
    from optsched.apply.assembly.run import rewrite_assembly

    options = SearchOptions(seconds, seed, deterministic, marks_named(lift), loading.get("max_vector"))
    given = _load_options(loading)
    if launch and launch.waves:
        given = replace(given, waves=launch.waves)
    return rewrite_assembly(text, given, options, entry=launch, seconds=seconds)


def tune(
    regions: Region | Iterable[Region],
    strategy: str | Strategy = "coexec",
    *,
    trials: int = 100,
    held_out: float = 0.3,
    **options: Unpack[Running],
) -> "Tuning":
    """Search a strategy's parameters, and test them on the share `held_out` of the kernels."""
    from optsched.analysis.tune import TuneOptions, tune

    return tune(_strategy(strategy), _all_checked(regions), TuneOptions(trials, held_out), _run_options(options))


def tune_compiled(
    subject: AnyPath | Strategy,
    *paths: AnyPath,
    flags: Iterable[str] = (),
    trials: int = 100,
    held_out: float = 0.3,
    sample: int = 40,
    seed: int = 0,
    **options: Unpack[Loading],
) -> "CompiledTuning":
    """Search a real compiler's flags, or a strategy's parameters, for the fastest compiled loops."""
    from optsched.analysis.tune import TuneOptions, compiled
    from optsched.analysis.tune.flags import flags_of
    from optsched.analysis.tune.split import sampled_paths

    named, searched = fspath(subject) if isinstance(subject, PathLike) else subject, _listed(flags)
    loading, real = with_compilers(_load_options(options), [named] if isinstance(named, str) else [])
    if searched and not real:
        raise InputError(f"`flags` are for a real compiler, and {named} is none")
    tuned = flags_of(loading, searched, compiled=True) if real else _strategy(named)
    inputs = sampled_paths([*map(Path, paths)] or [CORPUS], sample, seed, ir=True)
    return compiled.tune_compiled(tuned, inputs, TuneOptions(trials, held_out), loading, seed)


def compare_compilers(
    a: AnyPath,
    b: AnyPath,
    *paths: AnyPath,
    objective: Objective = "cycles",
    time_limit: float | None = None,
    **options: Unpack[Loading],
) -> "Comparison":
    """Two real compilers, each from the IR to the final code. Bad files are in `.incomplete`."""
    from optsched.analysis.compare import compilers

    sides = fspath(a), fspath(b)
    loading, real = with_compilers(_load_options(options), sides)
    for side in (each for each in sides if each not in real):
        raise InputError(f"{side} is no compiler; give 'LLC FLAGS', triton, or a name such as llvm-default")
    _check_objective(objective)
    running = RunOptions(time_limit=time_limit, jobs=loading.jobs, cache=loading.cache)
    return compilers.compare_compilers(sides, [*map(Path, paths)] or [CORPUS], loading, running, objective)[0]


def load_results(path: AnyPath) -> Results:
    """What `--format json` printed."""
    return read_results(Path(path))


def _plain(number: Any) -> object:
    """NumPy's numbers and arrays, and ranges."""
    return (
        list(number)
        if isinstance(number, range)
        else number.tolist()
        if hasattr(number, "tolist")
        else as_index(number)
    )


def _checked(region: Region) -> Region:
    if not isinstance(region, Region):
        raise InputError(f"expected a Region, not {type(region).__name__}; `load` and `build` make them")
    return build(**msgspec.structs.asdict(region))


def _all_checked(regions: Region | Iterable[Region]) -> list[Region]:
    return [_checked(each) for each in ([regions] if isinstance(regions, Region) else regions)]


def _load_options(options: Loading) -> LoadOptions:
    return LoadOptions(**_with_cache(options))


def _run_options(options: Running) -> RunOptions:
    return RunOptions(**_with_cache(options))


def _listed(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_objective(objective: Objective) -> None:
    if objective not in ("cycles", "registers"):
        raise InputError(f"the objective is 'cycles' or 'registers', not {objective!r}")


def _one_region_options(objective: Objective, options: Running) -> RunOptions:
    _check_objective(objective)
    running = _run_options(options)
    if running.cluster or running.jobs:
        raise InputError("`jobs` and `cluster` share out regions, so they belong to `gap` and `sweep`")
    return running


def _order_of(region: Region, order: Sequence[int] | Strategy | str) -> Sequence[int]:
    given = (strategy_unless_recorded(order, [region]) or region.orders[order]) if isinstance(order, str) else order
    return run_strategy(given, region) if isinstance(given, Strategy) else given


def _with_cache(options: Loading | Running) -> dict[str, Any]:
    return {**options, "cache": Path(options["cache"]) if options.get("cache") else None}


def _by_name(strategies: Strategies | None) -> dict[str, Strategy]:
    if isinstance(strategies, Mapping):
        return {name: _strategy(each) for name, each in strategies.items()}
    if isinstance(strategies, str | Strategy):
        strategies = [strategies]
    named: dict[str, Strategy] = {}
    for each in strategy_names() if strategies is None else strategies:
        name = strategy_name(each) if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
        if name in named:
            raise InputError(f"two strategies are called {name}: pass a dict, which names each")
        named[name] = _strategy(each)
    return named


def _strategy(given: object) -> Strategy:
    found = load_strategy(given) if isinstance(given, str) else given() if isinstance(given, type) else given
    if not isinstance(found, Strategy):
        raise InputError(f"{given!r} is not a strategy: it has no method `order(self, region)`")
    return found
