"""`optsched regrets`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from optsched.cli.options import Inputs
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.core.errors import InputError, OptschedError
from optsched.core.schedule import Objective
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions

if TYPE_CHECKING:
    from optsched.analysis.regret import Regrets


def command(
    inputs: Inputs,
    loading: LoadOptions,
    running: RunOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", dir_okay=False, help="[default: standard output]")
    ] = None,
    strategy: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE", help="Follow a strategy, or an order such as llvm-default.  [default: the best order]"
        ),
    ] = None,
    every: Annotated[int, Option(metavar="N", min=1, help="Look at every Nth pick only.")] = 1,
    objective: Annotated[Objective, Option(help="What a pick may lose.")] = "cycles",
    format: Annotated[
        Literal["csv", "json"] | None, Option("--format", help="[default: json for a FILE.json, otherwise csv]")
    ] = None,
) -> None:
    """At each pick of an order, give each ready instruction's regret: what picking it would lose.

    The time limit is for all the picks of one region.
    """
    from optsched.analysis.regret import find_regrets
    from optsched.analysis.runner import share_cores
    from optsched.analysis.scores import strategy_unless_recorded
    from optsched.cli.loading import read_inputs
    from optsched.formats.files import write_text
    from optsched.report.regrets import regrets_csv, regrets_json, summary
    from optsched.report.text import printable
    from optsched.running.processes import run_in_processes
    from optsched.solver.driver import warm_up
    from optsched.solver.options import available_cores
    from optsched.strategy import run_strategy, strategy_names

    if running.cluster:
        raise InputError("`regrets` runs on this machine only; --jobs shares out the regions")
    loaded = read_inputs(inputs, loading, real_orders=bool(strategy) and strategy not in strategy_names())
    followed = strategy_unless_recorded(strategy, loaded.regions) if strategy else None
    if output and output.resolve() in {each.resolve() for each in loaded.files}:
        raise InputError("this is an input, so it is not overwritten", output)
    regions = loaded.regions
    jobs, workers = share_cores(regions, running, available_cores())
    warm_up(say)

    def work(number: int) -> "Regrets | str":
        region = regions[number]
        try:
            order = run_strategy(followed, region) if followed else region.orders.get(strategy or "")
            if strategy and order is None:
                return f"it records no order {strategy!r}"
            return find_regrets(region, order, objective, running.for_one_solve(workers), range(0, region.size, every))
        except OptschedError as error:
            return str(error)

    found: dict[int, Regrets] = {}
    status = BAD_INPUT if loaded.failures else 0
    here = enumerate(map(work, range(len(regions))))
    try:
        for number, outcome in run_in_processes(work, len(regions), jobs) if jobs > 1 else here:
            if isinstance(outcome, str):
                say(f"error: region {regions[number].name}: {outcome}")
                status = BAD_INPUT
                continue
            found[number] = outcome
            print(printable(summary(outcome)), file=sys.stdout if output else sys.stderr, flush=True)
            if outcome.interrupted and jobs == 1:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        status = INTERRUPTED
    as_json = format == "json" or (format is None and output is not None and output.suffix.lower() == ".json")
    text = (regrets_json if as_json else regrets_csv)(found[number] for number in sorted(found))
    if output is None:
        sys.stdout.write(text)
    elif found:
        write_text(output, text)
    sys.exit(status)
