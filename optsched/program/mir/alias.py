"""Whether two memory instructions may touch the same bytes. Each "no" here is one that LLVM gives too."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from optsched.formats.mir.module import IrFunction, IrModule
from optsched.formats.mir.syntax import MemoryOperand
from optsched.isa import Effects
from optsched.program.mir.addresses import Address, address_of
from optsched.program.mir.node import Node
from optsched.program.mir.pointers import Pointers

MAX_OPERAND_PAIRS = 16
MAX_TYPE_DEPTH = 16
# Pairs of instruction families, the earlier first, that use different memories or different caches.
_APART = {
    *(("ds", other) for other in ("buffer", "global", "scratch", "image", "smem")),
    *(("buffer", other) for other in ("ds", "scratch", "image")),
    *(("smem", other) for other in ("ds", "scratch", "image")),
    ("scratch", "global"),
    ("global", "scratch"),
}
# The memory behind each address space. Space 0 is flat, which reaches all but the GDS.
_MEMORY = {
    1: "global",
    2: "gds",
    3: "lds",
    4: "global",
    5: "private",
    6: "global",
    7: "global",
    8: "global",
    9: "global",
}
_NO_ADDRESS = ("poison", "undef")
_CONSTANT_SOURCES = ("constant-pool", "got", "jump-table")


class Access(NamedTuple):
    node: Node
    address: Address | None
    objects: tuple[str, ...]  # all that it can touch, or nothing where that is unknown


class Aliasing:
    def __init__(self, function: IrFunction, module: IrModule) -> None:
        self._module = module
        self.pointers = Pointers(function, module)
        self._scopes_apart = cache(self._outside_scopes)
        self._type_chain = cache(self._ancestors)

    def access(self, node: Node) -> Access:
        found = [self.pointers.objects(each.pointer) for each in node.written.memory]
        objects = tuple(dict.fromkeys(name for names in found for name in names)) if all(found) else ()
        return Access(node, address_of(node.instruction), objects)

    def may_alias(self, earlier: Access, later: Access) -> bool:
        """Whether the two must keep their order, given that one of them stores."""
        first, second = earlier.node, later.node
        if earlier.objects and later.objects and set(earlier.objects).isdisjoint(later.objects):
            return False
        ours, theirs = first.written.memory, second.written.memory
        if not (first.instruction.effects.dma or second.instruction.effects.dma) and _apart_by_encoding(earlier, later):
            return False
        if not 0 < len(ours) * len(theirs) <= MAX_OPERAND_PAIRS:
            return True
        if not any(each.stores for each in (*ours, *theirs)):  # the operands do not describe the store
            return True
        return any(self._overlap(a, b) for a in ours for b in theirs if a.stores or b.stores)

    def _overlap(self, a: MemoryOperand, b: MemoryOperand) -> bool:
        if not a.pointer or not b.pointer:
            return True
        if a.pointer == b.pointer:
            return not _disjoint(a.offset, a.size, b.offset, b.size)
        values = [each.pointer.startswith(("%ir.", "@", "`")) for each in (a, b)]
        if not all(values):
            return not (any(values) and (a.pointer in _CONSTANT_SOURCES or b.pointer in _CONSTANT_SOURCES))
        if _spaces_apart(a.address_space, b.address_space):
            return False
        if (known := self._overlap_by_address(a, b)) is not None:
            return known  # LLVM believes addresses before it believes metadata
        return not (
            self._scopes_apart(a.scopes, b.no_alias)
            or self._scopes_apart(b.scopes, a.no_alias)
            or self._types_apart(a.type_tag, b.type_tag)
        )

    def _overlap_by_address(self, a: MemoryOperand, b: MemoryOperand) -> bool | None:
        """None where the addresses do not decide it."""
        first, second = self.pointers.resolve(a.pointer), self.pointers.resolve(b.pointer)
        if not first or not second or first.base in _NO_ADDRESS or second.base in _NO_ADDRESS:
            return None
        if first.base != second.base:
            return False if self.pointers.is_object(first.base) and self.pointers.is_object(second.base) else None
        # LLVM asks about ranges that start at the IR pointers, and end where the accesses do.
        least = min(a.offset, b.offset)
        if (
            a.size
            and b.size
            and self.pointers.apart(first, a.size + a.offset - least, second, b.size + b.offset - least)
        ):
            return False
        return True if first.terms is None or second.terms is None or first.terms == second.terms else None

    def _outside_scopes(self, scopes: str, no_alias: str) -> bool:
        """True if, in some domain, the other access is declared apart from every scope of this one."""
        excluded = set(self._module.elements(no_alias))
        by_domain: dict[str, set[str]] = {}
        for scope in self._module.elements(scopes):
            if domain := [each for each in self._module.elements(scope) if each != scope]:
                by_domain.setdefault(domain[0], set()).add(scope)
        return any(members <= excluded for members in by_domain.values())

    def _types_apart(self, first: str, second: str) -> bool:
        """Two scalar types of one language, neither of which is the other's ancestor, as `char` is."""
        ours, theirs = self._type_chain(first), self._type_chain(second)
        return bool(ours and theirs and ours[-1] == theirs[-1] and ours[0] not in theirs and theirs[0] not in ours)

    def _ancestors(self, tag: str) -> list[str]:
        chain: list[str] = []
        parents = self._module.elements(tag)[1:2]
        while len(parents) == 1 and len(chain) < MAX_TYPE_DEPTH:
            chain.append(parents[0])
            parents = self._module.elements(parents[0])
        return [] if parents else chain


class RegionAccesses:
    """One region's instructions, as the dependence builder asks about them."""

    def __init__(self, nodes: Sequence[Node], aliasing: Aliasing) -> None:
        self._nodes, self._aliasing = nodes, aliasing
        self._access = cache(lambda index: aliasing.access(nodes[index]))

    def effects(self, index: int) -> Effects:
        return self._nodes[index].instruction.effects

    def objects(self, index: int) -> tuple[str, ...]:
        return self._access(index).objects

    def must_precede(self, earlier: int, later: int) -> bool:
        return self._aliasing.may_alias(self._access(earlier), self._access(later))


def _apart_by_encoding(earlier: Access, later: Access) -> bool:
    spaces = (earlier.node.instruction.effects.space, later.node.instruction.effects.space)
    here, there = earlier.address, later.address
    if spaces in _APART:
        return True
    if not here or not there or (spaces[0] != spaces[1] and set(spaces) != {"flat", "global"}):
        return False
    ours, theirs = earlier.node.written.memory, later.node.written.memory
    alone = len(ours) == len(theirs) == 1
    return alone and here.base == there.base and _disjoint(here.offset, ours[0].size, there.offset, theirs[0].size)


def _disjoint(first: int, first_size: int | None, second: int, second_size: int | None) -> bool:
    if first_size is None or second_size is None:
        return False
    return first + first_size <= second or second + second_size <= first


def _spaces_apart(first: int, second: int) -> bool:
    return first in _MEMORY and second in _MEMORY and _MEMORY[first] != _MEMORY[second]
