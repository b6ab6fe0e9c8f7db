"""A MIR file as written: its functions, blocks, instructions and operands. Lines count from 1."""

import re
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from optsched.core.region import Region, RegisterFile
from optsched.formats.mir.module import IrFunction, IrModule
from optsched.formats.mir.tokens import integer
from optsched.isa.opcodes import mir_forms

# Besides terminators and calls.
_ENDS_REGION = re.compile(
    r"S_SETREG_(IMM32_)?B32|S_SETPRIO.*|S_SET_GPR_IDX_(ON|OFF|MODE)|.*_LABEL|CFI_INSTRUCTION|FAKE_USE|INLINEASM_BR"
)


class Operand(Struct, frozen=True, gc=False):
    """One operand. Only `text` is set on one that is no register."""

    text: str
    register: str = ""  # `%12`, `%name` or `$vcc`
    subregister: str = ""  # `sub0_sub1`
    register_class: str = ""  # where it is written on the operand
    is_def: bool = False
    implicit: bool = False
    undef: bool = False
    dead: bool = False
    early_clobber: bool = False
    internal: bool = False  # reads what its own bundle wrote

    @property
    def is_virtual(self) -> bool:
        return self.register.startswith("%")


class MemoryOperand(Struct, frozen=True, gc=False):
    """What follows `::`."""

    loads: bool
    stores: bool
    ordered: bool  # volatile, or atomic and stronger than `unordered`
    invariant: bool  # and dereferenceable, so nothing can change it
    size: int | None  # in bytes
    pointer: str  # `%ir.name`, `@global`, `%stack.0`, `constant-pool`, or empty
    offset: int
    address_space: int
    scopes: str  # the `!alias.scope` node
    no_alias: str  # the `!noalias` node
    type_tag: str  # the `!tbaa` node


class MirInstruction(Struct, gc=False):
    """An instruction, or a whole bundle."""

    opcode: str
    operands: tuple[Operand, ...]  # in LLVM's order: the results first
    memory: tuple[MemoryOperand, ...]
    flags: tuple[str, ...]  # `nofpexcept`, `nuw`, ...
    text: str  # without its debug location
    location: str  # the `debug-location` node
    line: int
    last_line: int  # a bundle's closing brace; otherwise `line`
    members: tuple["MirInstruction", ...] = ()  # of a bundle, without the `BUNDLE` header

    @property
    def is_debug(self) -> bool:
        """Debug instructions belong to no region, and LLVM keeps each behind the instruction before it."""
        return self.opcode.startswith(("DBG_", "PSEUDO_PROBE"))

    @property
    def sources(self) -> list[Operand]:
        """The explicit operands after the opcode."""
        return [each for each in self.operands if not each.is_def and not each.implicit]

    @property
    def parts(self) -> tuple["MirInstruction", ...]:
        """The instructions that are really issued."""
        return self.members or (self,)

    @property
    def first_immediate(self) -> int | None:
        return integer(self.operands[0].text) if self.operands else None

    @property
    def falls_through(self) -> bool:
        return "ends_flow" not in _flow_traits(self.parts[-1].opcode)

    @property
    def is_boundary(self) -> bool:
        """Whether LLVM ends a scheduling region here."""
        if any(operand.is_def and operand.register.startswith("$exec") for operand in self.operands):
            return True
        if self.opcode == "SCHED_BARRIER":
            return not self.first_immediate
        return any("ends_region" in _flow_traits(part.opcode) for part in self.parts)


@lru_cache(maxsize=4096)
def _flow_traits(opcode: str) -> frozenset[str]:
    traits = frozenset[str]().union(*(form.traits for form in mir_forms(opcode)))
    return traits | {"ends_region"} if traits & {"terminator", "call"} or _ENDS_REGION.fullmatch(opcode) else traits


class Block(Struct):
    number: int
    line: int
    instructions: list[MirInstruction]  # debug instructions and terminators too
    successors: list[int]  # block numbers
    live_ins: list[str]  # physical registers


class RegisterClass(NamedTuple):
    name: str
    file: RegisterFile
    lanes: int  # one bit for each 16-bit half


class Function(Struct):
    name: str
    line: int  # the first of its YAML document
    body_line: int  # that of `body:`, or 0 in a pasted block
    last_line: int
    blocks: list[Block]
    classes: dict[str, RegisterClass]  # of each virtual register
    info: dict[str, str]  # the plain entries of `machineFunctionInfo`
    ir: IrFunction  # empty where the file has none
    pasted: bool  # it has no header, so it may be any part of a function
    notes: list[str]  # what had to be assumed


class MirFile(Struct):
    path: str
    lines: list[str]  # without line ends, and without Triton's trailer
    module: IrModule
    functions: list[Function]


class MirRegion(Struct):
    """A region with the text that it came from: `instructions[i]` is `region.instructions[i]`."""

    region: Region
    function: Function
    block: Block
    instructions: list[MirInstruction]
