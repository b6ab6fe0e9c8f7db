"""Puts the model to CP-SAT, for a range of lengths at a time.

The variables allow schedules of any length, and CP-SAT is slow on such domains. So each trial narrows them, and what it
shows is claimed only for its own range.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from optsched.core.errors import IllegalScheduleError
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.schedule import Schedule
from optsched.solver.clock import Clock
from optsched.solver.encoding.cpsat import Answer, Effort, InvalidModelError, run, shorten_to
from optsched.solver.encoding.exactness import EXACT_CYCLES, EXACT_PEAKS
from optsched.solver.encoding.variables import LONGEST, Variables
from optsched.solver.model.best import Best
from optsched.solver.model.goal import Goal
from optsched.solver.model.horizon import Horizon, horizon_of
from optsched.solver.model.implied import implied_constraints
from optsched.timing.order import time_order

PROVED = "CP-SAT proves this bound on the model"
BUILDING_SECONDS = 5e-5  # for each instruction of a trial: what a repeatable run is charged
SHORTER_RANGES_SHARE = 0.6  # of the time, for each range but the last


class Help(NamedTuple):
    """What a trial is given beyond the model."""

    hint: Sequence[int] | None = None  # start cycles
    tighten: Callable[[Variables, int], bool] | None = None  # adds what holds up to a length; False if nothing does
    is_guess: bool = False  # `tighten` removes schedules, so the trial proves nothing


class Trials:
    """The work on one objective. It leaves `reserve` seconds on the clock."""

    def __init__(self, m: Variables, goal: Goal, best: Best, clock: Clock, reserve: float) -> None:
        self.m, self.goal, self.best, self.clock, self._reserve = m, goal, best, clock, reserve
        self.is_for_cycles = goal.is_to_lower(m.cycles)
        self.is_for_registers = goal.is_to_lower(m.peaks.get("vector"))
        self.implied = implied_constraints(m)
        self._left_out = {EXACT_CYCLES, EXACT_PEAKS}  # they slow CP-SAT, so each comes in only once it is missed
        self._has_run = self._is_at_limit = False

    @property
    def left(self) -> float:
        return max(0.0, self.clock.left - self._reserve)

    @property
    def is_open(self) -> bool:
        return self.left > 0 and not self.best.is_settled and not self._is_at_limit

    @cached_property
    def horizon(self) -> Horizon:
        return horizon_of(self.m, self.goal)

    @property
    def longest(self) -> int:
        """No longer schedule need be looked at."""
        if self.is_for_cycles and self.best.found:
            return self.best.found.value
        return min(self.implied.longest, self.horizon.for_best or LONGEST)

    def solve_plainly(self) -> None:
        """With no help but the region's own orders, the best of which is the hint."""
        known = sorted(self._recorded(), key=self._rank)
        for schedule in known:
            if self.best.offer(schedule.order, schedule.issue):
                break
        self.optimise(known[0].cycles, Help(known[0].issue))

    def _recorded(self) -> Iterator[Schedule]:
        for order in (range(self.m.region.size), *self.m.known_orders):
            with suppress(IllegalScheduleError):
                yield time_order(self.m.rules, order)

    def _rank(self, schedule: Schedule) -> tuple[bool, int]:
        peak = peak_pressure(self.m.region, schedule.order)
        value = peak["vector"] if self.is_for_registers else schedule.cycles
        return not within_limits(peak, self.m.rules.limits), value

    def optimise(self, usual: int, help: Help) -> None:
        """Solves for ever longer schedules, from twice the `usual` length, until longer ones cannot matter."""
        longest, factor, options = 2 * max(usual, self.implied.shortest, self.m.region.size, 8), 4, self.clock.options
        while self.is_open:
            is_last = longest >= self.longest
            seconds = self.left * (1 if is_last or self.is_for_cycles else SHORTER_RANGES_SHARE)
            self.ask(min(longest, self.longest), Effort(seconds, options.workers, options.seed, lean=False), help)
            if is_last:
                return
            longest, factor = longest * factor, factor * factor

    def ask(self, longest: int, effort: Effort, help: Help) -> Answer:
        """Looks among the schedules of up to so many cycles: for the best or, if the effort is lean, for any."""
        began = self.clock.spent
        self.clock.charge(BUILDING_SECONDS * (10 + self.m.region.size))

        def remaining() -> Effort:
            return effort._replace(seconds=max(0.0, min(self.left, effort.seconds - (self.clock.spent - began))))

        trial = self._trial(longest, help, optimises=not effort.lean)
        answer = Answer(None, is_complete=True) if trial is None else self._run(trial, remaining())
        missed = self.best.take(trial, answer.solver) if trial and answer.solver else None
        if not help.is_guess:
            self._conclude(answer, longest)
        if missed is None:
            return answer
        if missed not in self._left_out:
            raise AssertionError(f"the model miscounts a schedule of {self.m.region.name}; please report this")
        self._left_out.remove(missed)
        return self.ask(longest, remaining(), help)

    def _trial(self, longest: int, help: Help, *, optimises: bool) -> Variables | None:
        """None if it is plain without CP-SAT that there is no such schedule."""
        trial, found = self.m.fork(), self.best.found
        trial.drop(*self._left_out)
        if help.tighten is not None and not help.tighten(trial, longest):
            return None
        shorten_to(trial, longest)
        cp, total = trial.cp, self.goal.sum_in(trial.cp)
        cp.minimize(total)
        cp.add(total >= self.best.bound)
        if not optimises:
            cp.proto.clear_objective()
        if optimises and found is not None:
            cp.add(total <= found.value)
            cp.proto.clear_solution_hint()
            values = found.solver.response_proto.solution
            cp.proto.solution_hint.vars.extend(range(len(values)))
            cp.proto.solution_hint.values.extend(values)
        elif help.hint is not None and not cp.proto.has_solution_hint():  # the user's own comes first
            for start, cycle in zip(trial.start, help.hint, strict=True):
                cp.add_hint(start, cycle)
        return trial

    def _run(self, trial: Variables, effort: Effort) -> Answer:
        try:
            answer = run(trial.cp, effort, self.clock)
        except InvalidModelError:
            if not self._has_run:
                raise
            self._is_at_limit = True
            self.best.reason = "the model's sums overflow on longer schedules: put a limit on `cycles`"
            return Answer(None, is_complete=False)
        self._has_run = True
        return answer

    def _conclude(self, answer: Answer, longest: int) -> None:
        if answer.is_refuted:
            self.prove_longer_than(longest, PROVED)
        elif self.is_for_cycles and answer.bound is not None:
            self.best.prove(min(answer.bound, longest + 1), PROVED)
        elif longest >= self.longest:
            self.best.prove(answer.bound, PROVED)

    def prove_longer_than(self, cycles: int, reason: str) -> None:
        """Records that no schedule is this short. If none can need to be longer, there is none at all."""
        if self.is_for_cycles:
            self.best.prove(cycles + 1, reason)
        if self.best.found is not None:
            return
        if self.implied.longest <= cycles and self.implied.longest < LONGEST:
            self.best.refute(f"no schedule of up to {self.implied.longest} cycles meets the constraints")
        elif self.horizon.for_any is not None and self.horizon.for_any <= cycles:
            self.best.refute("no schedule of any length meets the constraints")
        elif cycles >= LONGEST:
            self.best.reason = f"no schedule of up to {LONGEST:,} cycles, the model's limit, meets the constraints"
            self.best.is_infeasible = self.horizon.constants < LONGEST // 2
            self._is_at_limit = True
