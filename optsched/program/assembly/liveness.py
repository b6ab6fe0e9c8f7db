"""Which vector registers hold a value that may still be read, at the end of each block of a function.

A write under a partial EXEC leaves the other lanes as they were. So there are two sets: the registers that are needed
only in the lanes that are on, which any write ends, and those needed in any lane, which only a write of all lanes ends.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.assembly.syntax import Function, Statement
from optsched.isa import Instruction, Isa, Operand
from optsched.program.assembly.flow import Flow
from optsched.program.assembly.lanes import ALL_LANES_ON, facts_after, facts_at_entries, may_turn_lanes_on
from optsched.program.loops import predecessors

FILE = 256  # registers in a file. The VGPRs are numbered from 0, and the AGPRs from here.
EVERY_REGISTER = (1 << 2 * FILE) - 1

_ACROSS_LANES = re.compile(r"v_(read(first)?lane|writelane|permlane).*|ds_(b?permute|swizzle).*|.*_tr\d*_b\d+")


class _Live(NamedTuple):
    """Masks of registers."""

    in_active_lanes: int = 0
    in_any_lane: int = 0


class _Effect(NamedTuple):
    line: int
    writes: int
    reads: _Live
    has_all_lanes: bool
    turns_lanes_on: bool


class Liveness:
    def __init__(self, function: Function, flow: Flow, isa: Isa) -> None:
        blocks = {
            number: [decoded_or_opaque(each, isa) for each in flow.blocks[number].statements]
            for number in flow.reachable
        }
        successors = {number: flow.blocks[number].successors for number in blocks}
        # It may touch registers that it does not name, or call code that does.
        self.has_opaque = any("opaque" in each.traits for block in blocks.values() for each in block)
        returns = any(each.mnemonic.startswith("s_setpc") for each in function.statements)
        is_kernel = function.whole and (bool(function.facts) or not returns)
        entries = facts_at_entries(blocks, successors, is_kernel=is_kernel)
        self._effects: dict[int, list[_Effect]] = {}
        self._at_end: dict[int, _Live] = {}
        for number, instructions in blocks.items():
            facts, effects = entries.get(number, frozenset()), self._effects.setdefault(number, [])
            for statement, instruction in zip(flow.blocks[number].statements, instructions, strict=True):
                writes, reads, turns_on = _effect_of(instruction)
                effects.append(_Effect(statement.line, writes, reads, ALL_LANES_ON in facts, turns_on))
                facts = facts_after(instruction, facts)
            block, ends_program = flow.blocks[number], instructions[-1].mnemonic.startswith("s_endpgm")
            falls_off = block is flow.blocks[-1] and not block.ends_flow
            leaves = not ends_program and (not function.whole or not block.successors or block.leaves or falls_off)
            self._at_end[number] = _Live(0, EVERY_REGISTER * leaves)
        self._propagate(successors)

    def dead_after(self, block: int) -> int:
        """A bit for each register that no lane needs."""
        active, anywhere = self._at_end[block]
        return EVERY_REGISTER & ~(active | anywhere)

    def merging_lines(self, block: int) -> set[int]:
        """Those whose result must keep its old value in the lanes that are off."""
        lines: set[int] = set()
        self._at_start(block, lines)
        return lines

    def _propagate(self, successors: dict[int, list[int]]) -> None:
        before, waiting = predecessors(successors), dict.fromkeys(successors)
        while waiting:
            active, anywhere = self._at_start(block := waiting.popitem()[0], set())
            for each in before[block]:
                known = self._at_end[each]
                if (merged := _Live(known.in_active_lanes | active, known.in_any_lane | anywhere)) != known:
                    self._at_end[each], waiting[each] = merged, None

    def _at_start(self, block: int, merging: set[int]) -> _Live:
        active, anywhere = self._at_end[block]
        for line, writes, reads, has_all_lanes, turns_lanes_on in reversed(self._effects[block]):
            if turns_lanes_on:
                anywhere |= active
            if has_all_lanes:
                anywhere &= ~writes
            elif anywhere & writes:
                merging.add(line)
            active, anywhere = active & ~writes | reads.in_active_lanes, anywhere | reads.in_any_lane
        return _Live(active, anywhere)


def decoded_or_opaque(statement: Statement, isa: Isa) -> Instruction:
    """For code that is not timed, where a line that cannot be read is no error."""
    try:
        return decode_assembly(statement.mnemonic, statement.operands, isa)
    except InputError:
        return unknown_code(isa)


def unknown_code(isa: Isa) -> Instruction:
    """Stands for anything at all."""
    return decode_assembly("s_swappc_b64", "s[30:31], s[30:31]", isa)


def register_number(unit: str) -> int:
    return int(unit[1:]) + FILE * (unit[0] == "a")


def mask_of(operands: Iterable[Operand]) -> int:
    """The vector registers among these."""
    return sum({1 << register_number(unit) for each in operands if each.file != "sgpr" for unit in each.units})


@lru_cache(maxsize=1 << 14)
def _effect_of(instruction: Instruction) -> tuple[int, _Live, bool]:
    """What it writes and reads, and whether it may turn lanes on."""
    if "opaque" in instruction.traits:
        return 0, _Live(0, EVERY_REGISTER), True
    reads = mask_of(instruction.reads)
    crosses = not instruction.traits.isdisjoint(("matrix", "dpp")) or _ACROSS_LANES.fullmatch(instruction.mnemonic)
    return mask_of(instruction.writes), _Live(0, reads) if crosses else _Live(reads), may_turn_lanes_on(instruction)
