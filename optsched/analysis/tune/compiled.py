"""Tuning for the compiled loops' time on a whole CU. Nothing is solved."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import log1p
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from optsched.analysis.compare.totals import Moves
from optsched.analysis.resampling import Estimate, mean_change, without_arguments
from optsched.analysis.runner import Observer
from optsched.analysis.tune.kernels import LoopChange, Trials, loop_changes, trials_of
from optsched.analysis.tune.search import Change, Searcher, Subject, TuneOptions, Values, stored_values
from optsched.analysis.tune.split import held_out_functions
from optsched.core.errors import Failure, OptschedError
from optsched.inputs.adjust import check_machine
from optsched.inputs.gathering import Gatherer
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain
from optsched.llvm.ir import functions_of, read_ir
from optsched.running.processes import CAN_FORK, run_in_processes
from optsched.solver.options import available_cores

T = TypeVar("T")

HARM = 0.1  # what a new spill or a lost wave costs in the search, as a slowdown: `compare`'s gate refuses both


class CompiledSummary(Struct, frozen=True):
    """Against the compiler's own code."""

    change: Estimate | None
    waves: Moves
    spills: Moves


class CompiledComparison(Struct, frozen=True):
    kernels: list[str]  # the functions' names
    loops: int
    stock: CompiledSummary
    tuned: CompiledSummary
    change: Estimate | None  # from stock to tuned
    broken: list[str]  # what went wrong in each kernel that fails only when tuned


class CompiledTuning(Struct, frozen=True):
    parameters: dict[str, Any]
    changes: list[Change]
    training: CompiledComparison
    held_out: CompiledComparison | None
    trials: int
    failed_trials: int
    left_out: list[Failure]  # kernels that fail as things stand
    interrupted: bool
    accuracy: tuple[str, ...]
    aim: str = "compiled"


class _Part(NamedTuple):
    """What one file has on one side of the split."""

    source: Source
    others: frozenset[str]  # its functions on the other side


class _Prepared(NamedTuple):
    trials: Trials
    others: frozenset[str]
    stock: list[LoopChange]

    def changes(self, values: Values) -> list[LoopChange]:
        return loop_changes(self.trials, values, self.others)


class _Outcome(Struct):
    """Of one kernel."""

    stock: list[LoopChange]
    tuned: list[LoopChange] | str  # or why there is none
    accuracy: str


def tune_compiled(
    subject: Subject,
    inputs: Iterable[Path],
    options: TuneOptions,
    loading: LoadOptions,
    seed: int = 0,
    observer: Observer | None = None,
) -> CompiledTuning:
    """The values found for the least time on a CU, in the geometric mean of the hot loops of these kernels' IR."""
    from optsched.timing.cu.simulator import warm_up  # slow to import

    observer = observer or Observer()
    searcher, toolchain = Searcher(subject, options, seed, observer), Toolchain(loading)
    check_machine(loading)
    warm_up(observer.announce)
    in_parallel = partial(_in_parallel, loading.jobs or available_cores())

    def named(source: Source, _: list[str]) -> tuple[Source, list[str]]:
        names = functions_of(read_ir(source.ir or source.path, loading.target).text)
        return source, list(map(without_arguments, names)) or [source.path.stem]

    gathered = Gatherer(named, lambda: True, jobs=1).gather(inputs)
    left_out, found = gathered.failures, list(gathered.found.values())
    hidden = held_out_functions((name for _, names in found for name in names), options.held_out, seed) if found else []
    seen, unseen = (_parts(found, hidden, held_out=out) for out in (False, True))

    def prepared(part: _Part) -> _Prepared:
        trials = trials_of(subject, part.source, loading, toolchain)
        return _Prepared(trials, part.others, loop_changes(trials, {}, part.others))

    def usable(parts: Sequence[_Part], outcomes: Sequence[T | str]) -> list[T]:
        failed = [(str(x.source.path), why) for x, why in zip(parts, outcomes, strict=True) if isinstance(why, str)]
        failed = [(path, why) for path, why in failed if all(each.input != path for each in left_out)]
        left_out.extend(Failure(path, why if why.startswith(path) else f"{path}: {why}") for path, why in failed)
        return [each for each in outcomes if not isinstance(each, str)]

    # A user's strategy cannot be sent between processes, so these are made here.
    training = usable(seen, _in_parallel(1, prepared, seen))
    if not training:
        raise OptschedError("\n".join(["no kernel to tune on compiles", *(each.message for each in left_out[:3])]))
    if not any(each.stock for each in training):
        raise OptschedError("no kernel to tune on has a loop to time")

    def loss(values: Values) -> float:
        outcomes = in_parallel(lambda kernel: kernel.changes(values), training)
        for why in (each for each in outcomes if isinstance(each, str)):
            raise OptschedError(why)
        return _loss([loop for loops in outcomes if not isinstance(loops, str) for loop in loops])

    stock_code = [(name, each.score.final.cycles) for x in training for name, each in x.trials.stock.items()]
    searcher.open([each.stock for each in training], stock_code)
    best = searcher.run(loss)

    def outcome(kernel: _Prepared) -> _Outcome:
        trials, _, stock = kernel
        tuned = _attempt(kernel.changes, best.values) if best.values else stock
        name, first = next(iter(trials.stock.items()))
        return _Outcome(stock, f"{name}: {tuned}" if isinstance(tuned, str) else tuned, first.score.final.accuracy)

    trained = [each for each in in_parallel(outcome, training) if not isinstance(each, str)]
    tested = usable(unseen, in_parallel(lambda part: outcome(prepared(part)), unseen))
    return CompiledTuning(
        parameters=stored_values(subject, best.values),
        changes=best.changes,
        training=_compare(trained),
        held_out=_compare(tested) if tested else None,
        trials=best.trials,
        failed_trials=best.failed_trials,
        left_out=left_out,
        interrupted=best.interrupted,
        accuracy=tuple(dict.fromkeys(each.accuracy for each in (*trained, *tested))),
    )


def _parts(files: Sequence[tuple[Source, list[str]]], hidden: Sequence[str], *, held_out: bool) -> list[_Part]:
    """A file with functions on both sides is compiled for each."""
    parts = ((source, names, frozenset(x for x in names if (x in hidden) != held_out)) for source, names in files)
    return [_Part(source, others) for source, names, others in parts if not others.issuperset(names)]


def _attempt(work: Callable[[Any], T], item: object) -> T | str:
    try:
        return work(item)
    except OptschedError as error:
        return str(error)


def _in_parallel(jobs: int, work: Callable[[Any], T], items: Sequence[object]) -> list[T | str]:
    """For each item, its result or why there is none."""
    if min(jobs, len(items)) < 2 or not CAN_FORK:
        return [_attempt(work, each) for each in items]
    outcomes = dict(run_in_processes(lambda number: _attempt(work, items[number]), len(items), jobs))
    return [outcomes[number] for number in range(len(items))]


def _loss(loops: Sequence[LoopChange]) -> float:
    return fmean(log1p(each.slowdown) + HARM * (each.spills > 0 or each.waves < 0) for each in loops)


def _compare(outcomes: Sequence[_Outcome]) -> CompiledComparison:
    both = [(each.stock, each.tuned) for each in outcomes if not isinstance(each.tuned, str)]
    stock, tuned = [loop for loops, _ in both for loop in loops], [loop for _, loops in both for loop in loops]
    paired = zip(stock, tuned, strict=True)
    return CompiledComparison(
        kernels=sorted({loop.function for each in outcomes for loop in each.stock}),
        loops=len(stock),
        stock=_summary(stock),
        tuned=_summary(tuned),
        change=mean_change(((1 + new.slowdown) / (1 + old.slowdown) - 1, old.function) for old, new in paired),
        broken=[each.tuned for each in outcomes if isinstance(each.tuned, str)],
    )


def _summary(loops: Sequence[LoopChange]) -> CompiledSummary:
    change = mean_change((each.slowdown, each.function) for each in loops)
    return CompiledSummary(change, Moves.of([each.waves for each in loops]), Moves.of([each.spills for each in loops]))
