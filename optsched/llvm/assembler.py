"""Asks llvm-mc whether assembly assembles."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.llvm.compiler import NO_COMPILER, UNKNOWN_TARGET, named_llc, programs_on_path, split_command, time_out

_ERROR = re.compile(r"^(?:<stdin>:(\d+):\d+|<unknown>:\d+): error: (.*)", re.MULTILINE)
_FEATURE = re.compile(r":(xnack|sramecc)([+-])")


class Refusal(NamedTuple):
    line: int  # 0 if it names none
    cause: str


class Assembler:
    """For versions of one file. Directives of the original that only another release of LLVM knows are left out."""

    def __init__(self, program: Path, target: str, original: Sequence[str]) -> None:
        self.name = program.name
        declared = next((line for line in original if line.lstrip().startswith(".amdgcn_target")), "")
        features = [f"-mattr={sign}{name}" for name, sign in _FEATURE.findall(declared)]
        self._command = [str(program), "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", *features, "-filetype=obj"]
        self._left_out = {declared}  # releases spell the triple differently
        self.of_original = self.refusals(original)
        refused = {original[each.line - 1] for each in self.of_original if each.line}
        if unknown := {line for line in refused if line.lstrip().startswith(".")}:
            self._left_out |= unknown
            self.of_original = self.refusals(original)

    def refusals(self, lines: Sequence[str]) -> list[Refusal]:
        text = "\n".join("" if line in self._left_out else line for line in lines) + "\n"
        try:
            run = subprocess.run(
                [*self._command, "-o", os.devnull],
                input=text,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=time_out(),
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return [Refusal(0, f"it did not run: {error}")]
        if UNKNOWN_TARGET in run.stderr:
            return [Refusal(0, UNKNOWN_TARGET)]
        found = [Refusal(min(int(line or 0), len(lines)), cause) for line, cause in _ERROR.findall(run.stderr)]
        return found or [Refusal(0, f"it ended with status {run.returncode}")] * bool(run.returncode)


def find_assembler(llc: str | None, target: str, original: Sequence[str]) -> Assembler | None:
    """The first that takes the original, or else that knows the target: beside `--llc`, and then on the path."""
    if llc == NO_COMPILER:
        return None
    programs = list(programs_on_path("llvm-mc"))
    if chosen := split_command(llc, "--llc ")[0] if llc else None:
        beside = Path(named_llc(chosen).command[0]).resolve().with_name("llvm-mc")
        programs = [beside] * beside.is_file() + programs
    refusing = None
    for program in dict.fromkeys(programs):
        assembler = Assembler(program, target, original)
        if not assembler.of_original:
            return assembler
        if assembler.of_original[0].cause != UNKNOWN_TARGET:
            refusing = refusing or assembler
    return refusing
