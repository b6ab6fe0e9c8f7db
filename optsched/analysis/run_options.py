"""How a run over many regions uses the machine."""

from dataclasses import dataclass
from pathlib import Path

from optsched.solver.options import SolveOptions


@dataclass(frozen=True)
class RunOptions:
    time_limit: float = SolveOptions.time_limit  # seconds for each solve
    workers: int | None = None  # threads in one solve; by default, the cores that the jobs leave
    jobs: int | None = None  # regions at once; by default, chosen from the cores and the work
    seed: int = 0
    deterministic: bool = False
    cache: Path | None = None  # a folder of results to reuse and add to
    cluster: str | None = None  # the address of a Dask scheduler
