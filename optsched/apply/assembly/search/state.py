"""What the annealer is told, and what it works on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.apply.assembly.search.allocation import Assignment
from optsched.apply.assembly.search.costs import Costs
from optsched.apply.assembly.search.estimate import (
    Track,
)
from optsched.apply.assembly.search.tables import Moves, Numbers, Registers, Timed
from optsched.apply.assembly.values import OUTSIDE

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
