"""Results as flat rows: for pandas, and as CSV."""

import csv
import io
from collections.abc import Iterable

from optsched.analysis.results import RegionResult, Results
from optsched.core.final import Final
from optsched.core.schedule import Solution
from optsched.report.text import csv_text

Row = dict[str, str | int | float | bool | None]

COLUMNS = (
    *("region", "file", "target", "machine", "mode", "instructions", "vector_limit", "busiest_resource"),
    *("kind", "name", "status", "lower_bound", "seconds", "cycles", "registers", "within_limits", "mfma_utilisation"),
    *("cycles_gap_at_least", "cycles_gap_at_most", "registers_gap_at_least", "registers_gap_at_most", "waves", "note"),
    *("allows_for", "spill_bytes", "copies", "throughput"),
)


def rows(results: Results) -> list[Row]:
    """One row for each solution, strategy, recorded order and point of a frontier, all with the same keys."""
    found: list[Row] = []
    for result in results.regions:
        shared: Row = dict.fromkeys(COLUMNS) | {
            "region": result.name,
            "file": result.origin.file,
            "target": result.target,
            "machine": result.machine,
            "mode": result.mode,
            "instructions": result.instructions,
            "vector_limit": result.limits.get("vector"),
            "busiest_resource": result.busiest_resource,
        }
        found += [shared | row for row in _own_columns(result)]
    return found


def _own_columns(result: RegionResult) -> list[Row]:
    rows = [_solution_row(result, "solution", objective, each) for objective, each in result.solutions.items()]
    for name, each in result.strategies.items():
        row: Row = {
            "kind": "recorded" if each.recorded else "strategy",
            "name": name,
            "cycles": each.cycles,
            "registers": each.registers["vector"],
            "within_limits": each.within_limits,
            "mfma_utilisation": result.utilisation(each.cycles),
            "note": each.note,
        }
        for objective, gap in each.gap.items():
            row[f"{objective}_gap_at_least"], row[f"{objective}_gap_at_most"] = gap or (None, None)
        rows.append(row)
    if result.assembly is not None:
        rows.append({"kind": "assembly", "name": "as written", "cycles": result.assembly.cycles})
    finals = {"as shipped": result.final} | {name: each.final for name, each in result.compiled.items()}
    rows += [_final_row(name, each) for name, each in finals.items() if each]
    rows += [{"kind": "unscored", "name": name, "note": why} for name, why in result.unscored.items()]
    for point in result.frontier.points if result.frontier else ():
        rows.append(_solution_row(result, "frontier", "cycles", point.solution) | {"vector_limit": point.limit})
    for step in result.steps:
        row = _solution_row(result, "occupancy", "cycles", step.solution)
        row["cycles_gap_at_least"], row["cycles_gap_at_most"] = step.cost or (None, None)
        rows.append(row | {"vector_limit": step.limit, "waves": step.waves})
    return rows


def _final_row(name: str, final: Final) -> Row:
    return {
        "kind": "final",
        "name": name,
        "lower_bound": final.bound,
        "cycles": final.cycles,
        "registers": final.registers,
        "mfma_utilisation": final.mfma_use,
        "waves": final.waves,
        "note": final.cannot_launch or final.limit,
        "spill_bytes": final.spill_bytes,
        "copies": final.copies,
        "throughput": final.throughput,
    }


def _solution_row(result: RegionResult, kind: str, name: str, solution: Solution) -> Row:
    return {
        "kind": kind,
        "name": name,
        "status": solution.status,
        "lower_bound": solution.lower_bound,
        "seconds": solution.seconds,
        "cycles": solution.cycles,
        "registers": solution.registers["vector"] if solution.registers else None,
        "mfma_utilisation": result.utilisation(solution.cycles),
        "note": solution.reason,
        "allows_for": " ".join(solution.allows_for),
    }


def results_csv(results: Results) -> str:
    return csv_of(COLUMNS, (row.values() for row in rows(results)))


def csv_of(columns: Iterable[str], cells: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([csv_text(cell) if isinstance(cell, str) else cell for cell in row] for row in cells)
    return text.getvalue()
