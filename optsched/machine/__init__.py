"""The machine model. Its tables are the files in data/."""

from optsched.isa import UnknownOpcodeError, Via
from optsched.machine.files import available_machines, is_bundled
from optsched.machine.loading import PROFILES, TARGETS, is_supported, load_machine
from optsched.machine.model import Machine
from optsched.machine.opcode import LlvmCost, Opcode
from optsched.machine.registers import Registers

__all__ = [
    "PROFILES",
    "TARGETS",
    "LlvmCost",
    "Machine",
    "Opcode",
    "Registers",
    "UnknownOpcodeError",
    "Via",
    "available_machines",
    "is_bundled",
    "is_supported",
    "load_machine",
]
