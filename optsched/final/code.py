"""A part of a listing as the `Code` that its region keeps, and that code decoded again."""

from collections import deque

from optsched.core.code import Allocation, Code, CodeBlock, Launch, Line, Way
from optsched.formats.assembly.syntax import Statement
from optsched.machine import Machine
from optsched.machine.loading import saved_text
from optsched.program.assembly.body import Body
from optsched.program.assembly.flow import Block
from optsched.program.assembly.hot import Part
from optsched.program.assembly.steps import steps_along
from optsched.program.dependences import Dependence

# The dependences found for the last few codes that were read, each with those codes' blocks. Finding them is half the
# time that a large block takes, and its region and its simulation both need them.
_recent_links: deque[tuple[tuple[CodeBlock, ...], list[Dependence]]] = deque(maxlen=16)


def code_of(part: Part, machine: Machine, allocation: Allocation, launch: Launch) -> Code:
    routes = [list(dict.fromkeys(step.block for step in body.steps)) for body, _ in part.ways]
    number = {block: index for index, block in enumerate(dict.fromkeys(each for route in routes for each in route))}
    blocks = (
        CodeBlock(
            block.name,
            tuple(Line(each.line, each.text, each.is_spill, each.counts) for each in block.statements),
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
        ways=tuple(
            Way(tuple(map(number.__getitem__, route)), way[1]) for route, way in zip(routes, part.ways, strict=True)
        ),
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
    for known, links in _recent_links:
        if known is code.blocks:
            vars(bodies[0])["links"] = links  # as its cached property would
    return bodies


def keep_links(code: Code, body: Body) -> None:
    """Spares `bodies_of` from finding those of the code's first way again."""
    _recent_links.append((code.blocks, body.links))


def statement_of(line: Line) -> Statement:
    mnemonic, _, operands = line.text.partition(" ")
    return Statement(mnemonic, operands, line.line, is_spill=line.spill, counts=line.counts)
