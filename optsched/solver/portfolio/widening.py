"""Widens searches until they are exact, always taking the one that looks nearest to a proof."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from optsched.solver.bounds import relaxations
from optsched.solver.portfolio.race import INFINITE, Standing, Steps
from optsched.solver.problem.problem import Problem
from optsched.solver.search.beam import Outcome, Stage, widest
from optsched.solver.search.symmetry import break_symmetry

EXHAUSTED = "an exhaustive search of the orders finds nothing shorter"
RELAXED = "an exhaustive search finds nothing shorter, even with some of the constraints lifted"
FIRST_WIDTH, GROWTH = 32, 4


def likely_relaxations(stage: Stage, length: int) -> Iterator[Problem]:
    """The likeliest first. Slack is measured against `length`."""
    head, tail, clock = stage.head, stage.tail, stage.clock
    whole = replace(stage.problem, head=head, tail=tail)
    slack = (length - head - tail) / max(length, 1)
    free, seen = whole.without_limits(), set()
    urgent, most, every = slack <= 0.5, slack <= 0.7, slack < np.inf
    late, early = head >= np.median(head), tail >= np.median(tail)

    def by_role(kept: relaxations.Mask) -> Problem:
        part = relaxations.keep_only(free, kept)
        ordered = break_symmetry(part, clock, matrix_only=True)
        return relaxations.pool(ordered, relaxations.nested(ordered, relaxations.roles(part)))

    def by_kind(kept: relaxations.Mask) -> Problem:
        part = relaxations.keep_only(free, kept)
        return relaxations.pool(part, part.kind)

    def unpooled(kept: relaxations.Mask) -> Problem:
        return break_symmetry(relaxations.keep_only(free, kept), clock)

    def limited(kept: relaxations.Mask) -> Problem:
        return break_symmetry(relaxations.keep_only(whole, kept), clock)

    touched = whole.registers.touched
    for relaxed, kept in [
        (by_role, urgent),
        (limited, (touched | (slack <= 0.05)) & touched.any()),
        (by_kind, urgent),
        (by_role, late),
        (by_kind, most),
        *((by_role, kept) for kept in (every, early, most)),
        (by_kind, every),
        *((unpooled, kept) for kept in (urgent, late, early, every)),
    ]:
        if kept.any() and (relaxed, kept.tobytes()) not in seen:
            seen.add((relaxed, kept.tobytes()))
            yield relaxed(kept)


@dataclass
class _Rung:
    stage: Stage
    ceiling: int = INFINITE  # its shortest known schedule, which caps what it can prove

    @cached_property
    def has_choices(self) -> bool:
        """Whether any two of a kind can go either way. If not, states are only counts, and so far fewer."""
        unordered, kind = np.triu(self.stage.distances[1:-1, 1:-1] < 0), self.stage.problem.kind
        return bool((unordered & (kind == kind[:, None])).any())


@dataclass(order=True)
class _Attempt:
    effort: float
    rung: _Rung = field(compare=False)
    backward: bool
    width: int


def climb(standing: Standing, problems: Iterator[Problem], valid_to: int, *, real: bool) -> Steps:
    """The problems hold every schedule up to the length `valid_to`. The orders of `real` ones are worth having."""
    clock = standing.clock
    attempts: list[_Attempt] = []
    credit = 0.0  # time spent on widening, less that spent on taking up new problems
    while True:
        began = clock.spent
        if (not attempts or (credit > 0 and attempts[0].effort)) and (problem := next(problems, None)):
            rung = _Rung(Stage(problem, clock))
            for backward in (False, True):
                heapq.heappush(attempts, _Attempt(0, rung, backward, FIRST_WIDTH))
        if not attempts:
            return
        attempt = heapq.heappop(attempts)
        rung, width = attempt.rung, attempt.width
        if min(rung.ceiling, valid_to + 1) > standing.bound:
            guide = standing.order if real else None
            outcome = rung.stage.search(
                min(rung.ceiling - 1, standing.wanted), width, attempt.backward, guide=guide, wants_order=real
            )
            rung.ceiling = min(rung.ceiling, outcome.length)
            standing.offer(outcome.order, outcome.issue)
            standing.prove(min(outcome.bound, rung.ceiling, valid_to + 1), EXHAUSTED if real else RELAXED)
            if width < widest(rung.stage.problem.size, wants_order=real):
                effort = _effort(standing, rung, outcome, width)
                heapq.heappush(attempts, _Attempt(effort, rung, attempt.backward, width * GROWTH))
        credit += (clock.spent - began) * (1 if width > FIRST_WIDTH else -1)
        yield


def _effort(standing: Standing, rung: _Rung, outcome: Outcome, width: int) -> float:
    """What a wider search will cost, weighted by how little it promises."""
    full_layers = outcome.states / width
    effort = 1 + outcome.states * rung.stage.problem.size * (full_layers / 30 + 0.3) * (1 if rung.has_choices else 0.03)
    gain = (min(rung.ceiling, standing.value) - standing.bound) / max(1, standing.value - standing.bound)
    return effort / max(gain, 0.1) * (1 if outcome.bound >= standing.bound else 2)
