"""Takes back the one change of clang's that a loop's first hint is known to prevent.

An author prefetches: `next = load(p)` before the loop, and again at its end. If nothing after those loads may write
memory, LLVM's InstCombine makes them one load at the top of the loop, from a phi of their addresses or indices. A hint
counts as a write. So once it is pasted, the loads stay where the author put them, and the hints must suit that loop.

Such a load is known by its phis, which serve only to address loads at the top of their block.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from optsched.llvm.hinting import LABEL, TERMINATOR

_NAME = r"%[-\w$.]+"
_INCOMING = re.compile(r"\[ ([-\w$.%]+), %([-\w$.]+) \]")
_LOAD = re.compile(r" = load (?!volatile|atomic)(<.*?>|[^,\[{]*), ptr")
_ARITHMETIC = re.compile(r" = (getelementptr|zext|sext|add|sub|mul|shl|or) ")
_WRITES = re.compile(r"\b(store|fence|atomicrmw|cmpxchg|call void) ")


class _Block(NamedTuple):
    label: str  # empty for an entry block that has none
    lines: range  # without the label


def with_loads_unsunk(ir: str, hinted_line: int) -> tuple[str, int]:
    """The IR as clang would have made it with a hint at this line, and how many loads that moves."""
    lines = ir.split("\n")
    function = _Function(lines, hinted_line)
    hinted = next(each for each in function.blocks if hinted_line in each.lines)
    added: dict[int, list[str]] = defaultdict(list)  # before each line
    replaced: dict[int, str] = {}
    for block in function.blocks:
        for load, kind, phis, steps in function.sunk_loads(block, hinted):
            name, arrivals = _result(lines[load]), []
            for label in _incoming(lines[phis[0]]):
                addresses = {_result(lines[at]): _incoming(lines[at])[label] for at in phis}
                copies = {_result(lines[at]): f"%unsunk.{load}.{at}.{label}" for at in steps}
                place = function.place_of_load(label, addresses.values())
                added[place] += [_renamed(lines[at], addresses | copies) for at in steps]
                arrivals.append(f"[ {copies[name]}, %{label} ]")
            added[phis[0]].append(f"  %unsunk.{load} = phi {kind} {', '.join(arrivals)}")
            replaced[load] = f"  {name} = bitcast {kind} %unsunk.{load} to {kind}"  # numbered values must stay in order
    edited = (each for at, line in enumerate(lines) for each in (*added[at], replaced.get(at, line)))
    return "\n".join(edited), len(replaced)


class _Sunk(NamedTuple):
    """Instructions are known by their lines."""

    load: int
    type: str
    phis: list[int]
    steps: list[int]  # from the phis to the load, which is the last


class _Function:
    def __init__(self, lines: Sequence[str], inside: int) -> None:
        self._lines, self.blocks = lines, list(_blocks(lines, inside))
        self._users: dict[str, list[int]] = defaultdict(list)
        for at in (at for block in self.blocks for at in block.lines):
            for operand in _operands(lines[at]):
                self._users[operand].append(at)

    def sunk_loads(self, block: _Block, hinted: _Block) -> Iterator[_Sunk]:
        """Those at the top of `block` that came from the end of `hinted`."""
        lines = self._lines
        top = range(block.lines.start, next((at for at in block.lines if _WRITES.search(lines[at])), block.lines.stop))
        only_addresses: set[int] = set()
        for at in reversed(top):
            is_phi = hinted.label in _incoming(lines[at])
            users = self._users[_result(lines[at])] if is_phi or _ARITHMETIC.search(lines[at]) else ()
            if users and all(x in only_addresses or (x in top and _LOAD.search(lines[x])) for x in users):
                only_addresses.add(at)
        defined = {_result(lines[at]): at for at in block.lines}
        needs: dict[int, set[int]] = {}  # each instruction's operands in the block, theirs, and itself
        for at in top:
            sources = () if " = phi " in lines[at] else (defined[x] for x in _operands(lines[at]) if x in defined)
            needs[at] = {at}.union(*(needs.get(source, {source}) for source in sources))
            phis = sorted(each for each in needs[at] if " = phi " in lines[each])
            if (load := _LOAD.search(lines[at])) and phis and needs[at] - {at} <= only_addresses:
                yield _Sunk(at, load[1], phis, sorted(needs[at].difference(phis)))

    def place_of_load(self, label: str, addresses: Collection[str]) -> int:
        """As early in a block as it can have been: once its address is known, and after the block's last write."""
        lines, block = self._lines, next((each for each in self.blocks if each.label == label), self.blocks[0])
        after = [at for at in block.lines if _result(lines[at]) in addresses or _WRITES.search(lines[at])]
        end = next(at for at in block.lines if TERMINATOR.match(lines[at]))
        return after[-1] + 1 if after and " = phi " not in lines[after[-1]] else end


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


def _incoming(line: str) -> dict[str, str]:
    """A phi's values by their blocks. Empty for any other line, and unless all are plain names and numbers."""
    found = {label: value for value, label in _INCOMING.findall(line)} if " = phi " in line else {}
    return found if len(found) == line.count("[") else {}


def _result(line: str) -> str:
    return line.partition(" = ")[0].strip() if " = " in line else ""


def _operands(line: str) -> set[str]:
    return set(re.findall(_NAME, line.partition(" = ")[2] or line))


def _renamed(line: str, names: dict[str, str]) -> str:
    return re.sub(_NAME, lambda name: names.get(name[0], name[0]), line)
