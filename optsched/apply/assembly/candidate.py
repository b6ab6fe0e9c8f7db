"""An arrangement of a loop as the code that it stands for."""

from bisect import bisect_right
from typing import NamedTuple

from msgspec import structs

from optsched.apply.assembly.graph import Graph
from optsched.apply.assembly.search.annealer import Arrangement
from optsched.apply.assembly.spelling import renamed
from optsched.final.compiled_loop import Route, route_of
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.padding import Padder, padding_statements
from optsched.program.assembly.padding.nops import Nops
from optsched.program.assembly.steps import Step, make_step


class Candidate(NamedTuple):
    route: Route  # as it is timed
    body: Body  # with its padding. Each other step has the line of the instruction that it stands for.
    lines: list[tuple[int, int]]  # the block and the line of each of those steps and of each mark, in order
    moved: int  # instructions, as are the next two
    renamed: int
    split: int


def candidate_of(graph: Graph, arrangement: Arrangement, padder: Padder, machine: Machine, share: float) -> Candidate:
    placed: list[tuple[int, Step]] = []
    lines, respelled = [], set()
    for index in (each for each in arrangement.order if each - 1 not in arrangement.joined):
        node = graph.nodes[index]
        if node.line:
            lines.append((node.block, node.line))
        if (step := node.packed if index in arrangement.joined else node.step) is None:
            continue
        shifts = [arrangement.shifts[each] for each in graph.values.groups_named(index, step)]
        if any(shifts):
            statement = structs.replace(step.statement, operands=renamed(step.statement.operands, shifts))
            step = make_step(statement, machine, step.block)
            respelled.add(node.origin)
        placed.append((node.origin, step))
    split = sum(node.packed is not None for node in graph.nodes) - len(arrangement.joined)
    body = padder.pad_steps(placed)
    route = route_of(_with_exit_wait(body, padder, machine), machine, share)
    return Candidate(route, body, lines, _moved([origin for origin, _ in placed]), len(respelled), split)


def _with_exit_wait(body: Body, padder: Padder, machine: Machine) -> Body:
    """A block would otherwise seem to gain by leaving a wait to the edge out of it. A loop pays that only once."""
    last = body.steps[-1]
    if body.loop or last.instruction.mnemonic.startswith("s_endpgm"):
        return body
    waits = padding_statements(padder.exit_counts(body, last.block), Nops(), body.isa)
    return structs.replace(body, steps=[*body.steps, *(make_step(each, machine, last.block) for each in waits)])


def _moved(origins: list[int]) -> int:
    """The fewest instructions to take out and put back: all but the longest run that kept its order."""
    ends: list[int] = []
    for origin in origins:
        ends[(place := bisect_right(ends, origin)) : place + 1] = [origin]
    return len(origins) - len(ends)
