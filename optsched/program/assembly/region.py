"""A path through assembly as a scheduling problem: its orders keep every register where it was allocated."""

from optsched.core.errors import InputError
from optsched.core.region import MAX_INSTRUCTIONS, CarriedEdge, Edge, Instruction, Loop, Origin, Region
from optsched.core.validation import MAX_DISTANCE
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.dependences import strongest_edges


def body_region(body: Body, name: str, origin: Origin, machine: Machine) -> Region:
    """Waits and nops become the latencies of edges."""
    steps, kept = body.steps, body.kept
    if len(kept) > MAX_INSTRUCTIONS:
        cause = f"{name} has {len(kept):,} instructions, over the limit of {MAX_INSTRUCTIONS:,}"
        raise InputError(cause, origin.file, steps[0].statement.line)
    number = {index: place for place, index in enumerate(kept)}
    branch = steps[-1].timing.issue if body.loop and steps[-1].opcode.is_branch else 0
    costs = [step.opcode for step in steps]
    dependences = (each for each in body.dependences() if each.before in number and each.after in number)
    edges, carried = [], []
    for before, after, kind, latency, distance in strongest_edges(dependences, costs, machine):
        if not distance:
            edges.append(Edge(number[before], number[after], kind, latency))
        # Iterations do not mix, so a short carried edge says nothing; a load's may grow on another machine.
        elif (kind == "data" and costs[before].space) or latency > steps[before].timing.issue + branch:
            carried.append(CarriedEdge(number[before], number[after], kind, latency, min(distance, MAX_DISTANCE)))
    opcodes = {steps[index].statement.mnemonic: steps[index].opcode.timing for index in reversed(kept)}
    instructions = tuple(
        Instruction(
            statement.mnemonic,
            timing=None if timing == opcodes[statement.mnemonic] else timing,
            text=statement.text,
            line=statement.line,
            source=statement.source,
        )
        for statement, _, _, timing, _ in (steps[index] for index in kept)
    )
    region = Region(
        name=name,
        target=machine.target,
        machine=machine.name,
        opcodes=opcodes,
        instructions=instructions,
        edges=tuple(edges),
        loop=Loop(tuple(carried), branch) if body.loop else None,
        origin=origin,
    )
    return machine.with_queues(region)
