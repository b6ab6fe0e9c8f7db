"""The addresses that LLVM's load and store clustering compares."""

import re
from collections.abc import Mapping, Sequence

from optsched.core.llvm_view import Access
from optsched.formats.mir.effects import Effects, effects_of
from optsched.formats.mir.registers import lanes_of, width_of
from optsched.formats.mir.syntax import MirInstruction, Operand, RegisterClass
from optsched.formats.mir.tokens import integer
from optsched.program.mir.addresses import Address, address_of
from optsched.program.mir.pointers import Pointers

_TWO_ADDRESSES = re.compile(r"(READ|WRITE)2|2ADDR")


def find_accesses(
    instructions: Sequence[MirInstruction], classes: Mapping[str, RegisterClass], pointers: Pointers, *, stores: bool
) -> dict[int, Access]:
    """Those of the loads, and of the stores too on a target that clusters them."""
    found: dict[int, tuple[Address, int, object]] = {}
    for index, instruction in enumerate(instructions):
        effects = effects_of(instruction) if instruction.memory else Effects()
        if (effects.loads or (stores and effects.stores)) and (data := _data(instruction, effects)):
            size = 4 * width_of(lanes_of(data, classes)) if data.is_virtual else 4 * (data.register.count("_") + 1)
            if address := _address(instruction, effects, size):
                found[index] = address, size, _object(instruction, pointers)
    keys = {index: tuple(map(_sort_key, address.base)) for index, (address, _, _) in found.items()}
    rank = {key: place for place, key in enumerate(sorted(set(keys.values())))}
    firsts: dict[str, int] = {}
    objects: dict[object, int] = {None: 0}
    return {
        index: Access(
            rank[keys[index]],
            address.offset,
            size,
            firsts.setdefault(address.base[0], len(firsts)),
            objects.setdefault(pointed, len(objects)),
        )
        for index, (address, size, pointed) in found.items()
    }


def _data(instruction: MirInstruction, effects: Effects) -> Operand | None:
    """The operand whose width LLVM takes for the access's."""
    first = instruction.operands[0] if instruction.operands else None
    if first is None or not effects.space or (effects.dma and "ASYNC" not in instruction.opcode):
        return None
    place = 0 if effects.space in ("buffer", "scratch") or effects.dma else 1
    data = first if first.is_def else next(iter(instruction.sources[place:]), None)
    return data if data and data.register else None


def _address(instruction: MirInstruction, effects: Effects, size: int) -> Address | None:
    """Its base operands are in LLVM's order: a buffer's resource first, and a vector address before a scalar one."""
    names = [f"{each.register}.{each.subregister}" for each in instruction.sources if each.register]
    numbers = [number for each in instruction.sources if (number := integer(each.text)) is not None]
    if not names or not numbers:
        return None
    if effects.space == "scalar":
        return Address((names[0],), numbers[0])
    if effects.dma:
        return Address(tuple(reversed(names[1:])), numbers[0])
    if effects.space == "ds" and _TWO_ADDRESSES.search(instruction.opcode):
        element = (size // 2 if effects.loads else size) * (64 if re.search("ST(RIDE)?64", instruction.opcode) else 1)
        return Address((names[0],), numbers[0] * element) if numbers[1:2] == [numbers[0] + 1] else None
    # An atomic is laid out like a store.
    address = address_of(instruction, effects._replace(loads=not effects.stores))
    if address is None:
        return None
    swapped = "_OFFSET" not in instruction.opcode if effects.space == "buffer" else effects.space == "global"
    if swapped and not (effects.space == "global" and effects.stores):
        return address._replace(base=(*address.base[1::-1], *address.base[2:]))
    return address


def _sort_key(operand: str) -> tuple[bool, int, str]:
    """LLVM sorts by register number, and puts physical registers first."""
    register = operand.partition(".")[0]
    return register.startswith("%"), integer(register[1:]) or 0, register


def _object(instruction: MirInstruction, pointers: Pointers) -> tuple[int, str] | None:
    pointer = pointers.resolve(instruction.memory[0].pointer) if len(instruction.memory) == 1 else None
    if pointer is None or pointer.base in ("undef", "poison"):
        return None
    return instruction.memory[0].address_space, pointer.base
