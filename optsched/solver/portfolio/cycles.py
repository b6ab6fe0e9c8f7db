"""The methods that minimise cycles, or a loop's period."""

import sys
from math import inf

import numpy as np

from optsched.core.region import Region
from optsched.solver.bounds import recurrences, relaxations, segments
from optsched.solver.bounds.distances import MAX_ALL_PAIRS, MAX_SIZE
from optsched.solver.bounds.paths import along_paths
from optsched.solver.bounds.resource_bound import Block, longest_block
from optsched.solver.clock import Clock
from optsched.solver.portfolio.contest import Contest
from optsched.solver.portfolio.improvement import Improver
from optsched.solver.portfolio.proof import Proof
from optsched.solver.portfolio.race import INFINITE, Incumbent, Method, Steps
from optsched.solver.portfolio.widening import Goal, Ladder
from optsched.solver.problem.problem import Problem, carried_of
from optsched.solver.search.beam import Stage, search_by_kind
from optsched.solver.search.symmetry import break_symmetry
from optsched.solver.timer import timer_of
from optsched.timing.hazards import Ints

STRETCHES = "the dependences and the work that must lie between them add up to more"
EXHAUSTED = "an exhaustive search of the orders finds nothing shorter"
CARRIED = "what the next iteration waits for cannot arrive any sooner"
MODELLED = "CP-SAT proves that the exact model has nothing shorter"
ORTOOLS_LOADING_SECONDS = 0.7
MAX_MODEL_SIZE = 600
OPENING_WIDTHS = (12, 48, 192)
NEAR_MISS, NEAR_SHARE = 2, 0.05  # cycles, and of the length; so small a gap cuts most states, and a search is cheap
BINDING = 0.97  # of a limit; once the best order holds so much, the bounds count registers too
EXHAUSTIBLE_SIZE = 200  # past this, proofs come from relaxations, and time is better spent on schedules
FAR_SHARE = 0.025  # of the length; with more than this in doubt, a proof is unlikely
FAIR_START = 2  # seconds before any method gives up its share
OUTPACED_PRICE = 6  # how many times the seconds for bounds count, while those for schedules gain more
_BEYOND = "; beyond that, "


class Cycles(Incumbent):
    def __init__(self, region: Region, problem: Problem, clock: Clock, target: int | None) -> None:
        super().__init__(clock, target)
        self.problem = relaxations.simplified(problem)
        self._region, self._carried = region, carried_of(region)
        self._timer = timer_of(region, self.problem)
        self._windowed: Problem | Stage | None = None  # whichever has the best heads and tails
        self._stage: Stage  # from the opening on

    def fits(self, order: Ints) -> bool:
        return self.problem.registers.fits(order)

    def measure(self, order: Ints) -> int:
        return self._timer.time(order)[0] if self.fits(order) else INFINITE

    def offer(self, order: Ints | None, issue: Ints | None = None) -> None:
        super().offer(order)
        # Where a window has holes, the search may have held an instruction back on purpose.
        is_exact = self._carried is None and not self._region.queues
        if order is not None and issue is not None and is_exact and self.problem.holes.any():
            length = int((issue + self.problem.tail).max())
            if length < self.value and self.fits(order):
                self.accept(order, length, issue)

    def longest_block(self) -> tuple[Block, Region]:
        """With the region whose instructions it names."""
        known = self._windowed or along_paths(self.problem)
        return longest_block(self.problem, known.head, known.tail), self._region

    def explained_bound(self) -> tuple[int, str]:
        """The bound and its reason, in the plainest terms that reach it."""
        block, region = self.longest_block()
        if block.cycles >= self.bound:
            return block.cycles, block.in_words(region)
        reason = self.reason.rpartition(_BEYOND)[2]  # that of a resumed solve has been through here
        return self.bound, f"{block.in_words(region)}, which makes {block.cycles}{_BEYOND}{reason}"

    def methods(self) -> list[Method]:
        size, options = self.problem.size, self.clock.options
        contest, is_small = Contest(self, self.improver()), size < EXHAUSTIBLE_SIZE
        helpers = 0 if options.deterministic else max(options.workers - 3, min(options.workers - 1, 1))
        improving = [
            Method(contest.steps(leads=True), 0.8 if is_small else 2),
            *(Method(contest.steps(leads=False), 0.2 if is_small else 1.2, spent=0.6) for _ in range(helpers)),
        ]
        first, *others = self.bounding()
        if size > MAX_SIZE:
            return [*improving, first]
        first.price = self._price_of_bounding
        # Only CP-SAT is exact for loops. Elsewhere, and on a large loop, it seldom adds to the search.
        model_share = 0.5 if is_small and self._carried is not None else 0.05 if is_small else 0.01
        return [first, *improving, *others, Method(self._solve_exactly(), model_share, spent=0.1)]

    def _price_of_bounding(self) -> float:
        """High while a proof is far off, and the latter half of the time has done more for the schedule."""
        shortened, raised = self.gains_since(self.clock.spent / 2)
        is_far = self.value - self.bound > FAR_SHARE * self.value and self.clock.spent > FAIR_START
        return OUTPACED_PRICE if is_far and shortened > 2 * raised else 1

    def improver(self) -> Improver:
        return Improver(self, self.problem, self._carried)

    def bounding(self) -> list[Method]:
        """The methods that raise the bound, but for CP-SAT."""
        if self.problem.size > MAX_SIZE:
            return [Method(self._bound_in_stretches())]
        is_small = self._region.size < EXHAUSTIBLE_SIZE
        return [
            Method(self._relax(), 2 if is_small else 3.5),
            Method(self._aim_low(), 1.5 if is_small else 0.3),
            Method(self._search_exactly(), 1.3 if is_small else 0.1, spent=0 if is_small else 0.02),
        ]

    def opening(self) -> Steps:
        """Most regions need only the cheap bound and a greedy order, and most others a narrow exact search."""
        size = self.problem.size
        if size > MAX_SIZE:
            return
        self._measure_distances(all_pairs=False)
        stage, valid_to = self._focused(self._stage)
        for backward in (True, False):
            yield
            self.offer(search_by_kind(stage.bounded, self.wanted, 8, backward, self.clock, guide=self.best))
        yield
        if size <= MAX_ALL_PAIRS or self.value - self.bound <= NEAR_MISS:
            yield from self._try_narrowly(stage.problem, valid_to)
        if size <= MAX_ALL_PAIRS:
            self._measure_distances(all_pairs=True)

    def _try_narrowly(self, problem: Problem, valid_to: int) -> Steps:
        """The dominance rules cut far more without the limits, so those are lifted unless the best order meets one."""
        if not problem.registers.reaches(self.best):
            problem = problem.without_limits()
        stage = Stage(break_symmetry(problem, self.clock), self.clock)
        self.prove(min(stage.bound, valid_to + 1), STRETCHES)
        for width in OPENING_WIDTHS:
            yield from self._try(stage, valid_to, width)
            if self.value - self.bound > max(NEAR_MISS, NEAR_SHARE * self.value):
                return

    def _measure_distances(self, *, all_pairs: bool) -> None:
        self._windowed = self._stage = Stage(self.problem, self.clock, all_pairs=all_pairs)
        self.prove(self._stage.bound, STRETCHES)

    def _try(self, stage: Stage, valid_to: int, width: int) -> Steps:
        for backward in (True, False):
            yield
            outcome = stage.search(min(valid_to, self.wanted), width, backward, guide=self.best)
            self.offer(outcome.order, outcome.issue)
            self.prove(min(outcome.bound, valid_to + 1), EXHAUSTED)
        yield

    def _focused(self, stage: Stage) -> tuple[Stage, int]:
        """A stage that holds every schedule worth finding, and the length up to which it does."""
        if self._carried is None or not len(self._carried):
            return stage, INFINITE
        period = self.wanted
        focused = recurrences.within_period(stage, self._carried, period)
        if focused is None:
            self.prove(period + 1, CARRIED)
        return focused or stage, period

    def _aim_low(self) -> Steps:
        """Bisects for the least period that the carried edges allow, and searches there, where they guide best."""
        if self._carried is None or not len(self._carried):
            return
        enough, width = self.value, 8
        while width < 1000:
            period = (self.bound + max(self.bound, min(enough, self.value) - 1)) // 2
            stage = recurrences.within_period(self._stage, self._carried, period)
            if stage is None:
                self.prove(period + 1, CARRIED)
                yield
            elif stage is self._stage and period == self.bound:  # they do not bind
                return
            else:
                yield from self._try(stage, period, width)
                enough, width = period, width * 4 if self.bound == period else width

    def _search_exactly(self) -> Steps:
        while True:
            stage, valid_to = self._focused(self._stage)
            ladder = Ladder(iter([break_symmetry(stage.problem, self.clock)]), self.clock, wants_orders=True)
            for _ in self._until_narrower(stage, valid_to):
                goal = Goal(self.bound, min(self.wanted, valid_to), max(self.value - self.bound, 1))
                if ladder.effort(goal) == inf:
                    return
                if outcome := ladder.step(goal, self.best):
                    self.offer(outcome.order, outcome.issue)
                self.prove(min(ladder.bound, valid_to + 1), EXHAUSTED)
                yield

    def _until_narrower(self, stage: Stage, valid_to: int) -> Steps:
        """Goes on until a shorter period narrows a loop further."""
        while True:
            yield
            if self.wanted < valid_to < INFINITE:
                narrower, valid_to = self._focused(self._stage)
                if not np.array_equal(narrower.distances, stage.distances):
                    return

    def _relax(self) -> Steps:
        stage, valid_to = self._focused(self._stage)
        proof = Proof(self, stage.bounded, valid_to, is_loop=self._carried is not None)
        yield from proof.steps(lambda: self.problem.registers.reaches(self.best, BINDING))

    def _bound_in_stretches(self) -> Steps:
        for problem in segments.narrowed(self.problem, self.clock):
            self._windowed = problem
            self.prove(longest_block(problem, problem.head, problem.tail).cycles, STRETCHES)
            yield

    def _solve_exactly(self) -> Steps:
        """CP-SAT, for longer each time."""
        loaded = "ortools.sat.python.cp_model" in sys.modules and not self.clock.options.deterministic
        # Neither loading OR-Tools nor building a large model can be cut short.
        if (self.clock.left < ORTOOLS_LOADING_SECONDS and not loaded) or self.problem.size > MAX_MODEL_SIZE:
            return
        from optsched.solver.encoding.shortest import solve_exactly

        def attempt(problem: Problem, high: int, seconds: float) -> int:
            low, seed = self.bound, int(rng.integers(1 << 30))
            verdict = solve_exactly(self._region, problem, low, high, min(seconds, self.clock.left), seed, self.clock)
            if verdict.issue is not None:
                self.accept(np.argsort(verdict.issue, kind="stable"), verdict.length, verdict.issue)
            return verdict.bound

        rng, seconds = self.random(-2), 0.15
        # The problem does not say which edges wait for a queue, so its symmetries need not be the region's.
        ordered = (
            self.problem if self._region.queues else break_symmetry(self.problem, self.clock, carried=self._carried)
        )
        symmetric = Stage(ordered, self.clock)
        while True:
            stage, valid_to = self._focused(symmetric)
            whole = relaxations.from_distances(stage.problem, stage.distances)
            self.prove(attempt(whole, min(valid_to, self.wanted), seconds), MODELLED)
            yield
            seconds *= 1.5
