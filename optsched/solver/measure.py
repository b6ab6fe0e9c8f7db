"""Scores many orders of one region quickly."""

from math import inf

from optsched.core.pressure import binding_limits
from optsched.core.region import Region
from optsched.core.schedule import Objective
from optsched.solver.problem.problem import problem_of
from optsched.solver.timer import timer_of
from optsched.timing.hazards import Ints


class Measure:
    """The value of a legal order under an objective; infinite if it breaks a limit that the objective obeys."""

    def __init__(self, region: Region, objective: Objective) -> None:
        limits = binding_limits(region)
        if objective == "registers":
            limits = {"vector": 0, **{limit: most for limit, most in limits.items() if limit == "sgpr"}}
        problem = problem_of(region, limits)
        self._registers = problem.registers
        self._timer = timer_of(region, problem) if objective == "cycles" else None

    def __call__(self, order: Ints) -> float:
        peak = self._registers.held(order).max(axis=1)
        fits = peak <= self._registers.limit
        if self._timer is None:
            return int(peak[0]) if fits[1:].all() else inf
        return self._timer.time(order)[0] if fits.all() else inf
