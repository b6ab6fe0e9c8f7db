"""Which operations each wait waits for. A wait leaves the newest N on its counter in flight."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optsched.core.code import MAX_IN_FLIGHT
from optsched.isa.counters import Counts


class Event(NamedTuple):
    """What the instruction at one position does to the counters. A bundle has an event for each member."""

    position: int
    raises: Sequence[str]
    waits: Counts


class Retired(NamedTuple):
    """An operation that a wait is the first to wait for."""

    operation: int  # a position, as is the next
    wait: int
    distance: int  # in iterations
    counter: str


def retirements(events: Sequence[Event], *, loop: bool) -> Iterator[Retired]:
    """In a loop, once they have stopped changing."""
    for counter in sorted({name for each in events for name in each.waits}):
        yield from (
            each for each in _run(events, counter, loop, deque()) if each.distance or each.operation != each.wait
        )


def in_flight(events: Sequence[Event], counter: str, position: int, *, loop: bool) -> list[int]:
    """The operations that no wait has covered once the instruction at `position` has issued, oldest first."""
    past = [each for each in events if each.position <= position]
    flying: deque[tuple[int, int]] = deque()
    list(_run([*events[len(past) :], *past] if loop else past, counter, loop, flying))
    return [operation for operation, _ in flying]


def _run(events: Sequence[Event], counter: str, loop: bool, flying: deque[tuple[int, int]]) -> Iterator[Retired]:
    """Leaves in `flying` the operations that are in flight at the end, each with its iteration."""
    own = [each for each in events if counter in each.raises or counter in each.waits]
    per_iteration = sum(counter in each.raises for each in own)
    deepest = max((each.waits[counter] for each in own if counter in each.waits), default=MAX_IN_FLIGHT)
    last = 1 + -(-deepest // per_iteration) if loop and per_iteration else 0
    for iteration in range(last + 1):
        for position, raises, waits in own:
            if counter in raises:
                flying.append((position, iteration))
            while len(flying) > waits.get(counter, len(flying)):
                operation, issued = flying.popleft()
                if iteration == last:
                    yield Retired(operation, position, last - issued, counter)
