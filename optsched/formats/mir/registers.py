"""The names of register classes, sub-registers and physical registers. A lane is 16 bits."""

import re
from collections.abc import Mapping
from functools import lru_cache

from optsched.core.region import RegisterFile
from optsched.formats.mir.syntax import Operand, RegisterClass
from optsched.isa.instruction import BOTH_HALVES, HIGH_HALF, LOW_HALF, MAX_WIDTH, named_units

_HALVES = {"lo16": LOW_HALF, "hi16": HIGH_HALF}
_FILES: dict[str, RegisterFile] = {
    **dict.fromkeys(("vgpr", "vreg", "av", "vs"), "vgpr"),
    **dict.fromkeys(("agpr", "areg"), "agpr"),
    **dict.fromkeys(("sgpr", "sreg", "ttmp"), "sgpr"),
}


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
    half = _HALVES.get(name[-4:], BOTH_HALVES)
    return sum(half << 2 * part for part in {int(part) for part in re.findall(r"sub([0-9]+)", name)} or {0})


def lanes_of(operand: Operand, classes: Mapping[str, RegisterClass]) -> int:
    """The lanes of its virtual register that an operand names."""
    return subregister_lanes(operand.subregister) if operand.subregister else classes[operand.register].lanes


@lru_cache(maxsize=4096)
def physical_register(register: str) -> tuple[RegisterFile, tuple[str, ...], int]:
    """Its file, its units and its lanes, as `isa.Operand` has them."""
    name, lanes = re.sub(r"_(lo|hi)16$", "", register[1:]), _HALVES.get(register[-4:], BOTH_HALVES)
    numbered = tuple(each.replace("gpr", "") for each in re.findall(r"(?:[sva]gpr|ttmp)[0-9]+", name))
    return _FILES.get(name[:4], "sgpr"), numbered or named_units(name.replace("flat_scr", "flat_scratch")), lanes
