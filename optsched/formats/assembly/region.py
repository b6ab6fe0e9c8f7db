"""A path through assembly as a scheduling problem: its orders keep every register where it was allocated."""

from optsched.errors import InputError
from optsched.formats.assembly.body import Body
from optsched.formats.assembly.ordering import kept_steps, ordering_links
from optsched.machine import Machine
from optsched.region import MAX_INSTRUCTIONS, CarriedEdge, Edge, Instruction, Loop, Origin, Region
from optsched.validation import MAX_DISTANCE


def body_region(body: Body, name: str, origin: Origin, machine: Machine) -> Region:
    """Waits and nops become the latencies of edges."""
    steps, kept = body.steps, kept_steps(body)
    if len(kept) > MAX_INSTRUCTIONS:
        cause = f"{name} has {len(kept):,} instructions, over the limit of {MAX_INSTRUCTIONS:,}"
        raise InputError(cause, origin.file, steps[0].statement.line)
    number = {index: place for place, index in enumerate(kept)}
    branch = steps[-1].timing.issue if body.loop and steps[-1].opcode.is_branch else 0
    strongest: dict[tuple[int, int, int], tuple[int, bool, CarriedEdge]] = {}
    for before, after, kind, via, distance in (*body.links, *ordering_links(body, kept)):
        if before in number and after in number:
            latency = machine.edge_latency(steps[before].opcode, steps[after].opcode, kind, via)
            # Iterations do not mix, so a short carried edge says nothing; a load's may grow on another machine.
            in_flight = kind == "data" and bool(steps[before].opcode.space)
            if not distance or in_flight or latency > steps[before].timing.issue + branch:
                edge = CarriedEdge(number[before], number[after], kind, latency, min(distance, MAX_DISTANCE))
                ranked, key = (latency, kind == "data", edge), (edge.before, edge.after, edge.distance)
                strongest[key] = max(strongest.get(key, ranked), ranked)
    edges = sorted(edge for _, _, edge in strongest.values())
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
    return Region(
        name=name,
        target=machine.target,
        machine=machine.name,
        opcodes=opcodes,
        instructions=instructions,
        edges=tuple(Edge(*edge[:4]) for edge in edges if not edge.distance),
        loop=Loop(tuple(edge for edge in edges if edge.distance), branch) if body.loop else None,
        origin=origin,
    )
