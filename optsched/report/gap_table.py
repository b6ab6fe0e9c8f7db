"""What the report of `gap` says about one loop: the answer, and then each order beside the optimum."""

from collections.abc import Iterator, Sequence

from optsched.analysis.loops import whole_loop
from optsched.analysis.results import RegionResult, StrategyResult, gap_between
from optsched.analysis.standings import USUAL_ROWS
from optsched.core.compiled import Compiled
from optsched.core.final import Final, doubt, slowdown
from optsched.report import final as on_cu
from optsched.report.cells import brief, gap_text, percent, proof_text, solution_text
from optsched.report.layout import Block, Heading, Table, Verbatim
from optsched.report.names import short_name
from optsched.report.region_words import busiest, caveats, facts, live_values, region_header, rematerialised, room_lines

COMPILED_LEGEND = (
    "Cycles, gap and regs are for one wave before allocation; the rest are for the final loop on a whole CU. "
    f"Speed is waves over cycles, against the first row. {on_cu.DOUBT_LEGEND}"
)
BELOW_THE_OPTIMUM = (
    "The compiled code can take fewer cycles than the optimum, since the two are timed differently. On the CU a load "
    "is faster if the path to memory is idle, regions overlap, and a block that the usual path skips takes no time."
)


def loop_blocks(parts: Sequence[RegionResult], details: bool) -> Iterator[Block]:
    """`parts` are the regions of one loop."""
    loop = whole_loop(parts)
    yield Heading(short_name(loop.name))
    if loop.final:
        yield from (*on_cu.verdict(loop.final, is_loop=loop.is_in_loop), *better_scheduler(loop))
    else:
        yield from (*room_lines(loop), _order_verdict(loop), *busiest(loop))
    yield Verbatim("")
    yield from facts(loop, regions=len(parts))
    yield compiled_table(loop) if loop.compiled else _order_table(loop)
    yield from _below_the_optimum(loop)
    yield from _remarks(loop, details)
    if not details:
        return
    yield from on_cu.details(loop.final) if loop.final else ()
    for each in parts if len(parts) > 1 or loop.compiled else ():
        yield from (*region_header(each), _order_table(each))
        yield from _remarks(each, details) if len(parts) > 1 else ()


def better_scheduler(result: RegionResult) -> Iterator[str]:
    """A gain beyond the model's error that a compiler's flag already gives."""
    if (stock := result.final) is None:
        return
    finals = {name: each.final for name, each in result.compiled.items() if each.final}
    name = max(finals, key=lambda name: finals[name].throughput, default=None)
    if name and (change := slowdown(stock, finals[name]) or 0) < 0 and not doubt(change, stock):
        yield f"Compiled with {name}, the loop is already {on_cu.speed_text(stock, finals[name]).lstrip('+')} faster."


def usual_row(result: RegionResult) -> tuple[str, StrategyResult] | None:
    return (name, result.strategies[name]) if (name := usual_name(result)) else None


def usual_name(result: RegionResult) -> str:
    return next((name for name in USUAL_ROWS if name in result.strategies), "")


def _order_verdict(result: RegionResult) -> str:
    best = result.solutions["cycles"]
    if best.value is None:
        return "No order fits the register limit." if best.no_order_fits else "No order that fits was found in time."
    orders = best.among_orders
    said = f"The best order takes {solution_text(orders)} cycles ({proof_text(orders)})"
    if (usual := usual_row(result)) is None:
        return f"{said}."
    name, score = usual
    if not score.within_limits:
        return f"{said}; {name} is over the register limit."
    if score.cycles == orders.lower_bound:
        return f"{said}, and so does {name}: there is nothing to win{' by reordering' * bool(best.allows_for)}."
    return f"{said}; {name} takes {score.cycles}, which is {gap_text(gap_between(score.cycles, orders))} more."


def _below_the_optimum(result: RegionResult) -> Iterator[str]:
    """Unexplained, this would look like a false proof."""
    bound = result.solutions["cycles"].lower_bound
    finals = (result.final, *(each.final for each in result.compiled.values()))
    if bound and any(each and each.cycles and each.cycles < bound for each in finals):
        yield BELOW_THE_OPTIMUM


def _remarks(result: RegionResult, details: bool) -> Iterator[Block]:
    yield from rematerialised(result)
    yield from caveats(result, objectives=("cycles", "registers") if details else ("cycles",))
    yield from live_values(result)
    yield from (f"{name} is not scored: {why if details else brief(why)}" for name, why in result.unscored.items())
    yield from (f"{name}: {why}" for name, why in result.uncompiled.items() if name in result.strategies)


def _alike(result: RegionResult, compiled: bool) -> list[list[str]]:
    """The rows' names, together where the order is the same and no compiled figure differs."""
    groups: list[list[str]] = []

    def shown(name: str) -> list[object] | None:
        return _compiled_cells(result.compiled[name], None) if compiled and name in result.compiled else None

    def agree(name: str, other: str) -> bool:
        orders = [each.order if (each := result.strategies.get(row)) else None for row in (name, other)]
        return orders[0] == orders[1] and (None in (shown(name), shown(other)) or shown(name) == shown(other))

    for name in dict.fromkeys([*result.strategies, *(result.compiled if compiled else ())]):
        group = next((each for each in groups if all(agree(name, other) for other in each)), None)
        if group is None:
            groups.append(group := [])
        group.append(name)
    return groups


def _title(result: RegionResult, names: Sequence[str]) -> str:
    inactive = all(name in result.strategies and result.strategies[name].note for name in names)
    return ", ".join(names) + " (inactive)" * inactive


def cycle_gap(score: StrategyResult) -> str:
    return gap_text(score.gap.get("cycles")) if score.within_limits else "over limit"


def _order_table(result: RegionResult) -> Table:
    fastest, fewest = result.solutions["cycles"], result.solutions["registers"]
    use = percent(result.utilisation(fastest.value))
    rows = [["optimum", solution_text(fastest), proof_text(fastest), use, solution_text(fewest), proof_text(fewest)]]
    for names in _alike(result, compiled=False):
        each = result.strategies[names[0]]
        cycles = str(each.cycles), cycle_gap(each), percent(result.utilisation(each.cycles))
        rows.append([_title(result, names), *cycles, str(each.registers["vector"]), gap_text(each.gap["registers"])])
    return Table(["order", "cycles", "gap", "MFMA use", "registers", "gap"], rows, "lrrrrr")


def compiled_table(result: RegionResult) -> Table:
    """Each order, and beside it what the compiler that chose it finally made."""
    fastest, fewest, stock = result.solutions["cycles"], result.solutions["registers"], result.final
    rows: list[list[object]] = []
    if stock:
        rows.append([on_cu.title(stock).lower(), "", "", "", *_compiled_cells(Compiled.of(stock), None)])
    rows.append(["optimum", solution_text(fastest), proof_text(fastest), solution_text(fewest), *[""] * 5])
    for names in _alike(result, compiled=True):
        score = result.strategies.get(names[0])
        order = [score.cycles, cycle_gap(score), score.registers["vector"]] if score else ["-"] * 3
        made = next((result.compiled[name] for name in names if name in result.compiled), None)
        rows.append([_title(result, names), *order, *(_compiled_cells(made, stock) if made else [""] * 5)])
    headers = ["order", "cycles", "gap", "regs", "compiled", "waves", "speed", "spills", "copies"]
    return Table(headers, rows, "lrrrrrrrr")


def _compiled_cells(made: Compiled, stock: Final | None) -> list[object]:
    final = made.final
    cycles = on_cu.cycles_cell(final) if final else "-"
    speed = on_cu.speed_text(stock, final) if stock and final else ""
    return [cycles, final.waves if final else made.waves, speed, made.spill_bytes, final.copies if final else "-"]
