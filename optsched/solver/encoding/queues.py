"""The queues of a region as variables: who has each turn, and when its unit starts on it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

from ortools.sat.python.cp_model import IntVar, LinearExpr

from optsched.core.region import CarriedEdge, Loop
from optsched.solver.encoding.variables import LONGEST, Variables


class Wait(NamedTuple):
    """`waiter`, so many iterations later, is no earlier than `ready`."""

    ready: LinearExpr | int
    waiter: LinearExpr | int
    laps: int


class Pace(NamedTuple):
    """When each turn begins, if each takes its hold after the one before."""

    from_idle: list[IntVar]
    pushed: list[IntVar]  # in the next iteration, if this one's work ran on into it without a break
    end: LinearExpr  # of the last turn, from idle


class Turns:
    """The instructions of one queue, in the order of their issue. Every variable is a function of that schedule."""

    def __init__(self, m: Variables, unit: str) -> None:
        self._m, self._queue = m, m.region.queues[unit]
        self._hold = {i: timing.queued[unit] for i, timing in enumerate(m.region.timings) if unit in timing.queued}
        users, holds, last = list(self._hold), list(self._hold.values()), len(self._hold) - 1
        self._turn = {i: m.cp.new_int_var(0, last, f"turn of {i} on {unit}") for i in users}
        for i, turn in self._turn.items():
            m.cp.add(turn == sum(m.before(other, i) for other in users))
        whose = [m.cp.new_int_var(0, last, f"whose turn {turn} is on {unit}") for turn in range(len(users))]
        m.cp.add_inverse(list(self._turn.values()), whose)
        self._issues = [self._element(each, [m.start[i] for i in users]) for each in whose]
        self._holds: list[LinearExpr | int] = [
            holds[0] if len(set(holds)) == 1 else self._element(each, holds) for each in whose
        ]
        self._served = self._pace(1)
        self._leaving = self._served if self._queue.sharers == 1 else self._pace(self._queue.sharers)
        self._from_idle = {i: self._element(turn, self._served.from_idle) for i, turn in self._turn.items()}
        self._pushed = {i: self._element(turn, self._served.pushed) for i, turn in self._turn.items() if m.region.loop}
        self._add_redundant()

    @property
    def end(self) -> LinearExpr:
        """When the unit is free, after one pass."""
        return self._served.end

    def waits(self) -> Iterator[Wait]:
        """For results and for room. In steady state, a turn begins at the later of `from_idle` and `pushed`."""
        m, depth, count = self._m, self._queue.depth, len(self._hold)
        edges = (*(CarriedEdge(*each, 0) for each in m.rules.edges), *(m.rules.loop or Loop()).carried)
        for before, after, _, latency, laps in edges:
            if before in self._hold and m.region.timings[before].is_awaited_by(latency):
                yield Wait(self._from_idle[before] + latency, m.start[after], laps)
                if m.region.loop:
                    yield Wait(self._pushed[before] + latency, m.start[after], laps + 1)
        for turn, issue in enumerate(self._issues if count > depth else ()):
            laps = int(turn < depth)  # then the one whose room it takes is of the last iteration
            if m.region.loop or not laps:
                yield Wait(self._leaving.from_idle[turn - depth], issue, laps)
            if m.region.loop:
                yield Wait(self._leaving.pushed[turn - depth], issue, laps + 1)
        if m.region.loop:
            yield Wait(self._queue.sharers * sum(self._hold.values()), 0, 1)

    def _pace(self, slowness: int) -> Pace:
        from_idle = [self._issues[0]]
        for issue, hold in zip(self._issues[1:], self._holds, strict=False):
            from_idle.append(self._new_time())
            self._m.cp.add_max_equality(from_idle[-1], [issue, from_idle[-2] + slowness * hold])
        end = from_idle[-1] + slowness * self._holds[-1]
        pushed = [self._new_time() for _ in self._holds if self._m.region.loop]
        for start, work in zip(pushed, accumulate(self._holds, initial=0), strict=False):
            self._m.cp.add(start == end + slowness * work)
        return Pace(from_idle, pushed, end)

    def _add_redundant(self) -> None:
        """What CP-SAT would otherwise learn only once it has chosen the turns."""
        m, served = self._m, self._from_idle
        m.cp.add_no_overlap(m.interval(served[i], hold) for i, hold in self._hold.items())
        for i in served:
            m.cp.add(served[i] >= m.start[i])
        for a, b in combinations(served, 2):
            m.cp.add(served[b] >= served[a] + self._hold[a]).only_enforce_if(m.before(a, b))
            m.cp.add(served[a] >= served[b] + self._hold[b]).only_enforce_if(m.before(b, a))

    def _element(self, index: IntVar, options: Sequence[IntVar | int]) -> IntVar:
        chosen = self._new_time()
        self._m.cp.add_element(index, options, chosen)
        return chosen

    def _new_time(self) -> IntVar:
        """Not one of the model's times, which all end with the schedule: a queue drains on after that."""
        return self._m.cp.new_int_var(0, 2 * LONGEST, "")


def turns_of(m: Variables) -> list[Turns]:
    """One for each queue that an instruction uses."""
    return [Turns(m, unit) for unit in m.region.queues if any(unit in timing.queued for timing in m.region.timings)]
