"""Turns a region's virtual registers into values: written once, with parts that are born and die together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from optsched.core.region import Value
from optsched.formats.mir.syntax import RegisterClass
from optsched.isa import Instruction
from optsched.isa.instruction import whole_registers, width_of
from optsched.program.mir.liveness import Lanes


class Values(NamedTuple):
    values: tuple[Value, ...]
    defs: list[list[int]]  # of each instruction
    uses: list[list[int]]


class _Piece(Struct, gc=False):
    register: str
    lanes: int
    writer: int  # -1 where it is live on entry
    readers: list[int]
    live_out: bool = False
    borrowed: int = 0  # halves that another instruction writes, in no fixed order with `writer`


def find_values(
    instructions: Sequence[Instruction], live_in: Lanes, read_later: Lanes, classes: Mapping[str, RegisterClass]
) -> Values:
    """A value has whole registers. Where two instructions fill the halves of one, it is the first one's result."""
    held = {register: [_Piece(register, whole_registers(lanes), -1, [])] for register, lanes in live_in.items()}
    finished: list[_Piece] = []
    for index, instruction in enumerate(instructions):
        for operand in instruction.reads:
            for piece in _covering(held.get(operand.register, []), whole_registers(operand.lanes)):
                if piece.readers[-1:] != [index] and operand.lanes & piece.lanes & ~piece.borrowed:
                    piece.readers.append(index)
        for operand in instruction.writes:
            if not operand.is_virtual:
                continue
            pieces = held.setdefault(operand.register, [])
            lanes, replaced = whole_registers(operand.lanes), whole_registers(operand.replaced)
            lost = _covering(pieces, replaced)
            if lost and lanes & ~operand.replaced:
                continue  # it writes half of a register that is already counted
            # A tied early-clobber result stays in its source's registers: as a new value it would count twice.
            if operand.early_clobber and lanes == sum(each.lanes for each in lost if each.readers[-1:] == [index]):
                continue
            finished += lost
            pieces[:] = [
                *(each for each in pieces if not each.lanes & replaced),
                _Piece(operand.register, lanes, index, [], borrowed=lanes & ~operand.lanes),
            ]
    for register, pieces in held.items():
        for piece in _covering(pieces, whole_registers(read_later.get(register, 0))):
            piece.live_out = True
        finished += pieces
    return _numbered(finished, len(instructions), classes)


def _covering(pieces: list[_Piece], lanes: int) -> list[_Piece]:
    """The pieces within `lanes`, after splitting those that straddle its edge."""
    inside = [piece for piece in pieces if piece.lanes & lanes]
    for piece in inside:
        if outside := piece.lanes & ~lanes:
            pieces.append(_Piece(piece.register, outside, piece.writer, list(piece.readers), borrowed=piece.borrowed))
            piece.lanes &= lanes
    return inside


def _numbered(pieces: list[_Piece], count: int, classes: Mapping[str, RegisterClass]) -> Values:
    widths: dict[tuple[int, str, tuple[int, ...], bool], int] = {}
    for piece in pieces:
        key = (piece.writer, piece.register, tuple(piece.readers), piece.live_out)
        widths[key] = widths.get(key, 0) + width_of(piece.lanes)
    defs: list[list[int]] = [[] for _ in range(count)]
    uses: list[list[int]] = [[] for _ in range(count)]
    values: list[Value] = []
    for (writer, register, readers, live_out), width in sorted(widths.items()):
        if writer >= 0:
            defs[writer].append(len(values))
        for reader in readers:
            uses[reader].append(len(values))
        values.append(Value(register, classes[register].file, width, live_out))
    return Values(tuple(values), defs, uses)
