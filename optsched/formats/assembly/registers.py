"""Dependences through physical registers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optsched.formats.assembly.steps import Step
from optsched.machine import Via
from optsched.machine.operands import via
from optsched.region import EdgeKind

_FLAGS = ("scc", "vcc")  # many instructions write these as a by-product


class Link(NamedTuple):
    before: int
    after: int
    kind: EdgeKind
    via: Via
    distance: int  # in iterations


def register_links(steps: Sequence[Step], *, loop: bool) -> set[Link]:
    size = len(steps)
    touched: dict[str, list[int]] = {}
    written = frozenset[str]().union(*(step.operands.writes for step in steps))
    for index, step in enumerate(steps):
        for register in (step.operands.reads | step.operands.writes) & written:
            touched.setdefault(register, []).append(index)
    links = set()
    # The registers of a tuple are mostly touched by the same instructions in the same way, and one stands for all.
    for register, users in {_uses(name, users, steps): (name, users) for name, users in touched.items()}.values():
        positions = [index - size for index in users] + users if loop else users
        for before, after, kind in _dependences(register, positions, steps):
            if after >= 0:
                through = via(steps[before].operands, steps[after].operands, kind, register)
                links.add(Link(before % size, after, kind, through, int(before < 0)))
    return links


def _uses(register: str, users: list[int], steps: Sequence[Step]) -> tuple[object, ...]:
    roles = (
        (register in each.reads, register in each.writes, register in each.first, register in each.accumulator)
        for each in (steps[index].operands for index in users)
    )
    return register.rstrip("0123456789"), *users, *roles


def _dependences(register: str, positions: list[int], steps: Sequence[Step]) -> Iterator[tuple[int, int, EdgeKind]]:
    """Negative positions are the previous iteration's. Writes of a flag that nothing reads may pass each other."""
    writer: int | None = None
    readers: list[int] = []
    unread: list[int] = []
    for place, position in enumerate(positions):
        operands = steps[position].operands
        if register in operands.reads:
            readers.append(position)
            if writer is not None:
                yield writer, position, "data"
        if register in operands.writes:
            yield from ((each, position, "anti") for each in readers if each != position)
            overwritten = place + 1 < len(positions) and register not in steps[positions[place + 1]].operands.reads
            if register in _FLAGS and overwritten:
                unread.append(position)
                continue
            yield from ((each, position, "output") for each in ([] if writer is None else [writer]) + unread)
            writer, readers, unread = position, [], []
