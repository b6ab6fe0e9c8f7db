"""The orders that a real compiler gives a file's regions."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import structs

from optsched.core.region import Order
from optsched.formats.mir.syntax import MirFile, MirRegion
from optsched.isa.names import gpu_flags
from optsched.llvm.columns import BUILT_IN, COEXEC, DEFAULT, OTHER_STRATEGIES, Column, has_coexec
from optsched.llvm.compiler import USUAL_LEVEL, Compiler, CompilerError, compiling, first_that_works
from optsched.llvm.mir_runs import Places, only_schedule, places, run_mir, tagged


class RealOrders(NamedTuple):
    regions: list[MirRegion]  # with `orders` filled in
    notes: list[str]  # one for each column that is left out
    columns: list[Column]  # those that were scheduled, each with its compiler
    failures: dict[str, str]  # for the default column and the user's own: what the compiler said


class Scheduler:
    """Has compilers schedule one file, each column once."""

    def __init__(self, pool: ThreadPoolExecutor, mir: MirFile) -> None:
        self._pool, self._mir = pool, mir
        self._started: dict[tuple[str, Column], Future[Places]] = {}

    def start(self, target: str, column: Column, compiler: Compiler) -> Future[Places]:
        """Its result may raise CompilerError."""
        key = target, column._replace(compiler=compiler)
        if key not in self._started:
            self._started[key] = self._pool.submit(scheduled, self._mir, self._tagged, target, column, compiler)
        return self._started[key]

    @cached_property
    def _tagged(self) -> str:
        return tagged(self._mir)


def with_real_orders(
    mir: MirFile,
    regions: Sequence[MirRegion],
    compilers: Sequence[Compiler],
    columns: Sequence[Column] = (DEFAULT, *OTHER_STRATEGIES),
    scheduler: Scheduler | None = None,
) -> RealOrders:
    """Has each column schedule the file, unless the caller's `scheduler` has started that already.

    A column that names no compiler gets the first of `compilers` that reads the file.
    """
    if scheduler is None:
        with compiling() as pool:
            return with_real_orders(mir, regions, compilers, columns, Scheduler(pool, mir))
    start = partial(scheduler.start, regions[0].region.target)
    found: dict[Column, Places] = {}
    notes, failures = [], {}
    wanted = [each for each in columns if each.compiler]
    if compilers and len(wanted) < len(columns):
        try:
            reader, default = first_that_works(compilers, lambda each: start(DEFAULT, each).result())
            found[DEFAULT._replace(compiler=reader)] = default
            wanted = [each._replace(compiler=each.compiler or reader) for each in columns if each != DEFAULT]
        except CompilerError as error:
            notes.append(f"{mir.path}: LLVM's own orders are left out, because {error}")
            failures = {each.name: str(error) for each in columns if not each.compiler and each not in OTHER_STRATEGIES}

    def outcome(column: Column, running: Future[Places]) -> Places | CompilerError | None:
        assert column.compiler
        try:
            result = running.result()
        except CompilerError as error:
            return error
        plain = found.get(DEFAULT._replace(compiler=column.compiler), result)
        return None if COEXEC in column.flags and result == plain and not has_coexec(column.compiler) else result

    for column, running in [(each, start(each, each.compiler)) for each in wanted if each.compiler]:
        result = outcome(column, running)
        if isinstance(result, Mapping):
            found[column] = result
        elif result or column.name not in BUILT_IN:
            said = f"{column.compiler}: {result or 'it has no coexec'}"
            notes.append(f"{mir.path}: {column.name} is left out. {said}")
            if column.name not in BUILT_IN:
                failures[column.name] = said
    return RealOrders([_record(each, found) for each in regions], notes, list(found), failures)


def scheduled(mir: MirFile, text: str, target: str, column: Column, compiler: Compiler) -> Places:
    """Where each instruction of `text`, the tagged `mir`, stands once this compiler has scheduled it."""
    compiler = column.without_rival_flags(compiler)
    found = places(mir, run_mir(compiler, column.prepare(text), target, [*only_schedule(compiler), *column.flags]))
    if not found:
        raise CompilerError("what it wrote is not the MIR that it was given")
    return found


def order_of(region: MirRegion, found: Places) -> Order | None:
    """None if the compiler took an instruction out of the region, as it does to rematerialise one elsewhere."""
    lines = [each.line for each in region.instructions]
    if not all(line in found for line in lines):
        return None
    return tuple(sorted(range(len(lines)), key=lambda index: found[lines[index]]))


def _record(located: MirRegion, found: Mapping[Column, Places]) -> MirRegion:
    region = located.region
    orders, origin = dict(region.orders), region.origin
    for column, found_places in found.items():
        note = ""
        if (order := order_of(located, found_places)) is None:
            note = f"{column.name} is left out: that scheduler moved instructions out of this region"
        else:
            orders[column.name] = order
            if column.name == DEFAULT.name and not origin.compiler:
                assert column.compiler
                flags = (USUAL_LEVEL, *gpu_flags(region.target), *only_schedule(column.compiler))
                origin = structs.replace(origin, compiler=str(column.compiler), flags=flags)
            elif column.name not in BUILT_IN:
                note = " ".join([f"{column.name} is {column.compiler}", *column.flags])
        origin = structs.replace(origin, notes=(*origin.notes, note)) if note else origin
    return structs.replace(located, region=region.replace(orders=orders, origin=origin))
