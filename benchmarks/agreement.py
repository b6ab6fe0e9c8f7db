"""How often each strategy gives LLVM's own first-stage order.

    python benchmarks/agreement.py LOGS MIR...

LOGS holds `<kernel>.<default|coexec|minreg>.log.gz` from `-debug-only=machine-scheduler`. Each MIR file, named
`<kernel>.*`, is what the same compiler gave just before scheduling. Strategies run on LLVM's own DAG (that of the
coexec log, which no mutation has touched) and then on the DAG that optsched builds from the MIR alone.
"""

import argparse
import statistics
from collections import defaultdict
from pathlib import Path

from tabulate import tabulate

from optsched.errors import IllegalScheduleError
from optsched.formats.log_regions import LogIndex, with_logged_dag
from optsched.formats.scheduler_log import LoggedRegion, read_log
from optsched.inputs.compiled import load_mir
from optsched.inputs.options import LoadOptions
from optsched.region import Region
from optsched.strategy import load_strategy, run_strategy
from optsched.timing import time_order

STRATEGIES = {"min-reg": "minreg", "coexec": "coexec", "default": "default"}


def first_stage_order(logged: LoggedRegion | None, size: int) -> tuple[int, ...]:
    return tuple(range(size) if logged is None or logged.reverted else logged.order)


def cycle_difference(region: Region, ours: tuple[int, ...], theirs: tuple[int, ...]) -> float | None:
    try:
        return abs(time_order(region, ours).cycles / time_order(region, theirs).cycles - 1)
    except IllegalScheduleError:  # the region has an edge that LLVM lacks
        return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", type=Path)
    parser.add_argument("mir", type=Path, nargs="+")
    arguments = parser.parse_args()
    kernels = sorted(
        (path.name.removesuffix(".coexec.log.gz") for path in arguments.logs.glob("*.coexec.log.gz")), key=len
    )
    total, differences = 0, defaultdict(list)
    for path in arguments.mir:
        kernel = [name for name in kernels if path.name.startswith(f"{name}.")][-1]
        _, found = load_mir(path, path.read_text(encoding="utf-8"), LoadOptions(all_regions=True))
        logs = {name: read_log(arguments.logs / f"{kernel}.{log}.log.gz") for name, log in STRATEGIES.items()}
        logged = {name: list(map(LogIndex(functions).find, found)) for name, functions in logs.items()}
        total += len(found)
        for index, region in enumerate(each.region for each in found):
            dag = logged["coexec"][index]
            assert dag is not None, f"LLVM has no region like {region.name} of {path}"
            for name in STRATEGIES:
                theirs = first_stage_order(logged[name][index], region.size)
                for source, given in (
                    ("LLVM's DAG", with_logged_dag(region, dag, mutated=False)),
                    ("MIR alone", region),
                ):
                    ours = run_strategy(load_strategy(name), given)
                    differences[name, source] += [] if ours == theirs else [cycle_difference(given, ours, theirs)]
                    if ours != theirs:
                        print(
                            f"{name} from {source} differs: {kernel} {region.origin.block}, {region.size} instructions"
                        )
    rows = []
    for (name, source), each in differences.items():
        timed = [difference for difference in each if difference is not None]
        mean = f"{statistics.mean(timed):.1%}" if timed else "-"
        rows.append((name, source, f"{total - len(each)} of {total}", f"{1 - len(each) / total:.1%}", mean))
    print(tabulate(rows, ["Strategy", "From", "Same order", "Share", "Cycles differ on the rest by"], "github"))


if __name__ == "__main__":
    main()
