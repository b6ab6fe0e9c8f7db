"""One path through a function, with all that orders its instructions."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct, structs

from optsched.isa import Instruction, Isa
from optsched.program.assembly.memory import MemoryOrder
from optsched.program.assembly.steps import Step
from optsched.program.dependences import Dependence, carried_links, find_links
from optsched.program.waits import Event, Retired, retirements

_FLAGS = frozenset({"scc", "vcc_lo", "vcc_hi"})  # many instructions write these as a by-product


class Body(Struct, frozen=True, eq=False, dict=True):
    """Every position here is an index into `steps`."""

    steps: list[Step]
    isa: Isa
    modes: frozenset[str]  # of its function
    loop: bool

    @cached_property
    def kept(self) -> list[int]:
        """The steps that an order is made of: all but the padding, and the branch that closes a loop."""
        last = len(self.steps) - (self.loop and self.steps[-1].opcode.is_branch)
        return [index for index in range(last) if not self.steps[index].is_padding]

    @cached_property
    def events(self) -> list[Event]:
        instructions = enumerate(step.instruction for step in self.steps)
        return [Event(index, each.counters, each.waits) for index, each in instructions if each.counters or each.waits]

    @cached_property
    def retired(self) -> list[Retired]:
        """The operations that have finished by each wait. Counters that only guard their sources are left out."""
        every = retirements(self.events, loop=self.loop)
        return [each for each in every if self.isa.counters[each.counter].guards == "results"]

    @cached_property
    def memory(self) -> MemoryOrder:
        return MemoryOrder(self.steps, self.retired, loop=self.loop)

    @cached_property
    def links(self) -> list[Dependence]:
        """The dependences through registers and memory, within an iteration and from one to the next."""
        instructions = _with_dead_flags(self.steps)
        links = [*find_links(instructions, self.memory), *(carried_links(instructions) if self.loop else ())]
        return list(dict.fromkeys(link.dependence(instructions) for link in links if not link.implied))

    def dependences(self) -> Iterator[Dependence]:
        """All that another order must keep."""
        yield from self.links
        yield from (Dependence(before, after, "order", "memory") for before, after in self._boundaries())
        for operation, follower, distance, _ in self.memory.awaited:
            yield Dependence(operation, follower, "data", "completion", distance)

    def _boundaries(self) -> Iterator[tuple[int, int]]:
        """Nothing passes a boundary. Where blocks meet with no branch between, the later one's first is a boundary."""
        boundary: list[int] = []
        since: list[int] = []
        for index in self.kept:
            step = self.steps[index]
            yield from ((each, index) for each in boundary)
            joins = bool(since) and step.block != self.steps[since[-1]].block
            if joins or not step.instruction.traits.isdisjoint(("terminator", "pinned", "opaque")):
                yield from ((each, index) for each in since)
                boundary, since = [index], []
            else:
                since.append(index)


def _with_dead_flags(steps: Sequence[Step]) -> list[Instruction]:
    """Marks the writes of a flag that nothing can read, so that they may pass each other."""
    found: list[Instruction] = []
    overwritten: set[str] = set()
    for step, following in zip(reversed(steps), [None, *reversed(steps)], strict=False):
        instruction = step.instruction
        if following is None or following.block != step.block or "opaque" in instruction.traits:
            overwritten = set()
        if overwritten and any(overwritten.issuperset(each.units) for each in instruction.writes):
            writes = (structs.replace(each, dead=overwritten.issuperset(each.units)) for each in instruction.writes)
            instruction = structs.replace(instruction, writes=tuple(writes))
        found.append(instruction)
        for each in instruction.writes:
            overwritten.update(_FLAGS.intersection(each.units) if each.file == "sgpr" else ())
        for each in instruction.reads:
            overwritten.difference_update(each.units if each.file == "sgpr" else ())
    return found[::-1]
