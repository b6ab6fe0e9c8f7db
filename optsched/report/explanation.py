"""An explanation in words, and as JSON."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import structs

from optsched.analysis.description import describe_region
from optsched.analysis.explain.explanation import Explanation
from optsched.analysis.results import Results
from optsched.core.final import Final
from optsched.core.region import Region
from optsched.formats.files import suffix_of
from optsched.formats.json_text import json_text
from optsched.inputs.folders import IR_SUFFIXES
from optsched.report.cells import allowance_text, counted
from optsched.report.final import as_it_runs
from optsched.report.findings import place_of, turning_sentences, verdict, why_not_lower
from optsched.report.hints import (
    advice_blocks,
    advice_fields,
    advice_verdict,
    group_blocks,
    groups_verdict,
    lines_to_paste,
)
from optsched.report.layout import Block, Heading, Table, Verbatim, terminal
from optsched.report.listing import listing_lines
from optsched.report.names import short_name
from optsched.report.region_words import accuracy_lines, facts, rematerialised
from optsched.report.what_would_help import largest_prices, price_blocks, reorder_or_pipeline
from optsched.timing.stalls import StallKind, extra_stalls, stall_kind

FORMAT = "optsched-explanation/1"
_COSTLIEST = 3


def kind_text(kind: StallKind) -> str:
    return " from ".join(filter(None, kind))


def costliest(explanation: Explanation) -> Iterator[str]:
    """The kinds of stall on which the strategy spends most beyond what the best schedule does."""
    region, own, best = explanation.region, explanation.strategy, explanation.best
    if explanation.objective != "cycles" or best is None or own.schedule.cycles <= best.schedule.cycles:
        return

    for kind, cycles in extra_stalls(region, own.stalls, best.stalls)[:_COSTLIEST]:
        longest = max((each for each in own.stalls if stall_kind(region, each) == kind), key=lambda each: each.cycles)
        held = longest.waiting
        place = "at the end" if held is None else f"holding up {place_of(region, held)} {region.instructions[held].op}"
        lost = f"{counted(cycles, 'more cycle')} on {kind_text(kind)}"
        yield f"It spends {lost}. The longest such stall takes {longest.cycles}, {place}."


def explanation_text(explanation: Explanation, width: int | None = None, details: bool = False) -> str:
    """`details` adds the other tables and the listing, whose lines `width` cuts short for a terminal."""
    region = explanation.region
    described = describe_region(region, "")
    blocks: list[Block] = [Heading(short_name(region.name)), verdict(explanation)]
    blocks += as_it_runs(described.final, is_loop=described.is_in_loop) if described.final else ()
    blocks += conclusions(explanation, described.final)
    blocks += [Verbatim(""), *facts(described), *rematerialised(described)]
    blocks += [_causes_table(explanation), *costliest(explanation)]

    pick = list(turning_sentences(explanation))
    blocks += [Heading("The pick that loses it"), *pick] if pick else []
    if details or not pick:
        why = why_not_lower(region, explanation.solution, explanation.objective)
        blocks += [Heading("Why it cannot be lower"), *why]
    elif allowance := allowance_text(explanation.solution, explanation.objective):
        blocks += [Heading("What the bound allows for"), allowance]
    for title, section in sections(explanation, details).items():
        blocks += [Heading(title), *section]
    if details:
        lines = (line[:width].rstrip() for line in listing_lines(explanation))
        blocks += [Heading("Listing"), Verbatim("\n".join(lines))]

    blocks += [Heading("Notes"), *accuracy_lines(Results(regions=(described,))), *_where_lines_are(region)]
    blocks += [] if details else ["--details shows more, and lists the two schedules side by side."]
    return terminal(blocks)


def _causes_table(explanation: Explanation) -> Table:
    """Of the causes on which either schedule spends a cycle."""
    accounts = [each for each in (explanation.strategy, explanation.best) if each]
    totals = [each.causes | {"total": each.schedule.cycles} for each in accounts]
    rows = []
    for cause in totals[0]:
        own, *best = (each[cause] for each in totals)
        if own or any(best) or cause == "total":
            rows.append([cause, own, *best, *(f"{own - each:+}" for each in best)])
    headers = ["cause", *(each.name for each in accounts), *["difference"] * (explanation.best is not None)]
    return Table(headers, rows, "l".ljust(len(headers), "r"))


def _where_lines_are(region: Region) -> Iterator[str]:
    """Whoever gave LLVM IR has never seen the MIR whose lines the report names."""
    if suffix_of(Path(region.origin.file or "")) in IR_SUFFIXES:
        yield "A place such as L120 is a line of the MIR, from `llc -O3 -stop-before=machine-scheduler`."
        if not any(each.source for each in region.instructions):
            yield "The IR has no source lines: compile it with -gline-tables-only to see them."


def conclusions(explanation: Explanation, final: Final | None) -> Iterator[str]:
    """What to do about it, in a few lines. `final` is the compiled loop."""
    yield from reorder_or_pipeline(explanation, final)
    if explanation.groups:
        yield groups_verdict(explanation.region, explanation.groups)
    if explanation.hints:
        yield advice_verdict(explanation.hints)


def sections(explanation: Explanation, details: bool = True) -> dict[str, list[Block]]:
    """What is behind the conclusions, by title. Without `details` none has a table."""
    region, groups, advice = explanation.region, explanation.groups, explanation.hints
    found: dict[str, Iterable[Block]] = {
        "What would help": price_blocks(explanation) if details else largest_prices(explanation),
        "Its groups, asked for and achieved": group_blocks(region, groups) if groups else (),
        "Hints": (advice_blocks if details else lines_to_paste)(region, advice) if advice else (),
    }
    shown = {title: [x for x in blocks if details or not isinstance(x, Table)] for title, blocks in found.items()}
    return {title: blocks for title, blocks in shown.items() if blocks}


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
