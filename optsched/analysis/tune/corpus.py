"""The regions that a strategy is tuned or tested on, and how it does on them."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.region import Order, Region
from optsched.strategy import Strategy, run_strategy
from optsched.timing.order import time_order

OVER_LIMITS = 0.5  # what an order over the register limits costs in the search, as a gap


class Score(NamedTuple):
    cycles: int
    fits: bool


class GapSummary(Struct, frozen=True):
    """How a strategy does on a set of regions. As in `gap`, an order over the limits has no cycle gap."""

    regions: int
    within_limits: int
    mean_gap: float | None  # over the best schedules known
    worst_gap: float | None


class Corpus:
    def __init__(self, regions: Sequence[Region], optima: Sequence[int]) -> None:
        self.regions, self.optima = regions, optima
        self._scores: list[dict[int, Score]] = [{} for _ in regions]  # many trials give the same order

    def scores(self, strategy: Strategy) -> list[Score]:
        return [self._score(number, run_strategy(strategy, region)) for number, region in enumerate(self.regions)]

    def loss(self, strategy: Strategy) -> float:
        paired = zip(self.scores(strategy), self.optima, strict=True)
        gaps = ((cycles / max(1, best) - 1, fits) for (cycles, fits), best in paired)
        return fmean(gap if fits else max(0, gap) + OVER_LIMITS for gap, fits in gaps)

    def summaries(self, *strategies: Strategy) -> list[GapSummary]:
        return self.summaries_of([self.scores(strategy) for strategy in strategies])

    def summaries_of(self, scored: Sequence[list[Score]]) -> list[GapSummary]:
        """An order that beats a solve which ran out of time becomes the best known, so that no gap is negative."""
        best = [
            min([optimum, *(score.cycles for score in scores if score.fits)])
            for optimum, *scores in zip(self.optima, *scored, strict=True)
        ]
        summaries = []
        for scores in scored:
            gaps = [
                cycles / least - 1 if least else 0.0 for (cycles, fits), least in zip(scores, best, strict=True) if fits
            ]
            summaries.append(GapSummary(len(scores), len(gaps), fmean(gaps) if gaps else None, max(gaps, default=None)))
        return summaries

    def _score(self, number: int, order: Order) -> Score:
        region, known = self.regions[number], self._scores[number]
        if hash(order) not in known:
            fits = within_limits(peak_pressure(region, order), region.limits)
            known[hash(order)] = Score(time_order(region, order).cycles, fits)
        return known[hash(order)]
