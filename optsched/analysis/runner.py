"""Runs one analysis over many regions: here, in several processes, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from msgspec import structs

from optsched.analysis.description import timed_on
from optsched.analysis.gap import measure_gaps, score_orders, search_compiled, solve_one
from optsched.analysis.loops import by_loop
from optsched.analysis.results import RegionResult, Results
from optsched.core.errors import Failure, OptschedError
from optsched.core.final import NOISE, Final
from optsched.core.region import Region
from optsched.core.schedule import Objective
from optsched.running.best_known import entries_for, stored_answers
from optsched.running.cache import CacheEntries, read_entries, write_entries
from optsched.running.options import REPEATABLE_WORKERS, RunOptions
from optsched.running.processes import CAN_FORK, run_in_processes
from optsched.solver.options import Engine, SolveOptions, available_cores
from optsched.strategy import Strategy

Analysis = Callable[..., RegionResult]  # called with `region`, `options` and `entries`
Task = tuple[Region, CacheEntries]
Outcome = tuple[RegionResult, CacheEntries] | str  # or why there is none

SMALL_REGION = 100  # instructions; below this a second thread adds little to a solve
LARGE_RUN = 32  # regions for each core; from here, the single-threaded work around the solves dominates
MOST_WORKERS = 8  # by default, in one solve
SMALL_RUN = 500  # instructions in all; below this, starting processes costs more than it saves
# The compiled loop of a region is searched for this share of the time limit, or for this many seconds if that is more.
# Most of what a rewrite can win is found by then.
SEARCH_SHARE, SHORT_SEARCH = 0.1, 1.0


class Observer:
    """Hears how a run is going. This one keeps quiet."""

    def announce(self, message: str) -> None:
        """Something is about to take a while."""

    def progress(self, done: int, total: int) -> None:
        """Called before the first region and after each."""


def run_gaps(
    regions: Sequence[Region], strategies: Mapping[str, Strategy], options: RunOptions, observer: Observer | None = None
) -> Results:
    """For MIR and IR, the compiled loop is searched too: a gain counts only if it is still there in that."""
    ahead = _ahead_on_every_core(regions, strategies, options, observer)
    if ahead is None:
        return Results(regions=(), notes=(_interruption(0, len(regions)),), interrupted=True)
    results = run(partial(_measure, dict(strategies), ahead.scored), regions, options, observer, strategies.values())
    return results if results.interrupted else _with_best_reorderings(results, ahead.searched, options, observer)


class _Ahead(NamedTuple):
    scored: dict[int, RegionResult]  # by the region's id
    searched: dict[int, Final]  # by the id of the loop's first region


def _ahead_on_every_core(
    regions: Sequence[Region], strategies: Mapping[str, Strategy], options: RunOptions, observer: Observer | None
) -> _Ahead | None:
    """Scoring uses one core, so it is done ahead where each solve is to have several. None after Ctrl-C.

    Where that would still leave cores idle, the compiled loops are searched meanwhile.
    """
    cores, unallocated = available_cores(), [each for each in regions if each.code is None]
    if options.jobs or options.cluster or not CAN_FORK or sum(each.size for each in unallocated) < SMALL_RUN:
        return _Ahead({}, {})
    firsts = [loop[0] for loop in by_loop(unallocated)]
    codes = _compiled_loops(filter(_is_rewritten, firsts)) if len(firsts) < cores else {}
    tasks = [*codes.values(), *unallocated]
    if share_cores(regions, options, cores)[0] >= min(cores, len(tasks)):
        return _Ahead({}, {})

    def score_or_search(region: Region, options: SolveOptions, entries: CacheEntries) -> RegionResult:
        if region.code is None:
            return score_orders(region, strategies, options, entries)
        return search_compiled(region=region, options=options, entries=entries)

    done = run(score_or_search, tasks, replace(_brief(options), jobs=cores), observer)
    return None if done.interrupted else _Ahead({id(each.region): each for each in done.regions}, _finals(codes, done))


def _measure(
    strategies: Mapping[str, Strategy],
    scored: Mapping[int, RegionResult],  # by the region's id
    region: Region,
    options: SolveOptions,
    entries: CacheEntries,
) -> RegionResult:
    return measure_gaps(region, options=options, strategies=strategies, entries=entries, scored=scored.get(id(region)))


def run_scores(
    regions: Sequence[Region], strategies: Mapping[str, Strategy], options: RunOptions, observer: Observer | None = None
) -> Results:
    """As `run_gaps`, with nothing solved."""
    return run(partial(score_orders, strategies=dict(strategies)), regions, options, observer, strategies.values())


def _with_best_reorderings(
    results: Results, ahead: Mapping[int, Final], options: RunOptions, observer: Observer | None
) -> Results:
    """Each loop is searched once, however many regions it has, and only if it has something to win."""
    loops = [each for each in by_loop(results.regions) if (final := each[0].final) and final.most_to_win > NOISE]
    waiting = [first for each in loops if (first := each[0].region) and not first.code and id(first) not in ahead]
    codes, brief = _compiled_loops(waiting), _brief(options)
    if all(map(_is_rewritten, waiting)):
        brief = replace(brief, jobs=options.jobs or available_cores())  # the rewriter's search uses one core
    searched = run(search_compiled, list(codes.values()), brief, observer)
    found = {**ahead, **_finals(codes, searched)}
    changed = {
        id(result): _with_searched(result, final)
        for loop in loops
        for result in loop
        if (final := found.get(id(loop[0].region)))
    }
    return structs.replace(
        results,
        regions=tuple(changed.get(id(each), each) for each in results.regions),
        notes=(*results.notes, *searched.notes, *(each.message for each in searched.failures)),
        interrupted=searched.interrupted,
    )


def _brief(options: RunOptions) -> RunOptions:
    limit = options.for_one_solve().time_limit
    return replace(options, time_limit=max(min(limit, SHORT_SEARCH), limit * SEARCH_SHARE))


def _is_rewritten(region: Region) -> bool:
    """Whether the search of `apply` takes its compiled loop. On other targets the solver does."""
    machine = timed_on(region)
    return bool(machine and machine.isa.padding_is_complete)


def _compiled_loops(regions: Iterable[Region]) -> dict[int, Region]:
    """By the id of the region that each holds."""
    if not (compiled := [each for each in regions if each.builds]):
        return {}
    from optsched.final.builds import stock_loop  # slow to import

    return {id(each): code for each in compiled if (code := stock_loop(each))}


def _finals(codes: Mapping[int, Region], searched: Results) -> dict[int, Final]:
    found = {id(each.region): each.final for each in searched.regions}
    return {key: final for key, code in codes.items() if (final := found.get(id(code)))}


def _with_searched(result: RegionResult, searched: Final) -> RegionResult:
    assert result.final
    return structs.replace(result, final=structs.replace(searched, maker=result.final.maker, ships=result.final.ships))


def run_solves(
    regions: Sequence[Region],
    objective: Objective,
    options: RunOptions,
    observer: Observer | None = None,
    engine: Engine = "search",
) -> Results:
    return run(partial(solve_one, objective=objective, engine=engine), regions, options, observer)


def share_cores(regions: Sequence[Region], options: RunOptions, cores: int) -> tuple[int, int]:
    """Regions at once, and threads in each solve. Unless the user sets both, their product fits the cores."""
    sizes = [region.size for region in regions] or [0]
    # Dask counts one thread to a task.
    workers = options.workers or (REPEATABLE_WORKERS if options.deterministic else 1 if options.cluster else None)
    jobs = options.jobs
    if jobs is None:
        one_each = median(sizes) < SMALL_REGION or len(sizes) >= LARGE_RUN * cores
        jobs = 1 if sum(sizes) < SMALL_RUN else cores // (workers or (1 if one_each else 2))
    jobs = max(1, min(jobs, len(sizes))) if CAN_FORK else 1
    return jobs, workers or max(1, min(cores // jobs, MOST_WORKERS))


def run(
    analysis: Analysis,
    regions: Sequence[Region],
    options: RunOptions,
    observer: Observer | None = None,
    user_code: Iterable[object] = (),
) -> Results:
    """Results in the regions' order. A region that fails, or Ctrl-C, loses no other's result."""
    observer = observer or Observer()
    results: dict[int, RegionResult] = {}
    failures: dict[int, str] = {}
    notes: list[str] = []
    interrupted, searched = False, list[float]()
    try:
        for number, outcome in _outcomes(analysis, regions, options, observer, user_code) if regions else ():
            if isinstance(outcome, str):
                failures[number] = outcome
            else:
                results[number] = structs.replace(outcome[0], region=regions[number])
                if (known := outcome[1].best_known) and outcome[0].solutions:
                    searched.append(known["cycles"].seconds)
                if not_cached := write_entries(options.cache, outcome[1]):
                    notes = [not_cached]
            observer.progress(len(results) + len(failures), len(regions))
    except KeyboardInterrupt:
        interrupted = True
    else:
        failures |= {
            number: "the cluster was lost"
            for number in range(len(regions))
            if number not in results and number not in failures
        }
    if searched:
        notes.append(
            f"For {len(searched)} of {len(regions)} regions the corpus has best known schedules and bounds, which were "
            f"checked and used. A --time-limit above {min(searched):g} searches on where they are not proved."
        )
    if interrupted:
        notes.append(_interruption(len(results), len(regions)))
    named = [(regions[number].name, why) for number, why in sorted(failures.items())]
    return Results(
        regions=tuple(results[number] for number in sorted(results)),
        failures=tuple(Failure(name, f"region {name}: {why}") for name, why in named),
        notes=tuple(notes),
        interrupted=interrupted,
    )


def _interruption(done: int, total: int) -> str:
    return f"Interrupted: this is the best so far, for {done} of {total} regions."


def _outcomes(
    analysis: Analysis, regions: Sequence[Region], options: RunOptions, observer: Observer, user_code: Iterable[object]
) -> Iterator[tuple[int, Outcome]]:
    jobs, workers = share_cores(regions, options, available_cores())
    work = partial(_attempt, analysis, options.for_one_solve(workers))

    def task(number: int) -> Task:
        entries = (entries_for if options.best_known else read_entries)(options.cache, regions[number])
        entries.is_settled = bool(entries.best_known) and not options.time_limit
        return regions[number], entries

    def work_on(number: int) -> Outcome:
        return work(task(number))

    numbers = range(len(regions))
    if not options.cluster:
        from optsched.solver.driver import warm_up  # slow to import

        # Should one need a solve after all, that loads the solver itself.
        if not (options.best_known and options.time_limit is None and all(map(stored_answers, regions))):
            warm_up(observer.announce)
        if any(region.code or region.builds for region in regions):
            from optsched.timing.cu import simulator

            simulator.warm_up(observer.announce)
        if any(region.code for region in regions):
            from optsched.apply.assembly.search import annealer

            annealer.warm_up(observer.announce)
    observer.progress(0, len(regions))
    if options.cluster:
        from optsched.running.cluster import run_on_cluster

        yield from run_on_cluster(work, enumerate(map(task, numbers)), options.cluster, user_code, observer.announce)
        return
    here = enumerate(map(work_on, numbers))
    interrupted = False
    for number, outcome in run_in_processes(work_on, len(regions), jobs) if jobs > 1 else here:
        yield number, outcome
        interrupted |= not isinstance(outcome, str) and outcome[0].interrupted
        if interrupted and jobs == 1:
            break
    if interrupted:
        raise KeyboardInterrupt


def _attempt(analysis: Analysis, options: SolveOptions, task: Task) -> Outcome:
    region, entries = task
    try:
        result = analysis(region=region, options=options, entries=entries)
    except OptschedError as error:
        return str(error)
    except Exception as error:  # a fault of ours in one region must not lose a corpus's results
        return f"internal error, {type(error).__name__}: {error}"
    return structs.replace(result, region=None), entries
