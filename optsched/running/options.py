"""How a run over many regions uses the machine."""

from dataclasses import dataclass
from pathlib import Path

from optsched.solver.options import SolveOptions, check_ranges

REPEATABLE_WORKERS = 2  # by default: a repeatable run must not depend on the machine, or on the other inputs


@dataclass(frozen=True)
class RunOptions:
    time_limit: float | None = None  # seconds for each solve; by default, the solver's
    workers: int | None = None  # threads in one solve; by default, the cores that the jobs leave
    jobs: int | None = None  # regions at once; by default, chosen from the cores and the work
    seed: int = 0
    deterministic: bool = False
    cache: Path | None = None  # a folder of results to reuse and add to
    cluster: str | None = None  # the address of a Dask scheduler
    tolerance: float = 0.0  # percent
    best_known: bool = True  # the corpus's stored answers stand in for a solve, unless a longer time limit is set

    def __post_init__(self) -> None:
        check_ranges(self)

    def for_one_solve(self, workers: int | None = None) -> SolveOptions:
        workers = workers or self.workers or (REPEATABLE_WORKERS if self.deterministic else SolveOptions().workers)
        time_limit = SolveOptions.time_limit if self.time_limit is None else self.time_limit
        return SolveOptions(time_limit, workers, self.seed, self.deterministic, self.tolerance)
