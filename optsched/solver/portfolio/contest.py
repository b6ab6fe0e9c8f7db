"""Shares the time for finding schedules between the best order and new ones, by successive halving.

A new order is some percent worse than one that has been improved for seconds, so the two cannot be compared. Orders
are compared only after equal effort. The best third of each round go on to the next, which takes three times as long.
"""

from collections import defaultdict
from dataclasses import dataclass

from optsched.solver.portfolio.improvement import Improver
from optsched.solver.portfolio.race import INFINITE, Incumbent, Steps
from optsched.timing.hazards import Ints

FIRST_ROUND = 2e-4  # seconds for each instruction
ODDS = 3
PATIENCE = 0.8  # the best order may go without a gain for this share of the time that the rounds have had


@dataclass(eq=False)
class _Entry:
    order: Ints
    value: int
    has_gone_on: bool = False


class Contest:
    """Several threads may take its steps at once."""

    def __init__(self, incumbent: Incumbent, improver: Improver) -> None:
        self._incumbent, self._improver, self._clock = incumbent, improver, incumbent.clock
        self._first_round = FIRST_ROUND * len(incumbent.best)
        self._rounds: defaultdict[int, list[_Entry]] = defaultdict(list)
        self._leader = _Entry(incumbent.best, INFINITE)
        self._in_rounds = self._without_gain = 0.0  # seconds

    def steps(self, *, leads: bool) -> Steps:
        """The one that leads makes the first orders."""
        if leads:
            yield from self._improver.first_orders()
        rounds = self._play()
        while True:
            began = self._clock.spent
            if self._incumbent.value < self._leader.value:
                order = self._incumbent.best
                if (value := self._incumbent.measure(order)) < self._leader.value:
                    self._leader, self._without_gain = _Entry(order, value), 0.0
            if self._without_gain <= self._first_round + PATIENCE * self._in_rounds or not self._improver.makes_orders:
                has_gained = self._improve(self._leader, self._without_gain > self._first_round / 2)
                self._without_gain = 0.0 if has_gained else self._without_gain + self._clock.spent - began
            else:
                next(rounds)
                self._in_rounds += self._clock.spent - began
            yield

    def _play(self) -> Steps:
        while True:
            number, entry = self._next_entry()
            yield
            if entry is not None:
                yield from self._improve_for(entry, self._first_round * ODDS**number, thoroughly=number > 1)
                self._rounds[number].append(entry)

    def _next_entry(self) -> tuple[int, _Entry | None]:
        """One that has earned its next round, the later the round the better, or else a new one."""
        for number, entries in sorted(self._rounds.copy().items(), reverse=True):
            for entry in sorted(entries, key=lambda each: each.value)[: len(entries) // ODDS]:
                if not entry.has_gone_on:
                    entry.has_gone_on = True
                    return number + 1, _Entry(entry.order, entry.value)
        order = self._improver.new_order()
        if order is None or (value := self._incumbent.measure(order)) == INFINITE:
            return 0, None
        self._incumbent.accept(order, value)
        return 0, _Entry(order, value)

    def _improve_for(self, entry: _Entry, seconds: float, *, thoroughly: bool) -> Steps:
        while seconds > 0:
            began = self._clock.spent
            self._improve(entry, thoroughly)
            seconds -= self._clock.spent - began + 1e-3
            yield

    def _improve(self, entry: _Entry, thoroughly: bool) -> bool:
        """An equal order is taken too, so as to cross a plateau."""
        order, earlier = self._improver.improved(entry.order, thoroughly=thoroughly), entry.value
        if order is not None and (value := self._incumbent.measure(order)) <= entry.value:
            entry.order, entry.value = order, value
            self._incumbent.accept(order, value)
        return entry.value < earlier
