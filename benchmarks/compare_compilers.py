"""The time that `optsched compare` takes for two compilers, on the corpus or a sample of it, with an empty cache."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile

from optsched.corpus import kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs="*", default=["triton", "triton -misched=gcn-max-ilp"])
    parser.add_argument("--sample", type=int, help="so many kernels, drawn at random")
    parser.add_argument("--jobs", default="2")
    options = parser.parse_args()
    chosen = random.Random(7).sample(kernels(), options.sample or len(kernels()))
    inputs = [f"corpus:{each.name}" for each in chosen] if options.sample else []
    command = [sys.executable, "-m", "optsched", "compare", *options.sides, *inputs, "--jobs", options.jobs]
    with tempfile.TemporaryDirectory() as cache:
        before = os.times()
        output = subprocess.check_output([*command, "--format=json"], env=os.environ | {"OPTSCHED_CACHE": cache})
        after = os.times()
    compared = json.loads(output)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    gaps, loops = (compared["totals"]["all"][key] for key in ("with_gaps", "loops"))
    print(f"{compared['kernels']} of {len(chosen)} kernels compared, with {loops} loops; {gaps} have both gaps")
    print(f"{after.elapsed - before.elapsed:.0f} s, and {cpu / len(chosen):.2f} CPU-seconds for each kernel")


if __name__ == "__main__":
    main()
