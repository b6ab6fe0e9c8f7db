"""Times `gap` on entries of Triton's cache as a whole process, less the solves that its result lists.

Each entry runs with an empty cache, and then with only its compilations cached. The search of the compiled loop is not
listed, so it counts. Both runs are then made again with a time limit of 0, at which there is no search.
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

from tabulate import tabulate

from optsched.llvm.cache import LAYOUT


def beyond_solves(entry: Path, cache: Path, time_limit: float) -> tuple[float, int]:
    """The seconds, and the instructions in its hot regions."""
    command = [sys.executable, "-m", "optsched", "gap", str(entry), f"--time-limit={time_limit}", "--format=json"]
    start = time.perf_counter()
    run = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"OPTSCHED_CACHE": str(cache)})
    seconds, regions = time.perf_counter() - start, json.loads(run.stdout)["regions"]
    solves = sum(each["seconds"] for region in regions for each in region["solutions"].values())
    return seconds - solves, sum(each["instructions"] for each in regions)


def cold_and_warm(entry: Path, time_limit: float) -> tuple[int, float, float]:
    """The instructions, and the seconds with nothing cached and with the compilations cached."""
    with tempfile.TemporaryDirectory() as folder:
        empty, compiled = Path(folder, "empty"), Path(folder, "compiled")
        cold, size = beyond_solves(entry, empty, time_limit)
        shutil.copytree(empty / LAYOUT, compiled / LAYOUT)
        return size, cold, beyond_solves(entry, compiled, time_limit)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="+", type=Path)
    parser.add_argument("--time-limit", type=float, default=1)
    arguments, rows = parser.parse_args(), []
    for entry in arguments.entries:
        searched, (_, *unsearched) = cold_and_warm(entry, arguments.time_limit), cold_and_warm(entry, 0)
        rows.append([entry.name[:8], next(entry.glob("*.llir")).stem, *searched, *unsearched])
    heads = ["entry", "kernel", "instructions", "cold", "warm", "cold, no search", "warm, no search"]
    print(tabulate(rows, heads, floatfmt=".1f"))


if __name__ == "__main__":
    main()
