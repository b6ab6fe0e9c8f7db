"""`optsched compare`"""

import math
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from optsched.cli.options import Cache, Html
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.cli.real_compilers import COMPILER_HELP
from optsched.core.errors import InputError
from optsched.core.schedule import Objective
from optsched.formats.files import suffix_of
from optsched.inputs.options import LoadOptions
from optsched.inputs.real_compilers import CORPUS, with_compilers
from optsched.running.options import RunOptions

if TYPE_CHECKING:
    from optsched.analysis.compare.comparison import Comparison
    from optsched.analysis.results import Results

REGRESSED = 1
_RESULTS = re.compile(r'"format"\s*:\s*"optsched-results')
_SIDE = f"A saved result, a kernel, a strategy, or a compiler: {COMPILER_HELP}."


def _percentage(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise BadParameter("must be a percentage, 0 or more")
    return number


def command(
    a: Annotated[str, Argument(metavar="A", help=_SIDE)],
    b: Annotated[str, Argument(metavar="B", help="The same, after the change.")],
    loading: LoadOptions,
    running: RunOptions,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Kernels, or one saved result.  [default: corpus]")
    ] = None,
    objective: Annotated[Objective, Option(help="What counts as better or worse.")] = "cycles",
    fail_above: Annotated[
        float | None,
        Option(metavar="PERCENT", parser=_percentage, help="Exit with 1 on a loss above this, or on any fault."),
    ] = None,
    format: Annotated[Literal["table", "markdown", "json"], Option("--format", help="How to print it.")] = "table",
    html: Html = None,
    details: Annotated[
        bool, Option("--details", help="List up to 100 changes each way, and each target's totals.")
    ] = False,
    gaps: Annotated[bool, Option("--gaps", help="Solve every region in full, for its gaps.")] = False,
    cache: Cache = True,
) -> None:
    """Compare two kernels, two results saved with `--format json`, or two strategies or compilers on the inputs.

    Regressions from A to B come first.
    """
    from optsched.analysis.compare.comparison import compare_kernels, compare_results, compare_strategies
    from optsched.formats.files import read_text, write_text
    from optsched.report.comparison import refusals, render_comparison
    from optsched.report.json_report import read_results

    run, running = None, replace(running, cache=loading.cache)
    with_real, real = with_compilers(loading, (a, b))
    if not inputs and all(map(_is_kernel, (a, b))):
        compared = compare_kernels(_timed(a, loading, running), _timed(b, loading, running), (a, b), objective)
    elif not inputs and all(side not in real and _is_saved(side) for side in (a, b)):
        compared = compare_results(read_results(Path(a)), read_results(Path(b)), (a, b), objective)
    elif inputs and len(inputs) == 1 and inputs[0].suffix == ".json" and _RESULTS.search(read_text(inputs[0])):
        compared = compare_strategies(read_results(inputs[0]), a, b, objective)
    elif a in real and b in real:
        compared, run = _of_compilers((a, b), inputs or [CORPUS], with_real, running, objective, gaps, bool(html))
    else:
        if not inputs:
            _check_names((a, b), real)
        run, names = _of_strategies((a, b), inputs or [CORPUS], with_real, running, gaps)
        compared = compare_strategies(run, *names, objective=objective)
    sys.stdout.write(render_comparison(compared, format, details))
    if html is not None:
        from optsched.report.html import comparison_page  # Jinja is slow to import

        write_text(html, comparison_page(compared, run))
    if run is not None and (run.interrupted or run.failures):
        sys.exit(INTERRUPTED if run.interrupted else BAD_INPUT)
    if fail_above is not None and not compared.passes(fail_above):
        for reason in refusals(compared, fail_above):
            say(f"failed: {reason}")
        sys.exit(REGRESSED)


def _is_kernel(side: str) -> bool:
    """A folder, or a file that its suffix shows to be code."""
    from optsched.inputs.folders import ASSEMBLY_SUFFIXES, CODE_OBJECT_SUFFIXES, IR_SUFFIXES

    path = Path(side)
    return path.is_dir() or suffix_of(path) in (*ASSEMBLY_SUFFIXES, *CODE_OBJECT_SUFFIXES, *IR_SUFFIXES, ".mir")


def _is_saved(side: str) -> bool:
    return side.endswith(".json") or Path(side).exists()


def _timed(side: str, loading: LoadOptions, running: RunOptions) -> "Results":
    """Its compiled loops. No strategy is run, and nothing is solved."""
    from optsched.analysis.runner import run_scores
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import TerminalObserver, with_loading

    loaded = read_inputs([Path(side)], loading)
    if loaded.failures:
        sys.exit(BAD_INPUT)
    with (observer := TerminalObserver()):
        return with_loading(run_scores(loaded.regions, {}, running, observer), loaded)


def _of_strategies(
    sides: tuple[str, str], inputs: list[Path], loading: LoadOptions, running: RunOptions, gaps: bool
) -> tuple["Results", tuple[str, str]]:
    """The scores of both sides, and the names that they go by. Only what the two sides need is compiled."""
    from optsched.analysis.runner import run_gaps, run_scores
    from optsched.cli.loading import read_inputs
    from optsched.cli.reporting import TerminalObserver, with_loading
    from optsched.llvm.columns import BUILT_IN
    from optsched.strategy import load_strategies, strategy_names

    installed, named = strategy_names(), [each.partition("=")[0] for each in loading.compilers]
    sources = [side for side in dict.fromkeys(sides) if side in installed or ".py:" in side or side.endswith(".json")]
    strategies = load_strategies(sources) if sources else {}
    names = {side: side for side in sides} | dict(zip(sources, strategies, strict=True))
    loaded = read_inputs(inputs, replace(loading, only_rows=sides), real_orders=len(sources) < len(names))
    builds = [region.builds for region in loaded.regions if region.builds]
    tried = (name for each in builds for name in (*each.rows, *each.failed))
    known = dict.fromkeys([*strategies, *(name for region in loaded.regions for name in region.orders), *tried])
    if unknown := [side for side in sides if names[side] not in known]:
        choices = ", ".join(dict.fromkeys([*installed, *(BUILT_IN if builds else ()), *named, *known]))
        said = "".join(f"\n{note}" for note in loaded.notes)
        raise InputError(f"no region has an order from {unknown[0]!r}; choose from: {choices}{said}")
    with (observer := TerminalObserver()):
        results = (run_gaps if gaps else run_scores)(loaded.regions, strategies, running, observer)
    for failure in results.failures:
        say(f"error: {failure.message}")
    return with_loading(results, loaded), (names[sides[0]], names[sides[1]])


def _of_compilers(
    sides: tuple[str, str],
    inputs: list[Path],
    loading: LoadOptions,
    running: RunOptions,
    objective: Objective,
    gaps: bool,
    for_page: bool,
) -> tuple["Comparison", "Results"]:
    from optsched.analysis.compare.compilers import compare_compilers
    from optsched.cli.loading import showing_files
    from optsched.cli.reporting import TerminalObserver

    with (observer := TerminalObserver()), showing_files() as reading:
        compared, run = compare_compilers(
            *(sides, inputs, loading, running, objective),
            full_solves=gaps,
            keep_code=for_page,
            observer=observer,
            reading=reading,
        )
    for failure in run.failures:
        say(f"error: {failure.message}")
    return compared, run


def _check_names(sides: tuple[str, str], real: list[str]) -> None:
    """Before the corpus is read, which takes minutes."""
    from optsched.strategy import strategy_names

    for side in sides:
        if side not in (*real, *strategy_names()) and ".py:" not in side and not side.endswith(".json"):
            raise InputError(f"{side} is no saved result, kernel, strategy or compiler")
