"""Times the hottest loop of each kernel twice, for one wave: its order as a region, and its code as written.

python benchmarks/levels.py [ASSEMBLY...]     (a sample of the corpus by default)
"""

import argparse
from pathlib import Path
from statistics import fmean

from kernel_files import hottest_loops
from tabulate import tabulate

from optsched.core.queues import behind_queues
from optsched.final.compiled_loop import CompiledLoop
from optsched.timing.order import time_order


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path)
    rows = []
    for name, region in hottest_loops(parser.parse_args().inputs):
        compiled = CompiledLoop.of(region)
        written = compiled.on_one_wave(compiled.routes[0]).cycles
        cycles = [time_order(each, range(each.size)).cycles for each in (region, behind_queues(region, {}))]
        rows.append([name, written, cycles[0], *(100 * (each / written - 1) for each in cycles)])
    errors = [[abs(row[column]) for row in rows] for column in (3, 4)]
    rows += [[name, None, None, *map(of, errors)] for name, of in (("mean, unsigned", fmean), ("worst", max))]
    print(tabulate(rows, ["loop", "as written", "as a region", "difference %", "without queues %"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
