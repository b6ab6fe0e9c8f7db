"""One wave that issues in order, with queues in front of LDS and memory."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from optsched.core.assembly_timing import Queue
from optsched.core.region import Timing
from optsched.timing.steady import settled

VALU_SPACING, TAKEN_BRANCH = "VALU to memory spacing", "taken branch"
_UNIT_CAUSES = {"xdl": "matrix unit busy", "lds": "LDS queue full", "vmem": "memory queue full"}
_NEVER = -(1 << 60)

Spent = dict[str, float]  # an instruction's cycles, by cause


class Input(NamedTuple):
    """An instruction issues no sooner than `latency` after an earlier one started."""

    cause: str
    earlier: int
    distance: int  # in iterations
    latency: int


class Issue(NamedTuple):
    timing: Timing
    inputs: Sequence[Input] = ()
    cause: str = "issue"  # of its own cycles
    branch: int = 0  # more cycles, for a branch that is taken
    measured: int = 0  # it takes at least this long, besides its distance from a VALU instruction


def run_wave(program: Sequence[Issue], queues: Mapping[str, Queue], *, loop: bool) -> list[Spent]:
    """Each instruction's cycles in steady state, or in one pass from an idle machine."""
    wave = _Wave(program, queues)
    if not loop:
        spent = wave.run()
        for unit, free in sorted(wave.free.items(), key=lambda each: each[1]):
            wave.stall(spent[-1], free, _UNIT_CAUSES.get(unit, unit))
        return spent
    period = settled(wave.iterations(), len(wave.history))
    if len(period) == 1:
        return period[0]
    return [
        {cause: cycles / len(period) for cause, cycles in added(each).items()} for each in zip(*period, strict=True)
    ]


def added(spent: Sequence[Spent]) -> Spent:
    sums: Spent = {}
    for each in spent:
        for cause, cycles in each.items():
            sums[cause] = sums.get(cause, 0) + cycles
    return sums


def total(spent: Sequence[Spent]) -> float:
    return sum(added(spent).values())


class _Wave:
    def __init__(self, program: Sequence[Issue], queues: Mapping[str, Queue]) -> None:
        self.program, self.queues = program, queues
        farthest = max((each.distance for issue in program for each in issue.inputs), default=0)
        # When each instruction started, newest iteration first. A memory operation starts on leaving its queue.
        self.history = deque([[_NEVER] * len(program)] * (farthest + 1), farthest + 1)
        self.now = 0
        self.free: dict[str, int] = {}
        self.drained: dict[str, int] = {}
        self.queued = {unit: deque([_NEVER] * each.depth, each.depth) for unit, each in queues.items()}
        # For each slot and cause: a cycle, and a bit for each cycle from then on at which a window refuses the slot.
        self.closed: dict[str, dict[str, tuple[int, int]]] = {}

    def iterations(self) -> Iterator[tuple[Hashable, list[Spent]]]:
        while True:
            spent, now = self.run(), self.now
            times = (
                *self.history[0],
                *self.free.values(),
                *self.drained.values(),
                *(each for queue in self.queued.values() for each in queue),
            )
            windows = (bits >> now - at for each in self.closed.values() for at, bits in each.values())
            yield (*(each - now if each > _NEVER else each for each in times), *windows), spent

    def run(self) -> list[Spent]:
        self.history.appendleft([_NEVER] * len(self.program))
        return [self._issue(index, issue) for index, issue in enumerate(self.program)]

    def stall(self, spent: Spent, until: int, cause: str) -> None:
        if until > self.now:
            spent[cause] = spent.get(cause, 0) + until - self.now
            self.now = until

    def _issue(self, index: int, issue: Issue) -> Spent:
        timing, began = issue.timing, self.now
        spent: Spent = {}
        self._pass_windows(spent, timing.slot)
        for cause, earlier, distance, latency in issue.inputs:
            self.stall(spent, self.history[distance][earlier] + latency, cause)
        for unit in timing.units:
            room = self.queued[unit][0] if self.queued.get(unit) else self.drained.get(unit, self.free.get(unit, 0))
            self.stall(spent, room, _UNIT_CAUSES.get(unit, unit))
        if issue.measured:
            self.stall(spent, began + int(spent.get(VALU_SPACING, 0)) + issue.measured - timing.issue, "measured wait")
        if spent:
            self._pass_windows(spent, timing.slot)
        self._occupy(index, timing)
        self.stall(spent, self.now + timing.issue, issue.cause)
        self.stall(spent, self.now + issue.branch, TAKEN_BRANCH)
        return spent

    def _occupy(self, index: int, timing: Timing) -> None:
        start = self.now
        for unit in timing.units:
            start = max(start, self.free.get(unit, 0))
        self.history[0][index] = start
        for unit, hold in timing.units.items():
            self.free[unit] = start + hold
            if unit in self.queues:
                # Sharing slows the queue's drain but not the answer, since measured latencies include it already.
                leaves = max(start, self.drained.get(unit, 0))
                self.drained[unit] = leaves + hold * self.queues[unit].sharers
                self.queued[unit].append(leaves)
        for slot, stages in timing.window.items():
            cause = VALU_SPACING if slot in ("ds", "vmem") and timing.slot != "matrix" else "window closed"
            at, bits = self.closed.setdefault(slot, {}).get(cause, (0, 0))
            refused = ~int(stages[::-1] or "0", 2) & (1 << len(stages)) - 1
            self.closed[slot][cause] = self.now, bits >> self.now - at | refused

    def _pass_windows(self, spent: Spent, slot: str) -> None:
        windows = self.closed.get(slot)
        while windows and (causes := [cause for cause, (at, bits) in windows.items() if bits >> self.now - at & 1]):
            self.stall(spent, self.now + 1, min(causes))
