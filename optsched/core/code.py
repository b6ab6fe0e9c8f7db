"""The compiled code that a region came from, and how it is launched. docs/formats.md gives each field's meaning."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, structs

from optsched.core.errors import InputError

SIMDS = 4  # in a CU
MAX_IN_FLIGHT = 64  # operations on one of a wave's counters; none is wider
Count = Annotated[int, Meta(ge=0, le=2**60)]


class Launch(Struct, frozen=True, omit_defaults=True):
    """None is for what nothing says."""

    workgroup_waves: int | None = None
    lds_bytes: int | None = None  # for each workgroup, static and dynamic
    waves: int | None = None  # on each SIMD, in place of those that fit

    def __post_init__(self) -> None:
        for what, value, least, most in (
            ("the waves of a workgroup", self.workgroup_waves, 1, 1024),
            ("the bytes of LDS", self.lds_bytes, 0, 2**40),
            ("the waves on a SIMD", self.waves, 1, 64),
        ):
            if value is not None and not least <= value <= most:
                raise InputError(f"{what} must be from {least} to {most}, not {value}")


class Allocation(Struct, frozen=True):
    """What each wave of a kernel is given."""

    vgprs: Count  # that the code names, as are the next two
    agprs: Count
    sgprs: Count
    vector: Count  # as allocated: both files, with their alignment and all that the descriptor reserves
    scalar: Count  # likewise
    scratch: Count  # bytes for each lane


class Counts(NamedTuple):
    """A thread trace's figures for one instruction, over all the waves traced."""

    hits: Count
    clocks: Count  # stalled at it, and issuing it
    idle: Count | None  # before it, with nothing to issue; older traces lack this


class Line(Struct, frozen=True, omit_defaults=True, gc=False):
    line: int
    text: str
    spill: bool = False
    counts: Counts | None = None
    inline: bool = False  # it is the author's inline assembly
    merges: bool = False  # it may run with lanes off, in which its result must keep a value that is read later
    written: Count = 0  # where `line` is that of an expansion of macros, the line of the user's file


class Mark(NamedTuple):
    """A comment by which the compiler shows what the author wanted kept in place."""

    line: int
    name: Literal["sched_barrier", "ASMSTART", "ASMEND"]
    mask: Count = 0  # of a `sched_barrier`: the classes of instruction that may pass it


class CodeBlock(Struct, frozen=True, omit_defaults=True):
    name: str
    lines: Annotated[tuple[Line, ...], Meta(min_length=1)]
    jump: Count | None = None  # the block that its last instruction branches to
    marks: tuple[Mark, ...] = ()
    # In hexadecimal, a bit for each vector register that is dead at its end: 256 VGPRs from bit 0, and then the AGPRs.
    dead: Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,128}\Z")] = "0"


class Way(Struct, frozen=True):
    """One path through the blocks."""

    blocks: Annotated[tuple[Count, ...], Meta(min_length=1)]
    share: Annotated[float, Meta(gt=0, le=1)] = 1.0  # of the iterations


class Code(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A loop or a block as written, with its waits and nops."""

    allocation: Allocation
    launch: Launch = Launch()
    ping_pong: bool = False  # half of each workgroup enters it one barrier behind the other half
    modes: tuple[str, ...] = ()  # that it runs in, which its padding depends on
    machine: str = ""  # as a machine file, unless the region's name for it is enough to load it
    ways: Annotated[tuple[Way, ...], Meta(min_length=1, max_length=64)]  # the region is the first, and the commonest
    left_out: dict[str, int] = {}  # the instructions in each block of the loop that is on no way
    most_registers: Count = 0  # that its descriptor could be changed to allocate; 0 if it cannot be changed
    given_vgprs: Count = 0  # those below its descriptor's first AGPR, if that leaves some to spare
    meets_caller: bool = False  # it holds the first block, or a return, of a function that is called
    blocks: tuple[CodeBlock, ...]
    recovered_from: dict[str, Any] = {}  # the `assembly` key of a file of release 0.1, kept only to be written back

    def __post_init__(self) -> None:
        if any(block >= len(self.blocks) for way in self.ways for block in way.blocks):
            raise ValueError("a way names a block that the code lacks")


class Build(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What one compilation made of the kernel that a region is in."""

    maker: str  # the compiler, or the file that holds its assembly
    ships: bool = False  # it is the very code that users run, and not a compilation of ours that stands for it
    machine: str = ""  # as in `Code`
    allocation: Allocation
    launch: Launch = Launch()
    spills: Count = 0  # registers, those that are kept in other registers too
    code: Code | None = None  # the loop that holds the region; in a kernel with no loop, its largest block
    is_loop: bool = True

    def on(self, launch: Launch, machine: str) -> "Build":
        code = self.code and structs.replace(self.code, launch=launch, machine=machine)
        return structs.replace(self, launch=launch, machine=machine, code=code)


class Builds(Struct, frozen=True, omit_defaults=True):
    """The compilations of a kernel that was read as MIR or IR."""

    stock: Build | None = None
    rows: dict[str, Build] = {}  # by the name of a real compiler's order
    failed: dict[str, str] = {}  # likewise: what the compiler said
    held: dict[int, Build] = {}  # the stock compiler's, when it is told to aim at so many waves

    def changed(self, change: Callable[[Build], Build]) -> "Builds":
        rows = {name: change(each) for name, each in self.rows.items()}
        held = {waves: change(each) for waves, each in self.held.items()}
        return Builds(self.stock and change(self.stock), rows, self.failed, held)
