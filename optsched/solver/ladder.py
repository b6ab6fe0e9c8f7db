"""Raises the bound on cycles by solving relaxations exactly, the cheap ones first."""

from collections.abc import Iterator

import numpy as np

from optsched.solver import relax
from optsched.solver.clock import Clock
from optsched.solver.problem import Problem
from optsched.solver.race import Standing, Steps
from optsched.solver.stage import MAX_CELLS, Stage
from optsched.solver.symmetry import break_symmetry

REASON = "an exhaustive search finds nothing shorter, even with some of the constraints lifted"


def relaxations(stage: Stage, value: int, clock: Clock) -> Iterator[tuple[str, Problem]]:
    """`value` is the length to beat, against which each instruction's slack is measured."""
    whole = relax.simplified(stage.problem.without_holes())
    whole = replace(whole, head=stage.head, tail=stage.tail)
    slack = (value - stage.head - stage.tail) / value
    seen = set()
    for most in (0.5, 0.25, 0.75, 1.0):
        kept = slack <= most
        if not kept.any() or kept.tobytes() in seen:
            continue
        seen.add(kept.tobytes())
        free = relax.keep_only(whole.without_limits(), kept)
        sorted_matrix = break_symmetry(free, clock, matrix_only=True)
        yield (
            f"{most}nestkind",
            relax.pool(sorted_matrix, relax.nested(sorted_matrix, relax.roles(free, by_reader=False))),
        )
        yield (
            f"{most}nestsucc",
            relax.pool(sorted_matrix, relax.nested(sorted_matrix, relax.roles(free, by_reader=True))),
        )
        yield f"{most}kind", relax.pool(free, free.kind)
        yield f"{most}succ", relax.pool(sorted_matrix, relax.roles(free, by_reader=True))
        yield f"{most}sym", break_symmetry(free, clock)
        if len(whole.registers.limit):
            kept |= whole.registers.touched
            if (kept.tobytes(), 1) not in seen and not kept.all():
                seen.add((kept.tobytes(), 1))
                yield f"{most}regs", break_symmetry(relax.keep_only(whole, kept), clock)


from dataclasses import replace


def climb(standing: Standing, stage: Stage, valid_to: int) -> Steps:
    rungs = []  # each with the shortest schedule known for it, which caps what it can prove
    width = 24

    def attempt(name, relaxed, ceiling):
        for backward in (True, False):
            if min(ceiling, standing.value) <= standing.bound:
                break
            outcome = relaxed.search(min(ceiling - 1, standing.wanted), width, backward)
            ceiling = min(ceiling, outcome.length)
            standing.tag = f"{name}/{width}"
            standing.prove(min(outcome.bound, ceiling, valid_to + 1), REASON)
            yield
        return ceiling

    for name, problem in relaxations(stage, standing.value, standing.clock):
        relaxed = Stage(problem, standing.clock)
        rungs.append([name, relaxed, (yield from attempt(name, relaxed, 1 << 40))])
    while rungs := [rung for rung in rungs if rung[2] > standing.bound and width * rung[1].problem.size < MAX_CELLS]:
        width *= 6
        rungs.sort(key=lambda rung: rung[1].problem.size)
        for rung in rungs:
            rung[2] = yield from attempt(*rung)
