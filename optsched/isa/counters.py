"""Wait counters: which instructions raise each, and how a wait is encoded and spelled."""

import re
from collections.abc import Iterator, Mapping, Set
from typing import Literal

from msgspec import Struct

Counts = Mapping[str, int]  # for each counter, how many of its newest operations may stay in flight
Fields = dict[str, list[int]]  # the bits of a wait's immediate that hold each counter, lowest first

ANY_ORDER = -1
_NAMED_IN_MIR = re.compile(r"([A-Za-z]+)_([0-9]{1,5})")


class Counter(Struct, frozen=True, forbid_unknown_fields=True):
    """Operations are named by their traits.

    A count above 0 says which operations have finished only while all those in flight belong to one queue.
    """

    queues: list[list[str]] = []  # each finishes in the order of issue
    any_order: list[str] = []
    guards: Literal["results", "sources", "registers"] = "results"  # what is not to be touched until it finishes
    vector_only: bool = False  # it guards no scalar register
    holds_back: list[str] = []  # the only instructions that must wait for it, if not all must
    may_overwrite: list[str] = []  # instructions that may write what it guards, since they queue up behind it
    drained_before: list[str] = []  # instructions that need it empty
    guards_null: bool = False  # LLVM takes `null` for a register like any other
    implied_by: list[str] = []  # LLVM drops its wait beside as strict a wait for one of these, and may ask for it again
    mode: str = ""  # it needs waits only in code that runs in this mode

    def queue_of(self, traits: Set[str]) -> int | None:
        """The index of an instruction's queue, `ANY_ORDER`, or None if it does not raise the counter."""
        if not traits.isdisjoint(self.any_order):
            return ANY_ORDER
        return next((index for index, queue in enumerate(self.queues) if not traits.isdisjoint(queue)), None)


def no_wait(bits: list[int]) -> int:
    """A field of all ones waits for nothing."""
    return (1 << len(bits)) - 1


def unpacked(fields: Fields, immediate: int) -> dict[str, int]:
    return {name: sum((immediate >> bit & 1) << i for i, bit in enumerate(bits)) for name, bits in fields.items()}


def named_in_mir(fields: Fields, text: str) -> dict[str, int] | None:
    """From LLVM 24's `.Vmcnt_2_Lgkmcnt_0`. None if a name is no field."""
    names = {name.removeprefix("depctr").replace("_", ""): name for name in fields}
    counts = {name.lower(): int(count) for name, count in _NAMED_IN_MIR.findall(text)}
    return {names[name]: count for name, count in counts.items()} if counts.keys() <= names.keys() else None


def spelled(waits: Mapping[str, Fields], counts: Counts) -> Iterator[tuple[str, str]]:
    """The mnemonic and operands of the fewest waits that demand these counts. `waits` has the widest first."""
    left = dict(counts)
    for mnemonic, fields in waits.items():
        wanted = [name for name in fields if name in left]
        if wanted and len(fields) > 2:  # these take their fields by name
            yield mnemonic, " ".join(f"{name}({left.pop(name)})" for name in wanted)
        elif wanted and len(wanted) == len(fields):
            register = "null, " * mnemonic.startswith("s_waitcnt_")  # whose value would be added to the count
            yield mnemonic, register + hex(sum(left.pop(name) << fields[name][0] for name in wanted))
