"""Takes back the one change of clang's that a loop's first hint is known to prevent.

An author prefetches: `next = load(p)` before the loop, and again at its end. If nothing after those loads may write
memory, LLVM's InstCombine makes them one load at the top of the loop, from a phi of their addresses. A hint counts as a
write. So once it is pasted, the loads stay where the author put them, and the hints must be chosen for that loop.

Such a load is known by its phi, which serves only as the address of loads at the top of its block.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optsched.llvm.hinting import LABEL, TERMINATOR

_NAME = r"%[-\w$.]+"
_POINTER_PHI = re.compile(rf"\s*({_NAME}) = phi ptr\b")
_INCOMING = re.compile(rf"\[ ({_NAME}), %([-\w$.]+) \]")
_ADDRESS = re.compile(rf"\s*({_NAME}) = (?:getelementptr |load (?!volatile|atomic)(<.*?>|.*?), ptr)")
_WRITES = re.compile(r"\b(store|fence|atomicrmw|cmpxchg|call void) ")


class _Block(NamedTuple):
    label: str  # empty for an entry block that has none
    lines: range  # without the label


def with_loads_unsunk(ir: str, hinted_line: int) -> tuple[str, int]:
    """The IR as clang would have made it with a hint at this line, and how many loads that moves."""
    lines = ir.split("\n")
    blocks = list(_blocks(lines, hinted_line))
    labelled = {each.label: each for each in blocks}
    hinted = next(each for each in blocks if hinted_line in each.lines)
    added: dict[int, list[str]] = defaultdict(list)  # before each line
    moved = 0
    for block, number in ((each, number) for each in blocks for number in each.lines):
        incoming = _INCOMING.findall(lines[number]) if _POINTER_PHI.match(lines[number]) else []
        if hinted.label not in (label for _, label in incoming) or len(incoming) != lines[number].count("["):
            continue
        users = _sunk_users(lines, number, block, range(blocks[0].lines.start, blocks[-1].lines.stop))
        for copy, (address, label) in enumerate(incoming if users else ()):
            names = {_result(lines[number]): address} | {(x := _result(lines[at])): _copy(x, copy) for at in users}
            copies = [_renamed(lines[at], names) for at in users]
            added[_place_of_loads(lines, labelled.get(label, blocks[0]), address)] += copies
        for at in users:
            if (load := _ADDRESS.match(lines[at])) and (kind := load[2]):
                name = load[1]
                values = ", ".join(f"[ {_copy(name, copy)}, %{label} ]" for copy, (_, label) in enumerate(incoming))
                added[number].append(f"  {_copy(name, 'phi')} = phi {kind} {values}")
                lines[at] = f"  {name} = bitcast {kind} {_copy(name, 'phi')} to {kind}"  # numbers must stay in order
                moved += 1
    return "\n".join(each for number, line in enumerate(lines) for each in (*added[number], line)), moved


def _blocks(lines: Sequence[str], inside: int) -> Iterator[_Block]:
    """Of the function around this line."""
    first = next(number for number in range(inside, -1, -1) if lines[number].startswith("define "))
    label, start = "", first + 1
    for number in range(first + 1, len(lines)):
        if (named := LABEL.match(lines[number])) or lines[number].startswith("}"):
            if number > start:
                yield _Block(label, range(start, number))
            if not named:
                return
            label, start = named[1], number + 1


def _sunk_users(lines: Sequence[str], phi: int, block: _Block, function: range) -> list[int]:
    """The loads from a phi and the addresses between, if it has no other use and they need nothing more."""
    first_write = next((number for number in block.lines if _WRITES.search(lines[number])), block.lines.stop)
    in_block = {_result(lines[number]) for number in block.lines}
    addresses, users = {_result(lines[phi])}, []
    for number in range(phi + 1, first_write):
        operands = _operands(lines[number])
        if operands & addresses and (found := _ADDRESS.match(lines[number])) and operands & in_block <= addresses:
            users.append(number)
            addresses |= set() if found[2] else {found[1]}
    return [] if any(_operands(lines[at]) & addresses for at in function if at not in users) else users


def _place_of_loads(lines: Sequence[str], block: _Block, address: str) -> int:
    """As early as they can have been: once the address is known, and after the block's last write."""
    after = [at for at in block.lines if _result(lines[at]) == address or _WRITES.search(lines[at])]
    end = next(number for number in block.lines if TERMINATOR.match(lines[number]))
    return after[-1] + 1 if after and " = phi " not in lines[after[-1]] else end


def _result(line: str) -> str:
    return line.partition(" = ")[0].strip() if " = " in line else ""


def _operands(line: str) -> set[str]:
    return set(re.findall(_NAME, line.partition(" = ")[2] or line))


def _renamed(line: str, names: dict[str, str]) -> str:
    return re.sub(_NAME, lambda name: names.get(name[0], name[0]), line)


def _copy(name: str, which: object) -> str:
    return f"%unsunk.{name[1:]}.{which}"
