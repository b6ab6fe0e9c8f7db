"""`optsched solve`"""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Option

from optsched.cli.options import Format, Inputs
from optsched.core.errors import InputError
from optsched.core.schedule import Objective
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions
from optsched.solver.options import Engine


def command(
    inputs: Inputs,
    loading: LoadOptions,
    running: RunOptions,
    objective: Annotated[Objective, Option(help="`registers` ignores time and the vector limits.")] = "cycles",
    engine: Annotated[Literal["search", "cp-sat"], Option(help="`cp-sat` solves with the public model.")] = "search",
    plain: Annotated[bool, Option("--plain", help="Give CP-SAT no help from the search: a second opinion.")] = False,
    format: Format = "table",
    cache: Annotated[bool | None, Option(help="Reuse and keep results.  [default: only compilations]")] = None,
) -> None:
    """Find each region's best schedule for one objective, with a lower bound. No strategy is run."""
    from optsched.analysis.runner import run_solves
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import run_and_report

    if plain and engine != "cp-sat":
        raise InputError("--plain goes with --engine cp-sat")
    if cache and engine != "search":
        raise InputError("--cache keeps only the search's results, so it cannot go with --engine cp-sat")
    chosen: Engine = "plain cp-sat" if plain else engine
    running = replace(running, cache=loading.cache if cache else None, best_known=bool(cache))
    loaded = read_inputs(inputs, loading)
    run_and_report(loaded, lambda regions, observer: run_solves(regions, objective, running, observer, chosen), format)
