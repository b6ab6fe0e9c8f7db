"""Splits a MIR file into its YAML documents, and reads each function's."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.files import unzipped
from optsched.formats.mir.body import find_classes, parse_body
from optsched.formats.mir.header import declared_classes, function_info, parse_header
from optsched.formats.mir.module import IrFunction, IrModule, parse_module
from optsched.formats.mir.printed import is_printed, printed_as_mir, without_slot_indexes
from optsched.formats.mir.syntax import Block, Function, MirFile

MAX_LINE_LENGTH = 100_000  # in a function; the IR may hold longer constants
_TRAILER = re.compile(r"^(?:---\s*\n)?=+ SCHEDULING DAG", re.MULTILINE)
_SIGNS_OF_MIR = re.compile(
    r"^(?:--- +\||body: *\|"
    r"|[ \t]*+(?>(?:[a-z-]++ )*)[%$][\w.:(), %$-]++= (?>(?:[a-z-]++ )*)[A-Z][A-Z_]{2}"
    r"|[ \t]*+[A-Z]\w++ [^\n]{0,200}implicit(?:-def)? )",
    re.MULTILINE,
)
_KEY = re.compile(r"(?!successors|liveins: *\$)([a-zA-Z_]+):")
_PRINTED = "A printed listing has no IR, so its LDS, its attributes and its alias information are unknown."
_CUT_SHORT = "the file seems to be cut short"


class Document(NamedTuple):
    lines: range  # indices, without the `---` and the `...`
    opening: str  # its `---` line, if it has one
    closed: bool


def looks_like_mir(text: str) -> bool:
    return bool(is_printed(text) or _SIGNS_OF_MIR.search(without_slot_indexes(text.replace("\xa0", " "))))


def parse_mir(text: str, path: str | Path) -> MirFile:
    """Read `llc`'s output, Triton's dump, a test written by hand, or blocks pasted from any of them."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\xa0", " ")  # as pasted from a web page
    if control := re.search(r"[\x00-\x08\x0e-\x1f]", text):
        raise InputError("a control character, such as a colour code", path, text.count("\n", 0, control.start()) + 1)
    if "SCHEDULING DAG" in text and (trailer := _TRAILER.search(text)):
        if "\nbody:" in text[trailer.end() :]:
            raise InputError("more MIR follows the SCHEDULING DAG trailer; keep each dump in a file of its own", path)
        text = text[: trailer.start()]
    if printed := is_printed(text):
        text = printed_as_mir(text, path)
    elif "body:" not in text:
        text = without_slot_indexes(text)
    mir = MirFile(str(path), text.removesuffix("\n").split("\n"), IrModule(), [])
    names: set[str] = set()
    for document in _documents(mir.lines):
        if document.opening[3:].lstrip().startswith("|"):
            if mir.module.present or mir.functions:
                raise InputError(
                    "a second module starts here; keep each in a file of its own", path, document.lines.start
                )
            mir.module = parse_module(mir.lines[document.lines.start : document.lines.stop])
        elif any(mir.lines[index].lstrip()[:1] not in ("", "#", ";") for index in document.lines):
            function = _function(mir, document)
            if function.name in names:
                raise InputError(f"the function {function.name} is defined twice", path, function.line)
            names.add(function.name)
            function.notes += [_PRINTED] * printed
            mir.functions.append(function)
    if not mir.functions:
        raise InputError(f"no machine function: {_CUT_SHORT}" if mir.module.present else "no machine function", path)
    if missing := mir.module.functions.keys() - names:
        for function in mir.functions:
            function.notes.append(f"The file has IR but no MIR for {min(missing)}; it may be cut short.")
    return mir


def _documents(lines: list[str]) -> Iterator[Document]:
    start, opening = 0, ""
    for index, line in enumerate(lines):
        if line.startswith(("---", "...")):
            yield Document(range(start, index), opening, True)
            start, opening = index + 1, line if line.startswith("---") else ""
    yield Document(range(start, len(lines)), opening, False)


def _function(mir: MirFile, document: Document) -> Function:
    lines, path = mir.lines, mir.path
    first_line = document.lines.start + (not document.opening)
    body_line, body = _find_body(mir, document)
    outside = [lines[index] if index not in body and index + 1 != body_line else "" for index in document.lines]
    header = parse_header(outside, document.lines.start + 1, path) if body_line else {}
    blocks = parse_body(lines[body.start : body.stop], body.start + 1, path)
    pasted = "name" not in header
    name = unzipped(Path(path)).stem if pasted else str(header["name"])
    classes = declared_classes(header, first_line, path)
    notes = []
    if pasted:
        notes.append("Pasted without its function: unread results count as live, and other live values are unknown.")
    elif not document.closed and not _ends_whole(blocks):
        if mir.module.present or "exposesReturnsTwice" in header:  # a compiler wrote it, and would have closed it
            raise InputError(f"the function does not end with `...`: {_CUT_SHORT}", path, len(lines))
        notes.append("The function does not end with `...` or a return; it may be cut short.")
    _check_blocks(blocks, path, pasted=pasted)
    if guessed := find_classes(blocks, classes, path, guess=pasted):
        notes.append(
            f"No class is given for {len(guessed)} of the registers, such as {guessed[0]}. "
            "Each is taken to be as wide as its uses show, so register counts may be off by a constant."
        )
    if mir.module.functions and not pasted and name not in mir.module.functions:
        raise InputError(f"the function {name} is not defined in the file's IR", path, first_line)
    ir = mir.module.functions.get(name) or IrFunction()
    last_line = document.lines.stop + (document.closed and lines[document.lines.stop].startswith("..."))
    return Function(name, first_line, body_line, last_line, blocks, classes, function_info(header), ir, pasted, notes)


def _find_body(mir: MirFile, document: Document) -> tuple[int, range]:
    """The line of `body:`, and the indices of the lines under it. Without that key, all lines are the body."""
    lines, stop = mir.lines, document.lines.stop
    for index in document.lines:
        if len(lines[index]) > MAX_LINE_LENGTH:
            raise InputError(f"the line is over the limit of {MAX_LINE_LENGTH:,} characters", mir.path, index + 1)
    keys = [(index + 1, key[1]) for index in document.lines if (key := _KEY.match(lines[index]))]
    bodies = [line for line, key in keys if key == "body"]
    if len(bodies) > 1:
        raise InputError("a second body in one function: is a `---` missing?", mir.path, bodies[1])
    if bodies:
        return bodies[0], range(bodies[0], next((line - 1 for line, _ in keys if line > bodies[0]), stop))
    if keys:
        raise InputError(f"this function has no body: {_CUT_SHORT}", mir.path, keys[0][0])
    return 0, document.lines


def _ends_whole(blocks: list[Block]) -> bool:
    last = blocks[-1].instructions[-1:] if blocks else []
    return any(not each.falls_through and "BRANCH" not in each.opcode for each in last)


def _check_blocks(blocks: list[Block], path: str, *, pasted: bool) -> None:
    numbers: set[int] = set()
    for block in blocks:
        if block.number in numbers:
            raise InputError(f"bb.{block.number} is defined twice", path, block.line)
        numbers.add(block.number)
    for block in () if pasted else blocks:
        if missing := set(block.successors) - numbers:
            raise InputError(f"its successor bb.{min(missing)} is missing: {_CUT_SHORT}", path, block.line)
