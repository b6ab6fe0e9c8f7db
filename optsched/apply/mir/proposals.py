"""Asks the solver for one region's orders, under a register limit that falls as the allocator demands."""

from collections.abc import Iterable
from dataclasses import replace

from optsched.core.region import Order, Region
from optsched.core.schedule import uninterrupted
from optsched.solver.allowance import solve_allowing
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions
from optsched.solver.polish import polish

LATER_SHARE = 0.25  # of the time limit, for each solve after the first
POLISH_SHARE = 0.25  # of a solve's time


class Proposer:
    def __init__(self, region: Region, starts: Iterable[Order], options: SolveOptions) -> None:
        self.region, self._options = region, options
        self._given = tuple(dict.fromkeys(starts))
        self._starts = list(self._given)
        self._limits = region.limits
        self._failed = False
        self.bound: int | None = None  # on the cycles under the region's own limits
        self.infeasible = ""  # the proof, if no order fits those limits
        self.latest: Order | None = None  # set even by a solve that Ctrl-C ends

    def lower_limit(self, vector: int) -> None:
        self._limits = self._limits | {"vector": max(0, min(vector, self._limits.get("vector", vector)))}

    def restart(self) -> None:
        """Forget its own orders and limits, so that another seed finds other orders."""
        self._starts, self._limits, self._failed = list(self._given), self.region.limits, False
        self._options = replace(self._options, seed=(self._options.seed + 1) % 2**31)

    def propose(self) -> Order | None:
        """The fastest order found under the limit. After one failure there is none, since the limit only falls."""
        if self._failed:
            return None
        region = self.region.replace(limits=self._limits)
        options = replace(self._options, time_limit=self._options.time_limit * (LATER_SHARE if self.latest else 1))
        if self._limits == self.region.limits and self.bound is None:
            solution = solve_allowing(region, "cycles", options, self._starts)
            self.bound = solution.lower_bound
            if solution.no_order_fits:
                unaided = "it takes rematerialisation or moves between the files, which no order can ask for"
                self.infeasible = solution.reason.rstrip(".") if solution.status == "infeasible" else unaided
        else:
            solution = solve(region, "cycles", options, starts=self._starts)
        if not solution.interrupted:
            solution = polish(region, solution, replace(options, time_limit=options.time_limit * POLISH_SHARE))
        self._failed = solution.order is None
        if solution.order is not None:
            self.latest = solution.order
            self._starts.append(solution.order)
        return uninterrupted(solution).order
