"""How long scoring on the corpus takes: `python benchmarks/scoring.py [STRATEGY]`.

Each case is a new process with an empty cache of results. The first also starts with nothing compiled by Numba.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(title: str, words: list[str], **environment: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        before, began = os.times(), time.perf_counter()
        environment |= {"OPTSCHED_CACHE": cache}
        subprocess.run([sys.executable, *words], env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
    busy = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{title:36} {time.perf_counter() - began:6.1f} s {busy:6.1f} CPU-s", flush=True)


def main(strategy: str = "coexec") -> None:
    gap = ["-m", "optsched", "gap", "corpus"]
    one = [*gap, "--strategy", strategy, "--alone"]
    script = f"import optsched; optsched.gap(optsched.load('corpus'), [{strategy!r}]).summary()"
    with tempfile.TemporaryDirectory() as folder:
        measure(f"{strategy}, first run", one, NUMBA_CACHE_DIR=folder)
        measure(f"{strategy}, command line", one, NUMBA_CACHE_DIR=folder)
        measure(f"{strategy}, API", ["-c", script], NUMBA_CACHE_DIR=folder)
        page = Path(folder, "gap.html")
        measure("every strategy, and the page", [*gap, "--html", str(page)], NUMBA_CACHE_DIR=folder)
        print(f"The page is {page.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
