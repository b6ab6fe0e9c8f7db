"""Times a saved region again, from a machine's tables."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec import structs

from optsched import isa
from optsched.core.code import Builds
from optsched.core.errors import InputError
from optsched.core.region import CarriedEdge, Edge, EdgeKind, Instruction, Loop, Region, Value
from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.mir.decode import decode_mir
from optsched.formats.mir.instruction import parse_instruction
from optsched.formats.mir.registers import register_class
from optsched.formats.mir.syntax import RegisterClass
from optsched.isa.decode import by_name
from optsched.isa.hazards import via_of
from optsched.isa.instruction import MAX_WIDTH
from optsched.machine import Machine, Opcode, is_bundled, load_machine
from optsched.machine.loading import saved_text

AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)


def retime(region: Region, machine: Machine) -> Region:
    """The same instructions and edges, with the machine's timing. Limits and LLVM's view stay as they are."""
    classes = _classes(region)
    decoded = [_decoded(region, index, classes, machine) for index in range(region.size)]
    opcodes = [_cost(region, index, each, machine) for index, each in enumerate(decoded)]

    def timed(edge: AnyEdge) -> AnyEdge:
        before, after = opcodes[edge.before], opcodes[edge.after]
        if edge.kind == "order" and edge.latency > 1 and after.kind != "fence":
            # No table gives an order edge such a latency: it is a wait for memory, or the file's own constraint.
            is_wait = before.space and edge.before != edge.after
            own_slot = after.timing.issue if decoded[edge.after].is_padding else 0  # it ends as the result arrives
            return edge._replace(latency=max(before.timing.latency - own_slot, 0)) if is_wait else edge
        ways = list(_ways(decoded[edge.before], decoded[edge.after], edge.kind))
        ways = ways or ["completion" if edge.kind == "data" else "memory"]
        latency = max(machine.edge_latency(before, after, edge.kind, each) for each in ways)
        only_orders = edge.kind == "order" and not edge.latency and latency <= before.timing.issue
        return edge if only_orders else edge._replace(latency=latency)

    table = {each.op: opcode.timing for each, opcode in zip(region.instructions[::-1], opcodes[::-1], strict=True)}
    instructions = tuple(
        structs.replace(each, timing=None if opcode.timing == table[each.op] else opcode.timing)
        for each, opcode in zip(region.instructions, opcodes, strict=True)
    )
    loop = region.loop and Loop(tuple(map(timed, region.loop.carried)), _branch(region, region.loop, machine))
    timed_again = region.replace(
        target=machine.target,
        machine=machine.name,
        opcodes=table,
        instructions=instructions,
        edges=tuple(map(timed, region.edges)),
        loop=loop,
        code=None,  # it names the earlier machine
        builds=_builds_on(region, machine),
    )
    return machine.with_queues(timed_again)


def _builds_on(region: Region, machine: Machine) -> Builds | None:
    """Code that was compiled for one GPU says nothing of another."""
    if region.builds is None or region.target != machine.target:
        return None
    text = saved_text(machine)
    return region.builds.changed(lambda each: each.on(each.launch, text))


def _ways(before: isa.Instruction, after: isa.Instruction, kind: EdgeKind) -> Iterator[isa.Via]:
    """What an edge goes through, if it is registers."""
    for earlier in () if kind == "order" else before.reads if kind == "anti" else before.writes:
        for later in filter(earlier.overlaps, after.reads if kind == "data" else after.writes):
            yield via_of(kind, before, earlier, after, later)


def _classes(region: Region) -> dict[str, RegisterClass]:
    """What the values show of each virtual register. The text gives the classes of those that it writes."""
    widths = region.llvm.tuples if region.llvm else {}
    return {
        each.name: RegisterClass("", each.file, 4 ** min(widths.get(each.name, each.width), MAX_WIDTH) - 1)
        for each in sorted(region.values, key=lambda each: each.width)
    }


def _decoded(region: Region, index: int, classes: dict[str, RegisterClass], machine: Machine) -> isa.Instruction:
    saved = region.instructions[index]
    try:
        return _from_text(saved, classes, machine.isa) or _from_values(region, saved, machine.isa)
    except InputError as error:
        raise type(error)(f"{region.describe(index)}: {error.cause}") from None


def _from_text(saved: Instruction, classes: dict[str, RegisterClass], target: isa.Isa) -> isa.Instruction | None:
    """None unless the text is that opcode in assembly or in MIR: a region's author may put anything there."""
    name, _, operands = saved.text.partition(" ")
    try:
        if saved.op.islower():
            return decode_assembly(name, operands, target) if name == saved.op else None
        written = parse_instruction(saved.text, 0)
        for each in written.operands:
            if each.register_class or (each.is_virtual and each.register not in classes):
                classes[each.register] = register_class(each.register_class or "vgpr_32")
        return decode_mir(written, classes, target) if written.opcode == saved.op else None
    except (ValueError, InputError):
        return None


def _from_values(region: Region, saved: Instruction, target: isa.Isa) -> isa.Instruction:
    """The sources are taken to be listed in operand order."""
    bare = by_name(saved.op, target)
    writes, reads = (
        list({each.name: _operand(each) for each in map(region.values.__getitem__, indices)}.values())
        for indices in (saved.defs, saved.uses)
    )
    for place, each in enumerate(reads) if "matrix" in bare.traits else ():
        if place == 2 or any(map(each.overlaps, writes)):
            reads[place] = structs.replace(each, role="src2")
    return structs.replace(bare, writes=tuple(writes), reads=tuple(reads))


def _operand(value: Value) -> isa.Operand:
    return isa.Operand(f"%{value.name}", value.file, (value.name,), 4 ** min(value.width, MAX_WIDTH) - 1)


def _cost(region: Region, index: int, decoded: isa.Instruction, machine: Machine) -> Opcode:
    saved = region.instructions[index]
    try:
        opcode = machine.cost(decoded)
    except InputError as error:
        raise type(error)(f"{region.describe(index)}: {error.cause}") from None
    if saved.op == "BUNDLE" or (opcode.is_branch and saved.timing):
        # Neither a bundle's members nor whether a branch is taken can be told from the opcode.
        return structs.replace(opcode, timing=region.timings[index])
    return opcode


def _branch(region: Region, loop: Loop, machine: Machine) -> int:
    """The back edge's cycles may include a few scalar instructions, which stay."""
    if not loop.branch:
        return 0
    name, *words = region.machine.split() or [""]
    settings = [each for each in words if each.startswith("taken_branch=")]
    earlier = load_machine(None, name, settings).branch if is_bundled(name) else loop.branch
    return machine.branch + max(0, loop.branch - earlier)
