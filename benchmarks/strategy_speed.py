"""CPU seconds that each strategy takes on generated regions of about 1,000 and 10,000 instructions.

Where `pipeline` is inactive, it reuses the order that `default` has just made.
"""

import time

from tabulate import tabulate

from heuristics.pipeline import Pipeline
from optsched.core.region import Instruction, Region, Timing
from optsched.generators import attention, gemm
from optsched.strategy import load_strategies


def independent(size: int) -> Region:
    """The worst case for a list scheduler: every instruction is a candidate at every step."""
    opcodes = {"MFMA": Timing("matrix", 1, 4, {"xdl": 4}), "ADD": Timing("valu", 1, 1), "READ": Timing("ds", 1, 5)}
    names = list(opcodes)
    return Region(name="", opcodes=opcodes, instructions=tuple(Instruction(names[k % 3]) for k in range(size)))


def main() -> None:
    strategies = load_strategies() | {"pipeline": Pipeline(any_opcode=True)}
    rows = []
    for size in (1_000, 10_000):
        regions = {make.__name__: make(unroll=round(size / make().size)) for make in (gemm, attention)}
        for name, region in (regions | {"no edges": independent(size)}).items():
            rows.append([name, region.size])
            for strategy in strategies.values():
                began = time.process_time()
                strategy.order(region)
                rows[-1].append(time.process_time() - began)
    print(tabulate(rows, ["Region", "Instructions", *strategies], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
