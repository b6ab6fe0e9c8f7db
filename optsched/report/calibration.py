"""The report of `calibrate`."""

from collections.abc import Iterator
from pathlib import Path

from optsched.final.calibrate import Calibration
from optsched.report.cells import cycles_text, error_text
from optsched.report.layout import Block, Heading, Table
from optsched.report.names import short_name


def calibration_blocks(name: str, found: Calibration, output: Path) -> Iterator[Block]:
    yield Heading(short_name(name))
    rows = [["measured", cycles_text(found.measured), ""]]
    for label, cycles in (("predicted before", found.before), ("predicted after", found.after)):
        rows.append([label, cycles_text(cycles), error_text(cycles, found.measured)])
    yield Table(["an iteration", "cycles", "error"], rows, "lrr")
    if found.changed:
        yield Table(["figure", "before", "after"], [[key, *values] for key, values in found.changed.items()], "lrr")
    else:
        yield "No change to a memory figure brings the model nearer to this trace."
    yield found.machine.accuracy
    yield f"Wrote {output}. Give it to --machine for this kernel and its variants, on the same problem size."
