"""Whether any order of a real LLVM breaks an edge of ours: if so, an optimum over our DAG could be a false proof.

    python benchmarks/real_orders.py [--every N] [--first K]

It takes every Nth kernel of the corpus, from the Kth, and every region of it. llc-22 and the LLVM in Triton each
compile what they can, and order it with each of their schedulers.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

from tabulate import tabulate

from optsched.corpus import kernels
from optsched.llvm.compiler import CompilerError, named_llc, triton_llvm
from optsched.llvm.ir import target_flags

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.llvm_oracle import broken_edges

COLUMNS = ("kernels", "regions", "orders", "orders that break an edge", "of them only one that LLVM lacks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--every", type=int, default=3)
    parser.add_argument("--first", type=int, default=1)
    arguments = parser.parse_args()
    total = defaultdict(Counter)
    for kernel in kernels()[arguments.first :: arguments.every]:
        for compiler in (triton_llvm(), named_llc("llc-22")):
            try:
                flags = [*target_flags(kernel.ir(), kernel.target), "-stop-before=machine-scheduler"]
                mir = compiler.run(kernel.ir(), ".ll", flags)
            except CompilerError:
                continue  # llc-22 is too old for much of Triton's IR
            counts, broken = broken_edges(mir, compiler)
            total[compiler.name] += counts + Counter(kernels=1)
            for line in broken[:3]:
                print(f"{kernel.name}: {compiler.name}: {line}")
    print(
        tabulate(
            [(name, *map(each.__getitem__, COLUMNS)) for name, each in total.items()], ("LLVM", *COLUMNS), "github"
        )
    )


if __name__ == "__main__":
    main()
