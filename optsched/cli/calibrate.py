"""`optsched calibrate`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from optsched.cli.one_region import RegionName, choose_region
from optsched.cli.output import say
from optsched.core.errors import InputError
from optsched.inputs.options import LoadOptions


def command(
    trace: Annotated[Path, Argument(metavar="TRACE", help="A thread trace's code.json.", show_default=False)],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The machine file to write.")
    ],
    loading: LoadOptions,
    region: RegionName = None,
    format: Annotated[Literal["table", "json"], Option("--format", help="How to print the report.")] = "table",
) -> None:
    """Fit the memory figures of a machine to a kernel's thread trace, and write it as a file for --machine."""
    from optsched.final.calibrate import calibrate
    from optsched.formats.files import write_text
    from optsched.formats.json_text import json_text
    from optsched.inputs.load import load_regions
    from optsched.report.calibration import calibration_blocks
    from optsched.report.layout import terminal
    from optsched.timing.cu.simulator import warm_up

    if output.suffix != ".toml" and output.exists():
        raise InputError("this exists and is not a machine file, so it is not overwritten", output)
    regions = load_regions([trace], loading)
    loop = regions[choose_region(regions, region)]
    warm_up(say)
    found = calibrate(loop)
    write_text(output, found.machine.to_toml())
    if format == "json":
        figures = {key: value for key, value in found._asdict().items() if key != "machine"}
        sys.stdout.write(json_text({"region": loop.name, "file": str(output), **figures}, expand=2))
    else:
        sys.stdout.write(terminal(calibration_blocks(loop.name, found, output)))
