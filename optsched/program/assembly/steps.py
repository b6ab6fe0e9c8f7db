"""The instructions along one path through the blocks, decoded and with their costs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import Timing
from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.assembly.syntax import Statement
from optsched.isa import Instruction
from optsched.machine import Machine, Opcode
from optsched.program.assembly.flow import Block


class Step(NamedTuple):
    statement: Statement
    instruction: Instruction
    opcode: Opcode
    timing: Timing  # the opcode's, but for a branch that is taken
    block: int

    @property
    def is_padding(self) -> bool:
        return self.instruction.is_padding


def make_step(statement: Statement, machine: Machine, block: int) -> Step:
    """Errors have no file or line yet."""
    instruction = decode_assembly(statement.mnemonic, statement.operands, machine.isa)
    opcode = machine.cost(instruction)
    return Step(statement, instruction, opcode, opcode.timing, block)


def recosted(step: Step, machine: Machine) -> Step:
    """On another machine of the same target. A branch that was taken still is."""
    opcode = machine.cost(step.instruction)
    is_taken = step.timing is not step.opcode.timing
    return step._replace(opcode=opcode, timing=_taken(opcode.timing, machine) if is_taken else opcode.timing)


def _taken(branch: Timing, machine: Machine) -> Timing:
    return structs.replace(branch, issue=max(machine.branch, 1))


def check_opcodes(statements: Iterable[Statement], machine: Machine, path: str) -> None:
    """Code that is not timed is not decoded, but the machine must have its opcodes."""
    known: set[str] = set()
    for statement in statements:
        try:
            if statement.mnemonic not in known:
                known.add(machine.opcode(statement.mnemonic).name)
        except InputError as error:
            raise type(error)(error.cause, path, statement.shown) from None


def steps_along(blocks: Sequence[Block], way: Sequence[int], machine: Machine, path: str, *, loop: bool) -> list[Step]:
    """In a loop, the last block leads back to the first."""
    steps: list[Step] = []
    indexing = False
    for number, following in zip(way, [*way[1:], way[0] if loop else None], strict=True):
        block = blocks[number]
        for statement in block.statements:
            try:
                step = make_step(statement, machine, number)
            except InputError as error:
                raise type(error)(error.cause, path, statement.shown) from None
            # M0 is added to its register numbers, or it began with the step before.
            if indexing or (steps and "prefix" in steps[-1].instruction.traits):
                step = step._replace(
                    instruction=structs.replace(step.instruction, traits=step.instruction.traits | {"opaque"})
                )
            indexing = {"s_set_gpr_idx_on": True, "s_set_gpr_idx_off": False}.get(statement.mnemonic, indexing)
            if statement is block.statements[-1] and following is not None and following == block.jump:
                step = step._replace(timing=_taken(step.timing, machine))
            steps.append(step)
    return steps
