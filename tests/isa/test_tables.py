"""The decoders against LLVM's assembler and its instruction tables, for every opcode."""

import re

import pytest
from support.llvm_isa import llvm_22, needs_llvm_tables, samples

from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.mir.decode import decode_mir
from optsched.formats.mir.instruction import parse_instruction
from optsched.formats.mir.registers import physical_register
from optsched.isa import isa_targets, load_isa
from optsched.isa.opcodes import catalogue, known_traits, table
from optsched.isa.rebuild.tables import FLAGS, PSEUDO
from optsched.machine import TARGETS, load_machine

SPELLED_APART = {
    "raises",
    "op_sel",
    "coherent",
    "side_effects",
    "rematerialisable",
    "keeps_result",
    "fp8_result",
}  # by encoding, or only in one


def halves(registers):
    units = ((unit, lanes) for units, lanes in registers for unit in units if not unit.endswith("cnt"))
    return {(unit, half) for unit, lanes in units for half in (1, 2) if lanes & half}


def our_halves(operands):
    return halves((each.units, each.lanes) for each in operands)


def llvms_halves(explicit, implicit):
    names = [*explicit, *(f"${each.lower()}" for each in implicit)]
    return halves(physical_register(name)[1:] for name in names if name[0] == "$" and "null" not in name)


@needs_llvm_tables
@pytest.mark.parametrize("target", TARGETS)
def test_every_instruction_has_llvms_registers_and_is_the_same_in_mir(target):
    isa, wrong = load_isa(target), []
    for line, llvms in samples(target).items():
        ours, opcode = decode_assembly(*line.partition(" ")[::2], isa), llvms.opcode
        if ours.traits & {"opaque", "wait", "hint"}:
            continue
        writes = llvms_halves(llvms.operands[: opcode.results], opcode.implicit_writes)
        reads = llvms_halves(llvms.operands[opcode.results :], opcode.implicit_reads)
        if "_sdwa s" in line:  # LLVM's opcode also serves gfx8, which can only write VCC
            writes -= llvms_halves([], ["vcc"])
        # We know of more results that keep a part of their old value, and of wait states on the mask.
        known_to_us = writes | llvms_halves([], ["exec"])
        if {"matrix", "op_sel"} <= ours.traits:  # LLVM's opcode ties C to the result, where assembly need not
            known_to_us |= our_halves(each for each in ours.reads if each.role == "src2")
        unused = llvms_halves(
            [], ["vcc_hi"] * (load_machine(target).registers.lanes == 32)
        )  # LLVM's tables are for 64 lanes
        read, written = our_halves(ours.reads) - unused, our_halves(ours.writes) - unused
        if written != writes - unused or not reads - unused <= read <= reads | known_to_us:
            wrong.append(f"registers of {line}")
        if opcode.flags >> PSEUDO & 1 and "terminator" not in ours.traits:
            in_mir = decode_mir(parse_instruction(llvms.mir(), 1), {}, isa)
            differing = (ours.traits ^ in_mir.traits) - SPELLED_APART
            differing -= {"dot"} if "8_e64_dpp" in line else set()  # LLVM marks only their other encodings
            if differing or (ours.counters, ours.effects[:4]) != (in_mir.counters, in_mir.effects[:4]):
                wrong.append(f"{sorted(differing)} of {line}")
    assert len(samples(target)) > 2500
    assert wrong == []


@needs_llvm_tables
def test_every_opcode_of_mir_has_llvms_effects():
    isa, wrong = load_isa("gfx950"), []
    pseudos = [each for each in llvm_22().descriptors if each.flags >> PSEUDO & 1 and each.name[:2] != "G_"]
    for opcode in pseudos:
        has = {trait for bit, trait in FLAGS.items() if opcode.flags >> bit & 1}
        memory = f" :: ({'load' if 'loads' in has else 'store'} (s32))" if has & {"loads", "stores"} else ""
        written = parse_instruction(f"{opcode.name} 0{memory}", 1)
        ours = decode_mir(written, {}, isa).effects
        # Hints are exempt in LLVM too, and LLVM 24 has given prefetches side effects.
        exempt = re.search("SCHED_(GROUP_)?BARRIER|IGLP_OPT|PREFETCH|INLINEASM", opcode.name)
        same = (ours.loads, ours.stores) == ("loads" in has, "stores" in has) and ours.raises == ("raises" in has)
        same = same and ours.barrier == bool(has & {"side_effects", "call"})
        if not (exempt or same) or (has & {"terminator", "call"} and not written.is_boundary):
            wrong.append(opcode.name)
    assert len(pseudos) > 10_000
    assert wrong == []


@pytest.mark.parametrize("target", isa_targets())
def test_a_target_names_only_traits_that_exist(target):
    isa = load_isa(target)
    named = {*isa.replayed_clauses}
    for each in isa.counters.values():
        named.update(*each.queues, each.any_order, each.holds_back, each.may_overwrite, each.drained_before)
    for rule in isa.wait_states.values():
        named.update(rule.before, rule.after, rule.across)
    for hazard in isa.hazard_waits.values():
        named.update(hazard.before, hazard.after, hazard.once_read_by)
    assert named - {"xdl", "sgemm", "dgemm"} <= known_traits()
    assert all(isa.largest_count(counter) > 0 for counter in isa.counters)
    assert sum(target in form for forms in table("assembly").values() for form in forms) > 900


def test_every_pattern_matches_an_opcode():
    names = [*table("assembly"), *map(str.lower, table("mir"))]
    patterns = catalogue().patterns.items()
    assert [trait for trait, each in patterns if not any(map(re.compile(each, re.VERBOSE).fullmatch, names))] == []
