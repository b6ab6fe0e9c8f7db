"""Finds each loop of MIR in the assembly that was made from it.

LLVM renumbers and rearranges the blocks. But after the scheduler it adds no matrix instruction and no access, spills
aside, so a loop is known by those, then by its size, and then by its place.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from optsched.formats.mir.syntax import Function
from optsched.program.assembly.hot import Part
from optsched.program.assembly.paths import is_matrix, moves_data
from optsched.program.loops import find_loops
from optsched.program.mir.flow import successors

_NO_CODE = re.compile(r"copy|kill|implicit_def|sched_|iglp_|dbg_|wave_barrier|atomic_fence")
_ADDED_LATER = re.compile(r"s_wait|[sv]_nop|s_delay_alu|s_clause|s_set_vgpr_msb|[sv]_(dual_)?movk?_|v_accvgpr")


class Shape(NamedTuple):
    matrix: int
    accesses: int
    size: int
    work: int  # the size without waits, nops and moves, of which the compiler adds any number

    @classmethod
    def of(cls, mnemonics: Iterable[str]) -> "Shape":
        names = [each for each in mnemonics if not _NO_CODE.match(each)]
        work = sum(1 + each.startswith("v_dual_") for each in names if not _ADDED_LATER.match(each))
        return cls(sum(map(is_matrix, names)), sum(map(moves_data, names)), len(names), work)

    def can_become(self, compiled: "Shape") -> bool:
        """Not if the compiler found most of it dead, as it may in MIR that was written by hand."""
        return 2 * compiled.matrix >= self.matrix >= compiled.matrix / 2 and 2 * compiled.size >= self.size

    def distance(self, other: "Shape") -> tuple[int, int, float]:
        sizes = abs(self.work - other.work) / max(self.work, other.work, 1)
        return abs(self.matrix - other.matrix), abs(self.accesses - other.accesses), sizes


class MirLoops:
    """A function's loops, as assembly has them: a spin or a waterfall is part of the matrix loop around it."""

    def __init__(self, function: Function) -> None:
        self._blocks = {block.number: block for block in function.blocks}
        graph = successors(function.blocks)
        self.header_of: dict[int, int] = {}  # by block
        self._shapes: dict[int, Shape] = {}  # by header
        for loop in find_loops(graph, graph).loops:
            shape = self._shape(loop.blocks)
            if not loop.inner or (shape.matrix and not self._shape(loop.inner).matrix):
                self._shapes[loop.blocks[0]] = shape
                self.header_of = dict.fromkeys(loop.blocks, loop.blocks[0]) | self.header_of

    def in_assembly(self, parts: Sequence[Part]) -> dict[int, Part]:
        """By block: the part that holds it. In a kernel with no loop, the largest block has one."""
        if not self._shapes:
            shapes = {number: self._shape([number]) for number in self._blocks}
            largest = max(shapes, key=lambda number: shapes[number].size)
            return {largest: parts[0]} if parts and 2 * _shape_of(parts[0]).size >= shapes[largest].size else {}
        compiled = sorted((each for each in parts if each.depth), key=lambda each: next(iter(each.blocks)))
        theirs = list(map(_shape_of, compiled))
        offers = sorted(
            (shape.distance(other), abs(place - their_place), header, their_place)
            for place, (header, shape) in enumerate(sorted(self._shapes.items()))
            for their_place, other in enumerate(theirs)
            if shape.can_become(other)
        )
        found: dict[int, Part] = {}
        taken = set()
        for *_, header, place in offers:
            if header not in found and place not in taken:
                found[header] = compiled[place]
                taken.add(place)
        return {block: found[header] for block, header in self.header_of.items() if header in found}

    def _shape(self, blocks: Iterable[int]) -> Shape:
        instructions = (each for number in blocks for each in self._blocks[number].instructions)
        return Shape.of(part.opcode.lower() for each in instructions for part in each.parts)


def _shape_of(part: Part) -> Shape:
    statements = (each for block in part.blocks.values() for each in block.statements)
    return Shape.of(each.mnemonic for each in statements if not each.is_spill)
