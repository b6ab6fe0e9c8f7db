"""Finds the instruction by which each memory operation must have finished, in this iteration or a later one.

Waits are barriers in the DAG, and `counted` keeps what each one covers, so these hold for every legal order.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice

from optsched.core.code import MAX_IN_FLIGHT
from optsched.isa import Instruction, Isa
from optsched.program.dependences import Accesses, Dependence
from optsched.program.mir.node import Node
from optsched.program.waits import Event, retirements

MAX_READERS = 64  # LDS accesses that are tried against one load to LDS
# Counters that only the compiler keeps.
MARKS = "marks"  # counts each ASYNCMARK, which closes a group of asynchronous copies
FENCED = "fenced"  # what a fence waits for, though no wait is written

_Wait = tuple[int, int]  # the iterations that it lies ahead, and its position


def completions(
    nodes: Sequence[Node], accesses: Accesses, isa: Isa, *, loop: bool, marks: bool
) -> Iterator[Dependence]:
    """`marks` says whether the function has an ASYNCMARK."""
    grouped = {index for index, node in enumerate(nodes) if _is_marked_copy(node, marks)}
    events = [event for index, node in enumerate(nodes) for event in _events(index, node, index in grouped, isa)]
    first: dict[int, _Wait] = {}
    for operation, wait, distance, counter in retirements(events, loop=loop):
        effects = nodes[operation].instruction.effects
        if counter == FENCED and not effects.dma:
            yield Dependence(operation, wait, "order", "memory", distance)
        elif effects.is_ordered_access or effects.barrier:  # anything else may pass a wait
            first[operation] = min((distance, wait), first.get(operation, (distance, wait)))
    closing = [index for index, node in enumerate(nodes) if node.instruction.name == "ASYNCMARK"]
    waits_of_marks = [first.pop(each, None) for each in closing]
    for copy in sorted(grouped) if closing else ():
        later, place = divmod(bisect_left(closing, copy), len(closing))
        if (found := waits_of_marks[place]) and (loop or not later):
            first[copy] = min((found[0] + later, found[1]), first.get(copy, (found[0] + later, found[1])))
    copies = [index for index, node in enumerate(nodes) if node.instruction.effects.dma and index not in grouped]
    for operation, (distance, wait) in (*first.items(), *_compiler_waits(nodes, copies, first, accesses, loop=loop)):
        yield Dependence(operation, wait, "data", "completion", distance)


def _is_marked_copy(node: Node, marks: bool) -> bool:
    instruction = node.instruction
    asked = marks and [each.text for each in node.written.sources[-1:]] == ["1"]
    return instruction.effects.dma and (asked or not instruction.traits.isdisjoint(("async", "tensor")))


def _events(index: int, node: Node, is_marked: bool, isa: Isa) -> Iterator[Event]:
    written = node.written
    if written.opcode == "ASYNCMARK":
        yield Event(index, [MARKS], {})
    elif written.opcode == "WAIT_ASYNCMARK" and written.first_immediate is not None:
        yield Event(index, [], {MARKS: min(written.first_immediate % 2**16, MAX_IN_FLIGHT)})
    elif written.opcode == "ATOMIC_FENCE":
        single_thread = [each.text for each in written.operands[1:2]] == ["0"]
        yield Event(index, [], {} if single_thread else {FENCED: 0})
    for part in node.instruction.parts:
        if part.counters or part.waits:
            fenced = not is_marked and (node.instruction.effects.dma or _is_lds_access(node.instruction))
            waits = part.waits if node.instruction.effects.barrier else {}
            yield Event(index, [*_counted_in_order(part, isa), *[FENCED] * fenced], waits)


def _counted_in_order(part: Instruction, isa: Isa) -> Iterator[str]:
    for name in part.counters:
        counter = isa.counters[name]
        if counter.guards == "results" and part.traits.isdisjoint(counter.any_order):
            yield name


def _is_lds_access(instruction: Instruction) -> bool:
    return instruction.effects.space == "ds" and instruction.effects.is_ordered_access


def _compiler_waits(
    nodes: Sequence[Node], copies: Sequence[int], covered: dict[int, _Wait], accesses: Accesses, *, loop: bool
) -> Iterator[tuple[int, _Wait]]:
    """If nothing has waited for a plain load to LDS, the compiler does, before an LDS access that may alias it."""
    positions = [index for index, node in enumerate(nodes) if copies and _is_lds_access(node.instruction)]
    for copy in copies:
        start = bisect_right(positions, copy)
        for step in islice(range(start, start + len(positions) if loop else len(positions)), MAX_READERS):
            wait = step // len(positions), positions[step % len(positions)]
            if copy in covered and covered[copy] < wait:
                break
            if accesses.must_precede(copy, wait[1]):
                yield copy, wait
