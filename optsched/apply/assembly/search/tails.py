"""The backward half of the estimate: the longest path from each event to the end of the last lap."""

from optsched.apply.assembly.search.costs import DEEPEST, Costs, TimesArray
from optsched.apply.assembly.search.estimate import MOVING, Track
from optsched.apply.assembly.search.tables import NONE, PATHS, PORTS, Timed
from optsched.apply.assembly.search.times import NEVER, Times, everywhere, later, load, plus, store
from optsched.timing.cu.paths import Record
from optsched.timing.jit import inner, outlined


@outlined
def find_tails(timed: Timed, costs: Costs, track: Track) -> None:
    """From the edited lap on. Every place must have been timed."""
    for access in range(len(track.event_of)):
        store(track.start_tail, access, everywhere(NEVER))
        store(track.finish_tail, access, everywhere(NEVER))
    for path in range(PATHS):
        for access in range(DEEPEST):
            track.event_of[track.cursors[MOVING].next[path] + access] = NONE
    for number in range(len(track.order)):
        store(track.tail, number, everywhere(NEVER))
        store(track.result_tail, number, everywhere(NEVER))
    following = everywhere(0)  # from the end of an instruction's issue
    for place in range(len(track.order) - 1, timed.laps_around * timed.size - 1, -1):
        lap, node = place // timed.size * timed.size, track.order[place]
        row, event = timed.rows[track.acts_as[node]], track.events[lap + node]
        tail = later(load(track.tail, lap + node), plus(following, load(costs.issue, row.kind)))
        if row.path != NONE:
            tail = _tail_of_access(costs, track, row, event.access, tail)
        store(track.tail, lap + node, tail)
        _pass_tail_back(timed, costs, track, row, lap + node, tail)
        following = plus(tail, everywhere(event.waits + event.nops))


@inner
def _tail_of_access(costs: Costs, track: Track, row: Record, access: int, tail: Times) -> Times:
    finish = load(track.finish_tail, access)
    start = later(load(track.start_tail, access), plus(finish, load(costs.latency, row.kind)))
    start = later(start, plus(load(track.start_tail, access + 1), load(costs.hold, row.kind)))
    store(track.start_tail, access, start)
    tail = later(tail, start)
    _lengthen(track.finish_tail, access - 1, plus(finish, load(costs.busy, row.kind)))
    for limit in range(len(costs.flights)):
        if costs.flights[limit, 0] == row.path:
            _lengthen(track.finish_tail, access - costs.flights[limit, 1], plus(start, load(costs.flight_holds, limit)))
    for limit in range(len(costs.queues)):
        if costs.queues[limit, 0] == row.path:
            _lengthen(track.start_tail, access - costs.queues[limit, 1], plus(tail, load(costs.queue_holds, limit)))
    return tail


@inner
def _pass_tail_back(timed: Timed, costs: Costs, track: Track, row: Record, number: int, tail: Times) -> None:
    """To all that the event waited for."""
    event, lap = track.events[number], number // timed.size * timed.size
    for port in range(PORTS):
        earlier = event.last[port]
        if earlier != NONE:
            gap = load(costs.gap, track.events[earlier].kind * costs.kinds + row.kind)
            _lengthen(track.tail, earlier, plus(tail, gap))
    for edge in range(row.first_delay, row.last_delay):
        delay = timed.delays[edge]
        if delay.latency and lap + delay.source >= 0:
            _lengthen(track.tail, lap + delay.source, plus(tail, everywhere(delay.latency)))
    after_wait = plus(tail, everywhere(event.nops))
    for edge in range(row.first_awaited, row.last_awaited):
        source = lap + timed.awaited[edge]
        if source >= 0:
            _lengthen(track.result_tail, source, after_wait)
            if track.events[source].access == NONE:
                _lengthen(track.tail, source, plus(after_wait, load(costs.latency, track.events[source].kind)))
    for path in range(PATHS * event.waits):
        _lengthen(track.finish_tail, event.needs[path], after_wait)


@inner
def _lengthen(tails: TimesArray, row: int, tail: Times) -> None:
    store(tails, row, later(load(tails, row), tail))
