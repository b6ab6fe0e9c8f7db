"""The instructions along one path through the blocks, each with its cost and its registers."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import Timing
from optsched.formats.assembly.syntax import Statement
from optsched.machine import Machine, Opcode
from optsched.machine.operands import Operands, assembly_operands
from optsched.program.assembly.flow import Block

_COMPILER_ONLY = ("copy", "fence", "undefined", "pseudo", "pseudo_scalar", "pseudo_wait")


class Step(NamedTuple):
    statement: Statement
    opcode: Opcode
    operands: Operands
    timing: Timing  # the opcode's, but for a branch that is taken
    block: int

    @property
    def is_padding(self) -> bool:
        """Whether a compiler adds it after scheduling, to suit the order."""
        return self.opcode.kind in ("wait", "nop", "hint") or self.opcode.mnemonic == "v_nop"


def opcode_of(statement: Statement, machine: Machine, path: str) -> Opcode:
    try:
        if "::" in statement.operands:
            machine.opcode("".join(statement.operands.partition("::")[2].split()[:1]))
        opcode = machine.opcode(statement.mnemonic, statement.operands)
        if opcode.is_marker or opcode.kind in _COMPILER_ONLY:
            raise InputError(f"{statement.mnemonic} is a compiler's pseudo-instruction, not assembly")
    except InputError as error:
        raise type(error)(error.cause, path, statement.line) from None
    return opcode


def steps_along(blocks: Sequence[Block], way: Sequence[int], machine: Machine, path: str, *, loop: bool) -> list[Step]:
    """In a loop, the last block leads back to the first."""
    steps = []
    for number, following in zip(way, [*way[1:], way[0] if loop else None], strict=True):
        block = blocks[number]
        for statement in block.statements:
            opcode = opcode_of(statement, machine, path)
            try:
                operands = assembly_operands(opcode, statement.operands)
            except InputError as error:
                raise InputError(error.cause, path, statement.line) from None
            timing = opcode.timing
            if statement is block.statements[-1] and following is not None and following == block.jump:
                timing = structs.replace(timing, issue=max(machine.branch, 1))
            steps.append(Step(statement, opcode, operands, timing, number))
    return steps
