"""The report of `optsched tune`."""

from collections.abc import Iterator

from msgspec.structs import astuple

from optsched.analysis.tune import Tuning
from optsched.analysis.tune.compiled import CompiledTuning
from optsched.core.final import NOISE
from optsched.report.cells import counted, percent, some
from optsched.report.layout import Block, Heading, Table
from optsched.report.region_words import NOT_COMPILED
from optsched.report.totals import chance_text, interval_text, mean_text, moves_text


def tuning_blocks(name: str, tuning: Tuning | CompiledTuning) -> Iterator[Block]:
    failed = f", of which {tuning.failed_trials} failed" if tuning.failed_trials else ""
    yield Heading(f"{name}, after {counted(tuning.trials, 'trial')}{failed}")
    yield from _verdict(tuning)
    yield from _orders(tuning) if isinstance(tuning, Tuning) else _compiled(tuning)
    if tuning.held_out:
        yield f"Held out: {', '.join(tuning.held_out.kernels)}."
    if tuning.changes:
        yield Heading("What matters")
        rows = [(each.parameter, _text(each.stock), _text(each.tuned), percent(each.worth)) for each in tuning.changes]
        yield Table(["Parameter", "Stock", "Tuned", "Worth"], rows, "lllr")
        loss = "gap" if isinstance(tuning, Tuning) else "time"
        yield f"Worth is the rise in the mean {loss}, on the kernels tuned on, when that change alone is taken back."
        yield from (
            f"{each.parameter}: from {', '.join(map(str, each.stock))}; to {', '.join(map(str, each.tuned))}."
            for each in tuning.changes
            if isinstance(each.tuned, tuple)
        )
    yield Heading("Notes")
    yield from (NOT_COMPILED, *tuning.accuracy, *tuning.notes) if isinstance(tuning, Tuning) else tuning.accuracy


def _verdict(tuning: Tuning | CompiledTuning) -> Iterator[str]:
    if not tuning.changes:
        yield "No change did better than the stock parameters."
    if does_harm(tuning):
        yield "The tuned values do WORSE than the stock ones on the functions held out."
    if not tuning.held_out:
        yield "Nothing was held out, so these figures may flatter the tuned parameters."
    elif tuning.changes and (change := tuning.held_out.change):
        interval = f" (95% interval: {interval_text(change)})" if change.interval else ""
        yield f"On the functions held out, tuning changes the cycles by {mean_text(change)}{interval}."
        yield chance_text(change)


def does_harm(tuning: Tuning | CompiledTuning) -> bool:
    change = tuning.held_out.change if tuning.held_out else None
    return change is not None and change.mean > NOISE


def _orders(tuning: Tuning) -> Iterator[Block]:
    sets = {"held out": tuning.held_out, "tuned on": tuning.training}
    regions = sum(each.stock.regions for each in sets.values() if each)
    yield Table(
        ["Functions", "Parameters", "Mean cycle gap", "Worst", "Within the limits"],
        [
            (f"{len(each.kernels)} {label}", which, percent(mean), percent(worst), f"{within} of {count}")
            for label, each in sets.items()
            if each
            for which, (count, within, mean, worst) in (("stock", astuple(each.stock)), ("tuned", astuple(each.tuned)))
        ],
        "llrrr",
    )
    yield (
        f"Gaps are over the best schedules known, of which {tuning.proved} of {regions} are proved optimal. "
        "An order over the register limits has no cycle gap."
    )


def _compiled(tuning: CompiledTuning) -> Iterator[Block]:
    sets = {label: each for label, each in (("held out", tuning.held_out), ("tuned on", tuning.training)) if each}
    rows = [
        (
            *(f"{len(each.kernels)} {label}", each.loops, which, mean_text(of.change), interval_text(of.change)),
            *map(moves_text, (of.waves, of.spills)),
        )
        for label, each in sets.items()
        for which, of in (("stock", each.stock), ("tuned", each.tuned))
    ]
    yield Table(["Functions", "Loops", "Parameters", "Time", "95% interval", "Waves", "Spills"], rows, "lrlrrrr")
    yield "Time is a CU's for the same work, in the geometric mean, against the code that the compiler makes by itself."
    if broken := [why for each in sets.values() for why in each.broken]:
        yield f"WHEN TUNED, {counted(len(broken), 'kernel')} FAILED, and no figure counts that: {some(broken, '; ', 3)}"
    if left_out := [each.input for each in tuning.left_out]:
        yield f"Left out, as they fail untuned: {counted(len(left_out), 'kernel')} ({some(left_out, most=3)})."


def _text(value: object) -> str:
    return (
        "see below" if isinstance(value, tuple) else f"{value:.3g}" if isinstance(value, float) else str(value) or "-"
    )
