"""The reports that give one row to each loop or region: `gap` on many, and `solve`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from optsched.analysis.loops import whole_loop
from optsched.analysis.results import RegionResult, Results
from optsched.analysis.standings import USUAL_ROWS, standings
from optsched.core.final import NOISE, Final, doubt
from optsched.core.schedule import Objective
from optsched.report import final as on_cu
from optsched.report import summary
from optsched.report.cells import (
    brief,
    counted,
    cycles_text,
    machine_text,
    percent,
    proof_text,
    solution_text,
    some,
)
from optsched.report.gap_table import cycle_gap, usual_name, usual_row
from optsched.report.layout import Block, Heading, Table
from optsched.report.names import short_name
from optsched.report.region_words import cannot_launch, caveats, rematerialised

MOST_ROWS = 30
OTHER_STRATEGIES = 2  # that have a column beside the default's
MOST_NAMED = 4  # loops, in a caveat
_COMPILED: dict[str, Callable[[Final], object]] = {
    "compiled": on_cu.cycles_cell,
    "waves": lambda final: final.waves,
    "MFMA use": lambda final: "-" if final.untimed_matrix else percent(final.mfma_use or None),
    "to win": on_cu.to_win_cell,
    "limited by": lambda final: "-" if final.untimed_matrix else final.limit or "-",
}


def overview_blocks(loops: Sequence[Sequence[RegionResult]]) -> Iterator[Block]:
    """The verdict and one table: of the loops, or of the strategies for a large run that has only orders to show."""
    whole, results = [whole_loop(each) for each in loops], Results(regions=tuple(chain.from_iterable(loops)))
    yield Heading(counted(len(whole), "loop") if all(each.origin.loop_depth for each in whole) else "Overview")
    yield from verdict(loops)
    ranked = standings(results)
    if len(whole) > MOST_ROWS and not any(each.final for each in whole) and ranked.strategies:
        yield from summary.standings_blocks(ranked, results.summary())
    else:
        shown = sorted(whole, key=to_win, reverse=True)[:MOST_ROWS] if len(whole) > MOST_ROWS else whole
        yield from _table_blocks(shown)
        if len(shown) < len(whole):
            yield f"These are the {len(shown)} with the most to win; --format csv has all."
        yield from summary.ranking(ranked)
    for what, names in _compiled_caveats(whole).items():
        yield f"{what}: {some(names, most=MOST_NAMED)}."
    for why, name in _problems(whole).items():
        yield f"{why} ({some(name)})."


def verdict(loops: Sequence[Sequence[RegionResult]]) -> Iterator[str]:
    """What there is to win in the compiled code, or without any in the orders."""
    whole = [whole_loop(each) for each in loops]
    finals = [each.final for each in whole if each.final and each.final.cycles]
    yield from _wins(finals) if finals else _order_wins([each for each in whole if "cycles" in each.solutions])
    if stuck := [short_name(each.name) for each in whole if cannot_launch(each)]:
        yield f"CANNOT LAUNCH: {some(stuck)}."


def _order_wins(loops: Sequence[RegionResult]) -> Iterator[str]:
    rows = [usual for each in loops if (usual := usual_row(each))]
    if not rows:
        return
    out_of = f"of {len(loops)} loops" + " and blocks" * (not all(each.origin.loop_depth for each in loops))
    whose = " or ".join(dict.fromkeys(name for name, _ in rows))
    if beaten := [each for each in loops if to_win(each)[1]]:
        worst = max(beaten, key=to_win)
        gap = f"Its worst gap is {percent(to_win(worst)[1])}, in {short_name(worst.name)}."
        yield f"A faster order than that of {whose} was found in {len(beaten)} {out_of}. {gap}"
    else:
        yield f"No faster order than that of {whose} was found in any of them."
    if over := sum(not score.within_limits for _, score in rows):
        yield f"It is over the register limit in {over}."
    yield f"The {summary.proofs_text([each.solutions['cycles'] for each in loops])}"


def _wins(finals: Sequence[Final]) -> Iterator[str]:
    if winning := [each for each in finals if each.won >= NOISE and not each.untimed_matrix]:
        best = max(winning, key=lambda each: each.won)
        unsure = ", which is within the model's error" * bool(doubt(best.won, best))
        count = f"{len(winning)} of {len(finals)} loops"
        yield f"Reordering the compiled code wins in {count}, and up to {percent(best.won)}{unsure}."
    elif unsettled := sum(not on_cu.has_nothing_to_win(each) for each in finals):
        yield f"No better order of the compiled code was found. One is not ruled out in {unsettled} of {len(finals)}."
    elif finals:
        yield f"Reordering the compiled code: nothing to win in any of them{on_cu.unchecked(finals)}."


def _table_blocks(results: Sequence[RegionResult]) -> Iterator[Block]:
    """With the columns that these results have anything for."""
    columns: dict[str, list[object]] = {"loop": [short_name(each.name) for each in results]}
    finals, has_orders = [each.final for each in results], any(each.assembly is None for each in results)
    if any(each.trace for each in results):
        columns["measured"] = [cycles_text(each.trace.measured) if each.trace else "-" for each in results]
    if any(finals):
        columns |= {title: [cell(each) if each else "-" for each in finals] for title, cell in _COMPILED.items()}
    others = _other_strategies(results) if has_orders and not any(finals) else []
    if not all(finals) and not others:
        columns["size"] = [each.instructions for each in results]
    if has_orders and not all(finals):
        columns["optimum"] = list(map(_best_order, results))
    if has_orders:
        columns["default" if others else "default's gap"] = [_gap_cell(each, usual_name(each)) for each in results]
    columns |= {name: [_gap_cell(each, name) for each in results] for name in others}
    alignments = "".join("l" if title in ("loop", "limited by") else "r" for title in columns)
    yield Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], alignments)
    if others:
        yield "The optimum's cycles, and each strategy's gap. a..b: not proved, but in that range."


def _other_strategies(results: Sequence[RegionResult]) -> list[str]:
    names = dict.fromkeys(name for each in results for name in each.strategies if name not in USUAL_ROWS)
    return list(names)[:OTHER_STRATEGIES]


def _compiled_caveats(results: Sequence[RegionResult]) -> dict[str, list[str]]:
    """What a loop's own report would say above its figures, with the loops that it holds for."""
    found: dict[str, list[str]] = {}
    for result in results:
        if (final := result.final) is None or final.cycles is None:
            continue
        is_contradicted = result.trace is not None and on_cu.is_far_off(result.trace)
        holds = {
            f"{on_cu.remedy(final)} The trace CONTRADICTS the figures of": is_contradicted,
            f"{on_cu.UNTIMED_MATRIX} in": final.untimed_matrix,
            "So many waves CANNOT RUN in": bool(final.too_many_waves),
            "LDS may allow fewer waves, but the input does not give its size, for": on_cu.may_have_fewer_waves(final),
            "Scratch memory holds spills or private arrays in": bool(final.spill_bytes),
            "One of several paths is timed, which --details names, in": bool(on_cu.path_text(final, traced=False)),
        }
        for what in filter(holds.get, holds):
            found.setdefault(what, []).append(short_name(result.name))
    return found


def to_win(result: RegionResult) -> tuple[float, float]:
    gap = usual[1].gap.get("cycles") if (usual := usual_row(result)) else None
    return result.final.won if result.final else 0, gap[0] if gap else 0


def _best_order(result: RegionResult) -> str:
    if result.assembly is not None:
        return "-"
    best = result.solutions["cycles"]
    return solution_text(best) if best.value is not None else "none fits" if best.no_order_fits else "none found"


def _gap_cell(result: RegionResult, strategy: str) -> str:
    has_order = result.assembly is None and strategy in result.strategies
    return cycle_gap(result.strategies[strategy]) if has_order else "-"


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
        if stuck := [each.name for each in group if cannot_launch(each)]:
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
