"""What the reports of `gap` and `solve` say."""

from collections import Counter
from collections.abc import Iterator

from optsched.analysis.results import RegionResult, Results, StrategySummary
from optsched.core.schedule import Objective
from optsched.report.cells import (
    allowance_text,
    counted,
    gap_text,
    limits_text,
    machine_text,
    no_fit_text,
    percent,
    proof_text,
    short_name,
    solution_text,
)
from optsched.report.layout import Block, Heading, Table

MOST_VALUES = 24


def region_header(result: RegionResult) -> Iterator[Block]:
    yield Heading(short_name(result.name))
    facts = [counted(result.instructions, "instruction")]
    facts += [f"{result.matrix_instructions} MFMA"] if result.matrix_instructions else []
    facts += [f"loop depth {result.origin.loop_depth}"] if result.origin.loop_depth else []
    facts += ["cycles per iteration in steady state" if result.mode == "steady-state" else "one pass"]
    yield ", ".join(facts)
    yield f"Machine: {machine_text(result)}. Register limit: {limits_text(result.limits)}."
    yield from _rematerialised(result)
    if result.busiest_cycles:
        yield f"The busiest resource, {result.busiest_resource}, needs {counted(result.busiest_cycles, 'cycle')}."


def _rematerialised(result: RegionResult, prefix: str = "") -> Iterator[str]:
    if result.rematerialised:
        said = f"{prefix}Counts leave out {counted(result.rematerialised, 'register')} that LLVM can rematerialise"
        inside = result.rematerialised_inside
        cost = f"The region reads {inside} of them, and the instructions that recompute those are not timed."
        yield f"{said} to keep the limit. {cost if inside else 'That adds no instruction here.'}"


def live_values(result: RegionResult) -> Iterator[Block]:
    if result.live_at_peak:
        shown = [f"{value.name} ({value.width})" for value in result.live_at_peak[:MOST_VALUES]]
        rest = result.live_at_peak[MOST_VALUES:]
        shown += [f"and {len(rest)} more ({sum(value.width for value in rest)})"] if rest else []
        total = sum(value.width for value in result.live_at_peak)
        yield f"Live at the peak of the order with the fewest registers, {total} in all: {', '.join(shown)}."


def gap_blocks(result: RegionResult) -> Iterator[Block]:
    yield from region_header(result)
    fastest, fewest = result.solutions["cycles"], result.solutions["registers"]
    rows = [
        [
            "optimum",
            solution_text(fastest),
            proof_text(fastest),
            percent(result.utilisation(fastest.value)),
            solution_text(fewest),
            proof_text(fewest),
        ]
    ]
    for name, each in result.strategies.items():
        rows.append(
            [
                name + (" (inactive)" if each.note else ""),
                str(each.cycles),
                gap_text(each.gap["cycles"]) if each.within_limits else "over limit",
                percent(result.utilisation(each.cycles)),
                str(each.registers["vector"]),
                gap_text(each.gap["registers"]),
            ]
        )
    yield Table(["order", "cycles", "gap", "MFMA use", "registers", "gap"], rows, "lrrrrr")
    yield from _caveats(result)
    yield from live_values(result)
    yield from (f"{name} is not scored: {why}" for name, why in result.unscored.items())
    yield from _compiled(result)


def _compiled(result: RegionResult) -> Iterator[str]:
    """An order's count does not show what the allocator made of it."""
    names: dict[str, list[str]] = {}
    for name, each in result.compiled.items():
        spills = f", spilling {each.spill_bytes} bytes" * bool(each.spill_bytes)
        names.setdefault(f"{each.registers} registers, {counted(each.waves, 'wave')}{spills}", []).append(name)
    if names:
        yield "As compiled: " + "; ".join(f"{outcome} ({', '.join(rows)})" for outcome, rows in names.items()) + "."
    yield from (f"{name}: {why}" for name, why in result.uncompiled.items() if name in result.strategies)


def _caveats(result: RegionResult, prefix: str = "") -> Iterator[str]:
    """Why a solution has no schedule, or no proof."""
    said = []
    for objective, solution in result.solutions.items():
        if solution.status == "infeasible":
            said.append(f"No order fits the limits: {no_fit_text(solution)}.")
        elif solution.value is None and not solution.no_order_fits:
            said.append("No order within the limits was found in time, nor a proof that there is none.")
        said.append(allowance_text(solution, objective))
    return (prefix + each for each in dict.fromkeys(said) if each)


def solve_blocks(results: list[RegionResult]) -> Iterator[Block]:
    """One row for each region, under the machine and the mode that it shares with its neighbours."""
    groups: dict[tuple[str, str, Objective], list[RegionResult]] = {}
    for result in results:
        for objective in result.solutions:
            groups.setdefault((machine_text(result), result.mode, objective), []).append(result)
    for (machine, mode, objective), group in groups.items():
        yield Heading(f"Fewest {objective}, {mode}, on {machine}")
        rows = []
        for result in group:
            best = result.solutions[objective]
            other = best.cycles if objective == "registers" else (best.registers or {}).get("vector") or None
            rows.append(
                [
                    short_name(result.name),
                    result.instructions,
                    solution_text(best),
                    proof_text(best),
                    percent(result.utilisation(best.cycles)),
                    "-" if other is None else other,
                    result.limits.get("vector", "-") if objective == "cycles" else "-",
                    f"{best.seconds:.2f}",
                ]
            )
        also = "regs" if objective == "cycles" else "cycles"
        yield Table(["region", "size", objective, "status", "MFMA", also, "limit", "s"], rows, "lrrlrrrr")
        for result in group:
            yield from _rematerialised(result, f"{short_name(result.name)}: ")
            yield from _caveats(result, f"{short_name(result.name)}: ")


def remarks(results: Results) -> Iterator[str]:
    """What was said of regions, each thing once."""
    said: dict[str, list[str]] = {}
    for result in results.regions:
        inactive = [f"{name} is inactive: {each.note}" for name, each in result.strategies.items() if each.note]
        compiler = [f"Compiler: {result.origin.compiler}"] if result.origin.compiler else []
        for remark in (*compiler, *result.origin.notes, *inactive):
            said.setdefault(remark.rstrip("."), []).append(short_name(result.name))
    for remark, names in said.items():
        yield f"{remark} ({names[0] if len(names) == 1 else counted(len(names), 'region')})."


def summary_blocks(results: Results) -> Iterator[Block]:
    solved = [result for result in results.regions if len(result.solutions) > 1]
    summary = results.summary()
    if not solved or not summary:
        return
    objectives: tuple[Objective, ...] = ("registers", "cycles")
    yield Heading(f"Summary of {counted(len(solved), 'region')}")
    yield "a..b: not proved; the true figure is in that range. An order over the limit has no cycle gap."
    yield "The fewest cycles and the fewest registers are separate optima, often of different orders."
    for objective in objectives:
        statuses = Counter(result.solutions[objective].status for result in solved)
        unfit = f", and {statuses['infeasible']} cannot fit the limits" if statuses["infeasible"] else ""
        yield f"{objective.capitalize()}: the optimum is proved in {statuses['optimal']} of {len(solved)}{unfit}."
        if ordered := sum(result.solutions[objective].by_reordering == "optimal" for result in solved):
            yield f"In {ordered} more the best order is known, and the range is what LLVM may gain by other means."
        rows = [[name, *_summary_cells(each, objective)] for name, each in summary.items()]
        yield Table(["strategy", "regions", "mean gap", "worst gap", "optimal in", "over limit"], rows, "lrrrrr")


def _summary_cells(summary: StrategySummary, objective: Objective) -> list[object]:
    gaps = summary.gaps.get(objective)
    figures = [gap_text(gaps.mean), gap_text(gaps.worst)] if gaps else ["-", "-"]
    return [summary.regions, *figures, percent((gaps.optimal if gaps else 0) / summary.regions), summary.over_limits]
