"""`python -m heuristics.learned`: trains the rule again, or prints it."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from heuristics.learned.cpp import cpp_of
from heuristics.learned.rule import MEANINGS, MOST_PASSES, goes_upward, rules_of
from heuristics.learned.strategy import MOST_CAUTION, Learned
from optsched.cli import command_line, run_command_line
from optsched.cli.options import INPUT_HELP, expand_groups
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.core.errors import InputError, OptschedError
from optsched.inputs.options import LoadOptions
from optsched.running.options import RunOptions
from optsched.strategy import check_parameter_output, load_strategy, save_parameters

TRAINING_SET = "corpus:split=train"


def train(
    loading: LoadOptions,
    running: RunOptions,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help=f"{INPUT_HELP}  [default: {TRAINING_SET}]")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The file of parameters to write.")
    ] = Path("trained.json"),
    steps: Annotated[int, Option(metavar="N", min=0, help="Of the search that follows imitation.")] = 2400,
    passes: Annotated[int, Option(metavar="N", min=1, max=MOST_PASSES, help="Of the scheduler.")] = 4,
    caution: Annotated[
        float, Option(min=0, max=MOST_CAUTION, help="What a lost wave or a spill costs, as a share of the cycles.")
    ] = Learned.caution,
    regret_time: Annotated[float, Option(metavar="SECONDS", min=0, help="For each small region's regrets.")] = 0.3,
    held_out: Annotated[
        float, Option(metavar="SHARE", min=0, max=0.9, help="The share of functions that training does not see.")
    ] = 0,
    cache: Annotated[bool, Option(help="Reuse and keep the optima.")] = True,
) -> None:
    """Train the rule on the solver's schedules for some regions, on any machine."""
    from heuristics.learned.training.report import gap_table
    from heuristics.learned.training.train import TrainingOptions, trained
    from optsched.analysis.resampling import function_of
    from optsched.analysis.runner import run_solves
    from optsched.analysis.tune.split import held_out_functions
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import TerminalObserver

    check_parameter_output(output)
    loaded = read_inputs(inputs or [Path(TRAINING_SET)], loading)
    if not loaded.regions:
        sys.exit(BAD_INPUT)
    with (observer := TerminalObserver()):
        results = run_solves(loaded.regions, "cycles", replace(running, cache=loading.cache), observer)
    if results.interrupted:
        sys.exit(INTERRUPTED)
    found = [(each.region, each.solutions["cycles"]) for each in results.regions]
    solved = [(region, best) for region, best in found if region and best.order]
    if not solved:
        raise OptschedError("no region has a schedule within its limits to learn from")
    functions = [function_of(region.origin, region.name) for region, _ in solved]
    unseen = held_out_functions(functions, held_out, running.seed)
    sides = {
        side: [each for each, function in zip(solved, functions, strict=True) if (function in unseen) == is_unseen]
        for side, is_unseen in (("trained on", False), ("held out", True))
    }
    strategy, interrupted = trained(
        sides["trained on"], TrainingOptions(passes, steps, caution, regret_time, running.seed), say
    )
    save_parameters(output, "learned", {"caution": strategy.caution, "weights": strategy.weights})
    print(f"{gap_table(strategy, sides)}\n\nUse it with --strategy {output}")
    if interrupted or loaded.failures:
        sys.exit(INTERRUPTED if interrupted else BAD_INPUT)


def show(
    source: Annotated[str, Argument(metavar="[FILE]", help="What `train` wrote.")] = "learned",
    format: Annotated[Literal["table", "cpp"], Option("--format", help="How to print it.")] = "table",
) -> None:
    """Print the rule."""
    from tabulate import tabulate

    strategy = load_strategy(source)
    if not isinstance(strategy, Learned):
        raise InputError("this is not a rule of `learned`", source)
    rules = rules_of(strategy.weights)
    passes = [f"{number + 1} {'up' if goes_upward(number) else 'down'}" for number in range(len(rules))]
    rows = [(name, *strategy.weights[name], meaning) for name, meaning in MEANINGS.items()]
    print(cpp_of(rules) if format == "cpp" else tabulate(rows, ["weight", *passes, "of"], floatfmt=".2f"))


def application() -> typer.Typer:
    app = command_line("Train the rule of the `learned` strategy again, or print it.")
    app.command("train")(expand_groups(train))
    app.command("show")(show)
    return app


if __name__ == "__main__":
    run_command_line(application(), sys.argv[1:], "python -m heuristics.learned")
