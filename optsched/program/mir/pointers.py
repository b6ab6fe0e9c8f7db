"""Follows a memory operand's pointer through the IR, to a base and what is added to it.

This is a part of LLVM's basic alias analysis, with its limits on depth: knowing more would drop edges that LLVM keeps.
"""

import re
from functools import cache
from typing import NamedTuple

from optsched.formats.mir.module import NAME, IrFunction, IrModule
from optsched.formats.mir.tokens import integer, split_list
from optsched.program.mir.known_bits import ARITHMETIC, KnownBits
from optsched.program.mir.layout import Layout, Layouts

MAX_STEPS = 6
MAX_CHOICES = 32
_GEP = re.compile(r"getelementptr (?>(?:inbounds |nuw |nusw )*)(.*)")
_POINTER = re.compile(r"ptr(?: addrspace\(([0-9]+)\))? (.*)")
_CAST = re.compile(rf"(bitcast|addrspacecast) ptr(?: addrspace\([0-9]+\))? ([%@]{NAME}) to ")
_EXTENSION = re.compile(rf"[sz]ext (?:nneg )?i32 (%{NAME}) to i64")
_INDEX_TYPES = {None: "i64", "1": "i64", "4": "i64", "3": "i32", "5": "i32"}


class Pointer(NamedTuple):
    base: str
    terms: dict[str, int] | None  # the scale of each variable index; None where they are not understood
    offset: int


class Pointers:
    def __init__(self, function: IrFunction, module: IrModule) -> None:
        self._function, self._module = function, module
        self._exclusive = set(re.findall(rf"\bnoalias\b[^,%]*+(%{NAME})", function.header))
        self._layouts = Layouts(module)
        self._follow = cache(self._walk)
        self._bits = KnownBits(function.values)

    def is_object(self, base: str) -> bool:
        """Whether no other base can point into it: a global variable, an allocation or a `noalias` argument."""
        if base.startswith("@"):
            return bool(re.search(r"\b(global|constant)\b", self._module.definitions.get(base, "")))
        return base in self._exclusive or self._function.values.get(base, "").startswith("alloca ")

    def objects(self, name: str) -> list[str]:
        """Every object that a pointer can lie in, through `phi` and `select`, or nothing if one is unknown."""
        bases = [pointer.base] if (pointer := self.resolve(name)) else []
        found = []
        for base in bases:  # it grows
            choices = _choices(self._function.values.get(base, ""))
            if len(bases) + len(choices) > MAX_CHOICES or not (choices or self.is_object(base)):
                return []
            found += [] if choices else [base]
            bases += {self._follow(each).base: None for each in choices if self._follow(each).base not in bases}
        return found

    def apart(self, first: Pointer, first_size: int, second: Pointer, second_size: int) -> bool:
        """Whether so many bytes at two pointers with one base cannot overlap."""
        if first.terms is None or second.terms is None:
            return False
        scales = {name: first.terms.get(name, 0) - second.terms.get(name, 0) for name in first.terms | second.terms}
        scales = {name: scale for name, scale in scales.items() if scale}
        least = most = gap = first.offset - second.offset
        stride = 2**31
        for name, scale in scales.items():
            ends = [scale * each for each in self._bits.of(name)]
            least, most, reach = least + min(ends), most + max(ends), ends[1]
            stride = min(stride, reach & -reach or stride)
        if max(-least, most) + first_size + second_size < 2**31 and (least >= second_size or most <= -first_size):
            return True
        if len(scales) == 2 and not sum(scales.values()):
            steps = self._steps_apart(*scales)
            if max(first_size, second_size) + abs(gap) <= steps * max(scales.values()) < 2**31:
                return True
        return second_size <= gap % stride <= stride - first_size

    def _steps_apart(self, first: str, second: str) -> int:
        """How far the two indices differ if they extend x + a and x + b, which holds even if a sum wraps."""
        values = self._function.values
        narrow, other = (_EXTENSION.match(values.get(each, "")) for each in (first, second))
        if not narrow or not other or narrow[0].partition("%")[0] != other[0].partition("%")[0]:
            return 0
        (*ours, a), (*theirs, b) = self._linear(narrow[1], 0), self._linear(other[1], 0)
        return min((a - b) % 2**32, (b - a) % 2**32) if ours == theirs else 0

    def resolve(self, name: str) -> Pointer | None:
        """None for a pointer that is no IR value."""
        if not name.startswith(("%ir.", "@", "`")):
            return None
        return self._follow(typed[2] if (typed := _POINTER.match(name.strip("`"))) else name.replace("%ir.", "%", 1))

    def _walk(self, name: str) -> Pointer:
        terms: dict[str, int] = {}
        offset, understood = 0, True
        for _ in range(MAX_STEPS):
            text = self._function.values.get(name, name)  # a constant expression is its own definition
            if cast := _CAST.match(text):
                name, understood = cast[2], understood and cast[1] == "bitcast"
                continue
            parts = _gep_parts(text)
            if len(parts) < 2 or not (source := _POINTER.match(parts[1])):
                break
            name = source[2]
            added = self._add_indices(terms, self._layouts.of(parts[0]), parts[2:], _INDEX_TYPES.get(source[1]))
            offset, understood = offset + (added or 0), understood and added is not None
        return Pointer(name, {each: scale for each, scale in terms.items() if scale} if understood else None, offset)

    def _add_indices(
        self, terms: dict[str, int], pointee: Layout | None, indices: list[str], index_type: str | None
    ) -> int | None:
        """Add the variable indices to `terms`. Returns the constant offset, or None if the types are not understood."""
        layout, offset = Layout(0, 1, pointee), 0
        for written, _, index in (each.partition(" ") for each in indices):
            constant = integer(index)
            if layout.element and (constant is not None or written == index_type):
                layout = layout.element
                variable, scale, added = self._linear(index, 0)
                terms[variable] = terms.get(variable, 0) + layout.size * scale
                offset += layout.size * added
            elif constant is not None and 0 <= constant < len(layout.fields):
                start, layout = layout.fields[constant]
                offset += start
            else:
                return None
        return offset

    def _linear(self, name: str, depth: int) -> tuple[str, int, int]:
        """An index as variable * scale + constant."""
        if (constant := integer(name)) is not None:
            return "", 0, constant
        found = ARITHMETIC.match(self._function.values.get(name, "")) if depth < MAX_STEPS else None
        if found and (constant := integer(found[5])) is not None:
            variable, scale, added = self._linear(found[4], depth + 1)
            if found[1] == "sub":
                return variable, scale, added - constant
            if found[1] == "add" or (found[1] == "or" and "disjoint" in found[2]):
                return variable, scale, added + constant
            if found[1] == "mul" or (found[1] == "shl" and 0 <= constant < 32):
                factor = constant if found[1] == "mul" else 1 << constant
                return variable, scale * factor, added * factor
        return name, 1, 0


def _choices(text: str) -> list[str]:
    """The values that a `phi` or a `select` of pointers picks from."""
    try:
        if text.startswith("select "):
            return [found[2] if (found := _POINTER.match(each)) else "" for each in split_list(text)[1:3]]
        pairs = split_list(text[text.index("[") :]) if text.startswith("phi ") else []
        return ["".join(split_list(pair[1:-1])[:1]) for pair in pairs if pair.startswith("[")]
    except ValueError:
        return []


def _gep_parts(text: str) -> list[str]:
    """The element type, the pointer and the indices."""
    if not (found := _GEP.match(text)):
        return []
    inside = found[1][1:-1] if found[1].startswith("(") else found[1]
    try:
        return [part for part in split_list(inside) if not part.startswith("!")]
    except ValueError:
        return []
