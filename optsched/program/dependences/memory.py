"""The order of memory accesses, fences and barriers."""

from collections.abc import Iterator
from typing import Protocol

from optsched.isa import Effects
from optsched.program.dependences.link import Link

# After this many accesses LLVM makes one of them a barrier, which bounds the pairs that it has to compare.
ACCESSES_BETWEEN_BARRIERS = 500
# Past this many links, those that others imply are left out. Only a strategy's tie-breaks can tell.
MAX_EXACT_LINKS = 20_000
_UNKNOWN = ""

_Group = dict[str, list[int]]  # accesses, by the object that they touch


class Accesses(Protocol):
    """What is known of the memory that each instruction touches. MIR has pointers, and assembly has only opcodes."""

    def effects(self, index: int) -> Effects: ...

    def objects(self, index: int) -> tuple[str, ...]:
        """All that an access can touch, or nothing where that is unknown."""

    def must_precede(self, earlier: int, later: int) -> bool:
        """Whether two accesses keep their order, given that one of them stores."""


class MemoryLinker:
    def __init__(self, accesses: Accesses) -> None:
        self._accesses = accesses
        self._barrier: int | None = None
        self._stores: _Group = {}
        self._loads: _Group = {}
        self._raising: list[int] = []
        self._seen = self._made = 0
        self._bit: dict[int, int] = {}  # of each access since the barrier
        self._follows: dict[int, int] = {}  # the bits of the accesses that must follow it, its own too

    def links_from(self, index: int) -> list[Link]:
        """The links that leave an instruction. Call it for each, from the last to the first."""
        effects = self._accesses.effects(index)
        if not (effects.barrier or effects.raises or effects.is_ordered_access):
            return []
        links = [] if self._barrier is None else [Link(index, self._barrier, "barrier")]
        if effects.barrier:
            return links + self._become_barrier(index)
        if effects.raises:
            if len(self._raising) + 1 >= ACCESSES_BETWEEN_BARRIERS:
                return links + self._become_barrier(index)
            self._raising.append(index)
        if not effects.is_ordered_access:
            return links
        self._seen += 1
        if self._seen >= ACCESSES_BETWEEN_BARRIERS:
            self._seen = 0
            return links + self._become_barrier(index)
        return links + self._order_access(index, effects.stores)

    def _become_barrier(self, index: int) -> list[Link]:
        waiting = [after for group in (self._stores, self._loads) for each in group.values() for after in each]
        links = [Link(index, after, "barrier") for after in (*waiting, *self._raising) if after != index]
        self._barrier, self._stores, self._loads, self._raising = index, {}, {}, []
        self._bit, self._follows = {}, {}
        return links

    def _order_access(self, index: int, stores: bool) -> list[Link]:
        follows = self._bit[index] = 1 << len(self._bit)
        exact = self._made < MAX_EXACT_LINKS
        objects = self._accesses.objects(index)
        rivals = dict.fromkeys(self._rivals(objects, stores))
        found = {}
        for after in sorted(rivals):
            implied = bool(follows & self._bit[after])
            if (exact or not implied) and self._accesses.must_precede(index, after):
                found[after] = Link(index, after, "memory", implied=implied)
                follows |= self._follows[after]
        links = [found[after] for after in rivals if after in found]
        self._follows[index] = follows
        self._made += len(links)
        for name in objects or (_UNKNOWN,):
            (self._stores if stores else self._loads).setdefault(name, []).append(index)
        return links

    def _rivals(self, objects: tuple[str, ...], stores: bool) -> Iterator[int]:
        groups = (self._stores, self._loads) if stores else (self._stores,)
        if objects:
            lists = [group.get(name, []) for name in objects for group in groups]
            lists += [group.get(_UNKNOWN, []) for group in reversed(groups)]
        else:
            lists = [each for group in groups for each in group.values()]
        return (rival for each in lists for rival in each)
