"""How often the default register limit keeps the waves that the shipped code really has, on the corpus's large kernels.

The truth is the corpus's index: the registers, LDS and workgroup that Triton and clang themselves reported. Each kernel
is read as IR, as MIR alone, and as MIR with no compiler. Needs llc-22 and the `triton` extra.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import optsched
from optsched.corpus import Kernel, kernels
from optsched.corpus.selection import path_of
from optsched.llvm.compiler import find_compilers
from optsched.llvm.ir import compile_ir
from optsched.machine.occupancy import occupancy
from optsched.running.cache import default_cache

LARGE = 300  # instructions in a loop


def waves_at(kernel: Kernel, registers: int) -> int:
    return occupancy(optsched.load_machine(kernel.target).tables, registers, 0, kernel.launch).cu_waves


def limits(kernel: Kernel, folder: Path) -> dict[str, int] | None:
    """By the way of reading it. None for a small kernel."""
    cache, mir = default_cache(), folder / "kernel.mir"
    regions = optsched.load(path_of(kernel), cache=cache)
    loops = Counter[str]()
    for region in regions:
        loops[region.origin.loop] += region.size * bool(region.origin.loop)
    if max(loops.values()) < LARGE:
        return None
    mir.write_text(compile_ir(path_of(kernel), find_compilers(cache=cache)).mir)
    found = {"IR": regions, "MIR": optsched.load(mir, cache=cache), "no compiler": optsched.load(mir, llc="none")}
    return {way: each[0].limits["vector"] for way, each in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="?", default="", help="such as split=test")
    total, right = 0, Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for kernel in kernels(parser.parse_args().filters):
            if found := limits(kernel, Path(folder)):
                total, real = total + 1, waves_at(kernel, kernel.registers)
                for way, limit in found.items():
                    right[way] += waves_at(kernel, limit) == real
                    if waves_at(kernel, limit) != real:
                        print(f"{kernel.name}, {way}: a limit of {limit}, for code with {kernel.registers}", flush=True)
    print(f"Of {total} large kernels, right on: " + ", ".join(f"{count} ({way})" for way, count in right.items()))


if __name__ == "__main__":
    main()
