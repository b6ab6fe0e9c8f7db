"""Makes and improves orders where no search can be exhaustive.

No one setting suits all regions, so each step draws its own.
"""

from functools import cached_property
from typing import TypeVar

import numpy as np

from optsched.solver.bounds import recurrences
from optsched.solver.bounds.distances import MAX_SIZE, Distances
from optsched.solver.portfolio.race import INFINITE, Incumbent, Steps
from optsched.solver.problem.arrays import chain
from optsched.solver.problem.problem import Problem
from optsched.solver.search.annealing import Plan, shorten
from optsched.solver.search.beam import Weights, search_by_kind
from optsched.solver.search.matrix_orders import MatrixOrders
from optsched.solver.search.segments import Segments, spliced
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints

T = TypeVar("T")

FIRST_ORDERS = 2
QUICK_SIZES, QUICK_WIDTHS = (50, 80, 80, 120, 120, 180), (16, 24, 48)
THOROUGH_SIZES, THOROUGH_WIDTHS = (50, 80, 80, 120, 120, 180, 180, 260, 260, 400, 800), (24, 64, 64, 160)
ANNEALING_CHANCE = 0.12  # that a step anneals its segment
MELTING_CHANCE = 0.2  # that a new order is made from the best, and not from a guess
REPAIRING_CHANCE = 0.25  # that a guess is annealed into the limits, and not searched again within them
SWEEP_SIZE, SWEEP_STRIDE, SWEEP_WIDTH = 400, 280, 12
ROOMY = 0.85  # of a limit; near an order that stays below this, the limit seldom matters


class Improver:
    """Several threads may take its steps at once."""

    def __init__(
        self, incumbent: Incumbent, problem: Problem, carried: Ints | None, rng: np.random.Generator | None = None
    ) -> None:
        self._incumbent, self._problem, self._carried, self._clock = incumbent, problem, carried, incumbent.clock
        self._rng, self._timer, self._segments = rng or incumbent.random(0), Timer(problem, carried), Segments(problem)
        self._given, self.makes_orders = incumbent.best, problem.size <= MAX_SIZE

    def first_orders(self) -> Steps:
        if not self.makes_orders:
            yield from self._sweep()
        for _ in range(FIRST_ORDERS * self.makes_orders):
            self._incumbent.offer(self._from_guess())
            yield

    def new_order(self) -> Ints | None:
        """One of another shape than the best, which may break a limit."""
        if self._rng.random() >= MELTING_CHANCE:
            return self._from_guess()
        order, heat = self._incumbent.best, self._one_of(0.6, 1.2)
        molten = self._anneal_whole(order, Plan(60 * len(order), heat, heat, 9, 0.2, keeps_last=True))
        return self._anneal_whole(order if molten is None else molten, Plan(500 * len(order), heat, 0.12, 8, 0.1))

    @cached_property
    def _matrix_orders(self) -> MatrixOrders:
        return MatrixOrders(self._problem)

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

    def _from_guess(self) -> Ints | None:
        """An order built with no thought for the limits, and then brought within them."""
        whole = self._one_pass(self._incumbent.best)
        problem = whole.without_limits().with_edges(self._matrix_orders.guess(self._rng))
        original = problem.sorted_by(np.arange(problem.size))
        if original is None:
            return None
        problem, weights = problem.renumbered(original), Weights(tightness=self._one_of(8, 32), tail=0, reach=0.3)
        found = self._searched(problem, self._incumbent.value * 5 // 4, 24, weights, self._one_of(False, False, True))
        order = None if found is None else original[found]
        if order is not None and self._incumbent.measure(order) == INFINITE:
            if self._rng.random() < REPAIRING_CHANCE:
                return self._anneal_whole(order, Plan(500 * len(order), self._one_of(0.3, 1, 3), 0.12, 8, 0.1))
            # The given order often has registers to spare, where the best has used them all up.
            safe, backward = self._one_of(self._given, self._incumbent.best), self._one_of(False, False, True)
            weights = self._any_weights()._replace(guide=0)
            order = self._searched(whole, INFINITE, 16, weights, backward, np.argsort(order), safe)
        self._incumbent.offer(order)
        return None if order is None else self._anneal_whole(order, Plan(120 * len(order), 0.3, 0.1, price=0.1))

    def improved(self, order: Ints, *, thoroughly: bool) -> Ints | None:
        """Solves one segment again, mostly by a beam search. Annealing is slower, but gets past other obstacles."""
        n, anneals = len(order), self._rng.random() < ANNEALING_CHANCE
        size = min(n, self._one_of(*(THOROUGH_SIZES if thoroughly else QUICK_SIZES)))
        low = int(np.clip(self._rng.integers(-size // 2, n - size // 2), 0, n - size))
        plan = Plan(150 * size, self._one_of(0.2, 0.3), 0.1, price=self._one_of(0.02, 0.2))
        if anneals and size == n:
            return self._anneal_whole(order, plan)
        part = self._segments.cut(self._one_pass(order), order, low, low + size)
        if not part.registers.reaches(np.arange(size), ROOMY):
            part = part.without_limits()
        if anneals:
            return spliced(order, low, self._annealed(part, None, np.arange(size), plan))
        if self._rng.random() < 0.2:
            part = part.with_edges(chain(np.flatnonzero(part.matrix_instructions)))
        width = self._one_of(*(THOROUGH_WIDTHS if thoroughly else QUICK_WIDTHS))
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
        target = Timer(part).time(present)[0] + self._one_of(0, 0, 0, 4)
        return self._searched(part, target, width, weights, backward, self._one_of(present, None), present)

    def _searched(
        self,
        problem: Problem,
        target: int,
        width: int,
        weights: Weights,
        backward: bool,
        turn: Ints | None = None,
        guide: Ints | None = None,
    ) -> Ints | None:
        """`guide` is an order within the limits."""
        problem = Distances(problem, self._clock, all_pairs=False).bounded
        return search_by_kind(problem, target, width, backward, self._clock, weights, guide, turn)

    def _anneal_whole(self, order: Ints, plan: Plan) -> Ints | None:
        return self._annealed(self._problem, self._carried, order, plan)

    def _annealed(self, problem: Problem, carried: Ints | None, order: Ints, plan: Plan) -> Ints | None:
        return shorten(problem, carried, order, plan, int(self._rng.integers(1 << 62)), self._clock)
