"""`optsched frontier`"""

from dataclasses import replace

from optsched.cli.options import Cache, Details, Format, Html, Inputs
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions


def command(
    inputs: Inputs,
    loading: LoadOptions,
    running: RunOptions,
    format: Format = "table",
    html: Html = None,
    details: Details = False,
    cache: Cache = True,
) -> None:
    """Find the fewest cycles at each register count, and what each occupancy costs.

    The time limit is for all the frontiers of one kernel.
    """
    from optsched.analysis.frontier import run_frontiers
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import run_and_report
    from optsched.strategy import STANDARD, load_strategies

    strategies = load_strategies(STANDARD)
    run_and_report(
        read_inputs(inputs, replace(loading, other_waves=True), solves=not running.cluster),
        lambda regions, observer: run_frontiers(
            regions, strategies, running, observer, machine=loading.machine, overrides=loading.overrides
        ),
        format,
        html,
        details,
    )
