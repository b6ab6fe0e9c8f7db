"""What LLVM makes of a line of assembly, found without our tables or our decoders."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from optsched.isa import load_isa
from optsched.isa.names import gpu_flags
from optsched.isa.rebuild.llvm import Descriptor, Llvm22

needs_llvm_tables = pytest.mark.skipif(
    not (all(map(shutil.which, ["clang++-22", "llvm-mc-22", "llc-22"])) and Path("/usr/include/llvm-22/llvm").exists()),
    reason="needs clang-22 and llvm-22-dev",
)
_SCRATCH = tempfile.TemporaryDirectory()
_INSTRUCTION = re.compile(r"<MCInst #(\d+) \w+((?:\s*; +<MCOperand [^\n]*)*)")
_OPERAND = re.compile(r"<MCOperand (Reg|Imm|Expr):([^>]*)>")
_VGPR = re.compile(r"\bv(?:(\d+)\b|\[(\d+):(\d+)\])")
_RETURNS = ("glc", "sc0", "th:TH_ATOMIC_RETURN")


class Assembled(NamedTuple):
    """An instruction as the compiler holds it."""

    opcode: Descriptor
    operands: list[str]  # as MIR spells them

    def mir(self):
        results, opcode = self.opcode.results, self.opcode
        sources = self.operands[results:]
        sources += [f"implicit-def ${each.lower()}" for each in opcode.implicit_writes]
        sources += [f"implicit ${each.lower()}" for each in opcode.implicit_reads]
        return f"{', '.join(self.operands[:results])}{' = ' * bool(results)}{opcode.name} {', '.join(sources)}"


@cache
def llvm_22():
    return Llvm22(Path(_SCRATCH.name))


@cache
def _compilers_opcodes():
    """For each encoded opcode, the one that the compiler uses in its place."""
    every = llvm_22().descriptors
    named = {each.name: each for each in every}
    found = {real: each for each in reversed(every) for real in each.encodings}
    plain = {real: named.get(f"{each.name}_gfx9", each) for real, each in found.items() if each.name[:3] == "DS_"}
    return dict(enumerate(every)) | found | plain


def assembled(lines, target):
    """For each distinct line that llvm-mc takes, what it is."""
    lowered = {line: _in_low_registers(line) for line in lines}
    found = _assembled(list(dict.fromkeys(low for low, _ in lowered.values())), target)
    return {
        line: found[low]._replace(operands=[names.get(each, each) for each in found[low].operands])
        for line, (low, names) in lowered.items()
        if low in found
    }


def _in_low_registers(line):
    """The assembler cannot name gfx1250's registers above v255. Returns stand-ins, and what MIR calls each."""
    spans = {
        found[0]: range(int(found[1] or found[2]), int(found[1] or found[3]) + 1) for found in _VGPR.finditer(line)
    }
    if all(span[-1] < 256 for span in spans.values()):
        return line, {}
    low = {text: range(span[0] % 8 + 32 * n, 256)[: len(span)] for n, (text, span) in enumerate(spans.items())}
    names = {_mir_name(low[text]): _mir_name(span) for text, span in spans.items()}
    return _VGPR.sub(lambda found: f"v[{low[found[0]][0]}:{low[found[0]][-1]}]", line), names


def _mir_name(span):
    return "$" + "_".join(f"vgpr{number}" for number in span)


def _assembled(lines, target):
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", *gpu_flags(target), "-show-inst"]
    halves = [each for each in lines if re.search(r"\d\.[lh]\b", each)]
    found = {}
    for some, flags in ((lines, []), (halves, ["-mattr=+real-true16"])):
        done = subprocess.run([*command, *flags], input="\n".join(some), capture_output=True, text=True, check=False)
        refused = set(map(int, re.findall(r"<stdin>:(\d+):\d+: error", done.stderr)))
        taken = [line for number, line in enumerate(some, 1) if number not in refused]
        for line, (opcode, operands) in zip(taken, _INSTRUCTION.findall(done.stdout), strict=True):
            own, spelled = _compilers_opcodes()[int(opcode)], [_in_mir(*each) for each in _OPERAND.findall(operands)]
            # An encoding may have more operands, and leaves some tied ones empty.
            spelled += ["0"] * len(own.ties)
            found[line] = Assembled(own, [spelled[place if tie < 0 else tie] for place, tie in enumerate(own.ties)])
    return found


def _in_mir(kind, value):
    if kind == "Reg":
        return "$" + re.sub(r"_(vi|ci|gfx9plus|gfxpre11|gfx11plus)", "", value).lower()
    return value if kind == "Imm" else "0"


@cache
def samples(target):
    """One or more lines for each opcode of the target, with what they are."""
    lines = [each.text.strip() for each in llvm_22().samples(load_isa(target).target, load_isa(target).encodings)]
    returning = [word for word in _RETURNS if word.partition(":")[0] in load_isa(target).cache_policy]
    lines += [f"{line} {returning[0]}" for line in lines if "atomic" in line]
    lines += [
        line.replace("v0,", "v0.l,").replace("v1", "v1.h") for line in lines if re.search(r"16_e32 v0, v1$", line)
    ]
    lines = [line.replace("/* DP ALU dpp only supports row_newbcast */", "row_newbcast:1") for line in lines]
    found = assembled(lines, target).items()
    return {line: each for line, each in found if "_RTN" in each.opcode.name or not line.endswith(returning[0])}
