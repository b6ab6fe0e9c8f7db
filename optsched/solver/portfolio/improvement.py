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
REBUILT_SIZES, LEAPING_SIZE = (120, 180, 260, 400), 1200
QUICK_ODDS, THOROUGH_ODDS = (0.6, 0.15, 0.08, 0.17), (0.5, 0.2, 0.06, 0.24)  # to relist, rebuild, anneal and leap
MOST_STATES, MOST_MOVES = 30_000, 40_000  # in one step
FEWEST_TO_REORDER = 4  # matrix instructions
ANNEALING_GAIN = 8  # cycles that a short annealing may be hoped to save
BACKWARD_CHANCE = 0.4
SAME_TURNS_CHANCE = 0.6  # that a search takes each kind in its present order, and not by its tails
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
        whole, target = self._one_pass(self._incumbent.best), self._incumbent.value * 5 // 4
        weights = Weights(tightness=self._one_of(8, 32), tail=0, reach=0.3)
        order = self._around(self._matrix_orders, whole, target, 24, weights)
        if order is not None and self._incumbent.measure(order) == INFINITE:
            if self._rng.random() < REPAIRING_CHANCE:
                return self._anneal_whole(order, Plan(500 * len(order), self._one_of(0.3, 1, 3), 0.12, 8, 0.1))
            # The given order often has registers to spare, where the best has used them all up.
            order = self._within_limits(whole, INFINITE, order, self._one_of(self._given, self._incumbent.best))
        self._incumbent.offer(order)
        return None if order is None else self._anneal_whole(order, Plan(120 * len(order), 0.3, 0.1, price=0.1))

    def _around(self, orders: MatrixOrders, problem: Problem, target: int, width: int, weights: Weights) -> Ints | None:
        """Builds an order around a guess at that of the matrix instructions. It may break a limit."""
        guessed = problem.without_limits().with_edges(orders.guess(self._rng))
        original = guessed.sorted_by(np.arange(problem.size))
        if original is None:
            return None
        found = self._searched(guessed.renumbered(original), target, width, weights, self._is_backward())
        return None if found is None else original[found]

    def _within_limits(self, problem: Problem, target: int, wanted: Ints, safe: Ints) -> Ints | None:
        """An order like the wanted one that keeps the limits, as the safe one does."""
        weights = self._any_weights()._replace(guide=0)
        return self._searched(problem, target, 16, weights, self._is_backward(), np.argsort(wanted), safe)

    def improved(self, order: Ints, *, thoroughly: bool) -> Ints | None:
        """Solves one segment again, by one of four methods. Each gets past obstacles that stop the others."""
        steps = self._relist, self._rebuild, self._anneal_segment, self._leap
        return steps[self._rng.choice(len(steps), p=THOROUGH_ODDS if thoroughly else QUICK_ODDS)](order, thoroughly)

    def _relist(self, order: Ints, thoroughly: bool) -> Ints | None:
        low, part = self._any_segment(order, self._any_size(thoroughly))
        if self._rng.random() < 0.2:
            part = part.with_edges(chain(np.flatnonzero(part.matrix_instructions)))
        width = min(self._one_of(*(THOROUGH_WIDTHS if thoroughly else QUICK_WIDTHS)), MOST_STATES // part.size)
        return spliced(order, low, self._relisted(part, width, self._any_weights(), self._is_backward()))

    def _rebuild(self, order: Ints, thoroughly: bool) -> Ints | None:
        """Around a new order of the segment's matrix instructions. One with too few of them is relisted."""
        low, part = self._any_segment(order, self._one_of(*(REBUILT_SIZES if thoroughly else REBUILT_SIZES[:2])))
        present, weights = np.arange(part.size), self._any_weights()
        if part.matrix_instructions.sum() < FEWEST_TO_REORDER:
            return spliced(order, low, self._relisted(part, min(QUICK_WIDTHS), weights, self._is_backward()))
        target, width = Timer(part).time(present)[0] + ANNEALING_GAIN, self._one_of(24, 64) if thoroughly else 16
        found = self._around(MatrixOrders(part.with_phases()), part, target, width, weights)
        if found is not None and not part.registers.fits(found):
            found = self._within_limits(part, target, found, present)
        plan = Plan(60 * part.size, 0.2, 0.1, price=0.2)
        return None if found is None else spliced(order, low, self._annealed(part, None, found, plan))

    def _anneal_segment(self, order: Ints, thoroughly: bool) -> Ints | None:
        size = min(self._any_size(thoroughly), len(order))
        plan = Plan(min(150 * size, MOST_MOVES), self._one_of(0.2, 0.3), 0.1, price=self._one_of(0.02, 0.2))
        if size == len(order):
            return self._anneal_whole(order, plan)
        low, part = self._any_segment(order, size)
        return spliced(order, low, self._annealed(part, None, np.arange(size), plan))

    def _leap(self, order: Ints, _: bool) -> Ints | None:
        """Carries work between idle slots that are too far apart to be in one of the other segments."""
        low, part = self._any_segment(order, LEAPING_SIZE)
        heat, scales, price = self._one_of(0.1, 0.2, 0.3), self._one_of(7, 7, 10), self._one_of(0.02, 0.2)
        plan = Plan(40 * part.size, heat, 0.1, scales, price, leaps=self._one_of(128, 200))
        return spliced(order, low, self._annealed(part, None, np.arange(part.size), plan))

    def _any_size(self, thoroughly: bool) -> int:
        sizes: tuple[int, ...] = THOROUGH_SIZES if thoroughly else QUICK_SIZES
        return self._one_of(*sizes)

    def _any_segment(self, order: Ints, size: int) -> tuple[int, Problem]:
        """Where it starts, and its own problem."""
        n, size = len(order), min(size, len(order))
        low = int(np.clip(self._rng.integers(-size // 2, n - size // 2), 0, n - size))
        part = self._segments.cut(self._one_pass(order), order, low, low + size)
        return low, part if part.registers.reaches(np.arange(size), ROOMY) else part.without_limits()

    def _is_backward(self) -> bool:
        return self._rng.random() < BACKWARD_CHANCE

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
        turn = present if self._rng.random() < SAME_TURNS_CHANCE else None
        return self._searched(part, target, width, weights, backward, turn, present)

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
