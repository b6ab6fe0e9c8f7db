"""Finds good schedules where no search can be exhaustive, by improving a few different orders in turn.

No one setting suits all regions, so each step draws its own.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from optsched.solver.bounds import recurrences
from optsched.solver.bounds.distances import MAX_SIZE, Distances
from optsched.solver.portfolio.race import INFINITE, Incumbent, Steps
from optsched.solver.problem.arrays import chain
from optsched.solver.problem.problem import Problem, flipped
from optsched.solver.search.annealing import Plan, shorten
from optsched.solver.search.beam import Beam, Weights
from optsched.solver.search.matrix_orders import MatrixOrders
from optsched.solver.search.segments import Segments, spliced
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints

T = TypeVar("T")

POOL_SIZE = 4
GUESSING_SHARE = 0.15  # of the time, for new orders
FIRST_GUESSES = 2
LEADERS_SHARE = 0.6  # of the turns that are left, for each candidate from the best on
SEGMENT_SIZES = (50, 80, 80, 120, 120, 180, 180, 260, 260, 400, 800)
ANNEALING_CHANCE = 0.07
SWEEP_SIZE, SWEEP_STRIDE, SWEEP_WIDTH = 400, 280, 12
ROOMY = 0.85  # of a limit; near an order that stays below this, the limit seldom matters


@dataclass
class _Candidate:
    order: Ints
    value: int


class Improver:
    """Several threads may take its steps at once."""

    def __init__(
        self, incumbent: Incumbent, problem: Problem, carried: Ints | None, rng: np.random.Generator | None = None
    ) -> None:
        self._incumbent, self._problem, self._carried, self._clock = incumbent, problem, carried, incumbent.clock
        self._rng, self._timer, self._segments = rng or incumbent.random(0), Timer(problem, carried), Segments(problem)
        self._pool: list[_Candidate] = []
        self._guesses = 0
        self._owed_to_guesses = 0.0  # seconds

    def steps(self, *, leads: bool) -> Steps:
        """The one that leads also brings in new orders."""
        is_large, clock = self._problem.size > MAX_SIZE, self._clock
        if leads and is_large:
            yield from self._sweep()
        matrix_orders = MatrixOrders(self._problem) if leads and not is_large else None
        while True:
            began = clock.spent
            if matrix_orders and (self._guesses < FIRST_GUESSES or self._owed_to_guesses > 0):
                self._admit(self._from_guess(matrix_orders))
                self._guesses += 1
                self._owed_to_guesses -= (clock.spent - began) * (self._guesses > FIRST_GUESSES)
            else:
                self._improve_one()
                self._owed_to_guesses += GUESSING_SHARE * (clock.spent - began)
            yield

    def _admit(self, order: Ints | None) -> None:
        if order is not None and (value := self._incumbent.measure(order)) < INFINITE:
            self._incumbent.accept(order, value)
            self._pool = sorted([*self._pool, _Candidate(order, value)], key=lambda each: each.value)[:POOL_SIZE]

    def _improve_one(self) -> None:
        """The better a candidate, the more turns it gets."""
        if not self._pool or (self._incumbent.value < self._pool[0].value and self._incumbent.issue is None):
            self._admit(self._incumbent.best)
        chosen = self._pool[min(int(self._rng.geometric(LEADERS_SHARE)), len(self._pool)) - 1]
        order = self._improved(chosen.order)
        if order is not None and (value := self._incumbent.measure(order)) <= chosen.value:
            chosen.order, chosen.value = order, value
            self._incumbent.accept(order, value)
            self._pool = sorted(self._pool, key=lambda each: each.value)

    def _one_of(self, *choices: T) -> T:
        return choices[self._rng.integers(len(choices))]

    def _one_pass(self, order: Ints) -> Problem:
        if self._carried is None:
            return self._problem
        period, issue = self._timer.time(order)
        return recurrences.cut_open(self._problem, self._carried, issue, period, self._one_of(0, 0, 1, 2, 8, 32, 128))

    def _sweep(self) -> Steps:
        """The source order goes first. A better one may have moved instructions further than a segment can undo."""
        incumbent, size = self._incumbent, self._problem.size
        source, best = np.arange(size), incumbent.best
        for order in (source, best) if incumbent.measure(source) < INFINITE and (source != best).any() else (best,):
            problem = self._one_pass(order)
            for low in range(0, size, SWEEP_STRIDE):
                part = self._segments.cut(problem, order, low, min(low + SWEEP_SIZE, size))
                found = spliced(order, low, self._relisted(part, SWEEP_WIDTH, Weights(), backward=False))
                order = order if found is None else found
                incumbent.offer(order)
                yield

    def _from_guess(self, guesses: MatrixOrders) -> Ints | None:
        """An order built with no thought for the limits, and then annealed into them."""
        problem = self._one_pass(self._incumbent.best).without_limits().with_edges(guesses.guess(self._rng))
        original = problem.sorted_by(np.arange(problem.size))
        if original is None:
            return None
        problem, backward = self._bounded(problem.renumbered(original)), self._one_of(False, False, True)
        problem = problem.reversed() if backward else problem
        weights = Weights(tightness=self._one_of(8, 32), tail=0, reach=0.3)
        found = Beam(problem, -problem.tail, self._clock).search(self._incumbent.value * 5 // 4, 24, weights).order
        if found is None:
            return None
        order = original[flipped(found) if backward else found]
        self._incumbent.offer(order)
        sweeps = 120 if self._incumbent.measure(order) < INFINITE else 500
        return self._annealed(self._problem, self._carried, order, Plan(sweeps * len(order), 0.3, 0.1))

    def _improved(self, order: Ints) -> Ints | None:
        """Solves one segment again, mostly by a beam search. Annealing is slower, but gets past other obstacles."""
        n, anneals = len(order), self._rng.random() < ANNEALING_CHANCE
        size = min(n, self._one_of(*SEGMENT_SIZES))
        low = int(np.clip(self._rng.integers(-size // 2, n - size // 2), 0, n - size))
        plan = Plan(150 * size, self._one_of(0.2, 0.3), 0.1, price=self._one_of(0.02, 0.2))
        if anneals and size == n:
            return self._annealed(self._problem, self._carried, order, plan)
        part = self._segments.cut(self._one_pass(order), order, low, low + size)
        if (ROOMY * part.registers.limit > part.registers.held(np.arange(size)).T).all():
            part = part.without_limits()
        if anneals:
            return spliced(order, low, self._annealed(part, None, np.arange(size), plan))
        if self._rng.random() < 0.2:
            part = part.with_edges(chain(np.flatnonzero(part.matrix_instructions)))
        width = self._one_of(24, 64, 64, 160)
        return spliced(order, low, self._relisted(part, width, self._any_weights(), self._one_of(False, True)))

    def _any_weights(self) -> Weights:
        return Weights(
            bound=self._one_of(64, 256),
            tightness=self._one_of(2, 8, 32, 128),
            time=self._one_of(0, 16, 64),
            registers=self._one_of(0, 0, 4, 16),
            tail=self._one_of(0, 0.1, 0.5),
            guide=self._one_of(0, 0, 0.3, 2, 8),
            reach=self._one_of(0.1, 0.3, 0.6),
        )

    def _relisted(self, part: Problem, width: int, weights: Weights, backward: bool) -> Ints | None:
        """A beam search of a problem whose present order is 0, 1, 2 and so on, for one about as short."""
        present = np.arange(part.size)
        target, part = Timer(part).time(present)[0] + self._one_of(0, 0, 0, 4), self._bounded(part)
        part = part.reversed() if backward else part
        found = Beam(part, self._one_of(present, -part.tail), self._clock).search(target, width, weights, present).order
        return flipped(found) if backward and found is not None else found

    def _bounded(self, problem: Problem) -> Problem:
        return Distances(problem, self._clock, all_pairs=False).bounded

    def _annealed(self, problem: Problem, carried: Ints | None, order: Ints, plan: Plan) -> Ints | None:
        return shorten(problem, carried, order, plan, int(self._rng.integers(1 << 62)), self._clock)
