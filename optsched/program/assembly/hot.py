"""Chooses the parts of a listing that are worth timing."""

import re
from typing import NamedTuple

from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.flow import Block, Flow
from optsched.program.assembly.steps import check_opcodes, steps_along

_MATRIX = re.compile(r"v_s?(mfma|wmma)")
MATRIX_WORTH = 1 << 24  # more than any number of other instructions


class Part(NamedTuple):
    """A loop, or a block that is in none."""

    label: str  # as written, or else its address or its line
    block: str  # the compiler's number for it, as `bb.6`, if the label holds one
    depth: int
    ways: list[tuple[Body, float]]  # each with its share of the iterations, commonest first
    left_out: int  # the loop's instructions that are on none of those ways

    @property
    def body(self) -> Body:
        return self.ways[0][0]

    @property
    def matrix(self) -> int:
        return sum(step.opcode.is_matrix for step in self.body.steps)

    @property
    def heat(self) -> tuple[int, int, int]:
        return self.depth, self.matrix, len(self.body.steps)


def hot_parts(
    function: Function, machine: Machine, path: str, *, every: bool = False, one_pass: bool = False
) -> list[Part]:
    """The innermost loops, or the largest block if there is none; with `every`, all other blocks too."""
    flow = Flow(function, path)
    blocks = flow.blocks
    check_opcodes((each for number in flow.reachable for each in blocks[number].statements), machine, path)
    traced = function.statements[0].counts is not None
    ran = {
        each
        for each in flow.reachable
        if not traced or any(s.counts and s.counts.hits for s in blocks[each].statements)
    }

    def part(ways: list[tuple[list[int], float]], members: list[int], depth: int, loop: bool) -> Part:
        bodies = [
            (Body(steps_along(blocks, way, machine, path, loop=loop), machine.isa, function.modes, loop), share)
            for way, share in ways
        ]
        unused = set(members).difference(*(way for way, _ in ways))
        return Part(*_names(blocks[members[0]]), depth, bodies, sum(len(blocks[each].statements) for each in unused))

    parts: list[Part] = []
    depths: dict[int, int] = {}
    covered: set[int] = set()
    for loop in flow.loops:
        depths |= dict.fromkeys(loop.blocks, loop.depth)
        # A spin or a waterfall inside a loop of matrix instructions does not make that loop cold.
        has_matrix = [any(_worth(blocks[each]) >= MATRIX_WORTH for each in some) for some in (loop.blocks, loop.inner)]
        if loop.blocks[0] in ran and (not loop.inner or has_matrix == [True, False]):
            parts.append(part(flow.paths(loop, _worth), loop.blocks, loop.depth, not one_pass))
            covered.update(loop.blocks)
    others = sorted(ran - covered)
    if not every:
        others = [] if parts or not others else [max(others, key=lambda each: _worth(blocks[each]))]
    parts += [part([([each], 1.0)], [each], depths.get(each, 0), False) for each in others]
    return sorted(parts, key=lambda each: each.heat, reverse=True)


def _worth(block: Block) -> int:
    return sum(MATRIX_WORTH if _MATRIX.match(each.mnemonic) else 1 for each in block.statements)


def _names(block: Block) -> tuple[str, str]:
    first = block.statements[0]
    numbered = re.fullmatch(r"\.?L?BB\d+_(\d+)", block.label)
    place = f"line{first.line}" if first.address is None else f"{first.address:#x}"
    return block.label or place, f"bb.{numbered[1]}" if numbered else ""
