"""The command of a lit test for the machine scheduler, and what LLVM and FileCheck make of such a test."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from optsched.isa.names import gpu_flags
from optsched.leftovers import temporary_folder
from optsched.llvm.compiler import Compiler, programs_on_path
from optsched.llvm.mir_runs import only_schedule, run_mir
from optsched.llvm.tools import run_tool

_SCHEDULE = "-run-pass=machine-scheduler"
_VERIFY = "-verify-machineinstrs"


def run_line(target: str, flags: Sequence[str]) -> str:
    words = ["llc", "-mtriple=amdgcn-amd-amdhsa", *gpu_flags(target), *flags, _SCHEDULE, _VERIFY]
    return f"# RUN: {shlex.join(words).replace('%', '%%')} -o - %s | FileCheck %s"


def run_test(compiler: Compiler, test: str, target: str, flags: Sequence[str]) -> str:
    """What the RUN line gives FileCheck. Triton's LLVM has no `-run-pass`."""
    passes = only_schedule(compiler) if compiler.in_triton else [_SCHEDULE]
    return run_mir(compiler, test, target, [*flags, *passes, _VERIFY])


def find_file_check(compiler: Compiler) -> str | Path | None:
    """The one that was built with the compiler, or else any."""
    beside = shutil.which("FileCheck", path=Path(compiler.command[0]).resolve().parent)
    return beside or next(programs_on_path("FileCheck"), None)


def passes(file_check: str | Path, test: str, output: str, prefix: str) -> bool:
    with temporary_folder() as folder:
        (path := Path(folder, "test.mir")).write_text(test, "utf-8")
        return not run_tool([file_check, f"--check-prefix={prefix}", path], output.encode()).failure
