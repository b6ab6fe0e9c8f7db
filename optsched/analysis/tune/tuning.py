"""One run of tuning: solve, split by kernel, search, and find what each change is worth."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec import Struct

from optsched.analysis.description import accuracy_of
from optsched.analysis.runner import Observer, run_solves
from optsched.analysis.tune.corpus import Corpus, GapSummary, held_out_kernels, kernel_of
from optsched.core.errors import OptschedError
from optsched.core.region import Region
from optsched.parameters import parameters_of, with_parameters
from optsched.running.cache import digest, problem_digest
from optsched.running.options import RunOptions
from optsched.strategy import Strategy

Values = dict[str, Any]
_REPORT_EVERY = 20  # trials
NEGLIGIBLE = 0.0005  # a change that is worth less of the mean gap is taken back


@dataclass(frozen=True)
class TuneOptions:
    trials: int = 100  # in all, with those that the study already holds
    held_out: float = 0.3  # the share of kernels that the search never sees
    study: Path | None = None


class Change(Struct, frozen=True):
    parameter: str
    stock: Any
    tuned: Any
    worth: float  # how much the search's loss rises when only this change is taken back


class Comparison(Struct, frozen=True):
    kernels: list[str]
    stock: GapSummary
    tuned: GapSummary


class Tuning(Struct, frozen=True):
    parameters: dict[str, Any]  # every one, so that a later change of defaults does not alter it
    changes: list[Change]  # those that matter most come first
    training: Comparison
    held_out: Comparison | None
    trials: int
    failed_trials: int
    proved: int  # regions whose optimum is proved
    notes: list[str]
    interrupted: bool
    accuracy: tuple[str, ...]  # the measured error of each machine


def tune(
    strategy: Strategy,
    regions: Sequence[Region],
    options: TuneOptions,
    running: RunOptions,
    observer: Observer | None = None,
) -> Tuning:
    """The best parameters found for the fewest cycles within the limits. Ctrl-C ends the search and keeps its best."""
    if find_spec("optuna") is None:
        raise OptschedError('tuning needs Optuna: install it with `pip install ".[tune]"` in a clone of optsched')
    from optsched.analysis.tune.space import Point, Space
    from optsched.analysis.tune.study import Study

    observer, space = observer or Observer(), Space(strategy)
    if not space.dimensions:
        raise OptschedError(f"{type(strategy).__name__} has no parameters to tune: they are a dataclass's fields")
    hidden = held_out_kernels(regions, options.held_out, running.seed)
    solved, proved, notes = _optima(regions, running, observer)
    training, unseen = (_corpus([pair for pair in solved if (kernel_of(pair[0]) in hidden) == out]) for out in (0, 1))
    if not training.regions:
        raise OptschedError("no region to tune on has a schedule within its limits")
    stock_scores = training.scores(strategy)  # a strategy that fails as it is ends the run, with its own error
    key = digest(_identity(strategy), list(space.dimensions), stock_scores, list(map(problem_digest, training.regions)))
    study = Study(options.study, key, list(training.optima))
    searched = Corpus(training.regions, study.search.optima)

    def loss_with(values: Values) -> float | None:
        try:
            return searched.loss(with_parameters(strategy, values))
        except OptschedError:
            return None

    def trial(point: Point) -> float | None:
        if (done := len(study.search.trials)) % _REPORT_EVERY == 0:
            observer.announce(f"Trial {done + 1} of {options.trials}")
        return loss_with(space.values(point))

    interrupted = False
    try:
        study.run(space, trial, options.trials, running.seed)
    except KeyboardInterrupt:
        interrupted = True
    stock = space.values(space.start)
    changes = _worthwhile(stock, space.values(study.search.best()) if study.search.trials else stock, loss_with)
    tuned = with_parameters(strategy, {change.parameter: change.tuned for change in changes})
    return Tuning(
        parameters={each.name: each.value for each in parameters_of(tuned) if _storable(each.value)},
        changes=changes,
        training=_compare(training, strategy, tuned),
        held_out=_compare(unseen, strategy, tuned) if unseen.regions else None,
        trials=len(study.search.trials),
        failed_trials=sum(each.loss is None for each in study.search.trials),
        proved=proved,
        notes=notes,
        interrupted=interrupted,
        accuracy=accuracy_of(regions),
    )


def _optima(
    regions: Sequence[Region], running: RunOptions, observer: Observer
) -> tuple[list[tuple[Region, int]], int, list[str]]:
    """Each region that has a schedule with its best cycles, how many of those are proved, and what was left out."""
    results = run_solves(regions, "cycles", running, observer)
    if results.interrupted:
        raise KeyboardInterrupt
    solved, proved = [], 0
    notes = [*results.notes, *(f"Left out: {failure.message}" for failure in results.failures)]
    for result in results.regions:
        solution = result.solutions["cycles"]
        if result.region is None or solution.value is None:
            notes.append(f"Left out: {result.name} has no known schedule within its limits.")
        else:
            solved.append((result.region, solution.value))
            proved += solution.status == "optimal"
    return solved, proved, notes


def _corpus(solved: list[tuple[Region, int]]) -> Corpus:
    return Corpus([region for region, _ in solved], [optimum for _, optimum in solved])


def _identity(strategy: Strategy) -> tuple[str, str]:
    """Changes with the strategy's parameters or its code, so that a study never mixes two strategies' trials."""
    try:
        return repr(strategy), inspect.getsource(type(strategy))
    except (OSError, TypeError):
        return repr(strategy), ""


def _storable(value: object) -> bool:
    return all(map(_storable, value)) if isinstance(value, tuple) else isinstance(value, bool | int | float | str)


def _worthwhile(stock: Values, found: Values, loss: Callable[[Values], float | None]) -> list[Change]:
    """The changes that pay. The others are taken back, since they can only fit the regions that were searched."""

    def cost(values: Values) -> float:
        return math.inf if (known := loss(values)) is None else known

    def without(name: str) -> Values:
        return {other: value for other, value in kept.items() if other != name}

    kept = {name: value for name, value in found.items() if value != stock[name]}
    best = cost(kept)
    for name in list(kept):
        if (simpler := cost(without(name))) < best + NEGLIGIBLE:
            kept, best = without(name), simpler
    if cost({}) <= best:
        return []
    changes = [Change(name, stock[name], value, min(1.0, cost(without(name)) - best)) for name, value in kept.items()]
    return sorted(changes, key=lambda change: -change.worth)


def _compare(corpus: Corpus, stock: Strategy, tuned: Strategy) -> Comparison:
    return Comparison(sorted(set(map(kernel_of, corpus.regions))), *corpus.summaries(stock, tuned))
