"""The dependences among decoded instructions, be they from MIR or from assembly.

They are found from the bottom up, as LLVM finds them, so that its strategies see their edges in its order.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from optsched.core.region import CarriedEdge
from optsched.isa import Instruction, Operand
from optsched.machine import Machine, Opcode
from optsched.program.dependences.link import Dependence, Link
from optsched.program.dependences.memory import Accesses, MemoryLinker
from optsched.program.dependences.registers import RegisterLinker

__all__ = ["Accesses", "Dependence", "Link", "carried_links", "find_links", "strongest_edges"]


def find_links(
    instructions: Sequence[Instruction], accesses: Accesses, read_after: Iterable[Operand] = ()
) -> list[Link]:
    """The links within one pass. An exit node, numbered after the last instruction, reads `read_after`."""
    registers, memory = RegisterLinker(instructions, read_after), MemoryLinker(accesses)
    links: list[Link] = []
    for index in reversed(range(len(instructions))):
        links += registers.links_from(index, instructions[index])
        links += memory.links_from(index)
    return links


def carried_links(instructions: Sequence[Instruction]) -> Iterator[Link]:
    """The links from one iteration to the next. Iterations do not mix, so memory needs none.

    The links within a pass fix each register's last writer and first readers, so these hold in every legal order.
    """
    size, registers = len(instructions), RegisterLinker(instructions, ())
    for index in reversed(range(size)):
        registers.links_from(size + index, instructions[index])
    for index in reversed(range(size)):
        crossing = (link for link in registers.links_from(index, instructions[index]) if link.after >= size)
        yield from (structs.replace(link, after=link.after - size, distance=1) for link in crossing)


def strongest_edges(dependences: Iterable[Dependence], costs: Sequence[Opcode], machine: Machine) -> list[CarriedEdge]:
    """One edge for each pair and distance, sorted: the longest, and of equals a data edge.

    Another machine would change the latency of that one. The edges within a pass have the distance 0.
    """
    best: dict[tuple[int, int, int], CarriedEdge] = {}
    for before, after, kind, via, distance in dependences:
        latency = machine.edge_latency(costs[before], costs[after], kind, via)
        rival = best.get((before, after, distance))
        if rival is None or (latency, kind == "data") > (rival.latency, rival.kind == "data"):
            best[before, after, distance] = CarriedEdge(before, after, kind, latency, distance)
    return sorted(best.values())
