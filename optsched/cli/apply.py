"""`optsched apply`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from optsched.cli.options import Details
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.inputs.options import LoadOptions
from optsched.solver.options import SolveOptions


def command(
    path: Annotated[Path, Argument(metavar="INPUT", help="Assembly, MIR or LLVM IR, or a folder of them.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="The file or folder to write. MIR and IR give assembly if it ends in .s.",
        ),
    ],
    loading: LoadOptions,
    solving: SolveOptions,
    strategy: Annotated[
        str | None, Option(metavar="NAME|FILE", help="For MIR: write this strategy's order, and not the best.")
    ] = None,
    lift: Annotated[
        list[str] | None,
        Option(metavar="MARK", help="For assembly: let instructions pass s_setprio, sched_barrier or inline-assembly."),
    ] = None,
    format: Annotated[
        Literal["table", "markdown", "json"], Option("--format", help="How to print the report.")
    ] = "table",
    details: Details = False,
    cache: Annotated[bool, Option(help="Reuse and keep compilations.")] = True,
) -> None:
    """Write assembly back faster, with every change checked; or recompile MIR or IR in the best order."""
    import msgspec
    from rich.console import Console

    from optsched.apply.files import Request, apply_file
    from optsched.apply.folder import apply_folder
    from optsched.apply.result import Applied
    from optsched.formats.json_text import json_text
    from optsched.report import layout
    from optsched.report.applied import applied_blocks
    from optsched.report.rewritten import folder_blocks

    request = Request(loading, solving, strategy, frozenset(lift or ()), say)
    with Console(stderr=True).status("Searching; Ctrl-C writes the best so far"):
        done = apply_folder(path, output, request) if path.is_dir() else apply_file(path, output, request)
    if format == "json":
        sys.stdout.write(json_text(msgspec.to_builtins(done), expand=3))
        for warning in done.warnings if isinstance(done, Applied) else ():
            say(f"warning: {warning}")
    else:
        blocks = applied_blocks(done, output, details) if isinstance(done, Applied) else folder_blocks(done, output)
        sys.stdout.write(layout.terminal(blocks) if format == "table" else layout.markdown(blocks))
    errors = [] if isinstance(done, Applied) else [each.error for each in done.files if each.error]
    for error in errors:
        say(f"error: {error}")
    if done.interrupted or errors:
        sys.exit(INTERRUPTED if done.interrupted else BAD_INPUT)
