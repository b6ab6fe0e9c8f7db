"""Which lanes of which virtual registers are live where, over a whole function."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.mir.syntax import Block, Function
from optsched.isa import Instruction
from optsched.program.loops import predecessors
from optsched.program.mir.flow import Stretch, successors
from optsched.program.mir.node import Nodes

Lanes = dict[str, int]

MAX_LIVE_REGISTERS = 4_000_000  # summed over a function's blocks and regions


class Summary(NamedTuple):
    """What a block does to the registers."""

    exposed: Lanes  # read before they are written
    replaced: Lanes
    written: Lanes  # and not discarded again


class Liveness:
    """A lane is live where some path has written it and some path goes on to read it."""

    def __init__(self, function: Function, nodes: Nodes, path: str) -> None:
        self._function, self._nodes, self._path, self._recorded = function, nodes, path, 0
        self._blocks = {block.number: block for block in function.blocks}
        self._summaries = {block.number: self._summary(block) for block in function.blocks}
        self._needed_in: dict[int, Lanes] = {number: {} for number in self._blocks}
        self._needed_out: dict[int, Lanes] = {number: {} for number in self._blocks}
        self._written_in: dict[int, Lanes] = {number: {} for number in self._blocks}
        self._spread_reads()
        self._spread_writes()

    def around(self, block: Block, stretches: Collection[Stretch]) -> list[tuple[Lanes, Lanes]]:
        """For each stretch of a block, the lanes live on entry, and those that are read after it."""
        firsts = {stretch.nodes[0].written.line for stretch in stretches}
        lasts = {stretch.nodes[-1].written.line for stretch in stretches}
        needed, entries, exits = dict(self._needed_out[block.number]), {}, []
        for node in reversed(self._nodes[block.number]):
            if node.written.line in lasts:
                self._record(len(needed))
                exits.append(dict(needed))
            _step_back(needed, node.instruction)
            if node.written.line in firsts:
                entries[node.written.line] = dict(needed)
        written, live = dict(self._written_in[block.number]), []
        for node in self._nodes[block.number]:
            if node.written.line in firsts:
                live.append(_common(entries[node.written.line], written))
            _step_forward(written, node.instruction)
        return list(zip(live, reversed(exits), strict=True))

    def _record(self, registers: int) -> None:
        self._recorded += registers
        if self._recorded > MAX_LIVE_REGISTERS:
            cause = f"the registers live in its blocks and regions add up to over the limit of {MAX_LIVE_REGISTERS:,}"
            raise InputError(cause, self._path, self._function.line)

    def _summary(self, block: Block) -> Summary:
        summary = Summary({}, {}, {})
        for node in reversed(self._nodes[block.number]):
            _step_back(summary.exposed, node.instruction)
        for node in self._nodes[block.number]:
            _step_forward(summary.written, node.instruction)
            for each in node.instruction.writes:
                summary.replaced[each.register] = summary.replaced.get(each.register, 0) | each.replaced
        return summary

    def _spread_reads(self) -> None:
        before = predecessors(successors(self._function.blocks))
        pending = deque(_listed({number: each.exposed for number, each in self._summaries.items()}))
        for number, register, lanes in _listed(self._unread_results() if self._function.pasted else {}):
            self._needed_out[number][register] = lanes
        while pending:
            number, register, lanes = pending.popleft()
            if lanes := _add(self._needed_in[number], register, lanes):
                self._record(1)
                for earlier in before[number]:
                    added = _add(self._needed_out[earlier], register, lanes)
                    if through := added & ~self._summaries[earlier].replaced.get(register, 0):
                        pending.append((earlier, register, through))

    def _spread_writes(self) -> None:
        pending: deque[tuple[int, str, int]] = deque()
        ever_written = {register for summary in self._summaries.values() for register in summary.replaced}
        for block in self._function.blocks:
            for register, lanes in self._needed_in[block.number].items():
                # What a fragment or a test never writes is taken to come from outside.
                if self._function.pasted or register not in ever_written:
                    self._written_in[block.number][register] = lanes
            leaving = _common(self._summaries[block.number].written, self._needed_out[block.number])
            pending += _listed(dict.fromkeys(block.successors, leaving))
        while pending:
            number, register, lanes = pending.popleft()
            if number in self._blocks and (lanes := lanes & self._needed_in[number].get(register, 0)):
                added = _add(self._written_in[number], register, lanes)
                if through := added & ~self._summaries[number].replaced.get(register, 0):
                    pending += [(later, register, through) for later in self._blocks[number].successors]

    def _unread_results(self) -> dict[int, Lanes]:
        """What a pasted block writes, does not mark `dead`, and leaves for code that was not pasted."""
        read_elsewhere = {register for summary in self._summaries.values() for register in summary.exposed}
        found: dict[int, Lanes] = {}
        for block in self._function.blocks:
            unread: Lanes = {}
            for node in self._nodes[block.number]:
                for each in node.instruction.reads:
                    _remove(unread, each.register, each.lanes)
                for each in node.instruction.writes:
                    _remove(unread, each.register, each.replaced)
                    _add(unread, each.register, each.lanes if each.is_virtual and not each.dead else 0)
            leaves = not block.successors or any(each not in self._blocks for each in block.successors)
            found[block.number] = {
                name: lanes for name, lanes in unread.items() if leaves or name not in read_elsewhere
            }
        return found


def _step_back(needed: Lanes, instruction: Instruction) -> None:
    for each in instruction.writes:
        _remove(needed, each.register, each.replaced)
    for each in instruction.reads:
        if each.is_virtual:
            _add(needed, each.register, each.lanes)


def _step_forward(written: Lanes, instruction: Instruction) -> None:
    for each in instruction.writes:
        if each.is_virtual:
            written[each.register] = written.get(each.register, 0) & ~each.replaced | each.lanes


def _add(live: Lanes, register: str, lanes: int) -> int:
    """Returns the lanes that were new."""
    had = live.get(register, 0)
    if added := lanes & ~had:
        live[register] = had | added
    return added


def _remove(live: Lanes, register: str, lanes: int) -> None:
    if left := live.pop(register, 0) & ~lanes:
        live[register] = left


def _common(first: Lanes, second: Lanes) -> Lanes:
    return {register: both for register, lanes in first.items() if (both := lanes & second.get(register, 0))}


def _listed(by_block: Mapping[int, Lanes]) -> Iterator[tuple[int, str, int]]:
    return ((number, register, lanes) for number, live in by_block.items() for register, lanes in live.items())
