"""Decodes an instruction of MIR, which names all of its registers. The tables add their roles, and its effects."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import structs

from optsched.core.errors import InputError
from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.mir import syntax
from optsched.formats.mir.inline_text import inline_statements
from optsched.formats.mir.module import unescaped
from optsched.formats.mir.registers import physical_register, subregister_lanes
from optsched.formats.mir.syntax import MirInstruction, RegisterClass
from optsched.formats.mir.tokens import integer
from optsched.isa import Effects, Instruction, Isa, Operand
from optsched.isa.counters import named_in_mir, unpacked
from optsched.isa.decode import Operands, by_name, decoded, forms_of
from optsched.isa.opcodes import Slot, mnemonic_of

Classes = Mapping[str, RegisterClass]

WHOLE_REGISTER = "6"  # SDWA's `dst_sel`
HIGH_RESULT, HIGH_SOURCE = 8, 4  # bits of a source's modifiers
_PLACEHOLDER = re.compile(r"\$(?:([0-9]{1,4})|\{([0-9]{1,4})(?::\w+)?\})")
_INLINE_FLAGS = {"sideeffect": 1, "mayload": 8, "maystore": 16}


def decode_mir(written: MirInstruction, classes: Classes, isa: Isa) -> Instruction:
    """`classes` has those of its virtual registers. Errors have no file or line yet."""
    name = written.opcode
    if written.members:
        return _bundle(written, classes, isa)
    forms, explicit = forms_of(name, isa), sum(not each.implicit for each in written.operands)
    form = next((each for each in forms if len(each.slots) == explicit), forms[0])
    operands = _operands(written, () if name.startswith("INLINEASM") else form.slots, classes)
    if name == "INLINEASM":
        return _inline_assembly(written, decoded(name, form.traits, operands, isa), isa)
    traits = form.traits.union(_traits_by_operands(name, form.traits, operands.constants))
    counts = _counts(written, isa) if "wait" in traits else None
    found = decoded(name, traits, operands, isa, counts=counts, nops=_first_number(written) if "nop" in traits else 0)
    effects = _with_memory_operands(found.effects, written)
    return found if effects == found.effects else structs.replace(found, effects=effects)


def _operands(written: MirInstruction, slots: Sequence[Slot], classes: Classes) -> Operands:
    writes: list[Operand] = []
    reads: list[Operand] = []
    constants: dict[str, str] = {}
    roles = (slot.role for slot in slots)
    for each in written.operands:
        role = "" if each.implicit else next(roles, "")
        if each.register and (each.is_def or not (each.undef or each.internal)):
            (writes if each.is_def else reads).append(_register(each, role, classes.get(each.register)))
        else:
            constants[role] = each.text
    return Operands(_sparing_each_other(writes) if len(writes) > 1 else writes, reads, constants)


@lru_cache(maxsize=1 << 15)
def _register(written: syntax.Operand, role: str, kind: RegisterClass | None) -> Operand:
    if kind is None:
        file, units, lanes = physical_register(written.register)
        replaced = 0
    else:
        file, units = kind.file, (written.register,)
        lanes = subregister_lanes(written.subregister) if written.subregister else kind.lanes
        replaced = 0 if not written.is_def else kind.lanes if written.undef else lanes
    flags = written.implicit, written.dead, written.early_clobber
    return Operand(written.register, file, units, lanes, role, *flags, replaced)


def _sparing_each_other(writes: list[Operand]) -> list[Operand]:
    """An `undef` write does not discard what the same instruction writes through another operand."""
    written: dict[str, int] = {}
    for each in writes:
        written[each.register] = written.get(each.register, 0) | each.lanes
    return [
        structs.replace(each, replaced=each.replaced & ~written[each.register] | each.lanes) if each.replaced else each
        for each in writes
    ]


def _traits_by_operands(name: str, traits: frozenset[str], constants: Mapping[str, str]) -> Iterator[str]:
    def has(role: str, bit: int) -> bool:
        return bool((integer(constants.get(role, "")) or 0) & bit)

    picked = has("src0_modifiers", HIGH_RESULT) or ("fp8_result" in traits and has("src2_modifiers", HIGH_SOURCE))
    narrowed = "fp4_result" in traits or constants.get("dst_sel", WHOLE_REGISTER) != WHOLE_REGISTER
    if narrowed or ("op_sel" in traits and picked):
        yield "half_write"


def _counts(written: MirInstruction, isa: Isa) -> dict[str, int]:
    fields = isa.waits.get(mnemonic_of(written.opcode))
    if fields is None:
        return {}
    text = written.sources[-1].text if written.sources else ""
    if (immediate := integer(text)) is not None:
        return unpacked(fields, immediate)
    if not text.startswith(".") or (counts := named_in_mir(fields, text)) is None:
        raise InputError(f"cannot read the counts of `{written.text[:100]}`")
    return counts


def _first_number(written: MirInstruction) -> int:
    if written.first_immediate is None:
        raise InputError(f"cannot read the count of `{written.text[:100]}`")
    return written.first_immediate


def _with_memory_operands(effects: Effects, written: MirInstruction) -> Effects:
    """An access that has none may touch anything, as a volatile one may."""
    memory = written.memory
    if not (effects.loads or effects.stores or memory):
        return effects._replace(raises=False) if effects.raises and "nofpexcept" in written.flags else effects
    loads, stores = (effects.loads or any(each.loads for each in memory)), effects.stores
    stores = stores or any(each.stores for each in memory)
    ordered = not memory or any(each.ordered for each in memory)
    invariant = not stores and not ordered and all(each.invariant for each in memory)
    return Effects(effects.space, loads, stores, effects.dma, effects.barrier or ordered, invariant)


def _bundle(written: MirInstruction, classes: Classes, isa: Isa) -> Instruction:
    members = [decode_mir(each, classes, isa) for each in written.members]
    parts = [each.effects for each in members]
    effects = Effects(
        loads=any(part.loads for part in parts),
        stores=any(part.stores for part in parts),
        # LLVM asks the bundle's header for the memory operands.
        barrier=any(part.barrier or ((part.loads or part.stores) and not written.memory) for part in parts),
        raises=any(part.raises for part in parts),
    )
    header = decoded("BUNDLE", frozenset(), _operands(written, (), classes), isa)
    return structs.replace(header, effects=effects, members=tuple(part for each in members for part in each.parts))


def _inline_assembly(written: MirInstruction, header: Instruction, isa: Isa) -> Instruction:
    """Its effects are those that it declares, as LLVM does not read the text. Its members do the waiting."""
    texts = [each.text for each in written.operands] or [""]
    found = re.match(r'&(?:"([^"]*)"|(\S*))', texts[0])
    # The flags are a number or words, which a debug log joins to the text.
    words = " ".join(texts[:2]).rpartition('"')[2]
    flags = integer("".join(texts[1:2])) or sum(bit for word, bit in _INLINE_FLAGS.items() if word in words)
    declared = Effects(loads=bool(flags & 8), stores=bool(flags & 16), barrier=bool(flags & 1))

    def argument(placeholder: re.Match[str]) -> str:
        """Each follows a number that describes it. Which register it is does not matter here."""
        place = 3 + 2 * int(placeholder[1] or placeholder[2])
        return texts[place] if place < len(texts) and integer(texts[place]) is not None else "v0"

    code = _PLACEHOLDER.sub(argument, unescaped(found[1] or found[2] or "") if found else "")
    members = tuple(_member(name, operands, isa) for name, operands in inline_statements(code))
    return structs.replace(header, effects=_with_memory_operands(declared, written), members=members)


def _member(name: str, operands: str, isa: Isa) -> Instruction:
    """Only the operands of a wait or a nop must be understood: the compiler fills in the others' registers."""
    try:
        return decode_assembly(name, operands, isa)
    except InputError:
        if (bare := by_name(name, isa)).traits & {"wait", "nop"}:
            raise
        return bare
