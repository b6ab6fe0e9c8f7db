"""What a compiler finally made of a region's kernel, as frozen data."""

from msgspec import Struct

from optsched.core.code import SIMDS
from optsched.core.final import Final


class Compiled(Struct, frozen=True):
    waves: int  # on one SIMD
    registers: int  # the VGPRs and AGPRs that the code uses, with their alignment
    spill_bytes: int  # of scratch memory, for each lane
    spills: int  # grows with what is spilled, to memory or to other registers; comparable between like inputs
    cycles: float | None  # of the loop that holds the region, for one wave alone; None if that loop cannot be told
    final: Final | None = None  # that loop on a whole CU

    @classmethod
    def of(cls, final: Final) -> "Compiled":
        """As much as the loop's own figures tell."""
        return cls(final.waves, final.registers, final.spill_bytes, 0, None, final)

    @property
    def cu_waves(self) -> int:
        """On all the SIMDs of a CU."""
        return self.final.cu_waves if self.final else SIMDS * self.waves
