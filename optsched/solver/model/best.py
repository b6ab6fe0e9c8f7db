"""The best schedule of a solve and its bound. Every schedule is checked here, wherever it came from."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs
from ortools.sat.python.cp_model import CpSolver, LinearExpr

from optsched.core.errors import IllegalScheduleError
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.region import Limit
from optsched.core.schedule import Schedule
from optsched.solver.clock import Clock
from optsched.solver.encoding.cpsat import Effort, run, shorten_to
from optsched.solver.encoding.exactness import EXACT_CYCLES, EXACT_PEAKS
from optsched.solver.encoding.families import FAMILIES, keep_windows
from optsched.solver.encoding.variables import Variables
from optsched.solver.model.goal import Goal
from optsched.timing.order import check_schedule, time_order

CHECKING_SECONDS = 0.25  # at least, for the user's constraints on one fixed schedule


class Found(NamedTuple):
    schedule: Schedule
    registers: dict[Limit, int]
    solver: CpSolver  # holds the value of every variable
    value: int  # of the goal's sum


class Best:
    def __init__(self, m: Variables, goal: Goal, clock: Clock, after: Found | None = None) -> None:
        """`after` is the best for the objective that ranks before this one."""
        self._m, self._goal, self._clock = m, goal, clock
        self.found = after and after._replace(value=after.solver.value(goal.sum_in(m.cp)))
        self.bound, self.reason = goal.least_in(m.cp), "no lower value is within the variables' domains"
        self.is_infeasible = False

    @property
    def is_settled(self) -> bool:
        if self.found is None:
            return self.is_infeasible
        return self.found.value <= self.bound or self._clock.options.is_close_enough(self.found.value, self.bound)

    @property
    def range(self) -> tuple[int, int | None]:
        return self.bound, self.found.value if self.found else None

    def prove(self, bound: int | None, reason: str) -> None:
        if bound is not None and bound > self.bound:
            self.bound, self.reason = bound, reason

    def refute(self, reason: str) -> None:
        self.is_infeasible, self.reason = True, reason

    def offer(self, order: Sequence[int], issue: Sequence[int] | None = None) -> bool:
        """Keeps a schedule if it is the best yet. Returns False if it breaks something, or is too long to matter.

        Without `issue`, each instruction goes as early as the order lets it.
        """
        m = self._m
        try:
            schedule, registers = self._measured(order, time_order(m.rules, order).issue if issue is None else issue)
        except IllegalScheduleError:
            return False
        if self.found and self._goal.is_to_lower(m.cycles) and schedule.cycles > self.found.value:
            return False
        solver = self._completed(schedule, registers)
        if solver is not None:
            self._keep(schedule, registers, solver)
        return solver is not None

    def take(self, trial: Variables, solver: CpSolver) -> str | None:
        """Keeps CP-SAT's solution if it is the best yet.

        A trial may lack the constraints for exactness. If the solution only looked so good for want of some, this
        returns their part.
        """
        m, keys = self._m, [solver.value(key) for key in trial.order_keys]
        order, issue = sorted(range(len(keys)), key=keys.__getitem__), [solver.value(start) for start in m.start]
        try:
            schedule, registers = self._measured(order, issue)
        except IllegalScheduleError as error:
            raise AssertionError(f"the model contradicts the rules on {m.region.name}: {error}") from error
        spare = solver.value(m.cycles) - schedule.cycles
        are_cycles_true = list(schedule.issue) == issue and (spare == 0 if m.is_period_least else spare >= 0)
        are_peaks_true = all(solver.value(peak) == registers[limit] for limit, peak in m.peaks.items())
        is_true = are_cycles_true and are_peaks_true
        if is_true:
            self._keep(schedule, registers, solver)
        if spare or not is_true:
            self.offer(order, issue)
        if not (self.is_settled and self._goal.is_to_lower(m.cycles)):
            self.offer(order)  # without the idle cycles that nothing needs
        if self.found is not None and self.found.value <= solver.value(self._goal.sum_in(m.cp)):
            return None
        return EXACT_CYCLES if are_peaks_true else EXACT_PEAKS

    def _measured(self, order: Sequence[int], issue: Sequence[int]) -> tuple[Schedule, dict[Limit, int]]:
        """Timed and counted from the region, by code that knows nothing of the model."""
        m = self._m
        first = min(issue, default=0) if m.region.loop else 0
        schedule = check_schedule(m.region, order, [cycle - first for cycle in issue], rules=m.rules)
        registers = peak_pressure(m.region, order)
        if not within_limits(registers, m.rules.limits):
            raise IllegalScheduleError("the order breaks a register limit")
        return schedule, registers

    def _completed(self, schedule: Schedule, registers: dict[Limit, int]) -> CpSolver | None:
        """The best values for the user's own variables in this schedule; None if it breaks the user's constraints."""
        m = self._m.fork()
        m.cp.proto.clear_solution_hint()
        # The schedule keeps the rules. At a longer period it still does, but for a window that closes again.
        kept = () if m.is_period_least else (keep_windows.__name__,)
        m.drop(EXACT_CYCLES, EXACT_PEAKS, *(name for name in FAMILIES if name not in kept))
        m.cp.add(m.cycles >= schedule.cycles)
        for start, cycle in zip(m.start, schedule.issue, strict=True):
            m.cp.add(start == cycle)
        m.fix_order_and_peaks(schedule.order, registers)
        cycles = schedule.cycles
        if not m.is_period_least:
            soonest = self._minimised(m, m.cycles)
            if soonest is None or self._goal.is_to_lower(m.cycles):
                return soonest
            cycles = soonest.value(m.cycles)
        shorten_to(m, cycles)
        return self._minimised(m, self._goal.sum_in(m.cp))

    def _minimised(self, m: Variables, objective: LinearExpr) -> CpSolver | None:
        m.cp.minimize(objective)
        return run(m.cp, Effort(max(CHECKING_SECONDS, self._clock.left / 10)), self._clock).solver

    def _keep(self, schedule: Schedule, registers: dict[Limit, int], solver: CpSolver) -> None:
        value = solver.value(self._goal.sum_in(self._m.cp))
        schedule = structs.replace(schedule, cycles=solver.value(self._m.cycles))
        if self.found is None or (value, schedule.cycles) < (self.found.value, self.found.schedule.cycles):
            self.found = Found(schedule, registers, solver, value)
