"""Looks for `sched_group_barrier` lines for the corpus's HIP kernels, and counts those that they make faster.

With --paste, each kernel's lines also go into its HIP source, which clang-22 compiles.
"""

import argparse
import subprocess
import sys
import tempfile
from math import prod
from pathlib import Path
from typing import NamedTuple

import optsched
from optsched.analysis.hints.advice import Advice, advise
from optsched.core.final import slowdown
from optsched.corpus import Kernel, kernels
from optsched.final.builds import stock_loop
from optsched.inputs.editing import KernelText
from optsched.inputs.options import LoadOptions
from optsched.report.hints import hip_lines
from optsched.running.cache import default_cache
from optsched.solver.budget import Budget

SOURCES = Path(__file__).parents[1] / "regions/kernels"
WORTH_WINNING = 0.05
HINT_SWITCHES = ("GROUPS", "IGLP")


class Outcome(NamedTuple):
    advice: Advice
    at_most: float  # of the compiled loop's cycles, by its busiest resource
    found: float  # by the best reordering of its assembly
    pasted_gain: float | None


def pasted(kernel: Kernel, lines: list[str]) -> optsched.Final:
    """The kernel as clang compiles it, with the lines at the end of its rolled loop, or of its helper's."""
    source = (SOURCES / kernel.source).read_text()
    start = source.index(f"#ifdef {kernel.function.upper()}\n")
    loop = source.rindex("\n  ROLLED for", 0, source.index("\n}\n#endif", start))
    end = source.index("\n  }\n", loop)
    defines = [f"-D{name}={value}" for name, value in kernel.constants.items() if name not in HINT_SWITCHES]
    flags = ["-xhip", "--offload-device-only", f"--offload-arch={kernel.target}", "-nogpuinc", "-nogpulib", "-O3"]
    with tempfile.TemporaryDirectory() as folder:
        (edited := Path(folder, kernel.source)).write_text("\n".join([source[:end], *lines]) + source[end:])
        command = ["clang-22", *flags, f"-I{SOURCES}", f"-D{kernel.function.upper()}", *defines, "-S", "-o-", edited]
        return optsched.score_assembly(subprocess.check_output(command, text=True), launch=kernel.launch)[0].final


def measure(kernel: Kernel, args: argparse.Namespace) -> Outcome:
    cache = default_cache()
    region = optsched.load(f"corpus:{kernel.name}.ll", cache=cache, jobs=1)[0]
    options = optsched.SolveOptions(args.time_limit, workers=1, deterministic=True)
    advice = advise(KernelText.of(region, LoadOptions(cache=cache)), Budget(options))
    at_most, found = advice.stock.most_to_win if advice.stock else 0, 0.0
    if args.reorder and at_most >= WORTH_WINNING and (loop := stock_loop(region)):
        searched = optsched.gap(loop, [], time_limit=args.reorder, workers=1, deterministic=True, cache=cache)
        found = searched.regions[0].final.won if searched.regions and searched.regions[0].final else 0
    said = f"{advice.gain:+6.1%} with {len(advice.groups or ()):3} groups" if advice.gain else advice.withheld
    gain = None
    if args.paste and advice.groups and advice.stock and advice.hinted and region.loop and "hip_" in kernel.source:
        final = pasted(kernel, list(hip_lines(advice.groups)))
        gain = 1 / (1 + (slowdown(advice.stock, final) or 0)) - 1
        said += f"; pasted {gain:+6.1%}, {final.cycles} cycles for {advice.hinted.cycles}"
    print(f"{kernel.name:40} {kernel.split:5} to win {found:4.0%}..{at_most:4.0%}, {advice.tried:2} tried: {said}")
    sys.stdout.flush()
    return Outcome(advice, at_most, found, gain)


def summarise(title: str, outcomes: list[Outcome]) -> None:
    gains = [each.advice.gain or 0 for each in outcomes]
    mean = prod(1 + gain for gain in gains) ** (1 / max(len(gains), 1)) - 1
    print(
        f"{title}: {len(gains)} kernels. Hints make {sum(map(bool, gains))} faster, "
        f"{sum(gain >= WORTH_WINNING for gain in gains)} by 5 % or more; {mean:.1%} in the geometric mean of all."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="?", default="", help="of the corpus, such as split=test")
    parser.add_argument("--time-limit", type=float, default=10, help="estimated seconds, so that a run repeats")
    parser.add_argument("--reorder", type=float, default=0.5, help="likewise, to reorder the assembly; 0 not to")
    parser.add_argument("--paste", action="store_true")
    args = parser.parse_args()
    outcomes = [measure(kernel, args) for kernel in kernels(args.filters, language="hip")]
    summarise("With 5 % or more to win, by the bound", [each for each in outcomes if each.at_most >= WORTH_WINNING])
    summarise("By a reordering that was found", [each for each in outcomes if each.found >= WORTH_WINNING])
    pairs = [(each.advice.gain or 0, each.pasted_gain) for each in outcomes if each.pasted_gain is not None]
    if pairs:
        close = sum(abs(promised - real) <= 0.01 for promised, real in pairs)
        faster = sum(real > 0.01 for _, real in pairs)
        print(f"Pasted into {len(pairs)} sources: {faster} are faster, and {close} are within 1 % of the promise.")


if __name__ == "__main__":
    main()
