"""`optsched gap`"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from optsched.cli.options import INPUT_HELP, Cache, Details, Format, Html
from optsched.cli.output import say
from optsched.core.errors import InputError, OptschedError
from optsched.inputs.options import LoadOptions
from optsched.inputs.real_compilers import with_compilers
from optsched.running.options import RunOptions

SHOWCASE_SECONDS = 5  # shared among all the solves of a run with no input


def command(
    loading: LoadOptions,
    running: RunOptions,
    inputs: Annotated[list[Path] | None, Argument(metavar="[INPUT]...", help=INPUT_HELP, show_default=False)] = None,
    strategy: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Also score this: file.py:Name, or a file of parameters. Repeatable."),
    ] = None,
    alone: Annotated[bool, Option("--alone", help="Run no strategies but those of --strategy.")] = False,
    format: Format = "table",
    html: Html = None,
    details: Details = False,
    cache: Cache = True,
) -> None:
    """Say how each loop runs as compiled and what reordering can win, then each strategy's gap to the optimum.

    With no input it takes some of the bundled regions.
    """
    from optsched.analysis.runner import run_gaps
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import run_and_report
    from optsched.strategy import load_strategies

    for program in with_compilers(loading, strategy or ())[0].programs:
        raise InputError(f"to score a real compiler beside the others, give it a name: --compiler 'mine={program}'")
    sources = [*(() if alone else _working_strategies()), *(strategy or ())]
    strategies = load_strategies(sources) if sources else {}
    running = replace(running, cache=loading.cache)
    if not inputs:
        from optsched.corpus import showcase_regions

        inputs = showcase_regions()
        if running.time_limit is None:
            running = replace(running, time_limit=SHOWCASE_SECONDS / (2 * len(inputs)))
    loaded = read_inputs(inputs, loading, real_orders=True, solves=not running.cluster)
    run = partial(run_gaps, strategies=strategies, options=running)
    run_and_report(loaded, lambda regions, observer: run(regions, observer=observer), format, html, details)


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
