"""The contents of a machine file, checked. docs/machines.md gives the meaning of each key."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from optsched.core.region import MAX_CYCLES, MAX_WINDOW_STAGES
from optsched.isa.hazards import WaitStates, Word
from optsched.isa.opcodes import known_traits
from optsched.machine.registers import Registers

FORMAT = "optsched-machine/1"

Cycles = Annotated[int, Meta(ge=0, le=MAX_CYCLES)]
Positive = Annotated[int, Meta(ge=1, le=MAX_CYCLES)]
Width = Literal["b32", "b64", "b96", "b128", "b256", "b512"]
ByWidth = Cycles | Annotated[dict[Width, Cycles], Meta(min_length=1)]
Stages = (
    Annotated[int, Meta(ge=0, le=MAX_WINDOW_STAGES)]
    | Annotated[str, Meta(pattern=r"\A[01]*\Z", max_length=MAX_WINDOW_STAGES)]
)
Pipe = Literal["xdl", "sgemm", "dgemm"]
GROUPS = ("xdl", "sgemm", "dgemm", "packed_high")  # what wait states may name, besides classes and traits


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Lds(Table, frozen=True):
    bytes: Annotated[int, Meta(ge=1)]  # in one CU
    latency: Cycles
    queue: Annotated[int, Meta(ge=0, le=1024)] = 0
    bank_conflicts: Annotated[int, Meta(ge=1, le=64)] = 1
    granule: Annotated[int, Meta(ge=1)] = 1  # a workgroup's bytes are a multiple of this


class Workgroups(Table, frozen=True):
    """How the four SIMDs of a CU are shared out."""

    most: Annotated[int, Meta(ge=1, le=1024)] = 16  # its barriers; each workgroup of more than one wave takes one
    simds: Literal[1, 2, 4] = 4  # that one workgroup runs on, with their share of the LDS and the barriers
    lds_bytes: Annotated[int, Meta(ge=1)] | None = None  # that one workgroup can have, if not all of that share


class Memory(Table, frozen=True):
    latency: Cycles
    queue: Annotated[int, Meta(ge=0, le=1024)] = 0
    sharers: Annotated[int, Meta(ge=1, le=64)] = 1  # beyond a burst, each hold on `vmem` lasts this many times as long

    def sharers_for(self, *, in_loop: bool) -> int:
        """Only a loop keeps the other SIMDs on the path. While code runs once, their waves may be anywhere."""
        return self.sharers if in_loop else 1


class Cu(Table, frozen=True):
    """What only the simulator of a whole CU needs. With the defaults, memory has one latency and no limit."""

    queueing: Cycles = 0  # the part of `memory.latency` spent behind the CU's other requests
    streaming_latency: Cycles = 0  # never less than a cached load's
    scratch_latency: Cycles = 0  # 0 for a cached load's
    return_latency: Cycles = 0
    cached_cycles: Cycles = 0  # for each kilobyte, like the next two
    streaming_cycles: Cycles = 0
    address_cycles: Cycles = 0
    bytes_in_flight: Annotated[int, Meta(ge=0, le=1 << 20)] = 0
    lds_bus: bool = False
    measured_error: Annotated[str, Meta(max_length=200)] = ""  # how far these figures are from real runs, in words
    error_percent: Annotated[int, Meta(ge=0, le=100)] = 0  # its mean; a smaller difference is not to be relied on


class ClassCost(Table, frozen=True):
    slot: Word
    latency: ByWidth | Literal["lds", "memory"]
    issue: ByWidth = 1
    units: dict[Word, ByWidth] = {}
    window: dict[Word, Stages] = {}
    resources: dict[Word, Cycles] = {}  # that LLVM books it on, where they are not its class's usual ones
    read_advance: Cycles | None = None  # added to an edge into its first source

    def __post_init__(self) -> None:
        issues = self.issue.values() if isinstance(self.issue, dict) else [self.issue]
        if any((issue == 0) != (self.slot == "none") for issue in issues):
            raise ValueError('`issue` is 0 for the slot "none", and for no other')


class MatrixCost(Table, frozen=True):
    passes: Positive
    match: Annotated[str, Meta(max_length=500)] = ""
    hold: Cycles | None = None  # of the matrix unit; its passes unless given
    pipe: Pipe = "xdl"
    window: dict[Word, Stages] = {}
    resources: dict[Word, Cycles] = {}

    def __post_init__(self) -> None:
        try:
            re.compile(self.match)
        except re.error as error:
            raise ValueError(f"`match` is not a regular expression: {error}") from None


class Llvm(Table, frozen=True):
    view: str  # the bundled machine that strategies decide with


class Tables(Table, frozen=True, kw_only=True):
    format: Literal["optsched-machine/1"]
    target: Word
    profile: Word
    clocks_per_cycle: Positive
    taken_branch: Cycles
    read_advance: Cycles = 0
    scalar_result_latency: Cycles = 0  # from a VALU instruction that writes an SGPR to a scalar one that reads it
    scale_slots: Annotated[int, Meta(ge=0, le=4)] = 0
    fence_waits_for_lds: bool = False
    registers: Registers
    workgroups: Workgroups | None = None
    lds: Lds
    memory: Memory
    cu: Cu = Cu()
    classes: dict[Word, ClassCost]
    matrix: dict[Word, MatrixCost] = {}
    wait_states: dict[Word, WaitStates] = {}
    opcodes: dict[Word, Word] = {}
    llvm: Llvm  # required and printed last, so that a printed machine that is cut short is refused

    @property
    def sharing(self) -> Workgroups:
        return self.workgroups or Workgroups()

    def __post_init__(self) -> None:
        for mnemonic, kind in self.opcodes.items():
            if kind not in self.classes and kind not in self.matrix:
                raise ValueError(f"`opcodes.{mnemonic}` names `{kind}`, which is in neither `classes` nor `matrix`")
        slots = {"matrix", *(cost.slot for cost in self.classes.values())}
        costs: dict[str, ClassCost | MatrixCost] = {**self.classes, **self.matrix}
        for name, cost in costs.items():
            if stray := cost.window.keys() - slots:
                raise ValueError(f"the window of `{name}` names `{min(stray)}`, which is no class's slot")
        for name, rule in self.wait_states.items():
            if stray := {*rule.before, *rule.after} - {*self.classes, *GROUPS, *known_traits()}:
                raise ValueError(f"`wait_states.{name}` names `{min(stray)}`, which is neither a class nor a group")


def at_width(cycles: ByWidth, dwords: int) -> int:
    """The entry for the narrowest width that is enough, or else for the widest."""
    if isinstance(cycles, int):
        return cycles
    by_bits = sorted((int(width[1:]), each) for width, each in cycles.items())
    return next((each for bits, each in by_bits if bits >= 32 * dwords), by_bits[-1][1])
