"""The instruction set: what each instruction reads, writes and waits for. docs/isa.md is the overview."""

from optsched.isa.hazards import Via
from optsched.isa.instruction import Effects, Instruction, Operand
from optsched.isa.opcodes import UnknownOpcodeError
from optsched.isa.target import Isa, isa_targets, load_isa

__all__ = ["Effects", "Instruction", "Isa", "Operand", "UnknownOpcodeError", "Via", "isa_targets", "load_isa"]
