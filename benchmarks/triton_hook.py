"""Times what `optsched.triton.enable()` adds to a kernel's first launch, which compiles it, and to each later one.

    python benchmarks/triton_hook.py [--target NAME] [--kernels N]

It goes through Triton's own launch path, with a driver that launches nothing. Each kernel has a new process and an
empty Triton cache, so its time includes importing optsched and loading the search. It needs the `triton` extra.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import triton
import triton.language as tl
from tabulate import tabulate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.no_gpu import NoGpu, Tensor

LAUNCHES = 2000
COLUMNS = ("kernel", "stock compile, s", "added, s", "added CPU, s", "stock launch, us", "added, us", "rewritten")


@triton.jit
def gemm(a, b, c, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns, inner = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        left = tl.load(a + rows[:, None] * depth + start + inner[None, :])
        right = tl.load(b + columns[None, :] * depth + start + inner[:, None])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * N + columns[None, :], total)


@triton.jit
def attention(queries, keys, out, length, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns, inner = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    query = tl.load(queries + rows[:, None] * K + inner[None, :])
    total, peak, weight = tl.zeros((M, K), tl.float32), tl.full((M,), -1e30, tl.float32), tl.zeros((M,), tl.float32)
    for start in range(0, length, N):
        scores = tl.dot(query, tl.load(keys + (start + columns[None, :]) * K + inner[:, None]))
        higher = tl.maximum(peak, tl.max(scores, 1))
        shares, fading = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        values = tl.load(keys + (length + start + columns[:, None]) * K + inner[None, :])
        total = tl.dot(shares.to(tl.float16), values, total * fading[:, None])
        peak, weight = higher, weight * fading + tl.sum(shares, 1)
    tl.store(out + rows[:, None] * K + inner[None, :], total / weight[:, None])


KERNELS = [
    (gemm, (128, 128, 64)),
    (attention, (128, 64, 128)),
    (gemm, (256, 256, 32)),
    (attention, (256, 128, 64)),
    (gemm, (64, 64, 64)),
    (attention, (64, 64, 64)),
]


def timed(work):
    """With the seconds that it took, on the clock and on the CPU."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    return work(), time.perf_counter() - began, sum(os.times()[:4]) - used


def measure(number, target):
    kernel, tile = KERNELS[number]
    tensors = Tensor(tl.float16), Tensor(tl.float16), Tensor(tl.float32)

    def launch(which=kernel, sizes=tile):
        return which[(1,)](*tensors, 4096, *sizes)

    def with_hook():
        import optsched

        optsched.triton.enable()
        return launch()

    def microseconds():
        return min(timeit.repeat(launch, number=LAUNCHES)) / LAUNCHES * 1e6

    triton.runtime.driver.set_active(NoGpu(target))
    with tempfile.TemporaryDirectory() as cache:
        triton.knobs.cache.dir = cache
        launch(gemm, (16, 16, 16))  # Triton's own start is in neither figure
        (stock, seconds, cpu), usual = timed(launch), microseconds()
        (ours, our_seconds, our_cpu), hooked = timed(with_hook), microseconds()
    name, rewritten = f"{kernel.__name__} {'x'.join(map(str, tile))}", ours.asm["hsaco"] != stock.asm["hsaco"]
    return name, seconds, our_seconds - seconds, our_cpu - cpu, usual, hooked - usual, rewritten


def main():
    from optsched.apply.assembly.search.annealer import warm_up

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", default="gfx950")
    parser.add_argument("--kernels", type=int, default=len(KERNELS), help="take only so many")
    given = parser.parse_args()
    warm_up(print)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, each, given.target).result() for each in range(len(KERNELS))[: given.kernels]]
    print(tabulate(rows, COLUMNS, floatfmt=".1f"))


if __name__ == "__main__":
    main()
