"""The sizes of IR types, as far as address arithmetic needs them."""

import re
from functools import cache
from typing import NamedTuple

from optsched.formats.mir.module import IrModule
from optsched.formats.mir.tokens import split_list

MAX_TYPE_NESTING = 16
_BYTES = {"i8": 1, "i16": 2, "half": 2, "bfloat": 2, "i32": 4, "float": 4, "i64": 8, "double": 8, "ptr": 8}


class Layout(NamedTuple):
    size: int
    alignment: int
    element: "Layout | None" = None  # of an array or a vector
    fields: "tuple[tuple[int, Layout], ...]" = ()  # of a structure, with their offsets


class Layouts:
    def __init__(self, module: IrModule) -> None:
        self._module = module
        self._cached = cache(self._layout)

    def of(self, name: str) -> Layout | None:
        """None for a type that is not understood."""
        try:
            return self._cached(name, 0)
        except ValueError:
            return None

    def _layout(self, name: str, depth: int) -> Layout:
        name = self._module.definitions.get(name, name).removeprefix("type ")
        if name in _BYTES:
            return Layout(_BYTES[name], _BYTES[name])
        if depth == MAX_TYPE_NESTING:
            raise ValueError(name)
        if array := re.fullmatch(r"\[([0-9]{1,12}) x (.*)\]", name):
            element = self._cached(array[2], depth + 1)
            return Layout(int(array[1]) * element.size, element.alignment, element)
        if vector := re.fullmatch(r"<(1|2|4|8|16|32) x (\w+)>", name):
            element = self._cached(vector[2], depth + 1)
            return Layout(int(vector[1]) * element.size, int(vector[1]) * element.size, element)
        if not name.startswith("{ "):
            raise ValueError(name)
        fields, end, alignment = [], 0, 1
        for each in split_list(name[1:-1]):
            field = self._cached(each, depth + 1)
            start = end + -end % field.alignment
            fields.append((start, field))
            end, alignment = start + field.size, max(alignment, field.alignment)
        return Layout(end + -end % alignment, alignment, None, tuple(fields))
