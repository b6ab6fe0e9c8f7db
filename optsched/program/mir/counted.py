"""Keeps what a counted wait covers.

`s_waitcnt vmcnt(2)` covers all but the last two operations, so it matters which two come last. LLVM's DAG does not
know this. Here the operations on a counter are divided into groups that keep their order, wherever in the function
the wait stands.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, product

from optsched.formats.mir.syntax import MirFile
from optsched.isa import Isa
from optsched.isa.counters import ANY_ORDER
from optsched.machine import Machine
from optsched.program.dependences import Dependence
from optsched.program.mir.flow import successors
from optsched.program.mir.inline import InlineAssembly
from optsched.program.mir.node import Node, Nodes, function_nodes


def relies_on_order(mir: MirFile, machine: Machine) -> bool:
    """Whether an order that LLVM's own DAG allows could be unsafe, by a counted wait or by inline assembly."""
    for function in mir.functions:
        nodes = function_nodes(function, machine, mir.path)
        parts = (part for block in nodes.values() for node in block for part in node.instruction.parts)
        if any(any(part.waits.values()) for part in parts):
            return True
        if InlineAssembly(nodes, successors(function.blocks), machine).relies_on_order:
            return True
    return False


class CountedWaits:
    def __init__(self, nodes: Nodes, predecessors: Mapping[int, Sequence[int]], isa: Isa) -> None:
        self._isa = isa
        # For each counter, the lines at which a group starts, and at which one ends.
        self._starts: dict[str, set[int]] = {}
        self._ends: dict[str, set[int]] = {}
        waited = {name for block in nodes.values() for node in block for name in self._counts(node)}
        for counter in waited:
            self._divide(counter, nodes, predecessors)

    def dependences(self, nodes: Sequence[Node]) -> Iterator[Dependence]:
        """Those that a region needs, and that its barriers do not imply."""
        effects = [node.instruction.effects for node in nodes]
        barriers = [0, *accumulate(each.barrier for each in effects)]
        held = [each.barrier or each.is_ordered_access for each in effects]
        for counter in sorted(self._starts):
            for earlier, later in pairwise(self._groups(counter, nodes)):
                for before, after in product(earlier, later):
                    if not (held[before] and held[after] and barriers[after + 1] > barriers[before]):
                        yield Dependence(before, after, "order", "memory")

    def _groups(self, counter: str, nodes: Sequence[Node]) -> list[list[int]]:
        groups: list[list[int]] = [[]]
        for index, node in enumerate(nodes):
            if node.written.line in self._starts[counter]:
                groups.append([])
            if self._operations(node, counter) or counter in self._counts(node):
                groups[-1].append(index)
            if node.written.line in self._ends[counter]:
                groups.append([])
        return list(filter(None, groups))

    def _divide(self, counter: str, nodes: Nodes, predecessors: Mapping[int, Sequence[int]]) -> None:
        """Counts back from each wait, along every path."""
        starts, ends = self._starts.setdefault(counter, set()), self._ends.setdefault(counter, set())
        operations: dict[int, list[int]] = {number: [] for number in nodes}  # the line of each
        pending = []  # a block, how many of its operations lie behind, and how many are still to be counted
        for number, block in nodes.items():
            for node in block:
                for part in node.instruction.parts:
                    if part.waits.get(counter):
                        pending.append((number, len(operations[number]), part.waits[counter]))
                        starts.add(node.written.line)
                        ends.add(node.written.line)
                    if self._isa.counters[counter].queue_of(part.traits) not in (None, ANY_ORDER):
                        operations[number].append(node.written.line)
        seen = set(pending)
        while pending:
            number, behind, left = pending.pop()
            if left > behind:
                onward = {(each, len(operations[each]), left - behind) for each in predecessors[number]} - seen
                seen |= onward
                pending += onward
            else:
                *covered, oldest_in_flight = operations[number][max(0, behind - left - 1) : behind - left + 1]
                starts.add(oldest_in_flight)
                if covered == [oldest_in_flight]:  # the count ends within a bundle
                    ends.add(oldest_in_flight)

    def _operations(self, node: Node, counter: str) -> bool:
        return any(counter in part.counters for part in node.instruction.parts)

    def _counts(self, node: Node) -> list[str]:
        """The counters on which it lets some operations stay in flight."""
        waits = (each for part in node.instruction.parts for each in part.waits.items())
        return [name for name, count in waits if count and name in self._isa.counters]
