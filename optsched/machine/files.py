"""Reads machine files, with their bases, and applies settings."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from pathlib import Path

import msgspec

from optsched.core.errors import InputError
from optsched.isa.names import Document, find_target
from optsched.isa.target import isa_document, layered, merged
from optsched.machine.classes import DATA
from optsched.machine.tables import FORMAT, Tables

MAX_FILE_BYTES = 1_000_000


@cache
def available_machines() -> tuple[str, ...]:
    """The machines that have a file, as `target/profile`."""
    return tuple(sorted(path.stem.replace("-", "/") for path in DATA.glob("gfx*.toml")))


def is_bundled(name: object) -> bool:
    """Whether it is one of those, or a sibling or a mode of one. These have only LLVM's own profile."""
    named, _, profile = str(name).partition("/")
    if (target := find_target(named)) is None or target.name != named:
        return False
    return f"{target.family}/{profile}" in available_machines() and (named == target.family or profile == "llvm")


@cache
def bundled_tables(name: str) -> Tables:
    return _checked(_with_bases(_bundled(name), name), name)


def file_tables(path: Path) -> Tables:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"a machine file may hold at most {MAX_FILE_BYTES:,} characters", path)
    except OSError as error:
        raise InputError(error.strerror or "cannot be read", path) from None
    except ValueError as error:
        raise InputError(f"not a TOML machine file: {error}", path) from None
    return text_tables(text, path)


def text_tables(text: str, path: str | Path) -> Tables:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"not a TOML machine file: {error}", path, int(line[1]) if line else None) from None
    if document.get("format") != FORMAT:
        raise InputError(f'a machine file must have the line: format = "{FORMAT}"', path)
    try:
        tables = _checked(_with_bases(document, path), path)
    except InputError as error:
        raise InputError(error.cause, path, _line_of(error.cause, text)) from None
    if find_target(tables.target) or "measured_error" in document.get("cu", {}):
        return tables
    # What was measured on its base says nothing of a target of the user's own.
    return msgspec.structs.replace(tables, cu=msgspec.structs.replace(tables.cu, measured_error=""))


def isa_target(target: str, view: str) -> str:
    """A target of the user's own has the instruction set of the machine that LLVM sees it as."""
    return target if find_target(target) else view.partition("/")[0]


def toml_text(document: Document) -> str:
    """A machine file with one line for each class, which no TOML library would write."""
    lines = [_toml_entry(key, value) for key, value in document.items() if not isinstance(value, dict)]
    for name, table in document.items():
        if isinstance(table, dict):
            lines += ["", f"[{name}]", *(_toml_entry(key, value) for key, value in table.items())]
    return "\n".join(lines) + "\n"


def apply_settings(document: Document, settings: Sequence[str]) -> Tables:
    """Each setting is `key=number`. A key is the dotted path of a number, or any ending that only one path has."""
    numbers = dict(_numbers(document))
    for setting in settings:
        key, _, value = (part.strip() for part in setting.partition("="))
        if not re.fullmatch(r"-?[0-9]{1,9}", value):
            raise InputError(f"a setting is a key and a whole number, such as lds.latency=20, not {setting!r}")
        if inside := [path for path in numbers if f".{key}." in f".{path}" and key not in numbers]:
            raise InputError(f"{key!r} is a table; set one of {', '.join(inside[:6])}")
        found = [key] if key in numbers else [path for path in numbers if path.endswith(f".{key}")]
        if len(found) != 1:
            near = found[:6] or difflib.get_close_matches(key, numbers, cutoff=0.5)
            problem = "names several numbers" if found else "is not a number of this machine"
            raise InputError(f"{key!r} {problem}" + (f"; try {', '.join(near)}" if near else ""))
        numbers[found[0]][found[0].rpartition(".")[2]] = int(value)
    return _checked(document, f"--set {' '.join(settings)}")


def with_opcodes_of(tables: Tables, other: Tables) -> Tables:
    """`tables`, able to cost the opcodes that only `other` has."""
    classes, matrix = other.classes | tables.classes, other.matrix | tables.matrix
    return msgspec.structs.replace(tables, classes=classes, matrix=matrix, opcodes=other.opcodes)


def without_empty(document: Document) -> Document:
    """TOML has no null, and an empty table says nothing."""
    kept = {key: value for key, value in document.items() if value not in (None, {})}
    return {key: without_empty(value) if isinstance(value, dict) else value for key, value in kept.items()}


def _toml_entry(key: str, value: object) -> str:
    if isinstance(value, dict):
        text = "{ " + ", ".join(_toml_entry(*each) for each in value.items()) + " }"
    else:
        text = json.dumps(value, ensure_ascii=False)
    return f"{key if re.fullmatch('[A-Za-z0-9_-]+', key) else json.dumps(key, ensure_ascii=False)} = {text}"


def _line_of(message: str, text: str) -> int | None:
    """Follows the keys that a message names through the file, as far as the file has them."""
    what, _, where = message.partition(" - at ")
    code, position = re.sub("#.*", lambda comment: " " * len(comment[0]), text), None
    for key in re.findall(r"\w+", where) + re.findall(r"\w+", " ".join(re.findall("`(.*?)`", what))):
        if found := re.compile(rf"\b{key}\b\s*[.=\]]").search(code, position or 0):
            position = found.start()
    return None if position is None else text.count("\n", 0, position) + 1


def _numbers(table: Document, prefix: str = "") -> Iterator[tuple[str, Document]]:
    """The path of each number, with the table that holds it."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{key}.")
        elif type(value) is int or (key == "latency" and isinstance(value, str)):
            yield prefix + key, table


@cache
def _bundled(name: str) -> Document:
    named, _, profile = name.partition("/")
    target = find_target(named)
    assert target
    document = tomllib.loads((DATA / f"{target.family}-{profile}.toml").read_text(encoding="utf-8"))
    variants = document.pop("variants", ())
    if named == target.family:
        return document
    own: Document = {"base": f"{target.family}/{profile}", "target": named, "llvm": {"view": name}}
    return reduce(merged, target.changes(variants), own)


def _with_bases(document: Document, source: str | Path) -> Document:
    """Under them all lie the wait states of the instruction set, so that every profile has them."""
    whole = reduce(layered, _layers(document, source), Document())
    view = whole["llvm"].get("view") if isinstance(whole.get("llvm"), dict) else ""
    target = find_target(isa_target(str(whole.get("target")), str(view)))
    rules = isa_document(target).get("wait_states", {}) if target else {}
    return merged({"wait_states": rules}, {key: value for key, value in whole.items() if key != "base"})


def _layers(document: Document, source: str | Path) -> list[Document]:
    """A file after its bases. A base that two of them share comes once, at its first place."""
    bases = document.get("base", [])
    dropped = document.get("without", [])
    if not isinstance(dropped, list) or not all(isinstance(each, str) for each in dropped):
        raise InputError('`without` must be a list of keys, such as ["matrix.f64_4x4"]', source)
    layers: list[Document] = []
    for base in bases if isinstance(bases, list) else [bases]:
        if not is_bundled(base):
            raise InputError(f"`base` must be one of {', '.join(available_machines())}", source)
        layers += [layer for layer in _layers(_bundled(base), base) if layer not in layers]
    return [*layers, document]


def _checked(document: Document, source: str | Path) -> Tables:
    try:
        tables = msgspec.convert(document, Tables)
    except msgspec.ValidationError as error:
        raise InputError(_with_entry_named(document, str(error)), source) from None
    if not is_bundled(tables.llvm.view):
        raise InputError(f"`llvm.view` must be one of {', '.join(available_machines())}", source)
    return tables


def _with_entry_named(document: Document, message: str) -> str:
    """msgspec writes `[...]` for the key of a table, so find the entry that fails by itself."""
    if found := re.search(r"\$\.(\w+)\[\.\.\.\]", message):
        for key, entry in document[found[1]].items():
            try:
                msgspec.convert({key: entry}, Tables.__annotations__[found[1]])
            except msgspec.ValidationError:
                return message.replace(found[0], f"{found[1]}.{ascii(key)[1:-1]}")
    return message.replace("`$.", "`")
