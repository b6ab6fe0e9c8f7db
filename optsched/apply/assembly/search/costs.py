"""What each kind of instruction costs one wave, in each scenario that the search weighs.

The estimate follows one wave. The others are there as a share: if N waves run alike, each use of a unit that they all
have takes N times as long, and each has 1/N of a queue.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from optsched.apply.assembly.search.tables import LDS, MEMORY, PATHS, Numbers
from optsched.apply.assembly.search.times import NEVER, SCENARIOS
from optsched.core.code import SIMDS
from optsched.core.region import Timing
from optsched.final.adapter import operation_of
from optsched.machine import Machine
from optsched.program.assembly.steps import Step, recosted
from optsched.timing.cu.paths import SMALLEST_REQUEST
from optsched.timing.cu.program import Operation, Role, in_simd, in_wave
from optsched.timing.cu.setup import KILOBYTE, Figures
from optsched.timing.hazards import hazards

TimesArray = NDArray[np.float32]
DEEPEST = 48  # accesses that a limit can reach back over; a larger limit never binds
_NOTHING = Operation(Timing("none", 0, 0), Role.INTERNAL)


class WeightedScenario(NamedTuple):
    weight: float
    machine: Machine
    figures: Figures
    crowd: float = 1  # the waves that use its SIMD at the same moment
    lds_latency: float = 1  # multiplies that of each access
    packed: float = 0  # the cycles that a packed instruction waits for other waves' MFMAs


class Costs(NamedTuple):
    """Rows of times, by kind unless a comment says otherwise."""

    weights: TimesArray  # one row
    kinds: int
    issue: TimesArray
    gap: TimesArray  # by earlier kind * kinds + later kind
    hold: TimesArray  # of the unit behind its path's queue
    latency: TimesArray  # from the start of that hold
    busy: TimesArray  # the least time between its result and the one before
    # An access issues once the one so many places back has left the queue, and starts once another has finished.
    # Each limit has a path and a depth, and a row that is NEVER in the scenarios that do not have it.
    queues: Numbers
    queue_holds: TimesArray
    flights: Numbers
    flight_holds: TimesArray


def costs_of(examples: Sequence[Step | None], scenarios: Sequence[WeightedScenario], simds: float) -> Costs:
    """`simds` of the CU have a wave."""
    scenarios = [*scenarios, *[scenarios[0]._replace(weight=0)] * (SCENARIOS - len(scenarios))]
    kinds = {machine: _Kinds(examples, machine) for machine in dict.fromkeys(each.machine for each in scenarios)}
    issues, gaps, paths, queues, flights = [], [], [], [], []
    for scenario in scenarios:
        on, figures, sharers = kinds[scenario.machine], scenario.figures, simds * scenario.crowd
        bus = on.bus * figures.lds_bus * sharers / (SIMDS // 2)
        issues.append(on.issue + on.is_packed * scenario.packed)
        gaps.append(np.maximum(np.maximum(on.own_gaps, on.simd_gaps * scenario.crowd), bus).ravel())
        paths.append([_on_path(each, scenario, sharers) for each in on.operations])
        queues.append({LDS: figures.lds_queue / sharers, MEMORY: figures.memory_queue / sharers})
        flights.append({MEMORY: figures.bytes_in_flight / sharers / on.largest_request or DEEPEST})
    hold, latency, busy = (_rows(each) for each in np.array(paths).transpose(2, 0, 1))
    weights = _rows([[each.weight] for each in scenarios])
    return Costs(
        weights, len(examples), _rows(issues), _rows(gaps), hold, latency, busy, *_limits(queues), *_limits(flights)
    )


class _Kinds:
    """What the kinds cost on one machine, whatever its figures."""

    def __init__(self, examples: Sequence[Step | None], machine: Machine) -> None:
        self.operations = [operation_of(recosted(each, machine), machine) if each else _NOTHING for each in examples]
        timings = [structs.replace(each.timing, issue=each.timing.issue + each.extra) for each in self.operations]
        is_lds = np.array([each.role == Role.LDS for each in self.operations])
        self.issue = np.array([each.issue for each in timings])
        self.is_packed = np.array([each.slot == "packed" for each in timings])
        self.own_gaps = _gaps([in_wave(each) for each in timings])
        self.simd_gaps = _gaps([in_simd(each.timing, each.role) for each in self.operations])
        self.bus = np.outer(is_lds * self.issue, is_lds)
        self.largest_request = max(SMALLEST_REQUEST, *(each.size for each in self.operations))


def _gaps(timings: Sequence[Timing]) -> NDArray[np.int64]:
    table = hazards(timings)
    return table.gap[np.ix_(table.kind, table.kind)]


def _on_path(operation: Operation, scenario: WeightedScenario, sharers: float) -> tuple[float, float, float]:
    """Its hold, latency and busy time. A barrier waits for the wave that is served last, so that is the one timed."""
    figures, timing, role, kilobytes = scenario.figures, operation.timing, operation.role, operation.size / KILOBYTE
    if role == Role.LDS:
        hold = timing.units.get("lds", 0) * figures.lds_share
        return hold * sharers, timing.latency * scenario.lds_latency + hold * (sharers - 1), 0
    if role < Role.CACHED:
        return 0, timing.latency * scenario.lds_latency, 0
    hold = timing.units.get("vmem", 0) * figures.memory_share
    if role == Role.SCRATCH:
        return hold * sharers, figures.scratch_latency + timing.latency + hold * (sharers - 1), 0
    hold, streams = max(hold, kilobytes * figures.address_cycles), role == Role.STREAMING
    busy = kilobytes * (figures.streaming_cycles if streams else figures.cached_cycles) * sharers
    idle = (figures.streaming_latency if streams else figures.cached_latency) + hold * (sharers - 1)
    return hold * sharers, max(idle, busy + figures.return_latency) + timing.latency, busy


def _limits(wanted: Sequence[dict[int, float]]) -> tuple[Numbers, TimesArray]:
    """From each scenario's depth for each path."""
    depths = [{path: max(round(depth), 1) for path, depth in each.items()} for each in wanted]
    limits = sorted(
        {(path, each[path]) for each in depths for path in range(PATHS) if each.get(path, DEEPEST) < DEEPEST}
    )
    holds = [[0 if each.get(path) == depth else NEVER for path, depth in limits] for each in depths]
    return np.array(limits, np.int32).reshape(-1, 2), _rows(holds)


def _rows(by_scenario: object) -> TimesArray:
    return np.array(np.array(by_scenario, np.float32).T, order="C")
