"""When the machine lets one instruction follow another: the port, unit holds and windows as one table.

`refusals` is the timing rule, which `hazards` tabulates and `first_legal` and `occupy` apply. A unit with a queue in
front follows `queue_room` and `enqueue` instead. Those four run as plain Python, and compiled in the solver and the CU.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.core.region import MAX_WINDOW_STAGES, Timing
from optsched.timing.causes import Cause

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
# Plain Python is quickest on lists, and compiled code on arrays.
Row = Ints | list[int]
Table = Ints | list[list[int]]
Ring = Floats | list[float]


class Hazards(NamedTuple):
    """Instructions that use the machine alike share a kind. Both tables are indexed [earlier kind, later kind]."""

    kind: Ints  # of each instruction
    gap: Ints  # the least distance in cycles
    holes: Ints  # bit d is set where a window closes again at distance d, past the gap
    timings: tuple[Timing, ...]  # of each kind


class Refusal(NamedTuple):
    """One way in which an instruction holds back those after it."""

    cause: Cause
    detail: str  # the unit, or the slot class refused
    distances: int  # bit d is set if the later one cannot issue d cycles after the earlier


def refusals(earlier: Timing, later: Timing) -> Iterator[Refusal]:
    if later.issue:
        yield Refusal("issuing", "", (1 << earlier.issue) - 1)
    for unit in later.units:
        if hold := earlier.units.get(unit):
            yield Refusal("unit busy", unit, (1 << hold) - 1)
    if stages := earlier.window.get(later.slot):
        yield Refusal("window closed", later.slot, int(stages[::-1], 2) ^ (1 << len(stages)) - 1)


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
    refused = 0
    for refusal in refusals(earlier, later):
        refused |= refusal.distances
    gap = (~refused & refused + 1).bit_length() - 1  # the lowest bit that is clear
    return gap, refused >> gap << gap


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


def queue_room(starts: Ring, entered: int, depth: int) -> float:
    """The time from which a queue can take another entry. With depth 0, that is when its unit is free.

    `starts` is a ring of when the unit starts on each entry, and `entered` counts them. The place after the newest
    holds the time at which the unit is free.
    """
    return float(starts[(entered - depth) % len(starts)])


def enqueue(starts: Ring, entered: int, earliest: float, hold: float) -> float:
    """Add an entry that holds the unit for so long, and return when the unit starts on it."""
    start = max(earliest, float(starts[entered % len(starts)]))
    starts[entered % len(starts)] = start
    starts[(entered + 1) % len(starts)] = start + hold
    return start
