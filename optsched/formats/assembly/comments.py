"""Comments. Those between `/*` and `*/` may run over several lines."""

import re
from collections.abc import Sequence

COMMENT_START = re.compile(r";|//|/\*")
# Strings and other comments are matched too, since nothing starts within them.
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?:;|//|^[ \t]*#).*|(?P<comment>/\*(?s:.*?)(?:\*/|\Z))', re.MULTILINE)


def without_block_comments(lines: Sequence[str]) -> list[str]:
    """As many lines. A comment that is never closed stays."""

    def blanked(found: re.Match[str]) -> str:
        return " " + "\n" * found[0].count("\n") if found["comment"] and found[0].endswith("*/") else found[0]

    text = "\n".join(lines)
    return (_TOKEN.sub(blanked, text) if "/*" in text else text).split("\n")


def lines_in_comments(lines: Sequence[str]) -> set[int]:
    """The numbers of those that start within one."""
    text, inside, number, done = "\n".join(lines), set[int](), 1, 0
    for found in (each for each in _TOKEN.finditer(text) if each["comment"]) if "/*" in text else ():
        first = number + text.count("\n", done, found.start())
        number, done = first + found[0].count("\n"), found.end()
        inside.update(range(first + 1, number + 1))
    return inside
