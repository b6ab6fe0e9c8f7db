"""The registers that an instruction reads and writes, from its text, and what an edge between two goes through."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.core.region import EdgeKind
from optsched.machine.opcode import Opcode
from optsched.machine.tables import Via

MAX_REGISTER = 1024

Names = frozenset[str]
_NONE: Names = frozenset()

_SPECIAL: dict[str, Via] = {"vcc": "vcc", "exec": "exec", "m0": "m0", "scc": "scalar"}
_COMMA = re.compile(r",(?![^\[\]()]{0,40}[\])])")
_ASSEMBLY_REGISTER = re.compile(
    r"(?<![\w.:$])(?:(v|a|acc|s|ttmp)(?:(\d{1,9})\b|\[([^\]]{0,200})\])|(vcc|exec|m0|(?:src_)?scc)(?:_lo|_hi)?\b)"
)
_RANGE = re.compile(r"\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?")
_NO_RESULT = re.compile(
    r"s_(cmp|bitcmp|set|send(?!msg_rtn)|sleep|barrier|dcache|ttrace).*|.*(store(?!xchg)|prefetch|ds_write|gws).*|v_nop"
)
_RETURNS = re.compile(r"\b(sc0|glc)\b|_RETURN")
_KEEPS_RESULT = re.compile(
    r"v_(pk_)?(f?mac|smfmac|swmmac|dot\d+c|writelane|permlane|swap|fma_mix(lo|hi)|mad_mix(lo|hi)).*"
    r"|v_cvt_(\w+_)?(pk|sr)_(fp8|bf8|fp4)_.*|s_(addk|mulk|cmov|bitset|fmac).*|buffer_atomic.*|.*_load_.*_d16.*"
)
_WRITES_SCC = re.compile(
    r"s_(add|sub|min|max|and|or|xor|nand|nor|xnor|not|lshl|lshr|ashr|bfe|abs|wqm|bcnt|quadmask|cmp|bitcmp)"
    r"|s_barrier_signal_isfirst"
)
_IMPLICIT_READS = {
    "scc": re.compile(r"s_(addc|subb|(add|sub)_co_ci|cselect|cmov|cbranch_scc)"),
    "vcc": re.compile(r"v_div_fmas|s_cbranch_vcc"),
    "m0": re.compile(r".*(movrel|addtid|sendmsg|gws|ds_append|ds_consume)"),
}
_MIR_REGISTER = re.compile(r"(%[\w-]+)(\.\w+)?|\$(\w+)")


class Operands(NamedTuple):
    """Registers are named `v7`, `a7`, `s7`, `vcc`, `exec`, `m0` and `scc`; virtual ones as in MIR."""

    writes: Names = _NONE
    reads: Names = _NONE
    first: Names = _NONE  # its first register source
    accumulator: Names = _NONE  # read as a matrix instruction's C and as nothing else
    result_text: str = ""  # these two are equal when a result is exactly the next accumulator
    accumulator_text: str = ""


def ways_between(before: Operands, after: Operands, kind: EdgeKind, scalars: Container[str] = ()) -> set[Via]:
    """What an edge of this kind goes through. `scalars` names the virtual registers that are SGPRs."""
    shared = (before.reads if kind == "anti" else before.writes) & (after.reads if kind == "data" else after.writes)
    if kind == "order" or not shared:
        return {"completion" if kind == "data" else "memory"}
    return {"scalar" if each in scalars else _via(before, after, kind, each) for each in shared}


def _via(before: Operands, after: Operands, kind: EdgeKind, register: str) -> Via:
    if register in _SPECIAL:
        return _SPECIAL[register]
    if register[0] in "st" and register[1:].isdigit():
        return "scalar"
    if kind == "anti":
        return "accumulator" if register in before.accumulator else "vector"
    if kind == "data" and register in after.accumulator:
        return "accumulator" if before.result_text == after.accumulator_text else "overlap"
    return "first" if kind == "data" and register in after.first else "vector"


@lru_cache(maxsize=1 << 15)
def assembly_operands(opcode: Opcode, text: str) -> Operands:
    """`text` is all that follows the mnemonic."""
    first, dual, second = text.partition("::")
    found = _single(opcode, opcode.mnemonic, first)
    if not dual:
        return found
    name, _, rest = second.strip().partition(" ")
    other = _single(opcode, name.replace("v_dual_", "v_"), rest)
    selects = {"vcc"} if "cndmask" in opcode.mnemonic + name else _NONE
    return Operands(found.writes | other.writes, found.reads | other.reads | selects, found.first)


def mir_operands(opcode: Opcode, text: str) -> Operands:
    """`text` is the whole instruction. The parts of a virtual register count as one."""
    results, _, rest = text.partition(" :: ")[0].rpartition(" = ")
    operands = rest.partition(opcode.name)[2].split(", ")
    defs = [results, *(each for each in operands if re.search(r"\bdef\b", each))]
    sources = [each for each in operands if each not in defs]
    reads = [_NONE if "undef" in each else _mir_registers(each) for each in sources]
    writes = _NONE.union(*map(_mir_registers, defs))
    first = next((names for each, names in zip(sources, reads, strict=True) if _mir_registers(each)), _NONE)
    if not opcode.is_matrix or len(sources) < 3:
        return Operands(writes, _NONE.union(*reads), first)
    c = 3 if "smfmac" in opcode.mnemonic else 2
    c = next((index for index, each in enumerate(sources) if "tied-def" in each), c if c < len(sources) else 2)
    spelled = [found[0] if (found := _MIR_REGISTER.search(each)) else "" for each in (results, sources[c])]
    return Operands(writes, _NONE.union(*reads), first, reads[c] - reads[0] - reads[1], *spelled)


def _single(opcode: Opcode, mnemonic: str, text: str) -> Operands:
    spelled = [each.strip() for each in _COMMA.split(text)]
    fields = [_assembly_registers(each) for each in spelled]
    results = _result_count(opcode, mnemonic, text, fields[0])
    writes, reads = set().union(*fields[:results]), set().union(*fields[results:])
    if _KEEPS_RESULT.fullmatch(mnemonic) or "UNUSED_PRESERVE" in text or "dpp" in opcode.tags:
        reads |= writes
    reads.update(name for name, pattern in _IMPLICIT_READS.items() if pattern.match(mnemonic))
    if opcode.is_dma and "async" not in mnemonic and opcode.kind != "tensor":
        reads.add("m0")
    if _WRITES_SCC.match(mnemonic) and (opcode.kind != "salu_float" or "cmp" in mnemonic):
        writes.add("scc")
    if "exec_b" in mnemonic or mnemonic.startswith("v_cmpx"):
        writes.add("exec")
    if "exec" in mnemonic or opcode.tags & {"valu", "matrix", "memory"}:
        reads.add("exec")
    first = next((each for each in fields[results:] if each), _NONE)
    if not opcode.is_matrix or len(fields) < 4:
        return Operands(frozenset(writes), frozenset(reads), first)
    c = 0 if "mac_" in mnemonic else 3
    accumulator = fields[c] - fields[1] - fields[2]
    return Operands(frozenset(writes), frozenset(reads), first, accumulator, spelled[0], spelled[c].partition(" ")[0])


def _result_count(opcode: Opcode, mnemonic: str, text: str, first: Names) -> int:
    if opcode.kind in ("carry", "div_scale", "wide_multiply", "swap", "lane_swap"):
        return 2
    if opcode.kind == "atomic":
        return int(bool(_RETURNS.search(text)))
    if opcode.kind == "lds_atomic":
        return int("rtn" in mnemonic or mnemonic in ("ds_append", "ds_consume"))
    if mnemonic.startswith("v_cmpx"):  # gfx1250's write only exec
        return int(text.count(",") > 1 and not any(name[0] == "v" and name != "vcc" for name in first))
    silent = opcode.is_dma or opcode.kind in ("branch", "wait", "hint", "nop", "cache", "export")
    return int(not silent and not _NO_RESULT.fullmatch(mnemonic))


@lru_cache(maxsize=1 << 14)
def _assembly_registers(operand: str) -> Names:
    names: set[str] = set()
    for file, single, several, special in _ASSEMBLY_REGISTER.findall(operand):
        if special:
            names.add(special.removeprefix("src_"))
            continue
        span = _RANGE.fullmatch(single or several)
        if span is None:
            raise InputError("a register is named by a symbol; assemble the file and give `llvm-objdump -d` of it")
        low, high = int(span[1]), int(span[2] or span[1])
        if not low <= high < min(MAX_REGISTER, low + 32):
            raise InputError(f"there is no register {file}[{span[0].strip()}]")
        names.update(f"{file[0]}{number}" for number in range(low, high + 1))
    return frozenset(names)


def _mir_registers(operand: str) -> Names:
    names: set[str] = set()
    for virtual, _, physical in _MIR_REGISTER.findall(operand):
        parts = re.findall(r"([vas])gpr(\d+)", physical)
        names.update(map("".join, parts) if parts else [virtual or physical.partition("_")[0]])
    return frozenset(names)
