"""The values that the vector registers hold along a path, and which of them may be given other registers.

A value is what one write leaves in one 32-bit register. Values that an operand names together, as a tuple, form a
group, and a group moves as one. A group is fixed if it holds a value from outside its block, or one needed after it.
Only values that are sure to share a register depend on each other: those of one group, and those that are fixed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from optsched.apply.assembly.nodes import Node
from optsched.apply.assembly.spelling import vector_operands
from optsched.core.code import Code
from optsched.core.region import EdgeKind
from optsched.isa import Instruction, Operand
from optsched.isa.hazards import via_of
from optsched.program.assembly.liveness import FILE, register_number
from optsched.program.assembly.steps import Step
from optsched.program.dependences import Dependence

FIXED = 0  # the group of all that stays in its registers
OUTSIDE = -1  # as the writer of a value that is there from the start
UNREAD_LINGER = 48
CLAUSE_LINGER = 4
_SHIFTS = ("v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64")  # gfx90a misreads their amount from some registers

_Use = tuple[int, Operand]  # a node, and its operand


@dataclass(eq=False, slots=True)
class _Value:
    register: int
    writer: _Use | None
    readers: list[_Use] = field(default_factory=list)
    kept_until: int | None = None  # the last node of the last block that it outlives
    parent: "_Value | None" = None  # towards the value that stands for its group

    def root(self) -> "_Value":
        value = self
        while value.parent:
            value.parent = value.parent.parent or value.parent
            value = value.parent
        return value


class Span(NamedTuple):
    """Consecutive registers of one group that are taken from one node until the last of some others."""

    group: int
    register: int  # the first, as written
    width: int
    opener: int  # or OUTSIDE
    closers: tuple[int, ...]
    clobbers: bool  # it may not share a register with its opener's sources
    is_unread: bool  # its one closer is the write of a value that nothing reads
    linger: int  # for so many instructions after it ends, a write of its registers would need padding


class Group(NamedTuple):
    is_aligned: bool = False  # it holds a tuple, which must start at an even register
    changes_file: bool = False  # its instructions take VGPRs and AGPRs alike


class Values:
    def __init__(self, nodes: list[Node], code: Code) -> None:
        self._nodes = nodes
        self._fixed = _Value(0, None)
        self._values = [_Value(register, None, parent=self._fixed) for register in range(2 * FILE)]
        self._latest = list(self._values)
        self._named: dict[tuple[int, Operand], _Value] = {}  # the first value of each operand
        for index, node in enumerate(nodes):
            if node.step:
                self._follow(index, node, node.step)
            if index and nodes[index - 1].packed:
                self._keep_together(index - 1)
            if index + 1 == len(nodes) or nodes[index + 1].block != node.block:
                self._end_block(index, int(code.blocks[node.block].dead, 16))
        roots = dict.fromkeys(each.root() for each in (self._fixed, *self._values))
        self._number = {root: number for number, root in enumerate(roots)}
        chains: dict[tuple[int, int], list[_Value]] = defaultdict(list)
        for value in self._values:
            chains[self._group(value), value.register].append(value)
        self._chains = chains

    def dependences(self) -> Iterator[Dependence]:
        """Within an iteration, between nodes."""
        pairs: dict[tuple[EdgeKind, _Use, _Use], None] = {}
        for value in self._values:
            pairs |= {("data", value.writer, reader): None for reader in value.readers if value.writer}
        for earlier, later in (pair for chain in self._chains.values() for pair in pairwise(chain)):
            assert later.writer is not None
            pairs |= {("anti", reader, later.writer): None for reader in earlier.readers}
            pairs |= {("output", earlier.writer, later.writer): None} if earlier.writer else {}
        for kind, (before, first), (after, second) in pairs:
            if before != after:
                via = via_of(kind, self._instruction(before), first, self._instruction(after), second)
                yield Dependence(before, after, kind, via)
        yield from (Dependence(before, after, "order", "memory") for before, after in self._repeated_loads())

    def groups(self) -> list[Group]:
        aligned, stays = set(), {FIXED}
        for (index, operand), value in self._named.items():
            if operand.width > 1 or self._is_half(index):
                aligned.add(self._group(value))
            if not _takes_either_file(self._instruction(index), operand):
                stays.add(self._group(value))
        return [Group(each in aligned, each not in stays) for each in range(len(self._number))]

    def spans(self) -> list[Span]:
        """Values that follow each other in one register with no gap are one span, as an accumulator's are."""
        registers: dict[Span, list[int]] = defaultdict(list)
        for (group, register), chain in self._chains.items():
            first = chain[0]
            for value, following in zip(chain, [*chain[1:], None], strict=True):
                if following and following.writer and any(following.writer[0] == each for each, _ in value.readers):
                    continue
                if first.writer or value.readers or value.kept_until is not None or first is not value:
                    registers[self._span(group, first, value)].append(register)
                first = following or first
        return [
            span._replace(register=first, width=width)
            for span, numbers in registers.items()
            for first, width in _runs(sorted(numbers))
        ]

    def groups_named(self, index: int, step: Step) -> list[int]:
        """For each of the step's `vector_operands`. The step is the node's own, or the packed one that it begins."""
        operands = vector_operands(step.instruction, step.statement.operands) or []
        if step is self._nodes[index].step:
            return [self._group(self._named[index, each]) for each in operands]
        return [
            self._group(self._of_halves(index, each, is_result=not place)[0]) for place, each in enumerate(operands)
        ]

    def _repeated_loads(self) -> Iterator[tuple[int, int]]:
        """Two loads from one address keep their order: the second may not see an older value than the first."""
        loads: dict[object, list[int]] = defaultdict(list)
        for index, node in enumerate(self._nodes):
            if node.step and (load := node.step.instruction).effects.loads and load.writes:
                address = tuple(self._named.get((index, each), each.register) for each in load.reads)
                loads[load.mnemonic, address, *load.constants.items()].append(index)
        return (pair for each in loads.values() for pair in pairwise(each))

    def _follow(self, index: int, node: Node, step: Step) -> None:
        instruction = step.instruction
        spelled = vector_operands(instruction, step.statement.operands)
        sources, results = (
            [each for each in operands if each.file != "sgpr"] for operands in (instruction.reads, instruction.writes)
        )
        # What a merging result keeps is read, though the instruction does not say so.
        kept = [Operand(each.register, each.file, each.units, role="old") for each in results if node.merges]
        for operand in (*sources, *kept):
            values = [self._latest[register_number(unit)] for unit in operand.units]
            for value in values:
                value.readers.append((index, operand))
            self._name(index, operand, values)
        for operand in results:
            values = [_Value(register_number(unit), (index, operand)) for unit in operand.units]
            for value in values:
                self._latest[value.register] = value
            self._values += values
            self._name(index, operand, values)
            for source in (*sources, *kept):
                if source.overlaps(operand) and (source not in (spelled or ()) or not _may_share(instruction)):
                    _join(values[0], self._named[index, source])
        if spelled is None or node.is_verbatim or instruction.mnemonic in _SHIFTS:
            for operand in (*sources, *results):
                _join(self._fixed, self._named[index, operand])

    def _name(self, index: int, operand: Operand, values: list[_Value]) -> None:
        self._named[index, operand] = values[0]
        for value in values[1:]:
            _join(values[0], value)

    def _keep_together(self, first: int) -> None:
        """Two halves keep the tuples of their packed instruction, so that they can become it again."""
        packed = self._nodes[first].packed
        assert packed is not None
        for place, operand in enumerate(vector_operands(packed.instruction, packed.statement.operands) or []):
            one, *others = self._of_halves(first, operand, is_result=not place)
            for other in others:
                _join(one, other)

    def _of_halves(self, first: int, operand: Operand, *, is_result: bool) -> list[_Value]:
        """The values that two halves write, or read, in one operand of their packed instruction."""
        halves = [(index, self._instruction(index)) for index in (first, first + 1)]
        uses = [(index, each) for index, half in halves for each in (half.writes if is_result else half.reads)]
        return [self._named[use] for use in uses if use[1].overlaps(operand)]

    def _end_block(self, index: int, dead: int) -> None:
        for register, value in enumerate(self._latest):
            if not dead >> register & 1:
                value.kept_until = index
                _join(self._fixed, value)

    def _span(self, group: int, first: _Value, last: _Value) -> Span:
        """With no registers yet."""
        opener = first.writer[0] if first.writer else OUTSIDE
        ends = {each for each, _ in last.readers} | ({last.kept_until} if last.kept_until is not None else set())
        unread = {last.writer[0]} if last.writer and not ends else set()
        lingers = [_linger(self._step(each), operand) for each, operand in last.readers]
        clobbers = first.writer is not None and _clobbers(self._instruction(opener), first.writer[1])
        closers = tuple(sorted(ends | unread))
        return Span(group, 0, 0, opener, closers, clobbers, bool(unread), max(lingers, default=UNREAD_LINGER))

    def _group(self, value: _Value) -> int:
        return self._number[value.root()]

    def _is_half(self, index: int) -> bool:
        return bool(self._nodes[index].packed or (index and self._nodes[index - 1].packed))

    def _step(self, index: int) -> Step:
        step = self._nodes[index].step
        assert step is not None
        return step

    def _instruction(self, index: int) -> Instruction:
        return self._step(index).instruction


def _join(one: _Value, other: _Value) -> None:
    if (root := one.root()) is not (joining := other.root()):
        joining.parent = root


def _runs(numbers: list[int]) -> Iterator[tuple[int, int]]:
    """The first and the length of each run of consecutive registers in one file."""
    starts = [
        place for place, each in enumerate(numbers) if not place or each != numbers[place - 1] + 1 or each == FILE
    ]
    return ((numbers[start], end - start) for start, end in pairwise([*starts, len(numbers)]))


def _may_share(instruction: Instruction) -> bool:
    """Whether it is known to read all its sources before it writes, so that they may overlap its result in any way."""
    narrow = all(each.width == 1 for each in (*instruction.writes, *instruction.reads) if each.file != "sgpr")
    return "memory" in instruction.traits or (
        "valu" in instruction.traits and narrow and "_sr_" not in instruction.name
    )


def _clobbers(instruction: Instruction, result: Operand) -> bool:
    """A global load that overwrites its address cannot join a clause, so it is kept from that too."""
    overlaps = any(each.overlaps(result) for each in instruction.reads)
    return ("vmem" in instruction.traits and not overlaps) or not _may_share(instruction)


def _takes_either_file(instruction: Instruction, operand: Operand) -> bool:
    if "matrix" in instruction.traits:
        return operand.role in ("src0", "src1")
    effects = instruction.effects
    data = [each for each in (*instruction.writes, *instruction.reads) if each.role.startswith(("vd", "data", "old"))]
    return effects.loads != effects.stores and "atomic" not in instruction.traits and data == [operand]


def _linger(reader: Step, operand: Operand) -> int:
    if reader.opcode.is_matrix:
        return reader.opcode.passes * (operand.role == "src2")
    return CLAUSE_LINGER * ("vmem" in reader.instruction.traits)
