"""Finds the first pick after which a strategy can no longer match the best schedule.

The first k picks are pinned with order edges, and the solver is asked whether the best value can still be reached.
That only gets harder as k grows, so k is found by bisection. A "yes" always comes with a schedule; a "no" may be a
time-out, and is then reported as unproved.
"""

from collections.abc import Sequence

from msgspec import Struct

from optsched.analysis.pinning import Pinned
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective, Solution, uninterrupted
from optsched.solver.budget import Budget
from optsched.strategy import Pick

_PROBE_SHARE = 0.1  # of the time, for each step of the bisection
_GLANCE_SHARE = 0.02
_RETRY_SHARE = 0.3
_RETRIES = 2  # time-outs that are tried again for longer


class TurningPoint(Struct, frozen=True):
    """After the picks before this one, `witness` is still possible. After this one, nothing as good was found."""

    number: int  # counted from 1, in the order that the picks were made
    instruction: int
    rule: str
    top: bool
    alternative: int  # what `witness` has in its place
    witness: Solution  # only its schedule holds for the whole region, not its bound
    proved: bool
    at_least: int | None  # a lower bound once it is made; None if no order then fits the limits
    proved_after: int | None  # the earliest pick after which the loss is proved


def turning_point(
    region: Region, picks: Sequence[Pick], best: Solution, objective: Objective, budget: Budget
) -> TurningPoint | None:
    """None if the strategy's own order can match `best`, as it can where only waiting on purpose is missing."""
    order, search = order_of(picks), _Bisection(picks, best)
    seconds = budget.left
    while (probe := search.next_probe()) and (budget.left > 0 or search.reached + 1 not in search.failures):
        # Once the time is up, only the verdict on the next pick is still needed.
        count, share = probe if budget.left > 0 else (search.reached + 1, 0)
        found = _solve_pinned(region, picks[:count], search.witness, objective, budget, seconds * share)
        search.learn(count, uninterrupted(found))
    if search.reached == len(picks):
        return None
    assert search.witness.order is not None
    pick, number = picks[search.reached], search.reached + 1
    return TurningPoint(
        number,
        *pick,
        alternative=search.witness.order[order.index(pick.instruction)],
        witness=search.witness,
        proved=search.proved_after == number,
        at_least=search.failures[number].lower_bound,
        proved_after=search.proved_after,
    )


class _Bisection:
    """What is known so far. The first `reached` picks are harmless, as `witness` shows."""

    def __init__(self, picks: Sequence[Pick], best: Solution) -> None:
        self.picks, self.witness, self.reached = picks, best, _agreement(picks, best)
        self.failures: dict[int, Solution] = {}  # by the number of picks pinned, which is above `reached`
        self._stride = 1
        self._retried: list[int] = []

    @property
    def proved_after(self) -> int | None:
        target = self.witness.value or 0
        bounds = {count: each.lower_bound for count, each in self.failures.items()}
        return min((count for count, bound in bounds.items() if bound is None or bound > target), default=None)

    def next_probe(self) -> tuple[int, float] | None:
        """How many picks to pin next, and the share of the time limit to give that."""
        total = len(self.picks)
        if not self.failures:
            # Most losses start soon after the orders part, so the strides double until one fails.
            count, self._stride = min(self.reached + self._stride, total), 2 * self._stride
            return (count, _PROBE_SHARE) if count > self.reached else None
        lost, proved = min(self.failures), self.proved_after or total + 1
        if lost > self.reached + 1:
            return (self.reached + lost) // 2, _PROBE_SHARE
        if lost < proved and lost not in self._retried and len(self._retried) < _RETRIES:
            self._retried.append(lost)
            return lost, _RETRY_SHARE
        # Failing a proof for this pick, find an early one for which it is easy.
        doubtful = max((count for count in self.failures if count < proved), default=proved)
        return ((doubtful + proved) // 2, _GLANCE_SHARE) if proved > doubtful + 1 else None

    def learn(self, count: int, found: Solution) -> None:
        if found.value is None or found.value > (self.witness.value or 0):
            self.failures[count] = found
            return
        self.witness, self.reached = found, _agreement(self.picks, found)  # it may even beat the best so far
        self.failures = {count: each for count, each in self.failures.items() if count > self.reached}


def order_of(picks: Sequence[Pick]) -> Order:
    top, bottom = ([pick.instruction for pick in picks if pick.top == side] for side in (True, False))
    return (*top, *reversed(bottom))


def _agreement(picks: Sequence[Pick], solution: Solution) -> int:
    """How many of the first picks the solution shares."""
    assert solution.order is not None
    ends = {True: iter(solution.order), False: reversed(solution.order)}
    return next((count for count, pick in enumerate(picks) if next(ends[pick.top]) != pick.instruction), len(picks))


def _solve_pinned(
    region: Region, pinned: Sequence[Pick], witness: Solution, objective: Objective, budget: Budget, seconds: float
) -> Solution:
    """Whether an order with the `pinned` picks matches `witness`."""
    assert witness.order is not None
    first, last = ([pick.instruction for pick in pinned if pick.top == side] for side in (True, False))
    problem = Pinned(region, first, last[::-1])
    starts = [problem.nearest(witness.order)]
    return problem.restored(budget.solve(problem.region, objective, seconds, starts, target=witness.value))
