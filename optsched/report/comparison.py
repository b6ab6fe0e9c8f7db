"""A comparison for a terminal, as Markdown for a pull request, or as JSON."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from math import isclose
from typing import Literal

from optsched.analysis.compare.change import Change, Harm
from optsched.analysis.compare.comparison import Comparison
from optsched.core.final import Doubt, doubt
from optsched.formats.json_text import json_text
from optsched.formats.symbols import with_demangled
from optsched.report.cells import counted, cycles_text, gap_text, signed, some
from optsched.report.final import DOUBT, DOUBT_LEGEND
from optsched.report.layout import Block, Heading, Table, markdown, terminal
from optsched.report.names import kernel_of, short_names
from optsched.report.totals import chance_text, gaps_text, interval_text, totals_table

ComparisonFormat = Literal["table", "markdown", "json"]
_MOST_ROWS = 100  # in each table: a pull request's comment holds 65,536 characters
_FEWEST_ROWS = 10  # of faults, of slowdowns and of improvements, in the short report
_MOST_NAMES = 10
_SAME_WORK = 0.02  # of the matrix unit's cycles, which come from rounded figures
_FEW = 10  # loops; with no more, those that did not change are listed too
_LLVM_HAS = ("default", "min-reg", "coexec")  # the strategies that a real compiler can run to the end
_NO_LOOP = "No loop was found in both sides' compiled code: these cycles are one wave's, before register allocation."
_ONLY_ORDERS = "These orders were not compiled: the cycles are one wave's, before register allocation."
_DOUBTS: dict[Doubt, str] = {"noise": "model's noise", "model error": "model's error"}
_RELIEFS: dict[Harm, str] = {
    "compiler failed": "was a failure",
    "no order": "was no order",
    "new spill": "fewer spills",
    "lost wave": "more waves",
    "over limit": "was over limit",
}


def render_comparison(compared: Comparison, format: ComparisonFormat = "table", details: bool = False) -> str:
    """Markdown always has the details."""
    if format == "json":
        return json_text(compared, expand=2)
    return (markdown if format == "markdown" else terminal)(_blocks(compared, details or format == "markdown"))


def change_text(change: Change) -> str:
    figure = DOUBT * bool(change.within) + signed(change.change)
    if change.harm is None:
        return figure + " on one wave" * (change.level == "code" and change.a.as_written)
    if (made := change.b.compiled) and made.final and made.final.cannot_launch:
        return "cannot launch"
    words = change.harm if change.verdict == "broken" else _RELIEFS[change.harm]
    return words if change.change is None else f"{words}, {figure}"


def refusals(compared: Comparison, percent: float) -> Iterator[str]:
    """Why a gate at `percent` does not let B through."""
    failing = compared.failing(percent)
    if slower := [each for each in failing if each.verdict != "broken"]:
        names = [
            each.region + f" (within the {_DOUBTS[each.within]})" if each.within else each.region for each in slower
        ]
        yield f"{counted(len(slower), 'regression')} above {percent:g}%: {some(names)}"
    broken = (each for each in failing if each.verdict == "broken" and not each.b.error)
    yield from islice(map(_harm_text, broken), _MOST_NAMES)
    if compared.only_in_a:
        yield f"{compared.b} lacks {some(compared.only_in_a)}"
    yield from compared.incomplete[:_MOST_NAMES]


def _place(change: Change) -> str:
    return " on ".join(filter(None, (change.strategy, change.region)))


def _harm_text(change: Change) -> str:
    place = _place(change)
    a, b = change.a.compiled, change.b.compiled
    if change.harm == "lost wave":
        if a and b and a.waves == b.waves:
            return f"{place}: the waves on a CU fall from {a.cu_waves} to {b.cu_waves}"
        before, after = (a.waves, b.waves) if a and b else (change.a.waves, change.b.waves)
        return f"{place}: occupancy falls from {before} to {after}"
    if change.harm == "new spill" and a and b and b.spill_bytes > a.spill_bytes:
        return f"{place}: spills grow from {a.spill_bytes} to {b.spill_bytes} bytes of scratch memory"
    if change.harm == "new spill":
        return f"{place}: more registers are spilled"
    return f"{place}: {change.b.fault or change.harm}"


def summary(compared: Comparison) -> Iterator[str]:
    return map(with_demangled, _findings(compared))


def _findings(compared: Comparison) -> Iterator[str]:
    loops = compared.by_loop
    verdicts = Counter(each.verdict for each in loops)
    worse, better = verdicts["worse"] + verdicts["broken"], verdicts["better"] + verdicts["mended"]
    on_cu = [each for each in loops if each.level == "cu"]
    subject = "Compiled, on a whole CU" if len(on_cu) == len(loops) else compared.objective.capitalize()
    yield f"{subject}: {worse} worse, {better} better, {verdicts['same']} the same.{_mean_text(compared, on_cu)}"
    overall = compared.totals["all"]
    if len(loops) > 1 and overall.change and any(each.change for each in loops):
        yield chance_text(overall.change)
    if len(loops) > 1 and overall.gaps and not compared.other_mir:
        yield gaps_text(overall.gaps, overall.with_gaps)
    if faster := sum(x.verdict == "broken" and x.within != "noise" and (x.change or 0) < 0 for x in on_cu):
        yield f"Of those that are worse, {faster} gain{'s' * (faster == 1)} time in spite of a lost wave or a spill."
    yield from _kernel_counts(compared)
    if hidden := _hidden_regressions(compared):
        yield f"Worse by themselves, in loops that are not: {some(hidden)}."
    if unlike := [each.region for each in on_cu if _does_other_work(each)]:
        yield (
            f"An iteration does OTHER MATRIX WORK in: {some(unlike)}. The change is for as many iterations, so if the "
            "tile or the unrolling differs, use `optsched rank`."
        )
    if on_cu and len(on_cu) < len(loops):
        yield f"{len(on_cu)} of the {len(loops)} are judged by their compiled code on a whole CU."
    if len(loops) > 1 and (unsure := sum(each.within == "model error" for each in loops)):
        yield f"{unsure} of the changes {'is' if unsure == 1 else 'are'} within the model's error."
    if noisy := sum(each.within == "noise" and each.verdict == "same" for each in loops):
        yield f"Of those that are the same, {noisy} differ{'s' * (noisy == 1)} within the model's noise."
    if vain := [each.order_change for each in on_cu if each.verdict == "same" and each.order_change]:
        extent = signed(vain[0]) if len(vain) == 1 else f"{signed(min(vain))} to {signed(max(vain))}"
        yield f"In {len(vain)} the order changes, by {extent}, but that does not survive compilation."
    for side, scores in ((compared.a, [each.a for each in loops]), (compared.b, [each.b for each in loops])):
        finals = (score.compiled.final if score.compiled else None for score in scores)
        if stuck := [each.region for each, final in zip(loops, finals, strict=True) if final and final.cannot_launch]:
            yield f"CANNOT LAUNCH with {side}: {some(list(dict.fromkeys(stuck)))}."
    if differing := [each.region for each in compared.changes if not each.same_problem]:
        yield f"The instructions, the machine or the limits differ too in: {some(differing)}."
    for side, names in ((compared.a, compared.only_in_a), (compared.b, compared.only_in_b)):
        if names:
            yield f"Not compared, as only {side} has them: {some(names)}."
    if compared.incomplete:
        yield f"The comparison is incomplete: {some(compared.incomplete, '; ').rstrip('.')}."


def _hidden_regressions(compared: Comparison) -> list[str]:
    """The regions that have no row to show their loss, though the gate may refuse them."""
    rows = {(each.loop, each.strategy) for each in compared.by_loop if each.verdict in ("broken", "worse")}
    losses = (each for each in compared.failing(0) if each.level == "order" and (each.loop, each.strategy) not in rows)
    return [f"{_place(each)} ({change_text(each)})" for each in losses]


def _kernel_counts(compared: Comparison) -> Iterator[str]:
    left_out = {"neither side compiles": compared.neither_compiles, "only B compiles": compared.only_b_compiles}
    if compared.kernels > 1 or any(left_out.values()):
        has_several = len({kernel_of(each.region) for each in compared.by_loop}) > compared.kernels  # in one input
        inputs = counted(compared.kernels, "file" if has_several else "kernel")
        yield f"Compared: {counted(len(compared.by_loop), 'loop')} of {inputs}."
    for why, names in left_out.items():
        if names:
            yield f"Left out, as {why} them: {counted(len(names), 'kernel')} of the corpus ({some(names, most=3)})."
    if compared.other_mir:
        yield (
            f"In {counted(compared.other_mir, 'kernel')} the code differs before the scheduler. There each side's "
            "order, and its gap, are of its own MIR. One may have been solved for longer, so compare the cycles."
        )


def _does_other_work(change: Change) -> bool:
    finals = [side.compiled.final for side in (change.a, change.b) if side.compiled and side.compiled.final]
    before, after = ((each.mfma_use or 0) / each.throughput for each in finals)
    return not isclose(before, after, rel_tol=_SAME_WORK)


def _mean_text(compared: Comparison, on_cu: Sequence[Change]) -> str:
    if not (mean := compared.mean_change):
        return ""
    final = on_cu[0].b.compiled.final if on_cu and on_cu[0].b.compiled else None
    within = doubt(mean, final) if final else None
    estimate = compared.totals["all"].change
    interval = f" (95% interval: {interval_text(estimate)})" if estimate and estimate.interval else ""
    doubted = f", within the {_DOUBTS[within]}" if within else ""
    return f" The geometric mean changes by {signed(mean)}{interval}{doubted}."


def accuracy_lines(compared: Comparison) -> list[str]:
    if any(each.level != "order" for each in compared.changes):
        return list(compared.accuracy)
    if any(each.a.compiled and each.b.compiled for each in compared.changes):
        return [_NO_LOOP, *compared.accuracy]
    twins = [f"llvm-{name}" for name in (compared.a, compared.b) if name in _LLVM_HAS]
    advice = f" With an LLVM, `compare {' '.join(twins)}` on MIR or IR judges the compiled code." * (len(twins) == 2)
    return [_ONLY_ORDERS + advice, *compared.accuracy]


def totals_of(compared: Comparison) -> Table | None:
    """Only where there are too many loops to take in one by one."""
    loops = compared.by_loop
    return totals_table(compared.totals, any(each.level == "cu" for each in loops)) if len(loops) > _FEW else None


def _blocks(compared: Comparison, details: bool) -> Iterator[Block]:
    yield Heading(f"From {compared.a} (A) to {compared.b} (B)")
    yield from summary(compared)
    loops = compared.by_loop
    short = short_names(each.region for each in loops)
    groups = {
        "Regressions": [each for each in loops if each.verdict in ("broken", "worse")],
        "Improvements": [each for each in loops if each.verdict in ("mended", "better")],
        "The same": [each for each in loops if each.verdict == "same" and len(loops) <= _FEW],
    }
    if details:
        yield from filter(None, [totals_of(compared)])
        for title, changes in groups.items():
            yield from [Heading(title)] * bool(changes)
            yield from _change_blocks([changes], short, _MOST_ROWS, "--format json and --html have them all")
    else:
        regressions, *others = groups.values()
        # Faults come first, and many of them must not hide the worst slowdowns.
        apart = [[each for each in regressions if each.verdict == verdict] for verdict in ("broken", "worse")]
        yield from _change_blocks([*apart, *others], short, _FEWEST_ROWS, "--details lists more of them")
    yield Heading("Notes")
    yield from accuracy_lines(compared)
    if any(each.level == "cu" and each.change for each in loops):
        yield f"A change is in the time that a CU takes for the same work. {DOUBT_LEGEND}"


def _change_blocks(
    groups: Sequence[Sequence[Change]], short: Mapping[str, str], most: int, advice: str
) -> Iterator[Block]:
    """One table, with the first `most` of each group."""
    shown = [each for group in groups for each in group[:most]]
    if shown:
        yield table(shown, short)
    harmed = (each for each in shown if each.verdict == "broken" and each.harm in ("lost wave", "new spill"))
    yield from (f"{with_demangled(_harm_text(each))}." for each in islice(harmed, _MOST_NAMES))
    if left_out := sum(map(len, groups)) - len(shown):
        yield f"And {counted(left_out, 'more change')}; {advice}."


def table(changes: Sequence[Change], short: Mapping[str, str]) -> Table:
    """With the columns that these changes have anything for. `short` has the names to show."""
    columns: dict[str, Callable[[Change], str]] = {"loop": lambda each: short[each.region]}
    if any(each.strategy for each in changes):
        columns["strategy"] = lambda each: each.strategy
    names = len(columns)
    columns["change"] = change_text
    if any(each.level == "cu" for each in changes):
        columns |= {"compiled": _of_final("cycles"), "waves": _of_final("waves"), "spills": _of_final("spill_bytes")}
        columns["copies"] = _of_final("copies")
    if any(each.a.cycles or each.b.cycles for each in changes):
        columns["one wave" if all(each.a.as_written for each in changes) else "order"] = _cycles
    if not all(each.level == "cu" for each in changes):
        columns["registers"] = _registers
    if any(each.a.gap for each in changes):
        columns["A's gap"] = lambda each: gap_text(each.a.gap)
    if any(each.b.gap for each in changes):
        columns["B's gap"] = lambda each: gap_text(each.b.gap)
    rows = [[cell(each) for cell in columns.values()] for each in changes]
    # With both gaps, the figures alone fill a line.
    return Table(list(columns), rows, ("l" * names).ljust(len(columns), "r"), wraps="A's gap" not in columns)


def _of_final(field: str) -> Callable[[Change], str]:
    def cell(change: Change) -> str:
        finals = (each.compiled.final if each.compiled else None for each in (change.a, change.b))
        return _shift(*(getattr(each, field) if each else None for each in finals))

    return cell


def _cycles(change: Change) -> str:
    return _shift(change.a.cycles, change.b.cycles)


def _registers(change: Change) -> str:
    """A real compiler's are those that it allocated."""
    a, b = change.a, change.b
    return _shift(
        *((a.compiled.registers, b.compiled.registers) if a.compiled and b.compiled else (a.registers, b.registers))
    )


def _shift(*numbers: float | None) -> str:
    return " to ".join(dict.fromkeys("-" if number is None else cycles_text(number) for number in numbers))
