"""Runs `apply` on each file, and compares the final assembly with the stock compiler's.

    python benchmarks/apply_sweep.py [--time-limit SECONDS] [--workers N] [--target NAME] FILE...

The written file is compiled again here, and spills and occupancy are read from LLVM's own remarks. The exit status is
1 if a file gains a spill, loses a wave or has a slower loop.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from optsched.apply.mir.files import apply_file
from optsched.final import score_assembly
from optsched.formats.mir import parse_mir
from optsched.inputs.options import LoadOptions
from optsched.llvm.compiler import find_compilers
from optsched.llvm.mir_runs import readable, stock_assembly
from optsched.solver.driver import warm_up
from optsched.solver.options import SolveOptions


def remark(assembly: str, pattern: str) -> int:
    return sum(int(number) for number in re.findall(rf"{pattern}: +(\d+)", assembly))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="MIR files")
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--target")
    arguments = parser.parse_args()
    warm_up(print)
    speedups, faults = [], 0
    print("| Kernel | Stock | Applied | Speed | Waves | Seconds |\n|---|--:|--:|--:|--:|--:|")
    for path in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            output, began = Path(folder, "applied.mir"), time.perf_counter()
            options = SolveOptions(arguments.time_limit, arguments.workers)
            applied = apply_file(path, output, LoadOptions(target=arguments.target), options)
            seconds = time.perf_counter() - began
            if not applied.kernels:
                print(f"| {path.stem} | no compiler reads it back |")
                continue
            compiler = next(each for each in find_compilers() if str(each) == applied.compiler)
            target = applied.machine.partition("/")[0]
            before = stock_assembly(compiler, readable(parse_mir(path.read_text(), path).lines), target)
            after = compiler.run(output, ".mir", [*applied.flags, "-verify-machineinstrs"])
        waves = [remark(each, "; Occupancy") for each in (before, after)]
        spilled = any(remark(after, each) > remark(before, each) for each in ("; ScratchSize", "gpr_spill_count"))
        loops = [[loop for kernel in score_assembly(each) for loop in kernel.loops] for each in (before, after)]
        for old, new in zip(*(sorted(each, key=lambda loop: loop.label) for each in loops), strict=True):
            speedup = old.cycles / new.cycles
            speedups += [speedup] if old.depth else []
            fault = spilled or waves[1] < waves[0] or speedup < 1
            faults += fault
            name = f"{path.stem}{'' if old.depth else ' (no loop)'}{' FAULT' if fault else ''}"
            cells = name, f"{old.cycles:g}", f"{new.cycles:g}", f"{speedup - 1:+.1%}", "{} → {}".format(*waves)
            print(f"| {' | '.join(cells)} | {seconds:.0f} |", flush=True)
    if speedups:
        print(f"\nGeometric mean over {len(speedups)} loops: {statistics.geometric_mean(speedups) - 1:+.1%}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
