"""What the report of `frontier` says."""

from collections.abc import Iterator, Sequence
from typing import get_args

from optsched.analysis.loops import loop_name
from optsched.analysis.results import RegionResult, WaveStep
from optsched.core.final import Final, doubt
from optsched.core.region import Freedom
from optsched.report import final as on_cu
from optsched.report.cells import (
    allowance_text,
    counted,
    freedoms_text,
    percent,
    proof_text,
    solution_text,
    some,
)
from optsched.report.layout import Block, Heading, Table, Verbatim
from optsched.report.names import short_name
from optsched.report.occupancy import cost_text, current_step, step_name, step_verdicts, telling_steps
from optsched.report.region_words import cannot_launch, facts, live_values, region_header, rematerialised, room_lines

MOST_POINTS = 6  # besides the occupancy steps, unless details are asked for


def frontier_blocks(loop: Sequence[RegionResult], details: bool) -> Iterator[Block]:
    fullest = _fullest(loop)
    yield Heading(_title(loop))
    yield from verdict(fullest)
    if len(loop) > 1:
        yield f"Of its {len(loop)} regions, {short_name(fullest.name)} needs the most registers:"
    yield from step_verdicts(fullest)
    yield Verbatim("")
    yield from (*facts(fullest), *rematerialised(fullest))
    yield from _region_blocks(fullest, details)
    for each in loop if details else ():
        yield from (
            () if each is fullest else (*region_header(each), *step_verdicts(each), *_region_blocks(each, details))
        )


def _fullest(loop: Sequence[RegionResult]) -> RegionResult:
    """Of a loop's regions, the one that needs the most registers decides what fits."""
    return max(loop, key=lambda each: (each.frontier and each.frontier.fewest_registers.value) or 0)


def _title(loop: Sequence[RegionResult]) -> str:
    return short_name(loop_name(loop[0]) if len(loop) > 1 else loop[0].name)


def overview_blocks(loops: Sequence[Sequence[RegionResult]]) -> Iterator[Block]:
    """A row for each loop, with its present occupancy and another."""
    named = [(_title(loop), _fullest(loop)) for loop in loops]
    gaining = sum(any(step.solution.value is not None for step in _more_waves(result)) for _, result in named)
    yield Heading(counted(len(loops), "frontier"))
    if all(current_step(result) and not _more_waves(result) for _, result in named):
        yield "Fewer registers would let no more waves run in any of them."
    else:
        yield f"An order that leaves room for more waves was found in {gaining} of {len(loops)}."
    if stuck := [name for name, result in named if cannot_launch(result)]:
        yield f"CANNOT LAUNCH: {some(stuck)}."
    headers = ["loop", "fewest regs", "waves", "cycles", "other waves", "their speed"]
    width = len(headers) - (not any(result.final for _, result in named))
    yield Table(headers[:width], [[name, *_overview_cells(each)][:width] for name, each in named], "lrrrlr"[:width])
    yield (
        "The waves are today's, or without compiled code those of the register limit. The other waves are those asked "
        "for, or else the next that the launch allows. Their cost is in one wave's cycles, over having registers to "
        "spare." + f" Their speed is that of the loop compiled for them. {on_cu.DOUBT_LEGEND}" * (width == len(headers))
    )


def _more_waves(result: RegionResult) -> list[WaveStep]:
    """The nearest comes last."""
    current = current_step(result)
    return [step for step in result.steps if step.waves and current and step.limit < current.limit]


def _overview_cells(result: RegionResult) -> list[object]:
    assert result.frontier
    fewest, current = solution_text(result.frontier.fewest_registers), current_step(result)
    if current is None:
        return [fewest, "-", "-", "-", "-"]
    cycles = cost_text(result, current) if current.solution.value is None else solution_text(current.solution)
    asked = [step for step in result.steps if step.waves and step.limit == result.limits.get("vector") != current.limit]
    if (other := next(iter(asked or reversed(_more_waves(result))), None)) is None:
        return [fewest, current.waves, cycles, "no more can run", "-"]
    made = other.compiled.final if other.compiled else None
    speed = on_cu.speed_text(result.final, made) if result.final and made else "-"
    return [fewest, current.waves, cycles, f"{other.waves}: {cost_text(result, other)}", speed]


def verdict(result: RegionResult) -> Iterator[str]:
    """The waves that run today, those that are ruled out, and what the compiler makes of others."""
    stock, room = result.final, result.room
    yield from on_cu.as_it_runs(stock, is_loop=result.is_in_loop) if stock else room_lines(result)
    if room and room.most_waves and room.reason:
        lds = f"each workgroup takes {room.lds_bytes or 0:,} bytes of LDS"
        cause = lds if "LDS" in room.reason else f"a CU takes whole workgroups, of {room.workgroup_waves} waves"
        yield f"However few registers it uses, at most {counted(room.most_waves, 'wave')} can run on a SIMD: {cause}."
    for step in reversed(result.steps):
        is_stock = stock is None or (step.waves == stock.waves and not stock.unused_limit)
        if not is_stock and step.waves and step.compiled and step.compiled.final:
            yield f"Compiled for {counted(step.waves, 'wave')}, it {_outcome(step, step.compiled.final)}."


def _outcome(step: WaveStep, final: Final) -> str:
    said = f"takes {final.registers} registers" + f", spills {final.spill_bytes} bytes" * bool(final.spill_bytes)
    said += f", runs {counted(final.waves, 'wave')}" * (final.waves != step.waves)
    if step.slowdown is None:
        return said
    if not step.slowdown or doubt(step.slowdown, final) == "noise":
        return f"{said} and is no faster or slower"
    gain = 1 / (1 + step.slowdown) - 1  # in throughput, as the column `speed` has it
    speed = f"{percent(abs(gain))} {'faster' if gain > 0 else 'slower'}"
    return f"{said} and is {speed} on the CU" + ", within the model's error" * bool(doubt(step.slowdown, final))


def _region_blocks(result: RegionResult, details: bool) -> Iterator[Block]:
    frontier = result.frontier
    assert frontier
    fewest = frontier.fewest_registers
    yield f"Fewest vector registers: {solution_text(fewest)} ({proof_text(fewest)})."
    yield from filter(None, [allowance_text(fewest, "registers")])
    steps = telling_steps(result)
    marks = {step.limit: step for step in steps}
    solutions = {step.limit: step.solution for step in steps}
    previous = None
    for point in frontier.points:
        if solution_text(point.solution) != previous:
            solutions.setdefault(point.limit, point.solution)
        previous = solution_text(point.solution)
    if not details:
        others = [limit for limit in sorted(solutions) if limit not in marks]
        kept = {*marks, *others[:: -(-len(others) // MOST_POINTS) or 1], *others[-1:]}
        solutions = {limit: each for limit, each in solutions.items() if limit in kept}
    rows = [
        [
            limit,
            solution_text(solution),
            proof_text(solution),
            percent(result.utilisation(solution.value)),
            f"<- {step_name(result, marks[limit])}" if limit in marks else "",
        ]
        for limit, solution in sorted(solutions.items())
    ]
    yield Table(["registers", "cycles", "status", "MFMA use", "occupancy"], rows, "rrlrl")
    shown = [solution for solution in solutions.values() if solution.value is not None]
    if freedoms := [each for each in get_args(Freedom) if any(each in one.allows_for for one in shown)]:
        yield f"The bounds on cycles also hold if {freedoms_text(freedoms)}."
    yield from live_values(result)
