"""The state that a prefix of an order leaves, and when one state is as good as another."""

from typing import NamedTuple

import numpy as np

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.solver.problem.arrays import Int32s, Neighbours, Records, copy_row, number_rows, record_type
from optsched.solver.problem.bits import contains, count_ones, toggle, words_for
from optsched.solver.problem.resources import Rooms
from optsched.solver.search.rooms import enter, is_no_fuller
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner

NEVER = 1 << 28


class Dag(NamedTuple):
    """The instructions, numbered by kind and, within a kind, most urgent first."""

    kind: Ints
    first_of_kind: Ints
    gap: Ints
    holes: Ints
    rooms: Rooms
    head: Ints
    tail: Ints
    predecessors: Neighbours
    successors: Neighbours
    producers: Neighbours  # the predecessors whose latency is longer than the machine's gap
    longest_latency: Ints  # to the instructions that it is a producer of; 0 if there are none
    ancestors_of_kind: Ints  # a set for each instruction; only an exact search has them


STATE = record_type(
    "now",  # when the last instruction issued
    "length",  # the largest cycle + tail so far
    "bound",  # on every completion; NEVER once another state has replaced this one
    "merit",
    "hash",
    "next_in_bucket",
    "in_flight",  # how many
    "guided",  # the place in the guide of the first instruction that has not issued
    "is_risky",  # the guide cannot finish it within the limits
)
IN_FLIGHT = np.dtype([("instruction", np.int32), ("cycle", np.int32)])


class Layer(NamedTuple):
    """States with equally many instructions issued, one to a row."""

    state: Records
    issued: Ints  # a set
    ready: Ints  # a set: not issued, but every predecessor is
    free: Int32s  # by kind: the first cycle that the machine allows
    needed: Int32s  # by kind: no earlier than `free`, and no later than any completion can next issue that kind
    closed: Ints  # by kind: the holes of open windows, as bits from `now`
    queued: Int32s  # [queue, place]: see `rooms`
    in_flight: Records  # the issued instructions whose latency has not passed
    live: Ints  # by register limit
    work_left: Int32s  # by term of the bound


def empty_layer(dag: Dag, width: int, limits: int, terms: int) -> Layer:
    words, kinds = words_for(len(dag.kind)), len(dag.gap)
    return Layer(
        np.empty(width, STATE),
        np.empty((width, words), np.int64),
        np.empty((width, words), np.int64),
        np.empty((width, kinds), np.int32),
        np.empty((width, kinds), np.int32),
        np.empty((width, kinds if dag.holes.any() else 0), np.int64),
        np.empty((width, len(dag.rooms.depth), 1 + dag.rooms.depth.max(initial=0)), np.int32),
        np.empty((width, _most_in_flight(dag)), IN_FLIGHT),
        np.empty((width, limits), np.int64),
        np.empty((width, terms), np.int32),
    )


def _most_in_flight(dag: Dag) -> int:
    """Of those that never share a cycle, all but the k longest latencies end within the next longest."""
    lane = np.where(dag.gap.diagonal() == 0, -1, number_rows(dag.gap == 0))[dag.kind]
    most = np.count_nonzero(dag.longest_latency[lane < 0])
    for each in range(lane.max() + 1):
        latencies = np.append(-np.sort(-dag.longest_latency[lane == each]), 0)
        most += (np.arange(len(latencies)) + latencies).min()
    return int(most)


@inner
def closed_stages(layer: Layer, s: int, kind: int) -> int:
    return int(layer.closed[s, kind]) if layer.closed.shape[1] else 0


@inner
def issue_on_machine(dag: Dag, here: Layer, parent: int, i: int, cycle: int, there: Layer, s: int) -> None:
    """Fills in as much of state s as comparing it needs: the parent, with i issued at this cycle."""
    kind, elapsed = dag.kind[i], min(cycle - here.state[parent].now, MAX_WINDOW_STAGES)
    copy_row(here.issued[parent], there.issued[s])
    toggle(there.issued[s], i)
    for later in range(len(dag.gap)):
        there.free[s, later] = max(here.free[parent, later], cycle + dag.gap[kind, later])
    for room in range(len(dag.rooms.depth)):
        enter(dag.rooms, room, kind, cycle, here.queued[parent, room], there.queued[s, room], there.free[s])
    for later in range(len(dag.gap)):
        there.needed[s, later] = max(here.needed[parent, later], there.free[s, later])
    for later in range(here.closed.shape[1]):
        there.closed[s, later] = here.closed[parent, later] >> elapsed | dag.holes[kind, later]
    count = 0
    for place in range(here.state[parent].in_flight):
        earlier = here.in_flight[parent, place]
        if earlier.cycle + dag.longest_latency[earlier.instruction] > cycle:
            there.in_flight[s, count] = earlier
            count += 1
    if dag.longest_latency[i]:
        there.in_flight[s, count].instruction, there.in_flight[s, count].cycle = i, cycle
        count += 1
    state = there.state[s]
    state.now, state.in_flight = cycle, count
    state.length = max(here.state[parent].length, cycle + dag.tail[i])


@inner
def release_successors(dag: Dag, was_ready: Ints, i: int, issued: Ints, ready: Ints) -> None:
    copy_row(was_ready, ready)
    toggle(ready, i)
    for edge in range(dag.successors.first[i], dag.successors.first[i + 1]):
        j = dag.successors.item[edge]
        waiting, end = dag.predecessors.first[j], dag.predecessors.first[j + 1]
        while waiting < end and contains(issued, dag.predecessors.item[waiting]):
            waiting += 1
        if waiting == end and not contains(ready, j):
            toggle(ready, j)


@inner
def machine_is_no_later(dag: Dag, layer: Layer, a: int, b: int) -> bool:
    """Whether the port, the units, the windows and the queues allow after state a all that can follow state b."""
    no_later: bool = layer.state[a].length <= layer.state[b].bound
    for kind in range(layer.free.shape[1]):
        no_later &= layer.free[a, kind] <= layer.needed[b, kind]
    for kind in range(layer.closed.shape[1] if no_later else 0):
        start = layer.needed[b, kind]
        mine = layer.closed[a, kind] >> min(start - layer.state[a].now, MAX_WINDOW_STAGES)
        theirs = layer.closed[b, kind] >> min(start - layer.state[b].now, MAX_WINDOW_STAGES)
        no_later &= mine & ~theirs == 0
    for room in range(len(dag.rooms.depth) if no_later else 0):
        no_later &= is_no_fuller(dag.rooms, room, layer.queued[a, room], layer.queued[b, room], layer.needed[b])
    return no_later


@inner
def results_are_no_later(dag: Dag, layer: Layer, a: int, b: int) -> bool:
    """Whether each result in flight in state a arrives by the time that state b, with the same issued, could use it."""
    for place in range(layer.state[a].in_flight):
        i, cycle = layer.in_flight[a, place].instruction, layer.in_flight[a, place].cycle
        if cycle <= _issue_cycle(layer, b, i):
            continue
        for edge in range(dag.successors.first[i], dag.successors.first[i + 1]):
            j, arrives = dag.successors.item[edge], cycle + dag.successors.latency[edge]
            if not (contains(layer.issued[b], j) or _waits_until(dag, layer, b, j, arrives)):
                return False
    return True


@inner
def _issue_cycle(layer: Layer, s: int, i: int) -> int:
    """-NEVER unless i is in flight."""
    for place in range(layer.state[s].in_flight - 1, -1, -1):
        if layer.in_flight[s, place].instruction == i:
            return int(layer.in_flight[s, place].cycle)
    return -NEVER


@inner
def _waits_until(dag: Dag, layer: Layer, s: int, j: int, cycle: int) -> bool:
    """Whether j surely cannot issue before this cycle: for its head, its ancestors of its own kind, or a producer."""
    kind, ahead = dag.kind[j], 0
    for word in range(dag.first_of_kind[kind] >> 6, (j >> 6) + 1):
        ahead += count_ones(dag.ancestors_of_kind[j, word] & ~layer.issued[s, word])
    if max(dag.head[j], layer.needed[s, kind] + ahead * dag.gap[kind, kind]) >= cycle:
        return True
    for edge in range(dag.producers.first[j], dag.producers.first[j + 1]):
        producer = dag.producers.item[edge]
        is_issued = contains(layer.issued[s], producer)
        earliest = _issue_cycle(layer, s, producer) if is_issued else layer.needed[s, dag.kind[producer]]
        if earliest + dag.producers.latency[edge] >= cycle:
            return True
    return False
