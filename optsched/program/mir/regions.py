"""A file's regions: which are hot, in what order, and under what register limit."""

from collections.abc import Callable, Sequence

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import Origin, Region
from optsched.formats.mir.syntax import Function, MirFile, MirRegion
from optsched.formats.mir.target import target_of
from optsched.formats.symbols import unused_bodies
from optsched.machine import Machine, Registers
from optsched.program.mir.builder import RegionBuilder
from optsched.program.mir.freedom import Freedoms
from optsched.program.mir.llvm_budget import FunctionScheduler, allocated_waves, settle_occupancy, wins_a_wave


def mir_regions(
    mir: MirFile,
    machine_for: Callable[[str | None], Machine],
    *,
    target: str | None = None,
    all_regions: bool = False,
    default: FunctionScheduler | None = None,
    origin: Origin | None = None,
    amend: Callable[[MirRegion], Region] | None = None,
) -> list[MirRegion]:
    """Each function's hot regions, or all of them, hottest first.

    With `default` they get the vector limit that keeps the occupancy which it reaches over their function.
    `amend` may change each region before that is worked out.
    """
    found: list[MirRegion] = []
    repeats = set() if all_regions else unused_bodies({each.name: each for each in mir.functions}, _calls)
    for function in (each for each in mir.functions if each.name not in repeats):
        machine = _machine(mir, function, machine_for, target)
        builder = RegionBuilder(mir, function, machine, origin or Origin())
        every = [structs.replace(each, region=amend(each)) if amend else each for each in builder.regions()]
        looping = [index for index, each in enumerate(every) if builder.nesting[each.block.number].innermost]
        largest = sorted(range(len(every)), key=lambda i: (-every[i].region.size, every[i].instructions[0].line))[:1]
        chosen = range(len(every)) if all_regions else looping or largest
        regions = [each.region for each in every]
        if default and regions:
            regions = _limited(every, machine.registers, default, builder.freedoms)
        located = [structs.replace(every[index], region=regions[index]) for index in chosen]
        found += [structs.replace(each, region=builder.freedoms.marked(each)) for each in located]
    if not found:
        raise InputError("nothing to schedule: no region has two instructions", mir.path)
    return sorted(found, key=_heat)


def _calls(function: Function) -> bool:
    return any(each.opcode.startswith("SI_CALL") for block in function.blocks for each in block.instructions)


def _limited(
    every: Sequence[MirRegion], registers: Registers, default: FunctionScheduler, freedoms: Freedoms
) -> list[Region]:
    """A function's regions, under the limit of the waves that its compiled code is likely to have."""
    regions, waves = settle_occupancy([each.region for each in every], default)
    settled = [structs.replace(each, region=region) for each, region in zip(every, regions, strict=True)]
    waves = max(waves + wins_a_wave(settled, waves, default.order, freedoms), allocated_waves(regions, default.order))
    limits = {"vector": registers.vector_limit(min(waves, registers.max_waves))}
    return [region.replace(limits=limits) for region in regions]


def _machine(
    mir: MirFile, function: Function, machine_for: Callable[[str | None], Machine], target: str | None
) -> Machine:
    try:
        return machine_for(target_of(mir, function, target))
    except InputError as error:
        raise error if error.file else InputError(error.cause, mir.path, function.line) from None


def _heat(each: MirRegion) -> tuple[int, ...]:
    region = each.region
    matrix = sum(timing.slot == "matrix" for timing in region.timings)
    return -region.origin.loop_depth, -matrix, -region.size, each.instructions[0].line
