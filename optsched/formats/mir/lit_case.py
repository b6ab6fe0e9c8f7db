"""Writes some instructions of a MIR function as a test that stands alone and passes the verifier."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from optsched.formats.mir.registers import lanes_of, physical_register
from optsched.formats.mir.syntax import Function, MirInstruction
from optsched.formats.mir.tokens import QUOTED
from optsched.isa.names import gpu_and_features

BODY = 1  # the number of the block that holds them
_OCCUPANCY_ATTRIBUTES = ("amdgpu-flat-work-group-size", "amdgpu-waves-per-eu", "amdgpu-agpr-alloc")
_TEST = """--- |
  target triple = "amdgcn-amd-amdhsa"
  define amdgpu_kernel void @reduced() #0 {{ ret void }}
  attributes #0 = {{ {attributes} }}
...
---
name: reduced
tracksRegLiveness: true
machineFunctionInfo:
  isEntryFunction: true
  stackPtrOffsetReg: '$sgpr32'
  sgprForEXECCopy: '$sgpr100_sgpr101'
body: |
{code}...
"""
_METADATA = re.compile(r",? ?(?:(?:![\w.]+|mmra|pcsections) !\d+|debug-instr-number \d+|basealign \d+)|, !\d+")
_POINTER = re.compile(rf" (?:from|into|on) (?:{QUOTED}|`[^`]*`|[^,)])+")
_REGISTER = re.compile(
    rf"{QUOTED}|(?P<flags>(?:\b(?:implicit-def|implicit|def|dead|killed|undef|early-clobber|renamable) )*)"
    r"(?P<register>\$\w+|%(?!subreg\.)[\w-]+)(?P<part>\.\w+)?(?P<class>:\w+)?"
)
_NEEDS_CONTEXT = re.compile(r"[@!]|%(?:bb|ir|ir-block|stack|fixed-stack|const|jump-table)\.")
_ALWAYS_LIVE = ("$exec", "$mode", "$m0")


@dataclass(eq=False)
class _Range:
    """One connected live range of a virtual register. The verifier wants a register for each."""

    register: str
    written: int = 0  # lanes
    enters: bool = False  # it needs a value from before the block
    unread: int = 0  # lanes, since they were written; they are kept live, as the scheduler mishandles dead parts


def stands_alone(instruction: MirInstruction) -> bool:
    """Whether it can do without the function's globals, stack and IR."""
    return not instruction.members and not _NEEDS_CONTEXT.search(re.sub(QUOTED, "", _without_ir(instruction)))


def mir_test(function: Function, instructions: Sequence[MirInstruction], target: str, loop: bool) -> str:
    """A function with these instructions in a block of their own, which repeats if `loop` is set."""
    ranges = _live_ranges(function, instructions, loop)
    every = dict.fromkeys(each for of_one in ranges for each in of_one.values())
    numbers = count()
    names = {each: f"%{next(numbers)}" for each in sorted(every, key=lambda each: not each.enters)}

    def declared(each: _Range) -> str:
        return f"{names[each]}:{function.classes[each.register].name}"

    live: set[str] = set()
    body = []
    for instruction, own in zip(instructions, ranges, strict=True):
        body.append(_rewritten(instruction, own, names, function, live))
        for operand in instruction.operands:
            if operand.is_def and operand.register.startswith("$"):
                (live.difference_update if operand.dead else live.update)(physical_register(operand.register)[1])
    # One instruction defines all the inputs, so that the body is the function's largest region.
    inputs = "".join(f", implicit-def {declared(each)}" for each in every if each.enters)
    outputs = "".join(f", implicit {names[each]}" for each in every if each.unread)
    repeat = [f"S_CBRANCH_SCC1 %bb.{BODY}, implicit undef $scc"] * loop
    blocks = [
        ["successors: %bb.1", f"S_NOP 0{inputs}"],
        [f"successors: {'%bb.1, ' * loop}%bb.2", *body, *repeat, "S_BRANCH %bb.2"],
        [f"S_ENDPGM 0{outputs}"],
    ]
    code = "\n".join(f"  bb.{n}:\n" + "".join(f"    {line}\n" for line in lines) for n, lines in enumerate(blocks))
    kept = {key: value for key, value in function.ir.attributes.items() if key in _OCCUPANCY_ATTRIBUTES}
    gpu, features = gpu_and_features(target)
    named = {"target-cpu": gpu, "target-features": features, **kept}
    attributes = " ".join(f'"{key}"="{value}"' for key, value in named.items() if value)
    return _TEST.format(attributes=attributes, code=code)


def _without_ir(instruction: MirInstruction) -> str:
    code, mark, memory = instruction.text.partition(" :: ")
    return _METADATA.sub("", code + mark + _POINTER.sub("", memory))


def _live_ranges(function: Function, instructions: Sequence[MirInstruction], loop: bool) -> list[dict[str, _Range]]:
    """For each instruction, the range that each of its virtual registers is in."""
    first: dict[str, _Range] = {}
    current: dict[str, _Range] = {}
    ranges = []
    for instruction in instructions:
        operands = [each for each in instruction.operands if each.is_virtual]
        # Writing a part keeps the rest, unless it is marked `undef`.
        reading = {each.register for each in operands if not each.undef and (each.subregister or not each.is_def)}
        for register in dict.fromkeys(each.register for each in operands):
            writes = any(each.is_def and each.register == register for each in operands)
            if register not in current or (writes and register not in reading):
                current[register] = _Range(register, enters=register in reading)
                first.setdefault(register, current[register])
        for operand in sorted(operands, key=lambda each: each.is_def):
            own, lanes = current[operand.register], lanes_of(operand, function.classes)
            if operand.is_def:
                own.written, own.unread = own.written | lanes, own.unread | lanes
            elif not operand.undef:
                own.enters |= bool(lanes & ~own.written)
                own.unread &= ~lanes
        ranges.append({each.register: current[each.register] for each in operands})
    if not loop:
        return ranges
    carried = {last: first[register] for register, last in current.items() if first[register].enters}
    return [{register: carried.get(each, each) for register, each in own.items()} for own in ranges]


def _rewritten(
    instruction: MirInstruction, ranges: dict[str, _Range], names: dict[_Range, str], function: Function, live: set[str]
) -> str:
    """The text with new register names, and flags that hold without the instructions that are gone."""
    text = _without_ir(instruction)
    results_end = text.index(instruction.opcode)

    def operand(found: re.Match[str]) -> str:
        register = found["register"]
        if register is None:
            return found[0]
        flags = [flag for flag in found["flags"].split() if flag != "killed"]
        writes = found.start() < results_end or "implicit-def" in flags or "def" in flags
        if register in ranges:
            own = ranges[register]
            flags = [flag for flag in flags if flag != "dead" and not (flag == "undef" and writes and own.enters)]
            declare = f":{function.classes[register].name}" if writes or "undef" in flags else ""
            return " ".join([*flags, f"{names[own]}{found['part'] or ''}{declare}"])
        known = any(each.register == register for each in instruction.operands) and not register.startswith(
            _ALWAYS_LIVE
        )
        if known and not writes and "undef" not in flags and not live.issuperset(physical_register(register)[1]):
            flags.append("undef")
        return " ".join([*flags, register])

    return _REGISTER.sub(operand, text)
