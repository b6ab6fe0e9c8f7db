"""Builds a region from straight-line code over named variables."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.pressure import peak_pressure
from optsched.core.region import MAX_INSTRUCTIONS, CarriedEdge, Edge, Instruction, Loop, Region, RegisterFile, Value
from optsched.machine import Machine, Opcode, Via


class Variable(NamedTuple):
    name: str
    width: int = 1
    file: RegisterFile = "vgpr"


class Builder:
    """A variable that is read before it is written lives on entry and on exit, and a loop carries it round."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._opcodes: list[Opcode] = []
        self._instructions: list[Instruction] = []
        self._values: list[Value] = []
        self._edges: dict[Edge, None] = {}
        self._current: dict[Variable, tuple[int, int | None]] = {}  # its value, and the instruction that wrote it
        self._entry_reads: list[tuple[Variable, int, Via]] = []
        self._last_barrier: int | None = None
        self._accesses: list[int] = []  # of memory, since that barrier

    def emit(
        self,
        op: str,
        defs: Sequence[Variable] = (),
        uses: Sequence[Variable] = (),
        accumulator: Sequence[Variable] = (),
    ) -> None:
        index, opcode = len(self._opcodes), self.machine.opcode(op)
        if index == MAX_INSTRUCTIONS:
            raise InputError(f"the region would be over the limit of {MAX_INSTRUCTIONS} instructions")
        self._opcodes.append(opcode)
        read = [
            self._read(each, index, "scalar" if each.file == "sgpr" else "vector" if place else "first")
            for place, each in enumerate(uses)
        ] + [self._read(each, index, "accumulator") for each in accumulator]
        written = tuple(self._new_value(each, index) for each in defs)
        results, sources = (", ".join(f"%{each.name}" for each in group) for group in (defs, [*uses, *accumulator]))
        text = f"{results} = {op} {sources}" if defs else f"{op} {sources}".strip()
        self._instructions.append(Instruction(op, written, tuple(dict.fromkeys(read)), text=text))
        if opcode.space:
            self._order_after([self._last_barrier], index)
            self._accesses.append(index)

    def barrier(self, op: str) -> None:
        """An instruction that no memory access crosses."""
        index = len(self._opcodes)
        self.emit(op)
        self._order_after([self._last_barrier, *self._accesses], index)
        self._last_barrier, self._accesses = index, []

    def region(self, name: str, loop: bool) -> Region:
        """The code so far, limited to the registers that keep the occupancy of its source order."""
        carried: dict[CarriedEdge, None] = {}
        values = list(self._values)
        for variable, reader, via in self._entry_reads:
            value, writer = self._current[variable]
            values[value] = structs.replace(values[value], live_out=True)
            if writer is not None:
                latency = self.machine.edge_latency(self._opcodes[writer], self._opcodes[reader], "data", via)
                carried[CarriedEdge(writer, reader, "data", latency, 1)] = None
        region = Region(
            name=name,
            target=self.machine.target,
            machine=self.machine.name,
            opcodes={each.op: opcode.timing for each, opcode in zip(self._instructions, self._opcodes, strict=True)},
            values=tuple(values),
            instructions=tuple(self._instructions),
            edges=tuple(self._edges),
            loop=Loop(tuple(carried), self.machine.branch) if loop else None,
        )
        needed, registers = peak_pressure(region, range(region.size))["vector"], self.machine.registers
        fitting = [limit for limit in registers.steps().values() if limit >= needed]
        return self.machine.with_queues(region.replace(limits={"vector": min(fitting, default=needed)}))

    def _read(self, variable: Variable, reader: int, via: Via) -> int:
        if variable not in self._current:
            self._new_value(variable, None)
        value, writer = self._current[variable]
        if writer is None:
            self._entry_reads.append((variable, reader, via))
        else:
            latency = self.machine.edge_latency(self._opcodes[writer], self._opcodes[reader], "data", via)
            self._edges[Edge(writer, reader, "data", latency)] = None
        return value

    def _new_value(self, variable: Variable, writer: int | None) -> int:
        self._current[variable] = len(self._values), writer
        self._values.append(Value(f"%{variable.name}", variable.file, variable.width))
        return len(self._values) - 1

    def _order_after(self, earlier: Sequence[int | None], after: int) -> None:
        for before in earlier:
            if before is not None:
                latency = self.machine.edge_latency(self._opcodes[before], self._opcodes[after], "order", "memory")
                self._edges[Edge(before, after, "order", latency)] = None
