"""A file of assembly with edits to some of its lines. All others come back byte for byte."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from optsched.formats.assembly.comments import lines_in_comments

_BOM = "\ufeff"
_ENDING = re.compile(r"(\r\n|\r|\n)")


class Edits:
    """By the number of a line as written."""

    def __init__(self) -> None:
        self.before: defaultdict[int, list[str]] = defaultdict(list)
        self.instead: dict[int, list[str]] = {}
        self.after: defaultdict[int, list[str]] = defaultdict(list)


class Version(NamedTuple):
    lines: list[str]
    origins: list[int]  # for each, the line as written that it stands at


class Document:
    def __init__(self, text: str) -> None:
        self._bom = _BOM * text.startswith(_BOM)
        pieces = _ENDING.split(text.removeprefix(_BOM))
        self.lines, self._endings = pieces[::2], pieces[1::2]

    def __getitem__(self, number: int) -> str:
        return self.lines[number - 1]

    @cached_property
    def in_comments(self) -> set[int]:
        """The lines that start within a comment."""
        return lines_in_comments(self.lines)

    def edited(self, edits: Edits) -> Version:
        version = Version([], [])
        for number, line in enumerate(self.lines, 1):
            lines: Iterable[str] = edits.instead.get(number, (line,))
            for each in (*edits.before.get(number, ()), *lines, *edits.after.get(number, ())):
                version.lines.append(each)
                version.origins.append(number)
        return version

    def text(self, version: Version) -> str:
        """A new line ends as the one that it stands at did."""
        endings = [*self._endings, self._endings[0] if self._endings else "\n"]
        ended = (line + endings[origin - 1] for line, origin in zip(version.lines[:-1], version.origins, strict=False))
        return "".join([self._bom, *ended, *version.lines[-1:]])
