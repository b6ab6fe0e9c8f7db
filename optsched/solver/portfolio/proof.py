"""Bounds on cycles from exhaustive searches of relaxations: of the parts on each side of a hub, and of the whole."""

from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from optsched.solver.bounds.distances import Distances
from optsched.solver.bounds.forced_order import with_forced_edges
from optsched.solver.bounds.hubs import after, before, hubs_of
from optsched.solver.bounds.pooling import by_opcode, by_role, pooled
from optsched.solver.bounds.recurrences import from_window_to_window
from optsched.solver.bounds.relaxations import keep_only, simplified
from optsched.solver.bounds.resource_bound import longest_block
from optsched.solver.clock import Clock
from optsched.solver.portfolio.race import Standing, Steps
from optsched.solver.portfolio.widening import Ladder
from optsched.solver.problem.arrays import Mask
from optsched.solver.problem.problem import Problem
from optsched.solver.search.symmetry import break_symmetry

RELAXED = "an exhaustive search finds nothing shorter, even with some of the constraints lifted"
FIRST_SECONDS = 4e-4  # for each instruction, in the first round
ROUND_GROWTH = 4
MOST_HUBS = 5


def relaxations(problem: Problem, length: int, clock: Clock, *, is_loop: bool = False) -> Iterator[Problem]:
    """The likeliest to be both tight and quick come first. Slack is measured against `length`."""
    whole = Distances(problem, clock, all_pairs=False).bounded
    free, slack = whole.without_limits(), (length - whole.head - whole.tail) / max(length, 1)
    is_critical, touched = longest_block(whole, whole.head, whole.tail).users, whole.registers.touched
    every, urgent, bare = slack < np.inf, slack <= np.where(is_critical, 0.8, 0.5), (slack <= 0.05) | is_critical

    def kinds(kept: Mask) -> Problem:
        part = keep_only(free, kept)
        return pooled(part, part.kind, clock)

    def roles(kept: Mask) -> Problem:
        part = break_symmetry(keep_only(free, kept), clock, matrix_only=True)
        return pooled(part, by_role(part), clock)

    def unpooled(kept: Mask) -> Problem:
        return break_symmetry(keep_only(free, kept), clock)

    def limited(kept: Mask) -> Problem:
        return break_symmetry(keep_only(whole, kept), clock)

    def wrapped_kinds(kept: Mask) -> Problem:
        return from_window_to_window(kinds(kept))

    def wrapped_roles(kept: Mask) -> Problem:
        return from_window_to_window(roles(kept))

    wraps, seen = every & (is_loop and whole.window_length[whole.kind].any()), set()
    for relaxed, kept in [
        (wrapped_kinds, wraps),
        (kinds, every),
        (limited, (touched | (slack <= 0.05)) & touched.any()),
        (kinds, urgent),
        (kinds, bare),
        (wrapped_roles, wraps),
        (roles, urgent),
        (roles, bare),
        (roles, every),
        (unpooled, urgent),
        (unpooled, every),
    ]:
        if kept.any() and (relaxed, kept.tobytes()) not in seen:
            seen.add((relaxed, kept.tobytes()))
            yield relaxed(kept)


def counting_registers(problem: Problem, clock: Clock) -> Generator[None, None, Problem | None]:
    """A pooled relaxation with the edges that the limits force. None if no order keeps them."""
    forced = yield from with_forced_edges(break_symmetry(problem, clock), None, clock)
    if forced is None:
        return None
    pool = by_opcode(forced)
    return (yield from with_forced_edges(pooled(simplified(forced), pool, clock), pool, clock))


class Prover:
    """Works in rounds of growing length. Its problem holds every schedule up to the length `valid_to`."""

    def __init__(self, standing: Standing, problem: Problem, valid_to: int, *, is_loop: bool) -> None:
        self._is_loop = is_loop
        self._standing, self._clock, self.valid_to = standing, standing.clock, valid_to
        self._distances = Distances(problem, standing.clock)
        self._parts: dict[tuple[int, bool], Ladder | None] = {}  # None once it can prove no more
        self.bound = 0
        self._prove(self._distances.bound)

    def steps(self) -> Steps:
        size, clock, standing = self._distances.problem.size, self._clock, self._standing
        hubs, whole = hubs_of(self._distances, MOST_HUBS), None
        for turn in count():
            seconds = FIRST_SECONDS * size * ROUND_GROWTH**turn
            chosen, earlier = sorted(hubs if turn else hubs[:1]), self._distances
            sides = [(hub, False) for hub in chosen] + [(hub, True) for hub in reversed(chosen)]
            sides = [side for side in sides if self._parts.get(side, True)]
            for hub, is_after in sides:
                yield from self._raise_distance(hub, is_after, seconds * (0.3 if hub == hubs[0] else 0.04))
            if whole is None or self._distances is not earlier:
                whole = Ladder(
                    relaxations(self._distances.bounded, self._wanted + 1, clock, is_loop=self._is_loop), clock
                )
            end = whole.searched + seconds
            while whole.searched < end and whole.step(self._standing.bound, self._wanted):
                self._prove(whole.bound)
                yield
            is_outdone = standing.bound - self.bound > (standing.value - standing.bound) / 4
            if turn and (is_outdone or (not sides and whole.searched < end)):
                return

    @property
    def _wanted(self) -> int:
        return min(self._standing.wanted, self.valid_to)

    def _prove(self, bound: int) -> None:
        self.bound = max(self.bound, bound)
        self._standing.prove(min(bound, self.valid_to + 1), RELAXED)

    def _raise_distance(self, hub: int, is_after: bool, seconds: float) -> Steps:
        """Raises the tail of a hub by the part after it, or its head by the part before it."""
        clock, problem = self._clock, self._distances.bounded
        own, other = (problem.tail, problem.head) if is_after else (problem.head, problem.tail)
        known, wanted = int(own[hub]), self._wanted - int(other[hub])
        ladder = self._parts.get((hub, is_after))
        if ladder is None:
            part = (after if is_after else before)(problem, hub, clock)
            ladder = self._parts[hub, is_after] = Ladder(relaxations(part, known + known // 30, clock), clock)
        end = ladder.searched + seconds
        while ladder.searched < end:
            if not ladder.step(known, wanted):
                self._parts[hub, is_after] = None
                break
            yield
        if ladder.bound > known:
            own[hub] = min(ladder.bound, wanted + 1)
            self._distances = Distances(problem, clock, all_pairs=False)
            self._prove(self._distances.bound)
