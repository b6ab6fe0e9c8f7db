"""An arrangement of a loop as the code that it stands for."""

from bisect import bisect_right
from typing import NamedTuple

from msgspec import structs

from optsched.apply.assembly.graph import Graph
from optsched.apply.assembly.search.annealer import Arrangement
from optsched.apply.assembly.spelling import renamed
from optsched.final.compiled_loop import Route, route_of
from optsched.machine import Machine
from optsched.program.assembly.padding import Padder
from optsched.program.assembly.steps import Step, make_step


class Candidate(NamedTuple):
    route: Route  # with its padding. Each other step has the line of the instruction that it stands for.
    lines: list[tuple[int, int]]  # the block and the line of each of those steps and of each mark, in order
    moved: int  # instructions, as are the next two
    renamed: int
    split: int


def candidate_of(graph: Graph, arrangement: Arrangement, padder: Padder, machine: Machine, share: float) -> Candidate:
    placed: list[tuple[int, Step]] = []
    lines, respelled = [], set()
    for index in (each for each in arrangement.order if each - 1 not in arrangement.joined):
        node = graph.nodes[index]
        lines += [(node.block, node.line)] * bool(node.line)
        if (step := node.packed if index in arrangement.joined else node.step) is None:
            continue
        shifts = [arrangement.shifts[each] for each in graph.values.groups_named(index, step)]
        if any(shifts):
            statement = structs.replace(step.statement, operands=renamed(step.statement.operands, shifts))
            step = make_step(statement, machine, step.block)
            respelled.add(node.origin)
        placed.append((node.origin, step))
    split = sum(node.packed is not None for node in graph.nodes) - len(arrangement.joined)
    route = route_of(padder.pad_steps(placed), machine, share)
    return Candidate(route, lines, _moved([origin for origin, _ in placed]), len(respelled), split)


def _moved(origins: list[int]) -> int:
    """The fewest instructions to take out and put back: all but the longest run that kept its order."""
    ends: list[int] = []
    for origin in origins:
        ends[(place := bisect_right(ends, origin)) : place + 1] = [origin]
    return len(origins) - len(ends)
