"""Finds the copies that are still there in the final code, whatever the order and the registers.

LLVM is rid of a copy in three ways. The allocator gives both sides one register. Copy propagation makes its readers
read the source, or the source's writer write the result. Or an earlier copy has already put the value there.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from optsched.core.region import Region
from optsched.formats.mir.syntax import RegisterClass
from optsched.isa import Operand
from optsched.isa.instruction import BOTH_HALVES
from optsched.program.mir.node import Node


def copied_registers(nodes: Iterable[Node]) -> Counter[str]:
    """How often each register is on either side of a copy."""
    copies = (node.instruction for node in nodes if node.written.opcode == "COPY")
    return Counter(operand.register for copy in copies for operand in (*copy.writes, *copy.reads))


class Copies:
    """Answers for one region. `in_block` is `copied_registers` of its block, and `cheap` its recomputable values."""

    def __init__(
        self,
        region: Region,
        nodes: Sequence[Node],
        classes: Mapping[str, RegisterClass],
        in_block: Counter[str],
        cheap: Collection[int],
    ) -> None:
        self._region, self._nodes, self._classes, self._cheap = region, nodes, classes, cheap
        self._copied_elsewhere = {name for name, count in copied_registers(nodes).items() if in_block[name] > count}
        self._read_on_entry: dict[str, int] = {}  # lanes, by register
        written: dict[str, int] = {}
        for node in nodes:
            for each in node.instruction.reads:
                unwritten = each.lanes & ~written.get(each.register, 0)
                self._read_on_entry[each.register] = self._read_on_entry.get(each.register, 0) | unwritten
            for each in node.instruction.writes:
                written[each.register] = written.get(each.register, 0) | each.lanes
        self._copy_count = Counter(
            value for each in region.instructions if each.op == "COPY" for value in (*each.defs, *each.uses)
        )

    def stays(self, index: int) -> bool:
        """False wherever there is doubt: a bound then takes the copy to be free."""
        copy, decoded = self._region.instructions[index], self._nodes[index].instruction
        written, read = ({self._region.values[each].file for each in values} for values in (copy.defs, copy.uses))
        if copy.text.startswith("$m0") or (written - {"sgpr"} and read == {"sgpr"}):
            return True
        if len(copy.defs) != 1 or len(copy.uses) != 1 or not all(map(_is_one_register, _sides(self._nodes[index]))):
            return False
        (result,), (source,), to, of = copy.defs, copy.uses, decoded.writes[0], decoded.reads[0]
        if self._copy_count[source] > 1 or of.register in self._copied_elsewhere:
            return False
        if source in self._cheap and not self._is_read_in_a_tuple(source, of):
            return False
        return self._is_read_in_place(result, to) and (
            self._are_live_together(result, source) or self._are_misaligned(source, to, of)
        )

    def _is_read_in_place(self, result: int, to: Operand) -> bool:
        """Whether some reader cannot be given the source instead. Copy propagation stops at the end of a block."""
        goes_round = self._region.values[result].live_out and self._read_on_entry.get(to.register, 0) & to.lanes
        return (
            bool(self._region.loop and goes_round)
            or self._is_read_in_a_tuple(result, to)
            or any("lane_swap" in self._nodes[reader].instruction.traits for reader in self._region.readers[result])
        )

    def _is_read_in_a_tuple(self, value: int, part: Operand) -> bool:
        readers = (self._nodes[reader] for reader in self._region.readers[value])
        return any(node.written.opcode != "COPY" and _has_tuple(node.instruction.reads, part) for node in readers)

    def _are_live_together(self, result: int, source: int) -> bool:
        """The allocator keeps such values apart, even though they are equal."""
        readers = self._region.readers
        return self._region.values[source].live_out or not set(readers[result]).isdisjoint(readers[source])

    def _are_misaligned(self, source: int, to: Operand, of: Operand) -> bool:
        """Whether one side is an even register and the other an odd one, and the source is written where it is."""
        writer = self._region.writers.get(source)
        is_fixed = writer is None or _has_tuple(self._nodes[writer].instruction.writes, of)
        return is_fixed and {self._parity(to), self._parity(of)} == {0, 1}

    def _parity(self, operand: Operand) -> int | None:
        """That of its register's number, if its tuple must start at an even one."""
        kind = self._classes[operand.register]
        is_aligned = kind.name.endswith("_align2") or (kind.file == "sgpr" and kind.lanes > BOTH_HALVES)
        return (operand.lanes.bit_length() // 2 - 1) % 2 if is_aligned else None


def _sides(copy: Node) -> tuple[Operand, ...]:
    return *copy.instruction.writes[:1], *copy.instruction.reads[:1]


def _is_one_register(operand: Operand) -> bool:
    return operand.is_virtual and operand.width == 1 and operand.lanes.bit_count() == 2


def _has_tuple(operands: Iterable[Operand], part: Operand) -> bool:
    return any(each.width > 1 and each.overlaps(part) and not each.implicit for each in operands)
