"""The orders of a region that begin or end in a given way, as a region of their own.

The pins are ordinary edges, so the solver's symmetry and dominance rules see them, and so does the cache's key.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import index as as_index

from msgspec import structs

from optsched.analysis.excerpt import excerpt
from optsched.core.errors import IllegalScheduleError
from optsched.core.region import Edge, Order, Region
from optsched.core.schedule import Solution
from optsched.running.earlier_orders import legal_orders


class Pinned:
    """`region` has just the orders that begin with `first` and end with `last`, and times each as the whole does.

    Its edges must point forward, so its instructions are numbered anew.
    """

    def __init__(self, whole: Region, first: Sequence[int], last: Sequence[int] = ()) -> None:
        fixed = {*first, *last}
        self._original = [*first, *(index for index in range(whole.size) if index not in fixed), *last]
        self._number = {index: number for number, index in enumerate(self._original)}
        self._head, self._free = range(len(first)), range(len(first), whole.size - len(last))
        self._tail = range(self._free.stop, whole.size)
        renumbered = excerpt(whole.replace(llvm=None), self._original)
        edges = (*renumbered.edges, *(Edge(*pin, "order", 0) for pin in self._pins(renumbered.edges)))
        self.region = renumbered.replace(edges=edges, split_files=whole.split_files)

    def nearest(self, order: Iterable[int]) -> Order:
        """An order of the whole region as one of this: the pinned instructions move, and the rest keep their order."""
        numbers = map(self._number.__getitem__, order)
        return (*self._head, *(each for each in numbers if each in self._free), *self._tail)

    def restored(self, found: Solution) -> Solution:
        """A solution of this region in the whole region's numbers."""
        return structs.replace(
            found,
            order=found.order and tuple(self._original[each] for each in found.order),
            issue=found.issue and tuple(found.issue[self._number[index]] for index in range(len(found.issue))),
            reason=re.sub(r"(?<= at index )\d+", lambda named: str(self._original[int(named[0])]), found.reason),
        )

    def _pins(self, edges: Sequence[Edge]) -> Iterator[tuple[int, int]]:
        head, free, tail = self._head, self._free, self._tail
        inner = [edge for edge in edges if edge.before in free and edge.after in free]
        yield from pairwise([*head, *tail])
        yield from ((last, root) for last in head[-1:] for root in sorted(set(free) - {e.after for e in inner}))
        yield from ((leaf, first) for first in tail[:1] for leaf in sorted(set(free) - {e.before for e in inner}))


def checked_prefix(region: Region, prefix: Iterable[int]) -> Order:
    """The prefix as a tuple, if some legal order begins with it."""
    try:
        checked = tuple(as_index(each) for each in prefix)
    except TypeError:
        raise IllegalScheduleError("a prefix must be a sequence of instruction indices") from None
    done: set[int] = set()
    for index in checked:
        if not 0 <= index < region.size:
            raise IllegalScheduleError(f"the prefix has {index}, but the instructions are 0 to {region.size - 1}")
        if index in done:
            raise IllegalScheduleError(f"the prefix has {region.describe(index)} twice")
        for before, _, kind, _ in region.edges_into[index]:
            if before not in done:
                raise IllegalScheduleError(
                    f"the prefix breaks the {kind} edge from {region.describe(before)} to {region.describe(index)}"
                )
        done.add(index)
    return checked


def legal_recorded_orders(region: Region) -> list[Order]:
    return legal_orders(region, region.orders.values())
