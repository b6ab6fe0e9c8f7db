"""Turns LLVM's descriptors into the two tables that `optsched.isa.opcodes` reads."""

import re
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from optsched.isa.names import isa_targets
from optsched.isa.opcodes import SPELLED, stems_of
from optsched.isa.rebuild.llvm import Descriptor, Llvm22, Sample, triton_descriptors
from optsched.isa.target import load_isa

HEADER = "# Written by `python -m optsched.isa.rebuild` from LLVM's tables. optsched/isa/opcodes.py gives the format.\n"

PSEUDO, REMATERIALISABLE = 3, 29  # bits of `MCID::Flag`, as are these
FLAGS = {
    4: "meta",
    7: "call",
    8: "ends_flow",
    9: "terminator",
    19: "loads",
    20: "stores",
    21: "raises",
    24: "side_effects",
}
# Bits of `SIInstrFlags`, whose header is not installed. Each has an opcode that must show it.
TARGET_FLAGS = {
    0: ("salu", "S_MOV_B32"),
    1: ("valu", "V_MOV_B32_e32"),
    12: ("vop3p", "V_PK_ADD_F16"),
    14: ("sdwa", "V_MOV_B32_sdwa"),
    15: ("dpp", "V_MOV_B32_dpp"),
    16: ("trans", "V_EXP_F32_e32"),
    17: ("buffer", "BUFFER_LOAD_DWORD_OFFEN"),
    18: ("buffer", "TBUFFER_LOAD_FORMAT_X_OFFEN"),
    19: ("smem", "S_LOAD_DWORD_IMM"),
    23: ("export", "EXP"),
    24: ("flat", "FLAT_LOAD_DWORD"),
    25: ("ds", "DS_READ_B32"),
    41: ("async", "GLOBAL_LOAD_ASYNC_TO_LDS_B32"),
    51: ("global", "GLOBAL_LOAD_DWORD"),
    55: ("dot", "V_DOT2_F32_F16"),
    56: ("scratch", "SCRATCH_LOAD_DWORD"),
    58: ("returns", "GLOBAL_ATOMIC_ADD_RTN"),
}
# LLVM numbers the names of operands. These opcodes show the numbers of those that matter here.
ROLES = {
    "V_FMA_F16_gfx9_e64": "vdst src0_modifiers src0 _ src1 src2_modifiers src2 _ _ op_sel",
    "V_ADD_F32_sdwa": "_ _ _ _ _ _ _ dst_sel",
    "V_WRITELANE_B32": "_ _ _ vdst_in",
    "V_MOV_B32_dpp": "_ old",
    "DS_WRITE2_B32": "addr data0 data1 offset0 offset1",
    "BUFFER_STORE_DWORD_OFFEN": "vdata vaddr srsrc soffset offset",
    "GLOBAL_LOAD_DWORD_SADDR": "_ saddr",
    "S_LOAD_DWORD_IMM": "sdst sbase",
    "S_STORE_DWORD_IMM": "sdata",
    "S_NOP": "simm16",
}
IMPLICIT = {"EXEC": "exec", "MODE": "mode", "VCC": "vcc", "SCC": "scc", "M0": "m0", "FLAT_SCR": "flat_scratch"}
_MATRIX = re.compile(r"V_(S?MFMAC?|S?WMMAC?)_(?!LD_SCALE)")
_IMAGE = re.compile(r"(IMAGE_\w+?)_V\d.*")


class Described:
    """One LLVM's descriptors, in this project's words."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        self.all = descriptors
        self.pseudos = {each.name: each for each in descriptors if each.flags >> PSEUDO & 1 and each.name[:2] != "G_"}
        for bit, (_, witness) in TARGET_FLAGS.items():
            assert self.pseudos[witness].target_flags >> bit & 1, f"bit {bit} of SIInstrFlags has moved"
        self._roles = {
            number: role
            for opcode, roles in ROLES.items()
            for number, role in zip(self.pseudos[opcode].operands, roles.split(), strict=False)
            if role != "_"
        }

    def traits(self, opcode: Descriptor) -> str:
        found = {trait for bit, trait in FLAGS.items() if opcode.flags >> bit & 1}
        found |= {trait for bit, (trait, _) in TARGET_FLAGS.items() if opcode.target_flags >> bit & 1}
        found |= {"op_sel"} & set(self.roles(opcode))
        if opcode.narrow_result:
            found.add("fp4_result" if opcode.narrow_result == 1 else "fp8_result")
        if found & {"global", "scratch"}:  # they share an encoding with flat instructions, but no more
            found.discard("flat")
        found |= {"image", "tensor"} & {opcode.name.partition("_")[0].lower()}
        if "valu" in found and {"loads", "stores"} <= found:  # this is how LLVM marks a copy to or from LDS
            found = found - {"valu"} | {"dma"}
        if _MATRIX.match(opcode.name):
            found = found - {"valu"} | {"matrix"}
        return " ".join(sorted(found))

    def roles(self, opcode: Descriptor) -> list[str]:
        roles = [self._roles.get(number, "_") for number in opcode.operands]
        if _MATRIX.match(opcode.name) and 0 in opcode.ties:  # a sparse one's `src2` may be its index
            roles = ["_" if role == "src2" else role for role in roles]
            roles[opcode.ties.index(0)] = "src2"
        return [roles[tie] if tie >= 0 and role == "_" else role for role, tie in zip(roles, opcode.ties, strict=True)]


def table_files() -> dict[str, str]:
    """The text of each table, by the name of its file."""
    with tempfile.TemporaryDirectory() as scratch:
        llvm = Llvm22(Path(scratch))
        samples = {target: llvm.samples(target, load_isa(target).encodings) for target in isa_targets()}
    older, newer = Described(llvm.descriptors), Described(triton_descriptors())
    return {"mir.txt": _grouped(_mir_forms(older, newer)), "assembly.txt": _grouped(_assembly_forms(older, samples))}


def _mir_forms(older: Described, newer: Described) -> Iterator[tuple[str, str]]:
    """The newer LLVM's word stands. An opcode whose operands have changed has a form for each."""
    for llvm in (older, newer):
        for name, opcode in llvm.pseudos.items():
            traits = newer.traits(newer.pseudos[name]) if name in newer.pseudos else older.traits(opcode)
            # A bound must allow for what either LLVM does.
            if any(each.pseudos[name].flags >> REMATERIALISABLE & 1 for each in (older, newer) if name in each.pseudos):
                traits += " rematerialisable"
            slots = ["=" * (index < opcode.results) + role for index, role in enumerate(llvm.roles(opcode))]
            yield f"| {traits} | {' '.join(slots)} |", name
    yield from _images(newer)


def _images(llvm: Described) -> Iterator[tuple[str, str]]:
    """Each has hundreds of variants, which are not told apart. Its operands have no roles."""
    traits: dict[str, set[str]] = defaultdict(set)
    for opcode in llvm.all:
        if found := _IMAGE.fullmatch(opcode.name):
            traits[re.sub("_(a16|nortn|NORTN)", "", found[1])].update(llvm.traits(opcode).split())
    return ((f"| {' '.join(sorted(each))} | |", name) for name, each in traits.items())


def _assembly_forms(llvm: Described, samples: Mapping[str, Sequence[Sample]]) -> Iterator[tuple[str, str]]:
    # Where several opcodes have one encoding, the first is the plain one.
    pseudo_of = {real: pseudo for pseudo in reversed(llvm.pseudos.values()) for real in pseudo.encodings}
    targets: dict[tuple[str, str], list[str]] = defaultdict(list)
    other_names: dict[str, set[str]] = defaultdict(set)  # the assembler also takes the compiler's name, by and large
    for target, printed in samples.items():
        alike: dict[tuple[str, str, str, tuple[str, ...]], list[list[str]]] = defaultdict(list)
        for sample in printed:
            pseudo = pseudo_of[sample.opcode]
            traits = llvm.traits(pseudo)
            derived = re.search(r"\b(dpp|sdwa)\b", traits) or sample.text.endswith(" tfe")  # by the decoder
            outdated = pseudo.name.startswith("DS_") and f"{pseudo.name}_gfx9" in llvm.pseudos  # these read M0
            if not derived and not outdated:
                mnemonic, slots = _printed(llvm, pseudo, sample)
                other_names[mnemonic].add(stems_of(pseudo.name.split("_"))[-1])
                shape = tuple(slot if slot[0] == "=" or slot in SPELLED else "" for slot in slots)
                alike[mnemonic, traits, _implicit(pseudo), shape].append(slots)
        for (mnemonic, traits, implicit, _), variants in alike.items():
            # A place that is `off` or a constant in one variant holds a register in another.
            slots = [max(each) for each in zip(*variants, strict=True)]
            targets[f"{traits} | {' '.join(slots)} | {implicit}", mnemonic].append(target)
    for (form, mnemonic), having in targets.items():
        yield f"{' '.join(having)} | {form}", mnemonic
        yield from ((f"| {form}", each) for each in other_names[mnemonic] - other_names.keys() if each not in mnemonic)
    yield from ((form, name.lower()) for form, name in _images(llvm))


def _printed(llvm: Described, opcode: Descriptor, sample: Sample) -> tuple[str, list[str]]:
    """The mnemonic, and what stands between each two commas. The encoding has the operands of `opcode`."""
    roles = llvm.roles(opcode)
    mnemonic, _, operands = sample.text.strip().partition(" ")
    slots = []
    for field in re.split(r",(?![^\[(]*[\])])", operands) if operands else ():
        spelled = field.split()[0]
        if spelled not in sample.registers:
            slots.append(next((each for each in SPELLED if spelled.startswith(each)), "#"))
        elif (index := sample.registers.index(spelled)) >= opcode.results:
            slots.append(roles[index])
        else:
            slots.append(f"={roles[index]}" + (f"+{roles[opcode.ties.index(index)]}" if index in opcode.ties else ""))
    return re.sub("_e(32|64)$", "", mnemonic), slots


def _implicit(opcode: Descriptor) -> str:
    """Without the registers by which LLVM stands for counters."""
    writes = [f"={IMPLICIT[each]}" for each in opcode.implicit_writes if not each.endswith("cnt")]
    return " ".join([*writes, *(IMPLICIT[each] for each in opcode.implicit_reads if not each.endswith("cnt"))])


def _grouped(forms: Iterable[tuple[str, str]]) -> str:
    names: dict[str, set[str]] = defaultdict(set)
    for form, name in forms:
        names[" ".join(form.split())].add(name)
    groups = sorted((sorted(members), form) for form, members in names.items())
    wrap = textwrap.TextWrapper(120, initial_indent="  ", subsequent_indent="  ")
    return HEADER + "".join(f"{form}\n{wrap.fill(' '.join(members))}\n" for members, form in groups)
