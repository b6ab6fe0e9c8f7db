"""What `apply` did."""

from typing import Literal

from msgspec import Struct

from optsched.core.region import Limit, Order
from optsched.final import KernelScore

FORMAT = "optsched-apply/1"
# How the final assembly compares with the stock compiler's. `worse`: a slower loop, a new spill or a lost wave.
Verdict = Literal["faster", "same", "worse", "unchecked"]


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
    regions: tuple[RegionChange, ...]
    kernels: tuple[KernelChange, ...] = ()
    warnings: tuple[str, ...] = ()  # each way in which the result is worse, or is not known to be sound
    interrupted: bool = False
