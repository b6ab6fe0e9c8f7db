"""Shrinks a region to a few instructions on which a strategy still loses."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from math import floor
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from optsched.analysis.best import best_known, objective_value
from optsched.analysis.excerpt import excerpt
from optsched.analysis.explain.explanation import solution_account
from optsched.analysis.reduce.subsets import climb, shrink
from optsched.analysis.results import Gap, gap_between
from optsched.analysis.scores import score_order
from optsched.core.errors import InputError, OptschedError
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective, Solution
from optsched.solver.allowance import solve_allowing
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions
from optsched.strategy import Strategy, run_strategy
from optsched.timing.order import time_order
from optsched.timing.stalls import StallKind, extra_stalls, find_stalls

_TRIAL_SECONDS = 0.25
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


@dataclass(frozen=True)
class RecordedOrder:
    """A real compiler as a strategy, for candidates that record its order."""

    name: str

    def order(self, region: Region) -> Order:
        return region.orders[self.name]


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
    cases = cases or _Excerpts(region)
    judge = _Judge(before, strategy, objective, options, cases)
    in_time = _timer(options, 1.5)
    kept = shrink(cases.usable, order, lambda each: judge.merit(each, before.costliest) >= 1, in_time)
    if before.costliest and not judge.is_small(kept):
        in_time = _timer(options, 0.75)
        kept = shrink(kept, order, lambda each: judge.merit(each) >= 1, in_time)
    if not judge.is_small(kept):  # a gap that needs many instructions can hide one that needs few
        merit = partial(judge.merit, graded=True)
        if grown := climb(_neighbours(region, cases.usable), SMALL, merit, _timer(options, 1.5), options.seed):
            in_time = _timer(options, 0.25)
            kept = shrink(grown, order, lambda each: judge.merit(each) >= 1, in_time)
    minimal = in_time()
    if kept not in judge.passed and judge.merit(kept) < 1:
        raise InputError(f"no part of {region.name} was found that keeps half of the gap")
    small, own, witness = judge.passed[kept]
    solution = solve_allowing(small, objective, options, [witness])
    after = _measured(small.replace(name=f"{region.name}.reduced"), own, objective, solution)
    return Reduction(before, after, kept, minimal, lifted)


def _timer(options: SolveOptions, time_limits: float) -> Callable[[], bool]:
    """Says whether a stage still has time. A short limit hurries each solve, but not the search."""
    deadline = time.monotonic() + time_limits * max(options.time_limit, SolveOptions.time_limit)
    return lambda: options.deterministic or time.monotonic() < deadline


def _neighbours(region: Region, usable: Order) -> dict[int, list[int]]:
    linked: dict[int, list[int]] = {index: [] for index in usable}
    for before, after, kind, _ in region.edges:
        if kind == "data" and before in linked and after in linked:
            linked[before].append(after)
            linked[after].append(before)
    return linked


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


class _Judge:
    def __init__(
        self, before: Measured, strategy: Strategy, objective: Objective, options: SolveOptions, cases: Cases
    ) -> None:
        self.strategy, self.objective, self.cases = strategy, objective, cases
        self.hurried = replace(options, time_limit=min(options.time_limit, _TRIAL_SECONDS), workers=1)
        # Half of the true gap, wherever the optimum lies, unless that is more than is known to be there.
        best, bound = before.solution.value or 1, before.solution.bound_on_orders or 1
        self.wanted = min((Fraction(before.value, bound) - 1) / 2, Fraction(before.value, best) - 1)
        self.passed: dict[Order, tuple[Region, Order, Order]] = {}  # a region, the strategy's order and a better one

    def is_small(self, kept: Order) -> bool:
        return len(kept) <= SMALL and kept in self.passed

    def merit(self, kept: Order, costliest: StallKind | None = None, *, graded: bool = False) -> Fraction:
        """The share of the wanted gap that a schedule in hand shows. Unless `graded`, only reaching 1 is tried for."""
        try:
            region = self.cases.region(kept)
            order = run_strategy(self.strategy, region)
        except OptschedError:  # a user's strategy may count on instructions that are gone
            return Fraction(0)
        value = objective_value(score_order(region, order), self.objective)
        if not value:
            return Fraction(0)
        target = None if graded else floor(value / (1 + self.wanted))
        limit = self.hurried.time_limit / (10 if graded else 1)
        found = solve(region, self.objective, replace(self.hurried, time_limit=limit), starts=[order], target=target)
        if found.interrupted:
            raise KeyboardInterrupt
        if found.order is None or not found.value or (costliest and _costliest(region, order, found) != costliest):
            return Fraction(0)
        share = (Fraction(value, found.value) - 1) / self.wanted
        if share >= 1:
            self.passed[kept] = region, order, found.order
        return share
