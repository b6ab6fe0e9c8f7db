"""What the rest of a function allows a rewrite of one of its loops: the marks, the dead registers, the room to grow."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from msgspec import structs

from optsched.core.code import SIMDS, Code, CodeBlock
from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.machine.occupancy import MAX_WORKGROUP_THREADS
from optsched.program.assembly.flow import Flow
from optsched.program.assembly.liveness import Liveness


class Surroundings:
    def __init__(self, function: Function, machine: Machine, path: str) -> None:
        self._function, self._machine = function, machine
        self.flow = Flow(function, path)
        self._starts = [block.statements[0].line for block in self.flow.blocks]
        self._mark_lines = [mark.line for mark in function.marks]
        self._inline = [mark for mark in function.marks if mark.name != "sched_barrier"]

    def added_to(self, code: Code) -> Code:
        blocks = tuple(map(self._completed, code.blocks))
        meets_caller = not self._ends_of_call.isdisjoint(map(self.number_of, blocks))
        facts = self._function.facts
        if self._most_registers and facts["accum_offset"] > -(-code.allocation.vgprs // 4) * 4:
            code = structs.replace(code, given_vgprs=min(facts["accum_offset"], facts["next_free_vgpr"]))
        return structs.replace(code, blocks=blocks, most_registers=self._most_registers, meets_caller=meets_caller)

    def number_of(self, block: CodeBlock) -> int:
        """Its place in `flow.blocks`."""
        return bisect_left(self._starts, block.lines[0].line)

    @property
    def is_held_by_its_counts(self) -> bool:
        """Whether it is only the way in which its registers are counted that keeps it from taking more."""
        return self._function.has_fixed_counts and self._liveness is not None and not self._liveness.has_opaque

    @cached_property
    def _ends_of_call(self) -> set[int]:
        """The blocks where a caller hands over, and takes over again. A kernel has none."""
        function, blocks = self._function, self.flow.blocks
        returns = {number for number, each in enumerate(blocks) if each.statements[-1].mnemonic.startswith("s_setpc")}
        return {0, *returns} if returns and function.whole and not function.facts else set()

    @cached_property
    def _liveness(self) -> Liveness | None:
        """Registers are renamed only on targets whose code can be rewritten."""
        isa = self._machine.isa
        return Liveness(self._function, self.flow, isa) if isa.padding_is_complete else None

    @cached_property
    def _most_registers(self) -> int:
        """The largest workgroup that the kernel allows must still fit."""
        facts, registers = self._function.facts, self._machine.registers
        if not self._liveness or self._liveness.has_opaque or not facts.keys() >= {"next_free_vgpr", "accum_offset"}:
            return 0
        if self._function.has_fixed_counts:
            return 0
        threads = facts.get("max_flat_workgroup_size") or MAX_WORKGROUP_THREADS
        return registers.vector_limit(min(-(-threads // (registers.lanes * SIMDS)), registers.max_waves))

    def _completed(self, block: CodeBlock) -> CodeBlock:
        number, liveness = self.number_of(block), self._liveness
        previous = self.flow.blocks[number - 1].statements[-1].line if number else 0
        first, last = (bisect_right(self._mark_lines, each) for each in (previous, block.lines[-1].line))
        merging = liveness.merging_lines(number) if liveness else set()
        lines = (
            structs.replace(each, inline=self._is_inline(each.line), merges=each.line in merging)
            for each in block.lines
        )
        dead = liveness.dead_after(number) if liveness else 0
        return structs.replace(
            block, lines=tuple(lines), marks=tuple(self._function.marks[first:last]), dead=f"{dead:x}"
        )

    def _is_inline(self, line: int) -> bool:
        before = bisect_left(self._inline, line, key=lambda mark: mark.line)
        return before > 0 and self._inline[before - 1].name == "ASMSTART"
