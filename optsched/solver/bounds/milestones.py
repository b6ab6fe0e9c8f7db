"""Bounds the register peak by searching the orders of a few chosen instructions, the milestones.

At each milestone a minimum cut places all the other instructions where they hold the fewest registers. A single cut
lets the first of many like tiles stand for all of them; this search has to get through the last one too.
"""

from typing import NamedTuple

import numpy as np

from optsched.solver.bounds.min_cut import INSIDE, OUTSIDE, UNLIMITED, Cuts, Network, least_live, open_all, pin_around
from optsched.solver.problem.arrays import Mask, Records, copy_row, record_type
from optsched.solver.problem.bits import contains, packed, toggle, words_for
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

STEP = record_type("taken", "next_try", "live")
KNOWN = record_type("is_used", "live", "is_entered")
FOUND, UNDECIDED = -1, -2


class Verdict(NamedTuple):
    order: Ints | None = None  # of the milestones, if they can keep the limit
    bound: int | None = None  # on the peak, if they cannot


class _Walk(NamedTuple):
    """A depth-first search over the sets of milestones passed. Backwards, those are the ones taken off the end."""

    milestones: Ints
    waits_for: Ints  # a set for each
    backward: bool
    with_descents: bool
    passed: Ints  # a set
    path: Records
    known: Records  # a hash table
    known_sets: Ints


def order_within(
    cuts: Cuts, precedes: Mask, milestones: Ints, limit: int, effort: int, *, backward: bool, with_descents: bool = True
) -> Verdict:
    """Tries the milestones as near the given order as it can, in about `effort` cuts. `precedes` is over all pairs."""
    milestones = milestones[::-1].copy() if backward else milestones
    count, ordered = len(milestones), precedes[milestones][:, milestones] & ~np.eye(len(milestones), dtype=np.bool_)
    slots = 2 * (effort + count) + 3
    walk = _Walk(
        milestones,
        packed(ordered if backward else ordered.T),
        backward,
        with_descents,
        np.zeros(words_for(count), np.int64),
        np.zeros(count + 1, STEP),
        np.zeros(slots, KNOWN),
        np.empty((slots, words_for(count)), np.int64),
    )
    result, spent = _search(cuts.network, walk, limit, effort, cuts.clock.stop)
    cuts.charge(spent)
    if result == FOUND:
        return Verdict(milestones[walk.path["taken"][:count]][:: -1 if backward else 1])
    return Verdict(bound=None if result == UNDECIDED else result)


@kernel
def _search(network: Network, walk: _Walk, limit: int, effort: int, stop: Ints) -> tuple[int, int]:
    """Each set first looks for a descent: a milestone that leaves no more registers live. It is then the only step."""
    count, depth, spent, least_refused = len(walk.milestones), 0, 0, UNLIMITED
    walk.path[0].live = _cut(network, walk, -1, False)
    while 0 <= depth < count:
        step = walk.path[depth]
        if stop[0] or spent > effort:
            return UNDECIDED, spent
        if step.next_try == 2 * count:
            depth -= 1
            toggle(walk.passed, walk.path[max(depth, 0)].taken)
            continue
        wants_descent, m = step.next_try < count, step.next_try % count
        step.next_try += 1
        if not _is_ready(walk, m):
            continue
        toggle(walk.passed, m)
        known = walk.known[_slot(walk)]
        if not known.is_used:
            known.is_used, known.live, spent = True, _cut(network, walk, -1, False), spent + 1
        if wants_descent == (walk.with_descents and known.live <= step.live) and (
            wants_descent or not known.is_entered
        ):
            held = known.live
            for is_after in range(2):
                if held <= limit and (is_after or network.on_before[walk.milestones[m]]):
                    held, spent = max(held, _cut(network, walk, walk.milestones[m], is_after > 0)), spent + 1
            if held > limit:
                least_refused = min(least_refused, held)
            elif wants_descent:
                step.next_try = 2 * count
            if held <= limit and not known.is_entered:
                known.is_entered, step.taken, depth = True, m, depth + 1
                walk.path[depth].next_try, walk.path[depth].live = 0, known.live
                continue
        toggle(walk.passed, m)
    return FOUND if depth == count else least_refused, spent


@inner
def _cut(network: Network, walk: _Walk, at: int, is_after: bool) -> int:
    """The fewest registers with these milestones passed: just before or after the instruction `at`, unless it is -1."""
    open_all(network)
    for m, i in enumerate(walk.milestones):
        network.node[i].side = INSIDE if contains(walk.passed, m) != walk.backward else OUTSIDE
    extra = pin_around(network, at, is_after) if at >= 0 else 0
    return least_live(network) + extra


@inner
def _is_ready(walk: _Walk, m: int) -> bool:
    ready = not contains(walk.passed, m)
    for word in range(len(walk.passed)):
        ready &= walk.waits_for[m, word] & ~walk.passed[word] == 0
    return ready


@inner
def _slot(walk: _Walk) -> int:
    """The place of the present set in the hash table, which a new set takes."""
    slot = 0
    for word in walk.passed:
        slot = (slot * 1_000_003 + word % 2_147_483_629 * 48_271) % len(walk.known)
    while walk.known[slot].is_used:
        same = True
        for place in range(len(walk.passed)):
            same &= walk.known_sets[slot, place] == walk.passed[place]
        if same:
            return slot
        slot = (slot + 1) % len(walk.known)
    copy_row(walk.passed, walk.known_sets[slot])
    return slot
