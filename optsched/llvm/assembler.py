"""Asks llvm-mc whether assembly assembles, and what its macros stand for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.isa.names import gpu_flags
from optsched.llvm.compiler import UNKNOWN_TARGET
from optsched.llvm.tools import run_tool, tools

_ERROR = re.compile(r"^(?:<stdin>:(\d+):\d+|\S.*?:\d+): error: (.*)", re.MULTILINE)
_CALL = re.compile(r"^(?:Included from <stdin>:|<stdin>:(?=\d+:\d+: note: while in macro))(\d+)", re.MULTILINE)
# llvm-mc never ends if an operand opens a string or a comment that is not closed. Elsewhere this is a comment.
_CLOSER = b';"*/ never_closed'
_PRINT = re.compile(r'^[ \t]*\.print[ \t]+".*', re.MULTILINE | re.IGNORECASE)  # its words would land in the output
_FEATURE = re.compile(r":(xnack|sramecc)([+-])")


class Refusal(NamedTuple):
    line: int  # 0 if it names none
    cause: str


class Assembler:
    """For versions of one file. Directives of the original that only another release of LLVM knows are left out."""

    def __init__(self, program: Path, target: str, original: Sequence[str]) -> None:
        self.name = program.name
        self._command = assembler_command(program, target, original)
        self._left_out = {declaration(original)}  # releases spell the triple differently
        self.of_original = self.refusals(original)
        refused = {original[each.line - 1] for each in self.of_original if each.line}
        if unknown := {line for line in refused if line.lstrip().startswith(".")}:
            self._left_out |= unknown
            self.of_original = self.refusals(original)

    def refusals(self, lines: Sequence[str]) -> list[Refusal]:
        text = "\n".join("" if line in self._left_out else line for line in lines) + "\n"
        return run_assembler([*self._command, "-filetype=obj", "-o", os.devnull], text)[1]


def find_assembler(llc: str | None, target: str, original: Sequence[str]) -> Assembler | None:
    """The first that takes the original, or else that knows the target."""
    refusing = None
    for program in tools("llvm-mc", llc):
        assembler = Assembler(program, target, original)
        if not assembler.of_original:
            return assembler
        if assembler.of_original[0].cause != UNKNOWN_TARGET:
            refusing = refusing or assembler
    return refusing


def expanded(program: Path, target: str, lines: Sequence[str], path: Path) -> str:
    """The lines with no macro left, and with their comments. Both assemble to the same bytes."""
    command = [*assembler_command(program, target, lines), f"-I={path.parent}"]

    def output(text: str, flag: str) -> bytes:
        written, refusals = run_assembler([*command, flag], text)
        for line, cause in refusals:
            raise InputError(f"{program.name} cannot expand it: {cause}", path, line or None)
        return written

    original = "\n".join(lines) + "\n"
    text = output(original, "-preserve-comments").decode(errors="replace")
    if output(text, "-filetype=obj") != output(original, "-filetype=obj"):
        raise InputError(f"{program.name} expands it to text that does not assemble to the same bytes", path)
    return text


def declaration(lines: Sequence[str]) -> str:
    return next((line for line in lines if line.lstrip().startswith(".amdgcn_target")), "")


def assembler_command(program: Path, target: str, lines: Sequence[str]) -> list[str]:
    features = [f"-mattr={sign}{name}" for name, sign in _FEATURE.findall(declaration(lines))]
    return [str(program), "-triple=amdgcn-amd-amdhsa", *gpu_flags(target), *features]


def run_assembler(command: Sequence[str], text: str) -> tuple[bytes, list[Refusal]]:
    output, errors, failure = run_tool(command, _PRINT.sub("", text).encode(errors="replace") + _CLOSER + b"\n")
    output = output.replace(_CLOSER, b"")
    if UNKNOWN_TARGET in errors:
        return b"", [Refusal(0, UNKNOWN_TARGET)]
    call, last = next(iter(_CALL.findall(errors)), 0), text.count("\n")
    found = [Refusal(min(int(line or call), last), cause.strip()) for line, cause in _ERROR.findall(errors)]
    return output, [Refusal(0, failure)] if failure and not found else found
