"""The means of a comparison, and how far they can be trusted."""

from collections.abc import Mapping

from optsched.analysis.compare.totals import Moves, Totals
from optsched.analysis.resampling import FEWEST_FUNCTIONS, Estimate
from optsched.analysis.results import Gap
from optsched.report.cells import counted, gap_text, signed
from optsched.report.layout import Table


def interval_text(estimate: Estimate | None) -> str:
    return " to ".join(map(signed, estimate.interval)) if estimate and estimate.interval else "-"


def chance_text(change: Estimate) -> str:
    """Whether other kernels of the same sort can be expected to change the same way."""
    functions = counted(change.functions, "function")
    if change.interval is None:
        return f"That is from {functions}. It takes {FEWEST_FUNCTIONS} to tell a change from the choice of kernels."
    if change.excludes(0):
        return f"The interval excludes zero, so the choice of these {functions} does not explain the change."
    return f"The interval includes zero: over these {functions}, the mean change is within the noise."


def gaps_text(gaps: tuple[Gap, Gap], loops: int) -> str:
    before, after = map(gap_text, gaps)
    paired = f"{counted(loops, 'loop')} where both have one"
    return f"The mean gap of the order goes from {before} to {after}, in the {paired}."


def totals_table(totals: Mapping[str, Totals], compiled: bool) -> Table:
    headers = ["target", "loops", "change", "95% interval", "order", "waves", "spills", "copies"]
    rows = [
        [
            *(name, each.loops, mean_text(each.change), interval_text(each.change), mean_text(each.order_change)),
            *map(moves_text, (each.waves, each.spills, each.copies)),
        ]
        for name, each in totals.items()
        if name == "all" or each != totals["all"]
    ]
    width = len(headers) if compiled else headers.index("order")
    return Table(headers[:width], [row[:width] for row in rows], "l".ljust(width, "r"))


def mean_text(estimate: Estimate | None) -> str:
    return signed(estimate.mean if estimate else None)


def moves_text(moves: Moves) -> str:
    said = [f"{count} {way}" for count, way in ((moves.up, "up"), (moves.down, "down")) if count]
    return ", ".join(said) or "same"
