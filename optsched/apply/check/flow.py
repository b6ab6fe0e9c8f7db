"""Lays the control flow of two versions of a function side by side.

Labels, plain jumps and padding do not count: a rewrite may add blocks of them on any edge. What is left must be the
same graph of the same branches.
"""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from optsched.apply.check.fault import Finding
from optsched.apply.check.operation import Line, Operation, operation_of
from optsched.apply.check.source import LABEL, Item
from optsched.isa import Isa

State = TypeVar("State")
OUTSIDE = -1  # where control goes if it leaves the function's text
_OPPOSITES = {
    "s_cbranch_scc0": "s_cbranch_scc1",
    "s_cbranch_vccz": "s_cbranch_vccnz",
    "s_cbranch_execz": "s_cbranch_execnz",
}
_NAME = re.compile(r"[\w.$]+")
_LONG_JUMP = re.compile(r"\(([\w.$]+) ?- ?\.Lpost_getpc\d+\)")


@dataclass(eq=False)
class Stretch:
    """Code that runs from end to end, in both versions. Between two blocks lies an edge, which holds only padding."""

    before: list[Line]
    after: list[Line]
    successors: list["Stretch"] = field(default_factory=list)
    no_lanes: bool = False  # it is an edge that is taken only when EXEC is 0
    # The positions in `before` and in `after` of each computation, in the order of `before`. values.py finds them.
    matches: list[tuple[int, int]] = field(default_factory=list)

    @cached_property
    def is_reordered(self) -> bool:
        """Whether more than its padding differs."""
        return _content(self.before) != _content(self.after)

    @cached_property
    def origin(self) -> dict[int, int]:
        """From a position in `after` to one in `before`."""
        return {new: old for old, new in self.matches}


def _content(lines: list[Line]) -> list[str]:
    return [_condition(operation) or operation.text for operation, _ in lines if not operation.is_padding]


def _condition(operation: Operation) -> str:
    """The same for a branch and for its opposite."""
    name = operation.name
    return _OPPOSITES.get(name, name) if name.startswith("s_cbranch") and "opaque" not in operation.traits else ""


class _Edge(NamedTuple):
    padding: list[Line]
    target: int  # the next line that is not padding


class _Graph:
    """One version. Positions index `lines`."""

    def __init__(self, items: list[Item], isa: Isa) -> None:
        self.lines: list[Line] = []
        self._operands: list[str] = []
        self._labels: dict[str, list[int]] = {}
        indexed = False
        for name, operands, number in items:
            if name == LABEL:
                self._labels.setdefault(operands, []).append(len(self.lines))
                if len(self._labels[operands]) > 1 and not operands.isdigit():
                    raise Finding(number, f"the label {operands} is defined twice")
                continue
            operation = (
                operation_of(name, operands, isa, indexed=True) if indexed else operation_of(name, operands, isa)
            )
            self.lines.append(Line(operation, number))
            self._operands.append(operands)
            indexed = name == "s_set_gpr_idx_on" or (indexed and name != "s_set_gpr_idx_off")
        self.entry = self._edge(0)
        self.edges: dict[int, list[_Edge]] = {}  # out of each line that can be reached
        waiting = [self.entry.target]
        while waiting:
            if (position := waiting.pop()) != OUTSIDE and position not in self.edges:
                self.edges[position] = [self._edge(each) for each in self._successors(position)]
                waiting += [each.target for each in self.edges[position]]
        self._entries = Counter(edge.target for edges in [[self.entry], *self.edges.values()] for edge in edges)

    def block(self, start: int) -> tuple[list[Line], list[_Edge]]:
        """The lines up to the next branch or join, and the edges that leave them."""
        lines, position = [], start
        while True:
            lines.append(self.lines[position])
            edges = self.edges[position]
            if len(edges) != 1 or "exit" in lines[-1].operation.kinds:
                return lines, edges
            padding, position = edges[0]
            if position == OUTSIDE or self._entries[position] > 1:
                return lines, edges
            lines += padding

    def unreached(self) -> Iterator[Line]:
        return (line for at, line in enumerate(self.lines) if at not in self.edges and not line.operation.is_padding)

    def _edge(self, position: int) -> _Edge:
        padding: list[Line] = []
        while 0 <= position < len(self.lines) and (line := self.lines[position]).operation.is_padding:
            if len(padding) > len(self.lines):
                raise Finding(line.number, "a loop holds nothing but padding")
            padding.append(line)
            position = self._target(position) if line.operation.name == "s_branch" else position + 1
        return _Edge(padding, position if position < len(self.lines) else OUTSIDE)

    def _successors(self, position: int) -> list[int]:
        """For a branch: where it leads if its condition is not 0, and then if it is."""
        operation, number = line = self.lines[position]
        if _condition(operation):
            ways = [self._target(position), position + 1]
            return ways[::-1] if operation.name in _OPPOSITES else ways
        if "unknown" in operation.traits or "branch" in operation.name:
            raise Finding(number, f"{line} is not understood, and could jump anywhere")
        if operation.name.startswith(("s_setpc", "s_set_pc")):
            jump = _LONG_JUMP.search(" ".join(self._operands[max(position - 3, 0) : position]))
            return self._labels.get(jump[1], [OUTSIDE])[:1] if jump else []
        if "pinned" in operation.kinds and self._takes_address(position):
            raise Finding(number, f"{line} takes an address in the function, so where control goes is not known")
        return [] if "ends_flow" in operation.traits else [position + 1]

    def _takes_address(self, position: int) -> bool:
        operands = self._operands[position]
        if self.lines[position].operation.name.startswith(("s_getpc", "s_get_pc")):
            following = " ".join(self._operands[position + 1 : position + 4])
            return "@" not in following and not _LONG_JUMP.search(following)
        named = (each for each in _NAME.findall(operands) if not each.isdigit())
        return not _LONG_JUMP.search(operands) and any(self._labels.get(each, [0])[0] for each in named)

    def _target(self, position: int) -> int:
        label = self._operands[position].strip('"')
        if label[:-1].isdigit() and label[-1] in "bf":
            places = self._labels.get(label[:-1], [])
            found = (
                [at for at in places if at > position]
                if label[-1] == "f"
                else [at for at in places[::-1] if at <= position]
            )
        else:
            found = [] if label.isdigit() else self._labels.get(label, [])
        if not found:
            raise Finding(self.lines[position].number, f"{self.lines[position]} leads to no label of the function")
        return found[0]


def paired_flow(before: list[Item], after: list[Item], isa: Isa) -> list[Stretch]:
    """The first is the edge into the function. Raises Finding if the two graphs differ."""
    try:
        old = _Graph(before, isa)
    except Finding as found:
        raise Finding(after[0].line, f"at line {found.line} of the original, {found.cause}") from None
    new = _Graph(after, isa)
    entry = Stretch(old.entry.padding, new.entry.padding)
    blocks: dict[int, tuple[int, Stretch]] = {}  # by where each starts in the original
    waiting = [(entry, old.entry.target, new.entry.target, after[0].line)]
    while waiting:
        edge, old_start, new_start, number = waiting.pop()
        if (old_start == OUTSIDE) != (new_start == OUTSIDE) or blocks.get(old_start, [new_start])[0] != new_start:
            raise Finding(number, "control goes elsewhere from here than it did")
        if old_start != OUTSIDE and old_start not in blocks:
            (old_lines, old_edges), (new_lines, new_edges) = old.block(old_start), new.block(new_start)
            block, last = Stretch(old_lines, new_lines), old_lines[-1]
            _require_same_end(last, len(old_edges), new_lines[-1], len(new_edges))
            blocks[old_start] = new_start, block
            for way, (one, other) in enumerate(zip(old_edges, new_edges, strict=True)):
                no_lanes = way == 1 and _condition(last.operation) == "s_cbranch_execnz"
                block.successors.append(Stretch(one.padding, other.padding, no_lanes=no_lanes))
                waiting.append((block.successors[-1], one.target, other.target, new_lines[-1].number))
        if old_start != OUTSIDE:
            edge.successors.append(blocks[old_start][1])
    if _content(list(old.unreached())) != _content(unreached := list(new.unreached())):
        raise Finding(unreached[0].number if unreached else after[0].line, "code that nothing leads to has changed")
    return _reverse_postorder(entry)


def _require_same_end(old: Line, old_ways: int, new: Line, new_ways: int) -> None:
    ends = [_condition(each.operation) or each.operation.text * ("exit" in each.operation.kinds) for each in (old, new)]
    if old_ways != new_ways or ends[0] != ends[1]:
        raise Finding(new.number, f"the block ends with {new}, where the original has {old} (line {old.number})")


def _reverse_postorder(entry: Stretch) -> list[Stretch]:
    """An edge follows its block at once, so that a loop settles before the code after it is looked at."""
    order: list[Stretch] = []
    seen, stack = set(), [(block, False) for block in entry.successors]
    while stack:
        block, finished = stack.pop()
        if finished:
            order += [*block.successors, block]
        elif block not in seen:
            seen.add(block)
            following = [each for edge in block.successors for each in edge.successors]
            stack += [(block, True), *((each, False) for each in sorted(following, key=lambda x: x.before[0].number))]
    return [entry, *reversed(order)]


def forward_dataflow(
    stretches: list[Stretch],
    entry: State,
    through: Callable[[Stretch, State], State],
    join: Callable[[State, State], State],
) -> dict[Stretch, State]:
    """A forward analysis: what holds at the start of each stretch, on every path to it."""
    ranks = {stretch: rank for rank, stretch in enumerate(stretches)}
    states, waiting, queued = {stretches[0]: entry}, [0], {0}
    while waiting:
        queued.remove(rank := heapq.heappop(waiting))
        state = through(stretches[rank], states[stretches[rank]])
        for each in stretches[rank].successors:
            joined = join(states[each], state) if each in states else state
            if each not in states or joined != states[each]:
                states[each] = joined
                if ranks[each] not in queued:
                    queued.add(ranks[each])
                    heapq.heappush(waiting, ranks[each])
    return states
