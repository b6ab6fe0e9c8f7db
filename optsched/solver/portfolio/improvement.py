"""Finds good schedules where no search can be exhaustive, by improving a few different orders in turn.

No one setting suits all regions, so each step draws its own.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from optsched.solver.bounds import recurrences
from optsched.solver.bounds.distances import MAX_SIZE, Distances
from optsched.solver.portfolio.race import INFINITE, Standing, Steps
from optsched.solver.problem.arrays import chain
from optsched.solver.problem.problem import Problem
from optsched.solver.search.annealing import Plan, shorten
from optsched.solver.search.beam import Beam, Weights, flipped
from optsched.solver.search.matrix_orders import MatrixOrders
from optsched.solver.search.segments import Segments, spliced
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints

T = TypeVar("T")

POOL_SIZE = 4
GUESSING_SHARE = 0.2  # of the time, for new orders
FIRST_GUESSES = 2
SEGMENT_SIZES = (80, 80, 80, 160, 160, 160, 320, 320, 640, MAX_SIZE)
SWEEP_SIZE, SWEEP_STRIDE, SWEEP_WIDTH = 400, 280, 12
ROOMY = 0.85  # of a limit; near an order that stays below this, the limit seldom matters


@dataclass
class _Candidate:
    order: Ints
    value: int


class Improver:
    def __init__(self, standing: Standing, problem: Problem, carried: Ints | None, stream: int) -> None:
        self._standing, self._problem, self._carried, self._clock = standing, problem, carried, standing.clock
        self._rng, self._timer = standing.random(stream), Timer(problem, carried)

    def steps(self) -> Steps:
        standing, clock = self._standing, self._clock
        guesses = MatrixOrders(self._problem) if self._problem.size <= MAX_SIZE else None
        if guesses is None:
            yield from self._sweep()
        pool = [_Candidate(standing.best, standing.value)]
        guessed, credit = 0, 0.0  # the time that guesses are owed
        while True:
            began = clock.spent
            if guesses and (guessed < FIRST_GUESSES or credit > 0):
                if (order := self._from_guess(guesses)) is not None:
                    pool.append(_Candidate(order, standing.measure(order)))
                guessed, credit = guessed + 1, min(credit - (clock.spent - began), 0) * (guessed >= FIRST_GUESSES)
            else:
                chosen = pool[min(int(self._rng.geometric(0.55)), len(pool)) - 1]
                order = self._improved(chosen.order)
                if order is not None and (value := standing.measure(order)) <= chosen.value:
                    chosen.order, chosen.value = order, value
                credit += GUESSING_SHARE * (clock.spent - began)
            pool = sorted((each for each in pool if each.value < INFINITE), key=lambda each: each.value)[:POOL_SIZE]
            if standing.value < pool[0].value:
                pool.insert(0, _Candidate(standing.best, standing.value))
            standing.offer(pool[0].order)
            yield

    def _one_of(self, *choices: T) -> T:
        return choices[self._rng.integers(len(choices))]

    def _one_pass(self, order: Ints) -> Problem:
        if self._carried is None:
            return self._problem
        period, issue = self._timer.time(order)
        return recurrences.cut_open(self._problem, self._carried, issue, period, self._one_of(0, 0, 1, 2, 8, 32, 128))

    def _sweep(self) -> Steps:
        """The source order goes first. A better one may have moved instructions further than a segment can undo."""
        standing, size = self._standing, self._problem.size
        source, best = np.arange(size), standing.best
        for order in (source, best) if standing.measure(source) < INFINITE and (source != best).any() else (best,):
            segments = Segments(self._one_pass(order))
            for low in range(0, size, SWEEP_STRIDE):
                part = segments.cut(order, low, min(low + SWEEP_SIZE, size))
                found = spliced(order, low, self._relisted(part, SWEEP_WIDTH, Weights(), backward=False))
                order = order if found is None else found
                standing.offer(order)
                yield

    def _from_guess(self, guesses: MatrixOrders) -> Ints | None:
        """An order built with no thought for the limits, and then annealed into them."""
        problem = self._one_pass(self._standing.best).without_limits().with_edges(guesses.guess(self._rng))
        original = problem.sorted_by(np.arange(problem.size))
        if original is None:
            return None
        problem, backward = self._bounded(problem.renumbered(original)), self._one_of(False, False, True)
        problem = problem.reversed() if backward else problem
        weights = Weights(tightness=self._one_of(8, 32), tail=0, reach=0.3)
        found = Beam(problem, -problem.tail, self._clock).search(self._standing.value * 5 // 4, 24, weights).order
        if found is None:
            return None
        order = original[flipped(found) if backward else found]
        self._standing.offer(order)
        sweeps = 120 if self._standing.measure(order) < INFINITE else 500
        return self._annealed(self._problem, self._carried, order, Plan(sweeps * len(order), 0.3, 0.1))

    def _improved(self, order: Ints) -> Ints | None:
        """Solves one segment again: by a beam search, by annealing, or by the one and then the other."""
        n = len(order)
        size = min(n, self._one_of(*SEGMENT_SIZES))
        low = int(np.clip(self._rng.integers(-size // 2, n - size // 2), 0, n - size))
        searches, anneals = self._one_of((True, False), (True, True), (False, True))
        sweeps, heat = (100, 0.2) if searches else (self._one_of(100, 300, 600), self._one_of(0.2, 0.2, 0.35, 0.6))
        plan = Plan(sweeps * size, heat, 0.1, self._one_of(5, 7, 8))
        if size == n and not searches:
            return self._annealed(self._problem, self._carried, order, plan)
        part = Segments(self._one_pass(order)).cut(order, low, low + size)
        found: Ints | None = np.arange(size)
        if searches:
            keeps_matrix_order = self._one_of(True, True, False)
            kept = part.with_edges(chain(np.flatnonzero(part.matrix_instructions & keeps_matrix_order)))
            found = self._relisted(kept, self._one_of(24, 64, 200), self._any_weights(), self._one_of(False, True))
        if anneals and found is not None:
            found = self._annealed(part, None, found, plan)
        return spliced(order, low, found)

    def _any_weights(self) -> Weights:
        return Weights(
            bound=self._one_of(64, 256),
            tightness=self._one_of(8, 8, 32, 128),
            time=self._one_of(0, 16, 64),
            registers=self._one_of(0, 0, 4, 16),
            tail=self._one_of(0, 0.1, 0.5),
            guide=self._one_of(0, 0.3, 2),
            reach=self._one_of(0.1, 0.3, 0.6),
        )

    def _relisted(self, part: Problem, width: int, weights: Weights, backward: bool) -> Ints | None:
        """A beam search of a problem whose present order is 0, 1, 2 and so on, for one about as short."""
        present, registers = np.arange(part.size), part.registers
        target = Timer(part).time(present)[0] + self._one_of(0, 0, 4, 16)
        part = self._bounded(
            part.without_limits() if (ROOMY * registers.limit > registers.held(present).T).all() else part
        )
        part = part.reversed() if backward else part
        found = Beam(part, self._one_of(present, -part.tail), self._clock).search(target, width, weights, present).order
        return flipped(found) if backward and found is not None else found

    def _bounded(self, problem: Problem) -> Problem:
        distances = Distances(problem, self._clock, all_pairs=False)
        return replace(problem, head=distances.head, tail=distances.tail)

    def _annealed(self, problem: Problem, carried: Ints | None, order: Ints, plan: Plan) -> Ints | None:
        return shorten(problem, carried, order, plan, int(self._rng.integers(1 << 62)), self._clock)
