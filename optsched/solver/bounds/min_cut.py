"""The fewest live registers over all prefixes that hold some instructions and lack others, as a minimum cut.

A prefix is closed under "needs": an instruction needs its predecessors, and the freeing of a value needs all its
readers. Each node has a cost in registers, so this is the closure of least cost. Flow moves cost from a node to one
that needs it, which leaves the least closure as it is. So each cut starts from the flow that the last one left.
"""

from typing import NamedTuple

import numpy as np

from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import (
    Mask,
    Neighbours,
    Records,
    by_row,
    predecessors_of,
    record_type,
    successors_of,
)
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

UNLIMITED = 1 << 40
INSIDE, OPEN, OUTSIDE = 1, 0, -1
SECONDS_FOR_A_NODE = 2.5e-8  # in one cut

NODE = record_type("cost", "side", "visit", "reached_by")
ARC = record_type("end", "opposite", "capacity")
PATH_SEARCH = record_type("visit", "reached")


class Network(NamedTuple):
    """The instructions come first among the nodes, and then the groups of readers."""

    node: Records
    first_arc: Ints
    arc: Records
    queue: Ints
    search: Records  # one
    predecessors: Neighbours
    successors: Neighbours
    on_before: Ints  # see `Registers`
    on_after: Ints
    entry: int


class Cuts:
    """For one of a problem's limits. Its edges need not run to higher indices."""

    def __init__(self, problem: Problem, column: int, clock: Clock) -> None:
        registers, n = problem.registers, problem.size
        needs = np.concatenate([problem.edges[:, 1], n + registers.group])
        needed = np.concatenate([problem.edges[:, 0], registers.member])
        node, arc = np.zeros(n + len(registers.size), NODE), np.zeros(2 * len(needs), ARC)
        node["cost"] = np.concatenate([registers.change[:, column], -registers.width[:, column]])
        ends = np.concatenate([needed, needs])
        first, (arc["end"], number) = by_row(np.concatenate([needs, needed]), len(node), ends, np.arange(len(arc)))
        arc["opposite"] = np.argsort(number)[np.roll(np.arange(len(arc)), len(needs))[number]]
        arc["capacity"] = np.where(number < len(needs), UNLIMITED, 0)
        self.size, self.clock = n, clock
        self.network = Network(
            node,
            first,
            arc,
            np.empty(len(node), np.int64),
            np.zeros(1, PATH_SEARCH),
            predecessors_of(problem.edges, n),
            successors_of(problem.edges, n),
            registers.on_before[:, column].copy(),
            registers.on_after[:, column].copy(),
            int(registers.entry[column]),
        )

    def held_at(self, instructions: Ints) -> Ints:
        """For each, the fewest registers that any order holds there; 0 once the time is up."""
        held = np.zeros(len(instructions), np.int64)
        _hold_each(self.network, np.ascontiguousarray(instructions), self.clock.stop, held)
        self.charge(2 * len(instructions))
        return held

    def prefix_ending_at(self, i: int) -> Mask:
        """The smallest of the prefixes that hold the fewest registers just after i."""
        _hold_each(self.network, np.array([i]), np.zeros(1, np.int64), np.zeros(1, np.int64))
        self.charge(2)
        return np.asarray(self.network.node["side"][: self.size] == INSIDE)

    def least(self, inside: Mask, outside: Mask) -> int:
        """The fewest live registers over the prefixes that hold the one set and lack the other."""
        self.network.node["side"] = OPEN
        self.network.node["side"][: self.size] = INSIDE * inside + OUTSIDE * outside
        self.charge(1)
        return least_live(self.network)

    def charge(self, cuts: int) -> None:
        self.clock.charge(1e-4 + SECONDS_FOR_A_NODE * len(self.network.node) * cuts)


@kernel
def _hold_each(network: Network, instructions: Ints, stop: Ints, held: Ints) -> None:
    for place, i in enumerate(instructions):
        for is_after in range(0 if stop[0] else 2):
            open_all(network)
            extra = pin_around(network, i, is_after > 0)
            held[place] = max(held[place], least_live(network) + extra)


@inner
def open_all(network: Network) -> None:
    for node in network.node:
        node.side = OPEN


@inner
def pin_around(network: Network, i: int, is_after: bool) -> int:
    """Makes the prefix end just after i, or just before it. Returns what i holds on top of that prefix's registers."""
    others = network.successors if is_after else network.predecessors
    network.node[i].side = INSIDE if is_after else OUTSIDE
    for edge in range(others.first[i], others.first[i + 1]):
        network.node[others.item[edge]].side = OUTSIDE if is_after else INSIDE
    return int(network.on_after[i] if is_after else network.on_before[i])


@kernel
def least_live(network: Network) -> int:
    """The least cost of a prefix that agrees with the sides given. The smallest such prefix is left as the inside."""
    nodes = network.node
    for start in range(len(nodes) - 1, -1, -1):
        if nodes[start].side == INSIDE:
            nodes[start].side, nodes[start].cost = OPEN, nodes[start].cost - UNLIMITED
    live: int = network.entry
    for start in range(len(nodes) - 1, -1, -1):
        while nodes[start].side == OPEN and nodes[start].cost < 0:
            if not push(network, start, INSIDE, -nodes[start].cost):
                for reached in network.queue[: network.search[0].reached]:
                    node = nodes[reached]
                    node.side, node.cost = INSIDE, node.cost + UNLIMITED * (node.cost < -UNLIMITED // 2)
                    live += node.cost
    return live


@inner
def push(network: Network, start: int, side: int, most: int) -> int:
    """Makes `start` dearer to have on this side by up to `most`, at the expense of a node that must then join it.

    Returns by how much. If by nothing, the queue holds all that must join it, and none of them minds.
    """
    nodes, arcs, search = network.node, network.arc, network.search[0]
    search.visit += 1
    nodes[start].visit, network.queue[0], search.reached, place = search.visit, start, 1, 0
    while place < search.reached:
        here = network.queue[place]
        place += 1
        for arc in range(network.first_arc[here], network.first_arc[here + 1]):
            node = nodes[arcs[arc].end]
            if node.visit == search.visit or node.side == side or not arcs[_along(arcs, arc, side)].capacity:
                continue
            node.visit, node.reached_by = search.visit, arc
            if node.side == -side or node.cost * side > 0:
                return _augment(network, start, arcs[arc].end, side, most if node.side else min(most, node.cost * side))
            network.queue[search.reached] = arcs[arc].end
            search.reached += 1
    return 0


@inner
def _along(arcs: Records, arc: int, side: int) -> int:
    """What a node needs joins it inside, and what needs it joins it outside."""
    return arc if side == INSIDE else int(arcs[arc].opposite)


@inner
def _augment(network: Network, start: int, end: int, side: int, amount: int) -> int:
    nodes, arcs = network.node, network.arc
    for is_sending in range(2):
        here = end
        while here != start:
            arc = arcs[_along(arcs, nodes[here].reached_by, side)]
            if is_sending:
                arc.capacity -= amount
                arcs[arc.opposite].capacity += amount
            else:
                amount = min(amount, arc.capacity)
            here = arcs[arcs[nodes[here].reached_by].opposite].end
    nodes[start].cost += amount * side
    nodes[end].cost -= amount * side
    return amount
