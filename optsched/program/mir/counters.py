"""The hardware's wait counters: which ones an instruction raises, and what a wait demands of them."""

import re

from optsched.formats.mir.effects import assembly_text, first_immediate
from optsched.program.mir.node import Node

MAX_COUNT = 63
MARKS = "asyncmark"  # counts groups of asynchronous copies, not instructions
FENCED = "fenced"  # what a fence waits for though no wait is written
_NAMED_COUNT = re.compile(r"(?:\b|_)(?:s_wait_)?([a-z]+?)cnt[ _(]+(0x[0-9a-f]{1,4}|[0-9]{1,5})")
_VECTOR_MEMORY = ("buffer", "global", "scratch", "flat", "image")


def raised_counters(node: Node, *, uses_marks: bool) -> tuple[str, ...]:
    """The counters on which it completes in order, under the names of both generations."""
    effects, instruction = node.effects, node.instruction
    if not (effects.is_ordered_access and effects.space) or "PREFETCH" in instruction.opcode:
        return ()
    if effects.space == "tensor":
        return ("tensor", MARKS)
    if effects.dma and "ASYNC" in instruction.opcode:
        return ("async", MARKS)
    if effects.dma:
        marked = uses_marks and [each.text for each in instruction.sources[-1:]] == ["1"]
        return ("vm", MARKS if marked else FENCED)
    if effects.space == "ds":
        return ("lgkm", "ds", FENCED)
    if effects.space in _VECTOR_MEMORY:
        return ("vm", "load" if node.footprint.writes else "store")
    return ()


def demands(node: Node) -> dict[str, int]:
    """For each counter, how many of the latest operations this instruction lets stay in flight."""
    found: dict[str, int] = {}
    for part in node.instruction.parts if node.effects.barrier else ():
        opcode, count = part.opcode.removesuffix("_soft"), first_immediate(part)
        if opcode == "ATOMIC_FENCE":
            single_thread = [each.text for each in part.operands[1:2]] == ["0"]
            found |= {} if single_thread else {FENCED: 0}
        elif opcode == "INLINEASM":
            found |= _named(assembly_text(part))
        elif count is None:
            found |= _named(part.operands[0].text) if opcode.startswith("S_WAIT") and part.operands else {}
        elif opcode == "WAIT_ASYNCMARK":
            found[MARKS] = count
        elif opcode == "S_WAITCNT":
            counts = {"vm": count & 15 | count >> 10 & 48, "lgkm": count >> 8 & 15}
            found |= {name: left for name, left in counts.items() if left < (15 if name == "lgkm" else MAX_COUNT)}
        elif paired := re.fullmatch(r"S_WAIT_(LOAD|STORE)CNT_DSCNT", opcode):
            found |= {paired[1].lower(): count >> 8 & MAX_COUNT, "ds": count & MAX_COUNT}
        elif single := re.fullmatch(r"S_WAIT_([A-Z]+)CNT", opcode):
            found[single[1].lower()] = count
    return {name: left for name, left in found.items() if 0 <= left < MAX_COUNT}


def _named(text: str) -> dict[str, int]:
    """From `vmcnt(2)`, `s_wait_dscnt 0x2` or `.Vmcnt_2_Lgkmcnt_0`."""
    return {name: int(count, 16 if "x" in count else 10) for name, count in _NAMED_COUNT.findall(text.lower())}
