"""Times `gap` on entries of Triton's cache as a whole process, less the solves that its result lists.

Each entry runs with an empty cache, and then with only its compilations cached. The search of the compiled loop is not
listed, so it counts. With no entry given, it makes some from the corpus, which needs the `triton` extra.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kernel_files import write_cache_entry
from tabulate import tabulate

from optsched.llvm.cache import LAYOUT

KERNELS = (
    "gemm_f16_128x128x32.gfx950",
    "gemm_f16_256x256x64_w8_mfma16.gfx950",
    "gemm_f16_256x256x64.gfx950",
    "attention_bf16_256x128x64_s1_mfma16.gfx950",
    "attention_causal_bf16_128x64x128.gfx950",
)


def beyond_solves(entry: Path, cache: Path, time_limit: float) -> tuple[float, str]:
    """The seconds, and the instructions in each of its hot regions."""
    command = [sys.executable, "-m", "optsched", "gap", str(entry), f"--time-limit={time_limit}", "--format=json"]
    start = time.perf_counter()
    run = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"OPTSCHED_CACHE": str(cache)})
    seconds, regions = time.perf_counter() - start, json.loads(run.stdout)["regions"]
    solves = sum(each["seconds"] for region in regions for each in region["solutions"].values())
    return seconds - solves, " + ".join(str(each["instructions"]) for each in regions)


def cold_and_warm(entry: Path, time_limit: float) -> tuple[str, float, float]:
    """The instructions, and the seconds with nothing cached and with the compilations cached."""
    with tempfile.TemporaryDirectory() as folder:
        empty, compiled = Path(folder, "empty"), Path(folder, "compiled")
        cold, size = beyond_solves(entry, empty, time_limit)
        shutil.copytree(empty / LAYOUT, compiled / LAYOUT)
        return size, cold, beyond_solves(entry, compiled, time_limit)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", type=Path)
    parser.add_argument("--time-limit", type=float, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        made = [] if arguments.entries else [Path(folder, name) for name in KERNELS]
        for entry in made:
            write_cache_entry(entry.name, entry)
        rows = [[f"`{each.name}`", *cold_and_warm(each, arguments.time_limit)] for each in arguments.entries or made]
    heads, sides = ["Entry", "Instructions in its loops", "Cold", "Warm"], ["left", "right", "right", "right"]
    print(tabulate(rows, heads, "pipe", floatfmt=".1f", colalign=sides))


if __name__ == "__main__":
    main()
