"""Each strategy over many regions: all together, and by target, kind and size."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from optsched.analysis.resampling import FEWEST_FUNCTIONS
from optsched.analysis.results import Results, StrategySummary
from optsched.analysis.standings import Standing, Standings, breakdown, standings
from optsched.core.schedule import Objective, Solution
from optsched.report import totals
from optsched.report.cells import counted, gap_text, interval_text, percent, signed
from optsched.report.layout import Block, Heading, Table

GROUPS_ACROSS = 4
PARTIAL = "*"
RANGE_LEGEND = "a..b: not proved; the true figure is in that range. An order over the limit has no cycle gap."


def summary_blocks(results: Results) -> Iterator[Block]:
    """For `--details`."""
    solved = [result for result in results.regions if len(result.solutions) > 1]
    summary = results.summary()
    if not solved or not summary:
        return
    ranked = standings(results)
    functions = counted(len({each.function for each in solved}), "function")
    yield Heading(f"Summary of {counted(len(solved), 'region')} from {functions}")
    yield from proof_lines(results)
    yield _table([{"strategy": name, **_cells(each)} for name, each in summary.items()])
    yield RANGE_LEGEND
    if ranked.functions >= FEWEST_FUNCTIONS:
        yield Heading(f"Geometric means over {counted(ranked.loops, 'whole loop')}")
        yield _table([_standing_cells(ranked, name) for name in ranked.strategies])
        yield legend(ranked)
    for key, groups in breakdown(results).items():
        yield Heading(f"Geometric mean gap over the best found, by {key}")
        yield from _group_tables(list(ranked.strategies), groups)
        if any(each.over_limits and each.gap for each in ranked.strategies.values()):
            yield f"{PARTIAL}: without the loops where it is over the limit, which are often the hardest."


def standings_blocks(ranked: Standings, summary: Mapping[str, StrategySummary]) -> Iterator[Block]:
    """The one table of a large run."""
    means = {name: each.gaps["cycles"].mean[0] for name, each in summary.items() if "cycles" in each.gaps}
    yield _table([_standing_cells(ranked, x) | {"plain mean": percent(means.get(x))} for x in ranked.strategies])
    yield RANGE_LEGEND
    yield f"{legend(ranked)} The plain mean is of each region's gap, so outliers pull it up."


def legend(ranked: Standings) -> str:
    paired = f"Rank by the change from {ranked.baseline}'s cycles, which is over the loops where both keep the limit. "
    intervals = "Intervals are at 95%, from resampling functions." * (ranked.functions >= FEWEST_FUNCTIONS)
    return f"The geometric gap is a mean over whole loops. {paired * bool(ranked.baseline)}{intervals}".rstrip()


def ranking(ranked: Standings) -> Iterator[str]:
    """The standings in one sentence, best first. A mean leaves out the orders over the limit, so those are counted."""
    means = {name: each.gap[0] if each.gap else None for name, each in ranked.strategies.items()}
    said = []
    for name in sorted(means, key=lambda name: (means[name] is None, means[name] or 0)):
        over = ranked.strategies[name].over_limits
        said.append(f"{name} {percent(means[name])}" + f" ({over} over the limit)" * bool(over))
    if said:
        yield f"Geometric mean gap to the best order found: {', '.join(said)}."


def proof_lines(results: Results) -> Iterator[str]:
    solved = [result for result in results.regions if len(result.solutions) > 1]
    objectives: tuple[Objective, ...] = ("cycles", "registers") if solved else ()
    for objective in objectives:
        yield f"{objective.capitalize()}: the {proofs_text([result.solutions[objective] for result in solved])}"


def proofs_text(solutions: Sequence[Solution]) -> str:
    """It follows "the"."""
    statuses = Counter(each.status for each in solutions)
    unfit = f", and {statuses['infeasible']} cannot fit the limits" if statuses["infeasible"] else ""
    ordered = sum(each.by_reordering == "optimal" for each in solutions)
    known = f" In {ordered} more the best order is known, but LLVM may gain by other means." * bool(ordered)
    return f"optimum is proved in {statuses['optimal']} of {len(solutions)}{unfit}.{known}"


def _table(rows: Sequence[Mapping[str, object]]) -> Table:
    return Table(list(rows[0]), [list(row.values()) for row in rows], "l".ljust(len(rows[0]), "r"))


def _standing_cells(ranked: Standings, name: str) -> dict[str, object]:
    standing = ranked.strategies[name]
    cells = {"strategy": name, "loops": standing.loops, "over limit": standing.over_limits}
    cells["geometric gap"] = _narrowed(gap_text(standing.gap))
    if ranked.functions >= FEWEST_FUNCTIONS:
        cells["interval"] = _narrowed(interval_text(standing.interval))
    return cells | ({f"from {ranked.baseline}": change_text(standing)} if ranked.baseline else {})


def _cells(summary: StrategySummary) -> dict[str, object]:
    gaps, registers = summary.gaps.get("cycles"), summary.gaps.get("registers")
    return {
        "regions": summary.regions,
        "mean gap": _narrowed(gap_text(gaps.mean if gaps else None)),
        "worst gap": _narrowed(gap_text(gaps.worst if gaps else None)),
        "optimal in": percent((gaps.optimal if gaps else 0) / summary.regions),
        "over limit": summary.over_limits,
        "register gap": gap_text(registers.mean if registers else None),
    }


def _narrowed(figures: str) -> str:
    """Without the tenths from 100 % on, so that the table fits a terminal."""
    return re.sub(r"\d{3,}\.\d", lambda found: f"{float(found[0]):.0f}", figures)


def _group_tables(strategies: list[str], groups: Mapping[str, Standings]) -> Iterator[Table]:
    names = list(groups)
    tables = -(-len(names) // GROUPS_ACROSS)
    across = -(-len(names) // tables)
    for first in range(0, len(names), across):
        titles = names[first : first + across]
        shown = [groups[title] for title in titles]
        rows = [[name, *(_marked(each.strategies.get(name)) for each in shown)] for name in strategies]
        rows.append(["loops, functions", *(f"{each.loops}, {each.functions}" for each in shown)])
        yield Table(["strategy", *titles], rows, "l" + "r" * len(titles))


def _marked(standing: Standing | None) -> str:
    return PARTIAL * bool(standing and standing.gap and standing.over_limits) + mean_text(standing)


def mean_text(standing: Standing | None) -> str:
    """Such as `12.3% (9.1-15.0)`."""
    if standing is None or standing.gap is None:
        return "-"
    interval = f" ({interval_text(standing.interval).removesuffix('%')})" if standing.interval else ""
    return _narrowed(percent(standing.gap[0]) + interval)


def change_text(standing: Standing | None) -> str:
    """Such as `-4.1% (-6.0 to +0.3)`."""
    if standing is None or (change := standing.change) is None:
        return "-"
    interval = f" ({totals.interval_text(change).replace('%', '')})" if change.interval else ""
    return _narrowed(signed(change.mean) + interval)
