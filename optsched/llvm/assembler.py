"""Asks llvm-mc whether assembly assembles, and what its macros stand for."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.isa.names import gpu_flags
from optsched.llvm.compiler import NO_COMPILER, UNKNOWN_TARGET, named_llc, programs_on_path, split_command, time_out

_ERROR = re.compile(r"^(?:<stdin>:(\d+):\d+|\S+:\d+): error: (.*)", re.MULTILINE)
_CALL = re.compile(r"^<stdin>:(\d+):\d+: note: while in macro", re.MULTILINE)
_FEATURE = re.compile(r":(xnack|sramecc)([+-])")


class Refusal(NamedTuple):
    line: int  # 0 if it names none
    cause: str


class Assembler:
    """For versions of one file. Directives of the original that only another release of LLVM knows are left out."""

    def __init__(self, program: Path, target: str, original: Sequence[str]) -> None:
        self.name = program.name
        self._command = _command(program, target, original)
        self._left_out = {_declaration(original)}  # releases spell the triple differently
        self.of_original = self.refusals(original)
        refused = {original[each.line - 1] for each in self.of_original if each.line}
        if unknown := {line for line in refused if line.lstrip().startswith(".")}:
            self._left_out |= unknown
            self.of_original = self.refusals(original)

    def refusals(self, lines: Sequence[str]) -> list[Refusal]:
        text = "\n".join("" if line in self._left_out else line for line in lines) + "\n"
        return _run([*self._command, "-filetype=obj", "-o", os.devnull], text)[1]


def assemblers(llc: str | None) -> list[Path]:
    """The one beside `--llc`, and then those on the path."""
    if llc == NO_COMPILER:
        return []
    programs = list(programs_on_path("llvm-mc"))
    if chosen := split_command(llc, "--llc ")[0] if llc else None:
        beside = Path(named_llc(chosen).command[0]).resolve().with_name("llvm-mc")
        programs = [beside] * beside.is_file() + programs
    distinct: dict[Path, Path] = {}
    for each in programs:
        distinct.setdefault(each.resolve(), each)
    return list(distinct.values())


def find_assembler(llc: str | None, target: str, original: Sequence[str]) -> Assembler | None:
    """The first that takes the original, or else that knows the target."""
    refusing = None
    for program in assemblers(llc):
        assembler = Assembler(program, target, original)
        if not assembler.of_original:
            return assembler
        if assembler.of_original[0].cause != UNKNOWN_TARGET:
            refusing = refusing or assembler
    return refusing


def expanded(program: Path, target: str, lines: Sequence[str], path: Path) -> str:
    """The lines with no macro left, and with their comments. Both assemble to the same bytes."""
    command = [*_command(program, target, lines), f"-I={path.parent}"]

    def output(text: str, flag: str) -> bytes:
        written, refusals = _run([*command, flag], text)
        for line, cause in refusals:
            raise InputError(f"{program.name} cannot expand it: {cause}", path, line or None)
        return written

    original = "\n".join(lines) + "\n"
    text = output(original, "-preserve-comments").decode(errors="replace")
    if output(text, "-filetype=obj") != output(original, "-filetype=obj"):
        raise InputError(f"{program.name} expands it to text that does not assemble to the same bytes", path)
    return text


def _declaration(lines: Sequence[str]) -> str:
    return next((line for line in lines if line.lstrip().startswith(".amdgcn_target")), "")


def _command(program: Path, target: str, lines: Sequence[str]) -> list[str]:
    features = [f"-mattr={sign}{name}" for name, sign in _FEATURE.findall(_declaration(lines))]
    return [str(program), "-triple=amdgcn-amd-amdhsa", *gpu_flags(target), *features]


def _run(command: Sequence[str], text: str) -> tuple[bytes, list[Refusal]]:
    try:
        given = text.encode(errors="replace")
        run = subprocess.run(command, input=given, capture_output=True, timeout=time_out(), check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return b"", [Refusal(0, f"it did not run: {error}")]
    if UNKNOWN_TARGET in (errors := run.stderr.decode(errors="replace")):
        return b"", [Refusal(0, UNKNOWN_TARGET)]
    call, last = next(iter(_CALL.findall(errors)), 0), text.count("\n")
    found = [Refusal(min(int(line or call), last), cause.strip()) for line, cause in _ERROR.findall(errors)]
    return run.stdout, found or [Refusal(0, f"it ended with status {run.returncode}")] * bool(run.returncode)
