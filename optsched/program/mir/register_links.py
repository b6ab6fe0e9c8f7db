"""Data, anti and output dependences, found from the bottom up so that they come in LLVM's order."""

from collections.abc import Iterable, Sequence

from optsched.formats.mir.registers import Footprint, Touch, physical_units
from optsched.formats.mir.syntax import Operand
from optsched.program.mir.node import Link, Node

# A counter's instructions each read it and write it `dead`, which links all pairs. Far ones are implied by near ones.
MAX_DEAD_WRITES_FOR_CHAINS = 40
_FLAGS = ("$scc", "$vcc", "$exec", "$m0")


class RegisterLinker:
    """Holds the reads and writes below the current instruction that nothing has covered yet."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._changing = {
            unit
            for node in nodes
            for operand, lanes, _ in node.footprint.writes
            if not lanes
            for unit in physical_units(operand.register)
        }
        self._reads: dict[str, list[tuple[int, Operand, int]]] = {}  # by virtual register or physical unit
        self._writes: dict[str, list[tuple[int, Operand, int]]] = {}

    def close_with(self, index: int, closing: Footprint, live_out: Iterable[str]) -> None:
        """Let the exit node read the closing instruction's sources, and the physical registers live after it."""
        for operand, lanes, _ in closing.reads:
            # A register that is no part of the opcode, such as a call's argument, gives only an artificial link.
            reader = operand if lanes or operand.register in _FLAGS else Operand(operand.register)
            for key in (operand.register,) if lanes else physical_units(operand.register):
                self._reads.setdefault(key, []).append((index, reader, lanes))
        for register in live_out:
            for unit in physical_units(register):
                self._reads.setdefault(unit, [(index, Operand(register), 0)])

    def links_from(self, index: int, touched: Footprint) -> list[Link]:
        """The links that leave an instruction. Call it for each, from the last to the first."""
        links: list[Link] = []
        for touch in touched.writes:
            (self._write_virtual if touch.lanes else self._write_physical)(index, touch, links)
        for operand, lanes, _ in touched.reads:
            for key in (operand.register,) if lanes else self._units(operand):
                writes = self._writes.get(key, ())
                if not lanes and writes and writes[-1][0] == index and len(writes) > MAX_DEAD_WRITES_FOR_CHAINS:
                    writes = self._prune_chain(key)
                for after, later, written in writes:
                    if after != index and (written & lanes or not lanes):
                        links.append(Link(index, after, "anti", operand, later))
                self._reads.setdefault(key, []).append((index, operand, lanes))
        return links

    def _prune_chain(self, unit: str) -> list[tuple[int, Operand, int]]:
        """The instruction that reads and writes the unit goes before all later writers, so it can stand for them."""
        writes = self._writes[unit]
        self._writes[unit] = writes[-1:]
        return writes

    def _units(self, operand: Operand) -> list[str]:
        return [unit for unit in physical_units(operand.register) if unit in self._changing]

    def _write_virtual(self, index: int, touch: Touch, links: list[Link]) -> None:
        operand, lanes, replaced = touch
        name = operand.register
        if reads := self._reads.get(name):
            links += [Link(index, after, "data", operand, later) for after, later, read in reads if read & lanes]
            self._reads[name] = [(after, later, read & ~replaced) for after, later, read in reads if read & ~replaced]
        writes, remainders, uncovered = self._writes.setdefault(name, []), [], lanes
        for place, (after, later, written) in enumerate(writes):
            uncovered &= ~written
            if written & lanes and after != index:
                links.append(Link(index, after, "output", operand, later))
                writes[place] = (index, operand, written & lanes)
                if written & ~lanes:
                    remainders.append((after, later, written & ~lanes))
        writes += remainders
        if uncovered:
            writes.append((index, operand, uncovered))

    def _write_physical(self, index: int, touch: Touch, links: list[Link]) -> None:
        """Two dead writes, such as the `$scc` of two additions, need no order."""
        operand = touch.operand
        units = physical_units(operand.register)
        for unit in units:
            writes = self._writes.get(unit, [])
            # Only the first entry can be a live write, which cleared the rest.
            for after, later, _ in writes[:1] if operand.dead else writes:
                if after != index and not (operand.dead and later.dead):
                    links.append(Link(index, after, "output", operand, later))
        for unit in units:
            for after, later, _ in self._reads.pop(unit, ()):
                links.append(Link(index, after, "physical" if later.register else "artificial", operand, later))
            if not operand.dead:
                self._writes[unit] = []
            self._writes.setdefault(unit, []).append((index, operand, 0))
