"""Widens searches of several problems until they are exact, always taking the one that looks nearest to a proof."""

from collections.abc import Iterator
from dataclasses import dataclass

from optsched.solver.clock import Clock
from optsched.solver.problem.problem import Problem
from optsched.solver.search.beam import Outcome, Stage, Weights, widest
from optsched.solver.search.states import NEVER
from optsched.timing.hazards import Ints

FIRST_WIDTH, GROWTH = 32, 4
BY_BOUND = Weights(tightness=0, time=0, tail=0)


@dataclass
class _Rung:
    stage: Stage
    ceiling: int = NEVER  # its shortest known schedule, which caps what it can prove


@dataclass
class _Attempt:
    rung: _Rung
    backward: bool
    width: int = FIRST_WIDTH
    bound: int = 0  # from the last search
    seconds: float = 0.0  # that the last search took


class Ladder:
    """The optimum of each problem must be a bound on the same quantity. The likeliest to prove it come first."""

    def __init__(self, problems: Iterator[Problem], clock: Clock, *, wants_orders: bool = False) -> None:
        self._problems, self._clock, self._wants_orders = problems, clock, wants_orders
        self._attempts: list[_Attempt] = []
        self._credit = 0.0  # time spent on widening, less that spent on taking up new problems
        self.searched = 0.0  # seconds, but for building the first problem
        self.bound = 0

    def step(self, known: int, wanted: int, guide: Ints | None = None) -> Outcome | None:
        """One search, for a bound above `known` and up to one past `wanted`. None once no search can give that."""
        began, known = self._clock.spent, max(known, self.bound)
        if known > wanted:
            return None
        self._attempts = [each for each in self._attempts if each.rung.ceiling > known]
        is_new = any(each.width == FIRST_WIDTH for each in self._attempts)
        if (not self._attempts or (self._credit > 0 and not is_new)) and (problem := next(self._problems, None)):
            rung = _Rung(Stage(problem, self._clock))
            # A backward search cannot see the windows that are open at the start.
            self._attempts += [_Attempt(rung, False), *([] if problem.closed.any() else [_Attempt(rung, True)])]
        if not self._attempts:
            return None
        attempt = min(self._attempts, key=lambda each: _effort(each, known, wanted))
        rung, is_first, searching = attempt.rung, attempt.width == FIRST_WIDTH, self._clock.spent
        wants_order = self._wants_orders or is_first  # a whole schedule shows how much the rung can prove
        target, weights = min(rung.ceiling - 1, wanted), Weights() if wants_order else BY_BOUND
        outcome = rung.stage.search(target, attempt.width, attempt.backward, weights, guide, wants_order=wants_order)
        rung.ceiling = min(rung.ceiling, outcome.length)
        attempt.bound, attempt.seconds = min(outcome.bound, rung.ceiling), self._clock.spent - searching
        self.bound = max(self.bound, attempt.bound)
        if attempt.width >= widest(rung.stage.problem.size, wants_order=self._wants_orders):
            self._attempts.remove(attempt)
        attempt.width *= GROWTH
        self.searched += self._clock.spent - (began if self.searched else searching)
        self._credit += (self._clock.spent - began) * (-1 if is_first else 1)
        return outcome


def _effort(attempt: _Attempt, known: int, wanted: int) -> float:
    """What a wider search will cost, weighted by how little it promises."""
    gap = wanted + 1 - known
    promise = max((min(attempt.rung.ceiling, wanted + 1) - known) / gap, 0.1)
    behind = known - attempt.bound
    return attempt.seconds / promise * (2 + 6 * min(behind / gap, 1) if behind > 0 else 1)
