"""What would help: the cycles that each family of constraints costs, and a bound on what pipelining could win.

Each price compares one optimum with another, so both regions are solved as they stand.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from optsched.analysis.best import Difference, difference
from optsched.analysis.explain.lifting import Family, Lift, lifts, without_dependences
from optsched.analysis.starts import standard_orders
from optsched.core.region import Order, Region
from optsched.core.schedule import Solution, status_of, uninterrupted
from optsched.solver.budget import Budget
from optsched.timing.resources import resources_of

FIRST_ROUND_SHARE = 0.5  # of the time; the prices that are still open then share the rest
JOINED_SHARE = 0.3  # of the time, for the region that spans its `sched_barrier(0)`s


class Place(Struct, frozen=True):
    line: int
    source: str
    text: str


class Price(Struct, frozen=True, kw_only=True):
    family: Family
    unit: str = ""
    barrier: Place | None = None
    cycles_with: int | None  # the best found; for a `sched_barrier(0)`, of the regions that it parts, taken as one
    cycles: int | None  # the best found without it
    lower_bound: int | None  # without it; None if no order fits the limits even so
    saves: Difference | None  # None unless an order that fits was found with it


class Pipelining(Struct, frozen=True):
    """However its instructions are moved across the back edge, and with any number of registers."""

    lower_bound: int  # on the period
    reason: str
    at_most: int | None  # the cycles that this could win over the best order found
    machine_bound: int = 0  # on the period, from the port, the units and the windows alone


def find_prices(
    region: Region, best: Solution, budget: Budget, joined: Region | None = None, machine_bound: int = 0
) -> list[Price]:
    """The dearest first.

    `joined` is the region together with those that a `sched_barrier(0)` parts it from. `machine_bound` is a bound that
    holds with no dependences and no register limit.
    """
    own = [_Trial(region, best, lift, _floor(lift, machine_bound)) for lift in lifts(region)]
    trials = list(own)
    if joined is not None:
        starts = standard_orders(joined, budget.options(JOINED_SHARE))
        whole = uninterrupted(budget.solve(joined, "cycles", JOINED_SHARE * budget.left, starts))
        priced = {each.line for each in region.instructions}
        parting = (each for each in lifts(joined) if each.family == "sched-barrier")
        trials += [_Trial(joined, whole, x) for x in parting if joined.instructions[x.removed[0]].line not in priced]
    for share in (FIRST_ROUND_SHARE, 1):
        waiting = [each for each in trials if each.found.status in ("bounded", "unknown")]
        reserve = (1 - share) * budget.left
        for done, trial in enumerate(waiting):
            if budget.left > 0:
                trial.solve(budget, (budget.left - reserve) / (len(waiting) - done))
                _share_results(own)
    prices = [each.price() for each in trials]
    return sorted(prices, key=lambda each: (each.cycles is None, (each.cycles or 0) - (each.cycles_with or 0)))


class _Trial:
    def __init__(self, region: Region, best: Solution, lift: Lift, at_least: int = 0) -> None:
        self._region, self._best, self.lift = region, best, lift
        self.found = Solution("unknown", None, at_least, 0.0)

    def learn(self, *, value: int | None = None, bound: int | None = 0) -> None:
        """That some schedule takes `value` cycles at most, and none fewer than `bound`."""
        known = self.found
        value = min((each for each in (value, known.value) if each is not None), default=None)
        bound = None if bound is None or known.lower_bound is None else max(bound, known.lower_bound)
        status = "infeasible" if bound is None else status_of(value, bound)
        self.found = structs.replace(known, status=status, value=value, lower_bound=bound)

    def solve(self, budget: Budget, seconds: float) -> None:
        starts = [each for each in (self.found.order, _closed_up(self._best.order, self.lift.removed)) if each]
        known = self.found
        found = uninterrupted(budget.solve(self.lift.region(), "cycles", seconds, starts, known.lower_bound or 0))
        self.found = found if found.order else known
        for each in (known, found):
            self.learn(value=each.value, bound=each.lower_bound)

    def price(self) -> Price:
        lift, found, instructions = self.lift, self.found, self._region.instructions
        named = [instructions[index] for index in lift.removed if "BARRIER" in instructions[index].op.upper()]
        # The best order is one of the lifted region too, though the solver's timing of it may not wait on purpose.
        cycles = min((each for each in (found.value, self._best.value) if each is not None), default=None)
        return Price(
            family=lift.family,
            unit=lift.unit,
            barrier=Place(named[0].line, named[0].source, named[0].text or named[0].op) if named else None,
            cycles_with=self._best.value,
            cycles=cycles,
            lower_bound=found.lower_bound,
            saves=difference(self._best, found),
        )


def _floor(lift: Lift, machine_bound: int) -> int:
    """A bound that needs no solve, for which a large region may leave no time."""
    if lift.removed:  # there may be hundreds of these
        return 0
    lifted = lift.region()
    resources = resources_of(lifted.timings, *((lifted.loop.branch, lifted.queues) if lifted.loop else ()))
    return max(machine_bound * lift.keeps_machine, *(each.cycles for each in resources))


def _share_results(trials: Sequence[_Trial]) -> None:
    """With all units gone, a region is as fast as with one of them gone, or only its queues."""
    for whole in (each for each in trials if each.lift.family == "units"):
        for part in (each for each in trials if each.lift.family in ("unit", "queues")):
            part.learn(bound=whole.found.lower_bound)
            whole.learn(value=part.found.value)


def _closed_up(order: Order | None, removed: Sequence[int]) -> Order:
    return tuple(index - sum(each < index for each in removed) for index in order or () if index not in removed)


def bound_pipelining(region: Region, best: Solution, budget: Budget) -> Pipelining | None:
    """None unless the region is a whole loop. Moving instructions changes neither their work nor a recurrence."""
    if region.loop is None or not region.size:
        return None
    starts = [best.order] if best.order else []
    free = uninterrupted(budget.solve(without_dependences(region), "cycles", budget.left, starts))
    bound, reason = free.lower_bound or 0, free.reason
    if (recurrence := recurrence_bound(region, bound)) > bound:
        bound, reason = recurrence, "a chain of results that each iteration passes to the next takes that long"
    return Pipelining(bound, reason, None if best.value is None else max(0, best.value - bound), free.lower_bound or 0)


def recurrence_bound(region: Region, least: int = 0) -> int:
    """The least period, from `least` on, that the cycles of data edges allow. Renaming can remove any other edge."""
    carried = [edge for edge in (region.loop.carried if region.loop else ()) if edge.kind == "data"]
    if not carried:
        return least
    # From the end of each carried edge, the longest path to every instruction, and then over each carried edge.
    longest = np.full((region.size, len(carried)), -np.inf)
    longest[[edge.after for edge in carried], range(len(carried))] = 0
    for index, edges in enumerate(region.edges_into):
        for edge in edges:
            if edge.kind == "data":
                np.maximum(longest[index], longest[edge.before] + edge.latency, out=longest[index])
    latency, distance = np.array([(edge.latency, edge.distance) for edge in carried]).T[:, :, None]
    step = longest[[edge.before for edge in carried]] + latency

    def is_enough(period: int) -> bool:
        weights, delay = step - period * distance, np.zeros(len(carried))
        for _ in carried:
            delay, before = np.maximum(delay, (weights + delay).max(axis=1)), delay
            if np.array_equal(delay, before):
                return True
        return False

    return least + bisect_left(range(least, int(max(step.max(), least))), True, key=is_enough)
