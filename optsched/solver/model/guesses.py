"""Turns the constraints that the search cannot express into edges that it can, by taking their choices from an order.

A guess removes schedules, so it proves nothing. But the search can then find good ones in regions too large for CP-SAT.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from random import Random

from optsched.solver.encoding.variables import Variables
from optsched.solver.model.implied import Capacity, ImpliedConstraints
from optsched.solver.model.relaxed import Pair, relax


def has_choices(m: Variables, implied: ImpliedConstraints) -> bool:
    return bool(implied.capacities or m.helper_calls.patterns or m.helper_calls.near or _groups(implied))


def guess_from(
    order: Sequence[int], m: Variables, implied: ImpliedConstraints, random: Random
) -> ImpliedConstraints | None:
    """The implied constraints with those choices made; None if they then contradict each other."""
    guess = replace(implied, lags=dict(implied.lags), orders=set(implied.orders), carried=dict(implied.carried))
    guess.together = _groups(implied)
    for capacity in implied.capacities:
        _fill_lanes(guess, capacity, order)
    for groups in m.helper_calls.patterns:
        guess.orders.update(_fill_pattern(groups, order))
    for given, places in m.helper_calls.near:
        guess.orders.update(_in_blocks(order, given, places, random))
    relaxed = relax(m, guess)
    if relaxed is None:
        return None
    order = relaxed.nearest(_gathered(order, guess.together))
    for members in guess.together:
        guess.orders.update(_cut_around(members, order))
    return guess


def _groups(implied: ImpliedConstraints) -> list[frozenset[int]]:
    """Those that are kept together, and those that may be only so far apart."""
    groups = list(implied.together)
    for pair in (frozenset(pair) for pair, lag in implied.lags.items() if lag < 0):
        groups = [*(each for each in groups if not each & pair), pair.union(*(each for each in groups if each & pair))]
    return groups


def _fill_lanes(guess: ImpliedConstraints, capacity: Capacity, order: Sequence[int]) -> None:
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
    return _in_turn(filled)


def _in_blocks(order: Sequence[int], given: Sequence[int], places: int, random: Random) -> Iterator[Pair]:
    """Cuts the order into blocks, within which any reordering stays so near the given one."""
    home = {i: place for place, i in enumerate(given)}
    if any(abs(place - home[i]) > places for place, i in enumerate(order)):
        order = given
    blocks, first = list[list[int]](), 0
    for place, i in enumerate(order):
        fits = blocks and all(max(place - home[j], home[j] - first) <= places for j in (*blocks[-1], i))
        if not fits or random.random() < 1 / (4 * places + 1):  # so that each guess cuts it elsewhere
            blocks.append([])
            first = place
        blocks[-1].append(i)
    return _in_turn(blocks)


def _in_turn(groups: Sequence[Sequence[int]]) -> Iterator[Pair]:
    return ((a, b) for earlier, later in pairwise(groups) for a in earlier for b in later)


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
