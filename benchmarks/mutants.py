"""Gives the checker kernels with one small wrong change each, and asks LLVM about every change that it lets through.

    python benchmarks/mutants.py [--every N] [--first K] [--each N] [ASSEMBLY...]

Without files it takes every Nth kernel of the corpus, from the Kth. Each is changed as its compiler ships it, and again
with its hot loop in a random legal order. A survivor is harmless if LLVM's passes for waits and hazards add nothing for
it and, where it changes more than padding, if LLVM's lists of operands give the same values. It needs llvm-22-dev.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

from optsched.apply.check import LIFTABLE, check_rewrite
from optsched.apply.check.wait_states import TARGETS
from optsched.formats.assembly import parse_assembly
from optsched.llvm.compiler import named_llc

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.llvm_values import values_by_llvm
from support.mutants import KINDS, PADDING_MUTATIONS, mutants, wanted_by_llvm
from support.padding_oracle import Oracle
from support.reordered_files import HotLoop
from support.shipped import print_counts, shipped_assembly, shipped_parser

COLUMNS = ("mutants", "caught", "harmless by LLVM", "unexplained")


def measure(name, original, each, total):
    target = parse_assembly(original, name).target
    if target not in TARGETS:
        return
    loop = HotLoop(original, target)
    oracle = Oracle(named_llc("llc-22"), loop.machine, loop.body.modes)
    for version, base in enumerate([original, *loop.reordered(1, name)]):
        survivors = []
        for kind in KINDS:
            for text, line in mutants(base, kind, each, name):
                caught = bool(check_rewrite(original, text, target, lifted=LIFTABLE))
                total[kind].update(mutants=1, caught=caught)
                survivors += [(kind, text, line)] * (not caught)
        already, *wanted = wanted_by_llvm(oracle, [base, *(text for _, text, _ in survivors)])
        for (kind, text, line), added in zip(survivors, wanted, strict=True):
            same = kind in PADDING_MUTATIONS or values_by_llvm(text, target) == values_by_llvm(base, target)
            harmless = same and added <= already and kind != "wrong metadata"
            total[kind]["harmless by LLVM" if harmless else "unexplained"] += 1
            if not harmless:
                why = f"LLVM wants {min(added - already)[1:]}" if added - already else "the values differ"
                was = base.split("\n")[line - 1].strip()
                print(f"{name}, {'reordered' if version else 'shipped'}, line {line}: {kind} `{was}`: {why}")


def main() -> None:
    parser = shipped_parser(__doc__, every=6, first=0)
    parser.add_argument("--each", type=int, default=3)
    arguments = parser.parse_args()
    total = defaultdict(Counter)
    for name, text in shipped_assembly(arguments, TARGETS):
        measure(name, text, arguments.each, total)
    print_counts(total, "Change", COLUMNS)


if __name__ == "__main__":
    main()
