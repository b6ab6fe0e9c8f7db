"""Two compilers on the same kernels, each from the IR to the final code.

The MIR of one side gives the loops, and both sides' assembly is matched to those. Where the other side's MIR differs,
its order is scored on its own regions, since no bound carries over from one problem to another.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from optsched.analysis.compare.comparison import Comparison, compare_strategies
from optsched.analysis.gap import score_orders
from optsched.analysis.loops import by_loop, whole_loop
from optsched.analysis.results import RegionResult, Results, gap_between
from optsched.analysis.runner import Observer, run
from optsched.core.errors import InputError, OptschedError
from optsched.core.region import Region
from optsched.core.schedule import Objective, Solution
from optsched.corpus.selection import names_corpus
from optsched.formats.files import suffix_of
from optsched.formats.launch_file import is_from_corpus
from optsched.inputs.adjust import check_machine
from optsched.inputs.folders import IR_SUFFIXES
from optsched.inputs.gathering import Gatherer
from optsched.inputs.names import named_apart
from optsched.inputs.options import LoadOptions
from optsched.inputs.readers import Reader
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain
from optsched.leftovers import temporary_folder
from optsched.llvm.columns import Column, refusal
from optsched.llvm.compiler import INSTALL_ADVICE, run_together
from optsched.llvm.ir import CompiledIr, compile_ir, read_ir
from optsched.running.cache import CacheEntries, problem_digest
from optsched.running.cached_solve import solve_with_entries
from optsched.running.options import RunOptions
from optsched.solver.options import SolveOptions

_BAD_FLAG = re.compile(r"Unknown command line argument|for the --?\S+ option")
BRIEF_SOLVE = 0.1  # seconds; it gives a gap as a range, and no verdict rests on it


@dataclass
class _Kernel:
    failed: dict[str, str] = field(default_factory=dict)  # by side: what its compiler said
    results: list[RegionResult] = field(default_factory=list)
    apart: list[RegionResult] = field(default_factory=list)  # the second side's own regions, if its MIR differs
    is_from_corpus: bool = False


def compare_compilers(
    names: tuple[str, str],
    inputs: Iterable[Path],
    loading: LoadOptions,
    running: RunOptions,
    objective: Objective = "cycles",
    *,
    full_solves: bool = False,
    keep_code: bool = False,
    observer: Observer | None = None,
    reading: Callable[[Path], None] | None = None,
) -> tuple[Comparison, Results]:
    """`names` are those of two columns of `loading`. The results hold each loop's code only with `keep_code`."""
    observer = observer or Observer()
    check_machine(loading)
    _warm_up(observer)
    with ExitStack() as stack:
        # Some compilations are asked for twice, so there is always a cache.
        cache = loading.cache or stack.enter_context(temporary_folder())
        sides = _Sides(names, replace(loading, cache=cache, only_rows=names, may_rewrite=False), keep_code)
        gathered = Gatherer(sides.read, sides.have_llvm, loading.jobs, reading).gather(inputs)
    # The corpus needs a newer LLVM in places. The user's own files are all expected to compile.
    refused = {path: each for path, each in gathered.found.items() if each.is_from_corpus and names[0] in each.failed}
    kernels = _named({path: each for path, each in gathered.found.items() if path not in refused})
    if not kernels:
        said = [f"{names[0]} compiles no kernel. {path}: {each.failed[names[0]]}" for path, each in refused.items()]
        raise InputError("\n".join([*said[:1], *(each.message for each in gathered.failures)]))
    wanted = [each for kernel in kernels for each in _worth_solving(kernel, names, full_solves)]
    brief = replace(running, time_limit=BRIEF_SOLVE if running.time_limit is None else running.time_limit)
    solved = run(partial(_solve, objective), wanted, running if full_solves else brief, observer)
    solutions = {id(each.region): each.solutions for each in solved.regions}
    results = Results(
        regions=tuple(each for kernel in kernels for each in _rows(kernel, solutions, names[1])),
        failures=tuple(gathered.failures),
        notes=(*gathered.notes, *solved.notes, *(each.message for each in solved.failures)),
        interrupted=solved.interrupted,
    )
    compared = structs.replace(
        compare_strategies(results, *names, objective),
        kernels=len(kernels),
        neither_compiles=tuple(_label(path) for path, each in refused.items() if names[1] in each.failed),
        only_b_compiles=tuple(_label(path) for path, each in refused.items() if names[1] not in each.failed),
        other_mir=sum(bool(each.apart) for each in kernels),
    )
    return compared, results


def _warm_up(observer: Observer) -> None:
    """Before any process is forked, so that each need not load or compile these again."""
    from optsched.solver.driver import warm_up  # slow to import
    from optsched.timing.cu import simulator

    warm_up(observer.announce)
    simulator.warm_up(observer.announce)


class _Sides:
    def __init__(self, names: tuple[str, str], options: LoadOptions, keep_code: bool) -> None:
        self._options, self._keep_code, self._toolchain = options, keep_code, Toolchain(options)
        columns = {each.name: each for each in self._toolchain.columns}
        self._columns = [columns[name] for name in dict.fromkeys(names)]
        for each in self._columns:  # a slip in a flag should not cost a run of minutes
            if each.compiler and each.flags and _BAD_FLAG.search(said := refusal(each.compiler, each.flags)):
                raise InputError(f"{each.name}: {said}")

    def have_llvm(self) -> bool:
        return bool(self._toolchain.compilers)

    def read(self, source: Source, notes: list[str]) -> _Kernel:
        path = source.ir or source.path
        if suffix_of(path) not in IR_SUFFIXES:
            return _Kernel(results=self._scored(source, notes, self._columns))
        kernel = _Kernel(is_from_corpus=is_from_corpus(read_ir(path, self._options.target).text))
        made = self._to_mir(path, kernel.failed)
        if kernel.is_from_corpus and self._columns[0].name in kernel.failed:
            return kernel
        if not made:
            raise InputError("neither side compiles it: " + "; ".join(kernel.failed.values()))
        (_, first), *others = made
        kernel.results = self._scored(Source(path), notes, self._columns, first)
        kernel.failed |= {name: said for each in kernel.results for name, said in each.uncompiled.items()}
        for column, own in others:
            if own.mir != first.mir and not kernel.failed:
                with suppress(OptschedError):  # that side then has its compiled code, but no order
                    kernel.apart = self._scored(Source(path), notes, [column], own)
                kernel.results = [_without_order(each, column.name) for each in kernel.results]
        return kernel

    def _to_mir(self, path: Path, failed: dict[str, str]) -> list[tuple[Column, CompiledIr]]:
        def attempt(column: Column) -> CompiledIr | InputError:
            compilers = [column.whole_compiler] if column.compiler else self._toolchain.compilers
            try:
                return compile_ir(path, compilers, self._options.target)
            except InputError as error:
                return error

        outcomes = list(zip(self._columns, run_together([partial(attempt, x) for x in self._columns]), strict=True))
        failed |= {column.name: _briefly(each) for column, each in outcomes if isinstance(each, InputError)}
        return [(column, each) for column, each in outcomes if not isinstance(each, InputError)]

    def _scored(
        self, source: Source, notes: list[str], columns: list[Column], made: CompiledIr | None = None
    ) -> list[RegionResult]:
        reader = Reader(self._options, real_orders=True)
        reader.toolchain.columns = columns
        reader.toolchain.compilers = [made.compiler] if made else self._toolchain.compilers
        return [
            structs.replace(
                score_orders(region, {}, SolveOptions(), CacheEntries(problem_digest(region))),
                region=region if self._keep_code else region.replace(builds=None),
            )
            for region in reader.read(source, notes)
        ]


def _briefly(error: InputError) -> str:
    """What the compilers said, without the advice on getting another."""
    return " ".join(error.cause.removesuffix(INSTALL_ADVICE).rpartition("Tried:")[2].split())


def _without_order(result: RegionResult, name: str) -> RegionResult:
    """An order of another compiler's MIR is not the one that this side's code was made from."""
    strategies = {other: each for other, each in result.strategies.items() if other != name}
    return structs.replace(result, strategies=strategies, unscored=result.unscored | {name: "its own MIR differs"})


def _label(path: Path) -> str:
    return str(path).removeprefix("corpus:").removesuffix(".ll") if names_corpus(path) else str(path)


def _named(kernels: dict[Path, _Kernel]) -> list[_Kernel]:
    """With the names that any other command gives their regions."""
    regions = iter(named_apart({path: _regions(each.results) for path, each in kernels.items()}))
    for kernel in kernels.values():
        renamed = zip(kernel.results, regions, strict=False)
        kernel.results = [structs.replace(each, name=region.name, region=region) for each, region in renamed]
    return list(kernels.values())


def _regions(results: Iterable[RegionResult]) -> list[Region]:
    return [each.region for each in results if each.region]


def _worth_solving(kernel: _Kernel, names: Sequence[str], every: bool) -> Iterator[Region]:
    """The regions of each loop in which the two sides' orders differ."""

    def differs(result: RegionResult) -> bool:
        return len({result.strategies[name].order if name in result.strategies else None for name in names}) > 1

    for loop in (*by_loop(kernel.results), *by_loop(kernel.apart)):
        if every or (not kernel.failed and any(map(differs, loop))):
            yield from (each for each in _regions(loop) if each.code is None)


def _solve(objective: Objective, region: Region, options: SolveOptions, entries: CacheEntries) -> RegionResult:
    solution = solve_with_entries(region, objective, options, entries, region.orders.values())
    return RegionResult(name="", instructions=0, mode="", limits={}, solutions={objective: solution})


def _rows(kernel: _Kernel, solutions: dict[int, dict[Objective, Solution]], second: str) -> list[RegionResult]:
    """A row for each region, or for each loop if the two sides have other regions."""
    results, apart = (
        [_with_gaps(x, solutions.get(id(x.region), {})) for x in xs] for xs in (kernel.results, kernel.apart)
    )
    if not apart:
        return results
    own = {_blocks(each, second): each for each in map(whole_loop, by_loop(apart))}
    rows = []
    for loop in map(whole_loop, by_loop(results)):
        same = own.get(blocks) if (blocks := _blocks(loop, second)) else None
        rows.append(structs.replace(loop, strategies=loop.strategies | (same.strategies if same else {}), region=None))
    return rows


def _blocks(result: RegionResult, side: str) -> tuple[str, ...] | None:
    """The function and the blocks of this side's assembly that the result's loop became."""
    code = result.compiled.get(side)
    return (result.origin.function, *code.final.path) if code and code.final else None


def _with_gaps(result: RegionResult, solutions: dict[Objective, Solution]) -> RegionResult:
    strategies = dict(result.strategies)
    for objective, best in solutions.items():
        for name, each in result.strategies.items():
            value = each.cycles if objective == "cycles" else each.registers["vector"]
            if each.within_limits:
                strategies[name] = structs.replace(each, gap={objective: gap_between(value, best)})
    return structs.replace(result, solutions=solutions, strategies=strategies)
