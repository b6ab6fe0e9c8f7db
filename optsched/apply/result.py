"""What `apply` did."""

from typing import Literal

from msgspec import Struct

from optsched.core.final import Final
from optsched.core.region import Limit, Order
from optsched.final import KernelScore

FORMAT, FOLDER_FORMAT = "optsched-apply/1", "optsched-apply-folder/1"
AS_WRITTEN = "written"  # the baseline of assembly
# How the final assembly compares with the stock compiler's. `worse`: a slower loop, a new spill or a lost wave.
Verdict = Literal["faster", "same", "worse", "unchecked"]
# Whose code is written. `stock`: the compiler's own, which as MIR is in its scheduler's order. `waves`: the stock
# compiler's, when it is told how many waves to aim at. `orders`: that of the orders in `regions`.
MadeFrom = Literal["stock", "waves", "orders"]


class RegionChange(Struct, frozen=True):
    """A region's order before and after, timed and counted before register allocation."""

    name: str
    instructions: int
    mode: str
    limits: dict[Limit, int]
    chosen: str  # whose order was written
    order: Order
    cycles: tuple[int, int]
    registers: tuple[int, int]
    lower_bound: int | None  # on the cycles, if the solver ran
    infeasible: str = ""  # the proof, if no order fits `limits`


class KernelChange(Struct, frozen=True):
    """A kernel's final assembly. The loops of the two are in the same sequence."""

    before: KernelScore
    after: KernelScore


class LoopChange(Struct, frozen=True, kw_only=True):
    """What became of one loop of assembly. Cycles are for an iteration on a whole CU, as each wave sees it."""

    kernel: str
    loop: str  # its label; empty where a whole kernel is left alone
    line: int  # in the input
    is_loop: bool = True  # and not the largest block of a kernel that has none
    instructions: int = 0
    before: Final | None = None
    after: Final | None = None  # None where it is left alone
    reason: str = ""  # why it is
    least_gain: float = 0  # in speed, as a share, with any of the assumed figures moved
    moved: int = 0  # instructions, as are the next two
    renamed: int = 0
    split: int = 0


class Applied(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    verdict: Verdict
    machine: str
    accuracy: str = ""  # the model's measured error, in one line
    baseline: str  # whose orders "before" stands for
    compiler: str = ""
    stock: str = ""  # whose assembly "before" is
    program: str = ""  # its name on the command line
    flags: tuple[str, ...] = ()  # with which it compiled the result
    in_triton: bool = False
    made_from: MadeFrom = "stock"
    finished: bool = False  # MIR or IR was written as final assembly
    regions: tuple[RegionChange, ...] = ()
    kernels: tuple[KernelChange, ...] = ()
    loops: tuple[LoopChange, ...] = ()  # those that the assembly pass looked at
    assembler: str = ""  # that has taken what it wrote
    warnings: tuple[str, ...] = ()  # each way in which the result is worse, or is not known to be sound
    notes: tuple[str, ...] = ()  # why a candidate was dropped, or what the stock code stands for
    interrupted: bool = False

    @property
    def is_of_assembly(self) -> bool:
        return self.baseline == AS_WRITTEN


class AppliedFile(Struct, frozen=True):
    """One file of a folder."""

    input: str
    output: str
    applied: Applied | None = None
    error: str = ""  # why nothing was written


class AppliedFolder(Struct, frozen=True, kw_only=True):
    format: str = FOLDER_FORMAT
    files: tuple[AppliedFile, ...]
    interrupted: bool = False
