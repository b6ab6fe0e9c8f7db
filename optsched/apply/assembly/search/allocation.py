"""Keeps every group of values in registers that nothing else holds at the time, as the order changes.

A group has a shift: what is added to the numbers of its registers as written. When two groups come to clash, one is
placed again, where it evicts least; a group weighs more each time that it is placed, so the evictions do not go round.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.apply.assembly.search.tables import NONE, Numbers, Registers
from optsched.apply.assembly.values import FIXED, OUTSIDE
from optsched.program.assembly.liveness import FILE
from optsched.timing.jit import inner, kernel, outlined

BARRED = 1e9
# What placing a group prefers, each worth more than all below it. An eviction costs at least 1.
LINGERING, NEW_REGISTER, AWAY_FROM_HOME, HIGHER = 1e-2, 2e-3, 1e-3, 1e-6


class Assignment(NamedTuple):
    place: Numbers  # of each node in the lap
    end: Numbers  # of each span: the place of its last closer
    shift: Numbers  # by group, as are the next four
    shift_before: Numbers
    is_placed: Numbers
    weight: Numbers
    evicted: Numbers  # a stack, with its height in the last entry
    price: NDArray[np.float64]  # of placing a group, by its lowest register


def assignment_of(registers: Registers, size: int) -> Assignment:
    """For so many nodes in their written order, with everything in the registers that it was written with."""
    groups, place = len(registers.groups), np.arange(size, dtype=np.int32)
    ends = np.zeros(len(registers.spans), np.int32)
    np.maximum.at(
        ends,
        np.repeat(np.arange(len(ends)), np.diff(registers.spans["last_closer"], prepend=0)),
        place[registers.closers],
    )
    zeros, ones = np.zeros(groups, np.int32), np.ones(groups, np.int32)
    stack = np.zeros(groups + 1, np.int32)
    return Assignment(place, ends, zeros, zeros.copy(), ones, ones.copy(), stack, np.zeros(2 * FILE))


@inner
def checkpoint(assignment: Assignment) -> None:
    """Make the shifts as they are the ones that `reassign` goes back to."""
    for group in range(len(assignment.shift)):
        assignment.shift_before[group] = assignment.shift[group]


@outlined
def reassign(registers: Registers, assignment: Assignment, first: int, end: int, steps: int) -> bool:
    """After the places from `first` to `end` have changed. If it fails, the shifts go back to those that were kept."""
    assignment.evicted[-1] = 0
    for group in range(len(registers.groups)):
        assignment.weight[group] = 1
    # Of two spans that have come to overlap, one begins among the places that changed.
    for span in range(len(registers.spans)):
        if 2 * first <= _begins(registers, assignment, span) < 2 * end:
            _evict_interfering(registers, assignment, span, registers.spans[span].group == FIXED)
    for _ in range(steps):
        group = assignment.evicted[assignment.evicted[-1] - 1]
        if not assignment.evicted[-1] or _place(registers, assignment, group, False) >= BARRED:
            break
        assignment.evicted[-1] -= 1
        assignment.weight[group] += 1
        for span in range(registers.groups[group].first_span, registers.groups[group].last_span):
            _evict_interfering(registers, assignment, span, True)
    for group in range(len(registers.groups) if assignment.evicted[-1] else 0):
        assignment.shift[group], assignment.is_placed[group] = assignment.shift_before[group], 1
    return not assignment.evicted[-1]


@kernel
def undo_needless_renames(registers: Registers, assignment: Assignment) -> None:
    """Rename as little as will do, and keep writes off registers that would need padding."""
    groups = len(registers.groups)
    checkpoint(assignment)
    for group in range(groups):
        assignment.shift[group] = 0
    reassign(registers, assignment, 0, len(assignment.place), 4 * groups)
    for turn in range(2 * groups):
        if turn % groups != FIXED:
            _place(registers, assignment, turn % groups, True)


@outlined
def _place(registers: Registers, assignment: Assignment, number: int, is_final: bool) -> float:
    """Give a group the shift of least price, and return that. A final placing evicts nothing, and avoids padding."""
    group, price = registers.groups[number], assignment.price
    extent = group.highest - group.lowest
    for lowest in range(2 * FILE):
        price[lowest] = BARRED
    for file in range(2):
        if group.changes_file or file == group.lowest // FILE:
            for lowest in range(
                group.lowest % 2 * group.is_aligned, registers.allowed[file] - extent, 1 + group.is_aligned
            ):
                is_new = lowest + extent >= registers.named[file]
                price[file * FILE + lowest] = AWAY_FROM_HOME + NEW_REGISTER * is_new + HIGHER * lowest
    price[group.lowest] = 0
    for span in range(group.first_span, group.last_span):
        _price_interference(registers, assignment, span, is_final)
    cheapest = group.lowest
    for lowest in range(2 * FILE):
        cheapest = lowest if price[lowest] < price[cheapest] else cheapest
    assignment.shift[number], assignment.is_placed[number] = cheapest - group.lowest, 1
    return float(price[cheapest])


@inner
def _price_interference(registers: Registers, assignment: Assignment, number: int, is_final: bool) -> None:
    """Add to the price of each placing at which this span would share a register with another."""
    span = registers.spans[number]
    begins, ends = _begins(registers, assignment, number), _ends(registers, assignment, number)
    offset = span.register - registers.groups[span.group].lowest
    for other in range(len(registers.spans)):
        interfering = registers.spans[other]
        after, before = _begins(registers, assignment, other) - ends, begins - _ends(registers, assignment, other)
        if after <= 0 and before <= 0:
            cost = BARRED if interfering.group == FIXED or is_final else assignment.weight[interfering.group]
        elif is_final and (0 < after <= 2 * span.linger or 0 < before <= 2 * interfering.linger):
            cost = LINGERING
        else:
            continue
        if interfering.group != span.group and assignment.is_placed[interfering.group]:
            first = interfering.register + assignment.shift[interfering.group] - offset
            for lowest in range(max(first - span.width + 1, 0), max(first + interfering.width, 0)):
                assignment.price[lowest] += cost


@outlined
def _evict_interfering(registers: Registers, assignment: Assignment, number: int, stays: bool) -> None:
    """Of this span's group and each that it clashes with, evict one: the other if this one `stays`."""
    span = registers.spans[number]
    begins, ends = _begins(registers, assignment, number), _ends(registers, assignment, number)
    first = span.register + assignment.shift[span.group]
    for other in range(len(registers.spans)):
        interfering = registers.spans[other]
        if not -interfering.width < interfering.register + assignment.shift[interfering.group] - first < span.width:
            continue
        both_placed = assignment.is_placed[span.group] and assignment.is_placed[interfering.group]
        meet = _begins(registers, assignment, other) <= ends and begins <= _ends(registers, assignment, other)
        if interfering.group != span.group and both_placed and meet:
            is_smaller = interfering.group != FIXED and _extent(registers, interfering.group) < _extent(
                registers, span.group
            )
            loser = interfering.group if stays or is_smaller else span.group
            assignment.is_placed[loser], assignment.evicted[assignment.evicted[-1]] = 0, loser
            assignment.evicted[-1] += 1


@inner
def _extent(registers: Registers, group: int) -> int:
    return int(registers.groups[group].highest - registers.groups[group].lowest)


@inner
def _begins(registers: Registers, assignment: Assignment, number: int) -> int:
    """Each place has two moments: when its instruction reads, and when it writes."""
    span = registers.spans[number]
    return NONE if span.opener == OUTSIDE else int(2 * assignment.place[span.opener] + 1 - span.clobbers)


@inner
def _ends(registers: Registers, assignment: Assignment, number: int) -> int:
    return int(2 * assignment.end[number] + registers.spans[number].is_unread)
