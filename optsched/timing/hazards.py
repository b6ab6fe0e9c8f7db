"""When the machine lets one instruction follow another: the port, unit holds and windows as one table.

`first_legal` and `occupy` are the timing rule. They run as plain Python here and compiled in the solver.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.core.region import MAX_WINDOW_STAGES, Timing

Ints = NDArray[np.int64]
# Plain Python is quickest on lists, and compiled code on arrays.
Row = Ints | list[int]
Table = Ints | list[list[int]]


class Hazards(NamedTuple):
    """Instructions that use the machine alike share a kind. Both tables are indexed [earlier kind, later kind]."""

    kind: Ints  # of each instruction
    gap: Ints  # the least distance in cycles
    holes: Ints  # bit d is set where a window closes again at distance d, past the gap
    timings: tuple[Timing, ...]  # of each kind


def hazards(timings: Sequence[Timing]) -> Hazards:
    distinct = {id(timing): timing for timing in timings}
    usages = {key: timing.usage for key, timing in distinct.items()}
    examples = {usages[key]: timing for key, timing in distinct.items()}
    number = {each: index for index, each in enumerate(examples)}
    kinds = tuple(examples.values())
    table = np.array([[_spacing(a, b) for b in kinds] for a in kinds], np.int64).reshape(len(kinds), len(kinds), 2)
    kind = np.array([number[usages[id(timing)]] for timing in timings], np.int64)
    return Hazards(kind, table[:, :, 0].copy(), table[:, :, 1].copy(), kinds)


def _spacing(earlier: Timing, later: Timing) -> tuple[int, int]:
    gap = max([earlier.issue if later.issue else 0, *(earlier.units.get(unit, 0) for unit in later.units)])
    stages = earlier.window.get(later.slot, "")
    while stages[gap : gap + 1] == "0":
        gap += 1
    return gap, sum(1 << stage for stage in range(gap, len(stages)) if stages[stage] == "0")


def first_legal(free: int, closed: int, now: int, earliest: int) -> int:
    """The first cycle from `earliest` on for a kind that is free from `free`, but for the `closed` bits from `now`."""
    cycle = max(earliest, free)
    while cycle - now < MAX_WINDOW_STAGES and closed >> (cycle - now) & 1:
        cycle += 1
    return cycle


def occupy(gap: Table, holes: Table, free: Row, closed: Row, kind: int, now: int, cycle: int) -> None:
    """Issue an instruction at `cycle`, which becomes the new `now`."""
    elapsed = min(cycle - now, MAX_WINDOW_STAGES)
    gaps, opened = gap[kind], holes[kind]
    for later in range(len(free)):
        until = cycle + gaps[later]
        free[later] = until if until > free[later] else free[later]
        closed[later] = closed[later] >> elapsed | opened[later]
