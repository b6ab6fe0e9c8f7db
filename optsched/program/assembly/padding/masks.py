"""Sets of registers as bits, since the padding of each order tests thousands of pairs for overlap."""

from collections.abc import Iterable

from optsched.isa import Operand


class Masks:
    """Gives each 32-bit register a bit. Waits and wait states do not tell its halves apart."""

    def __init__(self) -> None:
        self._bits: dict[str, int] = {}

    def of(self, operands: Iterable[Operand]) -> int:
        mask = 0
        for unit in (unit for operand in operands for unit in operand.units):
            mask |= self._bits.setdefault(unit, 1 << len(self._bits))
        return mask
