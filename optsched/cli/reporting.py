"""The frame around `gap`, `solve` and `frontier`: progress while they run, then the report and the exit status."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import structs

from optsched.analysis.results import Results
from optsched.analysis.runner import Observer
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.core.compiled import Compilations
from optsched.core.region import Region
from optsched.formats.files import write_text
from optsched.inputs.load import Loaded
from optsched.report.render import ReportFormat, render


class TerminalObserver(Observer, ExitStack):
    """Draws a progress bar when standard error is a terminal."""

    draw: Callable[[int], None] | None = None

    def announce(self, message: str) -> None:
        say(message)

    def progress(self, done: int, total: int) -> None:
        if self.draw is None and sys.stderr.isatty():
            from rich import console, progress  # slow to import

            columns = "Solving", progress.BarColumn(), progress.MofNCompleteColumn(), "regions"
            # No thread to refresh it, because workers are forked.
            screen = console.Console(stderr=True)
            bar = progress.Progress(*columns, console=screen, auto_refresh=False, transient=True, redirect_stdout=False)
            task = self.enter_context(bar).add_task("", total=total)
            self.draw = lambda done: bar.update(task, completed=done, refresh=True)
        if self.draw is not None:
            self.draw(done)


def with_loading(results: Results, loaded: Loaded) -> Results:
    """The results with what reading the inputs showed: failures, notes, and the real compilers' final code."""
    made = (loaded.compilations.get(each.name, Compilations()) for each in results.regions)
    return structs.replace(
        results,
        regions=tuple(
            structs.replace(region, compiled=each.finished, uncompiled=each.failed)
            for region, each in zip(results.regions, made, strict=True)
        ),
        failures=(*loaded.failures, *results.failures),
        notes=(*loaded.notes, *results.notes),
    )


def run_and_report(
    loaded: Loaded,
    run: Callable[[Sequence[Region], Observer], Results],
    format: ReportFormat,
    html: Path | None = None,
) -> None:
    observer = TerminalObserver()
    with observer:
        results = run(loaded.regions, observer)
    for failure in results.failures:
        say(f"error: {failure.message}")
    results = with_loading(results, loaded)
    if results.regions or format == "json":
        sys.stdout.write(render(results, format))
        sys.stdout.flush()
    if format == "csv" or not results.regions:
        for note in results.notes:
            say(note)
    if html is not None and results.regions:
        from optsched.report.html import results_page  # Jinja is slow to import

        write_text(html, results_page(results))
    if results.interrupted or results.failures:
        sys.exit(INTERRUPTED if results.interrupted else BAD_INPUT)
