"""A graph as the arrays that the compiled search reads. A range of rows runs from `first_` up to `last_`, exclusive."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.apply.assembly.graph import Delay, Graph
from optsched.apply.assembly.values import FIXED, Group, Span
from optsched.final.adapter import role_of
from optsched.program.assembly.liveness import FILE
from optsched.program.assembly.steps import Step
from optsched.timing.cu.program import VECTOR_SLOTS, Role

Records = NDArray[Any]
Numbers = NDArray[np.int32]

NONE = -1
MATRIX, VECTOR, LDS_BUS, PORTS = range(4)  # what an instruction passes through, and so may hold back the next one to
LDS, MEMORY, PATHS = range(3)  # each serves its accesses in order
FURTHEST_BACK = 3  # iterations; an access from before that has finished


def _record(fields: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int32) for name in fields.split()])


# What an instruction is to the timing. Its kind indexes the costs.
_TIMED = _record("kind port path is_scalar_load slots first_delay last_delay first_awaited last_awaited")
_DELAY = _record("source latency states states_if_packed")  # a source in an earlier iteration is so many laps lower
# `packed` is the row that the first of two halves is timed as while they are one; `opens` counts registers.
_NODE = _record("packed first_predecessor last_predecessor first_closed last_closed opens opens_vgprs")
_SPAN = _record("group register width vgprs opener clobbers is_unread linger first_closer last_closer")
_GROUP = _record("first_span last_span lowest highest is_aligned changes_file")


class RegisterCounts(NamedTuple):
    vgprs: int
    agprs: int


class Timed(NamedTuple):
    """One row for each node, then one for each packed instruction, and last an empty one for its second half."""

    rows: Records
    delays: Records
    awaited: Numbers
    size: int  # nodes
    laps_around: int  # that are run before the one that is edited, and after it; 0 for a block


class Moves(NamedTuple):
    nodes: Records
    predecessors: Numbers
    closed: Numbers  # the spans that each node is a closer of


class Registers(NamedTuple):
    spans: Records
    closers: Numbers
    groups: Records
    allowed: RegisterCounts  # that a rewrite may name
    named: RegisterCounts  # as written; any more need a larger allocation


def timed_of(graph: Graph) -> tuple[Timed, list[Step | None]]:
    """With an example of each kind. Kind 0 is that of a node which is no instruction."""
    size, packed = len(graph.nodes), [index for index, node in enumerate(graph.nodes) if node.packed]
    steps = [*(node.step for node in graph.nodes), *(graph.nodes[each].packed for each in packed), None]
    members = [*([each] for each in range(size)), *([each, each + 1] for each in packed), []]
    delays = [_delays(graph, each) for each in members]
    awaited = [
        sorted({node - size * back for each in one for node, back in graph.awaited[each] if back <= FURTHEST_BACK})
        for one in members
    ]
    keys = [step and (step.opcode, step.timing.issue, role_of(step)) for step in steps]
    examples = {None: None, **dict(zip(keys, steps, strict=True))}
    kinds = {key: number for number, key in enumerate(examples)}
    traits = {key: _traits(step) for key, step in examples.items()}
    ranges = zip(_ranges(delays), _ranges(awaited), strict=True)
    rows = [(kinds[key], *traits[key], *one, *other) for key, (one, other) in zip(keys, ranges, strict=True)]
    furthest = max((back for each in graph.awaited for _, back in each), default=0)
    laps = (1 + min(max(furthest, 1), FURTHEST_BACK)) * graph.body.loop
    flat = np.array([each for one in delays for each in one], _DELAY)
    return Timed(np.array(rows, _TIMED), flat, _flat(awaited), size, laps), list(examples.values())


def moves_of(graph: Graph, registers: Registers) -> Moves:
    size = len(graph.nodes)
    closed: list[list[int]] = [[] for _ in range(size)]
    opens = np.zeros((size + 1, 2), int)  # the last is for OUTSIDE
    for number, span in enumerate(registers.spans):
        opens[span["opener"]] += span["width"], span["vgprs"]
        for node in registers.closers[span["first_closer"] : span["last_closer"]].tolist():
            closed[node].append(number)
    rows_of_packed = iter(range(size, 2 * size))
    ranges = zip(graph.nodes, _ranges(graph.predecessors), _ranges(closed), opens.tolist(), strict=False)
    nodes = [(next(rows_of_packed) if node.packed else NONE, *one, *other, *new) for node, one, other, new in ranges]
    return Moves(np.array(nodes, _NODE), _flat(graph.predecessors), _flat(closed))


def registers_of(
    spans: Sequence[Span], groups: Sequence[Group], allowed: RegisterCounts, named: RegisterCounts
) -> Registers:
    members: list[list[Span]] = [[] for _ in groups]
    for span in spans:
        members[span.group].append(span)
    spans = [span for each in members for span in each]
    rows = [
        (
            *(group, register, width, width * (register < FILE and not groups[group].changes_file)),
            *(opener, clobbers, is_unread, linger, *closers),
        )
        for (group, register, width, opener, _, clobbers, is_unread, linger), closers in zip(
            spans, _ranges([each.closers for each in spans]), strict=True
        )
    ]
    extents = [
        (min(each.register for each in one), max(each.register + each.width for each in one) - 1) if one else (0, 0)
        for one in members
    ]
    assert not groups[FIXED].changes_file
    records = [
        (*ranges, *extent, *group) for ranges, extent, group in zip(_ranges(members), extents, groups, strict=True)
    ]
    return Registers(
        np.array(rows, _SPAN), _flat(each.closers for each in spans), np.array(records, _GROUP), allowed, named
    )


def _traits(step: Step | None) -> tuple[int, int, bool, int]:
    """Its port and its path, whether it is a scalar load, and its slots."""
    if step is None:
        return NONE, NONE, False, 0
    role, slot = role_of(step), step.timing.slot
    path = LDS if role == Role.LDS else MEMORY if role >= Role.CACHED else NONE
    port = MATRIX if step.opcode.is_matrix else VECTOR if slot in VECTOR_SLOTS else LDS_BUS if path == LDS else NONE
    return port, path, role == Role.SCALAR_LOAD, step.instruction.slots


def _delays(graph: Graph, members: list[int]) -> list[tuple[int, ...]]:
    found: dict[int, Delay] = {}
    for (node, back), delay in (each for member in members for each in graph.delays[member].items()):
        if back or node not in members:
            source = node - back * len(graph.nodes)
            found[source] = Delay(*map(max, delay, found.get(source, delay)))
    return [(source, *delay) for source, delay in found.items()]


def _ranges(lists: Sequence[Sequence[object]]) -> list[tuple[int, int]]:
    return [(end - len(each), end) for each, end in zip(lists, accumulate(map(len, lists)), strict=True)]


def _flat(lists: Iterable[Iterable[int]]) -> Numbers:
    return np.array([each for one in lists for each in one], np.int32)
