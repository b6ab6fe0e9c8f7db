"""Has real compilers schedule a file's regions and finish the compilation, and records what came of each region."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from msgspec import structs

from optsched.core.code import Launch
from optsched.core.compiled import Compilations, Compiled
from optsched.core.errors import OptschedError
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.region import Region
from optsched.final import KernelScore, LoopScore, score_assembly
from optsched.formats.mir.syntax import MirFile, MirRegion
from optsched.inputs.limits import keeping
from optsched.inputs.options import LoadOptions
from optsched.llvm.columns import Column
from optsched.llvm.compiler import Compiler, CompilerError, run_together
from optsched.llvm.mir_runs import readable, spilled_registers, stock_assembly
from optsched.llvm.orders import with_real_orders
from optsched.machine import Machine, load_machine
from optsched.program.mir.flow import loop_nesting


class Recorded(NamedTuple):
    regions: list[MirRegion]
    compilations: list[Compilations]  # for each region
    notes: list[str]


def record_compilers(
    mir: MirFile, regions: Sequence[MirRegion], compilers: Sequence[Compiler], options: LoadOptions
) -> Recorded:
    """The regions with each compiler's orders, under limits that admit every order which its compiler did fit."""
    ordered = with_real_orders(mir, regions, compilers, options.compilers)
    machine = load_machine(regions[0].region.target, options.machine, options.overrides)
    if not options.finish and all(_admits_all(each.region) for each in ordered.regions):
        return Recorded(ordered.regions, [Compilations()] * len(regions), ordered.notes)
    launch = Launch(options.workgroup_waves, options.lds)

    def attempt(column: Column) -> list[Compiled] | str:
        try:
            return compile_regions(mir, regions, column, machine, launch)
        except OptschedError as error:
            return f"{column.compiler} does not finish the compilation: {error}"

    outcomes = zip(ordered.columns, run_together([partial(attempt, each) for each in ordered.columns]), strict=True)
    finished, failed = {}, dict(ordered.failures)
    for column, outcome in outcomes:
        if isinstance(outcome, str):
            failed[column.name] = outcome
        else:
            finished[column.name] = outcome
    found = Recorded([], [], ordered.notes)
    for index, each in enumerate(ordered.regions):
        own = {name: results[index] for name, results in finished.items()}
        found.regions.append(structs.replace(each, region=_admitting(each.region, own, machine)))
        found.compilations.append(Compilations(own, failed))
    return found


def compile_regions(
    mir: MirFile, regions: Sequence[MirRegion], column: Column, machine: Machine, launch: Launch | None = None
) -> list[Compiled]:
    """What the column's compiler makes of each region, with all of its passes."""
    assert column.compiler
    assembly = stock_assembly(column.compiler, column.prepare(readable(mir.lines)), machine.target, column.flags)
    kernels = {each.name: each for each in score_assembly(assembly, machine, launch)}
    spilled = spilled_registers(assembly)
    loops: dict[str, Mapping[int, LoopScore]] = {}
    found = []
    for each in regions:
        name = each.function.name
        if (kernel := kernels.get(name)) is None:
            raise CompilerError(f"its assembly has no function named {name}")
        if name not in loops:
            loops[name] = _loops_by_block(kernel, [other for other in regions if other.function is each.function])
        registers = machine.registers.vector_count(kernel.vgprs, kernel.agprs)
        loop = loops[name].get(each.block.number)
        timed = (loop.cycles, loop.final) if loop else (None, None)
        found.append(Compiled(kernel.occupancy, registers, kernel.spills, spilled.get(name, 0), *timed))
    return found


def _loops_by_block(kernel: KernelScore, regions: Sequence[MirRegion]) -> dict[int, LoopScore]:
    """For each block of an innermost loop, that loop as compiled.

    LLVM renumbers the blocks, so loops are matched by their matrix instructions, and then by their sequence.
    """
    blocks = regions[0].function.blocks
    nesting = loop_nesting(blocks)
    matrix: dict[int, int] = {}
    for each in regions:
        count = sum(timing.slot == "matrix" for timing in each.region.timings)
        matrix[each.block.number] = matrix.get(each.block.number, 0) + count
    runs = groupby((block.number for block in blocks), lambda number: nesting[number].innermost)
    loops = [list(run) for innermost, run in runs if innermost]
    loops = loops or [[max(regions, key=lambda each: each.region.size).block.number]]
    if len(loops) != len(kernel.loops):
        return {}
    loops.sort(key=lambda loop: sum(matrix.get(number, 0) for number in loop))
    compiled = sorted(kernel.loops, key=lambda loop: (loop.matrix, len(loop.block), loop.block))
    return {number: score for loop, score in zip(loops, compiled, strict=True) for number in loop}


def _admits_all(region: Region) -> bool:
    return all(within_limits(peak_pressure(region, order), region.limits) for order in region.orders.values())


def _admitting(region: Region, compiled: Mapping[str, Compiled], machine: Machine) -> Region:
    limit = region.limits["vector"]
    fitted = [name for name, each in compiled.items() if each.registers <= limit and not each.spill_bytes]
    return keeping(region, [region.orders[name] for name in fitted if name in region.orders], machine.registers)
