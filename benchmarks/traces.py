"""The model's cycles for each iteration beside those of thread traces.

python benchmarks/traces.py TRACE.json...
"""

import argparse
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from optsched.final import read_loops
from optsched.formats.files import read_text

HEADERS = ["trace", "measured", "waits given", "predicted", "error", "with waits", "error", "within 1", "bound"]


def row(path: Path) -> list[object]:
    timing = read_loops(path, read_text(path))[0].assembly
    assert timing and timing.trace
    trace = timing.trace
    close = fmean(abs((each.measured or 0) - (each.predicted_with_waits or 0)) <= 1 for each in timing.listing)
    figures: list[object] = [path.name, round(trace.measured), round(trace.given)]
    for cycles in (trace.predicted, trace.predicted_with_waits):
        figures += [round(cycles), f"{cycles / trace.measured - 1:+.1%}"]
    return [*figures, f"{close:.0%}", timing.throughput_bound]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", type=Path, nargs="+")
    print(tabulate([row(path) for path in parser.parse_args().traces], HEADERS, "pipe"))


if __name__ == "__main__":
    main()
