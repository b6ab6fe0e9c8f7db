"""What LLVM's strategies decide with. It never affects timing or the optimum."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, TypeVar

from msgspec import Meta, Struct, structs

Flavor = Literal[
    "WMMA", "SingleCycleVALU", "TRANS", "MultiCycleVALU", "VMEM", "SMEM", "DS", "SALU", "DMA", "Fence", "Other"
]
# `physical` is a data edge through a physical register; `barrier` and `memory` are LLVM's two kinds of order edge.
DependenceKind = Literal["data", "physical", "anti", "output", "barrier", "memory", "artificial"]
PhysicalMove = Literal["copy-from", "copy-to", "copy-between", "immediate"]
Cycles = Annotated[int, Meta(ge=0, le=100_000)]
Fact = TypeVar("Fact")
REQUESTS = ("SCHED_GROUP_BARRIER", "IGLP_OPT")  # the hints that ask for a pattern, and bind no order


class Dependence(NamedTuple):
    """An edge of LLVM's DAG. `after` equals the number of instructions for the exit node."""

    before: int
    after: int
    kind: DependenceKind
    latency: int


class Cost(Struct, frozen=True, omit_defaults=True):
    """An instruction in LLVM's scheduling model."""

    flavor: Flavor
    latency: Cycles
    micro_ops: Cycles = 1
    resources: dict[str, Cycles] = {}  # branch, export, lgkm, rc, salu, trans, valu, vmem and xdl
    window: dict[str, str] = {}  # a matrix instruction's co-execution window, as in `Timing.window`
    may_load: bool = False
    may_store: bool = False
    side_effects: bool = False


class Access(NamedTuple):
    """A load's or a store's address, for clustering."""

    base: int  # equal for the same base operands, and rising as LLVM sorts them
    offset: int
    size: int  # in bytes
    first: int  # a number for the first base operand: accesses that share it may share a cluster
    pointer: int  # so may those that share this number for the underlying object, which is 0 if unknown


class Group(NamedTuple):
    """What a `sched_group_barrier` asks for."""

    mask: int
    size: int
    pipeline: int


class Stages(NamedTuple):
    """The function's waves at points in the run of `default`, which all its regions decide together."""

    starting: int  # before any region is scheduled
    settled: int  # after the first stage
    unclustered: int  # as the unclustered stage comes to this region; 0 if that stage does not run
    clustered: int  # as the low-occupancy stage comes to it


class Budget(Struct, frozen=True, omit_defaults=True):
    """The function's registers and occupancy."""

    vgprs: int  # allocatable, as are the next two
    agprs: int
    sgprs: int
    vector_steps: tuple[int, ...]  # the largest vector count at 1, 2, ... waves
    scalar_steps: tuple[int, ...]  # the largest SGPR count, likewise
    scalar_targets: tuple[int, ...]  # the SGPR count that `default` aims to stay under, likewise
    occupancy: int  # what `default` first aims at here: the function's, less what earlier regions have lost
    min_waves: int = 1
    memory_bound: bool = False
    stages: Stages | None = None  # without them, the region is taken for the whole function
    separate_files: bool = False  # the steps are for the fuller of the two vector files, not for their sum


class LlvmView(Struct, frozen=True, omit_defaults=True):
    """The `llvm` key of a region file. Its dictionaries are keyed by instruction, unless they say otherwise.

    Values that share a name are the parts and versions of one virtual register.
    """

    costs: tuple[Cost, ...]  # the distinct ones
    cost_of: tuple[int, ...]  # for each instruction, an index into `costs`
    # The DAG before any strategy's own mutations, with the edges of scheduling hints, in the order that LLVM adds them.
    edges: tuple[Dependence, ...]
    budget: Budget | None = None
    tuples: dict[str, int] = {}  # by name: the size of each register class wider than 32 bits
    either_bank: tuple[str, ...] = ()  # the names of the `av_*` registers
    self_loop: bool = False  # the block is its own successor
    physical_moves: dict[int, PhysicalMove] = {}
    accesses: dict[int, Access] = {}
    fused: dict[int, int] = {}  # an instruction that reads a carry or a condition, and the one that it is fused to
    waiting_fences: tuple[int, ...] = ()  # the fences whose scope makes them wait for loads
    groups: dict[int, Group] = {}
    iglp: int | None = None  # the argument of the `iglp_opt` that LLVM acts on
    group_kinds: tuple[int, ...] = ()  # where there is either kind of request: the mask bits of each instruction
    carried_fence: int = 0  # the cost of the LDS accesses that a predecessor block leaves unfenced
    carried_loads: dict[int, int] = {}  # the cost of a load, outside the region or later in it, that this reads

    def subset(self, kept: Sequence[int]) -> "LlvmView":
        """The view of a region cut down to the instructions `kept`, renumbered in that order."""
        new = {old: index for index, old in enumerate([*kept, len(self.cost_of)])}

        def renumbered(facts: dict[int, Fact]) -> dict[int, Fact]:
            return {new[old]: fact for old, fact in facts.items() if old in new}

        return structs.replace(
            self,
            cost_of=tuple(self.cost_of[old] for old in kept),
            edges=tuple(
                Dependence(new[before], new[after], kind, latency)
                for before, after, kind, latency in self.edges
                if before in new and after in new
            ),
            physical_moves=renumbered(self.physical_moves),
            accesses=renumbered(self.accesses),
            fused={second: new[first] for second, first in renumbered(self.fused).items() if first in new},
            waiting_fences=tuple(new[old] for old in self.waiting_fences if old in new),
            groups=renumbered(self.groups),
            group_kinds=tuple(self.group_kinds[old] for old in kept if self.group_kinds),
            carried_loads=renumbered(self.carried_loads),
        )
