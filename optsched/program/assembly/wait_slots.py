"""The waits that no order of assembly can remove or merge, and that a bound may therefore charge for.

Some wait must lie between an access and each instruction that needs it finished. One wait can cover many accesses, but
not one that every order puts after it. So along a chain of dependences, each such access has a wait of its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from optsched.program.assembly.body import Body
from optsched.program.dependences import Dependence


class WaitSlot(NamedTuple):
    """Stands for the first wait that covers an access, wherever an order puts it. All are positions in the body."""

    access: int
    wait: int  # as written
    followers: list[int]  # that need the access finished


class _Chain(NamedTuple):
    length: int = 0
    last: WaitSlot | None = None
    rest: "_Chain | None" = None


def wait_slots(body: Body, dependences: Iterable[Dependence]) -> list[WaitSlot]:
    """Those of the chain that has most. `dependences` are those that every order keeps."""
    within = [each for each in dependences if not each.distance]
    earlier: dict[int, list[int]] = defaultdict(list)
    for each in within:
        earlier[each.after].append(each.before)
    awaiting: dict[int, list[WaitSlot]] = defaultdict(list)
    for slot in _candidates(body, within):
        for follower in slot.followers:
            awaiting[follower].append(slot)
    longest: dict[int, _Chain] = {}  # of the waits that come before each instruction
    for index in body.kept:
        chains = [longest[each] for each in earlier[index]]
        chains += [_Chain(longest[each.access].length + 1, each, longest[each.access]) for each in awaiting[index]]
        longest[index] = max(chains, key=_merit, default=_Chain())
    found = []
    chain: _Chain | None = max(longest.values(), key=_merit, default=None)
    while chain and chain.last:
        found.append(chain.last)
        chain = chain.rest
    return found[::-1]


def _merit(chain: _Chain) -> tuple[int, int]:
    """Of equals, the latest access leaves its wait the least room to hide in."""
    return chain.length, chain.last.access if chain.last else 0


def _candidates(body: Body, dependences: Iterable[Dependence]) -> Iterator[WaitSlot]:
    """None is for an access of an earlier iteration, whose wait could be any in between."""
    instructions = [body.steps[index].instruction for index in body.kept]
    if any(each.waits or "wait" in each.traits for each in instructions):
        return  # such an instruction could wait in place of another
    readers: dict[int, list[int]] = defaultdict(list)
    for each in dependences:
        if each.kind == "data" and each.via != "completion":
            readers[each.before].append(each.after)
    awaited: dict[tuple[int, str], list[int]] = defaultdict(list)
    for access, follower, distance, counter in body.memory.awaited:
        awaited[access, counter] += [follower] * (not distance)
    for access, wait, distance, counter in body.retired:
        followers = sorted({each for each in (*readers[access], *awaited[access, counter]) if each > wait})
        if followers and not distance:
            yield WaitSlot(access, wait, followers)
