"""Simulated annealing on an order, one window of places at a time, in sweeps from the top of the loop to the bottom.

A move is priced by the estimate, and by the registers that it keeps live. When a window is done its registers are
assigned, and if they cannot be, it goes back to what it was.
"""

import math

import numpy as np

from optsched.apply.assembly.search.allocation import checkpoint, reassign
from optsched.apply.assembly.search.estimate import (
    advance,
    longest_in_flight,
    longest_through,
    move_start,
    rewind,
)
from optsched.apply.assembly.search.moves import propose, split_or_join, start_of_packed
from optsched.apply.assembly.search.state import ALL, VGPRS, Plan, Search
from optsched.apply.assembly.search.tables import MATRIX, MEMORY, NONE, Numbers
from optsched.apply.assembly.search.tails import find_tails
from optsched.apply.assembly.search.times import later, load, weighed
from optsched.timing.jit import inner, kernel, outlined

LOOKAHEAD = 20  # places: as far as a latency or a wait state reaches
REASSIGNING_STEPS = 40
OVER_THE_LIMIT = 4.0  # cycles, for each register at each place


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
        first, end = start_of_packed(search, max(reach - width, 0)), start_of_packed(search, min(reach, size))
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
            low, high, toggled = propose(search, order, first, end)
            if low == high:
                continue
            change = _side_costs(search, plan, order, low, high, toggled)
        allowed = cost - plan.temperature * math.log(1 - np.random.random()) - change
        work += high - low
        if change < OVER_THE_LIMIT / 2:
            advance(timed, search.costs, track, cut)
            work += cut - lap - first
            own, weights = longest_through(timed, track, min(lap + end, cut - 1), cut), load(search.costs.weights, 0)
            longest = later(own, longest_in_flight(search.costs, track))
            new = weighed(longest, weights) + plan.local * weighed(own, weights)
            if new <= allowed:
                cost = new
                _commit(search, order, low, high)
                continue
        for place in range(low, high):
            order[place] = scratch.before_move[place]
        if toggled != NONE:
            split_or_join(search, toggled)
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
    moves, spans, scratch, allowed = search.moves, search.registers.spans, search.scratch, search.registers.allowed
    stamps, ends, live = scratch.stamp, search.assignment.end, scratch.live
    stamps[-1] += 1
    count, vgprs, more, more_over = live[high - 1, ALL], live[high - 1, VGPRS], 0, 0
    for place in range(high - 1, low - 1, -1):
        limit = allowed.vgprs - int(scratch.margin[place])
        more += count - live[place, ALL]
        more_over += max(count - limit - allowed.agprs, vgprs - limit, 0)
        more_over -= max(live[place, ALL] - limit - allowed.agprs, live[place, VGPRS] - limit, 0)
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
    checkpoint(search.assignment)
    if reassign(search.registers, search.assignment, first, end, REASSIGNING_STEPS):
        for place in range(first, end):
            scratch.margin[place] = max(scratch.margin[place] - 0.1, 0)
        return
    for place in range(first, end):
        node = order[place] = scratch.before_window[place]
        search.track.acts_as[node] = scratch.acted_as[node]
        scratch.margin[place] += 1
    _commit(search, order, first, end)
