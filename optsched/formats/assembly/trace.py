"""Reads a thread trace: the `code.json` of rocprofv3's and rocprofv2's viewers."""

import re
from pathlib import Path, PurePosixPath

import msgspec

from optsched.core.code import Count, Counts
from optsched.core.errors import InputError
from optsched.formats.assembly.parser import parse_lines
from optsched.formats.assembly.syntax import Listing
from optsched.formats.assembly.unaddressed import inferred_jumps, lacks_addresses
from optsched.formats.json_text import decode, plain_json

_SIGN = re.compile(r'"code"\s*:\s*(?:\[\s*(?:[\[\]]|//|\Z)|null)')


class _Row(msgspec.Struct, array_like=True):
    text: str
    kind: object
    number: object
    source: str | None
    code_object: object
    address: int  # in the oldest formats a line number
    hits: Count
    clocks: Count
    stalled: object = None
    idle: Count | None = None


class _Trace(msgspec.Struct):
    code: list[_Row] | None


def is_trace(text: str) -> bool:
    return _SIGN.search(text) is not None


def parse_trace(text: str, path: str | Path) -> Listing:
    """The listing's line numbers are the trace's rows, counted from 1."""
    rows = decode(plain_json(text), Path(path), _Trace).code or []
    if not any(row.hits for row in rows):
        raise InputError("the trace saw no instruction run; trace a CU that the kernel runs on", path)
    listing = parse_lines(map(_as_line, rows), path, excerpt=True)
    for function in listing.functions:
        function.whole = False  # a trace may leave out code that never ran
        for statement in function.statements:
            row = rows[statement.line - 1]
            statement.address, statement.counts = row.address, Counts(row.hits, row.clocks, row.idle)
            statement.source = PurePosixPath((row.source or "").partition(" -> ")[0]).name
        if lacks_addresses(function.statements):
            function.jumps = inferred_jumps(function.statements)
            for statement in function.statements:
                statement.address = None
    listing.functions = [each for each in listing.functions if any(rows[s.line - 1].hits for s in each.statements)]
    listing.is_trace = True
    return listing


def _as_line(row: _Row) -> str:
    """A kernel starts with its name as a comment."""
    return f"<{row.text[2:]}>:" if row.text.startswith("; ") and not row.hits else row.text
