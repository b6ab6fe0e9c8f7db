"""`optsched export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from optsched.cli.one_region import RegionName, choose_region, reaching
from optsched.core.errors import InputError
from optsched.core.schedule import Objective
from optsched.inputs.options import LoadOptions


def command(
    input: Annotated[Path, Argument(metavar="INPUT", dir_okay=False, help="A region file, MIR, LLVM IR or assembly.")],
    loading: LoadOptions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="NAME.pb, or NAME.pb.txt for text.")
    ],
    region: RegionName = None,
    objective: Annotated[Objective, Option(help="`registers` ignores time and the vector limits.")] = "cycles",
) -> None:
    """Write a region's CP-SAT model as a file that OR-Tools can solve by itself."""
    from optsched.inputs.readers import Reader
    from optsched.inputs.sources import Source, forms_of
    from optsched.report.text import printable
    from optsched.solver.model.engine import model_of

    if output.exists() and input.exists() and output.samefile(input):
        raise InputError("this is the input, and is never written over; choose another -o", output)
    reader = Reader(reaching(loading, region), real_orders=False)
    regions = reader.read(Source.of(forms_of(input)), notes=[])
    chosen = regions[choose_region(regions, region)]
    model_of(chosen, objective, plain=True).export(output)
    print(printable(f"Wrote {output}: the fewest {objective} of {chosen.name}, with {chosen.size} instructions."))
