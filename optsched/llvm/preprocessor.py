"""Runs clang's preprocessor on assembly that has `#define`, `#include` or `#if`, as clang does for a `.S` file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.assembly.directives import PREPROCESSOR, UnexpandedError, declared_target
from optsched.formats.files import unzipped
from optsched.llvm.tools import run_tool, tools

_COMMAND = ("-E", "-C", "-w", "-x", "assembler-with-cpp", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-nogpuinc")
_LINE_MARKER = re.compile(r'# ([0-9]+) "(.*)"( [1-4])*')
_ERROR = re.compile(r"^(.*?):\d+:\d+: (?:fatal )?error: (.*)", re.MULTILINE)
_FIRST_PLACE = re.compile(r"^(?:In file included from )?<stdin>:(\d+):", re.MULTILINE)
_ASKS_FOR_GPU = re.compile(r"\b__(gfx\w+|GFX\w+|amdgcn_\w+)__\b")
# A file with nothing but conditions assembles either way, to different code.
_AMBIGUOUS = (
    "is a comment to the assembler, but a preprocessor may drop the code that it marks. "
    "If your build preprocesses this file, end its name in `.S`; if not, start such comments with `;`"
)


class Preprocessed(NamedTuple):
    lines: Sequence[str]
    numbers: Sequence[int]  # for each, the line of the user's file that holds it or includes it


def preprocessed(lines: Sequence[str], target: str | None, path: Path, llc: str | None) -> Preprocessed:
    """The same lines, if they hold nothing for the preprocessor. `target` is for a file that names none."""
    matches = enumerate((PREPROCESSOR.match(line.strip()) for line in lines), 1)
    directives = {number: found[1] for number, found in matches if found}
    if not directives:
        return Preprocessed(lines, range(1, len(lines) + 1))
    first = min(directives)
    if not (clang := next(iter(tools("clang", llc)), None)):
        raise UnexpandedError.at(lines[first - 1].strip(), str(path), first)
    if unzipped(path).suffix != ".S" and {"define", "include"}.isdisjoint(directives.values()):
        raise InputError(f"`#{directives[first]}` {_AMBIGUOUS}", path, first)
    # The file may ask which GPU it is for, and may name that GPU in a header or under a condition.
    assumed = target or declared_target(lines)
    done = _run(clang, lines, assumed, path)
    if (declared := declared_target(done.lines)) and declared != assumed:
        return _run(clang, lines, declared, path)
    for number, line in enumerate(() if assumed else lines, 1):
        if found := _ASKS_FOR_GPU.search(line):
            raise InputError(f"`{found[0]}` depends on the GPU, and the file names none; give --target", path, number)
    return done


def _run(clang: Path, lines: Sequence[str], target: str, path: Path) -> Preprocessed:
    gpu = [f"-mcpu={re.split('[:+]', target)[0]}"] if target else []
    command = [str(clang), *_COMMAND, *gpu, f"-I{Path.cwd()}", "-"]
    # It looks for an included file in its own folder first.
    output, said, failure = run_tool(command, "\n".join([*lines, ""]).encode(errors="replace"), path.parent)
    if failure:
        error, place = _ERROR.search(said), _FIRST_PLACE.search(said)
        cause = error[2] if error else said.strip().partition("\n")[0] or failure
        raise InputError(f"{clang.name} cannot preprocess it: {cause}", path, int(place[1]) if place else None)
    return _traced(output.decode(errors="replace").split("\n"))


def _traced(output: Sequence[str]) -> Preprocessed:
    """Without the line markers, which say where each line came from."""
    lines, numbers = list[str](), list[int]()
    number, is_own = 1, True
    for line in output:
        if marker := _LINE_MARKER.fullmatch(line):
            if is_own := marker[2] == "<stdin>":
                number = int(marker[1])
        else:
            lines.append(line)
            numbers.append(number)
            number += is_own
    return Preprocessed(lines, numbers)
