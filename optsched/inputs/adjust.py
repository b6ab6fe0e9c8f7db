"""Applies the user's choice of machine, limits and mode to a region."""

from collections.abc import Sequence

from msgspec import structs

from optsched.core.code import Code, Launch
from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.inputs.limits import has_split, under_limit
from optsched.inputs.options import LoadOptions
from optsched.machine import TARGETS, Machine, Registers, available_machines, load_machine
from optsched.machine.loading import saved_machine
from optsched.program.retime import retime


def check_machine(options: LoadOptions) -> None:
    """Refuse once, and not for each file, a choice that can suit no input."""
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
        if choice not in available_machines() or not all("=" in each for each in earlier):
            raise InputError(f"it was timed on {region.machine}, which is not a bundled machine: give --machine")
        overrides = [*earlier, *overrides]
    return load_machine(region.target, choice, overrides)


def retimed(region: Region, options: LoadOptions) -> Region:
    """A saved region keeps its own timing unless the options name a machine or change one."""
    if options.target and not region.target:
        region = region.replace(target=options.target)
    if options.machine is None and not options.overrides:
        return region
    return retime(region, machine_of(region, options.machine, options.overrides))


def _relaunched(region: Region, code: Code, launch: Launch) -> Code:
    given = {key: value for key, value in structs.asdict(launch).items() if value is not None}
    launch = structs.replace(code.launch, **given)
    if launch.waves is not None:
        saved_machine(region.machine, code.machine).registers.vector_limit(launch.waves)  # refuses too many
    return structs.replace(code, launch=launch)


def limited(region: Region, options: LoadOptions) -> Region:
    """The region under --max-vector, --waves and --one-pass, and compiled code under its launch."""
    if options.max_vector is not None or (options.one_pass and region.loop) or options.through or options.skip:
        _refuse_assembly(region)
    if region.code is not None:
        return region.replace(code=_relaunched(region, region.code, options.launch))
    if options.max_vector is not None or options.waves is not None:
        region = _with_limit(region, options)
    return region.replace(loop=None) if options.one_pass else region


def _with_limit(region: Region, options: LoadOptions) -> Region:
    """--waves replaces every vector limit. --max-vector leaves the limits on each file that someone has chosen."""
    if options.max_vector is None:
        registers = register_file(region, options)
        return under_limit(region, registers.vector_limit(options.waves or 1), registers)
    if region.llvm is not None and (options.machine or region.target in TARGETS):
        registers = register_file(region, options)
        if has_split(region, registers) or not region.limits.keys() & {"vgpr", "agpr"}:
            return under_limit(region, options.max_vector, registers)
    return region.replace(limits=region.limits | {"vector": options.max_vector})


def register_file(region: Region, options: LoadOptions) -> Registers:
    return load_machine(region.target, options.machine, options.overrides).registers
