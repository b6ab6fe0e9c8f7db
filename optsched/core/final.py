"""A compiled loop on a whole CU, as frozen data. docs/final.md gives the meaning of each field."""

from msgspec import Struct

from optsched.core.code import SIMDS


class Final(Struct, frozen=True, kw_only=True):
    """Cycles are for one iteration as each wave sees it. They are None for a kernel that cannot launch."""

    waves: int  # on the busiest SIMD
    registers: int  # the VGPRs and AGPRs that the code uses, with their alignment
    spill_bytes: int  # of scratch memory for each lane
    copies: int  # instructions in an iteration
    cycles: float | None = None
    bound: float | None = None  # no reordering is faster at this occupancy, however fast memory answers
    best: float | None = None  # of the best reordering found, which may be the order as written
    mfma_use: float | None = None
    limit: str = ""  # the floor that it is close to, or else the stall that costs it most
    spent: dict[str, float] = {}  # by cause; they add up to `cycles`
    floors: dict[str, float] = {}  # by resource, largest first; those above `bound` rest on the assumptions
    cu_waves: int = 0  # on all four SIMDs
    workgroup_waves: int = 0
    lds_bytes: int | None = None  # None where the input does not say
    occupancy_limit: str = ""  # what allows no more waves
    cannot_launch: str = ""  # why, if it cannot
    ping_pong: bool = False
    path: tuple[str, ...] = ()  # the blocks that are timed
    left_out: dict[str, int] = {}  # the loop's other blocks, with their instructions
    assumptions: tuple[str, ...] = ()
    accuracy: str = ""  # the model's measured error, in one line

    @property
    def throughput(self) -> float:
        """Iterations of a wave in each cycle, on the average SIMD."""
        return self.cu_waves / SIMDS / self.cycles if self.cycles else 0.0

    @property
    def most_to_win(self) -> float:
        """The share of the cycles that no reordering can save more than, on the assumed figures."""
        return max(0.0, 1 - max(self.floors.values(), default=0) / self.cycles) if self.cycles else 0.0
