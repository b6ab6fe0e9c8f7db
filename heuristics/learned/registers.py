"""Counts registers during a pass, and keeps the pass from running into a limit later on.

A pass has a reference: an earlier order. An instruction may go ahead of its place there only if the rest of the
reference would still keep the targets. The reference's next instruction can always go, so a pass is never stuck.
"""

from typing import NamedTuple

import numpy as np

from heuristics.learned.ranges import Ranges
from heuristics.learned.rows import Row, Table, add_between, highest_between

PICKED = OPEN = -1
NEAR = 8  # registers; further under the target, a loose bound on the peak saves as much looking as an exact one


class Pressure(NamedTuple):
    """What changes during a pass. Places count in its direction."""

    live: Row  # by limit, as are the next two
    peak: Row  # of the reference; during a pass, no less than any number in `ahead` from the front on
    target: Row
    growth: Table  # [limit, instruction]: the change in live registers if it went next
    ahead: Table  # [limit, place in the reference]: those live there, if the rest follows the reference
    blocker: Table  # [limit, instruction]: the fullest place before its own, when that was last looked for
    place: Row  # by instruction: in the reference, or `PICKED`
    at_place: Row  # the reference
    opens: Row  # by range, as are the next two: the place at which it does, or `OPEN`
    closes: Row
    untouched: Row  # how many of its instructions are still to be picked


def idle_pressure(ranges: Ranges) -> Pressure:
    limits, size, count = len(ranges.most), len(ranges.early_clobber), len(ranges.width)
    return Pressure(
        live=[0] * limits,
        peak=[0] * limits,
        target=[0] * limits,
        growth=[[0] * size for _ in range(limits)],
        ahead=[np.zeros(size, np.int64) for _ in range(limits)],
        blocker=[[0] * size for _ in range(limits)],
        place=[0] * size,
        at_place=[0] * size,
        opens=[0] * count,
        closes=[0] * count,
        untouched=[0] * count,
    )


def follow(ranges: Ranges, pressure: Pressure, reference: Row, upward: bool) -> None:
    """Start a pass with this reference, which is given from the top, and find its peaks."""
    live, _, _, growth, _, blocker, place, at_place, opens, closes, untouched = pressure
    size, toucher, first_toucher = len(reference), ranges.toucher, ranges.first_toucher
    for position in range(size):
        at_place[position] = reference[size - 1 - position if upward else position]
        place[at_place[position]] = position
    for limit in range(len(live)):
        live[limit] = ranges.throughout[limit]
        for index in range(size):
            growth[limit][index] = blocker[limit][index] = 0
    at_start, at_end = (ranges.live_out, ranges.live_in) if upward else (ranges.live_in, ranges.live_out)
    for each in range(len(opens)):
        limit, width = ranges.limit[each], ranges.width[each]
        untouched[each] = first_toucher[each + 1] - first_toucher[each]
        change = (0 if at_start[each] else width) - (width if untouched[each] == 1 and not at_end[each] else 0)
        first, last = size, 0
        for entry in range(first_toucher[each], first_toucher[each + 1]):
            position = place[toucher[entry]]
            first, last = position if position < first else first, position if position > last else last
            growth[limit][toucher[entry]] += change
        opens[each], closes[each] = OPEN if at_start[each] else first, size if at_end[each] else last
        live[limit] += width if at_start[each] else 0
    for limit in range(len(live)):
        _count_ahead(ranges, pressure, limit, upward)


def _count_ahead(ranges: Ranges, pressure: Pressure, limit: int, upward: bool) -> None:
    _, _, _, limit_of, width, _, _, _, _, first_touched, touched, early_clobber = ranges
    live, ahead, opens, closes = pressure.live[limit], pressure.ahead[limit], pressure.opens, pressure.closes
    peak = live
    for position in range(len(ahead)):
        index, opened, closed, unread = pressure.at_place[position], 0, 0, 0
        for entry in range(first_touched[index], first_touched[index + 1]):
            each = touched[entry]
            if limit_of[each] == limit:
                if opens[each] == position == closes[each]:
                    unread += width[each]
                elif opens[each] == position:
                    opened += width[each]
                elif closes[each] == position:
                    closed += width[each]
        # An instruction frees its sources before it writes its results, unless it is marked to clobber early.
        held = live + unread + (opened if early_clobber[index] else 0 if upward else opened - closed)
        live += opened - closed
        ahead[position] = held = held if held > live else live
        peak = held if held > peak else peak
    pressure.peak[limit] = peak


def may_go(ranges: Ranges, pressure: Pressure, index: int, front: int) -> bool:
    """Whether the rest of the reference, which begins at the place `front`, keeps the targets after this one."""
    place = pressure.place[index]
    for limit in range(len(ranges.most) if place > front else 0):
        growth, live = pressure.growth[limit][index], pressure.live[limit]
        if ranges.early_clobber[index] and live + _opening(ranges, pressure, index, limit) > pressure.target[limit]:
            return False
        if growth > 0:
            ahead, most, blocker = pressure.ahead[limit], pressure.target[limit] - growth, pressure.blocker[limit]
            if live > most or (front <= blocker[index] < place and ahead[blocker[index]] > most):
                return False
            if pressure.peak[limit] <= most:
                continue
            blocker[index] = highest_between(ahead, front, place)
            if ahead[blocker[index]] > most:
                return False
    return True


def _opening(ranges: Ranges, pressure: Pressure, index: int, limit: int) -> int:
    """The registers that an instruction takes before it frees any."""
    total = 0
    for entry in range(ranges.first_touched[index], ranges.first_touched[index + 1]):
        each = ranges.touched[entry]
        total += ranges.width[each] if ranges.limit[each] == limit and pressure.opens[each] != OPEN else 0
    return total


def count_pick(ranges: Ranges, pressure: Pressure, index: int, front: int, guarded: bool) -> None:
    """Only `may_go` reads `ahead` and `peak` during a pass, so one that is not `guarded` leaves them stale."""
    _, _, _, limit_of, widths, _, _, first_toucher, toucher, first_touched, touched, _ = ranges
    live, peak, target, growth, ahead, _, place, _, opens, closes, untouched = pressure
    own_place, place[index] = place[index], PICKED
    for limit in range(len(live)):
        live[limit] += growth[limit][index]
    for entry in range(first_touched[index], first_touched[index + 1]):
        each = touched[entry]
        limit, width, change = limit_of[each], widths[each], 0
        untouched[each] -= 1
        if opens[each] != OPEN:  # it costs the others nothing now
            if guarded and opens[each] > front:
                add_between(ahead[limit], front, opens[each], width)
                peak[limit] += width
            opens[each], change = OPEN, width
        if untouched[each] == 1 and closes[each] < len(place):  # the one that is left will free it
            change += width
        closes_sooner = guarded and closes[each] == own_place
        if change or closes_sooner:
            latest = front
            for other in range(first_toucher[each], first_toucher[each + 1]):
                growth[limit][toucher[other]] -= change
                latest = place[toucher[other]] if place[toucher[other]] > latest else latest
            if closes_sooner and latest < own_place:
                add_between(ahead[limit], latest, own_place, -width)
                closes[each] = latest
    for limit in range(len(live)):
        if guarded and peak[limit] > target[limit] - NEAR:
            peak[limit] = int(ahead[limit][highest_between(ahead[limit], front, len(place))])
