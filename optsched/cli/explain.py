"""`optsched explain`"""

import shutil
import sys
from typing import Annotated, Literal

from typer import Option

from optsched.cli.one_region import RegionName, choose_region, prepare_to_solve, reaching, usual_strategy
from optsched.cli.options import Html, Inputs
from optsched.cli.real_compilers import COMPILER_HELP, require_order
from optsched.core.errors import InputError
from optsched.core.schedule import Objective
from optsched.inputs.options import LoadOptions
from optsched.inputs.real_compilers import with_compilers
from optsched.solver.options import SolveOptions


def command(
    inputs: Inputs,
    loading: LoadOptions,
    solving: SolveOptions,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help=f"A strategy, {COMPILER_HELP}.  [default: default]"),
    ] = None,
    region: RegionName = None,
    objective: Annotated[Objective, Option(help="Which gap to explain.")] = "cycles",
    format: Annotated[Literal["table", "json"], Option("--format", help="How to print the report.")] = "table",
    html: Html = None,
    details: Annotated[bool, Option("--details", help="Add every table, and list the two schedules.")] = False,
    hints: Annotated[
        bool | None, Option(help="Compile sched_group_barrier patterns.  [default: for IR and MIR, but not Triton's]")
    ] = None,
    cache: Annotated[bool, Option(help="Reuse and keep the optimum.")] = True,
) -> None:
    """Give each cycle that a strategy loses a cause, find the pick that loses it, and say what would help.

    The time limit is for the whole explanation.
    """
    from optsched.analysis.explain.explanation import explain_gap
    from optsched.analysis.scores import strategy_unless_recorded
    from optsched.formats.files import write_text
    from optsched.inputs.editing import KernelText
    from optsched.inputs.load import load_regions
    from optsched.report.explanation import explanation_json, explanation_text
    from optsched.strategy import strategy_name, strategy_names

    loading = reaching(loading, region)
    installed = strategy is None or strategy in strategy_names()
    with_real, real = with_compilers(loading, [strategy] if strategy else [])
    loading = with_real if with_real.programs else loading  # the other built-in orders are good starts for a solve
    regions = load_regions(inputs, loading, real_orders=not installed)
    chosen = regions[choose_region(regions, region)]
    strategy = strategy or usual_strategy(chosen)
    if real:
        require_order(chosen, strategy)
    loaded = strategy_unless_recorded(strategy, [chosen])
    name = strategy if loaded is None else strategy_name(strategy)
    prepare_to_solve("Solving, then looking for the pick that loses")
    text = KernelText.if_at_hand(chosen, loading) if objective == "cycles" else None
    if hints and text is None:
        raise InputError("--hints needs the objective `cycles`, and a kernel as LLVM IR or MIR")
    if hints is None:
        hints = bool(text and chosen.builds and not text.is_from_triton)
    explained = explain_gap(chosen, name, loaded, objective, solving, loading.cache, text, hints)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    sys.stdout.write(explanation_json(explained) if format == "json" else explanation_text(explained, width, details))
    if html is not None:
        from optsched.report.html import explanation_page  # Jinja is slow to import

        write_text(html, explanation_page(explained))
