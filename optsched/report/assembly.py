"""What the report of `gap` says about assembly and thread traces: the answer first, and then the details."""

from collections.abc import Iterator

from optsched.analysis.results import RegionResult
from optsched.core.assembly_timing import AssemblyTiming, TraceComparison
from optsched.report import final as on_cu
from optsched.report.cells import counted, cycles_text, error_text, machine_text, proof_text, solution_text
from optsched.report.layout import Block, Heading, Table
from optsched.report.names import short_name

TEXT_WIDTH = 38  # of an instruction in the listing


def assembly_blocks(result: RegionResult, timing: AssemblyTiming, details: bool) -> Iterator[Block]:
    """A result that an earlier release saved has no figures for the CU."""
    yield Heading(short_name(result.name))
    if result.final:
        yield from on_cu.verdict(result.final, is_loop=result.is_in_loop, trace=timing.trace)
    yield from figures(result, timing, details)


def figures(result: RegionResult, timing: AssemblyTiming, details: bool) -> Iterator[Block]:
    final, is_loop = result.final, result.is_in_loop
    if timing.reordered is None and result.strategies and result.solutions:
        yield "A block this large is searched only if the time limit gives a second to each 1,000 instructions."
    if timing.trace:
        yield from _trace(timing.trace, "for each iteration" if is_loop else "for one pass")
    elif final:
        yield from on_cu.causes_table(final)
    if final and not details:
        return
    yield _facts(result, timing)
    if final:
        yield from on_cu.details(final, with_causes=bool(timing.trace))
    yield from _one_wave(result, timing)
    if timing.trace:
        yield from _listing(timing)


def _facts(result: RegionResult, timing: AssemblyTiming) -> str:
    facts = [counted(timing.instructions, "instruction")]
    facts += [f"{result.matrix_instructions} MFMA"] if result.matrix_instructions else []
    facts += [f"{timing.copies} cycles of copies"] if timing.copies else []
    facts += [f"{timing.spills} cycles of spills"] if timing.spills else []
    facts += [f"loop depth {result.origin.loop_depth}"] if result.origin.loop_depth else []
    usage = timing.usage
    return (
        f"Code: {', '.join(facts)}; {usage.vgprs} VGPRs, {usage.agprs} AGPRs, {usage.sgprs} SGPRs. "
        f"Machine: {machine_text(result)}, in cycles of {counted(timing.clocks_per_cycle, 'clock')}."
    )


def _one_wave(result: RegionResult, timing: AssemblyTiming) -> Iterator[str]:
    said, best = f"One wave alone takes {cycles_text(timing.cycles)} cycles as written", result.solutions.get("cycles")
    if best is None or timing.reordered is None:
        least = timing.bound or max(timing.floors.values(), default=0)
        yield f"{said}, and at least {cycles_text(least)} in any order."
        return
    yield (
        f"{said}. The optimum in these registers is {solution_text(best)} ({proof_text(best)}), and the best order "
        f"found takes {cycles_text(timing.reordered)} with its waits and nops."
    )


def _trace(trace: TraceComparison, each: str) -> Iterator[Block]:
    yield f"Measured over {counted(trace.iterations, 'run')}, {each}:"
    rows = [["measured", cycles_text(trace.measured), ""]]
    for name, cycles in (
        ("predicted", trace.predicted_on_cu),
        ("predicted for one wave", trace.predicted),
        ("the same, given the waits", trace.predicted_with_waits),
    ):
        if cycles is not None:
            rows.append([name, cycles_text(cycles), error_text(cycles, trace.measured)])
    yield Table(["trace", "cycles", "error"], rows, "lrr")
    yield (
        "The waits are the cycles measured at barriers, and at global memory's waits and instructions: "
        f"{cycles_text(trace.given)}. `optsched calibrate` fits the machine's memory figures to them."
        + " This trace does not record idle cycles, so these predictions leave them out too."
        * (not trace.counts_idle)
    )


def _listing(timing: AssemblyTiming) -> Iterator[Block]:
    rows = []
    for each in timing.listing:
        predicted, stall = (each.predicted, each.stall) if each.on_cu is None else (each.on_cu, each.stall_on_cu)
        figures = (f"{cycles or 0:.1f}" for cycles in (each.measured, predicted, each.predicted_with_waits))
        rows.append([f"{each.line} {each.text}"[:TEXT_WIDTH], *figures, stall])
    yield Table(["row and instruction", "measured", "predicted", "given", "predicted stall"], rows, "lrrrl")
