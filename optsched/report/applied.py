"""The report of `apply`."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from optsched.apply.mir.result import Applied
from optsched.report.cells import percent, short_name
from optsched.report.layout import Block, Heading, Table, Verbatim
from optsched.report.text import printable

_VERDICTS = {
    "faster": "The final assembly is faster than the stock compiler's, with no loop slower and no new spill.",
    "same": "No order that was tried gives faster final assembly than the stock compiler's.",
    "worse": "The result is WORSE than the stock compiler's, or misses its register limit:",
    "unchecked": "The result is unchecked: the allocator may spill, or lose a wave.",
}


def applied_blocks(applied: Applied, output: Path) -> Iterator[Block]:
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
    if applied.kernels:
        yield from _assembly(applied)
    yield Heading("Result")
    yield _VERDICTS[applied.verdict]
    yield from (line.strip() for warning in applied.warnings for line in warning.splitlines())
    yield from (f"No order of {each.name} fits: {each.infeasible}." for each in applied.regions if each.infeasible)
    if applied.verdict == "worse":
        yield "Unless that is a trade you want, keep the stock compilation."
        if not any(each.infeasible for each in applied.regions):
            yield "A longer --time-limit may do better."
    if applied.interrupted:
        yield "The search was interrupted; this is the best that it had found."
    yield f"Wrote {output}{', which passes the machine verifier' if applied.kernels else ''}."
    if applied.in_triton:
        yield "To use it, name it as Triton named its dump, and set TRITON_SWAP_MIR to its folder."
    elif applied.kernels:
        yield "To get this assembly, compile it with:"
        yield Verbatim(printable(shlex.join([applied.program, *applied.flags, str(output)])))


def _assembly(applied: Applied) -> Iterator[Block]:
    yield Heading(f"Final assembly: stock {applied.compiler} -> the order written")
    yield "Cycles are modelled, not measured."
    kernels = [
        [
            each.after.name,
            *(
                _change(getattr(each.before, field), getattr(each.after, field))
                for field in ("vgprs", "agprs", "sgprs", "occupancy", "spills", "copies")
            ),
        ]
        for each in applied.kernels
    ]
    yield Table(["kernel", "VGPRs", "AGPRs", "SGPRs", "occupancy", "spill bytes", "copies"], kernels, "lrrrrrr")
    several = len(applied.kernels) > 1
    loops = [
        [
            (f"{short_name(each.after.name)} " * several + new.label) if new.depth else f"{each.after.name} (no loop)",
            _change(old.cycles, new.cycles),
            ("-" if new.cycles > old.cycles else "+") + percent(abs(old.cycles / max(new.cycles, 1) - 1)),
            _change(old.instructions, new.instructions),
            _change(old.copies, new.copies),
            _change(old.nops, new.nops),
        ]
        for each in applied.kernels
        for old, new in zip(each.before.loops, each.after.loops, strict=True)
    ]
    yield Table(["loop", "cycles", "speed", "instructions", "copies", "s_nop cycles"], loops, "lrrrrr")


def _change(before: float, after: float) -> str:
    return f"{before:g}" if before == after else f"{before:g} -> {after:g}"
