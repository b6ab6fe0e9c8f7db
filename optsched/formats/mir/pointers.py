"""Follows a memory operand's pointer through the IR, to a base and what is added to it."""

import re
from typing import NamedTuple

from optsched.formats.mir.module import NAME, IrFunction, IrModule
from optsched.formats.mir.tokens import integer, split_list

MAX_STEPS = 6  # LLVM gives up here, so it keeps an edge that a longer search would drop
_GEP = re.compile(r"getelementptr (?:inbounds |nuw |nusw )*+(.*)")
_CAST = re.compile(rf"(?:bitcast|addrspacecast) ptr(?: addrspace\([0-9]+\))? ([%@]{NAME}) to ")
_LAST_NAME = re.compile(rf"[%@]{NAME}$")
_SCALAR_BYTES = {"i8": 1, "i16": 2, "half": 2, "bfloat": 2, "i32": 4, "float": 4, "i64": 8, "double": 8}


class Pointer(NamedTuple):
    base: str
    terms: tuple[tuple[str, int], ...] | None  # each variable index with its scale; None where they are not understood
    offset: int


class Pointers:
    def __init__(self, function: IrFunction, module: IrModule) -> None:
        self._function, self._module = function, module
        self._known: dict[str, Pointer | None] = {}
        self._exclusive = set(re.findall(rf"\bnoalias\b[^,%]*+(%{NAME})", function.header))

    def resolve(self, name: str) -> Pointer | None:
        """None for a pointer that is no IR value."""
        if name not in self._known:
            self._known[name] = self._follow(name.replace("%ir.", "%", 1)) if name.startswith(("%ir.", "@")) else None
        return self._known[name]

    def is_object(self, base: str) -> bool:
        """Whether no other base can point into it: a global variable, an allocation or a `noalias` argument."""
        if base.startswith("@"):
            return bool(re.search(r"\b(global|constant)\b", self._module.definitions.get(base, "")))
        return base in self._exclusive or self._function.values.get(base, "").startswith("alloca ")

    def _follow(self, name: str) -> Pointer:
        terms: dict[str, int] | None = {}
        offset = 0
        for _ in range(MAX_STEPS):
            text = self._function.values.get(name, "")
            if cast := _CAST.match(text):
                name = cast[1]
                continue
            parts = _gep_parts(text)
            if len(parts) < 2 or not (source := _LAST_NAME.search(parts[1])):
                break
            name, scale = source[0], _SCALAR_BYTES.get(parts[0])
            if terms is None or scale is None or len(parts) != 3:
                terms = None
                continue
            index = parts[2].rpartition(" ")[2]
            if (constant := integer(index)) is None:
                terms[index] = terms.get(index, 0) + scale
            else:
                offset += scale * constant
        return Pointer(name, None if terms is None else tuple(sorted(terms.items())), offset)


def _gep_parts(text: str) -> list[str]:
    """The element type, the pointer and the indices."""
    found = _GEP.match(text)
    try:
        return [part for part in split_list(found[1]) if not part.startswith("!")] if found else []
    except ValueError:
        return []
