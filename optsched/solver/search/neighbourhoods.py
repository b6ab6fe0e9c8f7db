"""Local search on cycles: each step solves a part of the best order again, with some of its choices kept."""

import numpy as np

from optsched.solver.bounds import relaxations
from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import chain
from optsched.solver.problem.problem import Problem
from optsched.solver.search.beam import PLAIN, Stage, Weights
from optsched.solver.search.segments import Segments, spliced
from optsched.solver.timer import Timer
from optsched.timing.hazards import Ints

SWEEP_SIZE, SWEEP_STRIDE, SWEEP_WIDTH = 240, 160, 6


def sweep_step(windows: Segments, order: Ints, low: int, clock: Clock) -> Ints | None:
    """A quick, plain search of the stretch that starts here."""
    stage = Stage(windows.cut(order, low, min(low + SWEEP_SIZE, len(order))), clock, all_pairs=False)
    return spliced(order, low, _no_longer(stage, SWEEP_WIDTH, False, PLAIN))


def random_step(windows: Segments, order: Ints, rng: np.random.Generator, clock: Clock) -> Ints | None:
    """No one setting suits all regions, so each step draws its own."""

    def one_of(*choices: int) -> int:
        return choices[rng.integers(len(choices))]

    size = min(len(order), one_of(60, 120, 240, 400))
    low = int(np.clip(rng.integers(-size // 2, len(order) - size // 2), 0, len(order) - size))
    part = windows.cut(order, low, low + size)
    for members in _kept_in_order(part, rng):
        part = part.with_edges(chain(np.flatnonzero(members)))
    weights = Weights(
        one_of(32, 256), one_of(0, 16, 64), one_of(0, 16, 128), one_of(0, 0, 16), one_of(0, 1), one_of(0, 1, 4)
    )
    stage = Stage(part, clock, all_pairs=bool(one_of(0, 1)))
    return spliced(order, low, _no_longer(stage, one_of(8, 32, 128), bool(one_of(0, 1)), weights))


def _kept_in_order(part: Problem, rng: np.random.Generator) -> list[relaxations.Mask]:
    """Nothing, the matrix instructions, most kinds or most roles."""
    matrix, style = part.matrix_instructions, rng.integers(4)
    if style < 2:
        return [matrix] * style
    group, share = (part.kind, 0.6) if style == 2 else (np.where(matrix, -1, relaxations.roles(part)), 0.8)
    return [group == each for each in np.unique(group) if rng.random() < share]


def _no_longer(stage: Stage, width: int, backward: bool, weights: Weights) -> Ints | None:
    present = np.arange(stage.problem.size)
    return stage.search(Timer(stage.problem).time(present)[0], width, backward, weights, present).order


def mostly_fixed(problem: Problem, order: Ints, rng: np.random.Generator) -> Problem:
    """For CP-SAT: the order kept, but for some instructions of one stretch. Its edges need not run forwards."""
    place = np.arange(len(order)) - rng.integers(2) * rng.integers(len(order))
    free = (place >= 0) & (place < rng.choice([12, 24, 48])) | (rng.random(len(order)) < 0.05)
    return problem.with_edges(chain(order[~free]))
