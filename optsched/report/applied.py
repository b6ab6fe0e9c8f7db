"""The report of `apply`."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from optsched.apply.result import Applied, KernelChange
from optsched.core.final import doubt, slowdown
from optsched.formats.symbols import OPENCL_BODY, with_demangled
from optsched.report.cells import counted, cycles_text
from optsched.report.final import DOUBT, DOUBT_LEGEND, doubt_of_turns, speed_text
from optsched.report.layout import Block, Heading, Table, Verbatim
from optsched.report.names import short_name, short_names
from optsched.report.rewritten import CHECK_ON_A_GPU, INTERRUPTED, in_one_line, rewritten_blocks
from optsched.report.text import printable

_FIGURES = ("cycles", "waves", "registers", "spill_bytes", "copies")
_VERDICTS = {
    "faster": "The final assembly is faster on the CU than the stock compiler's, with no loop slower and no new spill.",
    "same": "No order that was tried is faster on the CU than the stock compiler's, beyond the model's noise.",
    "worse": "The result is WORSE than the stock compiler's, or misses its register limit:",
    "unchecked": "The result is unchecked: the allocator may spill, or lose a wave.",
}
_MADE_FROM = {
    "stock": "the stock compiler's code",
    "waves": "the code that the stock compiler gives when it is told how many waves to aim at",
    "orders": "the code compiled from new orders",
}


def applied_blocks(applied: Applied, output: Path, details: bool = False) -> Iterator[Block]:
    if applied.is_of_assembly:
        yield from rewritten_blocks(applied, output, details)
        return
    yield Heading("Result")
    yield _VERDICTS[applied.verdict]
    if applied.verdict == "faster" and all(_is_in_doubt(each) for each in applied.kernels):
        yield "The gain is within the model's error."
    yield from (f"{short_name(each.after.name)} {won}." for each in applied.kernels for won in _room_won(each))
    yield from (with_demangled(line.strip()) for warning in applied.warnings for line in warning.splitlines())
    if applied.verdict in ("worse", "unchecked"):
        yield from _unfitting(applied, details)
    if applied.verdict == "worse":
        yield "Unless that is a trade you want, keep the stock compilation."
        if not any(each.infeasible for each in applied.regions):
            yield "A longer --time-limit may do better."
    yield from applied.notes
    yield from [INTERRUPTED] * applied.interrupted
    yield applied.accuracy
    yield from _assembly_written(applied, output, details) if applied.finished else _mir_written(applied, output)
    yield from _assembly(applied, output) if applied.kernels else ()
    yield from _regions(applied) if details or not applied.kernels else ()


def _unfitting(applied: Applied, details: bool) -> Iterator[str]:
    """One proof settles it. The hottest region comes first."""
    regions = [each for each in applied.regions if each.infeasible]
    shown = regions if details else regions[:1]
    yield from (f"No order of {short_name(each.name)} fits: {each.infeasible}." for each in shown)
    if others := len(regions) - len(shown):
        yield f"The same holds for {counted(others, 'more region')}, which --details lists."


def kernel_in_one_line(applied: Applied) -> str:
    """What became of a kernel, whether or not it was recompiled."""
    if applied.made_from == "stock":
        return in_one_line(applied)
    said = ["recompiled"]
    for each in applied.kernels:
        pairs = zip(each.before.loops, each.after.loops, strict=True)
        said += [*_room_won(each), *(f"{b.label} {speed_text(a.final, b.final)} by the model" for a, b in pairs)]
    return "; ".join(said)


def _is_in_doubt(kernel: KernelChange) -> bool:
    pairs = zip(kernel.before.loops, kernel.after.loops, strict=True)
    return all(not (change := slowdown(a.final, b.final)) or doubt(change, b.final) for a, b in pairs)


def _room_won(kernel: KernelChange) -> Iterator[str]:
    before, after = kernel.before, kernel.after
    if after.occupancy > before.occupancy:
        yield f"runs {counted(after.occupancy, 'wave')} on a SIMD, up from {before.occupancy}"
    if after.spills < before.spills:
        yield f"needs {after.spills} bytes of scratch memory, down from {before.spills}"


def _assembly_written(applied: Applied, output: Path, details: bool) -> Iterator[Block]:
    rewritten = sum(each.after is not None for each in applied.loops)
    then = f", with {counted(rewritten, 'loop')} then rewritten and checked" * bool(rewritten)
    yield f"Wrote {output}: {_MADE_FROM[applied.made_from]}{then}."
    if rewritten and not applied.assembler:
        yield "It was not assembled, for lack of llvm-mc."
    if applied.verdict != "worse" and (rewritten or applied.made_from != "stock"):
        yield CHECK_ON_A_GPU
    left = (each for each in applied.loops if details and not each.after)
    yield from (f"The assembly pass left {short_name(each.loop or each.kernel)} alone: {each.reason}." for each in left)


def _mir_written(applied: Applied, output: Path) -> Iterator[Block]:
    if applied.made_from == "stock" and applied.warnings:
        yield f"Wrote {output} with no order of optsched's. Keep the stock compilation."
    elif applied.made_from == "stock":
        yield f"Wrote {output} in LLVM's own order."
    else:
        yield f"Wrote {output}{', which passes the machine verifier' if applied.kernels else ''}."
    if applied.warnings or applied.verdict == "worse":
        return
    if applied.in_triton:
        yield "For code to run, give IR and -o NAME.s, or use optsched.triton.enable(recompile=10)."
    else:
        yield "To get this assembly, compile it with:"
        yield Verbatim(printable(shlex.join([applied.program, *applied.flags, str(output)])))


def _regions(applied: Applied) -> Iterator[Block]:
    whose = "order written" if applied.made_from == "orders" else "best found, which is not written"
    yield Heading(f"Regions before register allocation: {applied.baseline} order -> the {whose}")
    yield f"Machine: {applied.machine}. The regions not listed are in {applied.baseline} order."
    short = short_names(each.name for each in applied.regions)
    rows = [
        [
            short[each.name],
            each.chosen,
            _change(*each.cycles),
            "-" if each.lower_bound is None else each.lower_bound,
            _change(*each.registers),
            each.limits.get("vector", "-"),
        ]
        for each in applied.regions
    ]
    yield Table(["region", "order", "cycles", "bound", "registers", "limit"], rows, "llrrrr")


def _assembly(applied: Applied, output: Path) -> Iterator[Block]:
    yield Heading(f"Final assembly on a whole CU: {applied.stock} -> {output.name}")
    kernels = [each for each in applied.kernels if not _is_unchanged_copy(each)] or applied.kernels
    several, short = len(kernels) > 1, short_names(each.after.name for each in kernels)
    rows = [
        [
            f"{short[each.after.name]} " * (several or not new.depth) + (new.label if new.depth else "(no loop)"),
            speed_text(old.final, new.final),
            *(_change(getattr(old.final, field) or 0, getattr(new.final, field) or 0) for field in _FIGURES),
        ]
        for each in kernels
        for old, new in zip(each.before.loops, each.after.loops, strict=True)
    ]
    yield Table(["loop", "speed", "cycles", "waves", "registers", "spill bytes", "copies"], rows, "lrrrrrr")
    yield from [DOUBT_LEGEND] * any(row[1].startswith(DOUBT) for row in rows)
    pairs = (pair for each in applied.kernels for pair in zip(each.before.loops, each.after.loops, strict=True))
    yield from doubt_of_turns(old.final for old, new in pairs if slowdown(old.final, new.final))


def _is_unchanged_copy(kernel: KernelChange) -> bool:
    return kernel.after.name.startswith(OPENCL_BODY) and kernel.before == kernel.after


def _change(before: float, after: float) -> str:
    return " -> ".join(dict.fromkeys(map(cycles_text, (before, after))))
