"""One target in one profile."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec

from optsched.core.region import EdgeKind, RegisterFile
from optsched.machine import files, names
from optsched.machine.latency import edge_latency, plain_latency
from optsched.machine.opcode import Opcode, UnknownOpcodeError, bundled, cost_opcode, lengthened
from optsched.machine.tables import Tables, Via

_INLINE_STATEMENT = re.compile(r"^\s*(?:[\w.$]+:\s*)?([a-z]\w*)\b(?!:)([^;\n]*)", re.MULTILINE)


class Machine:
    """Costs opcodes and edges from checked tables. `load_machine` makes one."""

    def __init__(self, tables: Tables, name: str) -> None:
        self.tables, self.name = tables, name
        self.target, self.profile = tables.target, tables.profile
        self.registers = tables.registers
        self.clocks_per_cycle = tables.clocks_per_cycle
        self.branch = tables.taken_branch
        self._opcodes: dict[tuple[str, int, int | None], Opcode] = {}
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

    def opcode(self, name: str, operands: str = "") -> Opcode:
        """An opcode by LLVM's name or by mnemonic. `operands` may be the instruction's whole text."""
        return self._cost(name, names.operand_suffix(name, operands), names.nop_count(name, operands), None)

    def copy(self, file: RegisterFile, width: int) -> Opcode:
        """A `COPY` of so many registers into a file."""
        return self._cost("COPY", "", 0, 0 if file == "sgpr" else min(width, 16))

    def bundle(self, members: Sequence[Opcode]) -> Opcode:
        """Instructions that issue together, as one."""
        key = tuple(members)
        if key not in self._bundles:
            self._bundles[key] = bundled(key) if key else self.opcode("INLINEASM")
        return self._bundles[key]

    def inline_asm(self, text: str) -> Opcode:
        """Inline assembly, costed as the instructions in its text. MIR's escapes may be left in."""
        text = re.sub(r"\\([0-9A-Fa-f]{2})", lambda escape: chr(int(escape[1], 16)), text)
        return self.bundle([self.opcode(name, operands) for name, operands in _INLINE_STATEMENT.findall(text)])

    def edge_latency(self, before: Opcode, after: Opcode, kind: EdgeKind, via: Via = "vector") -> int:
        """The least distance between two dependent instructions, wait states included."""
        key = (before, after, kind, via)
        if key not in self._latencies:
            self._latencies[key] = edge_latency(self.tables, *key)
        return self._latencies[key]

    def interlock(self, before: Opcode, after: Opcode, via: Via) -> int:
        """How long the hardware holds a reader back by itself, without the wait states that software adds."""
        return plain_latency(self.tables, before, after, "data", via)

    def sustained_hold(self, unit: str, hold: int) -> int:
        """A unit's hold in the long run. Region timing has only the shorter hold of a burst."""
        return hold * self.tables.memory.sharers if unit == "vmem" else hold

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

    def to_dict(self) -> dict[str, Any]:
        return files.without_empty(msgspec.to_builtins(self.tables))

    def to_toml(self) -> str:
        """The whole machine, as a machine file."""
        return files.toml_text(self.to_dict())

    def _cost(self, name: str, suffix: str, extra_slots: int, dwords: int | None) -> Opcode:
        key = (name + suffix, extra_slots, dwords)
        if key not in self._opcodes:
            parts = names.split_name(name + suffix, frozenset(each.lower() for each in self.tables.opcodes))
            believed = files.bundled_tables(self.tables.llvm.view)
            opcode = cost_opcode(self.tables, believed, name, parts, dwords) if parts else None
            if opcode is None:
                problem = f"{self.target} has no opcode" if parts else "unknown opcode"
                raise UnknownOpcodeError(
                    f"{problem} {ascii(name[:80])[1:-1]}; a machine file can give it a class under [opcodes]"
                )
            self._opcodes[key] = lengthened(opcode, extra_slots) if extra_slots else opcode
        return self._opcodes[key]
