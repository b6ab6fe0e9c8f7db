"""Register pressure as a function of the set of instructions issued, in a form that can be reversed and cut."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.core.pressure import FILES_OF
from optsched.core.region import Limit, Region
from optsched.solver.problem.arrays import by_row
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner


class Registers(NamedTuple):
    """One column for each limit. A group is the readers of a value; reversed in time, its first member opens it."""

    limit: Ints
    entry: Ints
    change: Ints  # by instruction: what it adds whatever the order
    on_before: Ints  # by instruction: held at it on top of what is live before it
    on_after: Ints  # the same, on top of what is live after it
    width: Ints  # by group
    size: Ints  # by group
    first_group: Ints  # instruction i is in group[first_group[i] : first_group[i + 1]]
    group: Ints
    opens: bool  # a group adds its width at its first member, in place of freeing it at its last

    @property
    def member(self) -> Ints:
        """The instruction of each entry in `group`."""
        return np.repeat(np.arange(len(self.change)), np.diff(self.first_group))

    @property
    def touched(self) -> NDArray[np.bool_]:
        """Whether it matters to the count where each instruction goes."""
        own = np.hstack([self.change, self.on_before, self.on_after]).any(axis=1)
        return np.logical_or(own, np.diff(self.first_group) > 0)

    @property
    def exit(self) -> Ints:
        total: Ints = self.entry + self.change.sum(axis=0) + self.width.sum(axis=0) * (1 if self.opens else -1)
        return total

    def only(self, columns: NDArray[np.bool_]) -> "Registers":
        """The same for some of the limits."""
        limit, entry, change, on_before, on_after, width = (each[..., columns].copy() for each in self[:6])
        return self._replace(
            limit=limit, entry=entry, change=change, on_before=on_before, on_after=on_after
        )._with_groups(width, self.member, self.group, width.sum(axis=1) > 0)

    def part(self, number: Ints, done: Ints) -> "Registers":
        """For the instructions that have a new number, between those that are done and all others. Not reversed."""
        member, groups = self.member, len(self.size)
        is_done = np.zeros(len(number), np.bool_)
        is_done[done] = True
        inside = number[member] >= 0
        left = self.size - np.bincount(self.group[is_done[member]], minlength=groups)
        closes = (left > 0) & (left == np.bincount(self.group[inside], minlength=groups))
        chosen = np.argsort(number)[np.count_nonzero(number < 0) :]
        return self._replace(
            entry=self.entry + self.change[done].sum(axis=0) - self.width[left == 0].sum(axis=0),
            change=self.change[chosen],
            on_before=self.on_before[chosen],
            on_after=self.on_after[chosen],
        )._with_groups(self.width, number[member[inside]], self.group[inside], closes)

    def with_last_readers(self, precedes: NDArray[np.bool_]) -> "Registers":
        """The same counts for every order that keeps this precedence, which holds from each instruction to itself too.

        A reader that must precede another never frees the value. If only one is left, it always does. Not reversed.
        """
        change, width = self.change.copy(), defaultdict[tuple[int, ...], Ints](lambda: np.zeros_like(self.limit))
        first, (member,) = by_row(self.group, len(self.size), self.member)
        for group, readers in enumerate(np.split(member, first[1:])[:-1]):
            last = readers[precedes[readers[:, None], readers].sum(axis=1) == 1]
            if len(last) == 1:
                change[last] -= self.width[group]
            else:
                width[tuple(last.tolist())] += self.width[group]
        widths = np.array(list(width.values()), np.int64).reshape(len(width), len(self.limit))
        member, number = _entries(width)
        return self._replace(change=change)._with_groups(widths, member, number, np.ones(len(width), np.bool_))

    def _with_groups(self, width: Ints, member: Ints, group: Ints, kept: NDArray[np.bool_]) -> "Registers":
        first, (group,) = by_row(member[kept[group]], len(self.change), (np.cumsum(kept) - 1)[group[kept[group]]])
        size = np.bincount(group, minlength=np.count_nonzero(kept))
        return self._replace(width=width[kept], size=size, first_group=first, group=group)

    def held(self, order: Ints) -> Ints:
        """By limit, the registers held at each instruction of the order."""
        change, sign = self.change[order], 1 if self.opens else -1
        place = np.full(len(self.size), -len(order))  # of each group's last member or, negated, of its first
        np.maximum.at(place, self.group, -sign * np.argsort(order)[self.member])
        np.add.at(change, -sign * place, sign * self.width)
        live = self.entry + np.cumsum(change, axis=0)
        held: Ints = np.maximum(live - change + self.on_before[order], live + self.on_after[order])
        return held.T

    def fits(self, order: Ints) -> bool:
        return bool((self.held(order) <= self.limit[:, None]).all())

    def reaches(self, order: Ints, share: float = 1) -> bool:
        """Whether the order holds this share of some limit, or more."""
        return bool((self.held(order) >= share * self.limit[:, None]).any())

    def reversed(self) -> "Registers":
        first, (group,) = by_row(len(self.change) - 1 - self.member, len(self.change), self.group)
        return Registers(
            self.limit,
            self.exit,
            -self.change[::-1],
            self.on_after[::-1].copy(),
            self.on_before[::-1].copy(),
            self.width,
            self.size,
            first,
            group,
            not self.opens,
        )


def registers_of(region: Region, limits: Mapping[Limit, int]) -> Registers:
    n = region.size
    counted = {file: [int(file in FILES_OF[limit]) for limit in limits] for file in ("vgpr", "agpr", "sgpr")}
    width = np.array([counted[value.file] for value in region.values], np.int64).reshape(
        len(region.values), len(limits)
    )
    width *= np.array([value.width for value in region.values], np.int64)[:, None]
    writer = [region.writers.get(value, n) for value in range(len(region.values))]  # n stands for the entry
    readers = region.readers
    groups: dict[tuple[int, ...], int] = {}
    freed_by = np.full(len(writer), -1)  # an instruction, or n + a group
    dead = []
    for value in np.flatnonzero(width.any(axis=1)).tolist():
        if region.values[value].live_out:
            continue
        if len(readers[value]) > 1:
            freed_by[value] = n + groups.setdefault(tuple(readers[value]), len(groups))
        elif readers[value]:
            freed_by[value] = readers[value][0]
        elif writer[value] < n:
            freed_by[value] = writer[value]
            dead.append(value)

    def total(rows: Ints, count: int, widths: Ints) -> Ints:
        sums = np.zeros((count, len(limits)), np.int64)
        np.add.at(sums, rows, widths)
        return sums

    writers = np.array(writer, np.int64)
    written = total(writers, n + 1, width)
    freed = total(freed_by, n + len(groups) + 1, width)[:-1]
    clobbers = np.array([each.early_clobber for each in region.instructions], np.int64)[:, None]
    member, group = _entries(groups)
    size = np.bincount(group, minlength=len(groups))
    first, (group,) = by_row(member, n, group)
    return Registers(
        np.array(list(limits.values()), np.int64),
        written[n],
        written[:n] - freed[:n],
        written[:n] * clobbers,
        total(writers[dead], n, width[dead]),
        freed[n:],
        size,
        first,
        group,
        False,
    )


def _entries(groups: Iterable[tuple[int, ...]]) -> Ints:
    """Two rows: each member of each group, and the number of that group."""
    pairs = [(i, group) for group, members in enumerate(groups) for i in members]
    return np.array(pairs, np.int64).reshape(-1, 2).T


@inner
def held_at(registers: Registers, i: int, column: int, live: int, change: int) -> int:
    return int(live + max(registers.on_before[i, column], change + registers.on_after[i, column]))
