"""How often `default` gives the last order of the LLVM in Triton, over the corpus.

    python benchmarks/stages.py [FILTERS] [--every N]

Each kernel is compiled from its IR. A region counts as rematerialised if LLVM moved a value that it reads, writes or
holds, since LLVM then schedules it once more with other live registers. Every other region counts, hints or none.
"""

import argparse
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from heuristics.default import Default
from optsched.core.llvm_view import REQUESTS
from optsched.corpus import kernels
from optsched.llvm.compiler import named_llc
from optsched.running.cache import default_cache
from optsched.strategy import run_strategy

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.last_stage import is_same, scheduled_regions

LARGE = 100  # instructions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("filters", nargs="?", default="", help="as in corpus:FILTERS")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one kernel in N")
    parser.add_argument("--first-stage", action="store_true", help="also score the first stage alone")
    arguments = parser.parse_args()
    compiler = named_llc("triton-mir").set_up(cache=default_cache())
    strategies = {"default": Default()}
    if arguments.first_stage:
        strategies["First stage alone"] = replace(Default(), unclustered_stage=False, low_occupancy_stage=False)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for kernel in kernels(arguments.filters)[:: arguments.every]:
        for region, theirs, rematerialised, hot in scheduled_regions(compiler, kernel.ir(), ".ll", kernel.target):
            found = ["rematerialised"]
            if not rematerialised:
                orders = {name: run_strategy(strategy, region) for name, strategy in strategies.items()}
                found = ["counted", *(name for name, order in orders.items() if is_same(region, order, theirs))]
                if "default" not in found:
                    why = "differs" if theirs else "rewritten"
                    print(f"{why}: {kernel.name} {region.name.rpartition('.')[2]}, {region.size}", "hot" * hot)
            sets = {
                "all": True,
                f"all of {LARGE} instructions or more": region.size >= LARGE,
                "hot": hot,
                f"hot, {kernel.split}": hot,
                "with requests": any(each.op in REQUESTS for each in region.instructions),
            }
            for name in filter(sets.get, sets):
                counts[name].update(found)
    rows = [
        (name, each["rematerialised"], each["counted"], *(_share(each[x], each["counted"]) for x in strategies))
        for name, each in sorted(counts.items())
    ]
    print(tabulate(rows, ["Regions", "Rematerialised", "Others", *strategies], "github"))


def _share(same: int, counted: int) -> str:
    return f"{same} ({same / counted:.1%})" if counted else "-"


if __name__ == "__main__":
    main()
