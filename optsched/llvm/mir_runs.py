"""Gives MIR back to a compiler: to learn how it orders each region, or to finish compiling it."""

import re
from collections.abc import Sequence

from optsched.formats.mir.syntax import MirFile, MirInstruction
from optsched.llvm.compiler import Compiler
from optsched.llvm.ir import target_flags

START = "-start-before=machine-scheduler"
# `-start-after` would also skip the passes that LLVM hangs on the scheduler, whole-quad mode among them.
KEEP_ORDER = (START, "-enable-misched=false", "-enable-post-misched=false")
# That pass runs before any stop after the scheduler, and it merges instructions.
STOP_WHEN_SCHEDULED = ("-stop-after=machine-scheduler", "-amdgpu-enable-pre-ra-optimizations=false")

_STRING = re.compile(r'"[^"]*"|/\*.*?\*/')
_AFTER_OPERANDS = re.compile(r"(,? debug-instr-number \d+)?(?=,? debug-location | :: |\s*\{\s*(;|$)|\s*;|\s*$)")
_NARROWED_VCC = re.compile(r"^(.*\bV_(?:DIV_FMAS_\w+|\w+_e32) .*\bimplicit(?:-def)? (?:killed |dead |undef )*\$vcc)_lo")


def run_mir(compiler: Compiler, text: str, target: str, flags: Sequence[str]) -> str:
    return compiler.run(text, ".mir", [*target_flags(text, target), *flags])


def readable(lines: Sequence[str]) -> str:
    """MIR that LLVM can read back. For wave32 it prints an implicit `$vcc_lo` where its parser insists on `$vcc`."""
    return "".join(f"{_NARROWED_VCC.sub(_first_group, line) if '$vcc_lo' in line else line}\n" for line in lines)


def tagged(mir: MirFile) -> str:
    """The file with each instruction numbered by its line, in a field that LLVM carries along and never consults."""
    lines = list(mir.lines)
    for function in mir.functions:
        for block in function.blocks:
            for instruction in block.instructions:
                if not instruction.is_debug:
                    lines[instruction.line - 1] = _with_tag(lines[instruction.line - 1], instruction)
    return readable(lines)


def places(output: str) -> dict[int, int]:
    """Where each tagged line stands in a compiler's output."""
    return {int(tag): place for place, tag in enumerate(re.findall(r" debug-instr-number (\d+)", output))}


def _first_group(match: re.Match[str]) -> str:
    return match[1]


def _with_tag(line: str, instruction: MirInstruction) -> str:
    end = _AFTER_OPERANDS.search(_STRING.sub(lambda quoted: "_" * len(quoted[0]), line))
    assert end  # it matches the end of any line
    head = line[: end.start()]
    comma = "" if head.split()[-1] == instruction.opcode else ","
    return f"{head}{comma} debug-instr-number {instruction.line}{line[end.end() :]}"
