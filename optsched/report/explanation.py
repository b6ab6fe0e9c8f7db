"""An explanation in words, as a listing for a terminal, and as JSON."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec import structs

from optsched.analysis.description import describe_region
from optsched.analysis.explain.explanation import Account, Explanation
from optsched.analysis.results import Results
from optsched.core.final import Final
from optsched.core.pressure import pressure_curve
from optsched.core.region import Region
from optsched.formats.json_text import json_text
from optsched.report.cells import counted
from optsched.report.final import as_it_runs
from optsched.report.findings import label, located, turning_sentences, verdict, why_not_lower
from optsched.report.hints import advice_blocks, advice_fields, advice_verdict, group_blocks, groups_verdict
from optsched.report.layout import Block, Heading, Table, Verbatim, terminal
from optsched.report.region_words import accuracy_lines, region_header
from optsched.report.text import printable
from optsched.report.what_would_help import price_blocks, reorder_or_pipeline
from optsched.timing.causes import Cause
from optsched.timing.stalls import Stall, StallKind, extra_stalls, stall_kind

FORMAT = "optsched-explanation/1"
_COSTLIEST = 3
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


def kind_text(kind: StallKind) -> str:
    return " from ".join(filter(None, kind))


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


def costliest(explanation: Explanation) -> Iterator[str]:
    """The kinds of stall on which the strategy spends most beyond what the best schedule does."""
    region, own, best = explanation.region, explanation.strategy, explanation.best
    if explanation.objective != "cycles" or best is None or own.schedule.cycles <= best.schedule.cycles:
        return

    for kind, cycles in extra_stalls(region, own.stalls, best.stalls)[:_COSTLIEST]:
        longest = max((each for each in own.stalls if stall_kind(region, each) == kind), key=lambda each: each.cycles)
        place = "at the end" if longest.waiting is None else f"holding up {located(region, longest.waiting)}"
        yield f"+{cycles} {kind_text(kind)}. The longest is {longest.cycles}, {place}"


def explanation_text(explanation: Explanation, width: int | None = None, details: bool = False) -> str:
    """`details` adds the listing, whose lines `width` cuts short for a terminal."""
    region, own, best = explanation.region, explanation.strategy, explanation.best
    described = describe_region(region, "")
    heading, *facts = region_header(described)
    blocks: list[Block] = [heading, verdict(explanation)]
    blocks += as_it_runs(described.final, is_loop=described.is_in_loop) if described.final else ()
    blocks += conclusions(explanation, described.final)
    blocks += [Verbatim(""), *facts, *accuracy_lines(Results(regions=(described,)))]
    if details:
        blocks += [Heading("Listing"), Verbatim("\n".join(line[:width].rstrip() for line in _lines(explanation)))]

    blocks.append(Heading("Where the cycles go"))
    totals = [each.causes | {"total": each.schedule.cycles} for each in (own, best) if each]
    rows = [[cause, *(each[cause] for each in totals)] for cause in totals[0]]
    if best:
        rows = [[*row, f"{totals[0][cause] - totals[1][cause]:+}"] for row, cause in zip(rows, totals[0], strict=True)]
    headers = ["cause", own.name, *([best.name, "difference"] if best else [])]
    blocks.append(Table(headers, rows, "lrrr"[: len(headers)]))
    blocks += costliest(explanation)

    blocks += [Heading("Why it cannot be lower"), *why_not_lower(region, explanation.solution, explanation.objective)]
    if sentences := list(turning_sentences(explanation)):
        blocks += [Heading("The pick that loses it"), *sentences]
    for title, section in sections(explanation).items():
        blocks += [Heading(title), *section]
    if not details:
        blocks += [Verbatim(""), "--details lists the two schedules side by side."]
    return terminal(blocks)


def conclusions(explanation: Explanation, final: Final | None) -> Iterator[str]:
    """What to do about it, in a few lines. `final` is the compiled loop."""
    yield from reorder_or_pipeline(explanation, final)
    if explanation.groups:
        yield groups_verdict(explanation.region, explanation.groups)
    if explanation.hints:
        yield advice_verdict(explanation.hints)


def sections(explanation: Explanation) -> dict[str, list[Block]]:
    """The figures behind the conclusions, by title."""
    region, groups, advice = explanation.region, explanation.groups, explanation.hints
    found = {
        "What would help": list(price_blocks(explanation)),
        "Its groups, asked for and achieved": list(group_blocks(region, groups)) if groups else [],
        "Hints": list(advice_blocks(region, advice)) if advice else [],
    }
    return {title: blocks for title, blocks in found.items() if blocks}


def _lines(explanation: Explanation) -> Iterator[str]:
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


def explanation_json(explanation: Explanation) -> str:
    region, turn = explanation.region, explanation.turning_point
    document = {"format": FORMAT, "name": region.name, "mode": region.mode, "machine": region.machine}
    fields = structs.asdict(explanation)
    del fields["region"]
    return json_text(
        {
            **document,
            "limits": region.limits,
            **fields,
            "turning_point": turn and {key: value for key, value in structs.asdict(turn).items() if key != "witness"},
            "hints": explanation.hints and advice_fields(explanation.hints),
            "instructions": [
                {"text": each.text or each.op, "line": each.line, "source": each.source} for each in region.instructions
            ],
        },
        expand=3,
    )
