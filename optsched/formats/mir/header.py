"""Reads the YAML that precedes a function's body."""

import re
from collections.abc import Iterator

import yaml

from optsched.core.errors import InputError
from optsched.formats.mir.registers import register_class
from optsched.formats.mir.syntax import RegisterClass

MAX_NESTING = 32
# How a compiler declares a register. These lines are nearly all of a header, and far quicker to read without YAML.
_DECLARATION = re.compile(r"  - \{ id: ([0-9]+), class: (\w+)(?:, preferred-register: '[^']*')?(?:, flags: \[ *\])? \}")

Tree = str | list["Tree"] | dict[str, "Tree"]


def parse_header(lines: list[str], first_line: int, path: str) -> dict[str, Tree]:
    """Built from the parser's events, since PyYAML's loader recurses without a limit."""
    declared = list(map(_DECLARATION.fullmatch, lines))
    rest = "\n".join("" if found else line.expandtabs() for line, found in zip(lines, declared, strict=True))
    events = yaml.parse(rest, yaml.CBaseLoader)
    try:
        header = next((_tree(event, events, 0) for event in events if isinstance(event, yaml.NodeEvent)), {})
        if not isinstance(header, dict):
            raise ValueError("it is not a mapping")
        list(events)  # anything after the mapping is an error too
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        line = first_line + (mark.line if mark else 0)
        raise InputError(f"the function's header cannot be read: {cause}", path, line) from None
    others = header.get("registers")
    registers: list[Tree] = [{"id": found[1], "class": found[2]} for found in declared if found]
    return header | {"registers": registers + (others if isinstance(others, list) else [])}


def _tree(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Tree:
    if isinstance(event, yaml.ScalarEvent):
        return str(event.value)
    if isinstance(event, yaml.AliasEvent):
        raise ValueError("it uses a YAML alias")
    if depth == MAX_NESTING:
        raise ValueError(f"it nests deeper than the limit of {MAX_NESTING} levels")
    items = []
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        items.append(_tree(inner, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    return dict(zip(map(str, items[::2]), items[1::2], strict=True))


def declared_classes(header: dict[str, Tree], line: int, path: str) -> dict[str, RegisterClass]:
    classes = {}
    entries = header.get("registers")
    for entry in entries if isinstance(entries, list) else ():
        if not isinstance(entry, dict) or "id" not in entry or "class" not in entry:
            raise InputError("an entry of `registers` lacks its id or its class", path, line)
        try:
            classes[f"%{entry['id']}"] = register_class(str(entry["class"]))
        except ValueError:
            continue  # GlobalISel leaves unused registers without a class; a use of one is reported at its line
    return classes


def function_info(header: dict[str, Tree]) -> dict[str, str]:
    info = header.get("machineFunctionInfo")
    return {key: value for key, value in info.items() if isinstance(value, str)} if isinstance(info, dict) else {}
