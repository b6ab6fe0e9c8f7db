"""Builds the regions of one function."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import MAX_INSTRUCTIONS, Edge, Instruction, Origin, Region, Timing
from optsched.formats.mir.syntax import Block, Function, MirFile, MirRegion
from optsched.machine import Machine
from optsched.program.dependences import Accesses, Link, carried_links, strongest_edges
from optsched.program.loops import predecessors
from optsched.program.mir.alias import Aliasing, RegionAccesses
from optsched.program.mir.counted import CountedWaits
from optsched.program.mir.dag import llvm_edges, llvm_links
from optsched.program.mir.flow import Stretch, loop_nesting, split_block, successors
from optsched.program.mir.freedom import DUAL_ISSUE_LANES, Freedoms
from optsched.program.mir.hints import hint_notes
from optsched.program.mir.inline import InlineAssembly
from optsched.program.mir.liveness import Lanes, Liveness
from optsched.program.mir.llvm_facts import FunctionFacts
from optsched.program.mir.loops import branch_cycles, make_loop
from optsched.program.mir.node import Node, function_nodes
from optsched.program.mir.values import Values, find_values
from optsched.program.mir.waits import completions

MIN_INSTRUCTIONS = 2  # LLVM does not schedule fewer


class RegionBuilder:
    def __init__(self, mir: MirFile, function: Function, machine: Machine, origin: Origin) -> None:
        self._mir, self._function, self._machine, self._origin = mir, function, machine, origin
        self._blocks = {block.number: block for block in function.blocks}
        self._nodes = function_nodes(function, machine, mir.path)
        self._liveness = Liveness(function, self._nodes, mir.path)
        self._counted = CountedWaits(self._nodes, predecessors(successors(function.blocks)), machine.isa)
        self._inline = InlineAssembly(self._nodes, successors(function.blocks), machine)
        self._aliasing = Aliasing(function.ir, mir.module)
        self._facts = FunctionFacts(function, self._nodes, machine, mir.module)
        self._uses_marks = any(each.opcode == "ASYNCMARK" for block in function.blocks for each in block.instructions)
        self._sources: dict[str, str] = {}
        self.nesting = loop_nesting(function.blocks)
        self.freedoms = Freedoms(self._nodes, self.nesting, dual_issue=machine.registers.lanes == DUAL_ISSUE_LANES)

    def regions(self) -> Iterator[MirRegion]:
        """In the order that LLVM schedules them: blocks from the top, and a block's regions from the bottom."""
        for block in self._function.blocks:
            stretches = [each for each in split_block(self._nodes[block.number]) if len(each.nodes) >= MIN_INSTRUCTIONS]
            largest = max(stretches, key=lambda each: len(each.nodes), default=None)
            live = self._liveness.around(block, stretches)
            for number in reversed(range(len(stretches))):
                stretch = stretches[number]
                name = f"{self._function.name}.bb{block.number}" + (f"r{number + 1}" if number else "")
                region = self._region(name, block, stretch, *live[number], may_loop=stretch is largest)
                yield MirRegion(region, self._function, block, [node.written for node in stretch.nodes])

    def _region(
        self, name: str, block: Block, stretch: Stretch, live_in: Lanes, read_later: Lanes, *, may_loop: bool
    ) -> Region:
        machine, nodes = self._machine, stretch.nodes
        if len(nodes) > MAX_INSTRUCTIONS:
            cause = f"a region of {len(nodes):,} instructions is over the limit of {MAX_INSTRUCTIONS:,}"
            raise InputError(cause, self._mir.path, nodes[0].written.line)
        instructions, accesses = [node.instruction for node in nodes], RegionAccesses(nodes, self._aliasing)
        branch = self._branch(block, nodes) if may_loop else None
        links, loop = self._links(block, stretch, accesses), branch is not None
        binding = [link for link in links if link.after < len(nodes) and not link.implied]
        dependences = [
            link.dependence(instructions) for link in (*binding, *(carried_links(instructions) if loop else ()))
        ]
        dependences += self._counted.dependences(nodes)
        dependences += self._inline.dependences(nodes)
        dependences += completions(nodes, accesses, machine.isa, loop=loop, marks=self._uses_marks)
        timed = strongest_edges(dependences, [node.cost for node in nodes], machine)
        edges, carried = tuple(Edge(*each[:4]) for each in timed if not each.distance), [e for e in timed if e.distance]
        values = find_values(instructions, live_in, read_later, self._function.classes)
        opcodes: dict[str, Timing] = {}
        region = Region(
            name=name,
            target=machine.target,
            machine=machine.name,
            instructions=tuple(self._instructions(nodes, values, opcodes)),
            opcodes=opcodes,
            values=values.values,
            edges=edges,
            loop=None if branch is None else make_loop(nodes, edges, carried, branch),
            origin=self._origin_of(block, nodes, branch),
            llvm=self._facts.view(block, nodes, llvm_edges(links, nodes, machine), values.values),
        )
        return machine.with_queues(region)

    def _links(self, block: Block, stretch: Stretch, accesses: Accesses) -> list[Link]:
        closing = stretch.closing
        leaves = not closing or closing.written.falls_through
        following = [self._blocks[each] for each in block.successors if leaves and each in self._blocks]
        live_out = dict.fromkeys(each for later in following for each in later.live_ins)
        return llvm_links(stretch.nodes, closing, live_out, accesses)

    def _branch(self, block: Block, nodes: Sequence[Node]) -> int | None:
        """What the back edge costs, if the stretch can stand for a whole loop."""
        if block.number not in block.successors:
            return None
        inside = {node.written.line for node in nodes}
        others = [node for node in self._nodes[block.number] if node.written.line not in inside]
        return branch_cycles(nodes, others, self._machine)

    def _instructions(self, nodes: Sequence[Node], values: Values, opcodes: dict[str, Timing]) -> Iterator[Instruction]:
        """Also fills `opcodes`, each with the timing of its first instruction."""
        for node, defs, uses in zip(nodes, values.defs, values.uses, strict=True):
            written, timing = node.written, node.cost.timing
            if written.location not in self._sources:
                self._sources[written.location] = self._mir.module.source(written.location)
            yield Instruction(
                written.opcode,
                tuple(defs),
                tuple(uses),
                None if opcodes.setdefault(written.opcode, timing) == timing else timing,
                any(each.early_clobber for each in node.instruction.writes),
                written.text,
                written.line,
                self._sources[written.location],
            )

    def _origin_of(self, block: Block, nodes: Sequence[Node], branch: int | None) -> Origin:
        nesting, classes = self.nesting[block.number], self._function.classes
        notes = [*self._origin.notes, *self._function.notes, *hint_notes(nodes)]
        if nesting.innermost and branch is None:
            notes.append("This loop has several regions. Each is scored by itself, in one pass from an idle machine.")
        elif branch is not None and branch > self._machine.branch:
            notes.append("The loop's few scalar instructions outside this region are charged to its branch.")
        if not classes and any(each.file != "sgpr" for node in nodes for each in node.instruction.writes):
            notes.append("Its registers are already allocated. As in LLVM, only virtual registers are counted.")
        return structs.replace(
            self._origin,
            file=self._origin.file or self._mir.path,
            function=self._function.name,
            block=f"bb.{block.number}",
            loop_depth=nesting.depth,
            notes=tuple(notes),
        )
