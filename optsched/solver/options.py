"""How hard a solve tries. Importing this loads neither Numba nor OR-Tools."""

import os
from dataclasses import dataclass, field

# Raise it whenever a result could change: cached results are keyed on it.
SOLVER_VERSION = 3


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class SolveOptions:
    time_limit: float = 10.0  # seconds, everything included but one-time compilation
    workers: int = field(default_factory=lambda: min(available_cores(), 8))
    seed: int = 0
    deterministic: bool = False  # count work in place of time, so that a run repeats exactly
