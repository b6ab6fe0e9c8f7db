"""The registers, scratch memory and occupancy of a kernel."""

import re

from optsched.core.assembly_timing import Usage
from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine

SIMDS = 4
_REGISTER = re.compile(r"(?<![\w.:])([vas])(?:\[\d{1,4}:(\d{1,4})\]|(\d{1,4})\b)")


def usage_of(function: Function, machine: Machine) -> Usage:
    """Registers are counted in the code; the descriptor, if the file has one, may reserve more."""
    counts = dict.fromkeys("vas", 0)
    for file, last, single in set(_REGISTER.findall(" ".join(each.operands for each in function.statements))):
        counts[file] = max(counts[file], int(last or single) + 1)
    registers, facts = machine.registers, function.facts
    vector = max(registers.vector_count(counts["v"], counts["a"]), facts.get("next_free_vgpr", 0))
    waves = registers.waves(vector, 0, max(counts["s"], facts.get("next_free_sgpr", 0)) + registers.reserved_sgprs)
    if lds := facts.get("group_segment_fixed_size"):
        in_group = -(-facts.get("max_flat_workgroup_size", SIMDS * registers.lanes) // registers.lanes)
        waves = min(waves, max(1, -(-(machine.tables.lds.bytes // lds) * in_group // SIMDS)))
    return Usage(counts["v"], counts["a"], counts["s"], facts.get("private_segment_fixed_size", 0), waves)
