"""The LDS and the memory path of a CU. Each serves requests in the order that they were issued."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.core.code import SIMDS
from optsched.timing.cu.program import Role
from optsched.timing.cu.setup import KILOBYTE, Figures
from optsched.timing.hazards import Floats, Ints, enqueue, queue_room
from optsched.timing.jit import inner

Record = Any  # one element of an array with named fields
SMALLEST_REQUEST = 64  # bytes

_TALLY = np.dtype(
    [
        ("lds_entered", np.int64),
        ("memory_entered", np.int64),
        ("oldest", np.int64),  # the first request that still counts as in flight
        ("bytes", np.int64),  # of that one and all since
        ("return_free", np.float64),  # the path along which results come back
        ("burst_free", np.float64),  # for a lone wave: when the last request's hold ends
        ("last_result", np.int64),
    ]
)


class Paths(NamedTuple):
    tally: NDArray[Any]  # one record of _TALLY
    bus_free: Ints  # for each pair of SIMDs
    lds_starts: Floats
    memory_starts: Floats
    in_flight: Ints  # a ring, with the time of each request's result and its size


def idle_paths(figures: Figures) -> Paths:
    return Paths(
        np.zeros(1, _TALLY),
        np.zeros(SIMDS // 2, np.int64),
        np.zeros(figures.lds_queue + 1),
        np.zeros(figures.memory_queue + 1),
        np.zeros((figures.bytes_in_flight // SMALLEST_REQUEST + 2, 2), np.int64),
    )


@inner
def lds_room(paths: Paths, figures: Figures, simd: int) -> int:
    """The cycle from which a SIMD can issue to LDS."""
    room = int(queue_room(paths.lds_starts, paths.tally[0].lds_entered, figures.lds_queue))
    return max(room, paths.bus_free[simd // 2]) if figures.lds_bus else room


@inner
def access_lds(paths: Paths, figures: Figures, row: Record, simd: int, cycle: int) -> int:
    """Issue an access, and return when it finishes. It holds the bus while it issues: a write does for longer."""
    tally = paths.tally[0]
    paths.bus_free[simd // 2] = cycle + row.issue
    start = enqueue(paths.lds_starts, tally.lds_entered, float(cycle), row.hold * figures.lds_share)
    tally.lds_entered += 1
    return int(start + row.latency)


@inner
def memory_room(paths: Paths, figures: Figures) -> int:
    return int(queue_room(paths.memory_starts, paths.tally[0].memory_entered, figures.memory_queue))


@inner
def access_memory(paths: Paths, figures: Figures, row: Record, cycle: int) -> int:
    """Issue a request, and return when it finishes.

    It waits for the address unit and for room among the bytes in flight. Its result then takes the latency of its
    role, or longer if the return path is busy. Scratch stays near the CU, and its lanes are always side by side.
    A lone wave's latency was measured under load, so it already includes the time that other waves keep it in the
    queue. Its results are only spaced by their own holds.
    """
    tally, ring = paths.tally[0], paths.in_flight
    size, earliest = max(row.size, SMALLEST_REQUEST), cycle
    tally.bytes += size
    while figures.bytes_in_flight and tally.bytes > figures.bytes_in_flight and tally.oldest < tally.memory_entered:
        earliest = max(earliest, ring[tally.oldest % len(ring), 0])
        tally.bytes -= ring[tally.oldest % len(ring), 1]
        tally.oldest += 1
    kilobytes, hold = row.size / KILOBYTE, row.hold * figures.memory_share
    if row.role != Role.SCRATCH:
        hold = max(hold, kilobytes * figures.address_cycles)
    start = enqueue(paths.memory_starts, tally.memory_entered, float(earliest), hold)
    if figures.lone_wave:
        start = max(tally.burst_free, float(cycle))
        tally.burst_free, result = start + row.hold, start + figures.cached_latency
    elif row.role == Role.SCRATCH:
        result = start + figures.scratch_latency
    else:
        streams = row.role == Role.STREAMING
        busy = kilobytes * (figures.streaming_cycles if streams else figures.cached_cycles)
        tally.return_free = max(tally.return_free, start) + busy
        latency = figures.streaming_latency if streams else figures.cached_latency
        result = max(start + latency, tally.return_free + figures.return_latency)
    tally.last_result = max(tally.last_result, int(result + row.latency))
    ring[tally.memory_entered % len(ring), 0] = tally.last_result
    ring[tally.memory_entered % len(ring), 1] = size
    tally.memory_entered += 1
    return int(tally.last_result)
