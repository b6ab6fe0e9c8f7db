"""One spelling for 32-bit moves and float add, multiply and fma, so that a packed instruction equals its two halves."""

import struct
from collections.abc import Hashable
from typing import NamedTuple

from optsched.formats.assembly.expressions import evaluate
from optsched.formats.assembly.operands import register_in, split_operands
from optsched.isa import Instruction

_SIGN_BIT = 1 << 31
_IMPLICIT = ("mode", "exec_lo", "exec_hi")
_PACKED = {"v_pk_add_f32": "add", "v_pk_mul_f32": "mul", "v_pk_fma_f32": "fma"}
_PLAIN = {
    "v_add_f32": "add",
    "v_sub_f32": "add",
    "v_subrev_f32": "add",
    "v_mul_f32": "mul",
    "v_fma_f32": "fma",
    "v_fmac_f32": "fma",
}
_SUBTRACTED = {"v_sub_f32": 1, "v_subrev_f32": 0}


class Piece(NamedTuple):
    """One computation. Two give the same results where they have the same function and read the same values."""

    function: Hashable
    reads: tuple[str, ...]  # units, or constants that start with `#`
    writes: tuple[str, ...]
    negated: tuple[bool, bool] | None = None  # where the first two sources commute: whether each is negated


class _Source(NamedTuple):
    unit: str
    negated: bool = False

    def flipped(self, flip: bool) -> "_Source":
        if flip and self.unit.startswith("#0x"):
            return _Source(f"#{int(self.unit[1:], 16) ^ _SIGN_BIT:#x}")
        return _Source(self.unit, self.negated != flip)


def pieces_of(instruction: Instruction, operands: str) -> tuple[Piece, ...] | None:
    """None for any other instruction, and for a form that is no half of a packed one."""
    name = instruction.mnemonic
    if "dpp" in instruction.traits or "sdwa" in instruction.traits:
        return None
    if name in ("v_mov_b32", "v_pk_mov_b32"):
        return _move_pieces(instruction, operands)
    return _float_pieces(instruction, operands) if name in _PACKED or name in _PLAIN else None


def _move_pieces(instruction: Instruction, operands: str) -> tuple[Piece, ...] | None:
    """A packed move fills each result from one source, and `op_sel` picks the register of that source."""
    (_, *sources), modifiers = split_operands(operands)
    results = instruction.writes[0].units
    picks = _bits(modifiers.get("op_sel"), len(results), default=False)
    if picks is None or len(sources) != len(results) or modifiers.keys() - {"op_sel"}:
        return None
    pieces = []
    for result, text, upper in zip(results, sources, picks, strict=True):
        register = register_in(text)
        if register is None or len(register.units) != len(results) or text[0] in "-|" or "(" in text:
            return None
        pieces.append(Piece("move", (register.units[upper], "exec_lo", "exec_hi"), (result,)))
    return tuple(pieces)


def _float_pieces(instruction: Instruction, operands: str) -> tuple[Piece, ...] | None:
    name = instruction.mnemonic
    (_, *sources), modifiers = split_operands(operands)
    clamps, results = modifiers.pop("clamp", None), instruction.writes[0].units
    if any(word in operands for word in ("|", "abs(", "neg(", "sext(")) or len(results) != 1 + (name in _PACKED):
        return None
    if name in _PACKED:
        function, halves = _PACKED[name], [_half(sources, modifiers, high) for high in (False, True)]
    elif modifiers:
        return None
    else:
        plain = [_plain(each) for each in sources] + [_Source(results[0])] * (name == "v_fmac_f32")
        flipped = [each and each.flipped(_SUBTRACTED.get(name) == place) for place, each in enumerate(plain)]
        function, halves = _PLAIN[name], [flipped]
    pieces = []
    for result, half in zip(results, halves, strict=True):
        if len(known := [each for each in half if each]) < len(half):
            return None
        first, second, *third = known
        reads = (*(each.unit for each in known), *_IMPLICIT)
        whole = (function, clamps, *(each.negated for each in third))
        pieces.append(Piece(whole, reads, (result,), (first.negated, second.negated)))
    return tuple(pieces)


def _plain(text: str) -> _Source | None:
    if (register := register_in(text)) is None:
        return _constant(text)
    return _Source(register.units[0], text[0] == "-") if len(register.units) == 1 else None


def _half(sources: list[str], modifiers: dict[str, str], high: bool) -> list[_Source | None]:
    """`op_sel` picks each source's register for the low result, and `op_sel_hi` for the high one."""
    picks = _bits(modifiers.get("op_sel_hi" if high else "op_sel"), len(sources), default=high)
    flips = _bits(modifiers.get("neg_hi" if high else "neg_lo"), len(sources), default=False)
    if picks is None or flips is None or modifiers.keys() - {"op_sel", "op_sel_hi", "neg_lo", "neg_hi"}:
        return [None]
    found: list[_Source | None] = []
    for text, upper, flip in zip(sources, picks, flips, strict=True):
        if (register := register_in(text)) is not None:
            source = _Source(register.units[upper]) if len(register.units) == 2 and text[0] != "-" else None
        else:  # what a constant has in its upper half is not documented, and the compiler relies only on 0
            source = _constant(text)
            source = _Source(f"#above {text}") if upper and source != _Source("#0x0") else source
        found.append(source and source.flipped(flip))
    return found


def _bits(text: str | None, count: int, *, default: bool) -> list[bool] | None:
    if text is None:
        return [default] * count
    bits = [each.strip() for each in text.strip("[]").split(",")]
    return [each == "1" for each in bits] if len(bits) == count and {"0", "1"}.issuperset(bits) else None


def _constant(text: str) -> _Source | None:
    """By its 32 bits, however it is written."""
    if (bits := evaluate(text)) is None:
        try:
            bits = int.from_bytes(struct.pack("<f", float(text)), "little")
        except (ValueError, OverflowError):
            return None
    return _Source(f"#{bits % (1 << 32):#x}")
