"""A function's shape: its scheduling regions, and how deep in loops each block lies."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from optsched.formats.mir.effects import is_boundary
from optsched.formats.mir.syntax import Block, MirInstruction

MAX_LOOP_DEPTH = 64  # deeper loops count as this deep


class Stretch(NamedTuple):
    """The instructions between two scheduling boundaries, without debug instructions."""

    instructions: list[MirInstruction]
    closing: MirInstruction | None  # the boundary that follows, or None at the end of the block


class Nesting(NamedTuple):
    depth: int = 0
    innermost: bool = False  # its loop holds no other


def split_block(block: Block) -> list[Stretch]:
    runs = [(boundary, list(run)) for boundary, run in groupby(real_instructions(block), is_boundary)]
    return [
        Stretch(run, runs[index + 1][1][0] if index + 1 < len(runs) else None)
        for index, (boundary, run) in enumerate(runs)
        if not boundary
    ]


def real_instructions(block: Block) -> list[MirInstruction]:
    return [each for each in block.instructions if not each.is_debug]


def predecessors(blocks: Sequence[Block]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {block.number: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            if successor in found:
                found[successor].append(block.number)
    return found


def loop_nesting(blocks: Sequence[Block]) -> dict[int, Nesting]:
    """A loop is a set of blocks that reach each other. Its inner loops are those left without its entries."""
    successors, before = {block.number: block.successors for block in blocks}, predecessors(blocks)
    nesting = dict.fromkeys(successors, Nesting())
    pending = [(loop, 1) for loop in _cycles(list(successors), successors, before)]
    while pending:
        loop, depth = pending.pop()
        members = set(loop)
        entries = {number for number in loop if not members.issuperset(before[number])} or {loop[0]}
        inner = _cycles([each for each in loop if each not in entries], successors, before)
        nesting |= dict.fromkeys(loop, Nesting(depth, not inner or depth == MAX_LOOP_DEPTH))
        pending += [(each, depth + 1) for each in inner if depth < MAX_LOOP_DEPTH]
    return nesting


def _cycles(nodes: list[int], after: Mapping[int, list[int]], before: Mapping[int, list[int]]) -> list[list[int]]:
    """Kosaraju's strong components, here because importing NetworkX takes as long as reading a kernel."""
    finished, cycles = _post_order(nodes, after, set(nodes)), []
    unseen = set(nodes)
    for root in reversed(finished):
        component = _post_order([root], before, unseen)
        if len(component) > 1 or (component and root in after[root]):
            cycles.append(sorted(component))
    return cycles


def _post_order(roots: list[int], neighbours: Mapping[int, list[int]], unseen: set[int]) -> list[int]:
    order, stack = [], [(-1, iter(roots))]
    while stack:
        node = next((each for each in stack[-1][1] if each in unseen), None)
        if node is None:
            order.append(stack.pop()[0])
        else:
            unseen.remove(node)
            stack.append((node, iter(neighbours[node])))
    return order[:-1]
