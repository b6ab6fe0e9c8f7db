"""The address of a memory instruction as base operands and an offset, as LLVM's AMDGPU target reads it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from optsched.formats.mir.effects import Effects
from optsched.formats.mir.syntax import MirInstruction, Operand
from optsched.formats.mir.tokens import integer


class Address(NamedTuple):
    base: tuple[str, ...]
    offset: int


def address_of(instruction: MirInstruction, effects: Effects) -> Address | None:
    """None for all but plain loads and stores with one address."""
    if effects.dma or effects.loads == effects.stores or len(instruction.memory) != 1 or "ADDTID" in instruction.opcode:
        return None
    sources, opcode = instruction.sources, instruction.opcode
    if effects.space == "ds" and not re.search(r"(READ|WRITE)2|2ADDR", opcode):
        return _address(sources[:1], sources[1 + effects.stores :][:1])
    if effects.space == "buffer":
        sources = sources[effects.stores :]
        leading = 1 if "_OFFSET" in opcode else 2  # the address register, if any, and the resource
        scalar = sources[leading : leading + 1]
        if scalar and integer(scalar[0].text) is not None:
            return _address(sources[:leading], sources[leading : leading + 2])
        return _address(sources[: leading + 1], sources[leading + 1 : leading + 2])
    if effects.space in ("global", "flat", "scratch"):
        first = next((place for place, each in enumerate(sources) if integer(each.text) is not None), len(sources))
        base = sources[:first]
        if effects.stores:
            data = 0 if effects.space == "scratch" else 1
            base = base[:data] + base[data + 1 :]
        return _address(base, sources[first : first + 1])
    return None


def _address(base: Sequence[Operand], offsets: Sequence[Operand]) -> Address | None:
    numbers = [integer(each.text) for each in offsets]
    if not base or not numbers or None in numbers or any(each.undef for each in base):
        return None
    names = tuple(f"{each.register}.{each.subregister}" if each.register else each.text for each in base)
    return Address(names, sum(filter(None, numbers)))
