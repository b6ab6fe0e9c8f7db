"""Widens searches of several problems until they are exact, always taking the one that looks nearest to a proof.

The problems are the rungs of a ladder. None of the figures here affects what is valid, only what is tried first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from optsched.solver.bounds.distances import all_pairs_seconds
from optsched.solver.clock import Clock
from optsched.solver.problem.problem import Problem
from optsched.solver.search.beam import Outcome, Stage, Weights, widest
from optsched.solver.search.states import NEVER
from optsched.timing.hazards import Ints

FIRST_WIDTH, GROWTH = 32, 4
PROBED_WIDTH, PROBE_RATIO = 2048, 128  # from this width on, a search so many times narrower follows for a schedule
QUICK_PAIRS = 100  # instructions; past this, the distances between all pairs wait for a search that costs as much
BUILDING_DOUBT = 8  # a second spent on taking up problems counts so many times, once there is one to search
BY_BOUND = Weights(tightness=0, time=0, tail=0)


class Goal(NamedTuple):
    known: int  # only a bound above this is of use
    wanted: int  # and none needs to pass this by more than one
    gap: int  # the gain that would end the solve


@dataclass
class _Rung:
    stage: Stage
    breadth: float
    ceiling: int = NEVER  # its shortest known schedule, which caps what it can prove


@dataclass
class _Attempt:
    """The searches of one problem in one direction. The figures are those of the last one."""

    rung: _Rung
    backward: bool
    bound: int
    width: int = FIRST_WIDTH  # for the next one
    gain: int = 0
    seconds: float = 0.0

    def effort(self, goal: Goal) -> float:
        """What the next search will cost, weighted by how little it promises."""
        promise: float = min(max((self.rung.ceiling - goal.known) / goal.gap, 0.1), 1) ** 1.5
        behind = max(goal.known - self.bound - 2 * self.gain, 0)
        doubt = 3 + 12 * min(behind / goal.gap, 1) if behind else 1 if self.gain else 2
        return GROWTH * self.seconds * doubt * (self.rung.breadth if doubt > 1 else 1) / promise


class Ladder:
    """The optimum of each problem must be a bound on the same quantity. The likeliest to prove it come first."""

    def __init__(
        self, problems: Iterator[Problem], clock: Clock, *, wants_orders: bool = False, delay: float = 0
    ) -> None:
        """`delay` is the effort of its first step."""
        self._problems: Iterator[Problem] | None = problems
        self._clock, self._wants_orders = clock, wants_orders
        self._attempts: list[_Attempt] = []
        self._building = delay  # seconds spent on taking up problems, with their first searches
        self.bound = 0

    def effort(self, goal: Goal) -> float:
        """That of the next step, in seconds weighted by doubt. Infinite once no step can reach the goal."""
        return self._next(goal)[0]

    def _next(self, goal: Goal) -> tuple[float, _Attempt | None]:
        """None stands for taking up another problem."""
        goal = goal._replace(known=max(goal.known, self.bound))
        if goal.known > goal.wanted:
            return inf, None
        self._attempts = [each for each in self._attempts if each.rung.ceiling > goal.known]
        options: list[tuple[float, _Attempt | None]] = [(each.effort(goal), each) for each in self._attempts]
        if self._problems is not None:
            options.append((self._building * (BUILDING_DOUBT if self._attempts else 1), None))
        return min(options, key=lambda option: option[0], default=(inf, None))

    def step(self, goal: Goal, guide: Ints | None = None) -> Outcome | None:
        """One search, or else takes up the next problem."""
        began, attempt = self._clock.spent, self._next(goal)[1]
        is_building = attempt is None or attempt.width == FIRST_WIDTH
        outcome = self._search(attempt, goal.wanted, guide) if attempt else None
        if attempt is None:
            self._take_up()
        self._building += (self._clock.spent - began) * is_building
        return outcome

    def _take_up(self) -> None:
        problem = next(self._problems or iter(()), None)
        if problem is None:
            self._problems = None
            return
        stage = Stage(problem, self._clock, all_pairs=self._wants_orders or problem.size <= QUICK_PAIRS)
        rung = _Rung(stage, _breadth(stage))
        # A backward search cannot see the windows that are open at the start.
        directions = (False,) if problem.closed.any() else (False, True)
        self._attempts += [_Attempt(rung, backward, stage.bound) for backward in directions]
        self.bound = max(self.bound, stage.bound)

    def _search(self, attempt: _Attempt, wanted: int, guide: Ints | None) -> Outcome:
        """The first one and the probes look for a whole schedule, which shows how much the problem can prove."""
        rung, began, is_first = attempt.rung, self._clock.spent, attempt.width == FIRST_WIDTH
        if not rung.stage.has_all_pairs and GROWTH * attempt.seconds > all_pairs_seconds(rung.stage.problem.size):
            rung.stage = Stage(rung.stage.problem, self._clock)
            began = self._clock.spent
        target, wants_order = min(rung.ceiling - 1, wanted), self._wants_orders or is_first
        weights = Weights() if wants_order else BY_BOUND
        outcome = rung.stage.search(target, attempt.width, attempt.backward, weights, guide, wants_order=wants_order)
        rung.ceiling = min(rung.ceiling, outcome.length)
        if not wants_order and attempt.width >= PROBED_WIDTH and outcome.bound < rung.ceiling:
            found = rung.stage.search(min(rung.ceiling - 1, wanted), attempt.width // PROBE_RATIO, attempt.backward)
            rung.ceiling = min(rung.ceiling, found.length)
        bound = max(attempt.bound, min(outcome.bound, rung.ceiling))
        attempt.bound, attempt.gain = bound, bound - attempt.bound
        attempt.seconds = (self._clock.spent - began) / (GROWTH**2 if is_first and not self._wants_orders else 1)
        self.bound = max(self.bound, bound)
        if attempt.width >= widest(rung.stage.problem.size, wants_order=self._wants_orders):
            self._attempts.remove(attempt)
        attempt.width *= GROWTH
        return outcome


def _breadth(stage: Stage) -> float:
    """1 where each kind is a chain. It grows with the instructions of one kind that can be ready together."""
    kind, precedes = stage.problem.kind, stage.precedes
    depth = ((kind == kind[:, None]) & precedes).sum(axis=0)
    return 1 + sum(int(np.bincount(depth[kind == each]).max()) - 1 for each in np.unique(kind)) / 6
