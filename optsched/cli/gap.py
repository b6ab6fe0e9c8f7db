"""`optsched gap`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from optsched.cli.options import INPUT_HELP, Format, Html
from optsched.cli.output import say
from optsched.core.errors import OptschedError
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions

SHOWCASE_SECONDS = 20  # shared among all the solves of a run with no input


def command(
    loading: LoadOptions,
    running: RunOptions,
    inputs: Annotated[list[Path] | None, Argument(metavar="[INPUT]...", help=INPUT_HELP, show_default=False)] = None,
    strategy: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Also score this: file.py:Name, or a file of parameters. Repeatable."),
    ] = None,
    format: Format = "table",
    html: Html = None,
    cache: Annotated[bool, Option(help="Reuse and keep results.")] = True,
) -> None:
    """Solve each region for cycles and for registers, run every strategy, and report the gaps.

    With no input it takes some of the bundled regions.
    """
    from optsched.analysis.runner import run_gaps
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import run_and_report
    from optsched.running.cache import default_cache
    from optsched.strategy import load_strategies

    strategies = load_strategies([*_working_strategies(), *(strategy or ())])
    running = replace(running, cache=default_cache() if cache else None)
    if not inputs:
        from optsched.corpus import showcase_regions

        inputs = showcase_regions()
        if running.time_limit is None:
            running = replace(running, time_limit=SHOWCASE_SECONDS / (2 * len(inputs)))
    loaded = read_inputs(inputs, replace(loading, finish=True), real_orders=True)
    run_and_report(loaded, lambda regions, observer: run_gaps(regions, strategies, running, observer), format, html)


def _working_strategies() -> list[str]:
    """The installed strategies. Some other package's broken one must not stop every run."""
    from optsched.strategy import load_strategy, strategy_names

    names = strategy_names()
    for name in list(names):
        try:
            load_strategy(name)
        except OptschedError as error:
            say(f"warning: left out, because {error}")
            names.remove(name)
    return names
