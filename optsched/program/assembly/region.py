"""A path through assembly as a scheduling problem: its orders keep every register where it was allocated."""

from optsched.core.errors import InputError
from optsched.core.region import MAX_INSTRUCTIONS, CarriedEdge, Edge, Instruction, Loop, Origin, Region
from optsched.core.validation import MAX_DISTANCE
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.wait_slots import wait_slots
from optsched.program.dependences import strongest_edges


def body_region(body: Body, name: str, origin: Origin, machine: Machine) -> Region:
    """Waits and nops become the latencies of edges. The waits that every order needs are instructions too."""
    steps, kept = body.steps, body.kept
    if len(kept) > MAX_INSTRUCTIONS:
        cause = f"{name} has {len(kept):,} instructions, over the limit of {MAX_INSTRUCTIONS:,}"
        raise InputError(cause, origin.file, steps[0].statement.shown)
    members = set(kept)
    dependences = [each for each in body.dependences() if each.before in members and each.after in members]
    slots = wait_slots(body, dependences)[: MAX_INSTRUCTIONS - len(kept)]
    kept = sorted([*kept, *(each.wait for each in slots)])
    number = {index: place for place, index in enumerate(kept)}
    branch = steps[-1].timing.issue if body.loop and steps[-1].opcode.is_branch else 0
    costs = [step.opcode for step in steps]
    edges, carried = [], []
    for before, after, kind, latency, distance in strongest_edges(dependences, costs, machine):
        if not distance:
            edges.append(Edge(number[before], number[after], kind, latency))
        # Iterations do not mix, so a short carried edge says nothing; a load's may grow on another machine.
        elif (kind == "data" and costs[before].space) or latency > steps[before].timing.issue + branch:
            carried.append(CarriedEdge(number[before], number[after], kind, latency, min(distance, MAX_DISTANCE)))
    for access, wait, followers in slots:
        # What follows a wait issues as the result arrives.
        lead = max(steps[access].timing.latency - steps[wait].timing.issue, 0)
        edges.append(Edge(number[access], number[wait], "order", lead))
        edges += [Edge(number[wait], number[each], "order", 0) for each in followers if each in number]
    opcodes = {steps[index].statement.mnemonic: steps[index].opcode.timing for index in reversed(kept)}
    instructions = tuple(
        Instruction(
            statement.mnemonic,
            timing=None if timing == opcodes[statement.mnemonic] else timing,
            text=statement.text,
            line=statement.shown,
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
        edges=tuple(sorted(edges)),
        loop=Loop(tuple(carried), branch) if body.loop else None,
        origin=origin,
    )
    return machine.with_queues(region)
