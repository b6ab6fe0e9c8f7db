"""Permutes the lines of a MIR file. Nothing is reprinted, and only the flags that depend on the order change."""

import re
from collections.abc import Iterator, Mapping, Sequence

from optsched.apply.mir.undef_flags import undefined_writes
from optsched.core.region import Order
from optsched.formats.mir import MirFile, MirRegion
from optsched.llvm.mir_runs import readable

Plan = Mapping[str, Order]  # by region name

_KILLED = re.compile(r"\bkilled (?=(?:[a-z-]+ )*[%$])")
_PART = re.compile(r"(?P<flags>(?:\b[a-z-]+ )*)(?P<register>%\w+)(?P<part>\.(?:sub|lo16|hi16))")
_WRITES = ("def", "implicit-def")


def reordered(mir: MirFile, regions: Sequence[MirRegion], plan: Plan) -> str:
    """The whole file, with each region in the plan's order."""
    lines = list(mir.lines)
    for region in regions:
        order = plan[region.region.name]
        if list(order) != sorted(order):
            moved, start = list(_lines(mir, region, order)), region.instructions[0].line - 1
            lines[start : start + len(moved)] = moved
    return readable(lines)


def _lines(mir: MirFile, region: MirRegion, order: Order) -> Iterator[str]:
    undefined, spans = undefined_writes(region, order), _spans(region)
    for index in order:
        for number in spans[index]:
            line = mir.lines[number]
            yield _with_flags(line, undefined[index]) if number < region.instructions[index].last_line else line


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


def _with_flags(line: str, undefined: Mapping[str, bool]) -> str:
    """LLVM works out `killed` and `dead` again, so it is safe to drop those that a new order could falsify."""
    line = _KILLED.sub("", line)
    results_end = line.partition(";")[0].find(" = ")

    def with_undef(part: re.Match[str]) -> str:
        flags = part["flags"].split()
        role = [flag for flag in flags if flag in _WRITES]
        if part["register"] not in undefined or (part.start() > results_end and not role):
            return part[0]
        others = [flag for flag in flags if flag not in (*_WRITES, "dead", "undef")]
        return " ".join([*role, *["undef"] * undefined[part["register"]], *others, part["register"] + part["part"]])

    return _PART.sub(with_undef, line)
