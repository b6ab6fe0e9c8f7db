"""A dependence between two instructions: as it is found, and as a machine is asked for its latency."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from optsched.core.llvm_view import DependenceKind
from optsched.core.region import EdgeKind
from optsched.isa import Instruction, Operand, Via
from optsched.isa.hazards import via_of

COUNTER_REGISTERS = ("$asynccnt", "$tensorcnt")  # LLVM's, which only keep order; the waits are found by counting
_EDGE_KINDS: dict[DependenceKind, EdgeKind] = {"data": "data", "physical": "data", "anti": "anti", "output": "output"}


class Dependence(NamedTuple):
    before: int
    after: int
    kind: EdgeKind
    via: Via
    distance: int = 0  # in iterations


class Link(Struct, frozen=True, gc=False):
    """In LLVM's terms. A register's links name the two operands."""

    before: int
    after: int
    kind: DependenceKind
    earlier: Operand | None = None
    later: Operand | None = None
    implied: bool = False  # by other links, so only LLVM's view needs it
    distance: int = 0

    def dependence(self, instructions: Sequence[Instruction]) -> Dependence:
        before, after, kind, distance = self.before, self.after, self.kind, self.distance
        earlier, later = self.earlier, self.later
        if earlier is None or later is None or kind not in _EDGE_KINDS:
            return Dependence(before, after, "order", "memory", distance)
        if later.register in COUNTER_REGISTERS:
            return Dependence(before, after, "order", "nothing", distance)
        via = via_of(_EDGE_KINDS[kind], instructions[before], earlier, instructions[after], later)
        return Dependence(before, after, _EDGE_KINDS[kind], via, distance)
