"""`optsched tune`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from optsched.cli.options import Inputs
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.core.errors import InputError
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions


def command(
    inputs: Inputs,
    loading: LoadOptions,
    running: RunOptions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The file of parameters to write.")
    ] = Path("tuned.json"),
    strategy: Annotated[
        str, Option(metavar="NAME|FILE", help="What to tune: a name, file.py:Name, or a file of parameters.")
    ] = "coexec",
    trials: Annotated[int, Option(metavar="N", min=1, help="Trials in all, with those of earlier runs.")] = 100,
    held_out: Annotated[
        float, Option(metavar="SHARE", min=0, max=0.9, help="The share of kernels that the search does not see.")
    ] = 0.3,
    format: Annotated[Literal["table", "markdown", "json"], Option("--format", help="How to print it.")] = "table",
    cache: Annotated[bool, Option(help="Reuse and keep the optima.")] = True,
) -> None:
    """Search a strategy's parameters for the smallest cycle gap, and test them on kernels that it did not see.

    The trials are kept beside the output, in a file ending in .study, and a rerun goes on from them.
    """
    import msgspec

    from optsched.analysis.tune import TuneOptions, tune
    from optsched.cli.reporting import TerminalObserver
    from optsched.formats.json_text import json_text
    from optsched.formats.parameter_file import read_parameter_file
    from optsched.inputs.load import load_inputs
    from optsched.report import layout
    from optsched.report.tuning import tuning_blocks
    from optsched.strategy import load_strategy, save_parameters, strategy_name

    if output.suffix.lower() != ".json":
        raise InputError("the name of a file of parameters must end in .json", output)
    if output.exists():
        try:
            read_parameter_file(output)
        except InputError:
            raise InputError("it exists and is no file of parameters, so it is not overwritten", output) from None
    options = TuneOptions(trials, held_out, output.with_suffix(".study"))
    stock, loaded = load_strategy(strategy), load_inputs(inputs, loading)
    for failure in loaded.failures:
        say(f"error: {failure.message}")
    if not loaded.regions:
        sys.exit(BAD_INPUT)
    with (observer := TerminalObserver()):
        tuning = tune(stock, loaded.regions, options, replace(running, cache=loading.cache), observer)
    save_parameters(output, strategy, tuning.parameters)
    blocks = [*tuning_blocks(strategy_name(strategy), tuning), f"Use them with --strategy {output}"]
    if format == "json":
        sys.stdout.write(json_text(msgspec.to_builtins(tuning), expand=2))
    else:
        sys.stdout.write((layout.markdown if format == "markdown" else layout.terminal)(blocks))
    if tuning.interrupted or loaded.failures:
        sys.exit(INTERRUPTED if tuning.interrupted else BAD_INPUT)
