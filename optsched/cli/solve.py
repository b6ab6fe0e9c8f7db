"""`optsched solve`"""

from dataclasses import replace
from typing import Annotated

from typer import Option

from optsched.cli.options import Format, Inputs
from optsched.core.schedule import Objective
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions


def command(
    inputs: Inputs,
    loading: LoadOptions,
    running: RunOptions,
    objective: Annotated[Objective, Option(help="`registers` ignores time and the vector limits.")] = "cycles",
    format: Format = "table",
    cache: Annotated[bool, Option(help="Reuse and keep results.")] = False,
) -> None:
    """Find each region's best schedule for one objective, with a lower bound. No strategy is run."""
    from optsched.analysis.runner import run_solves
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import run_and_report
    from optsched.running.cache import default_cache

    running = replace(running, cache=default_cache() if cache else None)
    loaded = read_inputs(inputs, loading)
    run_and_report(loaded, lambda regions, observer: run_solves(regions, objective, running, observer), format)
