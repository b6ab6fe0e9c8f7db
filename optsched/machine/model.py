"""One target in one profile."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec

from optsched.core.queues import behind_queues
from optsched.core.region import EdgeKind, Queue, Region
from optsched.isa import Instruction, Isa, UnknownOpcodeError, Via, load_isa
from optsched.isa.decode import by_name
from optsched.machine import classes, files
from optsched.machine.latency import edge_latency, plain_latency, wait_states
from optsched.machine.opcode import Opcode, bundled, chosen_class, cost_opcode
from optsched.machine.tables import Cu, Tables


class Machine:
    """Costs opcodes and edges from checked tables. `load_machine` makes one."""

    def __init__(self, tables: Tables, name: str) -> None:
        self.tables, self.name = tables, name
        self.target, self.profile = tables.target, tables.profile
        self.registers = tables.registers
        self.clocks_per_cycle = tables.clocks_per_cycle
        self.branch = tables.taken_branch
        self._opcodes: dict[tuple[str, frozenset[str], int, int | None], Opcode] = {}
        self._latencies: dict[tuple[Opcode, Opcode, EdgeKind, Via], int] = {}
        self._bundles: dict[tuple[Opcode, ...], Opcode] = {}

    def __repr__(self) -> str:
        return f"<Machine {self.name}>"

    @cached_property
    def llvm(self) -> "Machine":
        """The tables that LLVM decides with. Settings never change them."""
        tables = files.bundled_tables(self.tables.llvm.view)
        # LLVM has no opinion on an opcode that a user has added, so it takes the user's.
        return Machine(files.with_opcodes_of(tables, self.tables), self.tables.llvm.view)

    @cached_property
    def isa(self) -> Isa:
        """The instruction set, with the opcodes that the machine file adds."""
        isa, like = load_isa(files.isa_target(self.target, self.tables.llvm.view)), classes.catalogue().like
        added = {
            name.lower(): like.get(chosen_class(self.tables, chosen) or classes.class_by_name(name.lower()), "")
            for name, chosen in self.tables.opcodes.items()
        }
        return msgspec.structs.replace(isa, added=added) if added else isa

    def cost(self, instruction: Instruction) -> Opcode:
        """A bundle, and inline assembly, cost what their members do, one after another."""
        if instruction.members:
            members = tuple(map(self.cost, instruction.members))
            if members not in self._bundles:
                self._bundles[members] = bundled(members, self.queues)
            return self._bundles[members]
        dwords = None
        if instruction.name == "COPY" and instruction.writes:
            dwords = 0 if instruction.writes[0].file == "sgpr" else min(instruction.writes[0].width, 16)
        key = (instruction.name, instruction.traits, instruction.slots, dwords)
        if key not in self._opcodes:
            opcode = cost_opcode(self.tables, files.bundled_tables(self.tables.llvm.view), instruction, dwords)
            if opcode is None:
                raise UnknownOpcodeError.named(instruction.name, f"{self.target} has no opcode")
            self._opcodes[key] = opcode
        opcode = self._opcodes[key]
        # A marker can hold no value, so one that names registers takes a slot.
        holds_value = opcode.is_marker and any(each.is_virtual for each in (*instruction.writes, *instruction.reads))
        return self.opcode("KILL") if holds_value else opcode

    def opcode(self, name: str) -> Opcode:
        """An opcode by LLVM's name or by mnemonic, with its usual operands."""
        return self.cost(by_name(name, self.isa))

    def edge_latency(self, before: Opcode, after: Opcode, kind: EdgeKind, via: Via = "vector") -> int:
        """The least distance between two dependent instructions, wait states included."""
        key = (before, after, kind, via)
        if key not in self._latencies:
            self._latencies[key] = edge_latency(self.tables, *key)
        return self._latencies[key]

    def interlock(self, before: Opcode, after: Opcode, via: Via) -> int:
        """How long the hardware holds a reader back by itself, without the wait states that software adds."""
        return plain_latency(self.tables, before, after, "data", via)

    def wait_states(self, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
        """The instructions, or slots of `s_nop`, that must lie between the two."""
        return wait_states(self.tables, before, after, kind, via)

    @property
    def queues(self) -> dict[str, Queue]:
        """By unit. Its opcodes list these units' holds among the others; `with_queues` moves them for a region."""
        return self._queues(in_loop=True)

    def with_queues(self, region: Region) -> Region:
        """A region that is timed by this machine's opcodes, with the queues that its code meets."""
        return behind_queues(region, self._queues(in_loop=region.in_loop))

    def _queues(self, *, in_loop: bool) -> dict[str, Queue]:
        lds, memory = self.tables.lds, self.tables.memory
        queues = {"lds": Queue(lds.queue), "vmem": Queue(memory.queue, memory.sharers_for(in_loop=in_loop))}
        return {unit: queue for unit, queue in queues.items() if queue.depth}

    def with_settings(self, settings: Sequence[str]) -> "Machine":
        """This machine with numbers changed, each given as `lds.latency=20`."""
        if not settings:
            return self
        changed = files.apply_settings(self.to_dict(), settings)
        return Machine(changed, " ".join([self.name, *("".join(each.split()) for each in settings)]))

    def assumptions(self) -> list[str]:
        """The figures that depend on the kernel and its data, each with the setting that changes it."""
        conflicts = self.tables.lds.bank_conflicts
        found = [f"global memory answers in {self.tables.memory.latency} cycles (memory.latency)"]
        if any("lds" in cost.units for cost in self.tables.classes.values()):
            which = "no bank conflicts" if conflicts == 1 else f"{conflicts}-way bank conflicts"
            found.append(f"LDS has {which} (lds.bank_conflicts) and serves four SIMDs")
        return [*found, "the wave has its SIMD to itself and waits for no other at a barrier"]

    @property
    def lacks_matrix_timing(self) -> bool:
        """Whether it takes each matrix instruction for a plain one, which holds no unit."""
        return {cost.hold for cost in self.tables.matrix.values()} == {0}

    @property
    def accuracy(self) -> str:
        """How far its predictions for compiled loops have been from hardware, in one line."""
        if error := self.tables.cu.measured_error:
            return f"The model's measured error is {error}."
        origin = f"{self.target}/{self.profile}"
        if self.tables.cu == Cu() and files.is_bundled(origin) and files.bundled_tables(origin).cu != Cu():
            remedy = f"`optsched machine {origin}` prints one"
            return f"The machine has no [cu] table, so memory has no limit and the error is not known; {remedy}."
        unknown = f"Nothing was measured for {origin}, so the model's error is not known."
        if self.lacks_matrix_timing:
            return f"{unknown} A matrix instruction holds no unit in it, so loops full of them come out too fast."
        return unknown

    def to_dict(self) -> dict[str, Any]:
        return files.without_empty(msgspec.to_builtins(self.tables))

    def to_toml(self) -> str:
        """The whole machine, as a machine file."""
        return files.toml_text(self.to_dict())
