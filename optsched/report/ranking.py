"""The report of `rank`."""

from collections.abc import Iterator, Sequence

from optsched.analysis.rank.ranks import RankedKernel, Ranks
from optsched.formats.json_text import json_text
from optsched.report.cells import counted, percent, signed, some
from optsched.report.final import DOUBT, DOUBT_LEGEND, UNTIMED_MATRIX, cycles_cell, limit_text, may_have_fewer_waves
from optsched.report.layout import Block, Heading, Table, markdown, terminal
from optsched.report.names import short_name, short_names
from optsched.report.render import ReportFormat
from optsched.report.rows import csv_of

_COLUMNS = ("name", "file", "function", "target", "unit", "throughput", "slowdown")
_FINAL_COLUMNS = ("waves", "lds_bytes", "registers", "spill_bytes", "cycles", "mfma_use", "limit", "cannot_launch")


def render_ranks(ranks: Ranks, format: ReportFormat = "table", details: bool = False) -> str:
    if format == "json":
        return json_text(ranks, expand=3)
    if format == "csv":
        rows = (
            [*(getattr(each, key) for key in _COLUMNS), *(getattr(each.final, key) for key in _FINAL_COLUMNS)]
            for each in ranks.kernels
        )
        return csv_of((*_COLUMNS, *_FINAL_COLUMNS), rows)
    return (markdown if format == "markdown" else terminal)(_blocks(ranks, details))


def _blocks(ranks: Ranks, details: bool) -> Iterator[Block]:
    short = short_names(ranks.groups())
    for group, kernels in ranks.groups().items():
        yield Heading(f"{short[group]}: {counted(len(kernels), 'configuration')}")
        yield from _verdict(kernels)
        yield _table(kernels)
        yield from _caveats(kernels)
        if details:
            rows = [[_name(x), x.loop or "whole kernel", cycles_cell(x.final), x.final.limit] for x in kernels]
            yield Table(["configuration", "timed", "cycles", "limited by"], rows, "llrl")
    yield Heading("Notes")
    yield from dict.fromkeys(each.final.accuracy for each in ranks.kernels)
    legend = f" {DOUBT_LEGEND}" * any(each.within for each in ranks.kernels)
    yield f"Rates are for one full CU. The size of the grid, and a loop's prologue and epilogue, do not count.{legend}"
    yield from ranks.notes


def _verdict(kernels: Sequence[RankedKernel]) -> Iterator[str]:
    best, *others = kernels
    if not best.throughput:
        yield "None of them can launch." if best.final.cannot_launch else "None of them does work that can be counted."
        return
    yield f"Best: {_name(best)}, at {_rate(best)} {best.unit}s a clock. Limited by: {limit_text(best.final)}."
    if any(each.final.untimed_matrix for each in kernels):
        yield f"{UNTIMED_MATRIX}. Do not rely on this order."
    if close := sum(each.slowdown == 0 or each.within is not None for each in others):
        yield f"The model cannot tell {counted(close, 'other')} from it: time those too."


def _table(kernels: Sequence[RankedKernel]) -> Table:
    rows = [
        [
            _name(each),
            each.final.waves,
            "?" if each.final.lds_bytes is None else f"{each.final.lds_bytes:,}",
            each.final.registers,
            each.final.spill_bytes,
            percent(each.final.mfma_use or None),
            _rate(each) if each.throughput else "-",
            _time(each) if place else "best" * bool(each.throughput),
        ]
        for place, each in enumerate(kernels)
    ]
    headers = ["configuration", "waves", "LDS", "regs", "spills", "MFMA", f"{kernels[0].unit}/clock", "time"]
    return Table(headers, rows, "lrrrrrrr")


def _name(kernel: RankedKernel) -> str:
    """The heading has the function and the target."""
    return short_name(kernel.name.removeprefix(f"{kernel.function} ").removeprefix(f"{kernel.target} "))


def _rate(kernel: RankedKernel) -> str:
    return f"{kernel.throughput:,.0f}" if kernel.throughput >= 100 else f"{kernel.throughput:.3g}"


def _time(kernel: RankedKernel) -> str:
    return "same" if kernel.slowdown == 0 else DOUBT * bool(kernel.within) + signed(kernel.slowdown)


def _caveats(kernels: Sequence[RankedKernel]) -> Iterator[str]:
    yield from (f"{_name(x)} CANNOT LAUNCH: {x.final.cannot_launch}." for x in kernels if x.final.cannot_launch)
    if unknown := [x.name for x in kernels if may_have_fewer_waves(x.final)]:
        yield f"LDS may allow fewer waves, but the input does not give its size, for: {some(unknown, '; ')}."
    if crowded := [each.name for each in kernels if each.final.too_many_waves]:
        yield f"So many waves CANNOT RUN in: {some(crowded, '; ')}."
    if capped := [each.name for each in kernels if each.final.unused_limit]:
        yield f"These spill to make room for waves that do not fit, so lower their waves_per_eu: {some(capped, '; ')}."
    if wasteful := [f"{each.name} ({percent(each.useful)} counts)" for each in kernels if each.useful < 1]:
        yield f"The tile is too small for its waves, which repeat each other's MFMAs, in: {some(wasteful, '; ')}."
    passes = [each.name for each in kernels if not each.loop]
    if 0 < len(passes) < len(kernels):
        yield f"With no loop, these are timed from start to end, and so look worse: {some(passes, '; ')}."
