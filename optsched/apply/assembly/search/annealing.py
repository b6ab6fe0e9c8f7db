"""Simulated annealing on an order, one window of places at a time, in sweeps from the top of the loop to the bottom.

A move takes some instructions up or down with all that must go along, or splits or joins a packed instruction. It is
priced by the estimate, and by the registers that it keeps live. When a window is done its registers are assigned, and
if they cannot be, it goes back to what it was.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.apply.assembly.search.allocation import Assignment, keep, mend
from optsched.apply.assembly.search.costs import Costs
from optsched.apply.assembly.search.estimate import (
    Track,
    advance,
    find_tails,
    longest_in_flight,
    longest_through,
    move_start,
    rewind,
)
from optsched.apply.assembly.search.tables import MATRIX, MEMORY, NONE, Moves, Numbers, Registers, Timed
from optsched.apply.assembly.search.times import later, load, weighed
from optsched.apply.assembly.values import OUTSIDE
from optsched.timing.jit import inner, kernel, outlined

LOOKAHEAD = 20  # places: as far as a latency or a wait state reaches
MENDING_STEPS = 40
OVER_THE_LIMIT = 4.0  # cycles, for each register at each place
ALL, VGPRS = 0, 1  # the counts of live registers


class Plan(NamedTuple):
    """How to sweep. Prices are in cycles."""

    temperature: float = 1.0
    moves: float = 6.0  # for each place, in the narrowest window
    narrowest: int = 16
    widest: int = 160
    local: float = 0.2  # the price of a cycle on the wave's own path, even where a longer one hides it
    displacement: float = 0.0005  # of each place between an instruction and where it was written
    pressure: float = 0.0005  # of each live register at each place
    splitting: float = 0.02  # of each packed instruction that is split
    urgency: float = 0.0  # of each place before a global access


class Scratch(NamedTuple):
    live: Numbers  # [place, count]: after each place
    margin: NDArray[np.float64]  # at each place: the registers to leave spare, since they could not all be used
    stamp: Numbers  # by node, then by span; the last entry is the latest stamp
    before_move: Numbers  # the order, as is the next
    before_window: Numbers
    acted_as: Numbers  # before the window
    dragged: Numbers


class Search(NamedTuple):
    timed: Timed
    costs: Costs
    moves: Moves
    registers: Registers
    track: Track
    assignment: Assignment
    scratch: Scratch


def scratch_of(registers: Registers, assignment: Assignment) -> Scratch:
    def numbers(*shape: int) -> Numbers:
        return np.zeros(shape, np.int32)

    spans, size = registers.spans, len(assignment.place)
    changes, widths = numbers(size, 2), np.stack([spans["width"], spans["vgprs"]], axis=1)
    np.add.at(changes, np.where(spans["opener"] == OUTSIDE, 0, assignment.place[spans["opener"]]), widths)
    np.subtract.at(changes, assignment.end, widths)
    live, stamps = changes.cumsum(axis=0, dtype=np.int32), numbers(size + len(spans) + 1)
    return Scratch(live, np.zeros(size), stamps, numbers(size), numbers(size), numbers(size), numbers(size))


@kernel
def anneal(search: Search, plan: Plan, work: int, seed: int) -> int:
    """Sweep until so many instructions have been timed, and return how many were."""
    np.random.seed(seed)
    done = 0
    while done < work:
        width = int(plan.narrowest * (plan.widest / plan.narrowest) ** np.random.random())
        done += _sweep(search, plan, width)
    return done


@outlined
def _sweep(search: Search, plan: Plan, width: int) -> int:
    timed, costs, track = search.timed, search.costs, search.track
    size, lap = timed.size, timed.laps_around * timed.size
    rewind(track)
    move_start(timed, costs, track, len(track.order))
    find_tails(timed, costs, track)
    rewind(track)
    work, first, end = 3 * len(track.order), 0, 0
    reach = np.random.randint(width // 2, width + 1)
    while end < size:
        first, end = _whole(search, max(reach - width, 0)), _whole(search, min(reach, size))
        move_start(timed, costs, track, lap + first)
        work += _anneal_window(search, plan, first, end)
        reach += width // 2
    for place in range(len(track.order)):
        track.order[place] = track.order[lap + place % size]
    return work


@outlined
def _anneal_window(search: Search, plan: Plan, first: int, end: int) -> int:
    timed, track, scratch = search.timed, search.track, search.scratch
    lap = timed.laps_around * timed.size
    order, cut = track.order[lap : lap + timed.size], _cut(search, lap + first, lap + end)
    for place in range(first, end):
        scratch.before_window[place] = scratch.before_move[place] = order[place]
        scratch.acted_as[order[place]] = track.acts_as[order[place]]
    cost, work, low, high, toggled, change = math.inf, 0, first, first, NONE, 0.0
    for move in range(1 + int(plan.moves * plan.narrowest)):
        if move:  # the first only prices the window as it is
            low, high, toggled = _propose(search, order, first, end)
            if low == high:
                continue
            change = _side_costs(search, plan, order, low, high, toggled)
        allowed = cost - plan.temperature * math.log(1 - np.random.random()) - change
        work += high - low
        if change < OVER_THE_LIMIT / 2:
            advance(timed, search.costs, track, cut)
            work += cut - lap - first
            own, weights = longest_through(timed, track, min(lap + end, cut - 1), cut), load(search.costs.weights, 0)
            new = weighed(later(own, longest_in_flight(search.costs, track)), weights) + plan.local * weighed(
                own, weights
            )
            if new <= allowed:
                cost = new
                _commit(search, order, low, high)
                continue
        for place in range(low, high):
            order[place] = scratch.before_move[place]
        if toggled != NONE:
            _toggle(search, toggled)
    _assign(search, order, first, end)
    return work


@inner
def _cut(search: Search, first: int, end: int) -> int:
    """The place up to which a window is timed: past all that it can hold back by other ways than an access."""
    timed, track = search.timed, search.track
    cut, has_matrix = min(end + 3, len(track.order)), False
    for place in range(end, min(end + LOOKAHEAD, len(track.order))):
        row, lap = timed.rows[track.acts_as[track.order[place]]], place // timed.size * timed.size
        if row.port == MATRIX and not has_matrix:
            cut, has_matrix = max(cut, place + 1), True
        for edge in range(row.first_delay, row.last_delay):
            delay = timed.delays[edge]
            source = lap + delay.source
            if source >= 0:
                at = source // timed.size * timed.size + search.assignment.place[source % timed.size]
                if at < end and place - end < max(delay.latency, delay.states_if_packed):
                    cut = max(cut, place + 1)
    return cut


@inner
def _whole(search: Search, place: int) -> int:
    """The place, or the one before if it lies within a packed instruction."""
    timed, track = search.timed, search.track
    return place - (place < timed.size and _is_second(search, track.order[timed.laps_around * timed.size + place]))


@inner
def _is_second(search: Search, node: int) -> bool:
    """Of two halves that are joined."""
    return bool(search.track.acts_as[node] == len(search.timed.rows) - 1)


@inner
def _toggle(search: Search, first: int) -> None:
    acts_as, is_split = search.track.acts_as, search.track.acts_as[first] == first
    acts_as[first] = search.moves.nodes[first].packed if is_split else first
    acts_as[first + 1] = len(search.timed.rows) - 1 if is_split else first + 1


@inner
def _propose(search: Search, order: Numbers, first: int, end: int) -> tuple[int, int, int]:
    """Change the order. Returns the range of places that changed, and the first of two halves split or joined."""
    place = _whole(search, first + int(np.random.random() * (end - first)))
    node, toggled, nodes = order[place], NONE, search.moves.nodes
    choice = np.random.random()
    if nodes[node].packed != NONE and choice < 0.4:
        other = search.assignment.place[node + 1]
        if search.track.acts_as[node] == node:
            return _join(search, order, place, other) if other < end else (place, place, NONE)
        toggled = node
        _toggle(search, node)
        if choice < 0.15:
            return place, place + 2, toggled
    length = 1 if np.random.random() < 0.75 else np.random.randint(2, 7)
    distance = int((end - first) ** np.random.random())
    if np.random.random() < 0.5:
        start = place + (toggled != NONE)
        stop = max(min(start + length, end), start + 1)
        stop += stop < end and _is_second(search, order[stop])
        target = min(stop + distance, end)
        low, high = _sink(search, order, start, stop, target + (target < end and _is_second(search, order[target])))
    else:
        stop = place + 1 + (place + 1 < end and _is_second(search, order[place + 1]))
        start = _whole(search, max(stop - length, first))
        low, high = _hoist(search, order, start, stop, _whole(search, max(start - distance, first)))
    if toggled != NONE:
        return min(low, place), max(high, place + 2), toggled
    return low, high, toggled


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
            _toggle(search, node)
            return place, other + 1, node
    return place, other + 1, NONE


@outlined
def _sink(search: Search, order: Numbers, start: int, stop: int, target: int) -> tuple[int, int]:
    """Move the places from `start` to `stop` below all up to `target` that do not depend on them."""
    moves, stamps, dragged = search.moves, search.scratch.stamp, search.scratch.dragged
    stamps[-1] += 1
    count, filled, place = 0, start, start
    while place < target:
        after = place + 1 + (place + 1 < target and _is_second(search, order[place + 1]))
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
        place = after - 1 - _is_second(search, order[after - 1])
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


@inner
def _side_costs(search: Search, plan: Plan, order: Numbers, low: int, high: int, toggled: int) -> float:
    """What a move changes, other than time."""
    change = 0.0
    for place in range(low, high):
        node, was = order[place], search.scratch.before_move[place]
        change += plan.displacement * (abs(node - place) - abs(was - place))
        if search.timed.rows[node].path == MEMORY:
            change += plan.urgency * (place - search.assignment.place[node])
    if toggled != NONE:
        change += plan.splitting if search.track.acts_as[toggled] == toggled else -plan.splitting
    more, more_over = _count_live(search, order, low, high, False)
    return change + plan.pressure * more + OVER_THE_LIMIT * more_over


@inner
def _commit(search: Search, order: Numbers, low: int, high: int) -> None:
    for place in range(low, high):
        search.scratch.before_move[place], search.assignment.place[order[place]] = order[place], place
    _count_live(search, order, low, high, True)


@outlined
def _count_live(search: Search, order: Numbers, low: int, high: int, commit: bool) -> tuple[int, int]:
    """How many more registers these places now keep live, in all and over the limits."""
    moves, spans, scratch, room = search.moves, search.registers.spans, search.scratch, search.registers.room
    stamps, ends, live = scratch.stamp, search.assignment.end, scratch.live
    stamps[-1] += 1
    count, vgprs, more, more_over = live[high - 1, ALL], live[high - 1, VGPRS], 0, 0
    for place in range(high - 1, low - 1, -1):
        limit = room.vgprs - int(scratch.margin[place])
        more += count - live[place, ALL]
        more_over += max(count - limit - room.agprs, vgprs - limit, 0)
        more_over -= max(live[place, ALL] - limit - room.agprs, live[place, VGPRS] - limit, 0)
        if commit:
            live[place, ALL], live[place, VGPRS] = count, vgprs
        node = moves.nodes[order[place]]
        count, vgprs = count - node.opens, vgprs - node.opens_vgprs
        for edge in range(node.first_closed, node.last_closed):
            span = moves.closed[edge]
            if ends[span] < high and stamps[len(order) + span] != stamps[-1]:
                stamps[len(order) + span] = stamps[-1]
                count, vgprs = count + spans[span].width, vgprs + spans[span].vgprs
                if commit:
                    ends[span] = place
    return more, more_over


@outlined
def _assign(search: Search, order: Numbers, first: int, end: int) -> None:
    scratch = search.scratch
    keep(search.assignment)
    if mend(search.registers, search.assignment, first, end, MENDING_STEPS):
        for place in range(first, end):
            scratch.margin[place] = max(scratch.margin[place] - 0.1, 0)
        return
    for place in range(first, end):
        node = order[place] = scratch.before_window[place]
        search.track.acts_as[node] = scratch.acted_as[node]
        scratch.margin[place] += 1
    _commit(search, order, first, end)
