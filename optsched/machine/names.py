"""What an opcode is, whatever the machine. It takes LLVM's names and assembly mnemonics alike."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

DATA = Path(__file__).with_name("data")

Flavor = Literal[
    "WMMA", "SingleCycleVALU", "TRANS", "MultiCycleVALU", "VMEM", "SMEM", "DS", "SALU", "DMA", "Fence", "Other"
]

# Names with a free number in them, which no list could hold.
_NUMBERED = re.compile(
    r"(image_\w+?|si_indirect_(?:src|dst)|[sv]_indirect_reg_\w+?)_v\d+(?:_\w+)?"
    r"|(si_spill_(?:wwm_)?[sav]+\d+_(?:save|restore))"
)
_WIDTH = re.compile(r"dwordx(\d+)|_[bfiu](\d+)(?:_tr_b\d+)?$|_(x2)$|_(xyz?w?)$|^si_spill_\D+(\d+)")
_TWO_ADDRESSES = re.compile(r"ds_(read2|write2|wrxchg2|\w+_2addr)")
_GFX9_FORMAT = re.compile(r"\b(?:cbsz|blgp):(\d)")
_GFX12_FORMAT = re.compile(r"\bmatrix_[ab]_fmt:MATRIX_FMT_[A-Z]+(\d)")
_LDS_MODIFIER = re.compile(r"\slds\b")
_LOW_HALF_TWICE = re.compile(r"op_sel_hi:\[0|V_PK_\w+ (\d{1,4}),")
_NOP_COUNT = re.compile(r"(?:^|s_nop)\s*(0x[0-9a-f]+|\d+)", re.IGNORECASE)


class Catalogue(msgspec.Struct, frozen=True):
    """data/opcodes.toml."""

    suffixes: str
    rules: list[tuple[str, str, str]]
    llvm: dict[str, tuple[Flavor, dict[str, int]]]


class Name(NamedTuple):
    mnemonic: str
    suffixes: frozenset[str]


@cache
def catalogue() -> Catalogue:
    return msgspec.convert(tomllib.loads((DATA / "opcodes.toml").read_text(encoding="utf-8")), Catalogue)


@cache
def mnemonics() -> frozenset[str]:
    lines = (DATA / "mnemonics.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def split_name(name: str, extra: frozenset[str] = frozenset()) -> Name | None:
    """The mnemonic that a name is a form of, or None if it is neither a known one nor one of `extra`."""
    stem, removed = name.lower().replace("v_dual_", "v_"), set[str]()
    if numbered := _NUMBERED.fullmatch(stem):
        if numbered[2]:
            return Name(stem, frozenset())
        stem = numbered[1]
    while stem not in mnemonics() and stem not in extra:
        stem, _, suffix = stem.rpartition("_")
        if suffix not in catalogue().suffixes.split():
            return None
        removed.add(suffix)
    return Name(stem, frozenset(removed))


def classify(name: Name) -> tuple[str, str]:
    """The class and the effects."""
    if "lds" in name.suffixes:
        return "lds_dma", "ls"
    if name.mnemonic == "s_mov_b64" and "pseudo" in name.suffixes:
        return "wide_immediate", ""
    kind, effects = next(rule[1:] for rule in catalogue().rules if re.fullmatch(rule[0], name.mnemonic))
    return kind, effects + "e" * bool(name.suffixes & {"sideeffects", "indirect"})


def operand_suffix(name: str, operands: str) -> str:
    """The operands that decide a cost, as a suffix: a load's way to LDS, a packed source's half, input formats."""
    if name.startswith("buffer_load") and _LDS_MODIFIER.search(operands):
        return "_lds"
    if name.startswith(("v_pk_", "V_PK_")) and (low := _LOW_HALF_TWICE.search(operands)):
        return "_opsel" * (low[1] is None or not int(low[1]) & 8)
    if name.endswith("f8f6f4"):
        bits = [{"2": "6", "3": "6", "4": "4"}.get(code, "8") for code in _GFX9_FORMAT.findall(operands)]
        bits += _GFX12_FORMAT.findall(operands)
        return f"_f{max(bits) if len(bits) == 2 else 8}"  # a format that is left out is fp8
    return ""


def nop_count(name: str, operands: str) -> int:
    """The N of `s_nop N`; 0 for any other instruction."""
    found = _NOP_COUNT.search(operands) if name in ("s_nop", "S_NOP") else None
    return int(found[1], 16 if "x" in found[1].lower() else 10) & 127 if found else 0


def dwords(mnemonic: str) -> int:
    """The 32-bit words that a memory instruction moves for each lane."""
    count = 1
    if found := _WIDTH.search(mnemonic):
        words, bits, pair, channels, spilled = found.groups()
        count = int(words or 0) or int(bits or spilled or 0) // 32 or len(channels or pair or "x")
    return count * (2 if _TWO_ADDRESSES.match(mnemonic) else 1)
