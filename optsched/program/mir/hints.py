"""Scheduling hints. A `sched_barrier` binds; `sched_group_barrier` and `iglp_opt` only ask, and add no edge."""

from collections.abc import Iterator, Sequence
from enum import IntFlag
from functools import cache
from itertools import pairwise

from optsched.core.llvm_view import REQUESTS
from optsched.isa import Instruction
from optsched.program.dependences import Link
from optsched.program.dependences.memory import MAX_EXACT_LINKS
from optsched.program.mir.node import Node

_NO_CODE = ("COPY", "IMPLICIT_DEF", "KILL", "REG_SEQUENCE")
_NOTE = "{} is a request, not an edge: the optimum need not follow it, and all orders are scored on one DAG."


class Kind(IntFlag):
    """The bits of a mask: each names what may pass."""

    ALU = 1
    VALU = 2
    SALU = 4
    MATRIX = 8
    VMEM = 16
    VMEM_READ = 32
    VMEM_WRITE = 64
    DS = 128
    DS_READ = 256
    DS_WRITE = 512
    TRANS = 1024
    DMA = 2048


_FAMILIES = {
    Kind.ALU: Kind.VALU | Kind.SALU | Kind.MATRIX | Kind.TRANS,
    Kind.VMEM: Kind.VMEM_READ | Kind.VMEM_WRITE | Kind.DMA,
    Kind.DS: Kind.DS_READ | Kind.DS_WRITE | Kind.DMA,
}


def hint_links(nodes: Sequence[Node]) -> Iterator[Link]:
    barriers = [index for index, node in enumerate(nodes) if node.written.opcode == "SCHED_BARRIER"]
    kinds = [int(hint_kind(node.instruction)) for node in nodes] if barriers else []
    held = {index: _held_back(nodes[index].written.first_immediate or 0) for index in barriers}
    reach = dict.fromkeys(barriers, range(len(nodes)))
    if len(barriers) * len(nodes) > MAX_EXACT_LINKS:
        # With barriers of one mask kept in order, each needs links only as far as its neighbours.
        for mask in set(held.values()):
            alike = [index for index in barriers if held[index] == mask]
            yield from (Link(before, after, "artificial") for before, after in pairwise(alike))
            reach |= zip(alike, map(range, [0, *alike], [*alike[1:], len(nodes)]), strict=False)
    for barrier in reversed(barriers):
        for index in reach[barrier]:
            # LLVM takes a load to LDS for an ALU instruction first, and then lets it pass since it accesses memory.
            if kinds[index] & held[barrier] and not (nodes[index].instruction.effects.dma and held[barrier] & Kind.ALU):
                yield Link(min(index, barrier), max(index, barrier), "artificial")


def hint_notes(nodes: Sequence[Node]) -> list[str]:
    opcodes = {node.written.opcode for node in nodes}
    return [_NOTE.format(opcode.lower()) for opcode in REQUESTS if opcode in opcodes]


@cache
def _held_back(mask: int) -> int:
    held = ~mask & (2 * Kind.DMA - 1)
    for family, members in _FAMILIES.items():
        if not held & family:
            held &= ~int(members)
        elif held & members != members:
            held &= ~int(family)
    return int(held)


def hint_kind(instruction: Instruction) -> Kind:
    effects = instruction.effects
    if instruction.members or instruction.name == "INLINEASM":
        return ~Kind(0)  # LLVM guesses, so we hold it back wherever it might
    if instruction.name in _NO_CODE or "meta" in instruction.traits or instruction.name.endswith("ASYNCMARK"):
        return Kind(0)
    if effects.dma:
        return Kind.DMA | Kind.VMEM | Kind.DS
    if "ds" in instruction.traits:
        return Kind.DS | Kind(Kind.DS_READ * effects.loads | Kind.DS_WRITE * effects.stores)
    if effects.space == "smem":
        return Kind(0)
    if effects.space:
        return Kind.VMEM | Kind(Kind.VMEM_READ * effects.loads | Kind.VMEM_WRITE * effects.stores)
    if "matrix" in instruction.traits:
        return Kind.ALU | Kind.MATRIX
    if "valu" in instruction.traits:
        return Kind.ALU | (Kind.TRANS if "trans" in instruction.traits else Kind.VALU)
    return Kind.ALU | Kind.SALU
