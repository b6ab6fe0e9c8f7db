"""Damages inputs of each kind at random, and lists every traceback, hang and error that does not say where.

    python benchmarks/fuzz.py [--seconds S] [--first SEED] [--kinds KIND...] [--use USE] [--keep FOLDER] [FILE...]

Each FILE is damaged in place of the built-in samples: a log, a code object, a listing, IR, or a kernel of your own.
USE is what is done with an input: `score` times its regions, `gap` runs all of that command but the search, and
`assemble` compares gfx942 assembly with its own machine code. The exit status is 1 if a fault is found.
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tabulate import tabulate

import optsched

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.damage import HangError, as_assembled, damaged, refusal, sample_of, samples, scored

COLUMNS = ("inputs", "read", "refused", "with a line", "faults")


def through_gap(path, **options):
    return optsched.gap(optsched.load(path, **options), time_limit=0, workers=1, jobs=1)


USES = {"score": scored, "gap": through_gap, "assemble": as_assembled}


def cpu_seconds():
    """With those of LLVM's tools."""
    return sum(os.times()[:4])


def fuzz(kind, sample, arguments, folder):
    counts, seen = Counter(), set()
    if error := refusal(sample, sample.content, folder):
        sys.exit(f"{kind} is refused before any damage: {error}")
    end = cpu_seconds() + arguments.seconds
    for seed in itertools.takewhile(lambda _: cpu_seconds() < end, itertools.count(arguments.first)):
        content = damaged(sample.content, random.Random(seed))
        counts["inputs"] += 1
        try:
            error = refusal(sample, content, folder)
        except (Exception, HangError) as fault:
            counts["faults"] += 1
            frames = traceback.extract_tb(fault.__traceback__)
            last = next((each for each in reversed(frames) if "/optsched/" in each.filename), frames[-1])
            place = f"{Path(last.filename).name}:{last.lineno}"
            if (key := (place, str(fault)[:25])) not in seen:
                seen.add(key)
                print(f"{kind}, seed {seed}, at {place}: {type(fault).__name__}: {str(fault)[:200]}", flush=True)
                if arguments.keep:
                    arguments.keep.mkdir(parents=True, exist_ok=True)
                    (arguments.keep / f"{seed}-{sample.name}").write_bytes(content)
        else:
            counts["refused" if error else "read"] += 1
            counts["with a line"] += bool(getattr(error, "line", None))
    return [kind, *(counts[each] for each in COLUMNS)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=10, help="of CPU time, for each sample")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--kinds", nargs="+", help="only these of the built-in samples")
    parser.add_argument("--use", choices=USES, default="score")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that show a fault")
    arguments = parser.parse_args()
    use = USES[arguments.use]
    chosen = {each.name: sample_of(each, use) for each in arguments.files} or samples(use)
    with tempfile.TemporaryDirectory() as folder:
        rows = [fuzz(kind, chosen[kind], arguments, Path(folder)) for kind in arguments.kinds or chosen]
    print(tabulate(rows, ["sample", *COLUMNS]))
    sys.exit(any(row[-1] for row in rows))


if __name__ == "__main__":
    main()
