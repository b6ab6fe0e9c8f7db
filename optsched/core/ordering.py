"""Puts instructions in an order that keeps their edges."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from optsched.core.region import Order


def topological_order(priority: Sequence[int], edges: Iterable[Sequence[int]]) -> Order | None:
    """Always takes the ready instruction of least priority, and on a tie the first. None if the edges form a circle.

    Each edge is a pair: the earlier instruction, and the later.
    """
    successors: list[list[int]] = [[] for _ in priority]
    waiting = [0] * len(priority)
    for before, after in edges:
        successors[before].append(after)
        waiting[after] += 1
    ready = sorted((rank, index) for index, rank in enumerate(priority) if not waiting[index])
    order = []
    while ready:
        _, index = heappop(ready)
        order.append(index)
        for after in successors[index]:
            waiting[after] -= 1
            if not waiting[after]:
                heappush(ready, (priority[after], after))
    return tuple(order) if len(order) == len(priority) else None
