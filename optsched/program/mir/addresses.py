"""The address of a memory instruction as base operands and an offset, as LLVM's AMDGPU target reads it."""

import re
from typing import NamedTuple

from optsched.formats.mir.tokens import integer
from optsched.isa import Instruction

_BASES = {"ds": ("addr",), "buffer": ("srsrc", "vaddr", "soffset"), "smem": ("sbase",)}
_FLAT_BASES = ("vaddr", "saddr")
_DATA = ("vdst", "sdst", "vdata", "data0")


class Address(NamedTuple):
    base: tuple[str, ...]  # in LLVM's order
    offset: int
    size: int  # of its data registers, in bytes


def address_of(instruction: Instruction) -> Address | None:
    """None unless it moves one run of bytes, or has two addresses that are neighbours."""
    space, constants = instruction.effects.space, instruction.constants
    registers = {each.role: each for each in (*instruction.reads, *instruction.writes)}
    data = next((registers[role] for role in _DATA if role in registers), None)
    if data is None or space in ("", "image", "tensor"):
        return None
    size, offset = 4 * data.width, integer(constants.get("offset", "0" if space == "smem" else ""))
    first, second = integer(constants.get("offset0", "")), integer(constants.get("offset1", ""))
    if first is not None and second == first + 1:
        stride = 64 if re.search("st(ride)?64", instruction.mnemonic) else 1
        offset = first * stride * (size // 2 if data.role == "vdst" else size)
    base = []
    for role in _BASES.get(space, _FLAT_BASES):
        if role in registers:
            base.append(f"{registers[role].register}.{registers[role].lanes}")
        elif (number := integer(constants.get(role, "0"))) is not None:
            offset = None if offset is None else offset + number
        elif "undef" in constants[role]:
            return None
        else:
            base.append(constants[role])
    return Address(tuple(base), offset, size) if base and offset is not None else None
