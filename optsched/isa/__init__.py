"""The instruction set: what each instruction reads, writes and waits for. docs/isa.md is the overview."""

from optsched.isa.hazards import Via
from optsched.isa.instruction import Effects, Instruction, Operand
from optsched.isa.names import isa_targets
from optsched.isa.opcodes import UnknownOpcodeError
from optsched.isa.target import Isa, has_feature, load_isa

__all__ = [
    "Effects",
    "Instruction",
    "Isa",
    "Operand",
    "UnknownOpcodeError",
    "Via",
    "has_feature",
    "isa_targets",
    "load_isa",
]
