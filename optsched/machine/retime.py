"""Times a saved region again, from a machine's tables."""

import re
from collections.abc import Iterator
from typing import TypeVar

from msgspec import structs

from optsched.machine.model import Machine
from optsched.machine.opcode import Opcode
from optsched.machine.tables import Via
from optsched.region import CarriedEdge, Edge, Instruction, Region, Timing

AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)


def retime(region: Region, machine: Machine) -> Region:
    """The same instructions and edges, with the machine's timing. Limits and LLVM's view stay as they are."""
    opcodes = [machine.opcode(each.op, each.text) for each in region.instructions]
    table = {each.op: opcode.timing for each, opcode in zip(region.instructions, opcodes)}
    edges = tuple(e._replace(latency=machine.edge_latency(opcodes[e.before], opcodes[e.after], e.kind)) for e in region.edges)
    return region.replace(opcodes=table, edges=edges, machine=machine.name, target=machine.target)
