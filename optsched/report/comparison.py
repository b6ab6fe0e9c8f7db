"""A comparison for a terminal, as Markdown for a pull request, or as JSON."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from optsched.analysis.compare import Change, Comparison, Harm
from optsched.formats.json_text import json_text
from optsched.report.cells import counted, gap_text, percent
from optsched.report.layout import Block, Heading, Table, markdown, terminal

ComparisonFormat = Literal["table", "markdown", "json"]
_MOST_ROWS = 100  # in each table: a pull request's comment holds 65,536 characters
_MOST_NAMES = 10
_RELIEFS: dict[Harm, str] = {
    "compiler failed": "was a failure",
    "no order": "was no order",
    "new spill": "fewer spills",
    "lost wave": "more waves",
    "over limit": "was over limit",
}


def render_comparison(compared: Comparison, format: ComparisonFormat = "table") -> str:
    if format == "json":
        return json_text(compared, expand=2)
    return (markdown if format == "markdown" else terminal)(_blocks(compared))


def signed(change: float | None) -> str:
    return "-" if change is None else f"{'+' if change > 0 else '-' if change < 0 else ''}{percent(abs(change))}"


def change_text(change: Change) -> str:
    if change.harm:
        return change.harm if change.verdict == "broken" else _RELIEFS[change.harm]
    if change.final_change is None or change.final_change == change.change:
        return signed(change.change)
    return f"{signed(change.change)}, compiled {signed(change.final_change)}"


def refusals(compared: Comparison, percent: float) -> Iterator[str]:
    """Why a gate at `percent` does not let B through."""
    failing = compared.failing(percent)
    if slower := [each.region for each in failing if not each.harm]:
        yield f"{counted(len(slower), 'regression')} above {percent:g}%: {_some(slower)}"
    yield from islice((_harm_text(each) for each in failing if each.harm and not each.b.error), _MOST_NAMES)
    if compared.only_in_a:
        yield f"{compared.b} lacks {_some(compared.only_in_a)}"
    yield from compared.incomplete[:_MOST_NAMES]


def _harm_text(change: Change) -> str:
    place = " on ".join(filter(None, (change.strategy, change.region)))
    a, b = change.a.final, change.b.final
    if change.harm == "lost wave":
        before, after = (a.waves, b.waves) if a and b else (change.a.waves, change.b.waves)
        return f"{place}: occupancy falls from {before} to {after}"
    if change.harm == "new spill" and a and b and b.spill_bytes > a.spill_bytes:
        return f"{place}: spills grow from {a.spill_bytes} to {b.spill_bytes} bytes of scratch memory"
    if change.harm == "new spill":
        return f"{place}: more registers are spilled"
    return f"{place}: {change.b.fault or change.harm}"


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
        yield f"The comparison is incomplete: {_some(compared.incomplete, '; ').rstrip('.')}."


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
        harmed = (each for each in changes if each.verdict == "broken" and each.harm in ("lost wave", "new spill"))
        yield from (f"{_harm_text(each)}." for each in islice(harmed, _MOST_NAMES))
        if len(changes) > _MOST_ROWS:
            yield f"And {len(changes) - _MOST_ROWS} smaller ones; --format json and --html have them all."


def figures(change: Change) -> tuple[str, str, str]:
    a, b = change.a, change.b
    # A real compiler's registers are those that it allocated.
    registers = (a.final.registers, b.final.registers) if a.final and b.final else (a.registers, b.registers)
    return _shift(a.cycles, b.cycles), _shift(*registers), change_text(change)


def _shift(*numbers: float | None) -> str:
    return " to ".join("-" if number is None else f"{number:.10g}" for number in dict.fromkeys(numbers))
