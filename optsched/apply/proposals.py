"""Asks the solver for one region's orders, each time under what the last compilation taught."""

from collections.abc import Iterable
from dataclasses import replace

from optsched.pressure import peak_pressure
from optsched.region import Order, Region
from optsched.schedule import Solution
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions

try:
    from optsched.solver.polish import polish
except ImportError:
    polish = lambda r, s, o: s

LATER_SHARE = 0.25  # of the time limit, for each solve after the first
LEAST_STEP = 4  # registers


class Proposer:
    def __init__(self, region: Region, starts: Iterable[Order], options: SolveOptions) -> None:
        self.region, self._options = region, options
        self._starts = list(dict.fromkeys(starts))
        self._limit = region.limits.get("vector")
        self._asked = 0
        self.first: Solution | None = None  # under the region's own limits, so its bound is the one to report

    def propose(self) -> Order | None:
        """None once no order is found under the limit."""
        limits = self.region.limits if self._limit is None else self.region.limits | {"vector": self._limit}
        region = self.region.replace(limits=limits)
        seconds = self._options.time_limit * (LATER_SHARE if self._asked else 1)
        options = replace(self._options, time_limit=seconds, seed=(self._options.seed + self._asked) % 2**31)
        self._asked += 1
        solution = solve(region, "cycles", options, starts=self._starts)
        self.first = self.first or solution
        if solution.order is not None and not solution.interrupted:
            solution = polish(region, solution, replace(options, time_limit=self._options.time_limit * LATER_SHARE))
        if solution.interrupted:
            raise KeyboardInterrupt
        if solution.order is not None:
            self._starts.append(solution.order)
        return solution.order

    def tighten(self, order: Order, excess: int) -> None:
        """From now on, use fewer registers than this order does: by `excess`, if the allocator took so many too many."""
        self._limit = max(0, peak_pressure(self.region, order)["vector"] - max(excess, LEAST_STEP))
