"""Assembly timed as written, on one wave, as frozen data."""

from msgspec import Struct

from optsched.core.region import Queue


class InstructionTiming(Struct, frozen=True, omit_defaults=True):
    """Cycles for each time that an instruction runs, from the end of the one before it to its own end."""

    line: int
    text: str
    predicted: float
    stall: str = ""  # what most of its time beyond its own issue went on
    measured: float | None = None
    predicted_with_waits: float | None = None
    on_cu: float | None = None  # `predicted` and `stall` with all the CU's waves
    stall_on_cu: str = ""


class TraceComparison(Struct, frozen=True):
    """A thread trace beside the model, in cycles for each iteration."""

    iterations: int
    measured: float
    predicted: float
    predicted_with_waits: float  # given the measured time at barriers, and at global memory's waits and instructions
    given: float  # that measured time
    counts_idle: bool  # older traces leave out the cycles in which a wave has nothing to issue; so then does the model
    predicted_on_cu: float | None = None


class Usage(Struct, frozen=True):
    """What a kernel takes of a SIMD."""

    vgprs: int
    agprs: int
    sgprs: int
    scratch: int  # bytes for each lane
    occupancy: int  # the most waves that fit


class AssemblyTiming(Struct, frozen=True, kw_only=True):
    """The `assembly` key of a result. Cycles are for one iteration of a loop, or for one pass."""

    cycles: float
    reordered: float | None = None  # from `gap`: the best order found, with the waits and nops that it needs
    bound: float | None = None  # from `gap`: no order in these registers takes less
    clocks_per_cycle: int
    instructions: int  # waits, nops and branches included
    spent: dict[str, float]  # by cause; they add up to `cycles`
    floors: dict[str, float]  # what each resource needs in any order
    copies: int  # issue cycles, as is the next
    spills: int
    throughput_bound: int  # a SIMD finishes an iteration no more often than this, however many waves share it
    throughput_resource: str
    waves: int  # on one SIMD: as the user says, or else the most that fit
    usage: Usage
    queues: dict[str, Queue]  # by unit
    assumptions: tuple[str, ...]
    trace: TraceComparison | None = None
    listing: tuple[InstructionTiming, ...] = ()
