"""Searches for a small set of instructions that passes a test. Sets are tuples in source order."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import takewhile

from optsched.core.region import Order

_STEPS = 150  # of one climb, without a gain
_CLIMBS = 12


def shrink(kept: Order, order: Order, passes: Callable[[Order], bool], in_time: Callable[[], bool]) -> Order:
    """Delta debugging. Given the time, no single instruction can be removed from the result."""
    chunk, refused = len(kept) // 2, set()
    while chunk and in_time():
        for candidate in takewhile(lambda _: in_time(), _candidates(kept, chunk, order)):
            if candidate not in refused and passes(candidate):
                kept, chunk = candidate, min(chunk, len(candidate) // 2)
                break
            refused.add(candidate)
        else:
            chunk //= 2
    return kept


def _candidates(kept: Order, chunk: int, order: Order) -> Iterator[Order]:
    """Each stretch of `chunk` instructions alone, then all but each: in source order, and along `order`."""
    members = set(kept)
    sequences = kept, tuple(index for index in order if index in members)
    for sequence in sequences if chunk > 1 else ():
        for start in range(0, len(kept) - chunk // 2, chunk // 2):
            yield tuple(sorted(sequence[start : start + chunk]))
    for sequence in sequences:
        for start in reversed(range(0, len(kept), chunk)):
            yield tuple(sorted(sequence[:start] + sequence[start + chunk :]))


def climb(
    neighbours: Mapping[int, Sequence[int]],
    most: int,
    merit: Callable[[Order], Fraction],
    in_time: Callable[[], bool],
    seed: int,
) -> Order | None:
    """A set of at most `most` instructions whose merit reaches 1, grown along edges from random places."""
    rng, everything = random.Random(seed), list(neighbours)
    for _ in range(_CLIMBS):
        kept, height, idle = [rng.choice(everything)], Fraction(0), 0
        while idle < _STEPS and in_time():
            trial = rng.sample(kept, max(1, min(len(kept) - rng.randint(0, 2), most - 1)))
            for _ in range(min(rng.randint(1, 4), most - len(trial))):
                near = neighbours[rng.choice(trial)]
                trial.append(rng.choice(near if near and rng.random() < 0.7 else everything))
            candidate = tuple(sorted(set(trial)))
            reached = merit(candidate)
            if reached >= 1:
                return candidate
            idle = 0 if reached > height else idle + 1
            if reached >= height:
                kept, height = list(candidate), reached
    return None
