"""The methods that minimise registers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from optsched.solver.bounds import relaxations
from optsched.solver.bounds.distances import MAX_SIZE
from optsched.solver.bounds.min_cut import Cuts
from optsched.solver.clock import Clock
from optsched.solver.portfolio.race import INFINITE, Method, Standing, Steps
from optsched.solver.problem.problem import Problem
from optsched.solver.search.beam import MAX_CELLS, Outcome, Stage, Weights
from optsched.solver.search.postponing import postponed
from optsched.solver.search.remaining_work import NEVER
from optsched.solver.search.segments import spliced
from optsched.solver.search.symmetry import break_symmetry
from optsched.timing.hazards import Ints


class Peak(Standing):
    """Minimises the excess over the elastic limits, within the others."""

    def __init__(
        self, problem: Problem, elastic: NDArray[np.bool_], clock: Clock, target: int | None, name: Callable[[int], str]
    ) -> None:
        super().__init__(clock, target)
        self._name = name
        self.problem, self.elastic = relaxations.simplified(problem.without_time()), elastic
        registers = problem.registers
        for held, where in ((registers.entry, "on entry"), (registers.exit, "on exit")):
            self.prove(int((held - registers.limit)[elastic].max()), f"that many are live {where}")

    def _excess(self, order: Ints) -> Ints:
        registers = self.problem.registers
        return registers.held(order) - registers.limit[:, None]

    def measure(self, order: Ints) -> int:
        excess = self._excess(order).max(axis=1)
        return INFINITE if (excess[~self.elastic] > 0).any() else int(excess[self.elastic].max())

    def methods(self) -> list[Method]:
        searches = [Method(self._widen(backward)) for backward in (False, True) if self.problem.size <= MAX_SIZE]
        return [Method(self._cut(self.problem.size)), *searches, Method(self._improve(), 0.15 if searches else 4)]

    def _search(self, stage: Stage, most: int, width: int, backward: bool) -> Outcome:
        limit = self.problem.registers.limit + most * self.elastic
        return stage.search(0, width, backward, Weights(registers=16), limit=limit)

    def _narrow(self, stage: Stage, original: Ints, width: int, backward: bool, *, raises_bound: bool = False) -> Steps:
        """Close in from above until this width finds no order, and then from below until it proves nothing."""
        stride, undecided = 1, self.value if self.target is None else self.target + 1
        while not self.settled:
            most = max(self.value - stride, self.bound)
            outcome = self._decide(stage, original, most, width, backward)
            yield
            if outcome.order is None and stride == 1:
                undecided = min(undecided, most)
                break
            stride = 1 if outcome.order is None else 2 * stride
        while raises_bound and self.bound < min(undecided, self.value):
            most = (self.bound + undecided) // 2 if self.target is None else self.target
            if self._decide(stage, original, most, width, backward).bound != NEVER:
                undecided = most if self.target is None else self.bound
            yield

    def _decide(self, stage: Stage, original: Ints, most: int, width: int, backward: bool) -> Outcome:
        outcome = self._search(stage, most, width, backward)
        self.offer(None if outcome.order is None else original[outcome.order])
        if outcome.bound == NEVER:
            self.prove(most + 1, "an exhaustive search of the orders finds none with fewer")
        return outcome

    def opening(self) -> Steps:
        if self.problem.size > MAX_SIZE:
            return
        stage = Stage(self.problem, self.clock, all_pairs=False)
        for backward in (False, True):
            yield from self._narrow(stage, np.arange(self.problem.size), 4, backward)
        yield from self._cut(6)
        for backward in (False, True):
            yield from self._narrow(stage, np.arange(self.problem.size), 32, backward)

    def _cut(self, most: int) -> Steps:
        """Only an instruction at which the best order exceeds the bound can raise it."""
        for column in np.flatnonzero(self.elastic).tolist():
            cuts, ceiling = Cuts(self.problem, column), np.full(self.problem.size, INFINITE)
            for _ in range(most):
                order = self.best
                ceiling[order] = np.minimum(ceiling[order], self._excess(order)[column])
                i = int(ceiling.argmax())
                if ceiling[i] <= self.bound:
                    break
                ceiling[i] = -INFINITE
                self.clock.charge(4e-6 * self.problem.size)
                self.prove(
                    cuts.at(i) - self.problem.registers.limit[column],
                    f"that many are live at {self._name(i)} in every order",
                )
                yield

    def _widen(self, backward: bool) -> Steps:
        problem, original = postponed(self.problem)
        stage = Stage(break_symmetry(problem, self.clock), self.clock, all_pairs=False)
        width = 64
        while width * problem.size < 4 * MAX_CELLS:
            yield from self._narrow(stage, original, width, backward, raises_bound=width > 1000)
            width *= 4

    def _improve(self) -> Steps:
        """Lowers one peak at a time, by searching the stretch around it."""
        rng, n = self.random(0), self.problem.size
        while True:
            order = self.best
            excess = self._excess(order)[self.elastic].max(axis=0)
            size, width, backward = (
                min(n, int(rng.choice([40, 100, 250]))),
                int(rng.choice([4, 32])),
                rng.random() < 0.5,
            )
            low = int(np.clip(rng.choice(np.flatnonzero(excess == excess.max())) - rng.integers(size), 0, n - size))
            stage = Stage(self.problem.part(order[low : low + size], order[:low]), self.clock, all_pairs=False)
            for drop in 2 ** np.arange(10):
                found = self._search(stage, int(excess.max() - drop), width, backward).order
                if found is None:
                    break
                self.offer(spliced(order, low, found))
            yield
