"""How hard a solve tries. Importing this loads neither Numba nor OR-Tools."""

import os
from dataclasses import dataclass, field
from typing import Literal

from optsched.core.errors import InputError
from optsched.core.schedule import Solution

# Raise it whenever a result could change: cached results are keyed on it.
SOLVER_VERSION = 15

Engine = Literal["search", "cp-sat", "plain cp-sat"]

RANGES = {
    "time_limit": (0, 10**7),
    "workers": (1, 1024),
    "jobs": (1, 1024),
    "seed": (0, 2**31 - 1),
    "tolerance": (0, 100),
}


def check_ranges(options: object) -> None:
    """Refuses any of these options that is set, and out of its range."""
    for name, (least, most) in RANGES.items():
        value = getattr(options, name, None)
        if value is not None and not least <= value <= most:
            raise InputError(f"--{name.replace('_', '-')} must be from {least} to {most}, not {value}")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class SolveOptions:
    time_limit: float = 10.0  # seconds, everything included but one-time compilation
    workers: int = field(default_factory=lambda: min(available_cores(), 8))
    seed: int = 0
    deterministic: bool = False  # count work in place of time, so that a run repeats exactly
    tolerance: float = 0.0  # percent: a solve ends once its bound is this close below its value

    def is_close_enough(self, value: int | None, lower_bound: int | None) -> bool:
        """Whether the gap, 1 - bound / value, is within the tolerance."""
        return value is not None and lower_bound is not None and 100 * (value - lower_bound) <= self.tolerance * value

    def settles(self, solution: Solution) -> bool:
        """Whether the solution leaves nothing to search for."""
        return solution.status == "infeasible" or self.is_close_enough(solution.value, solution.lower_bound)
