"""Puts the model to CP-SAT, for a range of lengths at a time.

The variables allow schedules of any length, and CP-SAT is slow on such domains. So each trial narrows them, and what it
shows is claimed only for its own range.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from optsched.core.errors import IllegalScheduleError
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.schedule import Schedule
from optsched.solver.clock import Clock
from optsched.solver.encoding.cpsat import Answer, Effort, InvalidModelError, run, shorten_to
from optsched.solver.encoding.exactness import EXACTNESS
from optsched.solver.encoding.variables import LONGEST, Variables
from optsched.solver.model.best import Best
from optsched.solver.model.goal import Goal
from optsched.solver.model.horizon import Horizon, horizon_of
from optsched.solver.model.reading import read_demands
from optsched.timing.order import time_order

PROVED = "CP-SAT proves that the model has nothing better"
REFUTED = Answer(None, is_complete=True, bound=None)
SHORTER_RANGES_SHARE = 0.6  # of the time, for each range but the last


class Trials:
    """The work on one objective. It leaves `reserve` seconds on the clock."""

    def __init__(self, m: Variables, goal: Goal, best: Best, clock: Clock, reserve: float) -> None:
        self.m, self.goal, self.best, self.clock, self._reserve = m, goal, best, clock, reserve
        self.is_for_cycles = goal.is_to_lower(m.cycles)
        self.demands = read_demands(m)
        self.hint: Sequence[int] | None = None  # start cycles to begin from, until there is a schedule
        self.tighten: Callable[[Variables, int], bool] | None = (
            None  # adds what holds up to a length, if any schedule does
        )
        self._needs_exactness = False

    @property
    def left(self) -> float:
        return max(0.0, self.clock.left - self._reserve)

    @property
    def is_open(self) -> bool:
        return self.left > 0 and not self.best.is_settled

    @cached_property
    def horizon(self) -> Horizon:
        return horizon_of(self.m, self.goal)

    @property
    def longest(self) -> int:
        """No longer schedule need be looked at."""
        longest = min(self.demands.longest, self.horizon.for_best or LONGEST)
        return min(longest, self.best.found.value) if self.is_for_cycles and self.best.found else longest

    def solve_plainly(self) -> None:
        """With no help but the region's own orders, the best of which is the hint."""
        known = sorted(self._recorded(), key=self._rank)
        self.hint = known[0].issue
        for schedule in known:
            if self.best.offer(schedule.order, schedule.issue):
                break
        self.widen(known[0].cycles)

    def _recorded(self) -> Iterator[Schedule]:
        for order in (range(self.m.region.size), *self.m.region.orders.values()):
            with suppress(IllegalScheduleError):
                yield time_order(self.m.rules, order)

    def _rank(self, schedule: Schedule) -> tuple[bool, int]:
        peak = peak_pressure(self.m.region, schedule.order)
        is_for_registers = self.goal.is_to_lower(self.m.peaks.get("vector"))
        return not within_limits(peak, self.m.rules.limits), peak["vector"] if is_for_registers else schedule.cycles

    def widen(self, usual: int) -> None:
        """Solves for ever longer schedules, from about twice the `usual` length, until longer ones cannot matter."""
        longest, factor = 2 * max(usual, self.demands.shortest, self.m.region.size, 8), 4
        while self.is_open:
            longest = min(longest, self.longest)
            is_last = longest == self.longest
            effort = self.effort(self.left * (1 if is_last or self.is_for_cycles else SHORTER_RANGES_SHARE))
            try:
                self.ask(longest, effort._replace(lean=effort.lean and self.is_for_cycles))
            except InvalidModelError:
                if factor == 4:
                    raise
                self.best.reason = "the model's sums overflow on longer schedules: put a limit on `cycles`"
                return
            if is_last:
                return
            longest, factor = longest * factor, factor * factor

    def effort(self, seconds: float) -> Effort:
        options = self.clock.options
        return Effort(min(seconds, self.left), options.workers, options.seed, lean=self.tighten is not None)

    def ask(self, longest: int, effort: Effort, restrict: Callable[[Variables], None] | None = None) -> Answer:
        """Optimises over the schedules of up to so many cycles. If `restrict` removes some, nothing is proved."""
        began = self.clock.spent
        trial = self._trial(longest)
        if trial is not None and restrict is not None:
            restrict(trial)
        answer = REFUTED if trial is None else run(trial.cp, self._less(effort, began), self.clock)
        is_true = trial is None or answer.solver is None or self.best.take(trial, answer.solver)
        if restrict is None:
            self._conclude(answer, longest)
        if is_true:
            return answer
        if self._needs_exactness:
            raise AssertionError(f"the model miscounts a schedule of {self.m.region.name}; please report this")
        self._needs_exactness = True
        return self.ask(longest, self._less(effort, began), restrict)

    def _less(self, effort: Effort, began: float) -> Effort:
        return effort._replace(seconds=max(0.0, min(self.left, effort.seconds - (self.clock.spent - began))))

    def _trial(self, longest: int) -> Variables | None:
        """None if it is plain without CP-SAT that there is no such schedule."""
        trial, best = self.m.fork(), self.best
        if not self._needs_exactness:  # it slows CP-SAT, and most solutions are exact without it
            trial.drop(EXACTNESS)
        if self.tighten is not None and not self.tighten(trial, longest):
            return None
        shorten_to(trial, longest)
        total = self.goal.sum_in(trial.cp)
        trial.cp.minimize(total)
        trial.cp.add(total >= best.bound)
        if best.found is not None:
            trial.cp.add(total <= best.found.value)
            trial.cp.proto.clear_solution_hint()
            values = best.found.solver.response_proto.solution
            trial.cp.proto.solution_hint.vars.extend(range(len(values)))
            trial.cp.proto.solution_hint.values.extend(values)
        elif self.hint is not None and not trial.cp.proto.has_solution_hint():
            for start, cycle in zip(trial.start, self.hint, strict=True):
                trial.cp.add_hint(start, cycle)
        return trial

    def _conclude(self, answer: Answer, longest: int) -> None:
        if self.is_for_cycles:
            self.prove_longer_than(longest if answer.is_refuted else min(longest, (answer.bound or 0) - 1), PROVED)
        elif answer.is_refuted:
            self.prove_longer_than(longest, PROVED)
        elif longest >= self.longest:
            self.best.prove(answer.bound, PROVED)

    def prove_longer_than(self, cycles: int, reason: str) -> None:
        """Records that no schedule worth having is this short. If none can need to be longer, there is none."""
        if self.is_for_cycles:
            self.best.prove(cycles + 1, reason)
        if self.best.found is not None:
            return
        if cycles >= self.demands.longest and self.demands.longest < LONGEST:
            self.best.refute(f"no schedule of up to {self.demands.longest} cycles meets the constraints")
        elif cycles >= (self.horizon.for_any or LONGEST + 1):
            self.best.refute("no schedule of any length meets the constraints")
        elif cycles >= LONGEST:
            self.best.reason = f"no schedule of up to {LONGEST:,} cycles meets the constraints"
            self.best.is_infeasible = self.horizon.constants < LONGEST // 2
