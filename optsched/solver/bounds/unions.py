"""How few elements any k of some sets can have between them: how many loads, say, any k MFMAs need."""

from functools import lru_cache

import numpy as np

from optsched.solver.problem.arrays import Mask, copy_row
from optsched.solver.problem.bits import count_ones, packed
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

MOST_STEPS = 300_000  # comparisons of two sets, after which a fractional bound stands in for the exact one


def least_union(sets: Mask, most_steps: int = MOST_STEPS) -> Ints:
    """For each k from 1, at least how many columns any k rows have between them."""
    return _least_union(np.packbits(sets).tobytes(), sets.shape, most_steps).copy()


@lru_cache(maxsize=256)  # most relaxations of one problem ask the same
def _least_union(bits: bytes, shape: tuple[int, int], most_steps: int) -> Ints:
    sets = np.unpackbits(np.frombuffer(bits, np.uint8), count=shape[0] * shape[1]).reshape(shape).view(np.bool_)
    most = np.zeros(sets.shape[1] + 1, np.int64)
    if _most_within(packed(sets), most_steps, most):
        return np.searchsorted(most, np.arange(1, len(sets) + 1))
    # Each element is paid for in equal shares by the sets that have it.
    shares = (sets / np.maximum(sets.sum(axis=0), 1)).sum(axis=1)
    least: Ints = np.maximum(np.ceil(np.cumsum(np.sort(shares)) - 1e-6), np.sort(sets.sum(axis=1))).astype(np.int64)
    return least


@kernel
def _most_within(sets: Ints, steps: int, most: Ints) -> bool:
    """Fills in, by size, the most sets that fit in a set of that size. Groups that share no element are taken apart."""
    count, words = sets.shape
    group, copies, is_placed = np.empty((count, words), np.int64), np.empty(count, np.int64), np.zeros(count, np.bool_)
    own, unions, tried = np.empty_like(most), np.empty((count + 2, words), np.int64), np.empty(count + 2, np.int64)
    for seed in range(count):
        members = 0 if is_placed[seed] else _gather(sets, seed, is_placed, group, copies)
        if not members:
            continue
        steps, largest = _enumerate_unions(group[:members], copies, steps, unions, tried, own)
        if steps < 0:
            return False
        for size in range(len(most) - 1, -1, -1):  # a knapsack over the groups
            best = 0
            for part in range(min(size, largest) + 1):
                best = max(best, most[size - part] + own[part])
            most[size] = best
    return True


@inner
def _gather(sets: Ints, seed: int, is_placed: Mask, group: Ints, copies: Ints) -> int:
    """Lists the distinct sets that a chain of overlaps joins to the seed, with their copies. Returns how many."""
    copy_row(sets[seed], group[0])
    members, reached, copies[0] = 1, 0, 0
    while reached < members:
        for other in range(seed, len(sets)):
            if is_placed[other]:
                continue
            overlaps, equal = False, True
            for word in range(sets.shape[1]):
                overlaps |= sets[other, word] & group[reached, word] != 0
                equal &= sets[other, word] == group[reached, word]
            if overlaps or equal:
                place = 0
                while place < members and not (
                    _is_within(sets[other], group[place]) & _is_within(group[place], sets[other])
                ):
                    place += 1
                if place == members:
                    copy_row(sets[other], group[place])
                    copies[place], members = 0, members + 1
                is_placed[other], copies[place] = True, copies[place] + 1
        reached += 1
    return members


@inner
def _enumerate_unions(sets: Ints, copies: Ints, steps: int, unions: Ints, tried: Ints, most: Ints) -> tuple[int, int]:
    """Fills in, by size, the most sets in a union of that size. Returns the steps left, and the largest size.

    A union is reached only by adding sets in rising order, and never so that an earlier one comes along, hence once.
    """
    for size in range(len(most)):
        most[size] = 0
    for word in range(sets.shape[1]):
        unions[0, word] = 0
    depth = tried[0] = largest = 0
    most[0] = copies[0] if _is_within(sets[0], unions[0]) else 0
    while depth >= 0 and steps >= 0:
        added = tried[depth]
        tried[depth] += 1
        if added == len(sets):
            depth -= 1
        elif not _is_within(sets[added], unions[depth]):
            size = inside = other = 0
            for word in range(sets.shape[1]):
                unions[depth + 1, word] = unions[depth, word] | sets[added, word]
                size += count_ones(unions[depth + 1, word])
            while other < len(sets):
                if _is_within(sets[other], unions[depth + 1]):
                    if other < added and not _is_within(sets[other], unions[depth]):
                        break
                    inside += copies[other]
                other += 1
            steps -= other
            if other == len(sets):
                depth += 1
                tried[depth], most[size], largest = added + 1, max(most[size], inside), max(largest, size)
    return steps, largest


@inner
def _is_within(bits: Ints, others: Ints) -> bool:
    outside = 0
    for word in range(len(bits)):
        outside |= bits[word] & ~others[word]
    return outside == 0
