"""What a user can ask of a rewrite. Importing this loads no Numba."""

from collections.abc import Iterable
from dataclasses import dataclass

from optsched.core.errors import InputError
from optsched.solver.options import check_ranges

SETPRIO, SCHED_BARRIER, INLINE_ASSEMBLY = MARKS = "s_setprio", "sched_barrier", "inline-assembly"


def marks_named(lift: Iterable[str]) -> frozenset[str]:
    """One name, or any number of them."""
    return frozenset([lift] if isinstance(lift, str) else lift)


@dataclass(frozen=True)
class SearchOptions:
    time_limit: float = 10.0  # seconds for one loop, but for one-time compilation
    seed: int = 0
    deterministic: bool = False  # count only work, however long it takes
    lifted: frozenset[str] = frozenset()  # the author's `MARKS` that need not hold
    max_vector: int | None = None  # renaming takes no register past this, even where the occupancy would allow it

    def __post_init__(self) -> None:
        check_ranges(self)
        if unknown := sorted(self.lifted.difference(MARKS)):
            raise InputError(f"cannot lift {unknown[0]}; the choices are {', '.join(MARKS)}")
