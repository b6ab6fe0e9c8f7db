"""`optsched import`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from optsched.cli.options import Inputs
from optsched.cli.output import BAD_INPUT, say
from optsched.inputs.options import LoadOptions


def command(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", file_okay=False, help="Where to write.")],
    loading: LoadOptions,
    format: Annotated[Literal["table", "json"], Option("--format", help="How to list the files.")] = "table",
) -> None:
    """Write one region file for each region, with its timing, its limits and any real compiler's orders."""
    from optsched.cli.loading import read_inputs
    from optsched.formats.json_text import json_text
    from optsched.inputs.saving import save_regions
    from optsched.report.text import printable

    loaded = read_inputs(inputs, loading, real_orders=True)
    for note in loaded.notes:
        say(note)
    rows = [
        {"name": region.name, "instructions": region.size, "mode": region.mode, "file": str(path)}
        for region, path in zip(loaded.regions, save_regions(loaded.regions, output, loaded.files), strict=True)
    ]
    if format == "json":
        sys.stdout.write(json_text({"regions": rows, "failures": loaded.failures}, expand=2))
    else:
        sys.stdout.writelines(f"{printable(str(row['file']))}\n" for row in rows)
    if loaded.failures:
        sys.exit(BAD_INPUT)
