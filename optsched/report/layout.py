"""Lays out headings, paragraphs and tables, for a terminal or as Markdown."""

from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import NamedTuple

from tabulate import tabulate

from optsched.report.text import markdown_text, printable, words

WIDTH = 100
_NARROWEST = 12  # of a column that wraps


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    """`align` has an `l` or an `r` for each column. The first, and those on the left, wrap if they must."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    align: str
    wraps: bool = True


class Verbatim(NamedTuple):
    """Already laid out and escaped."""

    text: str


Block = Heading | Table | Verbatim | str


def terminal(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append("\n" + _wrapped(f"== {block.text}"))
        elif isinstance(block, Table):
            parts.append(f"\n{_fitted(block)}\n")
        else:
            parts.append(block.text if isinstance(block, Verbatim) else _wrapped(block))
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n") + "\n"


def markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"### {markdown_text(block.text)}")
        elif isinstance(block, Table):
            rows = [[markdown_text(str(cell)) for cell in row] for row in (block.headers, *block.rows)]
            parts.append(_piped(rows, block.align))
        else:
            parts.append(block.text if isinstance(block, Verbatim) else markdown_text(block))
    return "\n\n".join(filter(None, parts)) + "\n"


def _wrapped(text: str) -> str:
    return fill(printable(text), WIDTH, subsequent_indent="   ", break_on_hyphens=False)


def _fitted(table: Table) -> str:
    rows = [[printable(str(cell)) for cell in row] for row in (table.headers, *table.rows)]
    lines = _ruled(rows, table.align)
    if table.wraps and len(lines[1]) > WIDTH:
        rooms = _narrowed([len(rule) for rule in lines[1].split()], table, len(lines[1]) - WIDTH)
        lines = _ruled([[*map(_broken, row, rooms)] for row in rows], table.align)
    return "\n".join(line.rstrip() for line in lines)


def _narrowed(widths: list[int], table: Table, excess: int) -> list[int]:
    """The widest column of words gives way, a character at a time. A heading stays on one line."""
    least = {
        at: max(len(table.headers[at]), _NARROWEST) for at, side in enumerate(table.align) if side == "l" or not at
    }
    for _ in range(excess):
        if wide := [at for at in least if widths[at] > least[at]]:
            widths[max(reversed(wide), key=widths.__getitem__)] -= 1
    return widths


def _broken(name: str, room: int) -> str:
    """At its spaces, and a word that is too long after an underscore or before a dot, if that can be done."""
    if len(name) <= room:
        return name
    pieces = (piece for word in name.split(" ") for piece in (words(f"{word} ") if len(word) > room else [f"{word} "]))
    lines = [""]
    for piece in pieces:
        if lines[-1] and len((lines[-1] + piece).rstrip()) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(fill(line, room, break_on_hyphens=False) for line in lines)


def _ruled(rows: list[list[str]], align: str) -> list[str]:
    """The headers go in as a row, since tabulate pads real ones, and a wide table has no room for that."""
    rule, headers, *body, _ = tabulate(rows, (), "simple", disable_numparse=True, colalign=_sides(align)).splitlines()
    return [headers, rule, *body]


def _piped(rows: list[list[str]], align: str) -> str:
    return tabulate(rows[1:], rows[0], "pipe", disable_numparse=True, colalign=_sides(align) if rows[1:] else None)


def _sides(align: str) -> list[str]:
    return [{"l": "left", "r": "right"}[side] for side in align]
