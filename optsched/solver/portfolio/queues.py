"""Minimises the cycles of a region with queues, by methods that know of none.

Bounds come from the unfolded problem. Schedules come from problems in which the queues' users keep one order, or hold
their units from issue. Every order is then timed with the real queues.
"""

import numpy as np

from optsched.core.pressure import binding_limits
from optsched.core.queues import behind_queues
from optsched.core.region import Region
from optsched.solver.bounds import recurrences, relaxations
from optsched.solver.bounds.distances import MAX_SIZE
from optsched.solver.bounds.resource_bound import Block
from optsched.solver.clock import Clock
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.portfolio.improvement import Improver
from optsched.solver.portfolio.race import Incumbent, Method, Steps
from optsched.solver.problem.problem import Problem, problem_of
from optsched.solver.problem.queues import FixedTurns, Unfolded
from optsched.solver.search.beam import Stage
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints
from optsched.timing.resources import resources_of

FOLLOWING_WIDTH = 16
FIXING_CHANCE = 0.3  # that a step of the local search keeps the order of the queues
MENDING_CHANCE = 0.5  # that it goes on so from a worse order, which may only lack the use of the queues
MOST_SLACK = 100  # cycles; a carried edge with more is left out of a local search
MOST_FIXED_EDGES = 400_000  # instructions x users of queues


class QueuedCycles(Cycles):
    def __init__(self, region: Region, problem: Problem, clock: Clock, target: int | None) -> None:
        super().__init__(region, problem, clock, target)
        users = sum(bool(timing.queued) for timing in region.timings)
        is_small = region.size <= MAX_SIZE and users * region.size <= MOST_FIXED_EDGES
        self._fixed = FixedTurns(region, self.problem, self._carried) if is_small else None
        self._relaxed = _RelaxedCycles(self, Unfolded(region))
        self._followed: set[bytes] = set()
        self._is_queued = np.array([bool(timing.queued) for timing in region.timings])

    def opening(self) -> Steps:
        if self._region.loop:
            for each in resources_of(self._region.timings, self._region.loop.branch, self._region.queues):
                if each.name in self._region.queues:
                    self.prove(each.cycles, each.reason)
        yield from self._relaxed.opening()

    def bounding(self) -> list[Method]:
        return self._relaxed.bounding()

    def improver(self) -> Improver:
        held = relaxations.simplified(problem_of(behind_queues(self._region, {}), binding_limits(self._region)))
        if self._fixed is None:
            return Improver(self, held, self._carried)
        return _QueueImprover(self, held, self._carried, self._fixed)

    def accept(self, order: Ints, value: int, issue: Ints | None = None) -> None:
        super().accept(order, value, issue)
        self._relaxed.value = self.value + self._relaxed.offset

    def prove(self, bound: int, reason: str) -> None:
        super().prove(bound, reason)
        self._relaxed.bound = self.bound + self._relaxed.offset

    def longest_block(self) -> tuple[Block, Region]:
        block, region = self._relaxed.longest_block()
        return block._replace(drain=block.drain - self._relaxed.offset), region

    def best_schedule(self) -> tuple[Ints, Ints]:
        order = self.best
        return order, self._timer.time(order)[1]

    def follow(self, order: Ints, hoped: int) -> None:
        """Searches the orders that use the queues as this one does: for one so short, or else for any gain."""
        key = order[self._is_queued[order]].tobytes()
        if self._fixed is None or hoped >= self.value or key in self._followed:
            return
        self._followed.add(key)
        problem, carried = self._fixed.of(order)
        stage, guide = Stage(relaxations.simplified(problem), self.clock), np.arange(len(order))
        for length in (hoped, (hoped + self.value) // 2, self.value - 1):
            focused = stage if carried is None else recurrences.within_period(stage, carried, length)
            for backward in (False, True):
                if focused and focused.bound <= length < self.value and not self.clock.stop[0]:
                    found = focused.search(length, FOLLOWING_WIDTH, backward, guide=guide if self.fits(order) else None)
                    self.offer(None if found.order is None else order[found.order])


class _RelaxedCycles(Cycles):
    """The unfolded problem, with the real one's incumbent in its own terms. What it finds goes there."""

    def __init__(self, real: QueuedCycles, unfolded: Unfolded) -> None:
        self._real, self._unfolded, self.offset = real, unfolded, unfolded.offset
        target = None if real.target is None else real.target + self.offset
        super().__init__(unfolded.region, unfolded.problem, real.clock, target)

    @property
    def best(self) -> Ints:
        return self._unfolded.with_turns(*self._real.best_schedule())

    def prove(self, bound: int, reason: str) -> None:
        self._real.prove(bound - self.offset, reason)

    def offer(self, order: Ints | None, issue: Ints | None = None) -> None:
        if order is not None:
            real, (as_issued, turns) = self._real, self._unfolded.orders_of(order)
            real.offer(as_issued)
            length = max(self._timer.time(order)[0], 0 if issue is None else int((issue + self.problem.tail).max()))
            hoped = max(length - self.offset, real.bound)
            for each in (real.problem.sorted_by(turns), as_issued):
                if each is not None:
                    real.follow(each, hoped)


class _QueueImprover(Improver):
    """Its own problem holds each unit from issue. That finds a good order for the queues, but makes no use of them."""

    def __init__(self, incumbent: Incumbent, held: Problem, carried: Ints | None, fixed: FixedTurns) -> None:
        super().__init__(incumbent, held, carried)
        self._fixed = fixed

    def _from_guess(self) -> Ints | None:
        order = super()._from_guess()
        return None if order is None else self._with_turns_fixed(order, thoroughly=True)

    def improved(self, order: Ints, *, thoroughly: bool) -> Ints | None:
        if self._rng.random() < FIXING_CHANCE:
            return self._with_turns_fixed(order, thoroughly=thoroughly)
        found = super().improved(order, thoroughly=thoroughly)
        if found is None or self._incumbent.measure(found) <= self._incumbent.measure(order):
            return found
        return self._with_turns_fixed(found, thoroughly=thoroughly) if self._rng.random() < MENDING_CHANCE else None

    def _with_turns_fixed(self, order: Ints, *, thoroughly: bool) -> Ints:
        """The order, improved a few times."""
        (problem, carried), best = self._fixed.of(order), np.arange(len(order))
        problem, value = relaxations.simplified(problem), self._incumbent.measure(order)
        if carried is not None:
            period, issue = Timer(problem, carried).time(best)
            before, after, latency, distance = carried.T
            carried = carried[issue[after] + distance * period - issue[before] - latency <= MOST_SLACK]
        self._clock.charge(1e-3 + 2e-8 * problem.size**2)
        improver = Improver(self._incumbent, problem, carried, self._rng)
        for _ in range(2):
            found = improver.improved(best, thoroughly=thoroughly)
            if found is not None and (length := self._incumbent.measure(order[found])) <= value:
                best, value = found, length
        improved: Ints = order[best]
        return improved
