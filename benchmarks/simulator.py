"""How quick and how steady the CU simulator is.

python benchmarks/simulator.py [ASSEMBLY...]

The speed is for the example GEMM's loop, repeated to 500 instructions. The steadiness is for each file's hottest loop,
or for a sample of the corpus: how far one more cycle, put at a random place, moves the result.
"""

import argparse
import random
import time
from pathlib import Path
from statistics import fmean, median, pstdev

import numpy as np
from kernel_files import hottest_loops

import optsched
from optsched.core.region import Timing
from optsched.final.compiled_loop import CompiledLoop
from optsched.timing.cu.program import Operation, Role, program_of
from optsched.timing.cu.setup import Waves
from optsched.timing.cu.simulator import EFFORT, cycles_of, warm_up

EXAMPLE = Path(__file__).parents[1] / "regions" / "examples" / "gemm.s"
NOP = Operation(Timing("salu", 1, 1), Role.INTERNAL, "s_nop")


def milliseconds(compiled: CompiledLoop, waves: int, effort: int) -> float:
    """Of CPU time, for a permutation and its simulation."""
    program = compiled.routes[0].program
    order, times = np.arange(500) % len(program.rows), []
    for _ in range(50):
        began = time.process_time()
        cycles_of(program.reordered(order), compiled.figures, Waves(4 * waves, 4), effort)
        times.append(1000 * (time.process_time() - began))
    return median(times)


def spread(compiled: CompiledLoop) -> float:
    operations, rng = compiled.routes[0].operations, random.Random(0)
    size, program = len(operations), program_of([*operations, NOP], loop=True)
    orders = ([*range(place), size, *range(place, size)] for place in rng.choices(range(size), k=8))
    cycles = [cycles_of(program.reordered(order), compiled.figures, compiled.waves) for order in orders]
    return pstdev(cycles) / fmean(cycles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="*")
    files = parser.parse_args().files
    warm_up()
    example = CompiledLoop.of(optsched.load(EXAMPLE)[0])
    for waves in (1, 2, 4, 8):
        usual, least = (milliseconds(example, waves, effort) for effort in (EFFORT, 0))
        print(f"{waves} waves on each SIMD: {usual:.1f} ms, or {least:.1f} ms with the least effort")
    loops = [CompiledLoop.of(region) for _, region in hottest_loops(files)]
    spreads = [spread(each) for each in loops if each.waves.total]
    print(f"Standard deviation over {len(spreads)} loops: median {median(spreads):.2%}, worst {max(spreads):.2%}")


if __name__ == "__main__":
    main()
