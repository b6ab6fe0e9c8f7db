"""The prices of a region's constraints, and whether to reorder or to pipeline, for the terminal and the page."""

from collections.abc import Iterator

from optsched.analysis.best import Difference
from optsched.analysis.explain.explanation import Explanation
from optsched.analysis.explain.lifting import Family
from optsched.analysis.explain.prices import Price
from optsched.core.final import Final
from optsched.report.cells import counted, percent, some
from optsched.report.layout import Block, Table

WORTHWHILE = 0.03  # of the cycles
MOST_ROWS = 16
MOST_NAMED = 3  # in the short report

_NAMES: dict[Family, str] = {
    "masks": "co-execution masks",
    "lds-latency": "LDS latency",
    "memory-latency": "memory latency",
    "other-latency": "ALU and MFMA latency",
    "units": "occupancy of all units",
    "unit": "occupancy of",
    "queues": "full queues",
    "registers": "the register limit",
    "barrier": "the barrier",
    "sched-barrier": "the sched_barrier",
}


def range_text(at_least: int, at_most: int) -> str:
    return str(at_most) if at_least == at_most else f"{at_least}..{at_most}"


def cycles_range(cycles: Difference) -> str:
    return counted(cycles.at_most, "cycle") if cycles.at_least == cycles.at_most else f"{range_text(*cycles)} cycles"


def proof_word(cycles: Difference) -> str:
    return "proved" if cycles.at_least == cycles.at_most else "not proved"


def price_name(price: Price) -> str:
    said = f"{_NAMES[price.family]} {price.unit}".rstrip()
    if place := price.barrier:
        said += f" at L{place.line}" * bool(place.line) + f" ({place.source})" * bool(place.source)
    return said


def reorder_or_pipeline(explanation: Explanation, final: Final | None) -> Iterator[str]:
    """`final` is the compiled loop, whose other waves may hide what one wave loses."""
    pipelining, best, own = explanation.pipelining, explanation.solution.value, explanation.strategy.schedule.cycles
    if pipelining is None or pipelining.at_most is None or not best:
        return
    if final and final.untimed_matrix:
        return
    by_order = max(0, own - best) if explanation.within_limits else 0
    if final and final.cycles and final.most_to_win < WORTHWHILE:
        advice = "Neither reordering nor deeper pipelining is worth it"
    else:
        reorder, pipeline = by_order >= WORTHWHILE * own, pipelining.at_most >= WORTHWHILE * best
        advice = _advice(reorder or not explanation.within_limits, pipeline, _order_is_settled(explanation))
    said = f"{advice}. For one wave, " + f"the best order found wins {counted(by_order, 'cycle')}, and " * bool(
        by_order
    )
    if pipelining.at_most:
        more = f"at most {counted(pipelining.at_most, 'cycle')}{' more' * bool(by_order)}"
        yield f"{said}moving instructions across the back edge could win {more}, down to {pipelining.lower_bound}."
    else:
        yield f"{said}moving instructions across the back edge can win nothing{' more' * bool(by_order)} (proved)."
    if final and final.cycles and final.floors:
        most = f"at most {percent(final.most_to_win)} of the compiled loop's cycles" if final.most_to_win else "nothing"
        faster = f", which is {percent(1 / (1 - final.most_to_win) - 1)} faster" if 0 < final.most_to_win < 1 else ""
        yield f"At the waves that really run, both together can save {most} ({next(iter(final.floors))}){faster}."


def _order_is_settled(explanation: Explanation) -> bool:
    """Whether no order that has not been found could be worth having."""
    solution = explanation.solution
    return (solution.bound_on_orders or 0) > (1 - WORTHWHILE) * explanation.strategy.schedule.cycles


def _advice(reorder: bool, pipeline: bool, settled: bool) -> str:
    if reorder:
        return "Reorder first; deeper pipelining may win more" if pipeline else "Reorder; there is no need to pipeline"
    if not pipeline:
        return "Neither reordering nor deeper pipelining is worth it"
    return "Reordering wins little; deeper pipelining may" if settled else "No much better order was found in time"


def largest_prices(explanation: Explanation) -> Iterator[str]:
    """For the short report."""
    prices = explanation.prices
    if fitting := [price_name(each) for each in prices if each.saves is None and each.cycles is not None]:
        yield f"Without any one of these, an order fits: {some(fitting)}."
    elif saving := [f"{cycles_range(x.saves)} without {price_name(x)}" for x in prices if x.saves and x.saves.at_least]:
        yield f"The optimum of one wave would save {'; or '.join(saving[:MOST_NAMED])}."


def price_blocks(explanation: Explanation) -> Iterator[Block]:
    prices = explanation.prices
    if not prices:
        return
    yield "The optimum of one wave with each of these taken away, and all else kept. The savings do not add up."
    yield Table(["without", "cycles", "saves", ""], [_row(each) for each in prices[:MOST_ROWS]], "lrrl")
    if len(prices) > MOST_ROWS:
        yield f"--format json has the other {len(prices) - MOST_ROWS}."
    if joined := {each.cycles_with for each in prices} - {explanation.solution.value, None}:
        yield f"A sched_barrier(0) is priced on the regions that it parts, taken as one, which need {joined.pop()}."
    if (pipelining := explanation.pipelining) and pipelining.reason:
        yield f"No pipelining goes below {counted(pipelining.lower_bound, 'cycle')}: {pipelining.reason.rstrip('.')}."


def _row(price: Price) -> list[str]:
    if price.lower_bound is None or price.cycles is None:
        return [price_name(price), "-", "-", "no order fits" if price.lower_bound is None else "no order found"]
    saves = price.saves
    if saves is None:
        return [price_name(price), range_text(price.lower_bound, price.cycles), "-", "an order fits"]
    return [price_name(price), range_text(price.lower_bound, price.cycles), range_text(*saves), proof_word(saves)]
