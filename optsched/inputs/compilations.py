"""A MIR file's regions with what real compilers make of them: the code that ships, and each scheduler's order."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from optsched.core.code import Allocation, Builds, Launch
from optsched.core.errors import InputError, OptschedError
from optsched.core.region import Region
from optsched.formats.files import read_text
from optsched.formats.mir import parse_mir
from optsched.formats.mir.syntax import MirFile, MirRegion
from optsched.formats.mir.target import target_of
from optsched.inputs.builds import BuildReader, Compilation
from optsched.inputs.compiled import machine_for, unlimited_regions, with_limits
from optsched.inputs.limits import keeping
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain
from optsched.llvm.columns import COEXEC, DEFAULT, OTHER_STRATEGIES, STOCK, Column, has_coexec
from optsched.llvm.compiler import Compiler, compiling, first_that_works
from optsched.llvm.finishing import Finished, Finisher
from optsched.llvm.ir import CompiledIr, Ir, compile_ir, read_ir, suited
from optsched.llvm.mir_runs import readable
from optsched.llvm.orders import RealOrders, Scheduler, with_real_orders
from optsched.machine import load_machine
from optsched.machine.occupancy import allocated_occupancy, occupancy_steps, unused_limit
from optsched.machine.tables import Tables


class Request(NamedTuple):
    source: Source
    options: LoadOptions
    toolchain: Toolchain
    real_orders: bool
    notes: list[str]  # to add to
    meanwhile: Callable[[], None] | None = None  # work of the caller's, to do while the compilers run

    @property
    def columns(self) -> list[Column]:
        return self.toolchain.columns if self.real_orders else []


def regions_from_mir(request: Request, text: str) -> list[MirRegion]:
    """Under their limits."""
    with compiling() as pool:
        return _regions(request, text, Finisher(pool))


def regions_from_ir(request: Request) -> list[MirRegion]:
    """Under their limits. The compilations to final code need no MIR, so they do not wait for it."""
    path, options, compilers = request.source.path, request.options, request.toolchain.compilers
    ir = read_ir(path, options.target)
    request.notes.extend(ir.notes)
    with compiling() as pool:
        to_mir, finisher = pool.submit(compile_ir, path, compilers, options.target), Finisher(pool)
        for column, compiler in _likely_builds(request, suited(compilers, ir.text)) if ir.target else ():
            finisher.from_ir(ir, column, compiler)
        if request.meanwhile and compilers:
            request.meanwhile()
        made = to_mir.result()
        return _regions(request._replace(options=replace(options, target=made.target)), made.mir, finisher, made)


def _regions(request: Request, text: str, finisher: Finisher, made: CompiledIr | None = None) -> list[MirRegion]:
    """The text was `made` from the source, if that is IR."""
    mir, options = parse_mir(text, request.source.path), request.options
    compilers = [made.compiler] if made else suited(request.toolchain.compilers, text)
    recorder = _Recorder(request, mir, compilers, made.ir if made else None, finisher)
    unlimited = unlimited_regions(mir, options, made.origin if made else None)
    if request.meanwhile:
        request.meanwhile()
    regions = with_limits(recorder.record(unlimited), options)
    return [structs.replace(each, region=_admitting(each.region, options)) for each in regions]


def _likely_builds(request: Request, compilers: Sequence[Compiler]) -> list[tuple[Column, Compiler]]:
    """What has to be compiled to final code, if the first compiler reads the kernel."""
    columns = [STOCK] * (request.source.assembly is None) + request.columns
    return [(column, compiler) for column in columns if (compiler := _compiler_for(column, compilers))]


def _compiler_for(column: Column, compilers: Sequence[Compiler]) -> Compiler | None:
    compiler = column.compiler or next(iter(compilers), None)
    return compiler if compiler and (COEXEC not in column.flags or has_coexec(compiler)) else None


class _Recorder:
    """It starts the likely compilations at once, so that they run while the regions are being built."""

    def __init__(
        self, request: Request, mir: MirFile, compilers: Sequence[Compiler], ir: Ir | None, finisher: Finisher
    ) -> None:
        self._request, self._mir, self._compilers, self._columns = request, mir, compilers, request.columns
        options, target = request.options, ""
        with suppress(InputError):  # building the regions says what is wrong
            target = load_machine(target_of(mir, mir.functions[0], options.target), options.machine).target
            ir = ir or (read_ir(request.source.ir, target) if request.source.ir else None)
        self._ir, self._target = ir, target
        self._is_whole = bool(target) and not any(each.pasted for each in mir.functions)
        self._finisher, self._scheduler = finisher, Scheduler(finisher.pool, mir)
        likely = _likely_builds(request, compilers) if self._is_whole else []
        self._ahead = [self._finish(column, compiler) for column, compiler in likely]
        for column, compiler in likely:
            if column is not STOCK:
                self._scheduler.start(target, column, compiler)

    def record(self, regions: Sequence[MirRegion]) -> list[MirRegion]:
        options = self._request.options
        reader = BuildReader(self._mir, regions, options)
        shipped = self._shipped(reader)
        for running in self._ahead:  # these are read while the schedulers run, and the reader keeps what it finds
            with suppress(OptschedError):
                _read(reader, running)
        ordered = with_real_orders(self._mir, regions, self._compilers, self._columns, self._scheduler)
        self._request.notes.extend(ordered.notes)
        scheduled = [each.compiler for each in ordered.columns if each.name == DEFAULT.name and each.compiler]
        self._compilers = scheduled or self._compilers
        stock = shipped or self._stock(reader)
        reader.check_choice(stock)
        rows, failed = self._rows(reader, ordered)
        held = self._held(reader, stock) if stock and options.other_waves else {}

        def with_builds(index: int, region: Region) -> Region:
            builds = Builds(
                stock.builds[index] if stock else None,
                {name: each.builds[index] for name, each in rows.items()},
                failed,
                {waves: each.builds[index] for waves, each in held.items()},
            )
            launch = builds.stock.launch if builds.stock else region.launch
            return region.replace(builds=builds if stock or rows or failed else None, launch=launch)

        return [structs.replace(each, region=with_builds(at, each.region)) for at, each in enumerate(ordered.regions)]

    def _finish(self, column: Column, compiler: Compiler) -> Future[Finished]:
        """From the IR if there is one: MIR loses alias information and the preloading of kernel arguments."""
        if self._ir and (self._ir.text or not column.waves):  # bitcode cannot be edited
            return self._finisher.from_ir(self._ir, column, compiler)
        return self._finisher.from_mir(self._readable, self._target, column, compiler)

    @cached_property
    def _readable(self) -> str:
        return readable(self._mir.lines)

    def _shipped(self, reader: BuildReader) -> Compilation | None:
        if (path := self._request.source.assembly) is None:
            return None
        try:
            found = reader.read(read_text(path), str(path), ships=True, is_stock=True)
            if not any(each.code for each in found.builds):
                raise InputError("it has other loops")
        except OptschedError as error:
            self._request.notes.append(f"{path} is not taken as the compiled code of {self._mir.path}: {error}")
            return None
        return found

    def _stock(self, reader: BuildReader) -> Compilation | None:
        """Without it the regions still serve, so a failure is only a note."""
        if not (self._is_whole and self._compilers):
            return None
        try:
            compiler, done = first_that_works(self._compilers, lambda each: self._finish(STOCK, each).result())
            self._compilers = [compiler]
            return reader.read(done.assembly, str(done.compiler), ships=done.as_triton_would, is_stock=True)
        except OptschedError as error:
            if not any(note.startswith(str(self._mir.path)) for note in self._request.notes):
                self._request.notes.append(f"{self._mir.path}: its compiled code is left out, because {error}")
            return None

    def _rows(self, reader: BuildReader, ordered: RealOrders) -> tuple[dict[str, Compilation], dict[str, str]]:
        """Each column's code, and for each that has none, what its compiler said."""
        scheduled = {each.name: each.compiler for each in ordered.columns}
        started: dict[Column, Future[Finished]] = {}
        for column in self._columns:
            # A compiler that cannot read the MIR may yet compile the IR.
            compiler = scheduled.get(column.name) or (_compiler_for(column, self._compilers) if self._ir else None)
            if compiler:
                started[column] = self._finish(column, compiler)
        rows, failed = {}, dict(ordered.failures)
        for column, running in started.items():
            try:
                rows[column.name] = _read(reader, running)
                failed.pop(column.name, None)
            except OptschedError as error:
                if column.name in scheduled:
                    failed[column.name] = f"{scheduled[column.name]} does not finish the compilation: {error}"
                elif column not in OTHER_STRATEGIES:
                    failed.setdefault(column.name, str(error))
        return rows, failed

    def _held(self, reader: BuildReader, stock: Compilation) -> dict[int, Compilation]:
        """For the occupancies on either side of the stock code's, and for the one that the user asks about."""
        kernels = {(each.allocation, each.launch) for each in stock.builds}
        wanted = {
            n for each in kernels for n in _other_waves(reader.machine.tables, *each, self._request.options.waves)
        }
        compilers = self._compilers[:1] if self._is_whole else ()
        started = {n: self._finish(Column("", waves=n), each) for n in sorted(wanted) for each in compilers}
        found = {}
        for waves, running in started.items():
            try:
                found[waves] = _read(reader, running)
            except OptschedError as error:
                self._request.notes.append(f"{self._mir.path} does not compile for {waves} waves: {error}")
        return found


def _other_waves(tables: Tables, allocation: Allocation, launch: Launch, asked: int | None) -> set[int]:
    """Its own too, if it was compiled for more."""
    now = allocated_occupancy(tables, allocation, launch).waves
    allowed = {each.waves for each in occupancy_steps(tables, launch).values()}
    more, fewer = [each for each in allowed if each > now], [each for each in allowed if each < now]
    others = {min(more, default=now), max(fewer, default=now), *(each for each in allowed if each == asked)} - {now}
    return others | {now} if unused_limit(tables, allocation, launch) else others


def _read(reader: BuildReader, running: Future[Finished]) -> Compilation:
    done = running.result()
    return reader.read(done.assembly, str(done.compiler))


def _admitting(region: Region, options: LoadOptions) -> Region:
    """The region with room for every order that its compiler did fit within the limit."""
    if region.builds is None:
        return region
    registers, limit = machine_for(region, options).registers, region.limits["vector"]
    allocations = {name: each.allocation for name, each in region.builds.rows.items() if name in region.orders}
    fitted = [
        region.orders[name]
        for name, each in allocations.items()
        if not each.scratch and registers.vector_count(each.vgprs, each.agprs) <= limit
    ]
    return keeping(region, fitted, registers)
