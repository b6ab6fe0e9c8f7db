"""The reports that give one row to each loop or region: `gap` on many, and `solve`."""

from collections.abc import Callable, Iterator, Sequence

from optsched.analysis.loops import whole_loop
from optsched.analysis.results import RegionResult
from optsched.core.final import NOISE, Final, doubt
from optsched.core.schedule import Objective
from optsched.report import final as on_cu
from optsched.report.cells import (
    brief,
    counted,
    cycles_text,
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
MOST_NAMED = 4  # loops, in a caveat
_COMPILED: dict[str, Callable[[Final], object]] = {
    "compiled": on_cu.cycles_cell,
    "waves": lambda final: final.waves,
    "MFMA use": lambda final: percent(final.mfma_use or None),
    "to win": on_cu.to_win_cell,
    "limited by": lambda final: final.limit or "-",
}


def overview_blocks(loops: Sequence[Sequence[RegionResult]]) -> Iterator[Block]:
    whole = [whole_loop(each) for each in loops]
    yield Heading(counted(len(whole), "loop") if all(each.origin.loop_depth for each in whole) else "Overview")
    yield from _wins([each.final for each in whole if each.final and each.final.cycles])
    if stuck := [short_name(each.name) for each in whole if _cannot_launch(each)]:
        yield f"CANNOT LAUNCH: {some(stuck)}."
    shown = sorted(whole, key=to_win, reverse=True)[:MOST_ROWS] if len(whole) > MOST_ROWS else whole
    yield _table(shown)
    if len(shown) < len(whole):
        yield f"These are the {len(shown)} with the most to win; --format csv has all."
    for what, names in _compiled_caveats(whole).items():
        yield f"{what}: {some(names, most=MOST_NAMED)}."
    for why, name in _problems(whole).items():
        yield f"{why} ({some(name)})."


def _wins(finals: Sequence[Final]) -> Iterator[str]:
    if winning := [each for each in finals if each.won >= NOISE]:
        best = max(winning, key=lambda each: each.won)
        unsure = ", which is within the model's error" * bool(doubt(best.won, best))
        count = f"{len(winning)} of {len(finals)}"
        yield f"Reordering the compiled code wins in {count}, and up to {percent(best.won)}{unsure}."
    elif unsettled := sum(not on_cu.has_nothing_to_win(each) for each in finals):
        yield f"No better order of the compiled code was found. One is not ruled out in {unsettled} of {len(finals)}."
    elif finals:
        yield "Reordering the compiled code: nothing to win in any of them."


def _table(results: Sequence[RegionResult]) -> Table:
    """With the columns that these results have anything for."""
    columns: dict[str, list[object]] = {"loop": [short_name(each.name) for each in results]}
    finals, has_orders = [each.final for each in results], any(each.assembly is None for each in results)
    if any(each.trace for each in results):
        columns["measured"] = [cycles_text(each.trace.measured) if each.trace else "-" for each in results]
    if any(finals):
        columns |= {title: [cell(each) if each else "-" for each in finals] for title, cell in _COMPILED.items()}
    if not all(finals):
        columns["size"] = [each.instructions for each in results]
    if has_orders and not all(finals):
        columns["best order"] = list(map(_best_order, results))
    if has_orders:
        columns["default's gap"] = list(map(_usual_gap, results))
    alignments = "".join("l" if title in ("loop", "limited by") else "r" for title in columns)
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], alignments)


def _compiled_caveats(results: Sequence[RegionResult]) -> dict[str, list[str]]:
    """What a loop's own report would say above its figures, with the loops that it holds for."""
    found: dict[str, list[str]] = {}
    for result in results:
        if (final := result.final) is None or final.cycles is None:
            continue
        is_contradicted = result.trace is not None and on_cu.is_far_off(result.trace)
        holds = {
            f"{on_cu.remedy(final)} The trace CONTRADICTS the figures of": is_contradicted,
            "So many waves CANNOT RUN in": bool(final.too_many_waves),
            "LDS may allow fewer waves, but the input does not give its size, for": on_cu.may_have_fewer_waves(final),
            "Scratch memory holds spills or private arrays in": bool(final.spill_bytes),
            "One of several paths is timed, which --details names, in": bool(on_cu.path_text(final, traced=False)),
        }
        for what in filter(holds.get, holds):
            found.setdefault(what, []).append(short_name(result.name))
    return found


def _cannot_launch(result: RegionResult) -> bool:
    return bool(result.final.cannot_launch if result.final else result.room and not result.room.most_waves)


def to_win(result: RegionResult) -> tuple[float, float]:
    gap = usual[1].gap.get("cycles") if (usual := usual_row(result)) else None
    return result.final.won if result.final else 0, gap[0] if gap else 0


def _best_order(result: RegionResult) -> str:
    if result.assembly is not None:
        return "-"
    best = result.solutions["cycles"]
    return solution_text(best) if best.value is not None else "none fits" if best.no_order_fits else "none found"


def _usual_gap(result: RegionResult) -> str:
    if result.assembly is not None or (usual := usual_row(result)) is None:
        return "-"
    return gap_text(usual[1].gap["cycles"]) if usual[1].within_limits else "over limit"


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
