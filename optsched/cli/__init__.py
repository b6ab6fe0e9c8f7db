"""The command line. Only the module of the command that is run is imported, so that start-up stays quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

import optsched
from optsched.cli.output import BAD_INPUT, say
from optsched.core.errors import OptschedError

# Name -> (module that holds `command`, its line in `--help`).
COMMANDS = {
    "gap": ("gap", "Say what reordering can win, and each strategy's gap."),
    "solve": ("solve", "Find the best schedule for one objective."),
    "frontier": ("frontier", "Find the fewest cycles at each register count."),
    "rank": ("rank", "Rank a kernel's configurations by predicted throughput."),
    "explain": ("explain", "Show where and why a strategy loses cycles."),
    "hints": ("hints", "Print sched_group_barrier lines that make a loop faster."),
    "apply": ("apply", "Write a faster kernel, as assembly or MIR, and check it."),
    "compare": ("compare", "Compare two kernels, results, strategies or compilers."),
    "reduce": ("reduce", "Shrink a region, keeping a strategy's gap."),
    "regrets": ("regrets", "Write what each possible pick would lose, as a data set."),
    "tune": ("tune", "Search a strategy's parameters or a compiler's flags."),
    "import": ("import_regions", "Write one region file for each region."),
    "export": ("export", "Write a region's CP-SAT model as a file."),
    "corpus": ("corpus", "List the bundled kernels, or write them out as LLVM IR."),
    "calibrate": ("calibrate", "Fit a machine's memory figures to a thread trace."),
    "machine": ("machine", "List the machine models, or print one."),
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("optsched", version("optsched"))
        raise typer.Exit


def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        # Collecting while Numba loads, and again at exit, takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    app = command_line(optsched.__doc__)
    app.callback()(_before_any_command)
    for name, (module, summary) in COMMANDS.items():
        if name in arguments[:1]:
            from optsched.cli.options import expand_groups

            app.command(name)(expand_groups(import_module(f"optsched.cli.{module}").command))
        else:
            app.command(name, help=summary)(lambda: None)
    run_command_line(app, arguments, "optsched")


def command_line(summary: str | None) -> typer.Typer:
    return typer.Typer(
        help=summary,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def run_command_line(app: typer.Typer, arguments: Sequence[str], name: str) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # reports are UTF-8 in any locale
    try:
        app(arguments, prog_name=name)
    except (OptschedError, OSError) as error:  # such as a full disk under the report
        say(f"error: {error}")
        sys.exit(BAD_INPUT)
