"""Parses one instruction. Bad syntax raises ValueError, to which the caller adds the file and the line."""

import re
from functools import lru_cache

from optsched.formats.mir.module import NAME
from optsched.formats.mir.syntax import MemoryOperand, MirInstruction, Operand
from optsched.formats.mir.tokens import QUOTED, split_list

_COMMENT = re.compile(rf"({QUOTED})|;.*|/\*.*?(?:\*/|$)")
INSTRUCTION = re.compile(r'(?:((?>(?:[a-z-]++\s++)*)[%$][^="]*+)=\s*+)?((?>(?:[a-z-]++\s++)*))([A-Z]\w*+)(?:\s++(.*))?')
_BEFORE_MEMORY = re.compile(rf'(?>(?:[^:"`]++|{QUOTED}|:(?!:))*)')
_REGISTER = re.compile(
    r"((?>(?:[a-z-]++\s++)*))"
    r"(\$\w++|%(?!(?:bb|ir|ir-block|stack|fixed-stack|const|jump-table|subreg)\.)[\w-]++)"
    r"(?:\.(\w++))?(?:\s*+:\s*+(\w++))?(?>(?:\s*+\([^()]*+\))*)"
)
_STRAY_REGISTER = re.compile(r"(?:^|\s)(?:%[0-9]|%$|\$(?![0-9]+:\[)|implicit)")
_ANNOTATIONS = ("debug-", "pre-instr-", "post-instr-", "heap-alloc-", "pcsections ", "mmra ", "cfi-type ")
_NO_REGISTER = ("$noreg", "$sgpr_null", "$src_")  # constants
_ACCESS = re.compile(r"\b(load store|load|store)\b")
_SIZE = re.compile(r"\((?:<([0-9]{1,6}) x )?([spif]|bf)([0-9]{1,9})>?\)")
_POINTER = re.compile(
    rf"\b(?:from|into|on) ((?:%ir\.|@){NAME}|`[^`]*+`|custom {NAME}|[-\w%$.]++)(?: ([-+]) ([0-9]{{1,20}}))?"
)
_NODE = re.compile(r"!(alias\.scope|noalias|tbaa) (![0-9]+)")
_POINTER_BITS = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}


def without_comments(line: str) -> str:
    return (_COMMENT.sub(r"\1", line) if ";" in line or "/*" in line else line).strip()


def parse_instruction(text: str, line: int) -> MirInstruction:
    found = INSTRUCTION.fullmatch(text)
    if not found:
        raise ValueError("this is not a MIR instruction")
    results, flags, opcode, rest = found.groups("")
    if opcode == "CFI_INSTRUCTION":  # it names registers without using them
        rest = ""
    operands = [_operand(each, True) for each in split_list(results)]
    memory: tuple[MemoryOperand, ...] = ()
    if "::" in rest and (head := _BEFORE_MEMORY.match(rest)) and rest.startswith("::", head.end()):
        memory = tuple(map(_memory_operand, split_list(rest[head.end() + 2 :]) or [""]))
        rest = head[0]
    location = ""
    for item in split_list(rest):
        if item.startswith("debug-location "):
            location = item.removeprefix("debug-location ")
            text = text.replace(f", {item}", "").replace(f" {item}", "")
        elif not item.startswith(_ANNOTATIONS):
            operands.append(_operand(item, False))
    return MirInstruction(opcode, tuple(operands), memory, tuple(flags.split()), text, location, line, line)


@lru_cache(maxsize=2**14)
def _operand(text: str, result: bool) -> Operand:
    found = _REGISTER.fullmatch(text)
    if not found:
        # A register that went unseen would lose its dependences.
        if result or not text or (not text.startswith("<") and _STRAY_REGISTER.search(re.sub(QUOTED, "", text))):
            raise ValueError(f"cannot read the operand '{text[:80]}'")
        return Operand(text)
    words, register, subregister, register_class = found.groups("")
    flags = set(words.split())
    unknown = flags - {"implicit", "implicit-def", "def", "dead", "killed", "undef", "internal", "early-clobber"}
    if unknown := unknown - {"debug-use", "renamable"}:
        raise ValueError(f"'{min(unknown)}' is no flag of a register")
    return Operand(
        text,
        "" if register.startswith(_NO_REGISTER) else register,
        subregister,
        register_class,
        is_def=result or "implicit-def" in flags or "def" in flags,
        implicit="implicit" in flags or "implicit-def" in flags,
        undef="undef" in flags,
        dead="dead" in flags,
        early_clobber="early-clobber" in flags,
        internal="internal" in flags,
    )


def _memory_operand(text: str) -> MemoryOperand:
    pointer = _POINTER.search(text)
    head = text[: pointer.start()] if pointer else text
    access = _ACCESS.search(head)
    if not access or not text.startswith("("):
        raise ValueError(f"cannot read the memory operand '{text[:80]}'")
    tail = text[pointer.end() :] if pointer else text
    space = re.search(r"\baddrspace ([0-9]{1,9})", tail)
    nodes = dict(_NODE.findall(tail))
    return MemoryOperand(
        loads="load" in access[1],
        stores="store" in access[1],
        ordered=bool(re.search(r"\b(volatile|monotonic|acquire|release|acq_rel|seq_cst)\b", head)),
        invariant="invariant" in head and "dereferenceable" in head,
        size=_size(head),
        pointer=pointer[1] if pointer and pointer[1] != "unknown-address" else "",
        offset=int(pointer[2] + pointer[3]) if pointer and pointer[2] else 0,
        address_space=int(space[1]) if space else 0,
        scopes=nodes.get("alias.scope", ""),
        no_alias=nodes.get("noalias", ""),
        type_tag=nodes.get("tbaa", ""),
    )


def _size(text: str) -> int | None:
    found = _SIZE.search(text)
    if not found:
        return None
    bits = _POINTER_BITS.get(int(found[3]), 64) if found[2] == "p" else int(found[3])
    return (int(found[1] or 1) * bits + 7) // 8
