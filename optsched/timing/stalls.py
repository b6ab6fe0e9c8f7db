"""Gives each empty cycle of a schedule one cause, so that issue cycles and stalls add up to its length."""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import groupby, product, takewhile
from typing import NamedTuple

from msgspec import Struct, structs

from optsched.core.region import MAX_WINDOW_STAGES, CarriedEdge, Region
from optsched.core.schedule import Schedule
from optsched.timing.causes import NUMBER, ORDER_CAUSES, QUEUE_CAUSES, Cause
from optsched.timing.hazards import queue_room, refusals
from optsched.timing.issue import State, join_queues
from optsched.timing.order import queue_table

StallKind = tuple[Cause, str]  # with the opcode that is waited for
_LOOK_AHEAD = 512  # instructions


class Stall(Struct, frozen=True):
    """Consecutive empty cycles with one cause."""

    start: int  # in a loop, what holds up the first instruction comes last, after the branch
    cycles: int
    waiting: int | None  # the instruction held up, which need not be the next; None while units drain at the end
    cause: Cause
    blocker: int | None  # the instruction that holds the unit, opened the window or is waited for
    detail: str = ""  # the unit, the refused slot class, or the kind of edge
    carried: bool = False  # the blocker is in an earlier iteration


class _Block(NamedTuple):
    waiting: int
    cause: Cause
    blocker: int | None
    detail: str
    carried: bool


@dataclass(frozen=True)
class _Cycles:
    """The cycles at some distances from a first, given as bits."""

    first: int
    distances: int

    def __contains__(self, cycle: object) -> bool:
        return isinstance(cycle, int) and cycle >= self.first and bool(self.distances >> cycle - self.first & 1)


def find_stalls(region: Region, schedule: Schedule) -> list[Stall]:
    """The stalls of one pass, or of one iteration in steady state, in order."""
    walk = _Walk(region, schedule)
    stalls: list[Stall] = []
    for place, index in enumerate(schedule.order):
        if walk.port_free < schedule.issue[index]:
            stalls += walk.stalls_before(place)
        walk.issue(place)
    if region.loop is None and walk.port_free < schedule.cycles:
        unit, (_, place) = max(walk.holds.items(), key=lambda hold: hold[1])
        drain = schedule.cycles - walk.port_free
        stalls.append(Stall(walk.port_free, drain, None, "unit busy", schedule.order[place], unit))
    if region.loop and stalls:
        first = min(schedule.issue)
        head = [structs.replace(each, start=each.start + schedule.cycles) for each in stalls if each.start < first]
        return stalls[len(head) :] + head
    return stalls


def cycles_by_cause(region: Region, stalls: list[Stall]) -> dict[str, int]:
    """Where every cycle goes."""
    lost: Counter[Cause] = Counter()
    for stall in stalls:
        lost[stall.cause] += stall.cycles
    issuing = sum(timing.issue for timing in region.timings) + (region.loop.branch if region.loop else 0)
    causes = [cause for cause in ORDER_CAUSES if region.queues or cause not in QUEUE_CAUSES]
    return {"issuing": issuing} | {cause: lost[cause] for cause in causes}


def stall_kind(region: Region, stall: Stall) -> StallKind:
    return stall.cause, "" if stall.blocker is None else region.instructions[stall.blocker].op


def extra_stalls(region: Region, stalls: list[Stall], better: list[Stall]) -> list[tuple[StallKind, int]]:
    """The kinds of stall on which one schedule spends more cycles than a better one, the costliest first."""
    extra: Counter[StallKind] = Counter()
    for sign, own in ((1, stalls), (-1, better)):
        for stall in own:
            extra[stall_kind(region, stall)] += sign * stall.cycles
    return (+extra).most_common()


class _Queues:
    """The queues in one pass, or in an iteration in steady state."""

    def __init__(self, region: Region, schedule: Schedule) -> None:
        self.delay: dict[int, int] = {}  # by instruction, from its issue until it is served
        self.free_after: dict[tuple[int, str], int] = {}  # by place and unit
        # By instruction: each unit, when its queue has room, and the place of the instruction that then leaves it.
        self.room: defaultdict[int, list[tuple[str, int, int]]] = defaultdict(list)
        users = [(place, i) for place, i in enumerate(schedule.order) if region.timings[i].queued]
        table, laps = queue_table(region, region.timings), range(-2 if region.loop else 0, 1)
        rings = [[-1e9] * (queue.depth + 1) for queue in region.queues.values()]
        state = State([], [], rings, [0] * len(rings), [-(10**9)] * len(rings))
        places: defaultdict[str, list[int]] = defaultdict(list)
        for lap, (place, i) in product(laps, users):
            used = [(number, unit) for number, unit in enumerate(region.queues) if unit in region.timings[i].queued]
            for number, unit in used:
                if lap == 0 and len(places[unit]) >= (depth := region.queues[unit].depth):
                    room = int(queue_room(rings[number], state.entered[number], depth))
                    self.room[i].append((unit, room, places[unit][-depth]))
                places[unit].append(place + lap * region.size)
            cycle = schedule.issue[i] + lap * schedule.cycles
            self.delay[i] = join_queues(table, state, i, cycle) - cycle
            self.free_after |= {(place, unit): state.served[number] for number, unit in used}


class _Walk:
    """The machine as a schedule runs. A place counts along the order, and is below 0 in earlier iterations."""

    def __init__(self, region: Region, schedule: Schedule) -> None:
        self.region, self.schedule = region, schedule
        self.place_of = {index: place for place, index in enumerate(schedule.order)}
        self.edges_into = [[CarriedEdge(*edge, 0) for edge in edges] for edges in region.edges_into]
        self.holds: dict[str, tuple[int, int]] = {}  # unit -> (the cycle it is free from, its holder's place)
        self.windows: deque[int] = deque(maxlen=MAX_WINDOW_STAGES)
        distinct = {id(timing): timing for timing in region.timings}.values()
        self.longest_window = max((len(stages) for each in distinct for stages in each.window.values()), default=0)
        self.port_free = 0
        self.queues = _Queues(region, schedule)
        if region.loop and region.size:
            for edge in region.loop.carried:
                self.edges_into[edge.after].append(edge)
            first = -region.size * (1 + self.longest_window // max(schedule.cycles, 1))
            self.port_free = self._at(first)[1]
            for place in range(first, 0):
                self.issue(place)
            self.port_free += region.loop.branch

    def issue(self, place: int) -> None:
        index, cycle = self._at(place)
        timing = self.region.timings[index]
        self.port_free = max(self.port_free, cycle + timing.issue)
        self.holds |= {unit: (cycle + hold, place) for unit, hold in timing.units.items() if hold}
        self.holds |= {unit: (self.queues.free_after[place, unit], place) for unit in timing.queued if place >= 0}
        if timing.window:
            self.windows.append(place)

    def stalls_before(self, place: int) -> Iterator[Stall]:
        _, cycle = self._at(place)
        blocks = sorted(self._blocks(place, place), key=lambda each: NUMBER[each[0].cause])
        causes = [
            next((block for block, cycles in blocks if empty in cycles), None) for empty in range(self.port_free, cycle)
        ]
        start = self.port_free
        for block, run in groupby(causes):
            cycles = len(list(run))
            yield Stall(start, cycles, *(block or self._later_block(place)))
            start += cycles

    def _later_block(self, place: int) -> _Block:
        """Why it gains nothing to issue early an instruction that is ready: a later one would wait in its place."""
        end = place + self.region.size if self.region.loop else self.region.size
        for later in range(place + 1, min(end, place + _LOOK_AHEAD)):
            for block, cycles in self._blocks(later, place):
                if self._at(later)[1] - 1 in cycles:
                    return block
        return _Block(self._at(place)[0], "left idle", None, "", False)

    def _blocks(self, place: int, issued: int) -> Iterator[tuple[_Block, Container[int]]]:
        """What the places before `issued` forbid the instruction at `place`, with the cycles forbidden."""
        index, _ = self._at(place)
        timing = self.region.timings[index]

        def block(cause: Cause, by: int, detail: str) -> _Block:
            return _Block(index, cause, self._at(by)[0], detail, by // self.region.size < place // self.region.size)

        holders = [self.holds[unit][1] for unit in timing.units if unit in self.holds]
        too_old = self.port_free - self.longest_window
        recent = takewhile(lambda each: self._at(each)[1] > too_old, reversed(self.windows))
        for earlier in dict.fromkeys([*holders, *recent]):
            other, cycle = self._at(earlier)
            for cause, detail, distances in refusals(self.region.timings[other], timing):
                if cause != "issuing" and cycle + distances.bit_length() > self.port_free:
                    yield block(cause, earlier, detail), _Cycles(cycle, distances)
        arrivals = []
        for edge in self.edges_into[index]:
            source = self.place_of[edge.before] + (place // self.region.size - edge.distance) * self.region.size
            delay = (
                self.queues.delay[edge.before] if self.region.timings[edge.before].is_awaited_by(edge.latency) else 0
            )
            if source < issued and (ready := self._at(source)[1] + delay + edge.latency) > self.port_free:
                arrivals.append((ready, source, edge.kind))
        for ready, source, kind in sorted(arrivals, reverse=True):
            yield block("operand latency" if kind == "data" else "wait", source, kind), range(self.port_free, ready)
        for unit, room, ahead in self.queues.room[index]:
            lap = place // self.region.size
            if (source := lap * self.region.size + ahead) < issued:
                cause = QUEUE_CAUSES[unit != "lds"]
                yield block(cause, source, unit), range(self.port_free, room + lap * self.schedule.cycles)

    def _at(self, place: int) -> tuple[int, int]:
        """The instruction at a place, and its cycle."""
        iteration, within = divmod(place, self.region.size)
        index = self.schedule.order[within]
        return index, self.schedule.issue[index] + iteration * self.schedule.cycles
