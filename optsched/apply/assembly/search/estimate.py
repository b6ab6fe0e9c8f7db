"""Times an order on one wave, with the waits and nops that it would get, fast enough to be asked a million times.

Every rule says that one event is at least so long after another, so the time of a few laps of the loop is the longest
path through those events. `advance` finds the longest path up to each, and `tails.py` that from each to the end. A
change to a few instructions is then priced by timing only those, and adding the tails of what they lead to.

A place counts instructions from the start of the first lap. An event is a node's number plus its lap's first place.
"""

from typing import NamedTuple

import numpy as np

from optsched.apply.assembly.search.costs import DEEPEST, Costs, TimesArray
from optsched.apply.assembly.search.tables import LDS, NONE, PATHS, PORTS, Numbers, Records, Timed
from optsched.apply.assembly.search.times import NEVER, SCENARIOS, Times, everywhere, later, load, plus, store
from optsched.timing.cu.paths import Record
from optsched.timing.jit import inner, outlined

MOST_IN_FLIGHT = (14, 62)  # on each path: the largest count that a wait can have

_CURSOR = np.dtype(
    [
        ("place", np.int64),
        ("slots", np.int64),  # wait states so far
        ("last", np.int64, PORTS),  # the event that each port saw last
        ("next", np.int64, PATHS),  # the number that the next access will have
        ("finished", np.int64, PATHS),  # the newest access that a wait has covered
        ("scalar_load", np.int64),  # the event of one that no wait has covered
    ]
)
_EVENT = np.dtype(
    [
        ("kind", np.int32),
        ("slots", np.int32),  # up to its end
        ("access", np.int32),  # its number, or NONE
        ("waits", np.int32),  # the instructions before it, as is the next
        ("nops", np.int32),
        ("last", np.int32, PORTS),
        ("needs", np.int32, PATHS),  # the newest access that its wait is for
    ]
)


class Track(NamedTuple):
    """An order over all the laps, and its times. Each path numbers its accesses in a range of its own."""

    order: Numbers  # the node at each place
    acts_as: Numbers  # the row that each node is timed as
    cursors: Records  # where a timing starts from, and where it has got to
    now: TimesArray  # for each of those: when the wave can next issue
    events: Records
    issued: TimesArray  # by event, as are the next two
    tail: TimesArray
    result_tail: TimesArray  # from when it has finished
    event_of: Numbers  # by access, as are the rest
    started: TimesArray
    freed: TimesArray
    finished: TimesArray
    start_tail: TimesArray
    finish_tail: TimesArray


START, MOVING = 0, 1  # the cursors


def track_of(timed: Timed) -> Track:
    places = timed.size * (2 * timed.laps_around + 1)
    accesses = PATHS * (places + 2 * DEEPEST)

    def times(rows: int) -> TimesArray:
        return np.zeros((rows, SCENARIOS), np.float32)

    return Track(
        order=np.arange(places, dtype=np.int32) % np.int32(timed.size),
        acts_as=np.arange(timed.size, dtype=np.int32),
        cursors=np.zeros(2, _CURSOR),
        now=times(2),
        events=np.zeros(places, _EVENT),
        issued=times(places),
        tail=times(places),
        result_tail=times(places),
        event_of=np.zeros(accesses, np.int32),
        started=times(accesses),
        freed=times(accesses),
        finished=times(accesses),
        start_tail=times(accesses),
        finish_tail=times(accesses),
    )


@inner
def rewind(track: Track) -> None:
    """Put the start before the first lap, on an idle machine."""
    cursor = track.cursors[START]
    cursor.place, cursor.slots, cursor.scalar_load = 0, 0, NONE
    for port in range(PORTS):
        cursor.last[port] = NONE
    for path in range(PATHS):
        cursor.next[path] = path * len(track.event_of) // PATHS + DEEPEST
        cursor.finished[path] = cursor.next[path] - 1
    store(track.now, START, everywhere(0))


@outlined
def move_start(timed: Timed, costs: Costs, track: Track, end: int) -> None:
    advance(timed, costs, track, end)
    track.cursors[START] = track.cursors[MOVING]
    store(track.now, START, load(track.now, MOVING))


@inner
def advance(timed: Timed, costs: Costs, track: Track, end: int) -> None:
    """Time the places from the start up to `end`."""
    track.cursors[MOVING] = track.cursors[START]
    cursor, now = track.cursors[MOVING], load(track.now, START)
    lap = cursor.place // timed.size * timed.size
    for place in range(cursor.place, end):
        lap += timed.size * (place == lap + timed.size)
        node = track.order[place]
        row, event = timed.rows[track.acts_as[node]], track.events[lap + node]
        event.kind, event.access, event.waits, event.nops = row.kind, NONE, 0, 0
        if row.first_awaited < row.last_awaited:
            now = _after_wait(timed, costs, track, row, lap + node, now)
        now = _after_delays(timed, track, row, event, lap, now)
        for port in range(PORTS):
            earlier = event.last[port] = cursor.last[port]
            if earlier != NONE:
                gap = load(costs.gap, track.events[earlier].kind * costs.kinds + row.kind)
                now = later(now, plus(load(track.issued, earlier), gap))
        if row.path != NONE:
            now = _access(costs, track, row, lap + node, now)
        if row.port != NONE:
            cursor.last[row.port] = lap + node
        if row.is_scalar_load:
            cursor.scalar_load = lap + node
        store(track.issued, lap + node, now)
        now = plus(now, load(costs.issue, row.kind))
        cursor.slots = event.slots = cursor.slots + event.waits + event.nops + row.slots
    cursor.place = end
    store(track.now, MOVING, now)


@inner
def _after_wait(timed: Timed, costs: Costs, track: Track, row: Record, number: int, now: Times) -> Times:
    """A wait takes a slot, unless an earlier one has covered all that is needed."""
    cursor, event, lap = track.cursors[MOVING], track.events[number], number // timed.size * timed.size
    for path in range(PATHS):
        event.needs[path] = cursor.finished[path]
    drains = False
    for edge in range(row.first_awaited, row.last_awaited):
        source = lap + timed.awaited[edge]
        if source >= 0:
            access = track.events[source].access
            path = int(access >= len(track.event_of) // PATHS)
            event.needs[path] = max(event.needs[path], access)
            drains |= access == NONE
    # A scalar load may finish out of turn, so beside one only a count of 0 says anything.
    if cursor.scalar_load != NONE and (drains or event.needs[LDS] > cursor.finished[LDS]):
        latency = load(costs.latency, track.events[cursor.scalar_load].kind)
        ready = plus(load(track.issued, cursor.scalar_load), latency)
        event.needs[LDS], event.waits, cursor.scalar_load = cursor.next[LDS] - 1, 1, NONE
    else:
        ready = now
    for path in range(PATHS):
        if event.needs[path] > cursor.finished[path]:
            needed = max(event.needs[path], cursor.next[path] - 1 - MOST_IN_FLIGHT[path])
            cursor.finished[path] = event.needs[path] = needed
            ready, event.waits = later(ready, load(track.finished, needed)), 1
    return later(plus(now, everywhere(event.waits)), ready)


@inner
def _after_delays(timed: Timed, track: Track, row: Record, event: Record, lap: int, now: Times) -> Times:
    ready, slots = now, track.cursors[MOVING].slots + event.waits
    for edge in range(row.first_delay, row.last_delay):
        delay = timed.delays[edge]
        source = lap + delay.source
        if source >= 0:
            node = delay.source + timed.size * (delay.source < 0)
            states = delay.states if track.acts_as[node] == node else delay.states_if_packed
            event.nops = max(event.nops, track.events[source].slots + states - slots)
            if delay.latency:
                ready = later(ready, plus(load(track.issued, source), everywhere(delay.latency)))
    return later(plus(now, everywhere(event.nops)), ready) if event.nops else ready


@inner
def _access(costs: Costs, track: Track, row: Record, number: int, now: Times) -> Times:
    """Returns when it issues."""
    cursor = track.cursors[MOVING]
    access = track.events[number].access = cursor.next[row.path]
    cursor.next[row.path], track.event_of[access] = access + 1, number
    for limit in range(len(costs.queues)):
        if costs.queues[limit, 0] == row.path:
            now = later(now, plus(load(track.started, access - costs.queues[limit, 1]), load(costs.queue_holds, limit)))
    start = later(now, load(track.freed, access - 1))
    for limit in range(len(costs.flights)):
        if costs.flights[limit, 0] == row.path:
            room = plus(load(track.finished, access - costs.flights[limit, 1]), load(costs.flight_holds, limit))
            start = later(start, room)
    in_turn = plus(load(track.finished, access - 1), load(costs.busy, row.kind))
    store(track.started, access, start)
    store(track.freed, access, plus(start, load(costs.hold, row.kind)))
    store(track.finished, access, later(plus(start, load(costs.latency, row.kind)), in_turn))
    return now


@inner
def longest_through(timed: Timed, track: Track, first: int, end: int) -> Times:
    """The longest path through the instructions at these places, which have just been timed."""
    longest = everywhere(NEVER)
    for place in range(first, end):
        event = place // timed.size * timed.size + track.order[place]
        longest = later(longest, plus(load(track.issued, event), load(track.tail, event)))
    return longest


@inner
def longest_in_flight(costs: Costs, track: Track) -> Times:
    """The longest path that passes the moving cursor by way of an access."""
    cursor, longest = track.cursors[MOVING], everywhere(NEVER)
    for path in range(PATHS):
        following = cursor.next[path]
        for access in range(max(cursor.finished[path] + 1, following - DEEPEST), following):
            result_tail = load(track.result_tail, track.event_of[access])
            longest = later(longest, plus(load(track.finished, access), result_tail))
        busy = load(costs.busy, track.events[track.event_of[following]].kind)
        longest = later(longest, plus(load(track.freed, following - 1), load(track.start_tail, following)))
        longest = later(
            longest, plus(plus(load(track.finished, following - 1), busy), load(track.finish_tail, following))
        )
    for limit in range(len(costs.queues)):
        following, depth = cursor.next[costs.queues[limit, 0]], costs.queues[limit, 1]
        for access in range(following, following + depth):
            if track.event_of[access] != NONE:
                room = plus(load(track.started, access - depth), load(costs.queue_holds, limit))
                longest = later(longest, plus(room, load(track.tail, track.event_of[access])))
    for limit in range(len(costs.flights)):
        following, depth = cursor.next[costs.flights[limit, 0]], costs.flights[limit, 1]
        for access in range(following, following + depth):
            room = plus(load(track.finished, access - depth), load(costs.flight_holds, limit))
            longest = later(longest, plus(room, load(track.start_tail, access)))
    return longest
