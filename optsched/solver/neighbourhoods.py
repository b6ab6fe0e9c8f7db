"""Local search on cycles: each step solves a part of the best order again, with some of its choices kept."""

import numpy as np

from optsched.hazards import Ints
from optsched.solver import relax
from optsched.solver.clock import Clock
from optsched.solver.problem import Problem
from optsched.solver.stage import Stage, Weights
from optsched.solver.timer import Timer
from optsched.solver.windows import Windows, freeze, spliced

TAG = [""]


def sweep_step(windows: Windows, order: Ints, low: int, high: int, clock: Clock) -> Ints | None:
    """A quick, plain search of one stretch."""
    return spliced(order, low, _search(windows.cut(order, low, high), clock, 6, False, Weights(), False))


def random_step(windows: Windows, order: Ints, rng: np.random.Generator, clock: Clock) -> Ints | None:
    n = len(order)
    size = min(n, int(rng.choice([30, 60, 120, 240, 400])))
    low = int(np.clip(rng.integers(-size // 2, n - size // 2), 0, n - size))
    part = windows.cut(order, low, low + size)
    style = int(rng.integers(4))
    if style == 1:
        part = freeze(part, np.where(part.matrix_instructions, 0, -1))
    elif style == 2:
        part = freeze(part, np.where(rng.random(len(part.gap)) < 0.6, np.arange(len(part.gap)), -1)[part.kind])
    elif style == 3:
        role = relax.roles(part, by_reader=True)
        role[part.matrix_instructions] = role.max() + 1
        part = freeze(part, np.where(rng.random(role.max() + 1) < 0.8, np.arange(role.max() + 1), -1)[role])
    weights = Weights(
        int(rng.choice([32, 256])),
        int(rng.choice([0, 16, 64])),
        int(rng.choice([0, 16, 128])),
        int(rng.choice([0, 0, 16])),
        float(rng.choice([0, 1])),
        float(rng.choice([0, 1, 4])),
    )
    width = int(rng.choice([8, 32, 128]))
    TAG[0] = f"lns size{size} style{style} w{width} {tuple(weights)}"
    return spliced(order, low, _search(part, clock, width, bool(rng.integers(2)), weights, bool(rng.integers(2))))


def _search(part: Problem, clock: Clock, width: int, backward: bool, weights: Weights, all_pairs: bool) -> Ints | None:
    now = np.arange(part.size)
    return Stage(part, clock, all_pairs=all_pairs).search(Timer(part).time(now)[0], width, backward, weights, now).order
