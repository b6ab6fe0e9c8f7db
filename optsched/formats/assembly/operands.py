"""Splits the text after a mnemonic into registers, constants and modifiers."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.core.region import RegisterFile
from optsched.formats.assembly.expressions import evaluate, substituted
from optsched.isa import isa_targets, load_isa
from optsched.isa.instruction import BOTH_HALVES, HIGH_HALF, LOW_HALF, MAX_WIDTH, Operand, named_units
from optsched.isa.opcodes import catalogue

MAX_REGISTER = 1024
ZERO_FLAGS = {"vccz": "vcc", "execz": "exec"}

_SPACED_OPERATOR = re.compile(r" ([-/%&^]|<<|>>) | ?([:+*]) ?|(?<=[0-9)]) (\|) (?=[0-9(])")
_SPELLED_OUT = re.compile(r"\b[vas][0-9]+(?: [vas][0-9]+\b)+")
_BRACKETED = r"\[[^\[\]]*+\]|\((?>(?:[^()]++|\((?>(?:[^()]++|\([^()]*+\))*)\))*)\)"
_ITEM = re.compile(rf"(?>(?:[^\s,\[\]()]++|{_BRACKETED})+)|[^\s,]")
_SOURCE_MODIFIERS = re.compile(r"(?>(?:[-| ]|(?:abs|neg|sext)\()*)")
_NUMBERED = re.compile(r"(v|a|acc|s|ttmp)(?:([0-9]{1,9})|\[([0-9]{1,9}):([0-9]{1,9})\])(\.[lh])?")
_NAMED = re.compile(r"(?:src_)?((?:vcc|exec|flat_scratch|xnack_mask)(?:_lo|_hi)?|m0|scc|vccz|execz)")
_CONSTANT = re.compile(
    r"off|null|(src_)?(shared|private)_(base|limit)|src_flat_scratch_base_(lo|hi)"
    r"|[0-9]*+\.[0-9]*+(e[-+]?[0-9]+)?|[0-9]++e[-+]?[0-9]+|(lit|lit64|hwreg|sendmsg|gpr_idx)\(.*"
)
_ADDRESS = re.compile(r"@|\.L|\blabel_")
_FILES: dict[str, RegisterFile] = {"v": "vgpr", "a": "agpr"}


class Written(NamedTuple):
    operands: list[str]
    modifiers: dict[str, str]


def split_operands(text: str) -> Written:
    """As for the assembler, commas are optional. Where there are some, `v0 v1` is a tuple, as some tools print it."""
    written = Written([], {})
    if "," in text:
        text = _SPELLED_OUT.sub(lambda found: f"[{found[0].replace(' ', ',')}]", text)
    for item in _ITEM.findall(_SPACED_OPERATOR.sub(r"\1\2\3", text) if " " in text else text):
        name, colon, value = item.partition(":")
        if name in known_modifiers() or (colon and name.isidentifier()):
            written.modifiers[name] = value
        else:
            written.operands.append(item)
    return written


@cache
def known_modifiers() -> frozenset[str]:
    return frozenset(catalogue().modifiers.split()).union(*(load_isa(each).cache_policy for each in isa_targets()))


@lru_cache(maxsize=1 << 14)
def register_in(operand: str) -> Operand | None:
    """None for a constant. Raises InputError for what is neither."""
    plain = substituted(operand, {}) if "[" in operand else operand
    bare = _SOURCE_MODIFIERS.sub("", plain, count=1).rstrip("|) ")
    if named := _NAMED.fullmatch(bare):
        return Operand(named[1], "sgpr", named_units(ZERO_FLAGS.get(named[1], named[1])))
    if numbered := _NUMBERED.fullmatch(bare):
        return _numbered(numbered)
    if bare.startswith("[") and bare.endswith("]") and "[" not in bare[1:]:
        listed = [each for item in bare[1:-1].split(",") if (each := register_in(item.strip()))]
        if listed:
            return Operand(bare, listed[0].file, tuple(unit for each in listed for unit in each.units))
    if evaluate(operand) is None and evaluate(bare) is None and not (_CONSTANT.fullmatch(bare) or is_address(bare)):
        raise InputError(
            f"cannot read the operand `{operand[:80]}`; a symbol needs a value from `.set` or `=` above it"
        )
    return None


def is_address(operand: str) -> bool:
    """Whether the assembler or the linker works it out, perhaps from where the instruction stands."""
    return _ADDRESS.search(operand) is not None


def _numbered(found: re.Match[str]) -> Operand:
    prefix, single, first, last, half = found.groups("")
    low, high, prefix = int(single or first), int(single or last), prefix.removesuffix("cc")
    if not low <= high < min(MAX_REGISTER, low + MAX_WIDTH):
        raise InputError(f"there is no register {found[0]}")
    units = tuple(f"{prefix}{number}" for number in range(low, high + 1))
    lanes = {".l": LOW_HALF, ".h": HIGH_HALF}.get(half, BOTH_HALVES)
    return Operand(found[0], _FILES.get(prefix, "sgpr"), units, lanes)
