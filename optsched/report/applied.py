"""The report of `apply`."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from optsched.apply.result import Applied, KernelChange
from optsched.core.final import doubt, slowdown
from optsched.report.cells import cycles_text, short_name
from optsched.report.final import DOUBT, DOUBT_LEGEND, speed_text
from optsched.report.layout import Block, Heading, Table, Verbatim
from optsched.report.rewritten import rewritten_blocks
from optsched.report.text import printable

_FIGURES = ("cycles", "waves", "registers", "spill_bytes", "copies")
_VERDICTS = {
    "faster": "The final assembly is faster on the CU than the stock compiler's, with no loop slower and no new spill.",
    "same": "No order that was tried is faster on the CU than the stock compiler's, beyond the model's noise.",
    "worse": "The result is WORSE than the stock compiler's, or misses its register limit:",
    "unchecked": "The result is unchecked: the allocator may spill, or lose a wave.",
}


def applied_blocks(applied: Applied, output: Path, details: bool = False) -> Iterator[Block]:
    if applied.is_of_assembly:
        yield from rewritten_blocks(applied, output, details)
        return
    yield Heading("Result")
    yield _VERDICTS[applied.verdict]
    if applied.verdict == "faster" and all(_is_in_doubt(each) for each in applied.kernels):
        yield "The gain is within the model's error."
    yield from (line.strip() for warning in applied.warnings for line in warning.splitlines())
    yield from (f"No order of {each.name} fits: {each.infeasible}." for each in applied.regions if each.infeasible)
    if applied.verdict == "worse":
        yield "Unless that is a trade you want, keep the stock compilation."
        if not any(each.infeasible for each in applied.regions):
            yield "A longer --time-limit may do better."
    if applied.interrupted:
        yield "The search was interrupted; this is the best that it had found."
    yield applied.accuracy
    yield f"Wrote {output}{', which passes the machine verifier' if applied.kernels else ''}."
    if applied.kernels and (applied.verdict != "worse" or details):
        yield from _how_to_use(applied, output)
    yield from _assembly(applied) if applied.kernels else ()
    yield from _regions(applied) if details or not applied.kernels else ()


def _is_in_doubt(kernel: KernelChange) -> bool:
    pairs = zip(kernel.before.loops, kernel.after.loops, strict=True)
    return all(not (change := slowdown(a.final, b.final)) or doubt(change, b.final) for a, b in pairs)


def _how_to_use(applied: Applied, output: Path) -> Iterator[Block]:
    if applied.in_triton:
        yield "To use it, name it as Triton named its dump, and set TRITON_SWAP_MIR to its folder."
    else:
        yield "To get this assembly, compile it with:"
        yield Verbatim(printable(shlex.join([applied.program, *applied.flags, str(output)])))


def _regions(applied: Applied) -> Iterator[Block]:
    yield Heading(f"Regions before register allocation: {applied.baseline} order -> the order written")
    yield f"Machine: {applied.machine}. The regions not listed are in {applied.baseline} order."
    rows = [
        [
            each.name,
            each.chosen,
            _change(*each.cycles),
            "-" if each.lower_bound is None else each.lower_bound,
            _change(*each.registers),
            each.limits.get("vector", "-"),
        ]
        for each in applied.regions
    ]
    yield Table(["region", "order", "cycles", "bound", "registers", "limit"], rows, "llrrrr")


def _assembly(applied: Applied) -> Iterator[Block]:
    yield Heading(f"Final assembly on a whole CU: {applied.stock} -> the order written")
    several = len(applied.kernels) > 1
    rows = [
        [
            (f"{short_name(each.after.name)} " * several + new.label) if new.depth else f"{each.after.name} (no loop)",
            speed_text(old.final, new.final),
            *(_change(getattr(old.final, field) or 0, getattr(new.final, field) or 0) for field in _FIGURES),
        ]
        for each in applied.kernels
        for old, new in zip(each.before.loops, each.after.loops, strict=True)
    ]
    yield Table(["loop", "speed", "cycles", "waves", "registers", "spill bytes", "copies"], rows, "lrrrrrr")
    yield from [DOUBT_LEGEND] * any(row[1].startswith(DOUBT) for row in rows)


def _change(before: float, after: float) -> str:
    return " -> ".join(dict.fromkeys(map(cycles_text, (before, after))))
