"""A loop as a graph of what must stay true, with the dependences that other registers would lift left out."""

from collections.abc import Iterator, Set
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from optsched.apply.assembly.nodes import fence_edges, nodes_by_origin, nodes_of
from optsched.apply.assembly.options import SETPRIO
from optsched.apply.assembly.values import Values
from optsched.core.code import Code
from optsched.isa import Effects, Via
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.dependences import Dependence

_THROUGH_VECTORS: frozenset[Via] = frozenset({"vector", "first", "addend", "stored", "accumulator", "overlap"})


class Delay(NamedTuple):
    """How long a node must wait after another."""

    latency: int = 0  # cycles, which the hardware sees to
    states: int = 0  # wait states, which padding sees to
    states_if_packed: int = 0  # those where the earlier node runs as part of a packed instruction


class Graph:
    """Nodes are numbered in the written order. A source is a node and how many iterations back it ran."""

    def __init__(self, body: Body, code: Code, machine: Machine, lifted: Set[str]) -> None:
        if SETPRIO in lifted:
            body = _with_free_priorities(body)
        self.body, self.nodes = body, nodes_of(body, code, machine, lifted)
        self.values = Values(self.nodes, code)
        self.delays: list[dict[tuple[int, int], Delay]] = [{} for _ in self.nodes]  # by source
        self.awaited: list[set[tuple[int, int]]] = [set() for _ in self.nodes]  # the accesses that must have finished
        self._machine, self._wait_states = machine, cache(machine.wait_states)
        before: list[set[int]] = [set() for _ in self.nodes]
        for earlier, later in fence_edges(self.nodes):
            before[later].add(earlier)
        for first in (index for index, node in enumerate(self.nodes) if node.packed):
            before[first + 1].add(first)
        priorities = (index for index, x in enumerate(self.nodes) if x.step and x.step.instruction.mnemonic == SETPRIO)
        for earlier, later in pairwise(priorities):
            before[later].add(earlier)
        self.dependences = list(dict.fromkeys([*self.values.dependences(), *self._kept_dependences()]))
        for each in self.dependences:
            if not each.distance:
                before[each.after].add(each.before)
            self._time(each)
        self.predecessors = _without_implied(before)

    def _kept_dependences(self) -> Iterator[Dependence]:
        """Through memory and scalar registers, and from one iteration to the next, whose registers are all fixed."""
        body, nodes = self.body, nodes_by_origin(self.nodes)
        links = (
            each for each in body.links if each.via not in _THROUGH_VECTORS or (each.distance and each.kind == "data")
        )
        awaited = (Dependence(each[0], each[1], "data", "completion", each[2]) for each in body.memory.awaited)
        for each in (*links, *awaited):
            for earlier in nodes.get(each.before, ()):
                yield from (each._replace(before=earlier, after=later) for later in nodes.get(each.after, ()))

    def _time(self, dependence: Dependence) -> None:
        before, after, kind, via, distance = dependence
        earlier, later = self.nodes[before].step, self.nodes[after].step
        if earlier is None or later is None or kind == "order":
            return
        is_access = bool(earlier.instruction.counters)
        if is_access and (kind == "data" or (kind == "output" and not later.instruction.counters)):
            self.awaited[after].add((before, distance))
        latency = self._machine.interlock(earlier.opcode, later.opcode, via) if kind == "data" and not is_access else 0
        packed = self.nodes[before].packed or (before and self.nodes[before - 1].packed) or earlier
        states = (self._wait_states(each.opcode, later.opcode, kind, via) for each in (earlier, packed))
        delay = Delay(latency if latency > earlier.timing.issue else 0, *states)
        if via != "completion" and max(delay) > 0 and distance <= 1:
            known = self.delays[after].get((before, distance), delay)
            self.delays[after][before, distance] = Delay(*map(max, known, delay))


def _with_free_priorities(body: Body) -> Body:
    """Otherwise `s_setprio` counts as a fence, which no access passes."""
    steps = [
        each._replace(instruction=structs.replace(each.instruction, effects=Effects()))
        if each.instruction.mnemonic == SETPRIO
        else each
        for each in body.steps
    ]
    return structs.replace(body, steps=steps)


def _without_implied(before: list[set[int]]) -> list[list[int]]:
    """The transitive reduction. Edges point forward, so the latest predecessor is the first to look at."""
    ancestors: list[int] = []
    found = []
    for earlier in before:
        reached, needed = 0, []
        for each in sorted(earlier, reverse=True):
            if not reached >> each & 1:
                needed.append(each)
                reached |= ancestors[each] | 1 << each
        ancestors.append(reached)
        found.append(needed)
    return found
