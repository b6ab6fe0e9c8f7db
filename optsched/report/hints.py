"""A region's `sched_group_barrier`s, and the ones that would serve it better, for the terminal and the page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from optsched.analysis.hints.advice import LEAST_GAIN, Advice
from optsched.analysis.hints.groups import COMPILED, Asked, GroupReport, Pipeline
from optsched.analysis.hints.obeying import Obeying
from optsched.core.final import doubt, slowdown
from optsched.core.llvm_view import REQUESTS, Group
from optsched.core.region import Edge, Region
from optsched.formats.json_text import json_text
from optsched.program.mir.hints import Kind
from optsched.report.cells import counted, cycles_text, percent, some
from optsched.report.final import speed_text
from optsched.report.findings import label, located, place_of
from optsched.report.layout import Block, Heading, Table, Verbatim, terminal
from optsched.report.names import short_name
from optsched.report.what_would_help import cycles_range, proof_word, range_text

FORMAT = "optsched-hints/1"
MOST_ROWS = 10
MOST_REPEATS = 14  # in one line
_LONGEST_REPEAT = 12  # groups

_NAMES = {
    Kind.ALU: "ALU",
    Kind.VALU: "VALU",
    Kind.SALU: "SALU",
    Kind.MATRIX: "MFMA",
    Kind.VMEM: "VMEM",
    Kind.VMEM_READ: "VMEM read",
    Kind.VMEM_WRITE: "VMEM write",
    Kind.DS: "LDS",
    Kind.DS_READ: "LDS read",
    Kind.DS_WRITE: "LDS write",
    Kind.TRANS: "TRANS",
    Kind.DMA: "load to LDS",
}


class Repeat(NamedTuple):
    groups: Sequence[Group]
    times: int


def folded(groups: Sequence[Group]) -> Iterator[Repeat]:
    """At each place, the repetition that saves most lines."""
    start = 0
    while start < len(groups):
        best = Repeat(groups[start : start + 1], 1)
        for length in range(1, _LONGEST_REPEAT + 1):
            unit, times = groups[start : start + length], 1
            while groups[start + times * length : start + (times + 1) * length] == unit:
                times += 1
            if length * (times - 1) > max(3, len(best.groups) * (best.times - 1)):
                best = Repeat(unit, times)
        yield best
        start += len(best.groups) * best.times


def hip_lines(groups: Sequence[Group]) -> Iterator[str]:
    def call(group: Group) -> str:
        arguments = f"{group.mask:#05x}, {group.size}, {group.pipeline}"
        return f"__builtin_amdgcn_sched_group_barrier({arguments});  // {_mask_text(group.mask)}"

    for unit, times in folded(groups):
        if times == 1:
            yield from map(call, unit)
        else:
            yield from ("#pragma unroll", f"for (int group = 0; group < {times}; group++) {{")
            yield from (f"  {call(each)}" for each in unit)
            yield "}"


def _mask_text(mask: int) -> str:
    return " or ".join(name for bit, name in _NAMES.items() if mask & bit) or "of no kind"


def _group_text(group: Group | Asked) -> str:
    return f"{group.size} {_mask_text(group.mask)}"


def _sequence_text(groups: Sequence[Group]) -> str:
    def text(unit: Sequence[Group], times: int) -> str:
        listed = ", ".join(map(_group_text, unit))
        return listed if times == 1 else f"{times} x ({listed})"

    parts = [text(*each) for each in folded(groups)]
    return ", ".join(parts[:MOST_REPEATS]) + ", and so on" * (len(parts) > MOST_REPEATS) or "none"


def groups_verdict(region: Region, report: GroupReport) -> str:
    if report.conflict:
        return f"Its sched_group_barrier groups cannot be met: {_conflict_text(region, report)}."
    if report.obeying is None:
        return "No order was found that meets its sched_group_barrier groups, nor a proof that none does."
    missed = COMPILED in report.pipelines[0].runs and COMPILED not in report.met_by
    said = "Its sched_group_barrier groups can be met" + ", but the compiled loop does not meet them" * missed
    return f"{said}. {_cost_text(report.obeying)}"


def _conflict_text(region: Region, report: GroupReport) -> str:
    assert report.conflict
    sync_id = {each.barrier: pipeline.id for pipeline in report.pipelines for each in pipeline.groups}
    involved = [each for x in report.pipelines for each in x.groups if each.barrier in report.conflict.groups]
    if len(involved) == 2 and len({sync_id[each.barrier] for each in involved}) == 1:
        first, second = (f"{_group_text(each)} at {label(region, each.barrier)}" for each in involved)
        return f"the {first} would need some of the {second}, which they are asked to precede"
    return f"{len(involved)} of them conflict with {counted(len(report.conflict.dependences), 'dependence')}"


def _cost_text(obeying: Obeying) -> str:
    if obeying.lower_bound is None or obeying.cycles is None:
        outcome = "fits the limits (proved)" if obeying.lower_bound is None else "was found within the limits"
        return f"No order that obeys them {outcome}."
    takes = f"the best order that does takes {range_text(obeying.lower_bound, obeying.cycles)}"
    if (cost := obeying.cost) is None:
        return f"Obeying them is possible: {takes}."
    amount = cycles_range(cost) if cost.at_most else "nothing"
    return f"Obeying them costs one wave {amount} ({proof_word(cost)}): {takes}."


def group_blocks(region: Region, report: GroupReport) -> Iterator[Block]:
    for pipeline in report.pipelines:
        if len(report.pipelines) > 1:
            yield f"Sync ID {pipeline.id}:"
        yield from _pipeline_blocks(region, pipeline)
    if conflict := report.conflict:
        groups = {each.barrier: each for pipeline in report.pipelines for each in pipeline.groups}
        named = [f"{_group_text(groups[index])} at {place_of(region, index)}" for index in conflict.groups]
        title = "The smallest conflict" + " found in time" * (not conflict.fewest_groups)
        through = counted(len(conflict.dependences), "dependence") + " (fewer may do)" * (
            not conflict.fewest_dependences
        )
        yield f"{title} is between the groups {some(named, most=MOST_ROWS)}, through {through}:"
        yield from _dependence_lines(region, conflict.dependences)


def _dependence_lines(region: Region, edges: Sequence[Edge]) -> Iterator[str]:
    """Of many, one stands for all between the same two opcodes."""
    alike: dict[object, list[Edge]] = {}
    for edge in edges:
        opcodes = region.instructions[edge.before].op, region.instructions[edge.after].op, edge.kind
        alike.setdefault(opcodes if len(edges) > MOST_ROWS else edge, []).append(edge)
    commonest = sorted(alike.values(), key=len, reverse=True)[:MOST_ROWS]
    for (before, after, kind, _), *others in sorted(commonest):  # in source order, so that a chain reads as one
        verb = "reads the result of" if kind == "data" else "must follow"
        more = f", and {len(others)} more like it" * bool(others)
        yield f"- {located(region, after)} {verb} {located(region, before)}{more}"


def _pipeline_blocks(region: Region, pipeline: Pipeline) -> Iterator[Block]:
    asked = [Group(each.mask, each.size, pipeline.id) for each in pipeline.groups]
    yield f"Asked for: {_sequence_text(asked)}."
    for name, runs in pipeline.runs.items():
        yield f"In {name}: {'just as asked' if runs == asked else _sequence_text(runs)}."
    groups, names = pipeline.groups, list(pipeline.runs)
    # Of many groups, those that the compiler's own orders leave short say most.
    short = [each for each in groups if each.achieved[COMPILED if COMPILED in names else names[0]] < each.size]
    shown = groups if len(groups) <= MOST_ROWS else short[:MOST_ROWS]
    rows = [[place_of(region, x.barrier), _mask_text(x.mask), x.size, x.available, *x.achieved.values()] for x in shown]
    totals = [sum(each.achieved[name] for each in groups) for name in names]
    rows.append([f"all {len(groups)}", "", sum(x.size for x in groups), sum(x.available for x in groups), *totals])
    yield Table(["group", "kind", "asked", "available", *names], rows, "llrr" + "r" * len(names))


def advice_verdict(advice: Advice) -> str:
    if advice.groups is None or advice.stock is None or advice.hinted is None or advice.gain is None:
        more = "" if advice.complete else " A longer --time-limit would try more patterns."
        if advice.stock and advice.without_own and (slowdown(advice.stock, advice.without_own) or 0) < -LEAST_GAIN:
            more += " Its own hints do harm: it is faster with none."
        return f"No sched_group_barrier lines are advised: {advice.withheld.rstrip('.')}.{more}"
    unsure = ", which is within the model's error" * bool(doubt(advice.gain, advice.hinted))
    faster, stock, hinted = f"{percent(advice.gain)} faster{unsure}", advice.stock, advice.hinted
    cycles = f"{cycles_text(hinted.cycles or 0)} cycles in place of {cycles_text(stock.cycles or 0)}"
    waves = f", with {counted(hinted.waves, 'wave')} in place of {stock.waves}" * (hinted.waves != stock.waves)
    return f"The sched_group_barrier lines below make the compiled loop {faster}: {cycles}{waves}."


def advice_blocks(region: Region, advice: Advice) -> Iterator[Block]:
    if advice.stock is None or not (advice.tried or advice.without_own):
        return
    builds = {"as it stands": advice.stock, "with no hints": advice.without_own, "with these lines": advice.hinted}
    rows = [
        [name, cycles_text(x.cycles or 0), x.waves, x.registers, x.spill_bytes, speed_text(advice.stock, x)]
        for name, x in builds.items()
        if x
    ]
    yield f"{counted(advice.tried, 'pattern')} compiled by {advice.stock.maker}, and timed on a whole CU."
    yield Table(["compiled", "cycles", "waves", "registers", "spill bytes", "throughput"], rows, "lrrrrr")
    yield from lines_to_paste(region, advice)


def lines_to_paste(region: Region, advice: Advice) -> Iterator[Block]:
    if advice.groups:
        yield _where_to_paste(region)
        yield Verbatim("\n".join(["", *hip_lines(advice.groups), ""]))
        if advice.unsunk:
            yield (
                f"clang seems to have moved {counted(advice.unsunk, 'prefetching load')} from the loop's end to its "
                "top. Any hint prevents that, and these figures allow for it. To confirm, run this on the new IR."
            )
        elif advice.without_own is None and any(timing.slot == "vmem" for timing in region.timings):
            yield "A loop's first hint can change where clang puts its loads. To confirm, run this on the new IR."


def _where_to_paste(region: Region) -> str:
    own = any(each.op in REQUESTS for each in region.instructions)
    instead = ", in place of its sched_group_barrier and iglp_opt calls" * own
    if region.loop:
        return f"Paste them at the end of the loop's body{instead}:"
    sources = [each.source for each in region.instructions if each.source and each.op not in REQUESTS]
    after = f", whose last instruction comes from {sources[-1]}" if sources else ""
    return f"Paste them at the end of this region{after}, before the branch, sched_barrier(0) or s_setprio{instead}:"


def advice_text(region: Region, advice: Advice) -> str:
    accuracy = [advice.stock.accuracy] if advice.stock and advice.tried else []
    return terminal(
        [Heading(short_name(region.name)), advice_verdict(advice), *accuracy, *advice_blocks(region, advice)]
    )


def advice_fields(advice: Advice) -> dict[str, object]:
    return structs.asdict(advice) | {"lines": list(hip_lines(advice.groups or ()))}


def advice_json(region: Region, advice: Advice) -> str:
    return json_text({"format": FORMAT, "name": region.name, **advice_fields(advice)}, expand=2)
