"""The figures of docs/explain.md and docs/reduce.md, on every region of 150 or more instructions that has a gap.

python benchmarks/explain_and_reduce.py explain|reduce [INPUT...]     (the bundled regions by default)
"""

import sys
import time
from pathlib import Path
from statistics import median

import optsched
from optsched.analysis.explain.explanation import explain_gap
from optsched.analysis.reduce.reduction import reduce_region
from optsched.corpus import bundled_regions
from optsched.solver.driver import warm_up
from optsched.solver.options import SolveOptions

STRATEGIES = ("default", "coexec", "min-reg")  # taken in turn
OPTIONS = SolveOptions(workers=1)


def explain(region: optsched.Region, name: str) -> tuple[bool, str]:
    turn = explain_gap(region, name, optsched.load_strategy(name), options=OPTIONS).turning_point
    if turn is None:
        raise optsched.InputError("no pick loses")
    return turn.proved, f"pick {turn.number}, {'proved' if turn.proved else 'not proved'}"


def reduce(region: optsched.Region, name: str) -> tuple[bool, str]:
    found = reduce_region(region, optsched.load_strategy(name), options=OPTIONS)
    before, after = found.before, found.after
    met = after.region.size <= 20 and after.solution.status == "optimal" and 2 * after.gap[0] >= before.gap[0]
    cause = "the same" if before.costliest == after.costliest else "another"
    return met, f"{after.region.size} instructions, gap {before.gap[0]:.1%} to {after.gap[0]:.1%}, {cause} cause"


def main(command: str, *inputs: str) -> None:
    regions = [each for each in optsched.load(*map(Path, inputs or bundled_regions())) if each.size >= 150]
    warm_up()
    outcomes, seconds = [], []
    for number, region in enumerate(regions):
        name, began = STRATEGIES[number % len(STRATEGIES)], time.perf_counter()
        try:
            met, said = {"explain": explain, "reduce": reduce}[command](region, name)
        except optsched.InputError as error:
            print(f"{region.name} {name}: {error}", flush=True)
            continue
        outcomes.append(met)
        seconds.append(time.perf_counter() - began)
        print(f"{region.name} ({region.size}) {name}: {said}, {seconds[-1]:.1f} s", flush=True)
    print(f"{sum(outcomes)} of {len(outcomes)}; median {median(seconds):.1f} s, longest {max(seconds):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
