"""Builds the regions of one function."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import MAX_INSTRUCTIONS, Edge, Instruction, Origin, Region, Timing
from optsched.formats.mir.effects import falls_through
from optsched.formats.mir.registers import Footprint
from optsched.formats.mir.syntax import Block, Function, MirFile, MirInstruction, MirRegion
from optsched.machine import Machine
from optsched.program.mir.alias import Aliasing
from optsched.program.mir.dag import find_links, llvm_edges, strongest, timed_edges
from optsched.program.mir.flow import Stretch, loop_nesting, real_instructions, split_block
from optsched.program.mir.hints import hint_notes
from optsched.program.mir.liveness import Lanes, Liveness
from optsched.program.mir.llvm_facts import FunctionFacts
from optsched.program.mir.loops import branch_cycles, make_loop
from optsched.program.mir.node import Link, Node, file_of, make_node
from optsched.program.mir.values import Values, find_values
from optsched.program.mir.waits import wait_edges

MIN_INSTRUCTIONS = 2  # LLVM does not schedule fewer


class RegionBuilder:
    def __init__(self, mir: MirFile, function: Function, machine: Machine, origin: Origin) -> None:
        self._mir, self._function, self._machine, self._origin = mir, function, machine, origin
        self._blocks = {block.number: block for block in function.blocks}
        self._liveness = Liveness(function, mir.path)
        self._aliasing = Aliasing(function.ir, mir.module)
        self._facts = FunctionFacts(function, machine, mir.module)
        self._uses_marks = any(each.opcode == "ASYNCMARK" for block in function.blocks for each in block.instructions)
        self._sources: dict[str, str] = {}
        self.nesting = loop_nesting(function.blocks)

    def regions(self) -> Iterator[MirRegion]:
        """In the order that LLVM schedules them: blocks from the top, and a block's regions from the bottom."""
        for block in self._function.blocks:
            stretches = [each for each in split_block(block) if len(each.instructions) >= MIN_INSTRUCTIONS]
            largest = max(stretches, key=lambda each: len(each.instructions), default=None)
            live = self._liveness.around(block, stretches)
            for number in reversed(range(len(stretches))):
                stretch = stretches[number]
                name = f"{self._function.name}.bb{block.number}" + (f"r{number + 1}" if number else "")
                region = self._region(name, block, stretch, *live[number], may_loop=stretch is largest)
                yield MirRegion(region, self._function, block, stretch.instructions)

    def _region(
        self, name: str, block: Block, stretch: Stretch, live_in: Lanes, read_later: Lanes, *, may_loop: bool
    ) -> Region:
        if len(stretch.instructions) > MAX_INSTRUCTIONS:
            cause = f"a region of {len(stretch.instructions):,} instructions is over the limit of {MAX_INSTRUCTIONS:,}"
            raise InputError(cause, self._mir.path, stretch.instructions[0].line)
        machine, classes = self._machine, self._function.classes
        nodes = [self._node(each) for each in stretch.instructions]
        links = self._links(block, stretch, nodes)
        branch = self._branch(block, stretch, nodes) if may_loop else None
        waits = list(
            wait_edges(nodes, links, self._aliasing, machine, loop=branch is not None, uses_marks=self._uses_marks)
        )
        within = (Edge(*wait[:4]) for wait in waits if not wait.distance)
        edges = strongest([*timed_edges(links, nodes, classes, machine), *within])
        carried = [wait for wait in waits if wait.distance]
        values = find_values([node.footprint for node in nodes], live_in, read_later, classes)
        opcodes: dict[str, Timing] = {}
        return Region(
            name=name,
            target=machine.target,
            machine=machine.name,
            instructions=tuple(self._instructions(nodes, values, opcodes)),
            opcodes=opcodes,
            values=values.values,
            edges=edges,
            loop=None if branch is None else make_loop(nodes, edges, carried, branch, classes, machine),
            origin=self._origin_of(block, nodes, branch),
            llvm=self._facts.view(block, nodes, llvm_edges(links, nodes, classes, machine), values.values),
        )

    def _node(self, instruction: MirInstruction) -> Node:
        touched = self._liveness.footprints[instruction.line]
        return make_node(instruction, touched, self._function.classes, self._machine, self._mir.path)

    def _links(self, block: Block, stretch: Stretch, nodes: Sequence[Node]) -> list[Link]:
        closing = stretch.closing
        following = [self._blocks[each] for each in block.successors if each in self._blocks]
        live_out = (
            [each for later in following for each in later.live_ins] if not closing or falls_through(closing) else []
        )
        touched = self._liveness.footprints[closing.line] if closing else Footprint([], [])
        return find_links(nodes, touched, live_out, self._aliasing)

    def _branch(self, block: Block, stretch: Stretch, nodes: Sequence[Node]) -> int | None:
        """What the back edge costs, if the stretch can stand for a whole loop."""
        if block.number not in block.successors:
            return None
        inside = {each.line for each in stretch.instructions}
        others = [self._node(each) for each in real_instructions(block) if each.line not in inside]
        return branch_cycles(nodes, others, self._machine)

    def _instructions(self, nodes: Sequence[Node], values: Values, opcodes: dict[str, Timing]) -> Iterator[Instruction]:
        """Also fills `opcodes`, each with the timing of its first instruction."""
        for node, defs, uses in zip(nodes, values.defs, values.uses, strict=True):
            written, timing = node.instruction, node.cost.timing
            if written.location not in self._sources:
                self._sources[written.location] = self._mir.module.source(written.location)
            yield Instruction(
                written.opcode,
                tuple(defs),
                tuple(uses),
                None if opcodes.setdefault(written.opcode, timing) == timing else timing,
                any(each.operand.early_clobber for each in node.footprint.writes),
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
        written = [each.operand for node in nodes for each in node.footprint.writes]
        if not classes and any(file_of(each, classes) != "sgpr" for each in written):
            notes.append("Its registers are already allocated. As in LLVM, only virtual registers are counted.")
        return structs.replace(
            self._origin,
            file=self._origin.file or self._mir.path,
            function=self._function.name,
            block=f"bb.{block.number}",
            loop_depth=nesting.depth,
            notes=tuple(notes),
        )
