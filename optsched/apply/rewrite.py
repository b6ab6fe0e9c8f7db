"""Permutes the lines of a MIR file. Nothing is reprinted, and only the flags that depend on the order change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from optsched.formats.mir.registers import lanes_of
from optsched.formats.mir.syntax import MirFile, MirInstruction, MirRegion, Operand
from optsched.llvm.mir_runs import readable

_KILLED = re.compile(r"\bkilled (?=(?:[a-z-]+ )*[%$])")


def reordered(mir: MirFile, orders: Iterable[tuple[MirRegion, Sequence[int]]]) -> str:
    """The whole file, with each of these regions in its new order."""
    lines = list(mir.lines)
    for region, order in orders:
        if list(order) != sorted(order):
            spans = _spans(region)
            undefined = _undefined_writes(region, order)
            moved = [
                _with_flags(mir.lines[number], undefined.get(index, {}))
                if number < region.instructions[index].last_line
                else mir.lines[number]
                for index in order
                for number in spans[index]
            ]
            lines[spans[0].start : spans[-1].stop] = moved
    return readable(lines)


def _spans(region: MirRegion) -> list[range]:
    """The lines, from 0, that move with each instruction: its own, and the debug instructions and comments after it."""
    starts = [each.line - 1 for each in region.instructions]
    end = region.instructions[-1].last_line
    for each in region.block.instructions:
        if each.line > end:
            if not each.is_debug:
                break
            end = each.last_line
    return [range(start, stop) for start, stop in zip(starts, [*starts[1:], end], strict=True)]


@dataclass
class _Content:
    """What one write, or the entry, leaves in a register."""

    written: int  # a place in the new order
    lanes: int  # those that have not been overwritten
    needed_until: int = -1


def _undefined_writes(region: MirRegion, order: Sequence[int]) -> dict[int, dict[str, bool]]:
    """For each instruction that writes part of a register, whether nothing else in that register is live across it.

    `undef` on a partial write discards the other lanes. It must stand on the first write, and on no write that
    another part now outlives.
    """
    place = {index: position for position, index in enumerate(order)}
    operands = [_register_operands(each) for each in region.instructions]
    flagged = {each.register for own in operands for each in own if each.is_def and each.undef and each.subregister}
    contents = {register: [_Content(-1, -1)] for register in flagged}
    writers = defaultdict(list)
    for index, own in enumerate(operands):
        own = [(each, lanes_of(each, region.function.classes)) for each in own if each.register in flagged]
        for operand, lanes in own:
            if not (operand.is_def or operand.undef or operand.internal):
                for content in contents[operand.register]:
                    if content.lanes & lanes:
                        content.needed_until = max(content.needed_until, place[index])
        for operand, lanes in own:
            if operand.is_def:
                discards = operand.undef or not operand.subregister
                for content in contents[operand.register]:
                    content.lanes &= 0 if discards and content.written != place[index] else ~lanes
                contents[operand.register].append(_Content(place[index], lanes))
                if operand.subregister:
                    writers[operand.register].append(index)
    found: dict[int, dict[str, bool]] = defaultdict(dict)
    for register, indices in writers.items():
        for index in indices:
            found[index][register] = not any(
                each.written < place[index] and (each.lanes or each.needed_until > place[index])
                for each in contents[register]
            )
    return found


def _register_operands(instruction: MirInstruction) -> list[Operand]:
    return [operand for operand in instruction.operands if operand.is_virtual]


def _with_flags(line: str, undefined: Mapping[str, bool]) -> str:
    """LLVM works out `killed` and `dead` again, so it is safe to drop those that the new order could falsify."""
    line = _KILLED.sub("", line)
    results = line.find(" = ")

    def mend(write: re.Match[str]) -> str:
        flags = write["flags"].split()
        if write.start() > results and not {"def", "implicit-def"} & set(flags):
            return write[0]
        flags = [flag for flag in flags if flag != "dead"]
        if write["register"] in undefined:
            flags = [flag for flag in flags if flag != "undef"]
            first_plain = sum(flag in ("def", "implicit-def") for flag in flags)
            flags[first_plain:first_plain] = ["undef"] * undefined[write["register"]]
        return " ".join([*flags, write["register"] + write["part"]])

    return re.sub(r"(?P<flags>(?:[a-z-]+ )*)(?P<register>%\w+)(?P<part>\.(?:sub|lo16|hi16))", mend, line)
