"""What a kernel's assembly says of its registers, its scratch memory and its launch."""

import re

from optsched.core.code import Allocation, Launch
from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.machine.classes import dwords
from optsched.machine.occupancy import declared_waves, kernel_launch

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
        vector=max(
            registers.vector_count(counts["v"], counts["a"]), registers.vector_count(facts.get("next_free_vgpr", 0), 0)
        ),
        scalar=max(counts["s"], facts.get("next_free_sgpr", 0)) + registers.reserved_sgprs,
        scratch=facts.get("private_segment_fixed_size") or max(spilled, default=0),
    )


def launch_of(function: Function, machine: Machine, given: Launch, entry: Launch) -> Launch:
    """From what the user has `given`, the kernel's `entry` in Triton's cache, and its own metadata."""
    if given.waves is not None:
        machine.registers.vector_limit(given.waves)  # refuses a number that no SIMD holds
    if entry.lds_bytes is None and not any(_USES_LDS.match(each.mnemonic) for each in function.statements):
        entry = Launch(entry.workgroup_waves, 0)
    most_threads = function.facts.get("max_flat_workgroup_size", 0)
    fewest_threads = most_threads if "reqd_workgroup_size" in function.facts else 0
    declared = declared_waves(fewest_threads, most_threads, machine.registers.lanes)
    return kernel_launch(given, entry, function.facts.get("group_segment_fixed_size", 0), declared)
