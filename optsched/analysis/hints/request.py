"""What a region's groups ask for, and how much of that an order gives.

A group takes instructions that match its mask and come before it in the source. An order meets a pipeline if its groups
can be filled so that all the members of each come before those of the next. Instructions that join no group are free.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from optsched.core.llvm_view import Group
from optsched.core.region import Region

Filling = dict[int, list[int]]  # the members of each group, by its barrier


class Slot(NamedTuple):
    """A group in its region."""

    barrier: int  # the instruction that asks for it
    group: Group
    candidates: tuple[int, ...]
    in_source_order: tuple[int, ...]  # its members if each instruction joins the first group that has room

    @property
    def size(self) -> int:
        """Less than the size asked for, if the region has too few such instructions."""
        return len(self.in_source_order)


def pipelines_of(region: Region) -> list[list[Slot]]:
    """The groups that share a sync ID, in order, for each ID."""
    if region.llvm is None:
        return []
    kinds, pipelines = region.llvm.group_kinds, []
    by_id = sorted(region.llvm.groups.items(), key=lambda each: (each[1].pipeline, each[0]))
    for _, groups in groupby(by_id, lambda each: each[1].pipeline):
        taken: set[int] = set()
        slots = []
        for barrier, group in groups:
            candidates = tuple(index for index in range(barrier) if kinds[index] & group.mask)
            members = tuple(index for index in candidates if index not in taken)[: max(group.size, 0)]
            taken.update(members)
            slots.append(Slot(barrier, group, candidates, members))
        pipelines.append(slots)
    return pipelines


def filling_in(order: Sequence[int], pipeline: Sequence[Slot]) -> Filling:
    """As many members as the order has in the sequence that is asked for."""
    places = _in_sequence([np.isin(order, slot.candidates) for slot in pipeline], pipeline, len(order))
    return {barrier: [order[place] for place in found] for barrier, found in places.items()}


def filling_by_kind(kinds: Sequence[int], pipeline: Sequence[Slot]) -> Filling:
    """Likewise for compiled code, whose instructions are known only by their kinds. Members are places in it."""
    return _in_sequence([np.array(kinds) & slot.group.mask != 0 for slot in pipeline], pipeline, len(kinds))


def is_full(filling: Filling, slots: Sequence[Slot]) -> bool:
    return all(len(filling[slot.barrier]) == slot.size for slot in slots)


def runs_of(kinds: Sequence[int], pipeline: Sequence[Slot]) -> list[Group]:
    """The groups that an order would meet exactly, in the masks that the pipeline uses."""
    masks = sorted({slot.group.mask for slot in pipeline}, key=lambda mask: (mask.bit_count(), -mask))
    matched = (next((mask for mask in masks if kind & mask), 0) for kind in kinds)
    return [Group(mask, len(list(run)), pipeline[0].group.pipeline) for mask, run in groupby(filter(None, matched))]


def _in_sequence(matches: Sequence[np.ndarray], pipeline: Sequence[Slot], length: int) -> Filling:
    """The longest common subsequence of the order and the request. `matches` says which places suit each group."""
    wanted = [number for number, slot in enumerate(pipeline) for _ in range(slot.size)]
    longest = np.zeros((len(wanted) + 1, length + 1), np.int32)
    for row, number in enumerate(wanted):
        with_match = np.where(matches[number], longest[row, :-1] + 1, 0)
        longest[row + 1, 1:] = np.maximum.accumulate(np.maximum(longest[row, 1:], with_match))
    filling: Filling = {slot.barrier: [] for slot in pipeline}
    row, column = len(wanted), length
    while row and column:
        if longest[row, column] == longest[row - 1, column]:
            row -= 1
        elif longest[row, column] == longest[row, column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            filling[pipeline[wanted[row]].barrier].insert(0, column)
    return filling
