"""Keeps users' text as text, wherever it is written."""

import re

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])")


def printable(text: str, keep: str = "") -> str:
    """The text with control characters, other than those in `keep`, spelled out: a terminal cannot act on them."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)


def words(name: str) -> list[str]:
    """The parts between which a line may break."""
    return re.split(r"(?<=[_,/])|(?<!\.)(?=\.)", name)


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def csv_text(text: str) -> str:
    """The text in a form that a spreadsheet does not take for a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
