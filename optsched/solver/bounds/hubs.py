"""The part of a problem on one side of a hub, as a smaller problem whose optimum bounds the hub's head or tail.

A hub is an instruction that most others must come before or after, such as a barrier or the end of a reduction.
"""

from dataclasses import replace

import numpy as np

from optsched.solver.bounds.distances import Distances
from optsched.solver.bounds.min_cut import Cuts
from optsched.solver.bounds.paths import longest_from, longest_to
from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import Mask
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

LEAST_ORDERED = 0.45  # of all work, before or after a hub
LEAST_APART = 0.07  # of the length, between the heads of two hubs


def hubs_of(distances: Distances, most: int) -> list[int]:
    """Those with most work on both sides first."""
    problem, precedes, head = distances.problem, distances.precedes, distances.head
    work = problem.gap.diagonal()[problem.kind].astype(np.float32)
    earlier, later = (each / max(work.sum(), 1) for each in (work @ precedes, precedes @ work))
    merit = earlier * later * (earlier + later > LEAST_ORDERED)
    merit *= np.bincount(problem.edges[:, :2].ravel(), minlength=problem.size) > 2
    hubs: list[int] = []
    while len(hubs) < most and merit.max() > 0:
        hubs.append(hub := int(merit.argmax()))
        merit[abs(head - head[hub]) <= LEAST_APART * distances.bound] = 0
    return hubs


def before(problem: Problem, hub: int, clock: Clock) -> Problem:
    """The hub and its ancestors, to be finished when it issues. The optimum is a head for it."""
    tail = longest_to(problem, hub)
    inside, waiting = tail >= 0, _among(problem, problem.edges[problem.edges[:, 0] == hub, 1])
    part = replace(problem, tail=tail).renumbered(np.flatnonzero(inside))
    return _with_allowance(part, problem, inside, (inside, waiting), clock)


def after(problem: Problem, hub: int, clock: Clock) -> Problem:
    """The hub and its descendants, from when it issues. The optimum is a tail for it."""
    head = longest_from(problem, hub)
    earlier, needed = head < 0, _among(problem, problem.edges[problem.edges[:, 1] == hub, 0])
    whole = replace(problem, head=head, closed=np.zeros_like(problem.closed))
    part = whole.part(np.flatnonzero(~earlier), np.flatnonzero(earlier))
    return _with_allowance(part, problem, earlier, (needed, ~earlier), clock)


def _among(problem: Problem, chosen: Ints) -> Mask:
    return np.isin(np.arange(problem.size), chosen)


def _with_allowance(part: Problem, whole: Problem, prefix: Mask, pinned: tuple[Mask, Mask], clock: Clock) -> Problem:
    """The part takes one fixed prefix to meet the hub, where a real order may have any that agrees with `pinned`.

    Live registers are submodular, so it is enough to raise each limit by what that prefix holds above the best one.
    """
    limit = part.registers.limit.copy()
    for column in range(len(limit)):
        cuts = Cuts(whole, column, clock)
        limit[column] += cuts.least(prefix, ~prefix) - cuts.least(*pinned)
    return replace(part, registers=part.registers._replace(limit=limit))
