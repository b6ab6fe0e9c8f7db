"""The things that a search puts in order: instructions, halves of packed ones, and the author's marks."""

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec import structs

from optsched.apply.assembly.options import INLINE_ASSEMBLY, SCHED_BARRIER, SETPRIO
from optsched.apply.assembly.spelling import halves_of
from optsched.core.code import Code, Mark
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.steps import Step, make_step
from optsched.program.mir.hints import Kind

NO_STEP = -1


class Node(NamedTuple):
    block: int
    line: int  # 0 for the end of a block that has no branch
    origin: int = NO_STEP  # its place in the steps as written
    step: Step | None = None  # None for a mark, and for the end of a block
    packed: Step | None = None  # of the first of two halves: the instruction that they are, while they stay together
    fence: int | None = None  # it holds back all but the classes in this mask, as a `sched_barrier` does
    merges: bool = False  # its result keeps its old value in the lanes that are off
    is_verbatim: bool = False  # its text may not change


def nodes_of(body: Body, code: Code, machine: Machine, lifted: Set[str]) -> list[Node]:
    """In the written order. Waits and nops are left out, but for those of inline assembly."""
    found: list[Node] = []
    for number, places in groupby(range(len(body.steps)), lambda place: body.steps[place].block):
        block = code.blocks[number]
        nodes = [Node(number, line, fence=mask) for line, mask in _fences(block.marks, code, number, lifted)]
        for origin, line in zip(places, block.lines, strict=True):
            step, is_inline = body.steps[origin], line.inline and INLINE_ASSEMBLY not in lifted
            node = Node(number, line.line, origin, step, merges=line.merges)
            if is_inline or _is_pinned(step, lifted):
                nodes.append(node._replace(fence=0, is_verbatim=True))
            elif not step.is_padding:
                nodes += _halves(node, step, machine) or [node]
        found += sorted(nodes, key=lambda node: node.line)
        if "terminator" not in step.instruction.traits:
            found.append(Node(number, 0, fence=0))
    return found


def fence_edges(nodes: list[Node]) -> Iterator[tuple[int, int]]:
    """Pairs that keep their order because one of them is a fence. Fences do not pass each other."""
    classes = [0 if node.fence is not None or node.step is None else int(_classes(node.step)) for node in nodes]
    last_fence: dict[int, int] = {}
    since: dict[int, list[int]] = {each: [] for each in classes}
    for index, (node, own) in enumerate(zip(nodes, classes, strict=True)):
        if own in last_fence:
            yield last_fence[own], index
        if node.fence is None:
            since[own].append(index)
            continue
        for held in (each for each in since if not each & node.fence):
            yield from ((each, index) for each in since[held])
            since[held], last_fence[held] = [], index


def nodes_by_origin(nodes: list[Node]) -> dict[int, list[int]]:
    found = defaultdict(list)
    for index, node in enumerate(nodes):
        found[node.origin].append(index)
    return found


def _fences(marks: tuple[Mark, ...], code: Code, block: int, lifted: Set[str]) -> Iterator[tuple[int, int]]:
    """Their lines and masks. Inline assembly with no instruction in it only kept the compiler from moving accesses."""
    lines = {each.line for each in code.blocks[block].lines}
    empty = {
        start.line: end.line
        for start, end in pairwise(marks)
        if (start.name, end.name) == ("ASMSTART", "ASMEND") and lines.isdisjoint(range(start.line, end.line))
    }
    ends = set(empty.values())
    for line, name, mask in marks:
        if (SCHED_BARRIER if name == "sched_barrier" else INLINE_ASSEMBLY) not in lifted and line not in ends:
            yield line, Kind.ALU.value if line in empty else mask


def _is_pinned(step: Step, lifted: Set[str]) -> bool:
    if step.instruction.mnemonic == SETPRIO:
        return SETPRIO not in lifted
    return not step.instruction.traits.isdisjoint(("terminator", "pinned", "opaque"))


def _halves(node: Node, step: Step, machine: Machine) -> list[Node]:
    """Only on a machine that refuses a packed instruction where it would take a plain one."""
    texts = halves_of(step.instruction, step.statement.operands) if step.timing.slot == "packed" else None
    if texts is None:
        return []
    statements = (structs.replace(step.statement, mnemonic=name, operands=operands) for name, operands in texts)
    first, second = (make_step(each, machine, step.block) for each in statements)
    return [node._replace(step=first, packed=step), node._replace(step=second)]


def _classes(step: Step) -> int:
    """The bits of a `sched_barrier`'s mask that let it pass, as `llvm.amdgcn.sched.barrier` defines them."""
    traits, effects = step.instruction.traits, step.instruction.effects
    if "side_effects" in traits or "smem" in traits:
        return 0
    only_loads, only_stores = effects.loads and not effects.stores, effects.stores and not effects.loads
    if "vmem" in traits:
        return Kind.VMEM | Kind.VMEM_READ * only_loads | Kind.VMEM_WRITE * only_stores
    if "ds" in traits:
        return Kind.DS | Kind.DS_READ * only_loads | Kind.DS_WRITE * only_stores
    units = {"matrix": Kind.MATRIX, "trans": Kind.TRANS, "valu": Kind.VALU}
    return Kind.ALU | next((kind for trait, kind in units.items() if trait in traits), Kind.SALU)
