"""Times a saved region again, from a machine's tables."""

from typing import TypeVar

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Region
from optsched.machine.files import available_machines
from optsched.machine.loading import load_machine
from optsched.machine.model import Machine
from optsched.machine.opcode import Opcode
from optsched.machine.operands import Operands, assembly_operands, mir_operands, ways_between

AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)


def retime(region: Region, machine: Machine) -> Region:
    """The same instructions and edges, with the machine's timing. Limits and LLVM's view stay as they are."""
    opcodes = [_opcode(region, index, machine) for index in range(region.size)]
    operands = [_operands(region, each, opcode) for each, opcode in zip(region.instructions, opcodes, strict=True)]
    scalars = {value.name for value in region.values if value.file == "sgpr"}

    def timed(edge: AnyEdge) -> AnyEdge:
        before, after = opcodes[edge.before], opcodes[edge.after]
        if edge.kind == "order" and edge.latency > 1 and after.kind != "fence":
            # No table gives an order edge such a latency: it is a wait for memory, or the file's own constraint.
            is_wait = before.space and edge.before != edge.after
            return edge._replace(latency=before.timing.latency) if is_wait else edge
        ways = ways_between(operands[edge.before], operands[edge.after], edge.kind, scalars)
        return edge._replace(latency=max(machine.edge_latency(before, after, edge.kind, each) for each in ways))

    table = {each.op: opcode.timing for each, opcode in zip(region.instructions[::-1], opcodes[::-1], strict=True)}
    instructions = tuple(
        structs.replace(each, timing=None if opcode.timing == table[each.op] else opcode.timing)
        for each, opcode in zip(region.instructions, opcodes, strict=True)
    )
    loop = region.loop and Loop(tuple(map(timed, region.loop.carried)), _branch(region, region.loop, machine))
    return region.replace(
        target=machine.target,
        machine=machine.name,
        opcodes=table,
        instructions=instructions,
        edges=tuple(map(timed, region.edges)),
        loop=loop,
        assembly=None,  # the waits that it was timed with are not in the region
    )


def _opcode(region: Region, index: int, machine: Machine) -> Opcode:
    instruction = region.instructions[index]
    try:
        if instruction.op == "COPY" and instruction.defs:
            results = [region.values[each] for each in instruction.defs]
            return machine.copy(results[0].file, sum(each.width for each in results))
        if instruction.op == "COPY" and instruction.text.startswith(("$s", "$m0", "$vcc", "$exec")):
            return machine.copy("sgpr", 1)
        if instruction.op == "INLINEASM":
            opcode = machine.inline_asm("".join(instruction.text.split('"')[1:2]))
        else:
            opcode = machine.opcode(instruction.op, instruction.text)
    except InputError as error:
        raise type(error)(f"{region.describe(index)}: {error.cause}") from None
    if instruction.op == "BUNDLE" or (opcode.is_branch and instruction.timing):
        # Neither a bundle's members nor whether a branch is taken can be told from the opcode.
        return structs.replace(opcode, timing=region.timings[index])
    return machine.opcode("KILL") if opcode.is_marker and (instruction.defs or instruction.uses) else opcode


def _operands(region: Region, instruction: Instruction, opcode: Opcode) -> Operands:
    _, named, rest = instruction.text.partition(instruction.op)
    if named:
        return assembly_operands(opcode, rest) if instruction.op.islower() else mir_operands(opcode, instruction.text)
    # Without text, the sources are taken to be listed in operand order.
    writes, reads = ([region.values[index].name for index in each] for each in (instruction.defs, instruction.uses))
    sources = list(dict.fromkeys(reads))
    accumulator = frozenset(sources[2:3] + [each for each in sources if each in writes]) if opcode.is_matrix else None
    return Operands(frozenset(writes), frozenset(reads), frozenset(reads[:1]), accumulator or frozenset())


def _branch(region: Region, loop: Loop, machine: Machine) -> int:
    """The back edge's cycles may include a few scalar instructions, which stay."""
    if not loop.branch:
        return 0
    name, *words = region.machine.split() or [""]
    settings = [each for each in words if each.startswith("taken_branch=")]
    earlier = load_machine(None, name, settings).branch if name in available_machines() else loop.branch
    return machine.branch + max(0, loop.branch - earlier)
