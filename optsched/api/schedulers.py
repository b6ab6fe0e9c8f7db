"""Working on a strategy or a compiler: where it loses, its parameters, and what a patch changes."""

from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from optsched.analysis.scores import strategy_unless_recorded
from optsched.api.arguments import (
    AnyPath,
    Loading,
    Paths,
    Running,
    as_paths,
    as_strategy,
    check_objective,
    checked_region,
    checked_regions,
    listed,
    load_options,
    run_options,
)
from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.core.schedule import Objective
from optsched.inputs.real_compilers import CORPUS, with_compilers
from optsched.running.options import RunOptions
from optsched.solver.options import SolveOptions
from optsched.strategy import (
    Strategy,
)

if TYPE_CHECKING:
    from optsched.analysis.compare.comparison import Comparison
    from optsched.analysis.explain.explanation import Explanation
    from optsched.analysis.reduce.reduction import Reduction
    from optsched.analysis.tune import Tuning
    from optsched.analysis.tune.compiled import CompiledTuning


def explain_gap(
    region: Region,
    name: str,
    strategy: str | Strategy | None = None,
    objective: Objective = "cycles",
    options: SolveOptions | None = None,
    cache: AnyPath | None = None,
) -> "Explanation":
    """Where `strategy` loses. Without one, `name` is that of an order that the region records, or of a strategy."""
    from optsched.analysis.explain import explanation

    region = checked_region(region)
    check_objective(objective)
    if strategy is None and name not in region.orders:
        strategy = strategy_unless_recorded(name, [region])
    loaded = None if strategy is None else as_strategy(strategy)
    return explanation.explain_gap(region, name, loaded, objective, options, Path(cache) if cache else None)


def reduce_region(
    region: Region,
    strategy: str | Strategy,
    objective: Objective = "cycles",
    options: SolveOptions | None = None,
    cache: AnyPath | None = None,
) -> "Reduction":
    """A few of the region's instructions, on which the strategy keeps at least half of its gap."""
    from optsched.analysis.reduce import reduction

    check_objective(objective)
    folder = Path(cache) if cache else None
    return reduction.reduce_region(checked_region(region), as_strategy(strategy), objective, options, folder)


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

    return tune(as_strategy(strategy), checked_regions(regions), TuneOptions(trials, held_out), run_options(options))


def tune_compiled(
    subject: AnyPath | Strategy,
    *paths: Paths,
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

    named, searched = fspath(subject) if isinstance(subject, PathLike) else subject, listed(flags)
    loading, real = with_compilers(load_options(options), [named] if isinstance(named, str) else [])
    if searched and not real:
        raise InputError(f"`flags` are for a real compiler, and {named} is none")
    tuned = flags_of(loading, searched, compiled=True) if real else as_strategy(named)
    inputs = sampled_paths(as_paths(paths) or [CORPUS], sample, seed, ir=True)
    return compiled.tune_compiled(tuned, inputs, TuneOptions(trials, held_out), loading, seed)


def compare_compilers(
    a: AnyPath,
    b: AnyPath,
    *paths: Paths,
    objective: Objective = "cycles",
    time_limit: float | None = None,
    **options: Unpack[Loading],
) -> "Comparison":
    """Two real compilers, each from the IR to the final code. Bad files are in `.incomplete`."""
    from optsched.analysis.compare import compilers

    sides = fspath(a), fspath(b)
    loading, real = with_compilers(load_options(options), sides)
    for side in (each for each in sides if each not in real):
        raise InputError(f"{side} is no compiler; give 'LLC FLAGS', triton, or a name such as llvm-default")
    check_objective(objective)
    running = RunOptions(time_limit=time_limit, jobs=loading.jobs, cache=loading.cache)
    return compilers.compare_compilers(sides, as_paths(paths) or [CORPUS], loading, running, objective)[0]
