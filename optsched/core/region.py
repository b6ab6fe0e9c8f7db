"""A scheduling problem, as frozen data. docs/formats.md gives the meaning of each field."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from msgspec import Struct, structs

from optsched.core.code import Builds, Code, Launch
from optsched.core.llvm_view import LlvmView

if TYPE_CHECKING:
    import networkx

RegisterFile = Literal["vgpr", "agpr", "sgpr"]
Limit = Literal["vgpr", "agpr", "sgpr", "vector"]
EdgeKind = Literal["data", "anti", "output", "order"]
Order = tuple[int, ...]
# What the compiler may do to a region besides reordering it: docs/freedom.md.
Freedom = Literal["rematerialisation", "file-move", "packed-split", "dual-issue", "removal", "merged-wait", "hoisting"]

MAX_INSTRUCTIONS = 50_000
MAX_WINDOW_STAGES = 62  # a window is one machine word
MAX_TIMINGS = 250  # distinct ones in a region, latency aside
MAX_CYCLES = 10_000  # any one latency, issue or hold
MAX_QUEUES, MAX_DEPTH, MAX_SHARERS = 8, 1024, 64


class Timing(Struct, frozen=True, omit_defaults=True):
    """How an instruction uses the machine."""

    slot: str
    issue: int
    latency: int
    units: dict[str, int] = {}
    window: dict[str, str] = {}
    queued: dict[str, int] = {}  # holds on units that have a queue, which begin when its turn comes

    @property
    def holds(self) -> dict[str, int]:
        """On every unit, with a queue or without."""
        return self.units | self.queued

    @property
    def matrix_cycles(self) -> int:
        """For which it keeps the matrix unit busy."""
        return self.units.get("xdl", self.issue) if self.slot == "matrix" else 0

    @property
    def span(self) -> int:
        """Cycles from issue until the port and every unit are free again, if its queues are empty."""
        return max([self.issue, *self.units.values(), *self.queued.values()])

    @property
    def usage(self) -> tuple[object, ...]:
        """Equal for timings that hold other instructions back alike, whatever their latencies."""
        return self.slot, self.issue, *(frozenset(each.items()) for each in (self.units, self.window, self.queued))

    def is_awaited_by(self, latency: int) -> bool:
        """Whether an edge of this latency waits for a queued result, and so counts from its turn, not its issue."""
        return bool(self.queued) and latency >= max(self.latency, 1)


class Queue(Struct, frozen=True):
    """Lets instructions issue while their unit is held. The unit serves them in the order of issue."""

    depth: int  # how many can wait without stalling the wave
    sharers: int = 1  # the queue drains this many times slower than the holds, since other waves use it too


class Value(Struct, frozen=True, omit_defaults=True):
    """Registers that are written once, and are born and die together."""

    name: str
    file: RegisterFile
    width: int
    live_out: bool = False
    recomputable: bool = False  # the compiler may compute it again where it is read, in place of holding it


class Rematerialised(Struct, frozen=True, omit_defaults=True):
    """A value that the compiler recomputes to keep the region's limit, so that it is not counted."""

    value: Value
    place: int  # its index in `values`, were all of these put back
    writer: int | None = None
    readers: tuple[int, ...] = ()


class Instruction(Struct, frozen=True, omit_defaults=True):
    op: str
    defs: tuple[int, ...] = ()
    uses: tuple[int, ...] = ()
    timing: Timing | None = None
    early_clobber: bool = False
    text: str = ""
    line: int = 0  # in the file that it was read from
    source: str = ""  # `file:line` in the kernel's own source, from debug information
    freedom: Freedom | None = None  # by which the compiler may make it cheaper


class Edge(NamedTuple):
    before: int
    after: int
    kind: EdgeKind
    latency: int


class CarriedEdge(NamedTuple):
    """`after`, `distance` iterations later, issues at least `latency` cycles after `before`."""

    before: int
    after: int
    kind: EdgeKind
    latency: int
    distance: int


class Loop(Struct, frozen=True, omit_defaults=True):
    """Marks a region as the whole body of a loop."""

    carried: tuple[CarriedEdge, ...] = ()
    branch: int = 0  # cycles for which the back edge holds the issue port, after the body's last instruction


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where a region came from."""

    file: str = ""
    function: str = ""
    block: str = ""
    loop_depth: int = 0
    loop: str = ""  # for MIR, the header of the loop that the region is part of
    compiler: str = ""
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what a reader of the report should know about how it was modelled


class Region(Struct, frozen=True, omit_defaults=True, dict=True, kw_only=True):
    name: str
    target: str = ""
    machine: str = ""  # the profile that its timing came from
    limits: dict[Limit, int] = {}
    split_files: bool = False  # the limits on VGPRs and AGPRs are only one way to share the vector limit
    queues: dict[str, Queue] = {}  # by unit
    opcodes: dict[str, Timing] = {}
    values: tuple[Value, ...] = ()
    rematerialised: tuple[Rematerialised, ...] = ()
    instructions: tuple[Instruction, ...]
    edges: tuple[Edge, ...] = ()
    orders: dict[str, Order] = {}
    loop: Loop | None = None
    origin: Origin = Origin()
    llvm: LlvmView | None = None
    code: Code | None = None  # for assembly and traces
    launch: Launch | None = None  # of the kernel, for MIR and IR
    builds: Builds | None = None  # for MIR and IR whose compiled code is at hand

    @property
    def size(self) -> int:
        return len(self.instructions)

    @property
    def mode(self) -> Literal["one-pass", "steady-state"]:
        return "one-pass" if self.loop is None else "steady-state"

    @property
    def in_loop(self) -> bool:
        """Whether it is a loop or a part of one, however it is timed."""
        return self.loop is not None or self.origin.loop_depth > 0

    @cached_property
    def timings(self) -> tuple[Timing, ...]:
        """The timing of each instruction."""
        return tuple(each.timing or self.opcodes[each.op] for each in self.instructions)

    @cached_property
    def edges_into(self) -> tuple[list[Edge], ...]:
        """The edges that end at each instruction."""
        found: tuple[list[Edge], ...] = tuple([] for _ in self.instructions)
        for edge in self.edges:
            found[edge.after].append(edge)
        return found

    @cached_property
    def writers(self) -> dict[int, int]:
        """The instruction that writes each value. One that is live on entry has none."""
        return {value: index for index, each in enumerate(self.instructions) for value in each.defs}

    @cached_property
    def readers(self) -> tuple[list[int], ...]:
        """The instructions that read each value."""
        found: tuple[list[int], ...] = tuple([] for _ in self.values)
        for index, instruction in enumerate(self.instructions):
            for value in instruction.uses:
                found[value].append(index)
        return found

    def describe(self, index: int) -> str:
        """An instruction as a message should show it."""
        instruction = self.instructions[index]
        return f"instruction {index} ({instruction.text or instruction.op})"

    def replace(self, **changes: object) -> Self:
        return structs.replace(self, **changes)

    def graph(self) -> "networkx.MultiDiGraph[int]":
        """The DAG. Nodes carry `op`, `text` and `slot`; edges carry `kind` and `latency`."""
        import networkx  # slow to import, and most commands never need it

        graph: networkx.MultiDiGraph[int] = networkx.MultiDiGraph(name=self.name)
        for index, (instruction, timing) in enumerate(zip(self.instructions, self.timings, strict=True)):
            graph.add_node(index, op=instruction.op, text=instruction.text, slot=timing.slot)
        for before, after, kind, latency in self.edges:
            graph.add_edge(before, after, kind=kind, latency=latency)
        return graph
