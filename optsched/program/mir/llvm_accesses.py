"""The addresses that LLVM's load and store clustering compares."""

from collections.abc import Sequence

from optsched.core.llvm_view import Access
from optsched.formats.mir.syntax import MirInstruction
from optsched.formats.mir.tokens import integer
from optsched.program.mir.addresses import address_of
from optsched.program.mir.node import Node
from optsched.program.mir.pointers import Pointers


def find_accesses(nodes: Sequence[Node], pointers: Pointers, *, stores: bool) -> dict[int, Access]:
    """Those of the loads, and of the stores too on a target that clusters them."""
    found = {
        index: address
        for index, node in enumerate(nodes)
        if node.written.memory and (node.instruction.effects.loads or (stores and node.instruction.effects.stores))
        if (address := address_of(node.instruction))
    }
    keys = {index: tuple(map(_sort_key, address.base)) for index, address in found.items()}
    rank = {key: place for place, key in enumerate(sorted(set(keys.values())))}
    firsts: dict[str, int] = {}
    objects: dict[object, int] = {None: 0}
    return {
        index: Access(
            rank[keys[index]],
            address.offset,
            address.size,
            firsts.setdefault(address.base[0], len(firsts)),
            objects.setdefault(_object(nodes[index].written, pointers), len(objects)),
        )
        for index, address in found.items()
    }


def _sort_key(operand: str) -> tuple[bool, int, str]:
    """LLVM sorts by register number, and puts physical registers first."""
    register = operand.partition(".")[0]
    return register.startswith("%"), integer(register[1:]) or 0, register


def _object(instruction: MirInstruction, pointers: Pointers) -> tuple[int, str] | None:
    pointer = pointers.resolve(instruction.memory[0].pointer) if len(instruction.memory) == 1 else None
    if pointer is None or pointer.base in ("undef", "poison"):
        return None
    return instruction.memory[0].address_space, pointer.base
