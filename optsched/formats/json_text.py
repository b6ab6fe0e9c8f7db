"""Our JSON files: written with one record to a line, and read with errors that name a line."""

import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from optsched.core.errors import InputError

T = TypeVar("T")

SECTION_WIDTH = 100
RECORD_WIDTH = 800
_STRING = r'"(?>(?:[^"\\\n]++|\\.)*)"?'
_COMMENT = re.compile(rf"({_STRING})|(?://|#)[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_PUNCTUATION = re.compile(r"[\s,:]*")


class _Header(msgspec.Struct):
    format: str | None = None


def json_text(data: object, expand: int) -> str:
    """`data`, with containers that are too long for a line opened, up to `expand` levels deep."""

    def lines(data: object, depth: int) -> str:
        flat = msgspec.json.encode(data)
        if depth >= expand or len(flat) <= (SECTION_WIDTH if depth < 2 else RECORD_WIDTH):
            return msgspec.json.format(flat, indent=0).decode()
        if isinstance(data, dict):
            ends, rows = "{}", [f"{lines(str(key), expand)}: {lines(item, depth + 1)}" for key, item in data.items()]
        elif isinstance(data, list | tuple) and not isinstance(data[0], int):
            ends, rows = "[]", [lines(item, depth + 1) for item in data]
        else:
            return lines(data, expand)
        indent = "\n" + "  " * depth
        return ends[0] + ",".join(f"{indent}  {row}" for row in rows) + indent + ends[1]

    return lines(msgspec.to_builtins(data), 0) + "\n"


def plain_json(text: str) -> str:
    """The text with comments and trailing commas blanked out. Lines keep their numbers."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        for extra in (_COMMENT, _LAST_COMMA):
            text = extra.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return text


def decode_document(text: str, path: Path, kind: type[T], format: str) -> T:
    """The document, if its `format` key holds `format`."""
    found = decode(text, path, _Header).format
    if found is None:
        raise InputError(f'the key "format": "{format}" is missing', path, 1)
    if found != format:
        later = found.partition("/")[0] == format.partition("/")[0]
        advice = "; a later release of optsched may read it" if later else ""
        raise InputError(f"the format is {found!r}, not {format!r}{advice}", path, line_of(text, ["format"]))
    return decode(text, path, kind)


def decode(text: str, path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except RecursionError:
        raise InputError("the JSON is nested too deeply", path) from None
    except msgspec.DecodeError as error:
        cause = str(error)
    ends = [found.end() for found in re.finditer("\n", text.rstrip())]
    if cause == _complaint("", kind):
        raise InputError("the JSON is cut short", path, len(ends) + 1)
    # The decoder stops at the first fault, so the shortest run of lines that draws this complaint ends on it.
    line = 1 + bisect_left(ends, True, key=lambda end: _complaint(text[:end], kind) == cause)
    raise InputError(re.sub(r" \(byte \d+\)$", "", cause).replace("`$.", "`"), path, line)


def _complaint(text: str, kind: type[T]) -> str:
    try:
        msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        return str(error)
    return ""


def line_of(text: str, place: Sequence[str | int]) -> int:
    """The line of the item that these keys and indices lead to, in well-formed JSON."""
    decoder = json.JSONDecoder(parse_int=str)

    def skip(position: int) -> int:
        found = _PUNCTUATION.match(text, position)
        return found.end() if found else position

    start = skip(0)
    for step in place:
        position, index, keyed = skip(start + 1), 0, text[start] == "{"
        while text[position] not in "]}":
            key, position = decoder.raw_decode(text, position) if keyed else (index, position)
            if key == step:
                start = skip(position)  # of repeated keys the last counts, so read on
            position, index = skip(decoder.raw_decode(text, skip(position))[1]), index + 1
    return text.count("\n", 0, start) + 1
