"""A file's regions: which are hot, in what order, and under what register limit."""

from collections.abc import Callable, Sequence

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.pressure import peak_pressure
from optsched.core.region import Limit, Origin, Region
from optsched.formats.mir.syntax import Function, MirFile, MirRegion
from optsched.formats.mir.target import target_of
from optsched.machine import Machine
from optsched.machine.registers import AGPR_ALIGNMENT, Registers
from optsched.program.mir.builder import RegionBuilder
from optsched.program.mir.llvm_budget import settle_occupancy

Orderer = Callable[[Region], Sequence[int]]


def mir_regions(
    mir: MirFile,
    machine_for: Callable[[str | None], Machine],
    *,
    target: str | None = None,
    all_regions: bool = False,
    default_order: Orderer | None = None,
    origin: Origin | None = None,
    amend: Callable[[MirRegion], Region] | None = None,
) -> list[MirRegion]:
    """Each function's hot regions, or all of them, hottest first.

    With `default_order` they get the limits that keep the occupancy which it reaches over their function.
    `amend` may change each region before that is worked out.
    """
    found: list[MirRegion] = []
    for function in mir.functions:
        machine = _machine(mir, function, machine_for, target)
        builder = RegionBuilder(mir, function, machine, origin or Origin())
        every = [structs.replace(each, region=amend(each)) if amend else each for each in builder.regions()]
        looping = [index for index, each in enumerate(every) if builder.nesting[each.block.number].innermost]
        largest = sorted(range(len(every)), key=lambda i: (-every[i].region.size, every[i].instructions[0].line))[:1]
        chosen = range(len(every)) if all_regions else looping or largest
        regions = [each.region for each in every]
        if default_order and regions:
            regions, waves = settle_occupancy(regions, default_order)
            uses_agprs = any(value.file == "agpr" for region in regions for value in region.values)
            for index in chosen:
                limits = _limits(regions[index], machine.registers, waves, default_order if uses_agprs else None)
                regions[index] = regions[index].replace(limits=limits)
        found += [structs.replace(every[index], region=regions[index]) for index in chosen]
    if not found:
        raise InputError("nothing to schedule: no region has two instructions", mir.path)
    return sorted(found, key=_heat)


def _machine(
    mir: MirFile, function: Function, machine_for: Callable[[str | None], Machine], target: str | None
) -> Machine:
    try:
        return machine_for(target or target_of(mir, function))
    except InputError as error:
        raise error if error.file else InputError(error.cause, mir.path, function.line) from None


def _limits(region: Region, registers: Registers, waves: int, order_with_agprs: Orderer | None) -> dict[Limit, int]:
    """The hardware adds the two files' separate peaks, so they share the budget as the default order shares it."""
    vector = registers.vector_limit(min(waves, registers.max_waves))
    if order_with_agprs is None:
        return {"vector": vector}
    agprs = min(peak_pressure(region, order_with_agprs(region))["agpr"], registers.agprs, vector)
    vgprs = min((vector - agprs) // AGPR_ALIGNMENT * AGPR_ALIGNMENT, registers.vgprs)
    return {"vector": vector, "vgpr": vgprs, "agpr": min(vector - vgprs, registers.agprs)}


def _heat(each: MirRegion) -> tuple[int, ...]:
    region = each.region
    matrix = sum(timing.slot == "matrix" for timing in region.timings)
    return -region.origin.loop_depth, -matrix, -region.size, each.instructions[0].line
