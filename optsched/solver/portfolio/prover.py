"""Bounds on cycles from exhaustive searches of relaxations: of the whole, and of the parts on each side of a hub."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

from optsched.solver.bounds import hubs
from optsched.solver.bounds.distances import Distances
from optsched.solver.portfolio.race import Incumbent
from optsched.solver.portfolio.repertoire import relaxations
from optsched.solver.portfolio.widening import Goal, Ladder
from optsched.solver.problem.problem import Problem

RELAXED = "an exhaustive search finds nothing shorter, even with some of the constraints lifted"
MOST_HUBS = 5
BUILDING_SECONDS = 5e-5  # for each instruction, to build one relaxation
# How many times less a second is worth than on the whole problem.
MAIN_HUB_DOUBT, OTHER_HUB_DOUBT = 2, 16
RENEWAL_GROWTH = 5  # of the time spent, before the whole is searched afresh with higher heads and tails


class _Side(NamedTuple):
    hub: int
    is_after: bool  # then the part bounds the hub's tail; otherwise its head


class Prover:
    """Keeps the best heads and tails of one problem, and a ladder of searches for the whole and for each part."""

    def __init__(self, incumbent: Incumbent, problem: Problem, valid_to: int, *, is_loop: bool) -> None:
        self._incumbent, self._clock, self.valid_to, self._is_loop = incumbent, incumbent.clock, valid_to, is_loop
        distances, self.bound = Distances(problem, self._clock), 0
        self._adopt(distances)
        self._seconds = 0.0
        self._renew()
        self._hubs = hubs.hubs_of(distances, MOST_HUBS)
        sides = [_Side(hub, is_after) for hub in self._hubs for is_after in (False, True)]
        delay = BUILDING_SECONDS * problem.size
        self._parts = {side: Ladder(self._relaxed_parts(side), self._clock, delay=delay) for side in sides}

    def effort(self) -> float:
        """As `Ladder.effort`."""
        return self._next()[0]

    @property
    def has_room(self) -> bool:
        """Whether any relaxation of the whole might still prove more. If none can, the parts seldom do."""
        return self._whole.effort(self._goal(None)) < inf

    def step(self) -> None:
        began, side = self._clock.spent, self._next()[1]
        if side is None:
            self._whole.step(self._goal(None))
            self._prove(self._whole.bound)
        else:
            self._raise(side)
        self._seconds += self._clock.spent - began
        is_due = self._seconds > RENEWAL_GROWTH * self._renewed_at and self._distance_bound > self._renewed_bound
        if self.problem is not self._renewed_from and (is_due or not self.has_room):
            self._renew()

    def _next(self) -> tuple[float, _Side | None]:
        options: list[tuple[float, _Side | None]] = [(self._whole.effort(self._goal(None)), None)]
        for side, ladder in self._parts.items():
            goal, doubt = self._goal(side), MAIN_HUB_DOUBT if side.hub == self._hubs[0] else OTHER_HUB_DOUBT
            slack = goal.wanted + 1 - goal.known - goal.gap  # of the paths through the hub, against the bound
            options.append((ladder.effort(goal) * doubt * (1 + min(max(slack, 0) / (goal.gap + 10), 2)), side))
        return min(options, key=lambda option: option[0])

    def _goal(self, side: _Side | None) -> Goal:
        known, wanted = self._incumbent.bound, min(self._incumbent.wanted, self.valid_to)
        gap = max(wanted + 1 - known, 1)
        if side is not None:
            head, tail = int(self.problem.head[side.hub]), int(self.problem.tail[side.hub])
            known, wanted = (tail, wanted - head) if side.is_after else (head, wanted - tail)
        return Goal(known, wanted, gap)

    def _relaxed_parts(self, side: _Side) -> Iterator[Problem]:
        known = self._goal(side).known
        part = (hubs.after if side.is_after else hubs.before)(self.problem, side.hub, self._clock)
        yield from relaxations(part.with_phases(), known + known // 30, self._clock)

    def _raise(self, side: _Side) -> None:
        ladder, goal = self._parts[side], self._goal(side)
        ladder.step(goal)
        if ladder.bound > goal.known:
            head, tail = self.problem.head.copy(), self.problem.tail.copy()
            (tail if side.is_after else head)[side.hub] = min(ladder.bound, goal.wanted + 1)
            self._adopt(Distances(replace(self.problem, head=head, tail=tail), self._clock, all_pairs=False))

    def _adopt(self, distances: Distances) -> None:
        self.problem, self._distance_bound = distances.bounded, distances.bound
        self._prove(distances.bound)

    def _renew(self) -> None:
        self._renewed_from, self._renewed_bound, self._renewed_at = self.problem, self._distance_bound, self._seconds
        relaxed = relaxations(self.problem, self._goal(None).wanted + 1, self._clock, is_loop=self._is_loop)
        self._whole = Ladder(relaxed, self._clock)

    def _prove(self, bound: int) -> None:
        self.bound = max(self.bound, bound)
        self._incumbent.prove(min(bound, self.valid_to + 1), RELAXED)
