"""What a compiler finally made of a region's kernel, as frozen data."""

from msgspec import Struct


class Compiled(Struct, frozen=True):
    waves: int  # on one SIMD
    registers: int  # VGPRs and AGPRs, as allocated
    spill_bytes: int  # of scratch memory, for each lane
    spills: int  # grows with what is spilled, to memory or to other registers; comparable between like inputs
    cycles: float | None  # as written, of the loop that holds the region; None if that loop cannot be told


class Compilations(Struct, frozen=True):
    """By the name of each compiler's row."""

    finished: dict[str, Compiled] = {}
    failed: dict[str, str] = {}  # what the compiler said
