"""How often each strategy gives the order in the log of the LLVM in Triton, over every region of some IR files.

    python benchmarks/agreement.py kernel.gfx950.ll other.llir:gfx1250 ...

A file's target follows a colon, or is part of its name.
"""

import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from optsched.llvm.compiler import triton_llvm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.agreement import verdicts


def main() -> None:
    compiler = triton_llvm()
    if compiler is None or len(sys.argv) < 2:
        sys.exit(f"{__doc__}\nIt needs the `triton` extra.")
    found = defaultdict(list)
    for argument in sys.argv[1:]:
        source, target = Path(argument.partition(":")[0]), re.findall(r"gfx[0-9a-f]+", argument)[-1]
        with tempfile.TemporaryDirectory() as folder:
            for verdict in verdicts(compiler, source, target, Path(folder)):
                found[verdict.strategy, verdict.dag].append(verdict)
                if not verdict.same:
                    print(f"differs: {source.name} {verdict.region[-40:]}: {verdict.strategy} from {verdict.dag}")
    rows = []
    for (strategy, dag), every in found.items():
        same = sum(each.same for each in every)
        rest = [each.cycles for each in every if not each.same and each.cycles is not None]
        cycles = f"{fmean(rest):.1%}" if rest else "-"
        rows.append((strategy, dag, f"{same} of {len(every)}", f"{same / len(every):.1%}", cycles))
    print(tabulate(rows, ["Strategy", "From", "Same order", "Share", "Cycles differ on the rest by"], "github"))


if __name__ == "__main__":
    main()
