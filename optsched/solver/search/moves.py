"""Random rearrangements of an order that keep its edges."""

from typing import NamedTuple

import numpy as np

from optsched.solver.problem.arrays import predecessors_of, successors_of
from optsched.solver.problem.problem import Problem
from optsched.solver.search.timeline import Indices, Timeline, is_idle_after
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner

# Of 256 moves, so many go no further than an edge allows, and so many take a block of instructions along.
UNDRAGGED, BLOCKS = 80, 80


class Arrangement(NamedTuple):
    """An order, and a trial order that differs from it in one stretch."""

    order: Indices
    trial: Indices
    first_tie: Indices  # [direction, instruction]: where its predecessors (0) or successors (1) start in `tied`
    tied: Indices
    dragged_in: Ints  # by instruction, the last move that had to take it along
    scratch: Indices  # room for those that a move takes along, or for the places that a leap can reach


def arrangement_of(problem: Problem, order: Ints) -> Arrangement:
    ties = predecessors_of(problem.edges, problem.size), successors_of(problem.edges, problem.size)
    first, tied = np.stack([each.first for each in ties]), np.stack([each.item for each in ties])
    present, trial, scratch = np.tile(order.astype(np.uint32), (3, 1))
    unmarked = np.full(problem.size, -1)
    return Arrangement(present, trial, first.astype(np.uint32), tied.astype(np.uint32), unmarked, scratch)


@inner
def next_random(state: Ints) -> int:
    """31 random bits."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return int(state[0] >> 33 & 0x7FFFFFFF)


@inner
def propose(arrangement: Arrangement, move: int, place: int, scales: int, draw: int) -> tuple[int, int]:
    """Moves the instruction at this place, or a block, a random way past others. What is tied to it goes along.

    Distances are spread evenly over so many powers of two. Returns the stretch of `trial` that differs, if any.
    """
    order, trial, _, _, dragged_in, along = arrangement
    later, style = draw & 1, draw >> 1 & 255
    block = 2 + (draw >> 26 & (2 << (draw >> 24 & 3)) - 1) if style < BLOCKS else 1
    span = block + 1 + (draw >> 14 & (2 << ((draw >> 9 & 31) * scales >> 5)) - 1)
    step, taken, passed = 2 * later - 1, 0, 0
    for offset in range(min(span, len(order) - place if later else place + 1)):
        i = order[place + step * offset]
        if offset >= block and dragged_in[i] != move:
            trial[place + step * passed] = i
            passed += 1
        elif offset >= block and style >= 256 - UNDRAGGED:
            break
        else:
            along[taken] = i
            taken += 1
            _mark_ties(arrangement, i, later, move)
    if not passed:
        return 0, 0
    for offset in range(taken):
        trial[place + step * (passed + offset)] = along[offset]
    return (place, place + passed + taken) if later else (place + 1 - passed - taken, place + 1)


@inner
def propose_leap(arrangement: Arrangement, timeline: Timeline, move: int, place: int, draw: int) -> tuple[int, int]:
    """Moves the instruction at this place to an idle slot that its edges allow. Returns as `propose` does.

    Such a slot may be hundreds of places away, where a random move would seldom hit it.
    """
    order, trial, _, _, dragged_in, slots = arrangement
    i, later, count = order[place], draw & 1, 0
    _mark_ties(arrangement, i, later, move)
    step = 2 * later - 1
    for passed in range(place + step, len(order) - 1 if later else 0, step):
        if dragged_in[order[passed]] == move:
            break
        if is_idle_after(timeline, order, passed + later - 1, timeline.kind[i]):
            slots[count] = passed
            count += 1
    if not count:
        return 0, 0
    end = np.int64(slots[(draw >> 1) * count >> 30])
    for passed in range(place, end, step):
        trial[passed] = order[passed + step]
    trial[end] = i
    return min(place, int(end)), max(place, int(end)) + 1


@inner
def _mark_ties(arrangement: Arrangement, i: int, later: int, move: int) -> None:
    """Marks the successors of i, or its predecessors, which it must not pass."""
    for edge in range(arrangement.first_tie[later, i], arrangement.first_tie[later, i + np.uint32(1)]):
        arrangement.dragged_in[arrangement.tied[later, edge]] = move
