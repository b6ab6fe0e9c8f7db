"""Each strategy over many regions: all together, and by target, kind and size."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from optsched.analysis.resampling import FEWEST_FUNCTIONS
from optsched.analysis.results import GapSummary, Group, Results, StrategySummary
from optsched.core.schedule import Objective
from optsched.report.cells import counted, gap_text, interval_text, percent
from optsched.report.layout import Block, Heading, Table

GROUPS_ACROSS = 4
INTERVAL_LEGEND = (
    "Each interval is for the mean gap over the best schedule found, at 95%. It comes from resampling whole functions, "
    f"so there is none for fewer than {FEWEST_FUNCTIONS}."
)


def summary_blocks(results: Results) -> Iterator[Block]:
    """For `--details`."""
    solved = [result for result in results.regions if len(result.solutions) > 1]
    summary = results.summary()
    if not solved or not summary:
        return
    functions = counted(len({each.function for each in solved}), "function")
    yield Heading(f"Summary of {counted(len(solved), 'region')} from {functions}")
    yield from proof_lines(results)
    yield from table_blocks(results, summary)
    for key, groups in results.breakdown().items():
        yield Heading(f"Mean cycle gap over the best found, by {key}")
        yield from _group_tables(list(summary), groups)


def table_blocks(results: Results, summary: Mapping[str, StrategySummary]) -> Iterator[Block]:
    has_intervals = len({each.function for each in results.regions if len(each.solutions) > 1}) >= FEWEST_FUNCTIONS
    yield _table(summary, has_intervals)
    yield "a..b: not proved; the true figure is in that range. An order over the limit has no cycle gap."
    if has_intervals:
        yield INTERVAL_LEGEND


def ranking(summary: Mapping[str, StrategySummary]) -> Iterator[str]:
    """The summary in one sentence, best first. A mean leaves out the orders over the limit, so those are counted."""
    means = {name: each.gaps["cycles"].mean[0] if "cycles" in each.gaps else None for name, each in summary.items()}
    said = []
    for name in sorted(means, key=lambda name: (means[name] is None, means[name] or 0)):
        over = summary[name].over_limits
        said.append(f"{name} {percent(means[name])}" + f" ({over} over the limit)" * bool(over))
    if said:
        yield f"Mean gap to the best order found: {', '.join(said)}."


def proof_lines(results: Results) -> Iterator[str]:
    solved = [result for result in results.regions if len(result.solutions) > 1]
    objectives: tuple[Objective, ...] = ("cycles", "registers") if solved else ()
    for objective in objectives:
        statuses = Counter(result.solutions[objective].status for result in solved)
        unfit = f", and {statuses['infeasible']} cannot fit the limits" if statuses["infeasible"] else ""
        ordered = sum(result.solutions[objective].by_reordering == "optimal" for result in solved)
        known = f" In {ordered} more the best order is known, but LLVM may gain by other means." * bool(ordered)
        proved = f"the optimum is proved in {statuses['optimal']} of {len(solved)}"
        yield f"{objective.capitalize()}: {proved}{unfit}.{known}"


def _table(summary: Mapping[str, StrategySummary], has_intervals: bool) -> Table:
    rows = [{"strategy": name, **_cells(each)} for name, each in summary.items()]
    headers = [title for title in rows[0] if has_intervals or title != "interval"]
    return Table(headers, [[row[title] for title in headers] for row in rows], "l" + "r" * (len(headers) - 1))


def _cells(summary: StrategySummary) -> dict[str, object]:
    gaps, registers = summary.gaps.get("cycles"), summary.gaps.get("registers")
    return {
        "regions": summary.regions,
        "mean gap": _narrowed(gap_text(gaps.mean if gaps else None)),
        "interval": _narrowed(interval_text(gaps.interval if gaps else None)),
        "worst gap": _narrowed(gap_text(gaps.worst if gaps else None)),
        "optimal in": percent((gaps.optimal if gaps else 0) / summary.regions),
        "over limit": summary.over_limits,
        "register gap": gap_text(registers.mean if registers else None),
    }


def _narrowed(figures: str) -> str:
    """Without the tenths from 100 % on, so that the table fits a terminal."""
    return re.sub(r"\d{3,}\.\d", lambda found: f"{float(found[0]):.0f}", figures)


def _group_tables(strategies: list[str], groups: Mapping[str, Group]) -> Iterator[Table]:
    names = list(groups)
    tables = -(-len(names) // GROUPS_ACROSS)
    across = -(-len(names) // tables)
    for first in range(0, len(names), across):
        titles = names[first : first + across]
        shown = [groups[title] for title in titles]
        rows = [[name, *(mean_text(each.cycle_gaps(name)) for each in shown)] for name in strategies]
        rows.append(["regions, functions", *(f"{each.regions}, {each.functions}" for each in shown)])
        yield Table(["strategy", *titles], rows, "l" + "r" * len(titles))


def mean_text(gaps: GapSummary | None) -> str:
    """Such as `12.3% (9.1-15.0)`."""
    if gaps is None:
        return "-"
    interval = f" ({interval_text(gaps.interval).removesuffix('%')})" if gaps.interval else ""
    return _narrowed(percent(gaps.mean[0]) + interval)
