"""Applies the user's choice of machine, limits and mode to a region."""

from collections.abc import Sequence

from msgspec import structs

from optsched.core.code import Build, Code, Launch
from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.core.validation import validate
from optsched.inputs.limits import has_split, under_limit
from optsched.inputs.options import LoadOptions
from optsched.machine import TARGETS, Machine, Registers, is_bundled, is_supported, load_machine
from optsched.machine.loading import saved_machine
from optsched.machine.occupancy import allocated_occupancy, limit_keeping
from optsched.program.retime import retime


def check_machine(options: LoadOptions) -> None:
    """Refuse once, and not for each file, a choice that can suit no input."""
    if not (options.target or options.machine or options.overrides):
        return
    errors = []
    for target in TARGETS if options.target is None else [options.target]:
        try:
            load_machine(target, options.machine, options.overrides)
        except InputError as error:
            errors.append(error)
        else:
            return
    raise errors[0]


def _refuse_assembly(region: Region) -> None:
    if region.code is not None:
        raise InputError(f"{region.name} was timed as written; to change how, read {region.origin.file} again")


def machine_of(region: Region, choice: str | Machine | None = None, overrides: Sequence[str] = ()) -> Machine:
    """The chosen machine; with no choice, the one that the region was timed on, or its target's default."""
    _refuse_assembly(region)
    if choice is None and region.machine:
        choice, *earlier = region.machine.split() or [""]
        if not is_bundled(choice) or not all("=" in each for each in earlier):
            raise InputError(f"it was timed on {region.machine}, which is not a bundled machine: give --machine")
        overrides = [*earlier, *overrides]
    return load_machine(region.target, choice, overrides)


def as_chosen(region: Region, options: LoadOptions) -> Region:
    """A saved region on the machine, with the launch and under the limits that the options give."""
    changed = retimed(region, options)
    return limited(launched(region if changed is region else validate(changed), options), options)


def retimed(region: Region, options: LoadOptions) -> Region:
    """A saved region keeps its own timing unless the options name a machine or change one."""
    if options.target and not region.target:
        region = region.replace(target=options.target)
    if options.machine is None and not options.overrides:
        return region
    return retime(region, machine_of(region, options.machine, options.overrides))


def _overruled(launch: Launch, given: Launch) -> Launch:
    return structs.replace(launch, **{key: value for key, value in structs.asdict(given).items() if value is not None})


def _relaunched(region: Region, code: Code, given: Launch) -> Code:
    launch = _overruled(code.launch, given)
    if launch.waves is not None:
        saved_machine(region.machine, code.machine).registers.vector_limit(launch.waves)  # refuses too many
    return structs.replace(code, launch=launch)


def launched(region: Region, options: LoadOptions) -> Region:
    """A saved region of MIR under --lds and --workgroup-waves, with the limit of the waves that then run."""
    given = Launch(options.workgroup_waves, options.lds)
    if region.code is not None or given == Launch():
        return region
    launch, machine = _overruled(region.launch or Launch(), given), load_machine(region.target, options.machine)
    builds = region.builds and region.builds.changed(lambda each: each.on(_overruled(each.launch, given), each.machine))
    region = region.replace(launch=launch, builds=builds)
    if "vector" not in region.limits or options.max_vector is not None or options.waves is not None:
        return region
    vector = builds.stock.allocation.vector if builds and builds.stock else region.limits["vector"]
    return under_limit(region, limit_keeping(machine.tables, vector, launch), machine.registers)


def limited(region: Region, options: LoadOptions) -> Region:
    """The region under --max-vector, --waves and --one-pass, and compiled code under its launch."""
    if options.max_vector is not None or (options.one_pass and region.loop) or options.through or options.skip:
        _refuse_assembly(region)
    if region.code is not None:
        return region.replace(code=_relaunched(region, region.code, options.launch))
    if options.max_vector is not None or options.waves is not None:
        region = _with_limit(region, options)
    if region.builds and (waves := options.waves) and not options.other_waves:
        region = region.replace(builds=region.builds.changed(lambda each: _at_most(waves, each, region)))
    return region.replace(loop=None) if options.one_pass else region


def _at_most(waves: int, build: Build, region: Region) -> Build:
    """Fewer waves than fit can be run. More would take other code, which is what the limit asks about."""
    fitting = allocated_occupancy(saved_machine(region.machine, build.machine).tables, build.allocation, build.launch)
    return build.on(structs.replace(build.launch, waves=waves), build.machine) if waves < fitting.waves else build


def _with_limit(region: Region, options: LoadOptions) -> Region:
    """--waves replaces every vector limit. --max-vector leaves the limits on each file that someone has chosen."""
    if options.max_vector is None:
        registers = register_file(region, options)
        return under_limit(region, registers.vector_limit(options.waves or 1), registers)
    if region.llvm is not None and (options.machine or is_supported(region.target)):
        registers = register_file(region, options)
        if has_split(region, registers) or not region.limits.keys() & {"vgpr", "agpr"}:
            return under_limit(region, options.max_vector, registers)
    return region.replace(limits=region.limits | {"vector": options.max_vector})


def register_file(region: Region, options: LoadOptions) -> Registers:
    return load_machine(region.target, options.machine, options.overrides).registers
