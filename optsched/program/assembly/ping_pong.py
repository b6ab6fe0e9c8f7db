"""Tells a ping-pong loop, in which half of a workgroup runs one barrier behind the other half.

One half then computes while the other moves data. The offset is made before the loop.
"""

from collections.abc import Iterable
from typing import NamedTuple

from optsched.program.assembly.flow import Block, Flow
from optsched.program.assembly.paths import matrix_count
from optsched.program.loops import Loop

TWIN_SIZES = 0.03  # how far two copies of one loop may differ in their instructions


class _Work(NamedTuple):
    barriers: int
    matrix: int
    instructions: int


def ping_pong_headers(flow: Flow) -> set[int]:
    """Either a branch lets half the waves pass over a barrier, or each half has its own copy of the loop."""
    blocks = flow.blocks
    works = {loop.blocks[0]: work for loop in flow.loops if (work := _work(blocks, loop)).barriers}
    place = {block: index for index, block in enumerate(flow.reachable)} if works else {}
    partial = {each for block in place for each in _guarded_barriers(blocks, block)}
    # On the way to each block: the barriers that only some waves run, and the fewest that any can.
    guarded: dict[int, int] = {}
    certain: dict[int, int] = {}
    for block in place:
        some, all_waves = guarded.get(block, 0) + (block in partial), certain.get(block, 0) + _barriers([blocks[block]])
        for successor in (each for each in blocks[block].successors if place[each] > place[block]):
            guarded[successor] = max(guarded.get(successor, 0), some)
            certain[successor] = min(certain.get(successor, all_waves), all_waves)

    def are_twins(one: int, other: int) -> bool:
        mine, theirs = works[one], works[other]
        alike = mine[:2] == theirs[:2] and abs(mine.instructions / theirs.instructions - 1) <= TWIN_SIZES
        # Were one always run before the other, its own barriers would lie between them.
        return alike and mine.barriers > 1 and abs(certain.get(one, 0) - certain.get(other, 0)) == 1

    # A second guarded barrier, after an earlier loop, brings the halves together again.
    return {each for each in works if guarded.get(each, 0) % 2 or any(are_twins(each, other) for other in works)}


def _guarded_barriers(blocks: list[Block], number: int) -> list[int]:
    """The block, if any, that this one's branch can pass over and that holds a barrier and no other work."""
    guard = blocks[number]
    return [
        each
        for each in guard.successors
        if _barriers([blocks[each]]) == 1
        and all(statement.mnemonic.startswith("s_") for statement in blocks[each].statements)
        and len(blocks[each].successors) == 1
        and blocks[each].successors[0] in set(guard.successors) - {each}
        and (not guard.hits or 0 < blocks[each].hits < guard.hits)
    ]


def _work(blocks: list[Block], loop: Loop) -> _Work:
    inside = [blocks[each] for each in loop.blocks]
    return _Work(_barriers(inside), sum(map(matrix_count, inside)), sum(len(each.statements) for each in inside))


def _barriers(blocks: Iterable[Block]) -> int:
    return sum(each.mnemonic in ("s_barrier", "s_barrier_wait") for block in blocks for each in block.statements)
