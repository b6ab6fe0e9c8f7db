"""Guesses at the order of the matrix instructions, which sets the shape of a whole schedule.

Single moves seldom change that order for the better, since a gain shows only once a whole tile has moved.
"""

import numpy as np

from optsched.solver.bounds.distances import precedence
from optsched.solver.problem.arrays import Mask, chain
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints


class MatrixOrders:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._members = problem, np.flatnonzero(problem.matrix_instructions)
        precedes = precedence(problem)
        self._ancestors, self._descendants = precedes.T[self._members], precedes[self._members]
        self._phase = problem.phase[self._members]

    def guess(self, rng: np.random.Generator) -> Ints:
        """Edges that order each phase, so as to start on the least other work, or to release the most soonest."""
        problem, last = self._problem, self._phase.max(initial=0)
        worth = problem.gap.diagonal() ** rng.choice([0, 0.5]) * rng.choice([0.03, 1, 1], len(problem.gap))
        cost = np.where(problem.matrix_instructions, 1, worth[problem.kind])
        forwards = _least_new_work_first(self._ancestors, self._members, cost)
        backwards = _least_new_work_first(self._descendants[::-1], self._members[::-1], cost)[::-1]
        edges = [np.zeros((0, 3), np.int64)]
        for phase in np.unique(self._phase).tolist():
            starts_early = rng.random() < (0.1 + 0.8 * phase / last if last else 0.5)
            rank, members = forwards if starts_early else -backwards, np.flatnonzero(self._phase == phase)
            edges.append(chain(self._members[members[np.argsort(rank[members])]]))
        return np.concatenate(edges)


def _least_new_work_first(cones: Mask, members: Ints, cost: Ints) -> Ints:
    """The turn of each member, when the one whose cone has the least cost left always goes next."""
    turn, left, covered = np.zeros(len(members), np.int64), cones @ cost, np.zeros(len(cost), np.bool_)
    for place in range(len(members)):
        chosen = int(left.round(6).argmin())
        new = np.flatnonzero(cones[chosen] & ~covered)
        left -= cones[:, new] @ cost[new]
        turn[chosen], left[chosen], covered[new] = place, np.inf, True
    return turn
