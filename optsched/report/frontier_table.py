"""What the report of `frontier` says."""

from collections.abc import Iterator, Sequence
from typing import get_args

from optsched.analysis.results import RegionResult, WaveStep
from optsched.core.region import Freedom
from optsched.core.schedule import Frontier
from optsched.report.cells import (
    allowance_text,
    counted,
    freedoms_text,
    gap_text,
    no_fit_text,
    percent,
    proof_text,
    solution_text,
)
from optsched.report.gap_table import live_values, region_header
from optsched.report.layout import Block, Table


def frontier_blocks(result: RegionResult, frontier: Frontier) -> Iterator[Block]:
    yield from region_header(result)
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
    if solution.status == "infeasible":
        return f"{subject}: cannot fit, because {no_fit_text(solution)}."
    if solution.no_order_fits:
        return f"{subject}: no order fits as the code stands, but one may if {freedoms_text(solution.allows_for)}."
    if solution.value is None:
        return f"{subject}: no order that fits was found in time, nor a proof that there is none."
    cost = "at no cost" if step.cost == (0, 0) else f"which is {gap_text(step.cost)} more than with registers to spare"
    conditions = " and".join(f" if {freedoms_text([each])}" for each in step.needs)
    return f"{subject}: fits in {solution.value} cycles, {cost}{conditions and ','}{conditions}."
