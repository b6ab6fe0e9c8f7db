"""One result object, in any of the text formats."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from optsched.analysis.loops import by_loop
from optsched.analysis.results import RegionResult, Results
from optsched.report.json_report import results_json
from optsched.report.names import with_short_names
from optsched.report.rows import results_csv

if TYPE_CHECKING:
    from optsched.report.layout import Block

ReportFormat = Literal["table", "markdown", "csv", "json"]
FEW_LOOPS = 3  # more get a row each, unless details are asked for


def render(results: Results, format: ReportFormat = "table", *, details: bool = False) -> str:
    if format == "json":
        return results_json(results)
    if format == "csv":
        return results_csv(results)
    from optsched.report import layout  # tabulate is slow to import, and so is all that lays out a table

    return (layout.markdown if format == "markdown" else layout.terminal)(_blocks(with_short_names(results), details))


def _section(loop: Sequence[RegionResult], details: bool) -> "Iterator[Block]":
    """What `gap` or `frontier` says about the regions of one loop."""
    from optsched.report import assembly, frontier_table, gap_table

    if loop[0].frontier is not None:
        return frontier_table.frontier_blocks(loop, details)
    if loop[0].assembly is not None:
        return assembly.assembly_blocks(loop[0], loop[0].assembly, details)
    return gap_table.loop_blocks(loop, details)


def _has_section(result: RegionResult) -> bool:
    """Whether it is from `gap` or `frontier`."""
    return bool(result.frontier or len(result.solutions) > 1 or (result.assembly and result.strategies))


def _blocks(results: Results, details: bool) -> "Iterator[Block]":
    from optsched.report import frontier_table, gap_table, layout, overview, region_words, summary

    yield from region_words.interruption(results)
    loops = by_loop(filter(_has_section, results.regions))
    many = len(loops) > FEW_LOOPS
    if many and not details:
        are_frontiers = any(each.frontier for each in results.regions)
        yield from frontier_table.overview_blocks(loops) if are_frontiers else overview.overview_blocks(loops)
    else:
        yield from (block for loop in loops for block in _section(loop, details))
    yield from overview.solve_blocks([each for each in results.regions if not _has_section(each)])
    if details and len(results.regions) > 1:
        yield from summary.summary_blocks(results)
    yield layout.Heading("Notes")
    yield from region_words.accuracy_lines(results)
    if (details or not many) and any(each.compiled and len(each.solutions) > 1 for each in results.regions):
        yield gap_table.COMPILED_LEGEND
    yield from (re.sub(r"\n\s*", " ", note) for note in region_words.notes(results, details))
    if loops and not details:
        yield "--details shows more."
