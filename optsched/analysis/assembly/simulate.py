"""Times assembly as written: one wave, in order, with its own waits and nops and with queues in front of memory."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from optsched.analysis.assembly.steady import settled
from optsched.formats.assembly.body import Body
from optsched.formats.assembly.steps import Step
from optsched.machine import Machine

VALU_SPACING, TAKEN_BRANCH = "VALU to memory spacing", "taken branch"
_UNIT_CAUSES = {"xdl": "matrix unit busy", "lds": "LDS queue full", "vmem": "memory queue full"}
_WAIT_CAUSES = {"lds": "waiting for LDS", "scalar": "waiting for scalar loads"}
_ISSUE_CAUSES = {"wait": "waits and hints", "hint": "waits and hints", "nop": "s_nop", "barrier": "barriers"}
NEVER = -(1 << 60)

Spent = dict[str, float]  # an instruction's cycles, by cause


class _Input(NamedTuple):
    """The instruction issues no sooner than `latency` after an earlier one started."""

    step: int
    distance: int
    latency: int
    cause: str


def time_as_written(body: Body, machine: Machine, given: Mapping[int, int] | None = None) -> list[Spent]:
    """Each step's cycles in steady state, or in one pass.

    `given` holds measured cycles that some steps take at the least. With it, global memory itself costs nothing.
    """
    wave = _Wave(body, machine, given)
    if not body.loop:
        spent = wave.run()
        for unit, free in sorted(wave.free.items(), key=lambda each: each[1]):
            wave.stall(spent[-1], free, _UNIT_CAUSES.get(unit, unit))
        return spent
    period = settled(wave.iterations(), wave.history.maxlen or 1)
    if len(period) == 1:
        return period[0]
    means: list[Spent] = [{} for _ in body.steps]
    for iteration in period:
        for mean, each in zip(means, iteration, strict=True):
            mean.update({cause: mean.get(cause, 0) + cycles / len(period) for cause, cycles in each.items()})
    return means


def total(spent: list[Spent]) -> float:
    return sum(sum(each.values()) for each in spent)


class _Wave:
    def __init__(self, body: Body, machine: Machine, given: Mapping[int, int] | None) -> None:
        self.steps, self.given = body.steps, given
        self.inputs = _inputs(body, machine, free_memory=given is not None)
        farthest = max((each.distance for inputs in self.inputs for each in inputs), default=0)
        # When each step started, newest iteration first. A memory operation starts on leaving its queue.
        self.history = deque([[NEVER] * len(body.steps)] * (farthest + 1), farthest + 1)
        self.now, self.machine = 0, machine
        self.free: dict[str, int] = {}
        depths = {"lds": machine.tables.lds.queue, "vmem": machine.tables.memory.queue}
        self.queues = {unit: deque([NEVER] * depth, depth) for unit, depth in depths.items() if depth}
        # For each slot and cause: a cycle, and a bit for each cycle from then on at which a window refuses the slot.
        self.closed: dict[str, dict[str, tuple[int, int]]] = {}

    def iterations(self) -> Iterator[tuple[Hashable, list[Spent]]]:
        while True:
            spent, now = self.run(), self.now
            pending = (
                *self.history[0],
                *self.free.values(),
                *(each for queue in self.queues.values() for each in queue),
            )
            windows = (bits >> now - at for each in self.closed.values() for at, bits in each.values())
            yield (*(each - now if each > NEVER else each for each in pending), *windows), spent

    def run(self) -> list[Spent]:
        self.history.appendleft([NEVER] * len(self.steps))
        return [self._issue(index, step) for index, step in enumerate(self.steps)]

    def stall(self, spent: Spent, until: int, cause: str) -> None:
        if until > self.now:
            spent[cause] = spent.get(cause, 0) + until - self.now
            self.now = until

    def _issue(self, index: int, step: Step) -> Spent:
        timing, began = step.timing, self.now
        spent: Spent = {}
        units = {unit: hold for unit, hold in timing.units.items() if self.given is None or unit != "vmem"}
        self._pass_windows(spent, timing.slot)
        for earlier, distance, latency, cause in self.inputs[index]:
            self.stall(spent, self.history[distance][earlier] + latency, cause)
        for unit in units:
            room = self.queues[unit][0] if unit in self.queues else self.free.get(unit, 0)
            self.stall(spent, room, _UNIT_CAUSES.get(unit, unit))
        if self.given is not None and index in self.given:
            idle = int(spent.get(VALU_SPACING, 0))
            self.stall(spent, began + idle + self.given[index] - timing.issue, "measured wait")
        self._pass_windows(spent, timing.slot)

        start = max([self.now, *(self.free.get(unit, 0) for unit in units)])
        self.history[0][index] = start
        for unit, hold in units.items():
            self.free[unit] = start + self.machine.sustained_hold(unit, hold)
            if unit in self.queues:
                self.queues[unit].append(start)
        for slot, stages in timing.window.items():
            cause = VALU_SPACING if slot in ("ds", "vmem") and step.opcode.is_valu else "window closed"
            at, bits = self.closed.setdefault(slot, {}).get(cause, (0, 0))
            refused = ~int(stages[::-1], 2) & (1 << len(stages)) - 1
            self.closed[slot][cause] = self.now, bits >> self.now - at | refused
        self.stall(spent, self.now + step.opcode.timing.issue, _ISSUE_CAUSES.get(step.opcode.kind, "issue"))
        self.stall(spent, self.now + timing.issue - step.opcode.timing.issue, TAKEN_BRANCH)
        return spent

    def _pass_windows(self, spent: Spent, slot: str) -> None:
        windows = self.closed.get(slot, {})
        while causes := [cause for cause, (at, bits) in windows.items() if bits >> self.now - at & 1]:
            self.stall(spent, self.now + 1, min(causes))


def _inputs(body: Body, machine: Machine, free_memory: bool) -> list[list[_Input]]:
    """The hardware waits for ALU results by itself, and for memory only where a wait says so."""
    steps = body.steps
    found: list[set[_Input]] = [set() for _ in steps]
    for before, after, kind, via, distance in body.links:
        producer = steps[before].opcode
        if kind == "data" and "memory" not in producer.tags and producer.kind != "smem":
            latency = machine.interlock(producer, steps[after].opcode, via)
            if latency > producer.timing.issue:
                found[after].add(_Input(before, distance, latency, "dependence"))
    for wait, retired in body.retired.items():
        for index, distance in retired:
            opcode = steps[index].opcode
            if not (free_memory and "vmem" in opcode.tags):
                cause = _WAIT_CAUSES.get("lds" if opcode.timing.slot == "ds" else opcode.space, "waiting for memory")
                # What follows the wait issues as the result arrives.
                found[wait].add(_Input(index, distance, opcode.timing.latency - steps[wait].timing.issue, cause))
    return [sorted(each, key=lambda one: (one.cause, one)) for each in found]
