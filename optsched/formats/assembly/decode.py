"""Decodes a line of assembly. What is not understood is refused, or marked `opaque` so that it stays in place."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import lru_cache

from msgspec import structs

from optsched.core.errors import InputError
from optsched.formats.assembly.expressions import evaluate
from optsched.formats.assembly.operands import (
    ZERO_FLAGS,
    Written,
    is_address,
    known_modifiers,
    register_in,
    split_operands,
)
from optsched.isa import Instruction, Isa, Operand
from optsched.isa.counters import no_wait, unpacked
from optsched.isa.decode import Operands, decoded, forms_of
from optsched.isa.instruction import named_units
from optsched.isa.opcodes import SPELLED, Form, Slot, mnemonic_of

_NAMED_COUNT = re.compile(r"\b(\w{1,30}?)(_sat)?\s*\(((?>(?:[^()]++|\([^()]*+\))*))\)[\s&,|]*")
_DPP = re.compile(r"quad_perm|row_\w+|wave_\w+|dpp8|bank_mask|bound_ctrl")
_SDWA = frozenset({"dst_sel", "dst_unused", "src0_sel", "src1_sel"})
_SCOPES = frozenset({"glc", "sc0", "sc1", "scc", "scope"})
_FORMAT_BITS = {"2": "f6", "3": "f6", "4": "f4", "MATRIX_FMT_FP6": "f6", "MATRIX_FMT_BF6": "f6", "MATRIX_FMT_FP4": "f4"}


@lru_cache(maxsize=1 << 16)
def decode_assembly(name: str, operands: str, isa: Isa) -> Instruction:
    """`operands` is all that follows the mnemonic. Errors have no file or line yet."""
    first, dual, second = operands.partition("::")
    if dual and name.startswith("v_dual_") and "::" not in second:
        other_name, _, rest = second.strip().partition(" ")
        one, other = decode_assembly(name, first.strip(), isa), decode_assembly(other_name, rest, isa)
        joined = {"traits": one.traits | other.traits, "writes": one.writes + other.writes}
        return structs.replace(one, reads=one.reads + other.reads, **joined)
    forms = forms_of(name, isa)
    traits = forms[0].traits
    if "wait" in traits:
        return decoded(name, traits, Operands(), isa, counts=_counts(name, operands, isa))
    if "nop" in traits:
        return decoded(name, traits, Operands(), isa, nops=_number(operands, name))
    if "opaque" in traits:
        return decoded(name, traits, _every_register(operands), isa)
    if traits & {"hint", "terminator"} and all(slot.role == "#" for slot in forms[0].slots):
        return decoded(name, traits, _operands(forms[0], Written([], {}), False), isa)  # a label may be any text
    written = split_operands(operands)
    form = _matching(forms, written, f"{name} {operands}")
    traits = form.traits.union(_traits_by_operands(name, form.traits, written))
    return decoded(name, traits, _operands(form, written, _keeps_result(traits, written.modifiers)), isa)


def _matching(forms: Sequence[Form], written: Written, text: str) -> Form:
    operands, modifiers = written
    if "added" in forms[0].traits:
        return forms[0]._replace(slots=(*forms[0].slots, *[Slot("_")] * len(operands))[: len(operands)])
    returns = "glc" in modifiers or "sc0" in modifiers or "RETURN" in modifiers.get("th", "")
    copies = "lds" in modifiers
    fitting = [
        form._replace(slots=slots)
        for form in forms
        # The assembler lets an implicit register go unspelled.
        for slots in (form.slots, tuple(slot for slot in form.slots if slot.role not in SPELLED))
        if len(slots) == len(operands) and all(map(_fits, slots, operands)) and ("dma" in form.traits or not copies)
    ]
    if not fitting:
        raise InputError(f"no form of this instruction has these operands: `{text.strip()[:120]}`")
    return next((form for form in fitting if ("returns" in form.traits) == returns), fitting[0])


def _fits(slot: Slot, operand: str) -> bool:
    register = register_in(operand)
    if slot.role in SPELLED:
        return operand.startswith(slot.role)
    if slot.written:
        return register is not None or operand == "null"
    return slot.role != "#" or register is None


def _operands(form: Form, written: Written, keeps_result: bool) -> Operands:
    writes, reads, kept, constants = [], [], [], dict(written.modifiers)
    for slot, text in zip(form.slots, written.operands, strict=False):
        if slot.role in SPELLED:
            continue
        if (register := register_in(text)) is None:
            constants[slot.role] = text
        elif not slot.written:
            reads.append(structs.replace(register, role=slot.role))
        else:
            writes.append(structs.replace(register, role=slot.role))
            if slot.read_as or (keeps_result and (register.file != "sgpr" or "salu" in form.traits)):
                kept.append(structs.replace(register, role=slot.read_as or "src2" * ("matrix" in form.traits) or "old"))
    implicit = list(form.implicit)
    if "lane_select" in form.traits:  # it runs whatever the mask, but has wait states after a write of it
        implicit.append(Slot("exec"))
    for slot in implicit:
        (writes if slot.written else kept).append(Operand(slot.role, "sgpr", named_units(slot.role), implicit=True))
    return Operands(writes, reads + kept, constants)


def _traits_by_operands(name: str, traits: Set[str], written: Written) -> Iterator[str]:
    operands, modifiers = written
    if "gds" in modifiers or not known_modifiers().issuperset(modifiers):
        yield "opaque"
    if any(map(is_address, operands)):
        yield "pinned"
    if any(each.removeprefix("src_") in ZERO_FLAGS for each in operands):
        yield "reads_zero_flag"
    if not _SCOPES.isdisjoint(modifiers):
        yield "coherent"
    if name.endswith("_dpp") or any(map(_DPP.fullmatch, modifiers)):
        yield "dpp"
    if name.endswith("_sdwa") or not _SDWA.isdisjoint(modifiers):
        yield "sdwa"
    if _writes_half(name, traits, written):
        yield "half_write"
    if name.endswith("f8f6f4"):  # a format that is left out is fp8
        formats = [modifiers.get(each) for each in ("cbsz", "blgp", "matrix_a_fmt", "matrix_b_fmt")]
        narrow = [
            _FORMAT_BITS.get(each if each[0] == "M" else str(_number(each, name)), "f8") for each in formats if each
        ]
        yield max(narrow) if len(narrow) == 2 else "f8"
    for modifier, value in modifiers.items():
        if modifier.startswith("offset") and not value.startswith("swizzle"):
            _number(value, name)


def _writes_half(name: str, traits: Set[str], written: Written) -> bool:
    """LLVM takes a packed instruction's first `op_sel_hi` for the bit that picks the half of a result."""
    operands, modifiers = written
    if "op_sel" not in traits or (operands and operands[0].endswith((".l", ".h"))):  # the register names its half
        return modifiers.get("dst_sel", "DWORD") != "DWORD" or "fp4_result" in traits
    picks = modifiers.get("op_sel_hi" if "vop3p" in traits else "op_sel", "")
    bits = [_number(each, name) for each in picks.strip("[]").split(",") if each]
    if "vop3p" in traits:
        return bool(bits[0]) if bits else "_mix" not in name
    return "fp4_result" in traits or any(bits[2 if "fp8_result" in traits else len(operands) - 1 :])


def _keeps_result(traits: Set[str], modifiers: Mapping[str, str]) -> bool:
    """Whether part of a result may keep its old value, beyond what the tables say."""
    if "sdwa" in traits:
        return "half_write" in traits and modifiers.get("dst_unused", "UNUSED_PRESERVE") == "UNUSED_PRESERVE"
    partly = ("half_write" in traits or "fp8_result" in traits) and "vop3p" not in traits
    return partly or "tfe" in modifiers or not traits.isdisjoint(("keeps_result", "dpp", "added"))


def _every_register(operands: str) -> Operands:
    """Each is taken to be both read and written."""
    found = re.findall(r"(?<![\w.:])(?:[vas](?:[0-9]+\b|\[[0-9]+:[0-9]+\])|(?:vcc|exec|m0)\b)", operands)
    registers = [register for each in found if (register := register_in(each))]
    return Operands(registers, registers)


def _counts(name: str, operands: str, isa: Isa) -> dict[str, int]:
    fields, text = isa.waits.get(mnemonic_of(name)), operands.removeprefix("null,")
    if fields is None:
        return {}
    if (immediate := evaluate(text)) is not None:
        return unpacked(fields, immediate)
    counts = {counter.lower(): evaluate(count) for counter, _, count in _NAMED_COUNT.findall(text)}
    known = {
        counter: count for counter, count in counts.items() if counter in fields and count is not None and count >= 0
    }
    if not known or len(known) < len(counts) or _NAMED_COUNT.sub("", text).strip():
        raise InputError(f"cannot read the counts of `{name} {operands[:80]}`")
    for counter, count in known.items():
        if count > (most := no_wait(fields[counter])) and f"{counter}_sat" not in text.lower():
            raise InputError(f"{counter} holds at most {most} on {isa.target}, in `{name} {operands[:80]}`")
    return known


def _number(text: str, name: str) -> int:
    if (value := evaluate(text)) is None:
        raise InputError(f"cannot read `{text[:80]}` in {name}; a symbol needs a value from `.set` or `=` above it")
    return value
