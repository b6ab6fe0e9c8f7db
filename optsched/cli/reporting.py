"""The frame around `gap`, `solve` and `frontier`: progress while they run, then the report and the exit status."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import structs

from optsched.analysis.results import Results
from optsched.analysis.runner import Observer
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.core.errors import Failure
from optsched.core.region import Region
from optsched.formats.files import write_text
from optsched.inputs.load import Loaded
from optsched.report.cells import counted
from optsched.report.render import ReportFormat, render


class TerminalObserver(Observer, ExitStack):
    """Draws a progress bar when standard error is a terminal."""

    draw: Callable[[int, int], None] | None = None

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
            self.draw = lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
        if self.draw is not None:
            self.draw(done, total)


def with_loading(results: Results, loaded: Loaded) -> Results:
    """The results with the failures and the notes of reading the inputs."""
    failures, notes = (*loaded.failures, *results.failures), (*loaded.notes, *results.notes)
    return structs.replace(results, failures=failures, notes=notes)


def _each_cause_once(failures: Sequence[Failure]) -> Iterator[str]:
    alike: dict[str, list[Failure]] = {}
    for each in failures:
        alike.setdefault(each.message.removeprefix(f"region {each.input}: "), []).append(each)
    for first, *others in alike.values():
        yield first.message + f" (and so for {counted(len(others), 'more region')})" * bool(others)


def run_and_report(
    loaded: Loaded,
    run: Callable[[Sequence[Region], Observer], Results],
    format: ReportFormat,
    html: Path | None = None,
    details: bool = False,
) -> None:
    observer = TerminalObserver()
    with observer:
        results = run(loaded.regions, observer)
    for message in _each_cause_once(results.failures):
        say(f"error: {message}")
    results = with_loading(results, loaded)
    if results.regions or format == "json":
        sys.stdout.write(render(results, format, details=details))
        sys.stdout.flush()
    if format == "csv" or not results.regions:
        for note in results.notes:
            say(note)
    if html is not None and results.regions:
        from optsched.report.html import results_page  # Jinja is slow to import

        write_text(html, results_page(results, details=details))
    if results.interrupted or results.failures:
        sys.exit(INTERRUPTED if results.interrupted else BAD_INPUT)
