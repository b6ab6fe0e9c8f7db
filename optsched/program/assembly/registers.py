"""Dependences through physical registers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from optsched.core.region import EdgeKind
from optsched.machine import Via
from optsched.machine.operands import Operands, ways_between
from optsched.program.assembly.steps import Step

_FLAGS = frozenset({"scc", "vcc"})  # many instructions write these as a by-product

Link = tuple[int, int, EdgeKind, Via, int]  # before, after, kind, via, and the distance in iterations


def register_links(steps: Sequence[Step], *, loop: bool) -> list[Link]:
    size = len(steps)
    operands = [step.operands for step in steps]
    links: list[Link] = []
    known: dict[tuple[int, int, EdgeKind], set[Via]] = {}  # unrolled code repeats its operands
    for after, kind, befores in _dependences(operands, range(-size if loop else 0, size)):
        for before in befores if after >= 0 else ():
            key = (id(operands[before]), id(operands[after]), kind)
            if key not in known:
                known[key] = ways_between(operands[before], operands[after], kind)
            for via in known[key]:
                links.append((before % size, after, kind, via, int(before < 0)))
    return links


def _dependences(operands: Sequence[Operands], positions: range) -> Iterator[tuple[int, EdgeKind, set[int]]]:
    """Negative positions are the previous iteration's. Writes of a flag that nothing reads may pass each other."""
    written = frozenset[str]().union(*(each.writes for each in operands))
    overwritten = _unread_flags(operands, positions)
    writer: dict[str, int] = {}
    readers: defaultdict[str, list[int]] = defaultdict(list)
    unread: defaultdict[str, list[int]] = defaultdict(list)
    for position in positions:
        reads, writes = operands[position].reads & written, operands[position].writes
        sources = {writer[each] for each in reads if each in writer}
        yield position, "data", sources
        yield position, "anti", set().union(*(readers[each] for each in writes))
        for each in reads:
            readers[each].append(position)
        earlier: set[int] = set()
        for each in writes:
            if each in _FLAGS and (position, each) in overwritten:
                unread[each].append(position)
                continue
            earlier.update(unread.pop(each, ()), [writer[each]] if each in writer else ())
            writer[each], readers[each] = position, []
        yield position, "output", earlier - sources


def _unread_flags(operands: Sequence[Operands], positions: range) -> set[tuple[int, str]]:
    found = set()
    for flag in _FLAGS:
        needed = True  # by what comes after the last instruction
        for position in reversed(positions):
            if flag in operands[position].writes:
                if not needed:
                    found.add((position, flag))
                needed = False
            needed = needed or flag in operands[position].reads
    return found
