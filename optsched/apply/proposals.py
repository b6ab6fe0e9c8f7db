"""Asks the solver for one region's orders, under a register limit that falls as the allocator demands."""

from collections.abc import Iterable
from dataclasses import replace

from optsched.region import Order, Region
from optsched.schedule import Solution
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions
from optsched.solver.polish import polish

LATER_SHARE = 0.25  # of the time limit, for each solve after the first
POLISH_SHARE = 0.25  # of a solve's time


class Proposer:
    def __init__(self, region: Region, starts: Iterable[Order], options: SolveOptions) -> None:
        self.region, self._options = region, options
        self._starts = list(dict.fromkeys(starts))
        self._limits = region.limits
        self._failed = False
        self.bound: int | None = None  # on the cycles under the region's own limits
        self._asked = 0

    def lower_limit(self, vector: int) -> None:
        self._limits = self._limits | {"vector": max(0, min(vector, self._limits.get("vector", vector)))}

    def propose(self) -> Order | None:
        """The fastest order found under the limit. After one failure there is none, since the limit only falls."""
        if self._failed:
            return None
        region = self.region.replace(limits=self._limits)
        options = replace(self._options, time_limit=self._options.time_limit * (LATER_SHARE if self._asked else 1))
        self._asked += 1
        solution = _uninterrupted(solve(region, "cycles", options, starts=self._starts))
        if self._limits == self.region.limits:
            self.bound = solution.lower_bound
        options = replace(options, time_limit=options.time_limit * POLISH_SHARE)
        order = _uninterrupted(polish(region, solution, options)).order
        self._failed = order is None
        self._starts += [order] if order else []
        return order


def _uninterrupted(solution: Solution) -> Solution:
    if solution.interrupted:
        raise KeyboardInterrupt
    return solution
