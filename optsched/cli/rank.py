"""`optsched rank`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from optsched.cli.options import Format
from optsched.cli.output import BAD_INPUT, say
from optsched.inputs.options import LoadOptions

_INPUTS = "Folders of Triton's cache, assembly, LLVM IR or MIR, or corpus:FILTERS."


def command(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help=_INPUTS, show_default=False)],
    loading: LoadOptions,
    format: Format = "table",
    details: Annotated[bool, Option("--details", help="Also show what is timed, and what limits it.")] = False,
    cache: Annotated[bool, Option(help="Reuse and keep compilations.")] = True,
) -> None:
    """Rank the configurations of a kernel by the work that a CU is predicted to do in each clock. Nothing is solved."""
    from optsched.analysis.rank.ranks import rank_inputs
    from optsched.cli.loading import showing_files
    from optsched.report.ranking import render_ranks
    from optsched.timing.cu.simulator import warm_up

    warm_up(say)
    with showing_files() as reading:
        ranks = rank_inputs(inputs, loading, reading)
    for failure in ranks.failures:
        say(f"error: {failure.message}")
    if ranks.kernels or format == "json":
        sys.stdout.write(render_ranks(ranks, format, details))
    if ranks.failures:
        sys.exit(BAD_INPUT)
