"""Improves the weights by what whole runs of the scheduler give: an evolution strategy, with mirrored trials."""

from collections.abc import Iterator, Sequence

import numpy as np

from heuristics.learned.rule import NAMES, VECTOR_MARGIN
from heuristics.learned.training.compiled import Compiled
from optsched.core.region import Region
from optsched.solver.problem.problem import problem_of
from optsched.solver.timer import timer_of
from optsched.timing.hazards import Floats

# How far a trial moves each weight, at first.
USUAL_SPREAD = 0.5
SPREADS = {
    **{"stall": 1, "behind": 1, "growth": 0.2, "sgprs": 0.3, "tight_growth": 0.4},
    **{"height": 0.15, "previous": 0.15, "reference": 0.12, "source": 0.12, "released": 0.08, "operands": 0.08},
    **{"per_stall": 2, "per_register": 2, "per_tight_register": 4, "carried_wait": 0.1, "carried_height": 0.15},
    **{"vector_margin": 3, "vgpr_margin": 4, "sgpr_margin": 3},
}
# The second pass keeps no vector margin. Most regions gain from one, so the search would give it one too; but in the
# few with little room, every order would then be far slower than it need be.
UNTRAINED = np.s_[1:2, VECTOR_MARGIN]
REGIONS_IN_STEP, PAIRS = 24, 3
RATE, LAST_RATE, LAST_SPREAD = 0.2, 0.05, 0.4  # the last two as shares of the first
MOMENTUM, MEMORY = 0.8, 0.95
# Losses are logarithms of cycles. No one region may pull much harder than the rest.
OVER_LIMITS, PER_REGISTER_OVER, LARGEST_PULL = 0.15, 0.003, 0.08


class RegionLoss:
    """One region, and the loss of rules on it. Less the logarithm of the optimum, that is about the cycle gap."""

    def __init__(self, region: Region, caution: float) -> None:
        self._compiled, self._caution = Compiled(region), caution
        self._timer = timer_of(region, problem_of(region, {}))

    def losses(self, population: Floats) -> Floats:
        orders, excess, penalty = self._compiled.run(population, self._caution)
        distinct = {order.tobytes(): order for order in orders}
        timed = {key: max(self._timer.time(order)[0], 1) for key, order in distinct.items()}
        cycles = np.array([timed[order.tobytes()] for order in orders])
        return np.asarray(np.log(cycles * penalty) + OVER_LIMITS * (excess > 0) + PER_REGISTER_OVER * excess)


def search(objectives: Sequence[RegionLoss], start: Floats, steps: int, seed: int) -> Iterator[Floats]:
    """After each step, a running mean of the rules."""
    rules, spread = start.copy(), np.array([[SPREADS.get(name, USUAL_SPREAD) for name in NAMES]] * len(start))
    rules[UNTRAINED] = spread[UNTRAINED] = 0
    random, mean, momentum, power = np.random.default_rng(seed), rules.copy(), np.zeros_like(start), 0.0
    for step in range(steps):
        reach = spread * np.interp(step, (0, steps), (1, LAST_SPREAD))
        slope = np.zeros_like(rules)
        for number in random.integers(len(objectives), size=REGIONS_IN_STEP):
            moves = random.standard_normal((PAIRS, *rules.shape))
            losses = objectives[number].losses(rules + reach * np.concatenate([moves, -moves]))
            slope += np.tensordot(np.clip(losses[:PAIRS] - losses[PAIRS:], -LARGEST_PULL, LARGEST_PULL), moves, 1)
        momentum += (slope - momentum) * (1 - MOMENTUM)
        power += (float(np.mean(slope**2)) - power) * max(1 - MEMORY, 1 / (step + 1))
        if power:
            rules -= RATE * np.interp(step, (0, steps), (1, LAST_RATE)) * spread * momentum / np.sqrt(power)
        mean = mean + (rules - mean) * (1 - MEMORY)
        yield mean
