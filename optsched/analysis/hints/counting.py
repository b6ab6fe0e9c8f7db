"""Finds most conflicts among groups by counting, with no search.

A member's ancestors cannot join a later group, nor its descendants an earlier one. So an instruction can join a group
only if that leaves enough of each kind for the others. A group with too few such candidates cannot be filled.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from optsched.analysis.hints.request import Slot
from optsched.core.region import Region


def counted_conflict(region: Region, pipelines: Sequence[Sequence[Slot]]) -> list[int] | None:
    """The barriers of a few groups that no order meets. None says nothing."""
    counter = _Counter(region, (slot for pipeline in pipelines for slot in pipeline))
    found: list[list[int]] = []
    for pipeline in pipelines:
        for slot in pipeline:
            others = [each for each in pipeline if each is not slot and each.size]
            if not counter.starves(slot, others):
                continue
            if partner := next((each for each in others if counter.starves(slot, [each])), None):
                return [slot.barrier, partner.barrier]
            for spare in sorted(others, key=lambda each: each.size):
                if counter.starves(slot, fewer := [each for each in others if each is not spare]):
                    others = fewer
            found.append([each.barrier for each in (slot, *others)])
    return min(found, key=len, default=None)


class _Counter:
    """Sets of instructions are the bits of an integer."""

    def __init__(self, region: Region, slots: Iterable[Slot]) -> None:
        self._candidates = {slot.barrier: sum(1 << index for index in slot.candidates) for slot in slots}
        self._above, self._below = ([1 << index for index in range(region.size)] for _ in range(2))
        edges = sorted(edge[:2] for edge in region.edges)
        for before, after in edges:
            self._above[after] |= self._above[before]
        for before, after in reversed(edges):
            self._below[before] |= self._below[after]

    def starves(self, slot: Slot, others: Sequence[Slot]) -> bool:
        """Whether too few instructions can join this group and leave enough for the others."""
        needs, pools = Counter[tuple[bool, int]](), defaultdict[tuple[bool, int], int](int)
        for other in others:
            key = other.barrier > slot.barrier, other.group.mask
            needs[key] += other.size
            pools[key] |= self._candidates[other.barrier]
        able = slot.candidates
        for (is_later, mask), need in needs.items():
            pool, barred = pools[is_later, mask], self._above if is_later else self._below
            able = tuple(index for index in able if (pool & ~barred[index]).bit_count() >= need)
        return len(able) < slot.size
