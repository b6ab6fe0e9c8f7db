"""What a kernel's assembly says of its registers, its scratch memory and its launch."""

import re

from optsched.core.code import Allocation, Launch
from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.machine.classes import dwords
from optsched.machine.occupancy import MAX_WORKGROUP_THREADS

_REGISTER = re.compile(r"(?<![\w.:])([vas])(?:\[\d{1,4}:(\d{1,4})\]|(\d{1,4})\b)")
_OFFSET = re.compile(r"\boffset:(\d{1,9})\b")
_USES_LDS = re.compile(r"ds_(?!b?permute|swizzle|nop)|s_barrier")


def allocation_of(function: Function, machine: Machine) -> Allocation:
    """Registers and scratch are counted in the code; the descriptor, if the file has one, may reserve more."""
    counts = dict.fromkeys("vas", 0)
    for file, last, single in set(_REGISTER.findall(" ".join(each.operands for each in function.statements))):
        counts[file] = max(counts[file], int(last or single) + 1)
    registers, facts = machine.registers, function.facts
    spilled = (
        sum(map(int, _OFFSET.findall(each.operands))) + 4 * dwords(each.mnemonic)
        for each in function.statements
        if each.is_spill
    )
    return Allocation(
        vgprs=counts["v"],
        agprs=counts["a"],
        sgprs=counts["s"],
        vector=max(registers.vector_count(counts["v"], counts["a"]), facts.get("next_free_vgpr", 0)),
        scalar=max(counts["s"], facts.get("next_free_sgpr", 0)) + registers.reserved_sgprs,
        scratch=facts.get("private_segment_fixed_size") or max(spilled, default=0),
    )


def launch_of(function: Function, machine: Machine, given: Launch, entry: Launch) -> Launch:
    """What the user has `given` outranks the kernel's `entry` in Triton's cache, and that its own metadata."""
    if given.waves is not None:
        machine.registers.vector_limit(given.waves)  # refuses a number that no SIMD holds
    static = function.facts.get("group_segment_fixed_size", 0)
    lds: int | None = static + (entry.lds_bytes or 0)
    if given.lds_bytes is not None:
        lds = max(given.lds_bytes, static)
    elif entry.lds_bytes is None and not static and any(_USES_LDS.match(each.mnemonic) for each in function.statements):
        lds = None  # it is all dynamic
    # The largest size is what a kernel with no launch bounds gets, and says nothing of its launch.
    threads = function.facts.get("max_flat_workgroup_size", 0) % MAX_WORKGROUP_THREADS
    declared = -(-threads // machine.registers.lanes) or None
    return Launch(given.workgroup_waves or entry.workgroup_waves or declared, lds, given.waves)
