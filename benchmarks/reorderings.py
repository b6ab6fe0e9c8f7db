"""Runs random legal orders of real final loops symbolically, and compares their values with the shipped code's.

    python benchmarks/reorderings.py [--every N] [--first K] [--orders N] [ASSEMBLY...]

Without files it takes every Nth kernel of the corpus, from the Kth, as its compiler ships it. The orders are those that
our dependences allow, with our padding. Two runs judge each: the checker's, and one by LLVM's own lists of operands,
which does not use our decoder. It needs llvm-22-dev.
"""

import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from optsched.apply.check import LIFTABLE, check_rewrite, check_values
from optsched.apply.check.wait_states import TARGETS
from optsched.formats.assembly import parse_assembly

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.llvm_values import values_by_llvm
from support.reordered_files import HotLoop
from support.shipped import print_counts, shipped_assembly, shipped_parser

COLUMNS = ("loops", "orders", "refused by the checker", "other values by LLVM's operands")


def measure(name, shipped, target, orders):
    loop = HotLoop(shipped, target)
    if not loop.body.loop:
        return Counter()
    check = check_rewrite if target in TARGETS else check_values
    counts, expected = Counter(loops=1), values_by_llvm(shipped, target, walks=2)
    for text in loop.reordered(orders, name):
        began = time.process_time()
        faults = check(shipped, text, target, lifted=LIFTABLE)
        counts["seconds"] += time.process_time() - began
        differs = values_by_llvm(text, target, walks=2) != expected
        counts.update(dict(zip(COLUMNS[1:], (1, bool(faults), differs), strict=True)))
        if faults or differs:
            print(f"{name}: {faults[0] if faults else 'the values differ'}", flush=True)
    return counts


def main() -> None:
    parser = shipped_parser(__doc__, every=3, first=1)
    parser.add_argument("--orders", type=int, default=10)
    arguments = parser.parse_args()
    total = defaultdict(Counter)
    for name, text in shipped_assembly(arguments):
        target = parse_assembly(text, name).target
        total[target].update(measure(name, text, target, arguments.orders))
    every = print_counts(total, "Target", COLUMNS)
    print(f"The checker takes {every['seconds'] / max(every['orders'], 1):.2f} s of CPU time for a file.")


if __name__ == "__main__":
    main()
