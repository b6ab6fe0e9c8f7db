"""How a full queue holds up issue, in a search that runs either way.

The j-th user of a queue waits until the one `depth` places before it has had its turn. So it issues no sooner than any
earlier user i, plus the holds of the users from i to j - depth - 1. A state keeps one row of times for each queue.

    Forwards:  [when the unit is free, the turn of the last user, that of the one before, ...]
    Backwards: [the last user's issue, that of the one before, ..., the latest of the older ones plus the holds since]
"""

from optsched.solver.problem.arrays import Int32s, copy_row
from optsched.solver.problem.resources import Rooms
from optsched.timing.jit import inner

LONG_AGO = -(1 << 28)


@inner
def enter(rooms: Rooms, room: int, kind: int, cycle: int, before: Int32s, after: Int32s, free: Int32s) -> None:
    """Fills the row after this kind has issued, and raises the first cycle of each kind that uses the queue."""
    hold, depth = rooms.hold[kind, room], rooms.depth[room]
    copy_row(before, after)
    if not hold:
        return
    for place in range(depth):
        after[place + 1] = before[place]
    if rooms.is_reversed:
        after[0], after[depth] = cycle, max(before[depth] + hold, before[depth - 1])
    else:
        after[1] = max(cycle, before[0])
        after[0] = after[1] + hold
    for later in range(len(free)):
        if rooms.hold[later, room]:
            free[later] = max(free[later], after[depth] + rooms.is_reversed * rooms.hold[later, room])


@inner
def is_no_fuller(rooms: Rooms, room: int, mine: Int32s, theirs: Int32s, needed: Int32s) -> bool:
    """Whether my row holds up no user longer than theirs does, given the cycles before which no kind can issue."""
    next_use, longest_hold = -LONG_AGO, 0
    for kind in range(len(needed)):
        if rooms.hold[kind, room]:
            next_use, longest_hold = min(next_use, needed[kind]), max(longest_hold, rooms.hold[kind, room])
    no_fuller = True
    for place in range(rooms.depth[room] + 1):
        # Up to this time, the next user's own issue says more than the entry does.
        harmless = next_use - rooms.is_reversed * (place + 1) * longest_hold
        no_fuller &= mine[place] <= max(theirs[place], harmless)
    return no_fuller
