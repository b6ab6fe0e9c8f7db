"""A compiled loop on a whole CU, as frozen data. docs/final.md gives the meaning of each field."""

from typing import Literal

from msgspec import Struct

from optsched.core.code import SIMDS

Doubt = Literal["noise", "model error"]
NOISE = 0.01  # of the cycles; one more cycle at some place in a loop can move the simulator's result so far
MOST_WAVES_MEASURED = 2  # on a SIMD, in any trace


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
    too_many_waves: str = ""  # why the waves that the user asked for do not fit, if they do not
    unused_limit: int | None = None  # the registers that these waves allow, if the code spills to stay under fewer
    cannot_launch: str = ""  # why, if it cannot
    ping_pong: bool = False
    path: tuple[str, ...] = ()  # the blocks that are timed
    left_out: dict[str, int] = {}  # the loop's other blocks, with their instructions
    assumptions: tuple[str, ...] = ()
    accuracy: str = ""  # the model's measured error, in one line
    error: float | None = None  # its mean, as a share of the cycles; None where nothing was measured
    untimed_matrix: bool = False  # it has matrix instructions, and the machine has no timing for them
    searched: bool = False  # whether a better order was looked for
    maker: str = ""  # for MIR and IR: the compiler that made this code, or the file that holds it
    ships: bool = True  # it is the code that users run, and not a compilation of ours that stands for it

    @property
    def throughput(self) -> float:
        """Iterations of a wave in each cycle, on the average SIMD."""
        return self.cu_waves / SIMDS / self.cycles if self.cycles else 0.0

    @property
    def won(self) -> float:
        """The share of the cycles that the best reordering found saves."""
        return 1 - self.best / self.cycles if self.best and self.cycles else 0.0

    @property
    def hangs_on_turns(self) -> bool:
        """Whether the rule for which wave goes first sets these cycles, with more waves than it was measured at.

        That is so where the waves wait long for each other, although no resource is full.
        """
        waits_long = 3 * self.spent.get("other waves", 0) > (self.cycles or 0)
        return self.waves > MOST_WAVES_MEASURED and waits_long and self.most_to_win > max(NOISE, self.error or 0)

    @property
    def most_to_win(self) -> float:
        """The share of the cycles that no reordering can save more than, on the assumed figures."""
        # Where a loop's paths have different largest floors, `bound` is above the mean of each.
        least = max([self.bound or 0, *self.floors.values()])
        return max(0.0, 1 - least / self.cycles) if self.cycles else 0.0


def slowdown(before: Final, after: Final) -> float | None:
    """How much longer a CU takes for the same iterations, as a share. None if either does not run."""
    return round(before.throughput / after.throughput - 1, 9) if before.throughput and after.throughput else None


def doubt(change: float, final: Final) -> Doubt | None:
    """What a change in the cycles is too small to stand out from. No change at all is beyond doubt."""
    if not change or abs(change) > max(NOISE, final.error or 0):
        return None
    return "noise" if abs(change) <= NOISE else "model error"
