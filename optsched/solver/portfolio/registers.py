"""The methods that minimise registers."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from optsched.solver.bounds import relaxations
from optsched.solver.bounds.distances import MAX_SIZE, precedence
from optsched.solver.bounds.milestones import order_within
from optsched.solver.bounds.min_cut import Cuts
from optsched.solver.clock import Clock
from optsched.solver.portfolio.race import INFINITE, Incumbent, Method, Steps
from optsched.solver.problem.arrays import Mask, chain, number_rows
from optsched.solver.problem.problem import Problem
from optsched.solver.search.annealing import Plan, flatten
from optsched.solver.search.beam import Outcome, Stage, Weights, widest
from optsched.solver.search.postponing import postponed
from optsched.solver.search.segments import spliced
from optsched.solver.search.states import NEVER
from optsched.solver.search.symmetry import break_symmetry
from optsched.timing.hazards import Ints

EXHAUSTED = "an exhaustive search of the orders finds none with fewer"
MILESTONES = "no order of some of the instructions has fewer, wherever the others go"
CUTS_IN_A_STEP = 200
FIRST_EFFORT = 1500  # cuts, for one search over milestones
LARGEST_SEGMENT = 1600


class Peak(Incumbent):
    """Minimises the excess over the elastic limits, within the others."""

    def __init__(
        self,
        problem: Problem,
        elastic: Mask,
        clock: Clock,
        target: int | None,
        name: Callable[[int], str],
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

    def _limits(self, excess: int) -> Ints:
        return self.problem.registers.limit + excess * self.elastic

    def opening(self) -> Steps:
        if self.problem.size > MAX_SIZE:
            return
        stage, same = Stage(self.problem, self.clock, all_pairs=False), np.arange(self.problem.size)
        for backward in (False, True):
            yield from self._narrow(stage, same, 4, backward)
        yield from self._cut()
        for backward in (False, True):
            yield from self._narrow(stage, same, 32, backward)

    def methods(self) -> list[Method]:
        if self.problem.size > MAX_SIZE:
            return [Method(self._cut()), Method(self._improve(), 4)]
        searches = [Method(self._widen(backward), 0.4) for backward in (False, True)]
        return [Method(self._pass_milestones(), 1.5), *searches, Method(self._improve())]

    def _cut(self) -> Steps:
        """Only an instruction at which the best order exceeds the bound can raise it."""
        for column in np.flatnonzero(self.elastic).tolist():
            cuts, ceiling = Cuts(self.problem, column, self.clock), np.full(self.problem.size, INFINITE)
            for most in count(4, CUTS_IN_A_STEP):
                order = self.best
                ceiling[order] = np.minimum(ceiling[order], self._excess(order)[column])
                chosen = order[np.sort(np.argsort(-ceiling[order])[: min(most, CUTS_IN_A_STEP)])]
                chosen = chosen[ceiling[chosen] > self.bound]
                if not len(chosen):
                    break
                ceiling[chosen] = excess = cuts.held_at(chosen) - self.problem.registers.limit[column]
                self.prove(excess.max(), f"that many are live at {self._name(chosen[excess.argmax()])} in every order")
                yield

    @cached_property
    def _reduced(self) -> tuple[Problem, Ints]:
        """A problem with the same optimum and fewer orders, and which instruction each of its own is."""
        problem, original = postponed(self.problem)
        return break_symmetry(problem, self.clock), original

    def _search(self, stage: Stage, most: int, width: int, backward: bool) -> Outcome:
        return stage.search(0, width, backward, Weights(registers=16), limit=self._limits(most))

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
            self.prove(most + 1, EXHAUSTED)
        return outcome

    def _widen(self, backward: bool) -> Steps:
        problem, original = self._reduced
        stage, width = Stage(problem, self.clock, all_pairs=False), 64
        while width < 4 * widest(problem.size):
            yield from self._narrow(stage, original, width, backward, raises_bound=width > 1000)
            width *= 4

    def _pass_milestones(self) -> Steps:
        """Adds families of like instructions to the milestones, each where an order that they allow has its peak."""
        (problem, original), rng = self._reduced, self.random(-1)
        precedes, every = precedence(problem), np.arange(problem.size)
        for attempt in count():
            column = int(rng.choice(np.flatnonzero(self.elastic)))
            cuts, order = Cuts(problem, column, self.clock), np.argsort(original)[self.best]
            held = cuts.held_at(every)
            self.prove(held.max() - problem.registers.limit[column], MILESTONES)
            highest = int((held + rng.random(problem.size) * (1 + 3 * (attempt % 2))).argmax())
            family = number_rows(problem.opcode, precedes[highest])
            chosen, tried, effort = every == highest, every < 0, int(FIRST_EFFORT * 1.5**attempt)
            for _ in range(8):
                tension = problem.registers.held(order)[column][np.argsort(order)] + rng.random(problem.size) * 2
                added = family == family[np.where(tried, -1, tension).argmax()]
                tried |= added
                passed = yield from self._raise_bound(cuts, precedes, order[(chosen | added)[order]], column, effort)
                if passed is not None:
                    chosen |= added
                    order = self._follow(problem, passed, order, column, rng)
                    self.offer(original[order])
                    yield

    def _raise_bound(
        self, cuts: Cuts, precedes: Mask, milestones: Ints, column: int, effort: int
    ) -> Generator[None, None, Ints | None]:
        """Returns an order of the milestones that reaches the bound, unless the effort is not enough to find one."""
        limit, backward, tries = int(self.problem.registers.limit[column]), True, effort // 8
        while tries <= 2 * effort:
            verdict = order_within(cuts, precedes, milestones, limit + self.bound, tries, backward=backward)
            yield
            if verdict.order is not None:
                return verdict.order
            if verdict.bound is None:
                backward, tries = not backward, 2 * tries
            else:
                self.prove(verdict.bound - limit, MILESTONES)
        return None

    def _follow(self, problem: Problem, milestones: Ints, order: Ints, column: int, rng: np.random.Generator) -> Ints:
        """An order through the cuts at these milestones, and otherwise like the given one."""
        problem = problem.with_edges(chain(milestones))
        cuts, turn = Cuts(problem, column, self.clock), np.full(problem.size, len(milestones))
        for place in range(len(milestones) - 1, -1, -1):
            turn[cuts.prefix_ending_at(milestones[place])] = place
        through = problem.sorted_by(turn * problem.size + np.argsort(order))
        assert through is not None
        return self._flattened(problem, through, 100, 3, rng)

    def _flattened(
        self, problem: Problem, order: Ints, sweeps: int, heat: float, rng: np.random.Generator, depth: int = 3
    ) -> Ints:
        aim = replace(
            problem, registers=problem.registers._replace(limit=self._limits(min(self.bound, self.value - depth) - 1))
        )
        found = flatten(
            aim, order, Plan(sweeps * len(order), heat, heat / 10, 8, 1), int(rng.integers(1 << 62)), self.clock
        )
        return order if found is None else found

    def _improve(self) -> Steps:
        """Lowers one peak at a time, by annealing or searching the stretch around it."""
        rng, n = self.random(0), self.problem.size
        if n <= LARGEST_SEGMENT:  # the source order goes tile by tile, which a greedy order may have lost for good
            self.offer(self._flattened(self.problem, np.arange(n), 400, 10, rng))
            yield
        while True:
            order = self.best
            excess = self._excess(order)[self.elastic].max(axis=0)
            anneals = rng.random() < 0.4
            size = min(n, int(rng.choice([100, 400, LARGEST_SEGMENT] if anneals else [40, 100, 250])))
            low = int(np.clip(rng.choice(np.flatnonzero(excess == excess.max())) - rng.integers(size), 0, n - size))
            part = self.problem.part(order[low : low + size], order[:low])
            if anneals:
                sweeps, heat = int(rng.choice([100, 400])), float(rng.choice([2, 8, 30]))
                depth = int(rng.choice([3, 3, 30]))
                flatter = self._flattened(part, np.arange(size), sweeps, heat * (depth / 3) ** 2, rng, depth)
                self.offer(spliced(order, low, flatter))
            else:
                stage = Stage(part, self.clock, all_pairs=False)
                width, backward = int(rng.choice([4, 32, 256])), rng.random() < 0.5
                for drop in 2 ** np.arange(10):
                    found = self._search(stage, int(excess.max() - drop), width, backward).order
                    if found is None:
                        break
                    self.offer(spliced(order, low, found))
            yield
