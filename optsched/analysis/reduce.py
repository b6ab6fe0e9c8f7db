"""Shrinks a region to a few instructions on which a strategy still loses, by delta debugging."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import takewhile
from math import floor, inf
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from optsched.analysis.best import best_known, objective_value
from optsched.analysis.excerpt import excerpt
from optsched.analysis.explain import solution_account
from optsched.analysis.results import Gap, gap_between
from optsched.analysis.scores import score_order
from optsched.analysis.stalls import StallKind, extra_stalls, find_stalls
from optsched.errors import InputError, OptschedError
from optsched.region import Order, Region
from optsched.schedule import Objective, Solution
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions
from optsched.strategy import Strategy, run_strategy
from optsched.timing import time_order

_TRIAL_SECONDS = 0.25
_PATIENCE = 2  # each of the two searches ends after this many time limits, of at least the default length
SMALL = 20  # instructions; to get down to it, the search gives up keeping the costliest kind of stall


class Cases(Protocol):
    """Makes the candidates."""

    @property
    def usable(self) -> Order:
        """The instructions that a candidate may hold."""

    def region(self, kept: Order) -> Region:
        """A region of these instructions, in source order."""


@dataclass(frozen=True)
class _Excerpts:
    whole: Region

    @property
    def usable(self) -> Order:
        return tuple(range(self.whole.size))

    def region(self, kept: Order) -> Region:
        return excerpt(self.whole, kept, bystanders=False)


class Measured(Struct, frozen=True):
    region: Region
    order: Order  # the strategy's
    value: int  # of that order
    solution: Solution
    gap: Gap
    costliest: StallKind | None  # the kind of stall to which it loses most


class Reduction(Struct, frozen=True):
    before: Measured
    after: Measured
    kept: Order  # the instructions of `before` that `after` holds
    minimal: bool  # removing any one more instruction was tried, and lost the gap
    lifted: bool  # the strategy is over the register limits, so they were left out


def reduce_region(
    region: Region,
    strategy: Strategy,
    objective: Objective = "cycles",
    options: SolveOptions | None = None,
    cache: Path | None = None,
    cases: Cases | None = None,
) -> Reduction:
    """Keeps at least half of the relative gap. By default a candidate is an excerpt of the region."""
    options = options or SolveOptions()
    order = run_strategy(strategy, region)
    lifted = objective == "cycles" and not score_order(region, order).within_limits
    if lifted:  # otherwise it would have no gap
        region = region.replace(limits={})
    before = _measured(region, order, objective, best_known(region, order, objective, options, cache))
    search = _Search(before, strategy, objective, options, cases or _Excerpts(region))
    search.shrink(before.costliest)
    if before.costliest and (len(search.kept) > SMALL or search.last is None):
        search.shrink(None)
    minimal = not search.is_late()
    if search.last is None and not search.keeps_gap(search.kept, None, options):
        raise InputError(f"no part of {region.name} was found that keeps half of the gap; try a longer --time-limit")
    assert search.last is not None
    small, order, witness = search.last
    solution = solve(small, objective, options, starts=[witness])
    after = _measured(small.replace(name=f"{region.name}.reduced"), order, objective, solution)
    return Reduction(before, after, search.kept, minimal, lifted)


def _measured(region: Region, order: Order, objective: Objective, solution: Solution) -> Measured:
    value = objective_value(score_order(region, order), objective) or 0
    gap = gap_between(value, solution)
    if gap is None or gap[0] <= 0:
        known = "is optimal" if solution.status == "optimal" else "matches the best schedule found"
        raise InputError(f"the strategy {known} on {region.name}, so there is no gap to keep")
    costliest = _costliest(region, order, solution) if objective == "cycles" else None
    return Measured(region, order, value, solution, gap, costliest)


def _costliest(region: Region, order: Order, better: Solution) -> StallKind | None:
    best = solution_account(region, "", better)
    extra = extra_stalls(region, find_stalls(region, time_order(region, order)), best.stalls if best else [])
    return extra[0][0] if extra else None


def _candidates(kept: Order, chunk: int, order: Order) -> Iterator[Order]:
    """Each stretch of `chunk` instructions alone, then all but each: in source order, and in the strategy's."""
    members = set(kept)
    sequences = kept, tuple(index for index in order if index in members)
    for sequence in sequences if chunk > 1 else ():
        for start in range(0, len(kept) - chunk // 2, chunk // 2):
            yield tuple(sorted(sequence[start : start + chunk]))
    for sequence in sequences:
        for start in reversed(range(0, len(kept), chunk)):
            yield tuple(sorted(sequence[:start] + sequence[start + chunk :]))


class _Search:
    def __init__(
        self, before: Measured, strategy: Strategy, objective: Objective, options: SolveOptions, cases: Cases
    ) -> None:
        self.strategy, self.objective, self.cases = strategy, objective, cases
        self.hurried = replace(options, time_limit=min(options.time_limit, _TRIAL_SECONDS), workers=1)
        self.patience = inf if options.deterministic else _PATIENCE * max(options.time_limit, SolveOptions.time_limit)
        self.deadline = inf
        self.order, self.kept = before.order, cases.usable
        # Half of the true gap, wherever the optimum lies, unless that is more than is known to be there.
        best, bound = before.solution.value or 1, before.solution.lower_bound or 1
        self.wanted = min((Fraction(before.value, bound) - 1) / 2, Fraction(before.value, best) - 1)
        self.refused: set[Order] = set()
        self.last: tuple[Region, Order, Order] | None = None  # a region, the strategy's order and a better one

    def shrink(self, costliest: StallKind | None) -> None:
        self.deadline = time.monotonic() + self.patience
        self.refused.clear()
        chunk = len(self.kept) // 2
        while chunk and not self.is_late():
            trials = takewhile(lambda _: not self.is_late(), _candidates(self.kept, chunk, self.order))
            if any(self.keeps_gap(each, costliest, self.hurried) for each in trials):
                chunk = min(chunk, len(self.kept) // 2)
            else:
                chunk //= 2

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def keeps_gap(self, kept: Order, costliest: StallKind | None, options: SolveOptions) -> bool:
        """True only with a schedule in hand that shows it. The search then goes on from `kept`."""
        if kept in self.refused:
            return False
        self.refused.add(kept)
        try:
            region = self.cases.region(kept)
            order = run_strategy(self.strategy, region)
        except OptschedError:  # a user's strategy may count on instructions that are gone
            return False
        value = objective_value(score_order(region, order), self.objective)
        if not value:
            return False
        target = floor(value / (1 + self.wanted))
        found = solve(region, self.objective, options, starts=[order], target=target)
        if found.interrupted:
            raise KeyboardInterrupt
        if found.order is None or not found.value or found.value > target:
            return False
        if costliest and _costliest(region, order, found) != costliest:
            return False
        self.kept, self.last = kept, (region, order, found.order)
        return True
