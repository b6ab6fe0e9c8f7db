"""The machine model. Its tables are the files in data/."""

from optsched.machine.files import available_machines
from optsched.machine.loading import PROFILES, TARGETS, load_machine
from optsched.machine.model import Machine
from optsched.machine.names import Flavor
from optsched.machine.opcode import LlvmCost, Opcode, UnknownOpcodeError
from optsched.machine.registers import Registers
from optsched.machine.retime import retime
from optsched.machine.tables import Via

__all__ = [
    "PROFILES",
    "TARGETS",
    "Flavor",
    "LlvmCost",
    "Machine",
    "Opcode",
    "Registers",
    "UnknownOpcodeError",
    "Via",
    "available_machines",
    "load_machine",
    "retime",
]
