"""Regions from MIR, under the user's options."""

from collections.abc import Callable
from pathlib import Path

from msgspec import structs

from optsched.core.region import Origin, Region
from optsched.formats.mir import MirFile, MirRegion, parse_mir
from optsched.inputs.adjust import limited, register_file
from optsched.inputs.limits import under_limit
from optsched.inputs.options import LoadOptions
from optsched.machine import load_machine
from optsched.program.mir import mir_regions
from optsched.strategy import load_strategy


def load_mir(
    path: Path, text: str, options: LoadOptions, origin: Origin | None = None
) -> tuple[MirFile, list[MirRegion]]:
    """The file and its regions, limited to the occupancy that `default` reaches unless the options say otherwise."""
    mir = parse_mir(text, path)
    return mir, regions_of(mir, options, origin)


def regions_of(
    mir: MirFile, options: LoadOptions, origin: Origin | None = None, amend: Callable[[MirRegion], Region] | None = None
) -> list[MirRegion]:
    found = mir_regions(
        mir,
        lambda target: load_machine(target, options.machine, options.overrides),
        target=options.target,
        all_regions=options.all_regions,
        default_order=lambda region: load_strategy("default").order(region),
        origin=origin or Origin(),
        amend=amend,
    )
    return [structs.replace(each, region=_limited(each.region, options)) for each in found]


def _limited(region: Region, options: LoadOptions) -> Region:
    if options.max_vector is None and options.waves is None:
        region = under_limit(region, region.limits["vector"], register_file(region, options))
    return limited(region, options)
