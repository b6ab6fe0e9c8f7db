"""Writes a block's lines in a new order. An instruction takes along its comments and its place in the source."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optsched.apply.assembly.document import Document
from optsched.core.code import CodeBlock
from optsched.program.assembly.steps import Step

_LABELS = re.compile(r'(?:\s*(?:[\w.$@]+|"[^"]*"):(?!:))*')
_INSTRUCTION = re.compile(r"(\s*).*?(\s*(?:;|//).*|\s*/\*(?:(?!\*/).)*(?:\*/\s*(?:(?:;|//).*)?)?)?")
_ASSIGNMENT = re.compile(r"\s*(?:\.(?:set|equ|equiv)\s|[\w.$]+\s*=)", re.IGNORECASE)
_LOC = re.compile(r"\s*\.loc\s")


class _Item(NamedTuple):
    """An instruction or a mark, as written."""

    comments: list[str]  # on the lines before it
    loc: str | None  # the `.loc` that holds for it
    lines: list[str]


def split_labels(line: str) -> tuple[str, str]:
    """The labels that a line begins with, and the rest."""
    found = _LABELS.match(line)
    assert found is not None
    return found[0], line[found.end() :]


def respelled(line: str, text: str) -> str:
    """Another instruction, with this line's indent and comment."""
    found = _INSTRUCTION.fullmatch(line)
    assert found is not None
    return found[1] + text + (found[2] or "")


def indent_of(line: str) -> str:
    code = split_labels(line)[1]
    return code[: len(code) - len(code.lstrip())] or "\t"


class BlockWriter:
    """For the lines from a block's first instruction to its last.

    Labels and directives among them are for debuggers and the assembler, which need them in their own order. Each
    stays behind as many instructions as it was.
    """

    def __init__(self, document: Document, block: CodeBlock, order: Sequence[int]) -> None:
        """`order` has the line of each instruction and mark that stays. It is there twice for one that is split."""
        self.first, self.last = block.lines[0].line, block.lines[-1].line
        self._order, self._texts = order, {each.line: each.text for each in block.lines}
        self._indent = indent_of(document[self.first])
        self._items: dict[int, _Item] = {}
        self._anchored: deque[tuple[int, str]] = deque()
        self._comments: list[str] = []
        self._assigns = False
        self._files: list[str] = []  # each must come before any `.loc` that names it
        has_locs = any(_LOC.match(document[each]) for each in range(self.first, self.last))
        earlier = (document[each] for each in range(self.first - 1, 0, -1)) if has_locs else ()
        self._first_loc = self._last_loc = next((each for each in earlier if _LOC.match(each)), None)
        self._read(document, block)

    def lines(self, steps: Sequence[Step]) -> Iterator[str]:
        """`steps` are the block's own in the new order, with their padding."""
        waiting, anchored, done, loc = deque(steps), self._anchored.copy(), set[int](), self._first_loc
        yield from self._files
        for number in (each for each in self._order if each in self._items):
            item = self._items[number]
            while anchored and anchored[0][0] <= len(done):
                yield anchored.popleft()[1]
            if item.loc and item.loc != loc:
                yield (loc := item.loc)
            if number not in done:
                yield from item.comments
            done.add(number)
            if number not in self._texts:
                yield from item.lines
                continue
            while not (statement := waiting.popleft().statement).line:
                yield self._indent + statement.text
            # A symbol may have another value at the instruction's new place. The statement has the value.
            is_as_written = statement.text == self._texts[number] and not self._assigns
            yield item.lines[0] if is_as_written else respelled(item.lines[0], statement.text)
            yield from item.lines[1:]
        yield from (line for _, line in anchored)
        yield from self._comments
        if self._last_loc and self._last_loc != loc:
            yield self._last_loc

    def _read(self, document: Document, block: CodeBlock) -> None:
        stays, marks = set(self._order), {each.line: each.name for each in block.marks}
        opened: list[str] = []  # the lines that end with the start of the comment that is open
        for number in range(self.first, self.last + 1):
            if number in document.in_comments and number not in self._texts:
                opened.append(document[number])
                continue
            labels, line = split_labels(document[number])
            if labels:
                self._anchored.append((len(self._items), labels if number in self._texts else document[number]))
            if number in stays:
                self._items[number], self._comments = _Item(self._comments, self._last_loc, [line]), []
                opened = self._items[number].lines
            elif number in self._texts or labels:
                opened = []
            elif _LOC.match(line):
                self._last_loc = line
            elif line.lstrip().startswith(".file"):
                self._files.append(line)
            elif marks.get(number) == "ASMEND" and marks.get(start := next(reversed(self._items), 0)) == "ASMSTART":
                self._items[start].lines.extend([*self._comments, line])  # an empty block moves as one
                self._comments = []
            elif number in marks or line.lstrip().startswith(".") or _ASSIGNMENT.match(line):
                self._anchored.append((len(self._items), line))
                self._assigns |= bool(_ASSIGNMENT.match(line))
            else:
                (opened := self._comments).append(line)
