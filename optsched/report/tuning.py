"""The report of `optsched tune`."""

from collections.abc import Iterator

from msgspec.structs import astuple

from optsched.analysis.tune import Tuning
from optsched.report.cells import counted, percent
from optsched.report.layout import Block, Heading, Table
from optsched.report.region_words import NOT_COMPILED


def tuning_blocks(name: str, tuning: Tuning) -> Iterator[Block]:
    sets = {"held out": tuning.held_out, "tuned on": tuning.training}
    regions = sum(each.stock.regions for each in sets.values() if each)
    failed = f", of which {tuning.failed_trials} failed" if tuning.failed_trials else ""
    yield Heading(f"{name}, after {counted(tuning.trials, 'trial')}{failed}")
    yield Table(
        ["Kernels", "Parameters", "Mean cycle gap", "Worst", "Within the limits"],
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
    if tuning.held_out:
        yield f"Held out: {', '.join(tuning.held_out.kernels)}."
    else:
        yield "Nothing was held out, so these figures may flatter the tuned parameters."
    yield Heading("What matters")
    if tuning.changes:
        rows = [(each.parameter, _text(each.stock), _text(each.tuned), percent(each.worth)) for each in tuning.changes]
        yield Table(["Parameter", "Stock", "Tuned", "Worth"], rows, "lllr")
        yield "Worth is the rise in the mean gap, on the kernels tuned on, when that change alone is taken back."
        yield from (
            f"{each.parameter}: from {', '.join(map(str, each.stock))}; to {', '.join(map(str, each.tuned))}."
            for each in tuning.changes
            if isinstance(each.tuned, tuple)
        )
    else:
        yield "No change did better than the stock parameters."
    yield from (NOT_COMPILED, *tuning.accuracy, *tuning.notes)


def _text(value: object) -> str:
    return "see below" if isinstance(value, tuple) else f"{value:.3g}" if isinstance(value, float) else str(value)
