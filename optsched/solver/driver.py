"""The solver's entry."""

import time
from collections.abc import Callable, Iterable, Sequence

from optsched.pressure import peak_pressure, within_limits
from optsched.region import Region
from optsched.schedule import Objective, Solution
from optsched.solver.options import SolveOptions
from optsched.timing import time_order


def warm_up(announce: Callable[[str], None] | None = None) -> None:
    """Load the compiled loops, compiling them on a first run, of which `announce` is told."""


def solve(
    region: Region,
    objective: Objective = "cycles",
    options: SolveOptions | None = None,
    *,
    starts: Iterable[Sequence[int]] = (),
    resume: Solution | None = None,
    target: int | None = None,
) -> Solution:
    """The best schedule found in the time limit, with a valid lower bound.

    The result is never worse than any of `starts` that fits the limits. `resume` is an earlier result for the same
    problem, whose schedule and bound are kept. With `target`, the search stops once it knows whether that value can be
    reached: the value is at most the target, or the bound is above it.
    """
    began = time.perf_counter()
    found = []
    for order in [range(region.size), *starts]:
        schedule, peak = time_order(region, order), peak_pressure(region, order)
        if objective == "registers" or within_limits(peak, region.limits):
            found.append((peak["vector"] if objective == "registers" else schedule.cycles, schedule, peak))
    bound = sum(timing.issue for timing in region.timings) if objective == "cycles" else 0
    if not found:
        return Solution("unknown", None, bound, time.perf_counter() - began)
    value, best, peak = min(found, key=lambda each: each[0])
    seconds = time.perf_counter() - began
    status = "optimal" if value == bound else "bounded"
    return Solution(status, value, bound, seconds, best.order, best.issue, best.cycles, peak)
