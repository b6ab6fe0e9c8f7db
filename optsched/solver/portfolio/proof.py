"""Shares the time for bounds between relaxations that count registers and those that do not."""

from collections.abc import Generator
from math import inf
from typing import NamedTuple

from optsched.solver.bounds.forced_order import Chained, with_forced_edges, within_length
from optsched.solver.bounds.pooling import by_opcode, pooled
from optsched.solver.bounds.relaxations import simplified
from optsched.solver.clock import Clock
from optsched.solver.portfolio.prover import BUILDING_SECONDS, Prover
from optsched.solver.portfolio.race import Incumbent, Steps
from optsched.solver.problem.problem import Problem
from optsched.solver.search.symmetry import break_symmetry
from optsched.timing.hazards import Ints

CROWDED = "a shorter schedule would hold more registers than the limit"
RUNNER_UP_DOUBT = 12  # how many times less a second is worth than on the prover with the best bound
PATIENCE = 1.5  # the searches get this many times as long as forcing edges took, before that is done again
STRIDE = 3  # a trial length lies so many times nearer to the bound than the last one that was not ruled out


class _Counting(NamedTuple):
    """A prover whose problem has the edges that the limits force, at lengths up to its own `valid_to`."""

    prover: Prover
    pool: Ints | None


class Proof:
    def __init__(self, incumbent: Incumbent, problem: Problem, valid_to: int, *, is_loop: bool) -> None:
        """The problem must hold every schedule up to the length `valid_to`."""
        self._incumbent, self._clock, self._problem, self._is_loop = incumbent, incumbent.clock, problem, is_loop
        self._plain = Prover(incumbent, problem, valid_to, is_loop=is_loop)
        self._counting: list[_Counting] = []  # each for shorter lengths than the one before
        self._until_narrowing = inf  # seconds

    def steps(self, *, limits_bind: bool) -> Steps:
        while True:
            while self._counting and self._counting[-1].prover.valid_to < self._incumbent.bound:
                self._counting.pop()
            (effort, prover), began = self._next(), self._clock.spent
            if limits_bind and effort > 4 * BUILDING_SECONDS * self._problem.size:
                limits_bind = False
                self._adopt((yield from counting_registers(self._problem, self._clock)), self._plain.valid_to, began)
            elif (self._until_narrowing <= 0 or effort == inf) and (length := self._trial_length()) is not None:
                last, pool = self._counting[-1]
                narrowed = yield from within_length(Chained(last.problem, pool), length, self._clock)
                self._adopt(narrowed, length, began)
                if narrowed is None:
                    self._incumbent.prove(length + 1, CROWDED)
            elif effort < inf:
                prover.step()
                self._until_narrowing -= self._clock.spent - began
            else:
                return
            yield

    def _next(self) -> tuple[float, Prover]:
        provers = [*(each.prover for each in self._counting[-1:]), self._plain]
        leader = max(provers, key=lambda each: each.bound)
        efforts = ((each.effort() * (1 if each is leader else RUNNER_UP_DOUBT), each) for each in provers)
        return min(efforts, key=lambda option: option[0])

    def _trial_length(self) -> int | None:
        """None if there is none left to try."""
        if not self._counting:
            return None
        known, tried = self._incumbent.bound, self._counting[-1].prover.valid_to + (len(self._counting) == 1)
        longest = min(self._incumbent.wanted, tried - 1)
        return None if longest < known else known + (longest + 1 - known) // STRIDE

    def _adopt(self, forced: Chained | None, valid_to: int, began: float) -> None:
        if forced is not None:
            prover = Prover(self._incumbent, forced.problem, valid_to, is_loop=self._is_loop)
            self._counting.append(_Counting(prover, forced.pool))
            self._until_narrowing = PATIENCE * len(self._counting) * (self._clock.spent - began)


def counting_registers(problem: Problem, clock: Clock) -> Generator[None, None, Chained | None]:
    """A pooled relaxation with the edges that the limits force. None if no order keeps them."""
    forced = yield from with_forced_edges(Chained(break_symmetry(problem, clock), None), clock)
    if forced is None:
        return None
    pool = by_opcode(forced.problem)
    return (yield from with_forced_edges(Chained(pooled(simplified(forced.problem), pool, clock), pool), clock))
