"""A function's shape: its scheduling regions, and how deep in loops each block lies."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from optsched.formats.mir.syntax import Block
from optsched.program.loops import find_loops
from optsched.program.mir.node import Node


class Stretch(NamedTuple):
    """The instructions between two scheduling boundaries."""

    nodes: list[Node]
    closing: Node | None  # the boundary that follows, or None at the end of the block


class Nesting(NamedTuple):
    depth: int = 0
    innermost: bool = False  # its loop holds no other


def split_block(nodes: Sequence[Node]) -> list[Stretch]:
    runs = [(boundary, list(run)) for boundary, run in groupby(nodes, lambda node: node.written.is_boundary)]
    return [
        Stretch(run, runs[index + 1][1][0] if index + 1 < len(runs) else None)
        for index, (boundary, run) in enumerate(runs)
        if not boundary
    ]


def successors(blocks: Sequence[Block]) -> dict[int, list[int]]:
    return {block.number: block.successors for block in blocks}


def loop_nesting(blocks: Sequence[Block]) -> dict[int, Nesting]:
    """Pasted blocks may be entered anywhere. Loops past the limit of depth count as part of the one around them."""
    graph = successors(blocks)
    nesting = dict.fromkeys(graph, Nesting())
    for loop in find_loops(graph, graph).loops:
        nesting |= dict.fromkeys(loop.blocks, Nesting(loop.depth, not loop.inner))
    return nesting
