"""What every report says about a region before anything is solved: its work, its waves, and its compiled code."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import structs

from optsched.analysis.busiest import busiest_resource
from optsched.analysis.results import RegionResult, Results, Room
from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.corpus.selection import kernel_behind
from optsched.machine import Machine, is_supported, load_machine
from optsched.machine.loading import saved_machine
from optsched.machine.occupancy import occupancy


def describe_region(region: Region, problem: str) -> RegionResult:
    """With compiled code timed as it stands."""
    result = bare_result(region, problem)
    if region.code is not None:
        from optsched.analysis.assembly_gap import as_written  # only compiled code needs these

        timing, final = as_written(region)
        return structs.replace(result, assembly=timing, final=final)
    if (builds := region.builds) is None:
        return result
    from optsched.final.builds import figures_of

    return structs.replace(
        result,
        final=figures_of(builds.stock, region).final if builds.stock else None,
        compiled={name: figures_of(each, region) for name, each in builds.rows.items()},
        uncompiled=builds.failed,
    )


def bare_result(region: Region, problem: str) -> RegionResult:
    matrix = [timing for timing in region.timings if timing.slot == "matrix"]
    busiest, machine = busiest_resource(region) if region.size else None, timed_on(region)
    return RegionResult(
        name=region.name,
        instructions=region.size,
        mode=region.mode,
        limits=region.limits,
        rematerialised=sum(each.value.width for each in region.rematerialised),
        rematerialised_inside=sum(each.value.width for each in region.rematerialised if each.readers),
        target=region.target,
        machine=region.machine,
        accuracy=machine.accuracy if machine else "",
        origin=region.origin,
        kind=kernel.kind if (kernel := kernel_behind(region.origin.file)) else "",
        room=_room(region, machine or (load_machine(region.target) if is_supported(region.target) else None)),
        problem=problem,
        matrix_instructions=len(matrix),
        matrix_cycles=sum(timing.matrix_cycles for timing in matrix),
        busiest_resource=busiest.name if busiest else "",
        busiest_cycles=busiest.cycles if busiest else 0,
        region=region,
    )


def timed_on(region: Region) -> Machine | None:
    """None for a file's own timing, and for a machine file that the region did not keep."""
    compiled = region.code or (region.builds.stock if region.builds else None)
    with suppress(InputError):
        return saved_machine(region.machine, compiled.machine if compiled else "")
    return None


def accuracy_of(regions: Iterable[Region]) -> tuple[str, ...]:
    """A line for each machine that the regions were timed on."""
    one_each = {region.machine: region for region in regions}
    return Results(regions=tuple(bare_result(each, "") for each in one_each.values())).accuracy


def _room(region: Region, machine: Machine | None) -> Room | None:
    if region.launch is None or machine is None:
        return None
    most = occupancy(machine.tables, 1, 0, region.launch)
    limit = region.limits.get("vector", 1)
    at_limit = occupancy(machine.tables, limit, 0, region.launch)
    reason = most.limit if most.waves < machine.registers.max_waves else ""
    without_lds = occupancy(machine.tables, limit, 0, structs.replace(region.launch, lds_bytes=0))
    return Room(at_limit.waves, most.waves, reason, most.workgroup_waves, region.launch.lds_bytes, without_lds.waves)
