"""What a compiler finally made of a region's kernel, as frozen data."""

from msgspec import Struct

from optsched.core.final import Final


class Compiled(Struct, frozen=True):
    waves: int  # on one SIMD
    registers: int  # VGPRs and AGPRs, as allocated
    spill_bytes: int  # of scratch memory, for each lane
    spills: int  # grows with what is spilled, to memory or to other registers; comparable between like inputs
    cycles: float | None  # of the loop that holds the region, for one wave alone; None if that loop cannot be told
    loop: Final | None = None  # that loop on a whole CU


class Compilations(Struct, frozen=True):
    """By the name of each compiler's row."""

    finished: dict[str, Compiled] = {}
    failed: dict[str, str] = {}  # what the compiler said
