"""A comparison for a terminal, as Markdown for a pull request, or as JSON."""

from collections.abc import Iterator, Sequence
from typing import Literal

from optsched.analysis.compare import Change, Comparison
from optsched.formats.json_text import json_text
from optsched.report.cells import gap_text, percent
from optsched.report.layout import Block, Heading, Table, markdown, terminal

ComparisonFormat = Literal["table", "markdown", "json"]
_MOST_ROWS = 100  # in each table: a pull request's comment holds 65,536 characters
_MOST_NAMES = 10


def render_comparison(compared: Comparison, format: ComparisonFormat = "table") -> str:
    if format == "json":
        return json_text(compared, expand=2)
    return (markdown if format == "markdown" else terminal)(_blocks(compared))


def signed(change: float | None) -> str:
    return "-" if change is None else f"{'+' if change > 0 else '-' if change < 0 else ''}{percent(abs(change))}"


def change_text(change: Change) -> str:
    if change.verdict in ("broken", "mended"):
        score = change.b if change.verdict == "broken" else change.a
        return f"{'was ' * (change.verdict == 'mended')}{'no order' if score.cycles is None else 'over limit'}"
    return signed(change.change)


def summary(compared: Comparison) -> Iterator[str]:
    worse, better = compared.count("worse", "broken"), compared.count("better", "mended")
    mean = "" if compared.mean_change is None else f" The geometric mean changes by {signed(compared.mean_change)}."
    yield f"{compared.objective.capitalize()}: {worse} worse, {better} better, {compared.count('same')} the same.{mean}"
    if differing := [each.region for each in compared.changes if not each.same_problem]:
        yield f"The instructions, the machine or the limits differ too in: {_some(differing)}."
    for side, names in ((compared.a, compared.only_in_a), (compared.b, compared.only_in_b)):
        if names:
            yield f"Not compared, as only {side} has them: {_some(names)}."
    if compared.incomplete:
        yield f"The results of {compared.b} are incomplete: {_some(compared.incomplete, '; ')}."


def _some(names: Sequence[str], separator: str = ", ") -> str:
    names = list(dict.fromkeys(names))
    more = len(names) - _MOST_NAMES
    return separator.join(names[:_MOST_NAMES]) + (f", and {more} more" if more > 0 else "")


def _blocks(compared: Comparison) -> Iterator[Block]:
    yield Heading(f"From {compared.a} (A) to {compared.b} (B)")
    yield from summary(compared)
    for title, verdicts in (("Regressions", ("broken", "worse")), ("Improvements", ("mended", "better"))):
        changes = [each for each in compared.changes if each.verdict in verdicts]
        if not changes:
            continue
        yield Heading(title)
        named = ["strategy"] if any(each.strategy for each in changes) else []
        rows = [
            [each.region, *[each.strategy] * len(named), *figures(each), gap_text(each.b.gap)]
            for each in changes[:_MOST_ROWS]
        ]
        yield Table(["region", *named, "cycles", "registers", "change", "B's gap"], rows, "l" * len(named) + "lrrrr")
        if len(changes) > _MOST_ROWS:
            yield f"And {len(changes) - _MOST_ROWS} smaller ones; --format json and --html have them all."


def figures(change: Change) -> tuple[str, str, str]:
    a, b = change.a, change.b
    return _shift(a.cycles, b.cycles), _shift(a.registers, b.registers), change_text(change)


def _shift(*numbers: int | None) -> str:
    return " to ".join("-" if number is None else str(number) for number in dict.fromkeys(numbers))
