"""A part of a listing as the `Code` that its region keeps, and that code decoded again."""

from collections import deque
from typing import NamedTuple

from optsched.core.code import Allocation, Code, CodeBlock, Launch, Line, Way
from optsched.formats.assembly.syntax import Statement
from optsched.machine import Machine
from optsched.machine.loading import saved_text
from optsched.program.assembly.body import Body
from optsched.program.assembly.flow import Block
from optsched.program.assembly.hot import Part
from optsched.program.assembly.steps import steps_along
from optsched.program.dependences import Dependence


class _KnownLinks(NamedTuple):
    """The dependences along the first way of some code."""

    blocks: tuple[CodeBlock, ...]
    loop: bool  # whether those from one iteration to the next are among them
    links: list[Dependence]


# For the code that was read last. Finding them is half the time that a large block takes, and its region and its
# simulation both need them.
_recent_links: deque[_KnownLinks] = deque(maxlen=16)


def code_of(part: Part, machine: Machine, allocation: Allocation, launch: Launch) -> Code:
    ways = [(dict.fromkeys(step.block for step in body.steps), share) for body, share in part.ways]
    on_a_way = dict.fromkeys(block for visited, _ in ways for block in visited)
    number = {block: index for index, block in enumerate(on_a_way)}
    blocks = (
        CodeBlock(
            block.name,
            tuple(
                Line(each.line, each.text, each.is_spill, each.counts, written=each.written)
                for each in block.statements
            ),
            None if block.jump is None else number.get(block.jump),
        )
        for block in map(part.blocks.__getitem__, number)
    )
    return Code(
        allocation=allocation,
        launch=launch,
        ping_pong=part.ping_pong,
        modes=tuple(sorted(part.body.modes)),
        machine=saved_text(machine),
        ways=tuple(Way(tuple(number[block] for block in visited), share) for visited, share in ways),
        left_out={block.name: len(block.statements) for key, block in part.blocks.items() if key not in number},
        blocks=tuple(blocks),
    )


def bodies_of(code: Code, machine: Machine, path: str, *, loop: bool) -> list[Body]:
    """One for each way. `path` is the file that the lines were read from."""
    blocks = [Block(each.name, [statement_of(line) for line in each.lines], [], each.jump) for each in code.blocks]
    bodies = [
        Body(steps_along(blocks, way.blocks, machine, path, loop=loop), machine.isa, frozenset(code.modes), loop)
        for way in code.ways
    ]
    for known in tuple(_recent_links):  # another thread may add to it
        if known.blocks is code.blocks and known.loop == loop:
            vars(bodies[0])["links"] = known.links  # as its cached property would
    return bodies


def keep_links(code: Code, body: Body) -> None:
    """Spares `bodies_of` from finding those of the code's first way again."""
    _recent_links.append(_KnownLinks(code.blocks, body.loop, body.links))


def statement_of(line: Line) -> Statement:
    mnemonic, _, operands = line.text.partition(" ")
    return Statement(mnemonic, operands, line.line, is_spill=line.spill, counts=line.counts, written=line.written)
