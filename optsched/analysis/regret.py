"""What each ready instruction would lose if it were picked next.

A choice's value is the optimum among the orders that go on with it. Its regret is that value less the least value of
any choice at the same pick. This compares one order with another, so the region is solved as it stands.

Most choices need no solve: the best order known, with that instruction moved forward, often meets the pick's bound.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from optsched.analysis.gap import require_unallocated
from optsched.analysis.pinning import Pinned
from optsched.analysis.starts import standard_orders
from optsched.core.errors import InputError
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective, Solution
from optsched.solver.budget import Budget
from optsched.solver.measure import Measure
from optsched.solver.options import SolveOptions
from optsched.timing.hazards import Ints
from optsched.timing.order import checked_order

WHOLE_SHARE = 0.3  # of the time limit, at most, for the region with nothing pinned
FIRST_SECONDS = 3e-4  # for each instruction: a choice's first solve, which is about enough for the solver's opening
GROWTH = 4  # of a solve's time, from one round to the next
MEASURING_SECONDS = 1e-6  # for each instruction: what a repeatable run counts for timing one order
_GOLDEN = 0.6180339887


class Choice(Struct, frozen=True):
    """Its regret is from `at_least` to `at_most`, in cycles or in registers."""

    instruction: int
    at_least: int | None  # None if it is proved that no order then fits the limits
    at_most: int | None  # None if no order that fits was found
    value: int | None  # of the best order found that goes on with it
    lower_bound: int | None

    @property
    def proved(self) -> bool:
        return self.at_least == self.at_most


class Decision(Struct, frozen=True):
    pick: int  # how many instructions of the order have been picked before it
    chosen: int
    choices: tuple[Choice, ...]  # every ready instruction


class Regrets(Struct, frozen=True):
    region: Region
    objective: Objective
    solution: Solution  # with nothing pinned, among the orders of the region as it stands
    order: Order  # the one that was followed; empty if there was none to follow
    decisions: tuple[Decision, ...]  # they end where no order can fit any more, or may be fewer if time ran out
    seconds: float
    interrupted: bool = False


def find_regrets(
    region: Region,
    order: Sequence[int] | None,
    objective: Objective,
    options: SolveOptions,
    picks: Iterable[int] | None = None,
) -> Regrets:
    """Along `order`, or without one along the best order found. The time limit is for everything."""
    if objective == "registers":
        require_unallocated(region)
    places = _checked_picks(region, picks)
    given = [] if order is None else [checked_order(region, order)]
    budget = Budget(options)
    starts = [*given, *standard_orders(region, budget.options(WHOLE_SHARE))]
    solution = budget.solve(region, objective, WHOLE_SHARE * budget.left, starts)
    followed = given[0] if given else solution.order or ()
    decisions: tuple[Decision, ...] = ()
    if followed and solution.lower_bound is not None:
        search = _Search(region, objective, followed, solution, budget)
        try:
            search.run(places)
        except KeyboardInterrupt:
            budget.interrupted = True
        decisions = tuple(search.decisions())
    return Regrets(region, objective, solution, followed, decisions, budget.seconds, budget.interrupted)


def _checked_picks(region: Region, picks: Iterable[int] | None) -> list[int]:
    if not isinstance(picks, Iterable | None):
        raise InputError(f"picks are places in the order, such as [0, 8] or range(0, 64, 8), not {picks!r}")
    places = sorted(set(range(region.size) if picks is None else picks))
    for place in places:
        if place not in range(region.size):
            raise InputError(f"there is no pick {place}: {region.name} has {region.size}, numbered from 0")
    return list(map(int, places))


class _Witness(NamedTuple):
    """An order, in a form that many choices can share: `place` picks, `instruction`, and the rest as in `like`."""

    place: int
    instruction: int
    like: Ints


@dataclass
class _Known:
    """The range of a choice's value. An infinite bound means that nothing fits."""

    bound: float
    value: float = inf
    witness: _Witness | None = None  # which has that value

    def offer(self, value: float, witness: _Witness | None) -> None:
        if value < self.value:
            self.value, self.witness = value, witness


@dataclass
class _Pick:
    place: int
    chosen: int
    choices: dict[int, _Known] = field(default_factory=dict)

    @property
    def best(self) -> _Known:
        return min(self.choices.values(), key=lambda each: each.value)

    @property
    def bound(self) -> float:
        return min(each.bound for each in self.choices.values())

    def open_choices(self) -> list[int]:
        """Those that are worth a solve, the most promising first, since its order will help the others."""
        undecided = [index for index, each in self.choices.items() if each.bound < each.value]
        if len(self.choices) == 1 and self.best.witness:
            return []
        return sorted(undecided, key=lambda index: self.choices[index].value)


class _Search:
    def __init__(self, region: Region, objective: Objective, order: Order, whole: Solution, budget: Budget) -> None:
        self._region, self._objective, self._whole, self._budget = region, objective, whole, budget
        self._order, self._place = np.array(order), np.argsort(order)
        self._at_hand = [np.array(each) for each in dict.fromkeys((order, whole.order or order))]
        self._measure = Measure(region, objective)
        self._ready_from = np.array(
            [max((self._place[edge.before] + 1 for edge in edges), default=0) for edges in region.edges_into]
        )
        self._picks: list[_Pick] = []

    def run(self, places: Sequence[int]) -> None:
        # In this sequence, whatever is done when the time runs out is spread over the whole order.
        scattered = [places[at] for at in np.argsort(np.arange(len(places)) * _GOLDEN % 1)]
        for place in scattered:
            if self._picks and not self._has_time:
                break
            self._picks.append(self._glance(place))
        seconds = FIRST_SECONDS * self._region.size
        while self._has_time and any(pick.open_choices() for pick in self._picks):
            for pick in self._picks:
                if self._has_time and pick.open_choices():
                    self._pass_along()
                    self._solve_choices(pick, seconds)
            seconds *= GROWTH

    def decisions(self) -> Iterator[Decision]:
        self._pass_along()
        for pick in sorted(self._picks, key=lambda each: each.place):
            if pick.bound < inf:
                yield Decision(pick.place, pick.chosen, tuple(_choice(pick, index) for index in pick.choices))

    @property
    def _has_time(self) -> bool:
        return self._budget.left > 0 and not self._budget.interrupted

    def _glance(self, place: int) -> _Pick:
        """What the orders at hand show, with no solve."""
        ready = np.flatnonzero((self._ready_from <= place) & (place <= self._place)).tolist()
        pick = _Pick(place, int(self._order[place]), {index: _Known(self._whole.lower_bound or 0) for index in ready})
        whole = self._whole
        for order in self._at_hand:
            self._adapt(pick, order)
        if whole.order and whole.value is not None and np.array_equal(whole.order[:place], self._order[:place]):
            best = _Witness(place, whole.order[place], self._at_hand[-1])
            pick.choices[best.instruction].offer(whole.value, best)  # it may wait on purpose
        return pick

    def _adapt(self, pick: _Pick, order: Ints) -> None:
        """Tries each open choice with the other instructions in this order."""
        for index, known in pick.choices.items():
            if known.bound < known.value:
                witness = _Witness(pick.place, index, order)
                known.offer(self._measure(self._spelled_out(witness)), witness)
                self._budget.count(MEASURING_SECONDS * len(order))

    def _spelled_out(self, witness: _Witness) -> Ints:
        place, instruction, like = witness
        rest = like[(self._place[like] >= place) & (like != instruction)]
        return np.concatenate((self._order[:place], [instruction], rest))

    def _solve_choices(self, pick: _Pick, seconds: float) -> None:
        for index in pick.open_choices():
            known = pick.choices[index]
            if not self._has_time:
                return
            if known.bound == known.value:
                continue
            pinned = Pinned(self._region, [*self._order[: pick.place].tolist(), index])
            at_hand = [self._spelled_out(each) for each in (known.witness, pick.best.witness) if each]
            starts = [pinned.nearest(each.tolist()) for each in at_hand or self._at_hand]
            found = pinned.restored(
                self._budget.solve(pinned.region, self._objective, seconds, starts, int(known.bound))
            )
            known.bound = inf if found.lower_bound is None else max(known.bound, found.lower_bound)
            if found.value is not None and found.value < known.value:
                order = np.array(found.order)
                known.offer(found.value, _Witness(pick.place, index, order))
                self._adapt(pick, order)

    def _pass_along(self) -> None:
        """The choice that is taken holds all the orders of the later picks, and just those of the very next."""
        steps = list(pairwise(sorted(self._picks, key=lambda each: each.place)))
        for earlier, later in steps:
            taken = earlier.choices[earlier.chosen]
            if taken.bound > later.bound:
                for each in later.choices.values():
                    each.bound = max(each.bound, taken.bound)
            if later.place == earlier.place + 1 and taken.witness and taken.value < later.best.value:
                following = int(self._spelled_out(taken.witness)[later.place])
                later.choices[following].offer(taken.value, taken.witness)
        for earlier, later in reversed(steps):
            taken, best = earlier.choices[earlier.chosen], later.best
            taken.offer(best.value, best.witness)
            if later.place == earlier.place + 1:
                taken.bound = max(taken.bound, later.bound)


def _choice(pick: _Pick, index: int) -> Choice:
    own, others = pick.choices[index], [each for other, each in pick.choices.items() if other != index]
    if own.bound == inf:
        return Choice(index, None, None, None, None)
    at_least = int(max(0, own.bound - min((each.value for each in others), default=inf)))
    if own.value == inf:
        return Choice(index, at_least, None, None, int(own.bound))
    at_most = int(max(0, own.value - min((each.bound for each in others), default=inf)))
    return Choice(index, at_least, at_most, int(own.value), int(own.bound))
