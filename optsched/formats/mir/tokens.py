"""The little that MIR's and IR's spelling share: quotes, brackets and commas."""

import re

QUOTED = r'"[^"]*+"|`[^`]*+`'
_STRUCTURE = re.compile(rf"{QUOTED}|[,()\[\]{{}}<>\"`]")


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes. Raises ValueError where one of those is left open."""
    items, start, depth = [], 0, 0
    for token in _STRUCTURE.finditer(text):
        mark = token[0]
        if mark == ",":
            if not depth:
                items.append(text[start : token.start()].strip())
                start = token.end()
        elif mark in "([{<":
            depth += 1
        elif mark in ")]}>":
            depth -= 1
        elif len(mark) == 1:
            raise ValueError("a quotation is not closed")
    if depth:
        raise ValueError("its brackets do not match")
    last = text[start:].strip()
    return [*items, last] if items or last else []


def integer(text: str) -> int | None:
    """The value of a decimal immediate."""
    return int(text) if re.fullmatch(r"-?[0-9]{1,20}", text) else None
