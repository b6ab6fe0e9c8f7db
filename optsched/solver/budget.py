"""One time limit for several solves."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from optsched.core.region import Region
from optsched.core.schedule import Frontier, Objective, Solution
from optsched.solver import driver
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions

SET_UP_SECONDS = 5e-5  # for each instruction of each solve: what a repeatable run counts besides the search


class Budget:
    """A repeatable run must not depend on the clock, so there the time that is spent is estimated."""

    def __init__(self, options: SolveOptions) -> None:
        driver.warm_up()
        self._options = options
        self._began, self._counted = time.perf_counter(), 0.0
        self.interrupted = False

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def left(self) -> float:
        return self._options.time_limit - (self._counted if self._options.deterministic else self.seconds)

    def options(self, share: float = 1.0) -> SolveOptions:
        """For a solve that may take this share of what is left."""
        return replace(self._options, time_limit=0 if self.interrupted else max(0.0, share * self.left))

    def charge(self, result: Solution | Frontier, share: float = 1.0) -> None:
        """After a solve with `options(share)`, which a repeatable run takes to have used all its time."""
        self.interrupted |= result.interrupted
        self.count(share * self.left)

    def count(self, seconds: float) -> None:
        """The estimate for some work, which matters only to a repeatable run."""
        self._counted += seconds

    def solve(
        self,
        region: Region,
        objective: Objective,
        seconds: float,
        starts: Iterable[Sequence[int]] = (),
        at_least: int = 0,
        target: int | None = None,
    ) -> Solution:
        """As the driver's `solve`, for at most `seconds`. `at_least` is a bound that is known already."""
        clock = Clock(replace(self._options, time_limit=min(max(0.0, seconds), self.options().time_limit)))
        known = Solution("unknown", None, at_least, 0.0) if at_least else None
        found = driver.solve_by(clock, region, objective, starts, known, target)
        self.interrupted |= found.interrupted
        self.count(clock.spent + SET_UP_SECONDS * region.size)
        return found
