"""The bits of an IR integer that are surely 0 or surely 1, as far as LLVM's own analysis looks."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from optsched.formats.mir.module import NAME
from optsched.formats.mir.tokens import integer

MAX_DEPTH = 6
ARITHMETIC = re.compile(rf"(\w+)((?>(?: nuw| nsw| exact| disjoint)*)) i(8|16|32|64) (%?{NAME}), (%?{NAME})")
_CAST = re.compile(rf"(zext|sext|trunc)(?>(?: nneg| nuw| nsw)*) i([0-9]{{1,2}}) (%{NAME}) to i([0-9]{{1,2}})\b")
_SELECT = re.compile(rf"select i1 %{NAME}, i[0-9]+ (%?{NAME}), i[0-9]+ (%?{NAME})")
_RANGE = re.compile(r"\bcall .*?\brange\(i[0-9]+ [0-9]{1,20}, ([0-9]{1,20})\)[^(]*@")
_MINIMUM = re.compile(rf"@llvm\.umin\.i[0-9]+\(i[0-9]+ (%?{NAME}), i[0-9]+ (%?{NAME})\)")
_ALL = 2**64 - 1


class Bits(NamedTuple):
    """Read without a sign, these are also its least and its largest value."""

    surely: int  # the bits that are 1
    maybe: int  # those that may be

    def cut(self, width: int) -> "Bits":
        return Bits(self.surely % 2**width, self.maybe % 2**width)


UNKNOWN = Bits(0, _ALL)


class KnownBits:
    def __init__(self, values: Mapping[str, str]) -> None:
        """`values` has the instruction behind each name."""
        self._values = values
        self._cached = cache(self._bits)

    def of(self, name: str) -> Bits:
        return self._cached(name, 0)

    def _bits(self, name: str, depth: int) -> Bits:
        if (constant := integer(name)) is not None:
            return Bits(constant & _ALL, constant & _ALL)
        text = self._values.get(name, "") if depth < MAX_DEPTH else ""
        if found := ARITHMETIC.match(text):
            width = int(found[3])
            left, right = (self._cached(each, depth + 1).cut(width) for each in found.group(4, 5))
            return _combined(found[1], left, right, width).cut(width)
        if found := _CAST.match(text):
            width = int(found[2])
            bits = self._cached(found[3], depth + 1).cut(width)
            may_be_negative = found[1] == "sext" and bits.maybe >> width - 1
            return Bits(bits.surely, bits.maybe | -(2**width) if may_be_negative else bits.maybe).cut(int(found[4]))
        if found := _SELECT.match(text):
            first, second = (self._cached(each, depth + 1) for each in found.groups())
            return Bits(first.surely & second.surely, first.maybe | second.maybe)
        if found := _MINIMUM.search(text):
            return _up_to(min(self._cached(each, depth + 1).maybe for each in found.groups()))
        if (found := _RANGE.search(text)) and int(found[1]):
            return _up_to(int(found[1]) - 1)
        return _up_to(1023) if "@llvm.amdgcn.workitem.id." in text else UNKNOWN


def _combined(operation: str, a: Bits, b: Bits, width: int) -> Bits:
    constant = b.surely if b.surely == b.maybe else None
    if operation == "and":
        return Bits(a.surely & b.surely, a.maybe & b.maybe)
    if operation == "or":
        return Bits(a.surely | b.surely, a.maybe | b.maybe)
    if operation == "xor":
        return Bits(a.surely & ~b.maybe | b.surely & ~a.maybe, (a.maybe | b.maybe) & ~(a.surely & b.surely))
    if operation == "add":
        return _sum(a, b, 0)
    if operation == "sub":
        return _sum(a, Bits(~b.maybe, ~b.surely).cut(width), 1)
    if operation == "mul":
        return Bits(0, _up_to(a.maybe * b.maybe).maybe & -(_lowest(a.maybe) * _lowest(b.maybe)))
    if operation == "shl" and constant is not None and constant < width:
        return Bits(a.surely << constant, a.maybe << constant)
    if operation == "lshr" or (operation == "ashr" and not a.maybe >> width - 1):
        return (
            _up_to(a.maybe) if constant is None else Bits(a.surely >> min(constant, 64), a.maybe >> min(constant, 64))
        )
    if operation == "udiv":
        return _up_to(a.maybe // max(b.surely, 1))
    return _up_to(min(a.maybe, b.maybe)) if operation == "urem" else UNKNOWN


def _sum(a: Bits, b: Bits, carry: int) -> Bits:
    """A bit is known where both of its inputs are, and the least and the largest sum carry alike into it."""
    least, most = a.surely + b.surely + carry, a.maybe + b.maybe + carry
    unknown = a.surely ^ a.maybe | b.surely ^ b.maybe | (least ^ a.surely ^ b.surely) ^ (most ^ a.maybe ^ b.maybe)
    return Bits(least & ~unknown, least | unknown)


def _up_to(largest: int) -> Bits:
    return Bits(0, (1 << largest.bit_length()) - 1)


def _lowest(bits: int) -> int:
    return bits & -bits
