"""The LLVM IR at the head of a MIR file: its target, attributes, values and metadata."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct

NAME = r'(?:"[^"]*+"|[-\w$.]++)'
_DEFINE = re.compile(rf"define [^@]*+@({NAME})\((.*)")
_ASSIGNMENT = re.compile(rf"([%@!]{NAME}) = (.*)")
_ATTRIBUTE = re.compile(r'"([^"]*+)"(?:="([^"]*+)")?')
MAX_SCOPE_DEPTH = 64


class IrFunction(Struct, dict=True):
    header: str = ""  # from its first argument on
    lines: list[str] = []
    attributes: dict[str, str] = {}  # the quoted ones, such as `target-cpu`

    @cached_property
    def values(self) -> dict[str, str]:
        """The instruction behind each `%name`."""
        return {found[1]: found[2] for line in self.lines if (found := _ASSIGNMENT.match(line))}


class IrModule(Struct):
    present: bool = False
    triple: str = ""
    functions: dict[str, IrFunction] = {}
    definitions: dict[str, str] = {}  # of `@globals`, `%types` and `!metadata`

    def elements(self, node: str) -> list[str]:
        """The numbered nodes that a metadata tuple lists."""
        return re.findall(r"![0-9]+", re.sub(r'"[^"]*"', "", self.definitions.get(node, "")))

    def source(self, location: str) -> str:
        """`file:line` for a debug location, or nothing."""
        node = self.definitions.get(location, location)
        line = re.search(r"\bline: ([1-9][0-9]*)", node)
        for _ in range(MAX_SCOPE_DEPTH if line else 0):
            if line and (file := re.search(r'\bfilename: "([^"]*)"', node)):
                return f"{PurePosixPath(unescaped(file[1])).name}:{line[1]}"
            outer = re.search(r"\bfile: (![0-9]+)", node) or re.search(r"\bscope: (![0-9]+)", node)
            if not outer:
                break
            node = self.definitions.get(outer[1], "")
        return ""


def unescaped(text: str) -> str:
    r"""A string without LLVM's `\0A` escapes."""
    raw = re.sub(rb"\\([0-9A-Fa-f]{2})", lambda found: bytes.fromhex(found[1].decode()), text.encode())
    return raw.decode(errors="replace")


def parse_module(lines: Sequence[str]) -> IrModule:
    module, groups = IrModule(present=True), {}
    function: IrFunction | None = None
    for line in map(str.strip, lines):
        if function is not None:
            if line.startswith("}"):
                function = None
            else:
                function.lines.append(line)
        elif found := _ASSIGNMENT.match(line):
            module.definitions[found[1]] = found[2]
        elif found := _DEFINE.match(line):
            defined = module.functions[unescaped(found[1].strip('"'))] = IrFunction(found[2])
            function = None if line.endswith("}") else defined
        elif found := re.match(r"attributes (#[0-9]+) = (.*)", line):
            groups[found[1]] = found[2]
        elif found := re.match(r'target triple = "(.*)"', line):
            module.triple = found[1]
    for function in module.functions.values():
        tail = function.header.rpartition(")")[2]
        text = " ".join([tail, *(groups.get(group, "") for group in re.findall(r"#[0-9]+", function.header))])
        function.attributes = dict(_ATTRIBUTE.findall(text))
    return module
