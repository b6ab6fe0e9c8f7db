"""Hand-written assembly as llvm-mc understands it, with the line of the user's file before each instruction."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.assembly.comments import without_block_comments
from optsched.formats.assembly.directives import WRITTEN_AT
from optsched.llvm.assembler import assembler_command, declaration, run_assembler
from optsched.llvm.code_objects import disassembled
from optsched.llvm.compiler import UNKNOWN_TARGET
from optsched.llvm.preprocessor import Preprocessed
from optsched.llvm.tools import tools

# Directives between which none of ours may stand. In a macro, it would hide the line that calls the macro.
_OPENS = re.compile(r"\s*(?:[\w.$]+:\s*)*\.(macro|amdhsa_kernel|amdgpu_(pal_)?metadata|amd_kernel_code_t)\b", re.I)
_CLOSES = re.compile(r"\s*\.(endm|endmacro|end_amd\w+)\b", re.I)
# llvm-mc copies this directive to its output, and leaves it out with the rest of a branch that is not taken.
_MARKER = '.ident "optsched line {}"'
_MARKED = re.compile(r'^[ \t]*\.ident[ \t]+"optsched line (\d+)"(.*)', re.MULTILINE)
_DEBUG_LINE = re.compile(r"^[ \t]*\.(loc|file)\b.*", re.MULTILINE)
_TARGET_LINE = re.compile(r"^[ \t]*\.amdgcn_target\b.*", re.MULTILINE)
# llvm-objdump gives lines only for code in a unit of debug information. This is the least DWARF for one that holds all.
_DEBUG_UNIT = """
.file 1 "written"
.section .debug_abbrev
.byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x07, 0, 0, 0 ; a unit has a line table, a start and a size
.section .debug_info
.long 28
.byte 4, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0 ; version 4, addresses of 8 bytes, the first of each table
.quad 0, 1 << 40
.text
"""


class Expansion(NamedTuple):
    marked: str  # as llvm-mc wrote it
    command: list[str]
    target_line: str  # empty if the file has none

    @property
    def text(self) -> str:
        """With no macro, repeat, conditional or include left."""
        return self._declared(_MARKED.sub(rf"{WRITTEN_AT}\1\n\2", self.marked))

    def through_machine_code(self, path: Path, llc: str | None) -> str:
        """Assembled and disassembled, which also settles later symbols, raw words and branches by offset."""
        located = _DEBUG_UNIT + _MARKED.sub(r".loc 1 \1", _DEBUG_LINE.sub("", self.marked))
        code, refusals = run_assembler([*self.command, "-filetype=obj", "-save-temp-labels"], located)
        if refusals:
            raise InputError(refusals[0].cause, path)
        listing = disassembled(code, path, None, llc, [])
        return self._declared(re.sub(r"^; (?:.*[/\\])?written:(?=\d+$)", WRITTEN_AT, listing, flags=re.MULTILINE))

    def _declared(self, text: str) -> str:
        """A target that was only tried is not passed off as the file's."""
        return _TARGET_LINE.sub(lambda _: self.target_line, text)


def expansion(source: Preprocessed, targets: Sequence[str], path: Path, llc: str | None) -> Expansion | None:
    """For the first of the targets that it assembles for. None if there is no llvm-mc."""
    lines, target_line = source.lines, declaration(source.lines)
    # Releases spell the triple differently, so the flags name the target.
    undeclared = ["" if line == target_line else line for line in lines]
    numbers, marked = zip(*_marked(undeclared, source.numbers), strict=True)
    text = "\n".join([*marked, ""])
    errors = []
    for program in tools("llvm-mc", llc):
        for target in targets:
            command = [*assembler_command(program, target, lines), f"-I={path.parent}"]
            written, refusals = run_assembler([*command, "-preserve-comments"], text)
            if not refusals:
                return Expansion(written.decode(errors="replace"), command, target_line)
            line, cause = refusals[0]
            error = InputError(f"{program.name} cannot expand it: {cause}", path, numbers[line - 1] if line else None)
            if not line and cause != UNKNOWN_TARGET:
                raise error
            errors.append((len(refusals) if line else len(text), error))
    if errors:
        raise min(errors, key=lambda each: each[0])[1]
    return None


def _marked(lines: Sequence[str], numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The lines and their markers, each with its number in the file."""
    depth = 0
    for number, line in zip(numbers, without_block_comments(lines), strict=True):
        if not depth and line.lstrip()[:1] not in ("", ";", "#", "/"):
            yield number, _MARKER.format(number)
        yield number, line
        depth = max(depth + bool(_OPENS.match(line)) - bool(_CLOSES.match(line)), 0)
