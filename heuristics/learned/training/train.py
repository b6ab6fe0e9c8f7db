"""From solved regions to a strategy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from heuristics.learned.rule import weights_of
from heuristics.learned.strategy import Learned
from heuristics.learned.training.imitation import Demonstration, imitate
from heuristics.learned.training.search import RegionLoss, search
from optsched.analysis.regret import find_regrets
from optsched.core.region import Order, Region
from optsched.core.schedule import Solution
from optsched.solver.options import SolveOptions

# Imitation runs as plain Python, and regrets take solves, so each is for some of the smaller regions.
MOST_DEMONSTRATIONS, LARGEST_DEMONSTRATION, LARGEST_FOR_REGRETS = 80, 400, 150
PICKS_PER_REGRET = 4
REPORTS = 10

Solved = Sequence[tuple[Region, Solution]]  # each has an order


@dataclass(frozen=True)
class TrainingOptions:
    passes: int
    steps: int  # of the search
    caution: float
    regret_seconds: float  # for each region, in the solver's repeatable measure
    seed: int = 0


def trained(solved: Solved, training: TrainingOptions, tell: Callable[[str], None]) -> tuple[Learned, bool]:
    """The strategy, and whether Ctrl-C ended the search early."""
    small = [each for each in solved if each[0].size <= LARGEST_DEMONSTRATION] or [
        min(solved, key=lambda each: each[0].size)
    ]
    chosen = small[:: -(-len(small) // MOST_DEMONSTRATIONS)]
    tell(f"Imitating the solver on {len(chosen)} regions")
    demonstrations = [_demonstration(region, best.order or (), training) for region, best in chosen]
    rules, interrupted = imitate(demonstrations, training.passes), False
    try:
        objectives = [RegionLoss(region, training.caution) for region, _ in solved] if training.steps else []
        for step, improved in enumerate(search(objectives, rules, training.steps, training.seed)):
            rules = improved
            if step % -(-training.steps // REPORTS) == 0:
                tell(f"Searching on {len(solved)} regions: step {step + 1} of {training.steps}")
    except KeyboardInterrupt:
        interrupted = True
    return Learned(weights_of(rules.tolist()), training.caution), interrupted


def _demonstration(region: Region, order: Order, training: TrainingOptions) -> Demonstration:
    """At some picks, the regrets show which instructions lose no more than the one taken."""
    if region.size > LARGEST_FOR_REGRETS or not training.regret_seconds:
        return Demonstration(region, order, {})
    options = SolveOptions(training.regret_seconds, workers=1, seed=training.seed, deterministic=True)
    found = find_regrets(region, order, "cycles", options, range(0, region.size, PICKS_PER_REGRET))
    if found.interrupted:
        raise KeyboardInterrupt
    harmless = {}
    for decision in found.decisions:
        values = {each.instruction: each.value for each in decision.choices if each.value is not None}
        taken = values.get(decision.chosen, 0)
        harmless[decision.pick] = frozenset(index for index, value in values.items() if value <= taken)
    return Demonstration(region, order, harmless)
