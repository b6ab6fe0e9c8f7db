"""What an instruction does besides computing its results. An opcode that is not known to be pure has side effects."""

import re
from functools import lru_cache
from typing import NamedTuple

from optsched.formats.mir.module import unescaped
from optsched.formats.mir.syntax import MirInstruction
from optsched.formats.mir.tokens import integer

HINTS = ("SCHED_BARRIER", "SCHED_GROUP_BARRIER", "IGLP_OPT")

_RETURN = r"S_ENDPGM|S_SETPC_B64|S_SET_PC_I64|SI_RETURN|SI_TCRETURN|SI_CS_CHAIN_TC|SI_WHOLE_WAVE_FUNC_RETURN"
_NO_FALL_THROUGH = re.compile(rf"S_BRANCH|{_RETURN}")
_TERMINATOR = re.compile(
    rf"S_BRANCH|S_CBRANCH_|{_RETURN}|.*_term$|SI_(IF|ELSE|LOOP|WATERFALL_LOOP|BR_UNDEF|KILL_.*_TERMINATOR)$"
    r"|INLINEASM_BR|S_ADD_PC_|S_SUBVECTOR_LOOP|S_CODE_END"
)
_BOUNDARY = re.compile(
    r"S_SETREG_(IMM32_)?B32$|S_SETPRIO|S_SET_GPR_IDX_(ON|OFF|MODE)$|SI_CALL|S_SWAPPC|S_SWAP_PC|S_CALL_"
    r"|.*_LABEL$|CFI_INSTRUCTION|FAKE_USE"
)
_PURE = re.compile(
    r"(?!.*(_indirect_|_sideeffects|EXEC_B))"
    r"(V_(?!PIPEFLUSH|CLREXCP|ILLEGAL|INTERP|INDIRECT)|AV_MOV_|DS_(B?PERMUTE|SWIZZLE)_"
    r"|(COPY|IMPLICIT_DEF|KILL|REG_SEQUENCE|INSERT_SUBREG|EXTRACT_SUBREG|SUBREG_TO_REG|BUNDLE|WWM_COPY)$"
    r"|(SOFT_|STRICT_)?W[QW]M$|SI_PC_ADD_REL_OFFSET|SI_PS_LIVE|S_GETREG_B32_const|S_INVERSE_BALLOT"
    r"|S_(ABS|ABSDIFF|ADD[CK]?|AND|ANDN2|ASHR|BCNT[01]|BF[EM]|BITCMP[01]|BITREPLICATE|BITSET[01]|BREV|CEIL|CMOVK?|CMPK?"
    r"|CSELECT|CVT|FF[01]|FLBIT|FLOOR|FMA(C|AK|MK)|GETPC|LSHL[1-4]?|LSHR|M(AX|IN)(IMUM)?|MOVK?|MULK?|NAND|NOR|NOT|OR"
    r"|ORN2|PACK|QUADMASK|RNDNE|SEXT|SUBB?|TRUNC|WQM|XNOR|XOR)_)"
)
_SPACES = re.compile(
    r"(?P<ds>DS_)|(?P<buffer>T?BUFFER_)|(?P<global>GLOBAL_|CLUSTER_LOAD)|(?P<scratch>SCRATCH_)|(?P<flat>FLAT_)"
    r"|(?P<image>IMAGE_)|(?P<tensor>TENSOR_)|(?P<scalar>S_(BUFFER_|SCRATCH_)?(LOAD|STORE|ATOMIC)_)"
)
_DMA = re.compile(r"(BUFFER|GLOBAL|SCRATCH|CLUSTER|TENSOR)_(LOAD|STORE)_(\w*_)?LDS(_|$)")
_LOAD = re.compile(r"DS_(READ|LOAD)|(S_|T)?([A-Z]+_)?LOAD_|IMAGE_(SAMPLE|GATHER)")
_STORE = re.compile(r"DS_(WRITE|STORE(?!XCHG))|(S_|T)?([A-Z]+_)?STORE_")
_MEMORY_CONTROL = re.compile(
    r"_(WBINVL1|WBL2|INVL2|INV|WB|WBINV|PREFETCH|GWS|NOP|ORDERED|BARRIER|GS_REG|BVH|SRC2)(_|$)|(BUFFER|^S)_ATOMIC"
    r"|TENSOR_(SAVE|STOP)"
)
# These read the rounding mode, but LLVM knows that they raise nothing.
_QUIET = re.compile(
    r"V_(MFMA_(?!SCALE)|SMFMAC|S?WMMA|CMPX?_CLASS|(MIN|MAX|MED)3_F32|CUBE|DIV_SCALE|M(IN|AX)IMUM|MA[CD]_F32"
    r"|CVT_(F(32|64)_[UI]|OFF_|SCALE(?!F32_(SR_)?PK(8|16)_)|"
    r"(SR_)?PK_(BF16|F16)_F32|(SR_|PK_)?((FP8|BF8)_|F(16|32)_(FP8|BF8))))"
)


class Effects(NamedTuple):
    space: str = ""  # the family of a memory instruction: ds, buffer, global, scratch, flat, image, tensor or scalar
    loads: bool = False
    stores: bool = False
    dma: bool = False  # it copies between memory and LDS
    barrier: bool = False  # no memory access may pass it
    invariant: bool = False  # it loads what nothing can change
    raises: bool = False  # it may raise a floating-point exception

    @property
    def is_ordered_access(self) -> bool:
        return self.stores or (self.loads and not self.invariant)


def is_terminator(instruction: MirInstruction) -> bool:
    return any(_TERMINATOR.match(part.opcode) for part in instruction.parts)


def falls_through(instruction: MirInstruction) -> bool:
    return not _NO_FALL_THROUGH.match(instruction.parts[-1].opcode)


def is_boundary(instruction: MirInstruction) -> bool:
    """Whether LLVM ends a scheduling region here."""
    if any(operand.is_def and operand.register.startswith("$exec") for operand in instruction.operands):
        return True
    if instruction.opcode == "SCHED_BARRIER":
        return not first_immediate(instruction)
    return any(_always_boundary(part.opcode) for part in instruction.parts)


def first_immediate(instruction: MirInstruction) -> int | None:
    return integer(instruction.operands[0].text) if instruction.operands else None


def assembly_text(instruction: MirInstruction) -> str:
    """The text of inline assembly."""
    found = re.match(r'&(?:"([^"]*)"|(\S*))', instruction.operands[0].text) if instruction.operands else None
    return unescaped(found[1] or found[2] or "") if found else ""


def effects_of(instruction: MirInstruction) -> Effects:
    if instruction.members:
        parts = [effects_of(member) for member in instruction.members]
        return Effects(
            loads=any(part.loads for part in parts),
            stores=any(part.stores for part in parts),
            # LLVM asks the bundle's header for the memory operands.
            barrier=any(part.barrier or ((part.loads or part.stores) and not instruction.memory) for part in parts),
            raises=any(part.raises for part in parts),
        )
    effects = _assembly_effects(instruction) if instruction.opcode == "INLINEASM" else _by_opcode(instruction.opcode)
    memory = instruction.memory
    if effects.loads or effects.stores or memory:
        stores = effects.stores or any(each.stores for each in memory)
        ordered = not memory or any(each.ordered for each in memory)
        invariant = not stores and not ordered and all(each.invariant for each in memory)
        loads = effects.loads or any(each.loads for each in memory)
        return Effects(effects.space, loads, stores, effects.dma, effects.barrier or ordered, invariant)
    if effects.raises and ("nofpexcept" in instruction.flags or "$mode" not in instruction.text):
        return Effects()
    return effects


@lru_cache(maxsize=4096)
def _always_boundary(opcode: str) -> bool:
    return bool(_TERMINATOR.match(opcode) or _BOUNDARY.match(opcode))


@lru_cache(maxsize=4096)
def _by_opcode(opcode: str) -> Effects:
    if opcode in HINTS:
        return Effects()
    if _PURE.match(opcode):
        return Effects(raises=opcode.startswith(("V_", "S_")) and not _QUIET.match(opcode))
    space = found.lastgroup if (found := _SPACES.match(opcode)) else None
    if not space or _MEMORY_CONTROL.search(opcode):
        accesses = bool(space) and ("PREFETCH" in opcode or "ATOMIC" in opcode)
        return Effects(space or "", loads=accesses, stores=accesses, barrier=True)
    if _DMA.match(opcode):
        return Effects(space, loads=True, stores=True, dma=True)
    return Effects(space, loads=not _STORE.match(opcode), stores=not _LOAD.match(opcode))


def _assembly_effects(instruction: MirInstruction) -> Effects:
    """From the flags after the text: a number or words, which a debug log joins to the text."""
    flags = " ".join(each.text for each in instruction.operands[:2]).rpartition('"')[2]
    bits = integer(instruction.operands[1].text) if len(instruction.operands) > 1 else None
    if bits is None:
        bits = sum(bit for word, bit in (("sideeffect", 1), ("mayload", 8), ("maystore", 16)) if word in flags)
    return Effects(loads=bool(bits & 8), stores=bool(bits & 16), barrier=bool(bits & 1))
