"""The class of an opcode, which is what a machine file gives a cost to."""

import re
import tomllib
from functools import cache
from pathlib import Path

import msgspec

from optsched.core.llvm_view import Flavor
from optsched.isa import Instruction

DATA = Path(__file__).with_name("data")

_WIDTH = re.compile(r"dwordx(\d+)|_[bfiu](\d+)(?:_tr_b\d+)?$|_(x2)$|_(xyz?w?)$|^si_spill_\D+(\d+)")
_TWO_ADDRESSES = re.compile(r"ds_(read2|write2|wrxchg2|\w+_2addr)")


class Catalogue(msgspec.Struct, frozen=True):
    """data/classes.toml."""

    rules: list[tuple[str, str]]
    like: dict[str, str]
    llvm: dict[str, tuple[Flavor, dict[str, int]]]


@cache
def catalogue() -> Catalogue:
    return msgspec.convert(tomllib.loads((DATA / "classes.toml").read_text(encoding="utf-8")), Catalogue)


def class_of(instruction: Instruction) -> str:
    if {"dma", "buffer"} <= instruction.traits:
        return "lds_dma"
    if instruction.mnemonic == "s_mov_b64" and "PSEUDO" in instruction.name:
        return "wide_immediate"
    return class_by_name(instruction.mnemonic)


def class_by_name(mnemonic: str) -> str:
    return next(kind for pattern, kind in catalogue().rules if re.fullmatch(pattern, mnemonic))


def dwords(mnemonic: str) -> int:
    """The 32-bit words that a memory instruction moves for each lane."""
    count = 1
    if found := _WIDTH.search(mnemonic):
        words, bits, pair, channels, spilled = found.groups()
        count = int(words or 0) or int(bits or spilled or 0) // 32 or len(channels or pair or "x")
    return count * (2 if _TWO_ADDRESSES.match(mnemonic) else 1)
