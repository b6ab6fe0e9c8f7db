"""Finds and runs LLVM's smaller tools: the assembler, the disassembler and their like."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from optsched.formats.files import MAX_FILE_BYTES
from optsched.leftovers import started
from optsched.llvm.compiler import NO_COMPILER, TIME_OUT_VARIABLE, named_llc, programs_on_path, split_command, time_out

MAX_MEMORY = 4 * 2**30  # bytes; one line, such as `.rept 1000000000`, can ask for more than the machine has
_MOST_SAID = 2**20  # bytes of a tool's errors that are kept


class ToolRun(NamedTuple):
    output: bytes
    said: str
    failure: str  # empty if it ended well


def tools(name: str, llc: str | None) -> list[Path]:
    """The one beside `--llc`, then those on the path, newest first, and then ROCm's. `--llc none` allows none."""
    if llc == NO_COMPILER:
        return []
    programs = sorted(programs_on_path(name), key=_release, reverse=True)
    programs.append(Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "llvm/bin", name))
    if chosen := split_command(llc, "--llc ")[0] if llc else None:
        programs.insert(0, Path(named_llc(chosen).command[0]).resolve().with_name(name))
    distinct: dict[Path, Path] = {}
    for each in filter(Path.is_file, programs):
        distinct.setdefault(each.resolve(), each.absolute())
    return list(distinct.values())


def _release(program: Path) -> int:
    """One that does not say is someone's own build, and is taken to be the newest."""
    found = re.search(r"-(\d+)(?:/bin/[^/]+)?$", program.resolve().as_posix())
    return int(found[1]) if found else sys.maxsize


def run_tool(command: Sequence[str | Path], given: bytes = b"", folder: Path | None = None) -> ToolRun:
    """Within limits on its time and, on Linux, on its memory and its output."""
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    with TemporaryFile() as output, TemporaryFile() as said:
        try:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": said}
            with started([*map(str, command)], cwd=folder, env=environment, **streams) as process:
                _limit(process.pid)
                process.communicate(given, timeout=time_out())
        except OSError as error:
            return ToolRun(b"", "", f"it cannot be run: {error.strerror}")
        except subprocess.TimeoutExpired:
            return ToolRun(b"", "", f"it was stopped after {time_out():g} s ({TIME_OUT_VARIABLE} sets this)")
        output.seek(0)
        said.seek(0)
        status, errors = process.returncode, said.read(_MOST_SAID).decode(errors="replace")
        if status < 0:
            return ToolRun(b"", errors, "it crashed, or went over the limits on memory and output")
        return ToolRun(output.read(), errors, f"it ended with status {status}" if status else "")


def _limit(process: int) -> None:
    if sys.platform == "linux":
        import resource

        limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_FSIZE: 4 * MAX_FILE_BYTES, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with suppress(OSError, ValueError):  # it has ended, or has a lower limit already
                resource.prlimit(process, kind, (most, most))
