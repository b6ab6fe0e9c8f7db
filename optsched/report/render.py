"""One result object, in any of the text formats."""

import re
from collections.abc import Iterator
from typing import Literal, get_args

from optsched.analysis.results import Results
from optsched.core.errors import InputError
from optsched.report.json_report import results_json
from optsched.report.rows import results_csv

ReportFormat = Literal["table", "markdown", "csv", "json"]


def render(results: Results, format: ReportFormat = "table") -> str:
    if format == "json":
        return results_json(results)
    if format == "csv":
        return results_csv(results)
    if format not in get_args(ReportFormat):
        raise InputError(f"the format is one of {', '.join(get_args(ReportFormat))}, not {format!r}")
    return _laid_out(results, format == "markdown")


def _laid_out(results: Results, as_markdown: bool) -> str:
    from optsched.report import assembly, frontier_table, gap_table, layout  # tabulate is slow to import

    def blocks() -> Iterator[layout.Block]:
        for result in results.regions:
            if result.frontier is not None:
                yield from frontier_table.frontier_blocks(result, result.frontier)
            elif result.assembly is not None and result.strategies:
                yield from assembly.assembly_blocks(result, result.assembly)
            elif len(result.solutions) > 1:
                yield from gap_table.gap_blocks(result)
        yield from gap_table.solve_blocks(
            [each for each in results.regions if len(each.solutions) == 1 and not each.strategies]
        )
        if notes := [*gap_table.remarks(results), *results.notes]:
            yield layout.Heading("Notes")
            yield from (re.sub(r"\n\s*", " ", note) for note in notes)
        yield from gap_table.summary_blocks(results)

    return (layout.markdown if as_markdown else layout.terminal)(blocks())
