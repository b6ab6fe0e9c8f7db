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
    gap_text,
    no_fit_text,
    percent,
    proof_text,
    short_name,
    solution_text,
)
from optsched.report.layout import Block, Heading, Table
from optsched.report.region_words import facts, live_values, region_header, rematerialised, room_lines

MOST_POINTS = 6  # besides the occupancy steps, unless details are asked for


def frontier_blocks(loop: Sequence[RegionResult], details: bool) -> Iterator[Block]:
    """Of a loop's regions, the one that needs the most registers decides what fits."""
    fullest = max(loop, key=lambda each: (each.frontier and each.frontier.fewest_registers.value) or 0)
    yield Heading(short_name(loop_name(fullest) if len(loop) > 1 else fullest.name))
    yield from verdict(fullest)
    if len(loop) > 1:
        yield f"Of its {len(loop)} regions, {short_name(fullest.name)} needs the most registers:"
    yield from (*facts(fullest), *rematerialised(fullest), *_region_blocks(fullest, details))
    for each in loop if details else ():
        yield from () if each is fullest else (*region_header(each), *_region_blocks(each, details))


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
    speed = (
        f"{percent(step.slowdown)} slower" if step.slowdown > 0 else f"{percent(1 / (1 + step.slowdown) - 1)} faster"
    )
    return f"{said} and is {speed} on the CU" + ", within the model's error" * bool(doubt(step.slowdown, final))


def _region_blocks(result: RegionResult, details: bool) -> Iterator[Block]:
    frontier = result.frontier
    assert frontier
    fewest = frontier.fewest_registers
    yield f"Fewest vector registers: {solution_text(fewest)} ({proof_text(fewest)})."
    yield from filter(None, [allowance_text(fewest, "registers")])
    steps = _telling(result.steps, result.limits.get("vector"))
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
            f"<- {_name(marks[limit])}" if limit in marks else "",
        ]
        for limit, solution in sorted(solutions.items())
    ]
    yield Table(["registers", "cycles", "status", "MFMA use", "occupancy"], rows, "rrlrl")
    yield from map(_verdict, steps)
    shown = [solution for solution in solutions.values() if solution.value is not None]
    if freedoms := [each for each in get_args(Freedom) if any(each in one.allows_for for one in shown)]:
        yield f"The bounds on cycles also hold if {freedoms_text(freedoms)}."
    yield from live_values(result)


def _telling(steps: Sequence[WaveStep], own_limit: int | None) -> list[WaveStep]:
    """From the last step that cannot fit to the first that is as fast as any, and the region's own limit."""
    impossible = [step.limit for step in steps if step.solution.status == "infeasible"]
    enough = [step.limit for step in steps if step.solution.value and step.solution.value == steps[-1].solution.value]
    low, high = max(impossible, default=0), min(enough, default=float("inf"))
    return [step for step in steps if low <= step.limit <= high or step.limit == own_limit]


def _name(step: WaveStep) -> str:
    return "the limit" if step.waves is None else counted(step.waves, "wave")


def _verdict(step: WaveStep) -> str:
    solution = step.solution
    subject = f"{_name(step).capitalize()} ({step.limit} registers)"
    made = step.compiled
    if solution.value is None and made and made.waves == step.waves and not made.spill_bytes:
        return (
            f"{subject}: fits, since the compiled code does, though no order of the region as it stands was found to."
        )
    if solution.status == "infeasible":
        return f"{subject}: cannot fit, because {no_fit_text(solution)}."
    if solution.no_order_fits:
        return f"{subject}: no order fits as the code stands, but one may if {freedoms_text(solution.allows_for)}."
    if solution.value is None:
        return f"{subject}: no order that fits was found in time, nor a proof that there is none."
    cost = "at no cost" if step.cost == (0, 0) else f"which is {gap_text(step.cost)} more than with registers to spare"
    conditions = " and".join(f" if {freedoms_text([each])}" for each in step.needs)
    return f"{subject}: fits in {solution.value} cycles, {cost}{conditions and ','}{conditions}."
