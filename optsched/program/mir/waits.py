"""Finds the wait at which each memory operation must have finished, in this iteration or a later one.

Waits are barriers in the DAG, so every legal order has the same operations between any two of them. Within such a
segment an operation counts as later than another only if the DAG says so. Each edge thus holds for every order.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

from optsched.core.region import CarriedEdge
from optsched.machine import Machine
from optsched.program.mir.alias import Aliasing
from optsched.program.mir.counters import FENCED, MARKS, MAX_COUNT, demands, raised_counters
from optsched.program.mir.node import Link, Node

MAX_READERS = 64  # LDS accesses that are tried against one load to LDS


class Wait(NamedTuple):
    distance: int  # iterations later
    position: int


def wait_edges(
    nodes: Sequence[Node], links: Iterable[Link], aliasing: Aliasing, machine: Machine, *, loop: bool, uses_marks: bool
) -> Iterator[CarriedEdge]:
    """Edges from operations to their waits. Those of distance 0 lie within one pass."""
    raised = [raised_counters(node, uses_marks=uses_marks) for node in nodes]
    demanded = [demands(node) for node in nodes]
    successors: list[list[int]] = [[] for _ in range(len(nodes) + 1)]
    for link in links:
        successors[link.before].append(link.after)
    first: dict[int, Wait] = {}
    for counter in sorted({name for each in demanded for name in each}):
        waits = [(index, each[counter]) for index, each in enumerate(demanded) if counter in each]
        members = [counter in each for each in raised]
        for index, wait in _covering_waits(nodes, successors, members, waits, counter == MARKS, loop=loop):
            if counter == FENCED and not nodes[index].effects.dma:
                latency = machine.edge_latency(nodes[index].cost, nodes[wait.position].cost, "order", "memory")
                yield CarriedEdge(index, wait.position, "order", latency, wait.distance)
            else:
                first[index] = min(wait, first.get(index, wait))
    implied = _compiler_waits(nodes, raised, first, aliasing, loop=loop)
    for index, wait in chain(first.items(), implied):
        latency = machine.edge_latency(nodes[index].cost, nodes[wait.position].cost, "data", "completion")
        yield CarriedEdge(index, wait.position, "data", latency, wait.distance)


def _covering_waits(
    nodes: Sequence[Node],
    successors: Sequence[list[int]],
    members: list[bool],
    waits: list[tuple[int, int]],
    by_marks: bool,
    *,
    loop: bool,
) -> Iterator[tuple[int, Wait]]:
    """For each member, the first wait before which enough has surely been counted after it."""
    counted = [node.instruction.opcode == "ASYNCMARK" for node in nodes] if by_marks else members
    before = [0, *accumulate(counted)]
    positions = [position for position, _ in waits]
    rounds = 1 if not loop else MAX_COUNT + 2 if before[-1] else 2
    for index, segment_end, surely_later in _later_in_segment(nodes, successors, counted, members):
        for step in range(bisect_right(positions, index), rounds * len(waits)):
            distance, (position, allowed) = step // len(waits), waits[step % len(waits)]
            later = surely_later + distance * before[-1] + before[position] - before[segment_end]
            # A group is closed by its own mark, which is not one of those that may stay open.
            if later >= allowed + by_marks:
                yield index, Wait(distance, position)
                break


def _later_in_segment(
    nodes: Sequence[Node], successors: Sequence[list[int]], counted: list[bool], members: list[bool]
) -> Iterator[tuple[int, int, int]]:
    """Each member, the end of its segment, and the counted instructions there that the DAG puts after it."""
    end, bits = len(nodes), 0
    reach: dict[int, int] = {}
    for index in reversed(range(len(nodes))):
        later = 0
        if not nodes[index].effects.barrier:
            for after in successors[index]:
                later |= reach.get(after, 0)
        if members[index]:
            yield (index, index + 1, 0) if nodes[index].effects.barrier else (index, end, later.bit_count())
        if nodes[index].effects.barrier:
            end, bits, reach = index, 0, {}
        else:
            reach[index] = later | counted[index] << bits
            bits += counted[index]


def _compiler_waits(
    nodes: Sequence[Node], raised: list[tuple[str, ...]], covered: dict[int, Wait], aliasing: Aliasing, *, loop: bool
) -> Iterator[tuple[int, Wait]]:
    """If nothing has waited for a plain load to LDS, the compiler does, before an LDS access that may alias it."""
    copies = [index for index, node in enumerate(nodes) if node.effects.dma and FENCED in raised[index]]
    accesses = {index: aliasing.access(node) for index, node in enumerate(nodes) if copies and "ds" in raised[index]}
    positions = list(accesses)
    for index in copies:
        copy, start = aliasing.access(nodes[index]), bisect_right(positions, index)
        for step in islice(range(start, start + len(positions) if loop else len(positions)), MAX_READERS):
            wait = Wait(step // len(positions), positions[step % len(positions)])
            if index in covered and covered[index] < wait:
                break
            if aliasing.may_alias(copy, accesses[wait.position]):
                yield index, wait
