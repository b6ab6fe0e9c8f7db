"""Turns the constraints that the search cannot express into edges that it can, by taking their choices from an order.

A guess removes schedules, so it proves nothing. But the search can then find good ones in regions too large for CP-SAT.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from optsched.solver.encoding.variables import Variables
from optsched.solver.model.borrowing import relax
from optsched.solver.model.reading import Capacity, Demands

Pair = tuple[int, int]


def has_choices(m: Variables, demands: Demands) -> bool:
    return bool(demands.capacities or m.patterns or _groups(demands))


def guess_from(order: Sequence[int], m: Variables, demands: Demands) -> Demands | None:
    """The demands with those choices made; None if they then contradict each other."""
    guess = replace(demands, lags=dict(demands.lags), orders=set(demands.orders), carried=dict(demands.carried))
    guess.together = _groups(demands)
    for capacity in demands.capacities:
        _fill_lanes(guess, capacity, order)
    for groups in m.patterns:
        guess.orders.update(_fill_pattern(groups, order))
    relaxed = relax(m, guess)
    if relaxed is None:
        return None
    order = relaxed.nearest(_gathered(order, guess.together))
    for members in guess.together:
        guess.orders.update(_cut_around(members, order))
    return guess


def _groups(demands: Demands) -> list[frozenset[int]]:
    """Those that are kept together, and those that may be only so far apart."""
    groups = list(demands.together)
    for pair in (frozenset(pair) for pair, lag in demands.lags.items() if lag < 0):
        groups = [*(each for each in groups if not each & pair), pair.union(*(each for each in groups if each & pair))]
    return groups


def _fill_lanes(guess: Demands, capacity: Capacity, order: Sequence[int]) -> None:
    """If k fit at once, each waits for the one that is k before it."""
    users = [i for i in order if i in capacity.holds]
    for place, i in enumerate(users):
        laps, following = divmod(place + capacity.most, len(users))
        if not laps:
            guess.lags[i, users[following]] = max(capacity.holds[i], guess.lags.get((i, users[following]), 0))
        elif capacity.wraps:
            guess.carried[i, users[following], laps] = capacity.holds[i]


def _fill_pattern(groups: Sequence[tuple[tuple[int, ...], int]], order: Sequence[int]) -> Iterator[Pair]:
    """Each group takes the next of its kind. What is left over comes last."""
    waiting = {kind: filter(set(kind).__contains__, order) for kind in dict(groups)}
    filled = [list(islice(waiting[kind], count)) for kind, count in groups]
    filled.append([i for rest in waiting.values() for i in rest])
    return ((a, b) for earlier, later in pairwise(filled) for a in earlier for b in later)


def _gathered(order: Sequence[int], groups: Sequence[frozenset[int]]) -> list[int]:
    """The order with each group moved to the place of its middle member."""
    place = {i: number for number, i in enumerate(order)}
    for members in groups:
        place |= dict.fromkeys(members, sorted(place[i] for i in members)[len(members) // 2])
    return sorted(order, key=place.__getitem__)


def _cut_around(members: frozenset[int], order: Sequence[int]) -> Iterator[Pair]:
    """Every other instruction stays on the side of the group where it is."""
    group = [i for i in order if i in members]
    first = order.index(group[0])
    yield from ((i, group[0]) for i in order[:first])
    yield from pairwise(group)
    yield from ((group[-1], i) for i in order[first:] if i not in members)
