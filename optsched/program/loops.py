"""The loops of a control-flow graph, whose blocks are known by their numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

MAX_LOOP_DEPTH = 64


class Loop(NamedTuple):
    blocks: list[int]  # the header first, and every forward edge pointing forward
    latches: list[int]  # those that branch back to the header
    depth: int
    inner: list[int]  # the blocks that are in loops inside it


class Loops(NamedTuple):
    reachable: list[int]  # in reverse post-order
    loops: list[Loop]  # each before those inside it
    too_deep: list[int]  # the headers of loops past the limit of depth, which are left out


def predecessors(successors: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """A successor that is no key lies outside the graph, here and below."""
    found: dict[int, list[int]] = {block: [] for block in successors}
    for block, following in successors.items():
        for each in filter(found.__contains__, following):
            found[each].append(block)
    return found


def find_loops(successors: Mapping[int, Sequence[int]], entries: Iterable[int]) -> Loops:
    """A loop is a header with the blocks after it that lead to one of its back edges."""
    reachable, latches = _search(successors, entries)
    place = {block: index for index, block in enumerate(reachable)}
    before = predecessors({block: successors[block] for block in reachable})
    depth = dict.fromkeys(reachable, 0)
    found, too_deep = [], []
    for header in sorted(latches, key=place.__getitem__):
        if depth[header] == MAX_LOOP_DEPTH:
            too_deep.append(header)
            continue
        body, pending = {header}, list(latches[header])
        while pending:
            if (block := pending.pop()) not in body and place[block] > place[header]:
                body.add(block)
                pending += before[block]
        for block in body:
            depth[block] += 1
        found.append(Loop(sorted(body, key=place.__getitem__), latches[header], depth[header], []))
    for loop in found:
        loop.inner.extend(each for each in loop.blocks if depth[each] > loop.depth)
    return Loops(reachable, found, too_deep)


def _search(successors: Mapping[int, Sequence[int]], entries: Iterable[int]) -> tuple[list[int], dict[int, list[int]]]:
    """Depth first: the blocks in reverse post-order, and the sources of the back edges into each header."""
    finished: list[int] = []
    latches: dict[int, list[int]] = {}
    seen: set[int] = set()
    for entry in entries:
        stack = {} if entry in seen else {entry: iter(successors[entry])}
        seen.add(entry)
        while stack:
            block = next(reversed(stack))
            successor = next(stack[block], None)
            if successor is None:
                finished.append(stack.popitem()[0])
            elif successor in stack:
                latches.setdefault(successor, []).append(block)
            elif successor not in seen and successor in successors:
                seen.add(successor)
                stack[successor] = iter(successors[successor])
    return finished[::-1], latches
