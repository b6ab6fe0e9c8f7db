"""A strategy's schedule beside the best, cycle by cycle."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from optsched.analysis.explain.explanation import Account, Explanation
from optsched.core.pressure import pressure_curve
from optsched.core.region import Region
from optsched.report.cells import counted
from optsched.report.findings import label
from optsched.report.text import printable
from optsched.timing.causes import Cause
from optsched.timing.stalls import Stall

_OPCODE_WIDTH = 28


class Cell(NamedTuple):
    """An instruction, a stall or a loop's branch in a listing."""

    instruction: int | None
    cause: Cause | None
    text: str
    registers: int | None = None


class Row(NamedTuple):
    cycle: int
    strategy: Cell | None
    best: Cell | None


def stall_text(stall: Stall) -> str:
    what = {"unit busy": f" ({stall.detail})", "window closed": f" to {stall.detail}"}.get(stall.cause, "")
    return f"{counted(stall.cycles, 'cycle')}: {stall.cause}{what}"


def listing(explanation: Explanation) -> Iterator[Row]:
    """The two schedules side by side, cycle by cycle."""
    region = explanation.region
    left, right = (_cells(region, each) if each else {} for each in (explanation.strategy, explanation.best))
    for cycle in sorted(left.keys() | right.keys()):
        for pair in zip_longest(left.get(cycle, ()), right.get(cycle, ())):
            yield Row(cycle, *pair)


def _cells(region: Region, account: Account) -> dict[int, list[Cell]]:
    cells: dict[int, list[Cell]] = {}
    order, issue = account.schedule.order, account.schedule.issue
    for index, live in zip(order, pressure_curve(region, order)["vector"][1:], strict=True):
        instruction = region.instructions[index]
        cells.setdefault(issue[index], []).append(Cell(index, None, instruction.text or instruction.op, live))
    for stall in account.stalls:
        text = stall_text(stall)
        if stall.blocker is not None:
            text += f", from {label(region, stall.blocker)} {region.instructions[stall.blocker].op}"
            text += " of an earlier iteration" * stall.carried
        if stall.waiting is not None:
            text += f", holding up {label(region, stall.waiting)}"
        cells.setdefault(stall.start, []).append(Cell(None, stall.cause, text))
    if region.loop and region.loop.branch:
        text = f"{counted(region.loop.branch, 'cycle')}: the branch"
        end = max((cycle + timing.issue for cycle, timing in zip(issue, region.timings, strict=True)), default=0)
        cells.setdefault(end, []).append(Cell(None, None, text))
    return cells


def listing_lines(explanation: Explanation) -> Iterator[str]:
    """The strategy comes last on each line, where its instructions can be shown whole."""
    region, turn = explanation.region, explanation.turning_point
    labels = max((len(label(region, index)) for index in range(region.size)), default=0)
    sources = max((len(each.source) for each in region.instructions), default=0)
    left = labels + 1 + _OPCODE_WIDTH
    best = explanation.best.name if explanation.best else "(no schedule)"
    yield printable(f"cycle  {best:{left}} | regs  {explanation.strategy.name}")
    for cycle, own, other in listing(explanation):
        beside = mine = ""
        if other and other.instruction is not None:
            beside = f"{label(region, other.instruction):{labels}} {region.instructions[other.instruction].op}"
        elif other:
            beside = f". {other.text.partition(',')[0]}"
        if own and own.instruction is not None:
            source = f"{region.instructions[own.instruction].source:{sources}} " if sources else ""
            mark = ">" if turn and turn.instruction == own.instruction else " "
            registers = own.registers if region.values else ""
            mine = f"{registers:4} {mark}{label(region, own.instruction):{labels}} {source}{own.text}"
        elif own:
            mine = f"      . {own.text}"
        yield f"{cycle:5}  {printable(beside):{left}.{left}} | {printable(mine)}"
