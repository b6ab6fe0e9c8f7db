"""How a trained rule does, beside the strategies that it might replace."""

from collections.abc import Mapping

from tabulate import tabulate

from heuristics.coexec.tuned import CoexecTuned
from heuristics.learned.strategy import Learned
from heuristics.learned.training.train import Solved
from optsched.analysis.tune.corpus import Corpus
from optsched.report.cells import percent
from optsched.strategy import Strategy


def gap_table(strategy: Learned, sides: Mapping[str, Solved]) -> str:
    strategies: dict[str, Strategy] = {"coexec-tuned": CoexecTuned(), "learned": Learned(), "the new rule": strategy}
    rows = []
    for side, solved in sides.items():
        corpus = Corpus([region for region, _ in solved], [best.value or 0 for _, best in solved])
        for name, each in zip(strategies, corpus.summaries(*strategies.values()), strict=True):
            if each.regions:
                fitting = f"{each.within_limits} of {each.regions}"
                rows.append((side, name, percent(each.mean_gap), percent(each.worst_gap), fitting))
    return tabulate(rows, ["regions", "strategy", "mean cycle gap", "worst", "within the limits"])
