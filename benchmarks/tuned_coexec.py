"""`coexec-tuned` beside `coexec`, and what each of its changes is worth, on the hot regions of some inputs.

python benchmarks/tuned_coexec.py benchmarks/held_out/*.json
"""

import sys
from dataclasses import replace
from itertools import compress
from pathlib import Path

from tabulate import tabulate

from heuristics.coexec import Coexec
from heuristics.coexec.tuned import CoexecTuned
from optsched.analysis.runner import run_solves
from optsched.analysis.tune.corpus import Corpus
from optsched.inputs.load import load_regions
from optsched.inputs.options import LoadOptions
from optsched.parameters import parameters_of
from optsched.report.cells import percent
from optsched.running.cache import default_cache
from optsched.running.options import RunOptions


def main() -> None:
    regions = load_regions(map(Path, sys.argv[1:]), LoadOptions())
    results = run_solves(regions, "cycles", RunOptions(workers=1, jobs=1, cache=default_cache())).regions
    solved = [(each.region, each.solutions["cycles"]) for each in results if each.solutions["cycles"].value]
    corpus = Corpus([region for region, _ in solved], [solution.value for _, solution in solved])
    stock, tuned = Coexec(), CoexecTuned()
    strategies = {"coexec": stock, "coexec, latest revision": Coexec(revision="latest"), "coexec-tuned": tuned}
    for name, value, _, _ in parameters_of(tuned):
        if value != getattr(stock, name):
            strategies[f"without {name}"] = replace(tuned, **{name: getattr(stock, name)})
    rows = [
        (name, percent(each.mean_gap), percent(each.worst_gap), f"{each.within_limits} of {each.regions}")
        for name, each in zip(strategies, corpus.summaries(*strategies.values()), strict=True)
    ]
    print(tabulate(rows, ["Strategy", "Mean cycle gap", "Worst", "Within the limits"], "github"))
    both = [a.fits and b.fits for a, b in zip(corpus.scores(stock), corpus.scores(tuned), strict=True)]
    shared = Corpus(list(compress(corpus.regions, both)), list(compress(corpus.optima, both))).summaries(stock, tuned)
    print(f"Where both keep the limits ({sum(both)}): {percent(shared[0].mean_gap)} and {percent(shared[1].mean_gap)}.")
    print(f"{sum(solution.status == 'optimal' for _, solution in solved)} of {len(solved)} optima are proved.")


if __name__ == "__main__":
    main()
