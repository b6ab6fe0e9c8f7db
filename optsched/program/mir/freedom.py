"""Marks what LLVM may still do to a region besides reordering it. docs/freedom.md lists each freedom."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import groupby

from msgspec import structs

from optsched.core.region import Freedom, Instruction, Region
from optsched.formats.mir.syntax import MirRegion
from optsched.program.mir.copies import Copies, copied_registers
from optsched.program.mir.flow import Nesting
from optsched.program.mir.needless import needless
from optsched.program.mir.node import Node, Nodes

DUAL_ISSUE_LANES = 32  # two instructions share an issue only in waves of this size
_SPLIT = re.compile(r"V_PK_(ADD|MUL|FMA)_F32")
_PAIRED = re.compile(
    r"V_((FMA(C|AK|MK)?|MUL(_LEGACY)?|ADD|SUB(REV)?|MIN|MAX)_F32|(FMA|ADD|MUL|(MIN|MAX)(_NUM)?)_F64|DOT2C?_F32_B?F16"
    r"|(ADD|SUB)_U32|(MIN|MAX|ASHRREV)_I32|(MOV|CNDMASK|LSH[LR]REV|AND|OR|XN?OR|NOT|BITOP3)_B32)(_pseudo)?(_e32|_e64)?$"
)
_MERGED_WAIT = re.compile(r"ATOMIC_FENCE|WAIT_ASYNCMARK|S_WAITCNT|S_WAIT_\w+CNT")
_AMBIENT = ("$exec", "$mode")  # read by nearly every vector instruction


class Freedoms:
    """Answers for the regions of one function. It reads the order of the text as the order of the code."""

    def __init__(self, nodes: Nodes, nesting: Mapping[int, Nesting], dual_issue: bool) -> None:
        self._dual_issue = dual_issue
        self._copied = {number: copied_registers(block) for number, block in nodes.items()}
        self._by_line = {_line(node): node for block in nodes.values() for node in block}
        self._writers: dict[str, list[Node]] = {}
        self._readers: Counter[str] = Counter()
        for node in self._by_line.values():
            for register in {each.register for each in node.instruction.writes}:
                self._writers.setdefault(register, []).append(node)
            self._readers.update(_sources(node))
        gone = [node for block in nodes.values() for node in needless(block, self._writers)]
        self._needless = set(map(_line, gone))
        # These are deleted before registers are allocated.
        self._unallocated = {node.written.operands[0].register for node in gone if "CNDMASK" in node.written.opcode}
        self._loop_ends: dict[int, int] = {}  # by block: the last line of the loops around it
        for in_loop, run in groupby(nodes, lambda number: nesting[number].depth > 0):
            blocks = list(run) if in_loop else []
            last = max((_line(node) for number in blocks for node in nodes[number][-1:]), default=0)
            self._loop_ends |= dict.fromkeys(blocks, last)

    def marked(self, located: MirRegion) -> Region:
        """The region with `recomputable` set on its values, and `freedom` on its instructions."""
        region, cheap = located.region, self._recomputable(located)
        cheap |= {index for index, value in enumerate(region.values) if value.name in self._unallocated}
        read = {value for each in region.instructions for value in each.uses}
        has_matrix = any(timing.slot == "matrix" for timing in region.timings)
        nodes = [self._by_line[each.line] for each in located.instructions]
        copies = Copies(region, nodes, located.function.classes, self._copied[located.block.number], cheap)

        def freedom(index: int, instruction: Instruction) -> Freedom | None:
            if _MERGED_WAIT.match(instruction.op):
                return "merged-wait"
            if _line(nodes[index]) in self._needless or (instruction.op == "COPY" and not copies.stays(index)):
                return "removal"
            if located.block.number in self._loop_ends and _is_constant(nodes[index]):
                return "hoisting"
            if instruction.defs and all(value in cheap and value not in read for value in instruction.defs):
                return "rematerialisation"
            if has_matrix and _SPLIT.match(instruction.op):
                return "packed-split"
            pairs = self._dual_issue and (instruction.op == "COPY" or _PAIRED.match(instruction.op))
            return "dual-issue" if pairs else None

        return region.replace(
            values=tuple(
                structs.replace(value, recomputable=True) if index in cheap and value.file != "sgpr" else value
                for index, value in enumerate(region.values)
            ),
            instructions=tuple(
                structs.replace(each, freedom=freedom(index, each)) for index, each in enumerate(region.instructions)
            ),
        )

    def sunk_by_scheduler(self, located: MirRegion) -> set[int]:
        """The values that LLVM's scheduler would move to their reader, to win a wave.

        It is choosier than the allocator: a value must have one writer and one reader, in different regions.
        """
        region = located.region
        written = {value for each in region.instructions for value in each.defs}
        return {
            index
            for index in self._recomputable(located)
            if len(self._writers[name := region.values[index].name]) == self._readers[name] == 1
            and (index not in written or region.values[index].live_out)
        }

    def _recomputable(self, located: MirRegion) -> set[int]:
        """The values that LLVM can compute again where they are read, from sources that are live there anyway."""
        flow, found = _Flow(located), set()
        for index, value in enumerate(located.region.values):
            if value.live_out or index not in flow.writer:
                writers = self._only_writers(value.name, located, written_here=index in flow.writer)
                cheap = bool(writers) and all(self._sources_last(each, index, flow) for each in writers)
            else:
                # With one reader, an order can put the writer just before it, unless a hint keeps them apart.
                writer = flow.writer[index]
                cheap = (
                    (len(flow.readers[index]) > 1 or flow.has_hints)
                    and _recomputes_whole(self._by_line[located.instructions[writer].line])
                    and all(map(flow.outlives_a_reader, located.region.instructions[writer].uses))
                )
            if cheap:
                found.add(index)
        return found

    def _only_writers(self, register: str, located: MirRegion, *, written_here: bool) -> list[Node]:
        """Those that reach the region, if each is recomputable and no two write the same lanes."""
        writers = self._writers.get(register, [])
        last = located.instructions[-1].line if written_here else located.instructions[0].line - 1
        reaching = bisect_right(writers, self._loop_ends.get(located.block.number, last), key=_line)
        written = 0
        for writer in (writers[place] for place in range(reaching)):
            if not _is_recomputable(writer) or written & (lanes := writer.instruction.writes[0].lanes):
                return []
            written |= lanes
        return writers[:reaching]

    def _sources_last(self, writer: Node, value: int, flow: "_Flow") -> bool:
        """Whether what the writer read is still live, and unchanged, for as long as the region holds the value."""
        region = flow.located.region
        if (place := flow.place_of.get(_line(writer))) is not None:
            return all(region.values[each].live_out for each in region.instructions[place].uses)
        live = flow.throughout if region.values[value].live_out else flow.on_entry
        entry = flow.located.instructions[0].line
        return all(source in live and not self._written(source, _line(writer), entry) for source in _sources(writer))

    def _written(self, register: str, first: int, end: int) -> bool:
        """Whether anything from the line `first` up to the line `end` writes the register."""
        writers = self._writers.get(register, [])
        return bisect_left(writers, first, key=_line) < bisect_left(writers, end, key=_line)


class _Flow:
    """Where a region's values are written and read."""

    def __init__(self, located: MirRegion) -> None:
        self.located, instructions = located, located.region.instructions
        self.writer, self.readers = located.region.writers, located.region.readers
        self.place_of = {each.line: index for index, each in enumerate(located.instructions)}
        self.has_hints = any(each.op == "SCHED_BARRIER" for each in instructions)

    @cached_property
    def on_entry(self) -> set[str]:
        return {value.name for index, value in enumerate(self.located.region.values) if index not in self.writer}

    @cached_property
    def throughout(self) -> set[str]:
        values = self.located.region.values
        return {value.name for index, value in enumerate(values) if index not in self.writer and value.live_out}

    def outlives_a_reader(self, value: int) -> bool:
        return len(self.readers[value]) > 1 or self.located.region.values[value].live_out


def _is_recomputable(node: Node) -> bool:
    """Whether LLVM may repeat the instruction elsewhere: it has one result, and depends only on virtual registers."""
    instruction, effects = node.instruction, node.instruction.effects
    if "rematerialisable" not in instruction.traits or effects.barrier or effects.raises or effects.is_ordered_access:
        return False
    results = [each.register for each in instruction.writes]
    if len(results) != 1 or not instruction.writes[0].is_virtual or results[0] in _sources(node):
        return False
    return all(each.is_virtual or each.register.startswith(_AMBIENT) for each in instruction.reads)


def _is_constant(node: Node) -> bool:
    """Whether LLVM may move it out of a loop after allocation, which it does only with what reads no value."""
    instruction, effects = node.instruction, node.instruction.effects
    is_plain = "rematerialisable" in instruction.traits and not (effects.barrier or effects.is_ordered_access)
    return is_plain and all(each.register.startswith(_AMBIENT) for each in instruction.reads)


def _recomputes_whole(node: Node) -> bool:
    return _is_recomputable(node) and not node.written.operands[0].subregister


def _sources(node: Node) -> set[str]:
    return {each.register for each in node.instruction.reads if each.is_virtual}


def _line(node: Node) -> int:
    return node.written.line
