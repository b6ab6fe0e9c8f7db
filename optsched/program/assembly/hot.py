"""Chooses the parts of a listing that are worth timing."""

import re
from typing import NamedTuple

from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.flow import Block, Flow
from optsched.program.assembly.paths import PathChoice, matrix_count, way_through, ways_round
from optsched.program.assembly.ping_pong import ping_pong_headers
from optsched.program.assembly.steps import check_opcodes, steps_along


class Part(NamedTuple):
    """A loop, or a block that is in none."""

    blocks: dict[int, Block]  # all of them, by number, the header first
    depth: int
    ways: list[tuple[Body, float]]  # each with its share of the iterations, commonest first
    ping_pong: bool

    @property
    def label(self) -> str:
        return next(iter(self.blocks.values())).name

    @property
    def block(self) -> str:
        """The compiler's number for its header, as `bb.6`, if the label holds one."""
        numbered = re.fullmatch(r"\.?L?BB\d+_(\d+)", self.label)
        return f"bb.{numbered[1]}" if numbered else ""

    @property
    def body(self) -> Body:
        return self.ways[0][0]

    @property
    def matrix(self) -> int:
        return sum(step.opcode.is_matrix for step in self.body.steps)

    @property
    def heat(self) -> tuple[int, int, int, int]:
        """With a trace, first the work that it was seen to do. That comes from the counts, and not from the times."""
        steps = self.body.steps
        work = sum(step.statement.counts.hits * step.timing.span for step in steps if step.statement.counts)
        return work, self.depth, self.matrix, len(steps)


def hot_parts(
    function: Function,
    machine: Machine,
    path: str,
    *,
    every: bool = False,
    one_pass: bool = False,
    choice: PathChoice | None = None,
) -> list[Part]:
    """The innermost loops, or the largest block if there is none; with `every`, all other blocks too."""
    flow = Flow(function, path)
    blocks = flow.blocks
    check_opcodes((each for number in flow.reachable for each in blocks[number].statements), machine, path)
    traced = function.statements[0].counts is not None
    ran = {each for each in flow.reachable if not traced or blocks[each].hits}
    offset = ping_pong_headers(flow)

    def part(ways: list[tuple[list[int], float]], members: list[int], depth: int, loop: bool) -> Part:
        bodies = [
            (Body(steps_along(blocks, way, machine, path, loop=loop), machine.isa, function.modes, loop), share)
            for way, share in ways
        ]
        return Part({each: blocks[each] for each in members}, depth, bodies, loop and members[0] in offset)

    parts: list[Part] = []
    depths: dict[int, int] = {}
    covered: set[int] = set()
    for loop in flow.loops:
        depths |= dict.fromkeys(loop.blocks, loop.depth)
        # A spin or a waterfall inside a loop of matrix instructions does not make that loop cold.
        has_matrix = [any(matrix_count(blocks[each]) for each in some) for some in (loop.blocks, loop.inner)]
        if loop.blocks[0] in ran and (not loop.inner or has_matrix == [True, False]):
            parts.append(part(ways_round(blocks, loop, choice or PathChoice()), loop.blocks, loop.depth, not one_pass))
            covered.update(loop.blocks)
    others = sorted(ran - covered)
    if not every:
        others = [] if parts or not others else [max(others, key=lambda each: _size(blocks[each]))]
    parts += [part([([each], 1.0)], [each], depths.get(each, 0), False) for each in others]
    return sorted(parts, key=lambda each: each.heat, reverse=True)


def whole_pass(function: Function, machine: Machine, path: str) -> Part:
    flow = Flow(function, path)
    way = way_through(flow.blocks, flow.reachable)
    body = Body(steps_along(flow.blocks, way, machine, path, loop=False), machine.isa, function.modes, False)
    return Part({each: flow.blocks[each] for each in way}, 0, [(body, 1.0)], False)


def _size(block: Block) -> tuple[int, int]:
    return matrix_count(block), len(block.statements)
