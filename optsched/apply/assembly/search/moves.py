"""The annealer's moves. Each changes the order in place, within a window.

A move takes some instructions up or down with all that must go along, or splits or joins a packed instruction.
"""

import numpy as np

from optsched.apply.assembly.search.state import Search
from optsched.apply.assembly.search.tables import NONE, Numbers
from optsched.timing.jit import inner, outlined


@inner
def propose(search: Search, order: Numbers, first: int, end: int) -> tuple[int, int, int]:
    """Change the order. Returns the range of places that changed, and the first of two halves split or joined."""
    place = start_of_packed(search, first + int(np.random.random() * (end - first)))
    node, toggled, nodes = order[place], NONE, search.moves.nodes
    choice = np.random.random()
    if nodes[node].packed != NONE and choice < 0.4:
        other = search.assignment.place[node + 1]
        if search.track.acts_as[node] == node:
            return _join(search, order, place, other) if other < end else (place, place, NONE)
        toggled = node
        split_or_join(search, node)
        if choice < 0.15:
            return place, place + 2, toggled
    length = 1 if np.random.random() < 0.75 else np.random.randint(2, 7)
    distance = int((end - first) ** np.random.random())
    if np.random.random() < 0.5:
        start = place + (toggled != NONE)
        stop = max(min(start + length, end), start + 1)
        stop += stop < end and is_second_half(search, order[stop])
        target = min(stop + distance, end)
        low, high = _sink(search, order, start, stop, target + (target < end and is_second_half(search, order[target])))
    else:
        stop = place + 1 + (place + 1 < end and is_second_half(search, order[place + 1]))
        start = start_of_packed(search, max(stop - length, first))
        low, high = _hoist(search, order, start, stop, start_of_packed(search, max(start - distance, first)))
    if toggled != NONE:
        return min(low, place), max(high, place + 2), toggled
    return low, high, toggled


@inner
def start_of_packed(search: Search, place: int) -> int:
    """The place, or the one before if it lies within a packed instruction."""
    timed, track = search.timed, search.track
    return place - (place < timed.size and is_second_half(search, track.order[timed.laps_around * timed.size + place]))


@inner
def is_second_half(search: Search, node: int) -> bool:
    """Of two halves that are joined."""
    return bool(search.track.acts_as[node] == len(search.timed.rows) - 1)


@inner
def split_or_join(search: Search, first: int) -> None:
    acts_as, is_split = search.track.acts_as, search.track.acts_as[first] == first
    acts_as[first] = search.moves.nodes[first].packed if is_split else first
    acts_as[first + 1] = len(search.timed.rows) - 1 if is_split else first + 1


@inner
def _join(search: Search, order: Numbers, place: int, other: int) -> tuple[int, int, int]:
    """Bring two halves together, and what lies between them out of the way."""
    node = order[place]
    if np.random.random() < 0.5:
        _sink(search, order, place, place + 1, other)
    else:
        _hoist(search, order, other, other + 1, place + 1)
    for at in range(place, other):
        if order[at] == node and order[at + 1] == node + 1:
            split_or_join(search, node)
            return place, other + 1, node
    return place, other + 1, NONE


@outlined
def _sink(search: Search, order: Numbers, start: int, stop: int, target: int) -> tuple[int, int]:
    """Move the places from `start` to `stop` below all up to `target` that do not depend on them."""
    moves, stamps, dragged = search.moves, search.scratch.stamp, search.scratch.dragged
    stamps[-1] += 1
    count, filled, place = 0, start, start
    while place < target:
        after = place + 1 + (place + 1 < target and is_second_half(search, order[place + 1]))
        goes = place < stop
        for at in range(place, after):
            for edge in range(moves.nodes[order[at]].first_predecessor, moves.nodes[order[at]].last_predecessor):
                goes |= stamps[moves.predecessors[edge]] == stamps[-1]
        for at in range(place, after):
            if goes:
                dragged[count], stamps[order[at]], count = order[at], stamps[-1], count + 1
            else:
                order[filled], filled = order[at], filled + 1
        place = after
    for each in range(count):
        order[filled + each] = dragged[each]
    return start, target if filled > start else start


@outlined
def _hoist(search: Search, order: Numbers, start: int, stop: int, target: int) -> tuple[int, int]:
    """Move the places from `start` to `stop` above all from `target` on that they do not depend on."""
    moves, stamps, dragged = search.moves, search.scratch.stamp, search.scratch.dragged
    stamps[-1] += 1
    count, filled, after = 0, stop, stop
    while after > target:
        place = after - 1 - is_second_half(search, order[after - 1])
        goes = place >= start or stamps[order[place]] == stamps[-1] or stamps[order[after - 1]] == stamps[-1]
        for at in range(after - 1, place - 1, -1):
            node = order[at]
            if goes:
                dragged[count], count = node, count + 1
                for edge in range(moves.nodes[node].first_predecessor, moves.nodes[node].last_predecessor):
                    stamps[moves.predecessors[edge]] = stamps[-1]
            else:
                filled -= 1
                order[filled] = node
        after = place
    for each in range(count):
        order[filled - 1 - each] = dragged[each]
    return target if filled < stop else stop, stop
