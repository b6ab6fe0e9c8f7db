"""Splits a file into the code of its functions, which a rewrite may change, and the frame, which it may not."""

import re
from collections.abc import Set
from typing import NamedTuple

from optsched.formats.assembly.comments import without_block_comments
from optsched.formats.assembly.parser import parse_lines
from optsched.formats.assembly.syntax import Function

SETPRIO, SCHED_BARRIER, INLINE_ASSEMBLY = "s_setprio", "sched_barrier", "inline-assembly"
LIFTABLE = frozenset({SETPRIO, SCHED_BARRIER, INLINE_ASSEMBLY})
LABEL, ASM_START, ASM_END, SCHED_MARK = ":", ";;#ASMSTART", ";;#ASMEND", "; sched_barrier"

_LABEL = re.compile(r'\s*([\w.$@]+|"[^"]*"):(?!:)')
_COMMENT = re.compile(r"\s*(;|//).*")
_SCHED_BARRIER = re.compile(r";\s*sched_barrier\b(?:\s*mask\((0x[0-9a-fA-F]{1,8})\))?")
_ASM_MARK = re.compile(r";;?\s*#ASM(START|END)")
# These put nothing among the instructions, or only nops.
_INERT = re.compile(
    r"\.(cfi_\w+|file|p2align|b?align|(?i:set|equ|equiv)|text|globa?l|type|weak|hidden|protected|amdgcn_target)\b"
    r"|[^.]|[\w.$]+\s*="
)


class Item(NamedTuple):
    """An instruction, a label, or a comment that marks what must stay in place."""

    name: str  # a mnemonic, a directive, `LABEL` or a mark
    operands: str
    line: int

    @property
    def text(self) -> str:
        return f"{self.name} {self.operands}".rstrip()


class Code(NamedTuple):
    function: Function
    items: list[Item]


class Source(NamedTuple):
    target: str
    functions: list[Code]
    frame: list[tuple[int, str]]  # every other line, with its number, but for comments and `.loc`


def read_source(text: str, lifted: Set[str]) -> Source:
    """Marks that are lifted are left out. Raises InputError."""
    lines = text.removeprefix("\ufeff").split("\n")
    listing = parse_lines(lines, "")
    lines = without_block_comments(lines)
    functions, frame, done = [], [], 0
    for function in listing.functions:
        first, last = max(min(function.line, function.statements[0].line), done + 1), function.statements[-1].line
        frame += _frame(lines, done + 1, first)
        items, between = _items(function, lines, first, lifted)
        frame += between
        functions.append(Code(function, items))
        done = max(last, items[-1].line)
    frame += _frame(lines, done + 1, len(lines) + 1)
    return Source(listing.target, functions, frame)


def _frame(lines: list[str], first: int, end: int) -> list[tuple[int, str]]:
    plain = ((number, _plain(lines[number - 1])) for number in range(first, end))
    return [(number, line) for number, line in plain if line]


def _plain(line: str) -> str:
    if '"' not in line and (";" in line or "//" in line):
        line = _COMMENT.sub("", line)
    words = line.split()
    return "" if not words or words[0] == ".loc" or words[0][0] in ";#" else " ".join(words)


def _items(
    function: Function, lines: list[str], first: int, lifted: Set[str]
) -> tuple[list[Item], list[tuple[int, str]]]:
    """Also the lines of the frame that lie among them. The function runs on to the next directive."""
    items: list[Item] = []
    frame = []
    statements, count = function.statements, 0
    for number in range(first, len(lines) + 1):
        line = lines[number - 1].strip()
        while ":" in line and (label := _LABEL.match(line)):
            if count not in function.labels.get(name := label[1].strip('"'), ()):
                break
            items.append(Item(LABEL, name, number))
            line = line[label.end() :].lstrip()
        if count < len(statements) and statements[count].line == number:
            items.append(Item(statements[count].mnemonic, statements[count].operands, number))
            count += 1
        elif line.startswith(";"):
            _add_mark(items, line, number, lifted)
        elif line := _plain(line):
            if count == len(statements):
                break
            frame.append((number, line))
            if not _INERT.match(line):
                items.append(Item(*line.partition(" ")[::2], number))
    return items, frame


def _add_mark(items: list[Item], comment: str, number: int, lifted: Set[str]) -> None:
    if (barrier := _SCHED_BARRIER.match(comment)) and SCHED_BARRIER not in lifted:
        items.append(Item(SCHED_MARK, f"mask({int(barrier[1] or '0', 16):#x})", number))
    elif (mark := _ASM_MARK.match(comment)) and INLINE_ASSEMBLY not in lifted:
        if mark[1] == "END" and items and items[-1].name == ASM_START:
            items.pop()  # an empty block only told the compiler which registers to use
        else:
            items.append(Item(ASM_START if mark[1] == "START" else ASM_END, "", number))
