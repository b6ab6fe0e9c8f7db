"""Wait states: how far apart software must keep two instructions, where the hardware does not."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from optsched.core.region import MAX_CYCLES, EdgeKind
from optsched.isa.instruction import Instruction, Operand

# What a dependence goes through. Along `completion`, the earlier instruction must have finished.
Via = Literal[
    "vector",
    "first",  # a vector register that is the reader's first source
    "addend",  # one that a dot product adds to
    "stored",  # one that holds the data of a store
    "accumulator",  # exactly a matrix instruction's C
    "overlap",  # part of it
    "scalar",
    "lane_select",  # a scalar register that picks the lane to read or write
    "vcc",
    "exec",
    "m0",
    "memory",
    "completion",
    "nothing",  # a rule with this holds between any two instructions, dependent or not
]
_GENERAL: dict[Via, Via] = {"first": "vector", "addend": "vector", "stored": "vector", "lane_select": "scalar"}
_SPECIAL: dict[str, Via] = {"vcc_lo": "vcc", "vcc_hi": "vcc", "exec_lo": "exec", "exec_hi": "exec", "m0": "m0"}

Word = Annotated[str, Meta(pattern=r"\A[\w.+-]{1,64}\Z")]


class Tagged(Protocol):
    """What the rules ask of an instruction."""

    @property
    def name(self) -> str: ...
    @property
    def tags(self) -> frozenset[str]: ...
    @property
    def passes(self) -> int: ...


class WaitStates(Struct, frozen=True, forbid_unknown_fields=True):
    """One rule. docs/machines.md gives the meaning of each key."""

    before: list[Word]
    after: list[Word]
    kind: EdgeKind = "data"
    via: list[Via] | None = None  # a vector register unless given
    states: Annotated[int, Meta(ge=-MAX_CYCLES, le=MAX_CYCLES)] = 0
    plus_passes: bool = False
    by_passes: dict[Annotated[str, Meta(pattern=r"\A[1-9]\d*\Z")], Annotated[int, Meta(ge=0, le=MAX_CYCLES)]] = {}
    chains: bool = False  # an opcode that adds to its own result, or overwrites it, need not wait
    across: list[Word] = []  # it holds only while one of these lies between the two
    valu_only: bool = False  # only vector ALU instructions count as wait states
    slowest_since: bool | None = None  # the passes are those of the slowest matrix instruction from the first one on

    @property
    def ways(self) -> list[Via]:
        return self.via or ["vector"]

    def may_follow(self, result: Operand) -> bool:
        """Whether it can hold between the writer of this result and a later instruction."""
        scalar = [_GENERAL.get(each, each) in ("scalar", *_SPECIAL.values()) for each in self.ways]
        return any(scalar) if result.file == "sgpr" else not all(scalar)

    def longest(self, passes: int) -> int:
        """The most that it asks after an instruction of up to so many passes."""
        return max([self.states + passes * self.plus_passes, *self.by_passes.values()])

    def states_after(self, before: Tagged) -> int:
        if before.tags.isdisjoint(self.before):
            return 0
        return self.states_at(before.passes)

    def states_at(self, passes: int) -> int:
        return self.by_passes.get(str(passes), self.states + passes * self.plus_passes)


class HazardWait(Struct, frozen=True, forbid_unknown_fields=True):
    """A result that is not safe to read until a wait has cleared it. docs/isa.md gives the meaning of each key."""

    field: str
    before: list[Word]
    via: list[Literal["vector", "scalar", "vcc"]]
    after: list[Word] = []
    within: int | None = None
    once_read_by: list[Word] = []
    across_exec: bool = False

    def covers(self, unit: str) -> bool:
        numbered = {"v": "vector", "s": "scalar"}.get(unit[0]) if unit[1:].isdigit() else None
        return (numbered or _SPECIAL.get(unit)) in self.via


def rules_between(
    rules: Iterable[WaitStates], before: Tagged, after: Tagged, kind: EdgeKind, via: Via
) -> Iterator[WaitStates]:
    """The rules that hold between two instructions with this dependence."""
    chained = (before.name, before.tags) == (after.name, after.tags) and (kind == "output" or via == "addend")
    for rule in rules:
        ways = rule.ways
        fits = "nothing" in ways or (rule.kind == kind and (via in ways or _GENERAL.get(via) in ways))
        if fits and not (rule.chains and chained) and before.tags & {*rule.before} and after.tags & {*rule.after}:
            yield rule


def via_of(kind: EdgeKind, before: Instruction, earlier: Operand, after: Instruction, later: Operand) -> Via:
    """What a dependence between two operands goes through."""
    if later.file == "sgpr":
        if kind == "data" and later.role == "src1" and "lane_select" in after.traits:
            return "lane_select"
        special = _SPECIAL.get(later.units[0], "scalar")
        return "scalar" if special == "exec" and kind == "data" and not later.implicit else special
    if kind == "anti":
        if earlier.role == "src2" and "matrix" in before.traits:
            return "accumulator"
        return "stored" if earlier.role == "vdata" else "vector"
    if kind == "data" and later.role == "src2" and "matrix" in after.traits:
        return "accumulator" if (earlier.units, earlier.lanes) == (later.units, later.lanes) else "overlap"
    if kind == "data" and later.role == "src2" and "dot" in after.traits:
        return "addend"
    return "first" if kind == "data" and later is after.reads[0] else "vector"
