"""Regions from MIR, each with its kernel's launch, under the user's options."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import structs

from optsched.core.code import Launch
from optsched.core.region import Origin, Region
from optsched.formats.launch_file import launch_beside, launch_in_ir
from optsched.formats.mir import MirFile, MirRegion, parse_mir
from optsched.formats.mir.syntax import Function
from optsched.inputs.adjust import limited
from optsched.inputs.limits import under_limit
from optsched.inputs.matching import MirLoops
from optsched.inputs.options import LoadOptions
from optsched.machine import Machine, load_machine
from optsched.machine.occupancy import declared_waves, kernel_launch, limit_keeping
from optsched.program.mir import mir_regions
from optsched.program.mir.llvm_budget import FunctionScheduler
from optsched.strategy import load_strategy

_DYNAMIC_LDS = re.compile(r"external .*addrspace\(3\) global \[0 x")


def load_mir(
    path: Path, text: str, options: LoadOptions, origin: Origin | None = None
) -> tuple[MirFile, list[MirRegion]]:
    """The file and its regions, with no compiler's help."""
    mir = parse_mir(text, path)
    return mir, regions_of(mir, options, origin)


def regions_of(
    mir: MirFile, options: LoadOptions, origin: Origin | None = None, amend: Callable[[MirRegion], Region] | None = None
) -> list[MirRegion]:
    return with_limits(unlimited_regions(mir, options, origin, amend), options)


def unlimited_regions(
    mir: MirFile, options: LoadOptions, origin: Origin | None = None, amend: Callable[[MirRegion], Region] | None = None
) -> list[MirRegion]:
    """Until `with_limits`, their only limit is that of the waves which LLVM's scheduler is predicted to reach."""
    default = load_strategy("default")
    assert isinstance(default, FunctionScheduler)
    found = mir_regions(
        mir,
        lambda target: load_machine(target, options.machine, options.overrides),
        target=options.target,
        all_regions=options.all_regions,
        default=default,
        origin=origin or Origin(),
        amend=amend,
    )
    entry, functions = entry_launch(mir), {each.function.name: each for each in found}
    loops = {name: MirLoops(each.function) for name, each in functions.items()}
    launches = {
        name: _launch(each.function, machine_for(each.region, options), options, entry)
        for name, each in functions.items()
    }

    def placed(each: MirRegion) -> MirRegion:
        header = loops[each.function.name].header_of.get(each.block.number)
        origin = structs.replace(each.region.origin, loop="" if header is None else f"bb.{header}")
        return structs.replace(each, region=each.region.replace(origin=origin, launch=launches[each.function.name]))

    return list(map(placed, found))


def with_limits(regions: Sequence[MirRegion], options: LoadOptions) -> list[MirRegion]:
    """Unless the options set one, the limit keeps the waves that really run: as compiled, or else as predicted."""
    compiled = {each.function.name for each in regions if _has_stock_loop(each.region)}

    def with_limit(each: MirRegion) -> Region:
        region, machine = each.region, machine_for(each.region, options)
        if options.max_vector is not None or options.waves is not None:
            return region
        if each.function.name in compiled and region.builds and (stock := region.builds.stock):
            limit = limit_keeping(machine.tables, stock.allocation.vector, stock.launch, stock.allocation.scalar)
        else:
            # A kernel that asks for so many waves gets them, by spilling if need be.
            asked = _numbers(each.function.ir.attributes.get("amdgpu-waves-per-eu", ""))[0]
            most = machine.registers.vector_limit(min(max(asked, 1), machine.registers.max_waves))
            limit = limit_keeping(machine.tables, min(region.limits["vector"], most), region.launch or Launch())
        return under_limit(region, limit, machine.registers)

    return [structs.replace(each, region=limited(with_limit(each), options)) for each in regions]


def machine_for(region: Region, options: LoadOptions) -> Machine:
    return load_machine(region.target, options.machine, options.overrides)


def entry_launch(mir: MirFile) -> Launch:
    """What the kernel's own code cannot say: from Triton's cache entry, or from the corpus's attributes."""
    found = launch_in_ir("\n".join(line for line in mir.lines if "optsched-" in line))
    found = launch_beside(Path(mir.path)) if found == Launch() else found
    return with_dynamic_lds(found, mir.module.definitions.values()) if mir.module.present else found


def with_dynamic_lds(entry: Launch, ir_lines: Iterable[str]) -> Launch:
    """A kernel whose IR declares no dynamic LDS has none, whether or not it has an entry."""
    stands = entry.lds_bytes is not None or any(map(_DYNAMIC_LDS.search, ir_lines))
    return entry if stands else Launch(entry.workgroup_waves, 0)


def _launch(function: Function, machine: Machine, options: LoadOptions, entry: Launch) -> Launch:
    static = _numbers(function.info.get("ldsSize", ""))[0]
    threads = _numbers(function.ir.attributes.get("amdgpu-flat-work-group-size", ""))
    declared = declared_waves(threads[0], threads[-1], machine.registers.lanes)
    return kernel_launch(Launch(options.workgroup_waves, options.lds), entry, static, declared)


def _numbers(text: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d{1,9}", text)] or [0]


def _has_stock_loop(region: Region) -> bool:
    return bool(region.builds and region.builds.stock and region.builds.stock.code)
