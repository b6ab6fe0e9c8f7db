"""Times `gap` on entries of Triton's cache as a whole process, less the solves that its result lists.

The search of the compiled loop is not listed, so it counts; with `--time-limit 0` there is none.
Each entry runs with an empty cache, and then with only its compilations cached.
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="+", type=Path)
    parser.add_argument("--time-limit", type=float, default=1)
    arguments, rows = parser.parse_args(), []
    for entry in arguments.entries:
        with tempfile.TemporaryDirectory() as folder:
            empty, compiled = Path(folder, "empty"), Path(folder, "compiled")
            cold, size = beyond_solves(entry, empty, arguments.time_limit)
            shutil.copytree(empty / LAYOUT, compiled / LAYOUT)
            warm, _ = beyond_solves(entry, compiled, arguments.time_limit)
        rows.append([entry.name[:8], next(entry.glob("*.llir")).stem, size, cold, warm])
    print(tabulate(rows, ["entry", "kernel", "instructions", "cold", "compilations cached"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
