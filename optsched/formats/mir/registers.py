"""Register classes, and the lanes that an instruction reads and writes. A lane is 16 bits."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from optsched.core.region import RegisterFile
from optsched.formats.mir.syntax import MirInstruction, Operand, RegisterClass

MAX_WIDTH = 32  # 32-bit registers in a tuple
_LOW_HALVES = int("01" * MAX_WIDTH, 2)
_FILES: dict[str, RegisterFile] = {
    **dict.fromkeys(("vgpr", "vreg", "av", "vs"), "vgpr"),
    **dict.fromkeys(("agpr", "areg"), "agpr"),
    **dict.fromkeys(("sgpr", "sreg", "ttmp"), "sgpr"),
}


class Touch(NamedTuple):
    """A register operand. A virtual register's lanes are widened to whole 32-bit parts, which is what they cost."""

    operand: Operand
    lanes: int  # 0 for a physical register
    replaced: int = 0  # for a write: the lanes whose old contents are lost


class Footprint(NamedTuple):
    writes: list[Touch]
    reads: list[Touch]


@lru_cache(maxsize=1024)
def register_class(name: str) -> RegisterClass:
    found = re.match(rf"(?:[a-z]+_)?({'|'.join(_FILES)})_(?:lo|hi)?([0-9]{{1,4}})(?![0-9])", name)
    if not found or not 0 < int(found[2]) <= 32 * MAX_WIDTH:
        raise ValueError(f"'{name}' is not an AMDGPU register class")
    return RegisterClass(name, _FILES[found[1]], (1 << 2 * ((int(found[2]) + 31) // 32)) - 1)


@lru_cache(maxsize=1024)
def subregister_lanes(name: str) -> int:
    if not re.fullmatch(r"(?:sub[0-9]{1,2}_)*(?:sub[0-9]{1,2}|lo16|hi16)", name):
        raise ValueError(f"'{name}' is not an AMDGPU sub-register")
    half = {"lo16": 0b01, "hi16": 0b10}.get(name[-4:], 0b11)
    return sum(half << 2 * part for part in {int(part) for part in re.findall(r"sub([0-9]+)", name)} or {0})


def lanes_of(operand: Operand, classes: Mapping[str, RegisterClass]) -> int:
    """The lanes of its virtual register that an operand names."""
    return subregister_lanes(operand.subregister) if operand.subregister else classes[operand.register].lanes


def width_of(lanes: int) -> int:
    """The 32-bit registers that these lanes occupy."""
    return ((lanes | lanes >> 1) & _LOW_HALVES).bit_count()


@lru_cache(maxsize=4096)
def physical_units(register: str) -> tuple[str, ...]:
    """The 32-bit parts of a physical register. Two registers overlap where they share one."""
    name = register[1:]
    if parts := re.findall(r"(?:[sva]gpr|ttmp)[0-9]+", name):
        return tuple(parts)
    name = re.sub(r"_(lo|hi)16$", "", name)
    return (name,) if name.endswith(("_lo", "_hi")) or name in ("scc", "m0") else (f"{name}_lo", f"{name}_hi")


def footprint(instruction: MirInstruction, classes: Mapping[str, RegisterClass]) -> Footprint:
    writes: list[Touch] = []
    reads: list[Touch] = []
    for operand in instruction.operands:
        if not operand.register:
            continue
        if not operand.is_virtual:
            (writes if operand.is_def else reads).append(Touch(operand, 0))
            continue
        named = lanes_of(operand, classes)
        lanes = ((named | named >> 1) & _LOW_HALVES) * 0b11
        if operand.is_def:
            writes.append(Touch(operand, lanes, classes[operand.register].lanes if operand.undef else lanes))
            if lanes != named and not operand.undef:
                reads.append(Touch(operand, lanes))  # the other half stays
        elif not operand.undef and not operand.internal:
            reads.append(Touch(operand, lanes))
    if len(writes) > 1:
        writes = list(_sparing_each_other(writes))
    return Footprint(writes, reads)


def _sparing_each_other(writes: list[Touch]) -> Iterable[Touch]:
    """An `undef` write does not discard what the same instruction writes through another operand."""
    written: dict[str, int] = {}
    for operand, lanes, _ in writes:
        written[operand.register] = written.get(operand.register, 0) | lanes
    for operand, lanes, replaced in writes:
        yield Touch(operand, lanes, replaced & ~written[operand.register] | lanes)
