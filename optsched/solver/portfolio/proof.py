"""Shares the time for bounds between relaxations that count registers and those that do not."""

from collections.abc import Callable, Generator
from math import inf
from typing import NamedTuple

from optsched.solver.bounds.forced_order import Chained, with_forced_edges, within_length
from optsched.solver.bounds.pooling import by_registers, pooled
from optsched.solver.bounds.relaxations import simplified
from optsched.solver.clock import Clock
from optsched.solver.portfolio.prover import BUILDING_SECONDS, Prover
from optsched.solver.portfolio.race import Incumbent, Steps, timed
from optsched.solver.portfolio.repertoire import MOST_UNPOOLED
from optsched.solver.problem.problem import Problem
from optsched.solver.search.symmetry import break_symmetry
from optsched.timing.hazards import Ints

CROWDED = "no shorter schedule has both the time for its dependences and the registers for its values"
RUNNER_UP_DOUBT = 12  # how many times less a second is worth than on the prover with the best bound
FAR_BELOW = 0.85  # of the best length; from so low a bound, a trial length is likely to be ruled out at once
JUST_BELOW = 0.985  # from here a trial length forces little, and would only make the searches start again
SEARCHING_SHARE = 1.5  # the searches get this many times as long as forcing edges took, before that is done again
STRIDE = 3  # a trial length lies so many times nearer to the bound than the last one that was not ruled out


class _Counting(NamedTuple):
    """A prover whose problem has the edges that the limits force, at lengths up to its own `valid_to`."""

    prover: Prover
    pool: Ints | None


class Proof:
    def __init__(self, incumbent: Incumbent, problem: Problem, valid_to: int, *, is_loop: bool) -> None:
        """The problem must hold every schedule up to the length `valid_to`."""
        self._incumbent, self._clock, self._problem, self._is_loop = incumbent, incumbent.clock, problem, is_loop
        # No search that counts registers gets far on a large problem, unless it is pooled.
        plain = problem if problem.size <= MOST_UNPOOLED else problem.without_limits()
        self._unforced = Prover(incumbent, plain, valid_to, is_loop=is_loop)
        self._counting: list[_Counting] = []  # each for shorter lengths than the one before
        self._until_narrowing = inf  # seconds

    def steps(self, limits_bind: Callable[[], bool]) -> Steps:
        has_counted = False
        while True:
            known = self._incumbent.bound
            while self._counting and self._counting[-1].prover.valid_to < known:
                self._counting.pop()
            effort, prover = self._next()
            is_due = self._until_narrowing <= 0 and known < JUST_BELOW * self._incumbent.wanted
            if not has_counted and effort > 4 * BUILDING_SECONDS * self._problem.size and limits_bind():
                has_counted = True
                yield from self._adopt(counting_registers(self._problem, self._clock), self._unforced.valid_to)
            elif (is_due or effort == inf) and (length := self._trial_length()) is not None:
                last, pool = self._counting[-1]
                if not (
                    yield from self._adopt(within_length(Chained(last.problem, pool), length, self._clock), length)
                ):
                    self._incumbent.prove(length + 1, CROWDED)
            elif effort < inf:
                began = self._clock.spent
                prover.step()
                self._until_narrowing -= self._clock.spent - began
            elif self._incumbent.bound == known:  # otherwise another thread has raised it, which may free a prover
                return
            yield

    def _next(self) -> tuple[float, Prover]:
        provers = [*(each.prover for each in self._counting[-1:]), self._unforced]
        leader = max(provers, key=lambda each: (each.has_room, each.bound))
        efforts = ((each.effort() * (1 if each is leader else RUNNER_UP_DOUBT), each) for each in provers)
        return min(efforts, key=lambda option: option[0])

    def _trial_length(self) -> int | None:
        """None if there is none left to try."""
        if not self._counting:
            return None
        known, has_deadlines = self._incumbent.bound, len(self._counting) > 1
        longest = min(self._incumbent.wanted, self._counting[-1].prover.valid_to - has_deadlines)
        return None if longest < known else known + (longest + 1 - known) // STRIDE

    def _adopt(self, forcing: Generator[None, None, Chained | None], valid_to: int) -> Generator[None, None, bool]:
        """Adds a prover for the problem with these forced edges. False if they leave no schedule."""
        forced, seconds = yield from timed(forcing, self._clock)
        if forced is None:
            return False
        prover = Prover(self._incumbent, forced.problem, valid_to, is_loop=self._is_loop)
        self._counting.append(_Counting(prover, forced.pool))
        is_far = len(self._counting) == 1 and self._incumbent.bound < FAR_BELOW * self._incumbent.wanted
        self._until_narrowing = 0 if is_far else SEARCHING_SHARE * len(self._counting) * seconds
        return True


def counting_registers(problem: Problem, clock: Clock) -> Generator[None, None, Chained | None]:
    """A pooled relaxation with the edges that the limits force. None if no order keeps them."""
    forced = yield from with_forced_edges(Chained(break_symmetry(problem, clock), None), clock)
    if forced is None:
        return None
    pool = by_registers(forced.problem)
    return (yield from with_forced_edges(Chained(pooled(simplified(forced.problem), pool, clock), pool), clock))
