"""The model as one of the solver's methods. Unlike the search, it can wait on purpose and can wrap a loop round."""

from typing import NamedTuple

import numpy as np

from optsched.core.region import Region
from optsched.solver.clock import Clock
from optsched.solver.encoding.cpsat import Effort, run, shorten_to
from optsched.solver.encoding.families import add_families
from optsched.solver.encoding.redundant import add_redundant
from optsched.solver.encoding.variables import Variables
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints


class Verdict(NamedTuple):
    bound: int  # one past the range if nothing in it can be met
    length: int = 0
    issue: Ints | None = None


def solve_exactly(
    region: Region, problem: Problem, low: int, high: int, seconds: float, seed: int, clock: Clock
) -> Verdict:
    """Minimises the length or period over the range from low to high.

    `problem` is the region, narrowed in any way that keeps a best schedule of that range.
    """
    if low > high or (problem.head + problem.tail > high).any():
        return Verdict(high + 1)
    m = Variables(region)
    add_families(m)
    add_redundant(m, problem, range(problem.size))
    shorten_to(m, high)
    m.cp.add(m.cycles >= low)
    m.cp.minimize(m.cycles)
    answer = run(m.cp, Effort(seconds, seed=seed), clock)
    if answer.solver is None:
        return Verdict(high + 1 if answer.is_refuted else low)
    issue = np.array([answer.solver.value(start) for start in m.start], np.int64)
    return Verdict(answer.bound or low, answer.solver.value(m.cycles), issue)
