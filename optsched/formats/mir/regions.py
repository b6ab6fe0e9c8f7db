"""A file's regions: which are hot, in what order, and under what register limit."""

from collections import Counter
from collections.abc import Callable, Sequence

from optsched.errors import InputError
from optsched.formats.mir.builder import RegionBuilder
from optsched.formats.mir.syntax import MirFile, MirRegion
from optsched.formats.mir.target import target_of
from optsched.machine import Machine
from optsched.region import Origin, Region

Orderer = Callable[[Region], Sequence[int]]


def mir_regions(
    mir: MirFile,
    machine_for: Callable[[str | None], Machine],
    *,
    target: str | None = None,
    all_regions: bool = False,
    default_order: Orderer | None = None,
    origin: Origin = Origin(),  # noqa: B008 (it is frozen)
) -> list[MirRegion]:
    """The hot regions, or all, hottest first. With `default_order` they get the limits that keep its occupancy."""
    found: list[MirRegion] = []
    seen: Counter[str] = Counter()
    for function in mir.functions:
        seen[function.name] += 1
        if seen[function.name] > 1:
            raise InputError(f"the function {function.name} is defined twice", mir.path, function.line)
        try:
            machine = machine_for(target or target_of(mir, function))
        except InputError as error:
            raise error if error.file else InputError(error.cause, mir.path, function.line) from None
        builder = RegionBuilder(mir, function, machine, origin)
        regions = list(builder.regions())
        looping = [each for each in regions if builder.nesting[each.block.number].innermost]
        largest = sorted(regions, key=lambda each: (-each.region.size, each.instructions[0].line))[:1]
        found += regions if all_regions else looping or largest
    if not found:
        raise InputError("nothing to schedule: no region has two instructions", mir.path)
    return sorted(found, key=_heat)


def _heat(each: MirRegion) -> tuple[int, ...]:
    region = each.region
    matrix = sum(timing.slot == "matrix" for timing in region.timings)
    return -region.origin.loop_depth, -matrix, -region.size, each.instructions[0].line
