"""Tuning for the order's cycles: solve, split by function, search, and score both sides of the split."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from optsched.analysis.description import accuracy_of
from optsched.analysis.resampling import Estimate, function_of, mean_change
from optsched.analysis.runner import Observer, run_solves
from optsched.analysis.tune.corpus import Corpus, GapSummary
from optsched.analysis.tune.flags import Flags
from optsched.analysis.tune.search import Change, Searcher, Subject, TuneOptions, Values, stored_values
from optsched.analysis.tune.split import held_out_functions
from optsched.core.errors import OptschedError
from optsched.core.region import Region
from optsched.parameters import with_parameters
from optsched.running.cache import problem_digest
from optsched.running.options import RunOptions
from optsched.strategy import Strategy


class Comparison(Struct, frozen=True):
    kernels: list[str]  # the functions' names
    stock: GapSummary
    tuned: GapSummary
    change: Estimate | None  # of the cycles from stock to tuned, where both orders are within the limits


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
    strategy: Subject,
    regions: Sequence[Region],
    options: TuneOptions,
    running: RunOptions,
    observer: Observer | None = None,
) -> Tuning:
    """The best parameters found for the fewest cycles within the limits. Ctrl-C ends the search and keeps its best."""
    observer = observer or Observer()
    searcher = Searcher(strategy, options, running.seed, observer)
    hidden = held_out_functions(map(_function, regions), options.held_out, running.seed)
    solved, proved, notes = _optima(regions, running, observer)
    training, unseen = (_corpus([pair for pair in solved if (_function(pair[0]) in hidden) == out]) for out in (0, 1))
    if not training.regions:
        raise OptschedError("no region to tune on has a schedule within its limits")

    def variant(values: Values, corpus: Corpus) -> Strategy:
        if isinstance(strategy, Flags):
            return strategy.orders(values, corpus.regions)
        return with_parameters(strategy, values)

    stock_scores = training.scores(variant({}, training))  # one that fails as it is ends the run, with its own error
    optima = searcher.open(stock_scores, list(map(problem_digest, training.regions)), training.optima)
    searched = Corpus(training.regions, optima)
    found = searcher.run(lambda values: searched.loss(variant(values, searched)))

    def compared(corpus: Corpus) -> Comparison:
        return _compare(corpus, variant({}, corpus), variant(found.values, corpus))

    return Tuning(
        parameters=stored_values(strategy, found.values),
        changes=found.changes,
        training=compared(training),
        held_out=compared(unseen) if unseen.regions else None,
        trials=found.trials,
        failed_trials=found.failed_trials,
        proved=proved,
        notes=notes,
        interrupted=found.interrupted,
        accuracy=accuracy_of(regions),
    )


def _function(region: Region) -> str:
    return function_of(region.origin, region.name)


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


def _compare(corpus: Corpus, stock: Strategy, tuned: Strategy) -> Comparison:
    functions, scored = list(map(_function, corpus.regions)), (corpus.scores(stock), corpus.scores(tuned))
    change = mean_change(
        (after.cycles / before.cycles - 1, function)
        for function, before, after in zip(functions, *scored, strict=True)
        if before.fits and after.fits and before.cycles
    )
    before, after = corpus.summaries_of(scored)
    return Comparison(sorted(set(functions)), before, after, change)
