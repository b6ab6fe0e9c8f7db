"""What the corpus holds, and whether optsched reads all of it: `python benchmarks/corpus.py [FILTERS]`.

A kernel's size is that of its largest hot region, in the code that ships.
"""

import sys
import tempfile
from bisect import bisect_right
from collections import Counter
from pathlib import Path

import optsched
from optsched.corpus import Kernel, kernels
from optsched.llvm.compiler import named_llc

SIZES = {0: "under 300", 300: "300 to 599", 600: "600 to 999", 1000: "1,000 or more"}


def size_of(kernel: Kernel) -> str:
    with tempfile.TemporaryDirectory() as folder:
        shipped = Path(folder, f"{kernel.name}.s")
        shipped.write_text(named_llc(kernel.compilers[0]).run(kernel.ir(), ".ll", kernel.flags))
        try:
            optsched.load(f"corpus:{kernel.name}.ll")
            size = max(region.size for region in optsched.load(shipped))
        except optsched.InputError as error:
            print(error, flush=True)
            return "not read"
    return [*SIZES.values()][bisect_right([*SIZES], size) - 1]


def main(filters: str = "") -> None:
    chosen = kernels(filters)
    print(f"{len(chosen)} kernels from {len({each.function for each in chosen})} functions")
    counts = {key: Counter(getattr(each, key) for each in chosen) for key in ("kind", "target", "language", "split")}
    counts |= {key: Counter(one for each in chosen for one in getattr(each, key)) for key in ("compilers", "features")}
    counts["size"] = Counter(map(size_of, chosen))
    for key, counted in counts.items():
        print(f"{key}: {', '.join(f'{value} {count}' for value, count in counted.most_common())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
