"""What the report of `gap` says about assembly and thread traces."""

from collections.abc import Iterator

from optsched.analysis.results import RegionResult
from optsched.core.assembly_timing import AssemblyTiming, TraceComparison
from optsched.report.cells import counted, machine_text, percent, proof_text, solution_text
from optsched.report.layout import Block, Heading, Table

TEXT_WIDTH = 38  # of an instruction in the listing


def assembly_blocks(result: RegionResult) -> Iterator[Block]:
    timing = result.assembly
    if timing is None:
        return
    each = "for each iteration" if result.mode == "steady-state" else "for one pass"
    usage = timing.usage
    yield Heading(result.name)
    facts = [counted(timing.instructions, "instruction")]
    facts += [f"{result.matrix_instructions} MFMA"] if result.matrix_instructions else []
    facts += [f"loop depth {result.origin.loop_depth}"] if result.origin.loop_depth else []
    yield f"Assembly: {', '.join(facts)}. Cycles of {counted(timing.clocks_per_cycle, 'clock')}, {each}."
    yield (
        f"Machine: {machine_text(result)}. Allocated: {usage.vgprs} VGPRs, {usage.agprs} AGPRs, {usage.sgprs} SGPRs, "
        f"{counted(usage.scratch, 'byte')} of scratch."
    )
    if timing.trace:
        yield from _listing(timing)
        yield from _trace(timing.trace, each)
    yield from _orders(result, timing)
    yield "As written, the cycles go on:"
    yield Table(
        ["cause", "cycles", "share"],
        [[cause, _cycles(cycles), percent(cycles / (timing.cycles or 1))] for cause, cycles in timing.spent.items()],
        "lrr",
    )
    yield "No order can recover these. They overlap, so the largest decides:"
    rows = []
    for name, cycles in timing.floors.items():
        rows.append([name, _cycles(cycles)])
        if name == "issue slots":
            rows += [["- of them copies", str(timing.copies)], ["- of them spills", str(timing.spills)]]
    yield Table(["floor", "cycles"], rows, "lr")
    yield _waves(timing)
    yield f"Assumed: {'; '.join(timing.assumptions)}. --set changes the named figures."


def _orders(result: RegionResult, timing: AssemblyTiming) -> Iterator[Block]:
    best, source = result.solutions["cycles"], result.strategies.get("source")
    bound = timing.bound or max(timing.floors.values(), default=0)
    rows = [
        [name, _cycles(cycles), percent(1 - cycles / timing.cycles) if timing.cycles else "-", _use(result, cycles)]
        for name, cycles in (
            ("as written", timing.cycles),
            ("best reordering found, in the same registers", timing.reordered),
            ("bound on any order in the same registers", bound),
        )
        if cycles is not None
    ]
    yield Table(["order", "cycles", "saves", "MFMA use"], rows, "lrrr")
    if timing.reordered is None:
        yield "This block is too large to search in the time limit, which must give a second to 1,000 instructions."
    written = f", and the written order takes {source.cycles}" if source else ""
    yield (
        "The solver works with waits and nops as latencies, and with no queues. There the optimum is "
        f"{solution_text(best)} ({proof_text(best)}){written}."
    )


def _trace(trace: TraceComparison, each: str) -> Iterator[Block]:
    yield f"Measured over {counted(trace.iterations, 'run')}, {each}:"
    rows = [["measured", _cycles(trace.measured), ""]]
    for name, cycles in (("predicted", trace.predicted), ("predicted, given the waits", trace.predicted_with_waits)):
        rows.append([name, _cycles(cycles), f"{cycles / trace.measured - 1:+.1%}" if trace.measured else "-"])
    yield Table(["trace", "cycles", "error"], rows, "lrr")
    yield (
        f"The waits are the {_cycles(trace.given)} cycles measured at barriers, and at global memory's waits and "
        "instructions."
        + " This trace does not record idle cycles, so the predictions leave them out too."
        * (not trace.counts_idle)
    )


def _listing(timing: AssemblyTiming) -> Iterator[Block]:
    rows = [
        [
            f"{each.line} {each.text}"[:TEXT_WIDTH],
            *(f"{cycles or 0:.1f}" for cycles in (each.measured, each.predicted, each.predicted_with_waits)),
            each.stall,
        ]
        for each in timing.listing
    ]
    yield Table(["row and instruction", "measured", "predicted", "given", "predicted stall"], rows, "lrrrl")


def _waves(timing: AssemblyTiming) -> str:
    bound = f"{timing.throughput_bound} cycles ({timing.throughput_resource})"
    if timing.waves == 1:
        return f"The model is of one wave, alone on its SIMD. Throughput bound: {bound}."
    return (
        f"The model is of one wave, but {timing.waves} can share a SIMD and fill each other's stalls. Throughput "
        f"bound: {bound} for each wave, so {timing.waves} waves together need at least "
        f"{timing.waves * timing.throughput_bound}."
    )


def _use(result: RegionResult, cycles: float | None) -> str:
    return percent(result.utilisation(round(cycles or 0)))


def _cycles(cycles: float) -> str:
    return f"{cycles:.1f}".removesuffix(".0")
