"""The methods that minimise cycles."""

import os
import sys
from itertools import count

import numpy as np

from optsched.hazards import Ints
from optsched.region import Region
from optsched.solver import ladder, long, neighbourhoods, periodic, relax
from optsched.solver.clock import Clock
from optsched.solver.problem import Problem
from optsched.solver.race import INFINITE, Method, Standing, Steps, race
from optsched.solver.remaining import NEVER
from optsched.solver.stage import MAX_CELLS, MAX_SIZE, Stage, Weights
from optsched.solver.symmetry import break_symmetry
from optsched.solver.timer import Timer
from optsched.solver.windows import Windows
from optsched.solver.work_bound import longest_block

EXHAUSTED = "an exhaustive search of the orders finds nothing shorter"
STRETCHES = "the dependences and the work that must lie between them add up to more"
CARRIED = "what the next iteration waits for cannot arrive any sooner"


class Cycles(Standing):
    tag = ""

    def __init__(self, problem: Problem, carried: Ints | None, clock: Clock, target: int | None) -> None:
        super().__init__(clock, target)
        self.problem, self.carried = problem, carried
        self.timer = Timer(problem, carried)
        self.stage: Stage | None = None

    def fits(self, order: Ints) -> bool:
        registers = self.problem.registers
        return bool((registers.held(order) <= registers.limit[:, None]).all())

    def measure(self, order: Ints) -> int:
        return self.timer.time(order)[0] if self.fits(order) else INFINITE

    def explained_bound(self, region: Region) -> tuple[int, str]:
        """The bound and its reason, in the plainest terms that reach it."""
        known = self.stage or long.along_paths(self.problem)
        block = longest_block(self.problem, known.head, known.tail)
        if block.cycles >= self.bound:
            return block.cycles, block.in_words(region)
        return self.bound, f"{block.in_words(region)}, which makes {block.cycles}; beyond that, {self.reason}"

    def run(self) -> None:
        if self.problem.size > MAX_SIZE:
            race(self, iter(()), lambda: [Method(self._sweep(), 2), Method(self._bound_in_stretches())])
        else:
            race(self, self._opening(), self._methods)

    def _search(self, stage: Stage, valid_to: int, width: int, backward: bool) -> None:
        self.tag = f"beam{width}{'fb'[backward]}"
        outcome = stage.search(self.wanted, width, backward, Weights(), self.order)
        self.offer(outcome.order)
        self.prove(min(outcome.bound, valid_to + 1, self.value), EXHAUSTED)

    def _focused(self, stage: Stage) -> tuple[Stage, int]:
        """A stage that holds every schedule worth finding, and the length up to which it does."""
        if self.carried is None or not len(self.carried):
            return stage, INFINITE
        period = self.wanted
        focused = periodic.within_period(stage, self.carried, period, self.clock)
        if focused is None:
            self.prove(period + 1, CARRIED)
        return focused or stage, period

    def _take_bound(self, stage: Stage) -> None:
        self.stage = stage
        self.prove(stage.bound, STRETCHES)

    def _opening(self) -> Steps:
        """Most regions need only the cheap bound and a greedy order."""
        for all_pairs, width in ((False, 2), (True, 12)):
            self._take_bound(Stage(self.problem, self.clock, all_pairs=all_pairs))
            for backward in (False, True):
                yield
                self._search(*self._focused(self.stage), width, backward)
            yield

    def _methods(self) -> list[Method]:
        # Only CP-SAT is exact for these. Elsewhere it seldom adds to the search.
        beyond_search = self.carried is not None or self.problem.holes.any()
        methods = dict(
            w=Method(self._widen()),
            l=Method(self._climb()),
            i=Method(self._improve(0)),
            c=Method(self._exact(), 0.5 if beyond_search else 0.1, 0.1),
            p=Method(self._bisect_period()),
        )
        return [m for k, m in methods.items() if k in os.environ.get("M", "wlicp")] + [
            Method(self._improve(k)) for k in range(3, self.clock.options.workers)
        ]

    def _bisect_period(self) -> Steps:
        high = self.value
        while self.carried is not None and self.bound < min(high, self.value):
            period = (self.bound + min(high, self.value)) // 2
            self.tag = "bisect"
            if periodic.within_period(self.stage, self.carried, period, self.clock):
                high = period
            else:
                self.prove(period + 1, CARRIED)
            yield

    def _climb(self) -> Steps:
        stage, valid_to = self._focused(self.stage)
        yield from ladder.climb(self, stage, valid_to)

    def _widen(self) -> Steps:
        symmetric = (
            self.problem
            if self.carried is not None and len(self.carried)
            else break_symmetry(relax.simplified(self.problem), self.clock)
        )
        stage = Stage(symmetric, self.clock)
        self.prove(stage.bound, EXHAUSTED)
        width = 32
        while width * self.problem.size < 4 * MAX_CELLS:
            for backward in (False, True):
                yield
                self._search(*self._focused(stage), width, backward)
            width *= 4

    def _windows(self, problem: Problem, order: Ints, earlier: int) -> Windows:
        if self.carried is not None:
            period, issue = self.timer.time(order)
            problem = periodic.cut_open(problem, self.carried, issue, period, earlier)
        return Windows(problem)

    def _improve(self, stream: int) -> Steps:
        rng = self.random(stream)
        problem = relax.simplified(self.problem) if self.problem.size <= MAX_SIZE else self.problem
        while True:
            order = self.order
            windows = self._windows(problem, order, int(rng.choice([0, 0, 2, 8, 32, 128])))
            found = neighbourhoods.random_step(windows, order, rng, self.clock)
            self.tag = neighbourhoods.TAG[0]
            self.offer(found)
            yield

    def _sweep(self) -> Steps:
        windows, n = self._windows(self.problem, self.order, 0), self.problem.size
        for low in range(0, n - 80, 160):
            self.offer(neighbourhoods.sweep_step(windows, self.order, low, min(low + 240, n), self.clock))
            yield
        yield from self._improve(0)

    def _bound_in_stretches(self) -> Steps:
        problem, n = long.along_paths(self.problem), self.problem.size
        for size in (128, 400):
            lows = range(0, n - size // 2, size // 2)
            for low in (*lows, *reversed(lows)):
                problem = long.through_stretch(problem, low, min(low + size, n), self.clock)
                self.prove(longest_block(problem, problem.head, problem.tail).cycles, STRETCHES)
                yield

    def _exact(self) -> Steps:
        # Loading OR-Tools cannot be cut short.
        if self.clock.left < 0.7 and (self.clock.options.deterministic or "optsched.solver.cpsat" not in sys.modules):
            return
        from optsched.solver.cpsat import solve_exactly

        rng, seconds = self.random(1 << 20), 0.2
        while True:
            problem = relax.from_distances(self.problem, self.stage.distances)
            self.tag = "cpsat"
            low, high = self.bound, self.wanted
            if low <= high:
                verdict = solve_exactly(
                    problem,
                    self.carried,
                    low,
                    high,
                    min(seconds, self.clock.left),
                    int(rng.integers(1 << 30)),
                    self.clock,
                )
                if verdict.issue is not None:
                    self.accept(np.argsort(verdict.issue, kind="stable"), verdict.length, verdict.issue)
                self.prove(verdict.bound, "CP-SAT proves that the exact model has nothing shorter")
            seconds *= 2
            yield
