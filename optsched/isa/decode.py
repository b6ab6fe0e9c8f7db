"""The half of decoding that MIR and assembly share: from an opcode's form and its operands to an `Instruction`."""

from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from optsched.isa.counters import no_wait
from optsched.isa.instruction import Effects, Instruction, Operand
from optsched.isa.opcodes import Form, UnknownOpcodeError, assembly_forms, mir_forms, mnemonic_of
from optsched.isa.target import Isa

_SPACES = ("ds", "buffer", "global", "scratch", "flat", "image", "tensor", "smem")
_VECTOR_MEMORY = frozenset({"buffer", "global", "scratch", "flat", "image", "tensor"})
_OPAQUE = Form(frozenset(), frozenset({"opaque", "side_effects"}), (), ())


class Operands(NamedTuple):
    writes: Sequence[Operand] = ()
    reads: Sequence[Operand] = ()
    constants: Mapping[str, str] = {}


def forms_of(name: str, isa: Isa) -> tuple[Form, ...]:
    """The forms of a name in MIR, which has capitals, or in assembly."""
    mnemonic = mnemonic_of(name)
    if forms := assembly_forms(mnemonic, isa.target) if name.islower() else mir_forms(name):
        return forms
    if mnemonic not in isa.added:
        raise UnknownOpcodeError.named(name)
    like = assembly_forms(isa.added[mnemonic], isa.target)
    return (like[0]._replace(traits=like[0].traits | {"added"}) if like else _OPAQUE,)


def by_name(name: str, isa: Isa) -> Instruction:
    """An instruction whose operands are not known, and are taken to be the usual ones. It is good for its cost."""
    traits = min((form.traits for form in forms_of(name, isa)), key=lambda each: "dma" in each)
    usual = {"half_write"} if name.lower().startswith("v_pk_") else {"dpp"} if name.endswith("_dpp") else set()
    return decoded(name, traits | usual, Operands(), isa)


def decoded(
    name: str, traits: Set[str], operands: Operands, isa: Isa, *, counts: Mapping[str, int] | None = None, nops: int = 0
) -> Instruction:
    """`traits` are the form's, and those that its operands add. `counts` are a wait's, and `nops` an s_nop's."""
    mnemonic, waits = mnemonic_of(name), {}
    if mnemonic in isa.idle_waits:
        waits = dict.fromkeys(isa.counters, 0)
    elif counts:
        waits = {each: count for each, count in counts.items() if count < no_wait(isa.waits[mnemonic][each])}
    if cleared := waits.keys() & {rule.field for rule in isa.hazard_waits.values()}:
        operands = operands._replace(constants={each: str(waits.pop(each)) for each in sorted(cleared)})
    if "wait" in traits and (waits.keys() - isa.counters.keys() or mnemonic not in (*isa.waits, *isa.idle_waits)):
        traits = traits | {"opaque"}  # it waits for something that is not modelled
    if "F8F6F4" in name:
        traits = traits | {max({"f4", "f6", "f8"}.intersection(name.split("_")), default="f8")}
    if "stores" in traits and any(each.role == "vdata" and each.width > 2 for each in operands.reads):
        by_register = "buffer" in traits and any(each.role == "soffset" for each in operands.reads)
        traits = traits | {"wide_store_by_register" if by_register else "wide_store"}
    every, effects, counters = _implied(frozenset(traits), isa)
    writes, reads, constants = tuple(operands.writes), tuple(operands.reads), operands.constants
    slots = 1 + nops % isa.longest_nop  # the hardware ignores the higher bits
    return Instruction(name, mnemonic, every, writes, reads, constants, effects, counters, waits, slots)


@lru_cache(maxsize=4096)
def _implied(stated: frozenset[str], isa: Isa) -> tuple[frozenset[str], Effects, tuple[str, ...]]:
    """All of an instruction's traits, its effects and the counters that it raises."""
    traits = {*stated, "any"}
    if "valu" in traits and "trans" not in traits:
        traits.add("not_trans")
    if traits & _VECTOR_MEMORY:
        traits.add("vmem")
        if not traits & {"async", "tensor", "cache", "prefetch"}:
            answers = "returns" in traits or "dma" in traits or "stores" not in traits
            traits.add("vector_load" if answers else "vector_store")
    if traits & {"global", "flat"}:
        traits.add(f"acquires_by_{isa.workgroup_acquire}")
    if traits & {"vmem", "ds"}:
        traits.add("memory")
    loads, stores = "loads" in traits, "stores" in traits
    barrier = bool(traits & {"side_effects", "call"}) and "scheduling_hint" not in traits
    space = next((each for each in _SPACES if each in traits), "") if loads or stores or barrier else ""
    counters = tuple(name for name, counter in isa.counters.items() if counter.queue_of(traits) is not None)
    return (
        frozenset(traits),
        Effects(space, loads, stores, "dma" in traits, barrier, False, "raises" in traits),
        counters,
    )
