"""The reports that give one row to each loop or region: `gap` on many, and `solve`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from optsched.analysis.loops import whole_loop
from optsched.analysis.results import RegionResult, Results, StrategySummary
from optsched.core.final import NOISE
from optsched.core.schedule import Objective
from optsched.report import final as on_cu
from optsched.report.cells import (
    brief,
    counted,
    gap_text,
    machine_text,
    percent,
    proof_text,
    short_name,
    solution_text,
    some,
)
from optsched.report.gap_table import usual_row
from optsched.report.layout import Block, Heading, Table
from optsched.report.region_words import caveats, rematerialised

MOST_ROWS = 30


def overview_blocks(loops: Sequence[Sequence[RegionResult]]) -> Iterator[Block]:
    whole = [whole_loop(each) for each in loops]
    finals = [each.final for each in whole if each.final]
    yield Heading(counted(len(whole), "loop") if all(each.origin.loop_depth for each in whole) else "Overview")
    if finals:
        winning = [each.won for each in finals if each.won >= NOISE]
        most = f", and up to {percent(max(winning))}" if winning else ""
        yield f"Reordering the compiled code wins in {len(winning)} of {len(finals)}{most}."
    if stuck := [each.name for each in whole if _cannot_launch(each)]:
        yield f"CANNOT LAUNCH: {some(stuck)}."
    shown = sorted(whole, key=_to_win, reverse=True)[:MOST_ROWS] if len(whole) > MOST_ROWS else whole
    headers, rows = ["loop", "size"], [[short_name(each.name), each.instructions] for each in shown]
    if finals:
        headers += ["compiled", "waves", "MFMA use", "to win"]
        rows = [[*row, *_final_cells(each)] for row, each in zip(rows, shown, strict=True)]
    if any(each.assembly is None for each in shown):
        headers += ["best order", "default's gap"]
        rows = [[*row, *_order_cells(each)] for row, each in zip(rows, shown, strict=True)]
    yield Table(headers, rows, "l".ljust(len(headers), "r"))
    if len(shown) < len(whole):
        yield f"These are the {len(shown)} with the most to win; --format csv has all."
    for why, name in _problems(whole).items():
        yield f"{why} ({some(name)})."


def _cannot_launch(result: RegionResult) -> bool:
    return bool(result.final.cannot_launch if result.final else result.room and not result.room.most_waves)


def _to_win(result: RegionResult) -> tuple[float, float]:
    gap = usual[1].gap.get("cycles") if (usual := usual_row(result)) else None
    return result.final.won if result.final else 0, gap[0] if gap else 0


def _final_cells(result: RegionResult) -> list[object]:
    if (final := result.final) is None:
        return ["-"] * 4
    return [on_cu.cycles_cell(final), final.waves, percent(final.mfma_use or None), on_cu.to_win_cell(final)]


def _order_cells(result: RegionResult) -> list[object]:
    if result.assembly is not None:
        return ["-"] * 2
    best, usual = result.solutions["cycles"], usual_row(result)
    gap = "-" if usual is None else gap_text(usual[1].gap["cycles"]) if usual[1].within_limits else "over limit"
    return [solution_text(best) if best.value is not None else "none fits" if best.no_order_fits else "none found", gap]


def _problems(results: Sequence[RegionResult]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for result in results:
        for name, why in result.unscored.items():
            first = next((each for each in found if each.startswith(f"{name} is not scored")), None)
            found.setdefault(first or f"{name} is not scored: {brief(why).rstrip('.')}", []).append(
                short_name(result.name)
            )
        for name in result.uncompiled:
            found.setdefault(f"{name} does not compile", []).append(short_name(result.name))
    return found


def summary_blocks(results: Results) -> Iterator[Block]:
    """Each strategy over all the regions."""
    solved = [result for result in results.regions if len(result.solutions) > 1]
    summary = results.summary()
    if not solved or not summary:
        return
    objectives: tuple[Objective, ...] = ("cycles", "registers")
    yield Heading(f"Summary of {counted(len(solved), 'region')}")
    for objective in objectives:
        statuses = Counter(result.solutions[objective].status for result in solved)
        unfit = f", and {statuses['infeasible']} cannot fit the limits" if statuses["infeasible"] else ""
        ordered = sum(result.solutions[objective].by_reordering == "optimal" for result in solved)
        known = f" In {ordered} more the best order is known, but LLVM may gain by other means." * bool(ordered)
        proved = f"the optimum is proved in {statuses['optimal']} of {len(solved)}"
        yield f"{objective.capitalize()}: {proved}{unfit}.{known}"
    headers = ["strategy", "regions", "mean gap", "worst gap", "optimal in", "over limit", "register gap"]
    yield Table(headers, [[name, *_summary_cells(each)] for name, each in summary.items()], "lrrrrrr")
    yield "a..b: not proved; the true figure is in that range. An order over the limit has no cycle gap."


def _summary_cells(summary: StrategySummary) -> list[object]:
    gaps, registers = summary.gaps.get("cycles"), summary.gaps.get("registers")
    figures = [gap_text(gaps.mean), gap_text(gaps.worst)] if gaps else ["-", "-"]
    optimal = percent((gaps.optimal if gaps else 0) / summary.regions)
    return [summary.regions, *figures, optimal, summary.over_limits, gap_text(registers.mean if registers else None)]


def solve_blocks(results: list[RegionResult]) -> Iterator[Block]:
    """One row for each region, under the machine and the mode that it shares with its neighbours."""
    groups: dict[tuple[str, str, Objective], list[RegionResult]] = {}
    for result in results:
        for objective in result.solutions:
            groups.setdefault((machine_text(result), result.mode, objective), []).append(result)
    for (machine, mode, objective), group in groups.items():
        yield Heading(f"Fewest {objective}, {mode}, on {machine}")
        also = "regs" if objective == "cycles" else "cycles"
        rows = [_solve_row(result, objective) for result in group]
        yield Table(["region", "size", objective, "status", "MFMA", also, "limit", "s"], rows, "lrrlrrrr")
        for result in group:
            yield from rematerialised(result, f"{short_name(result.name)}: ")
            yield from caveats(result, f"{short_name(result.name)}: ")
        if stuck := [each.name for each in group if _cannot_launch(each)]:
            yield f"CANNOT LAUNCH: {some(stuck)}."


def _solve_row(result: RegionResult, objective: Objective) -> list[object]:
    best = result.solutions[objective]
    other = best.cycles if objective == "registers" else (best.registers or {}).get("vector") or None
    return [
        short_name(result.name),
        result.instructions,
        solution_text(best),
        proof_text(best),
        percent(result.utilisation(best.cycles)),
        "-" if other is None else other,
        result.limits.get("vector", "-") if objective == "cycles" else "-",
        f"{best.seconds:.2f}",
    ]
