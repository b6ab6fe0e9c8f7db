"""`optsched apply`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from optsched.cli.options import Details
from optsched.cli.output import INTERRUPTED, say
from optsched.inputs.options import LoadOptions
from optsched.solver.options import SolveOptions


def command(
    path: Annotated[Path, Argument(metavar="INPUT", help="MIR, such as Triton's dump, or LLVM IR.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The MIR file to write.")],
    loading: LoadOptions,
    solving: SolveOptions,
    strategy: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Write this strategy's order, and not the best.")
    ] = None,
    format: Annotated[
        Literal["table", "markdown", "json"], Option("--format", help="How to print the report.")
    ] = "table",
    details: Details = False,
    cache: Annotated[bool, Option(help="Reuse and keep compilations.")] = True,
) -> None:
    """Write MIR back in the best order. With an LLVM at hand, verify it, compile it and compare the assembly."""
    import msgspec
    from rich.console import Console

    from optsched.apply.mir.files import apply_file
    from optsched.formats.json_text import json_text
    from optsched.report import layout
    from optsched.report.applied import applied_blocks
    from optsched.solver.driver import warm_up

    if strategy is None:
        warm_up(say)
    with Console(stderr=True).status("Solving and compiling; Ctrl-C writes the best so far"):
        applied = apply_file(path, output, loading, solving, strategy)
    if format == "json":
        sys.stdout.write(json_text(msgspec.to_builtins(applied), expand=3))
        for warning in applied.warnings:
            say(f"warning: {warning}")
    else:
        blocks = applied_blocks(applied, output, details)
        sys.stdout.write(layout.terminal(blocks) if format == "table" else layout.markdown(blocks))
    if applied.interrupted:
        sys.exit(INTERRUPTED)
