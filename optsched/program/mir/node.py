"""An instruction with all that the DAG's builders ask about it, and a dependence between two of them."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, structs

from optsched.core.errors import InputError
from optsched.core.llvm_view import DependenceKind
from optsched.core.region import RegisterFile
from optsched.formats.mir.effects import Effects, assembly_text, effects_of
from optsched.formats.mir.registers import Footprint, lanes_of, physical_units, width_of
from optsched.formats.mir.syntax import MirInstruction, Operand, RegisterClass
from optsched.machine import LlvmCost, Machine, Opcode
from optsched.machine.tables import Via

_DEFAULT_LOAD_LATENCY = 4  # LLVM's, for an instruction that is not in its model
_SPECIAL: dict[str, Via] = {"$vcc": "vcc", "$exe": "exec", "$m0": "m0"}


class Node(Struct, gc=False):
    instruction: MirInstruction
    footprint: Footprint
    effects: Effects
    cost: Opcode  # in the chosen profile
    believed: Opcode  # as LLVM sees it
    accumulator: Operand | None  # a matrix instruction's operand C


class Link(NamedTuple):
    """A dependence, before it has a latency. A register's links name the two operands."""

    before: int
    after: int
    kind: DependenceKind
    earlier: Operand | None = None
    later: Operand | None = None
    implied: bool = False  # by other links, so only LLVM's view needs it


def make_node(
    instruction: MirInstruction, touched: Footprint, classes: Mapping[str, RegisterClass], machine: Machine, path: str
) -> Node:
    try:
        cost, believed = (_cost(instruction, touched, classes, each) for each in (machine, machine.llvm))
    except InputError as error:
        raise type(error)(error.cause, path, instruction.line) from None
    effects = effects_of(instruction)
    if instruction.opcode == "INLINEASM":  # LLVM does not read the text
        guess = LlvmCost("Other", _DEFAULT_LOAD_LATENCY if effects.loads else 1, 1, {})
        facts = {"may_load": effects.loads, "may_store": effects.stores, "side_effects": effects.barrier}
        believed = structs.replace(machine.llvm.opcode("INLINEASM"), llvm=guess, **facts)
    accumulator = _accumulator(instruction, classes) if cost.is_matrix else None
    return Node(instruction, touched, effects, cost, believed, accumulator)


def file_of(operand: Operand, classes: Mapping[str, RegisterClass]) -> RegisterFile:
    if operand.is_virtual:
        return classes[operand.register].file
    return (
        "vgpr" if operand.register.startswith("$vgpr") else "agpr" if operand.register.startswith("$agpr") else "sgpr"
    )


def via(link: Link, before: Node, after: Node, classes: Mapping[str, RegisterClass]) -> Via:
    """What a link goes through, in the machine's terms."""
    earlier, later = link.earlier, link.later
    if earlier is None or later is None:
        return "memory"
    if file_of(later, classes) == "sgpr":
        return _SPECIAL.get(later.register[:4], "scalar")
    if link.kind == "anti":
        return "accumulator" if earlier is before.accumulator else "vector"
    carried = after.accumulator
    if carried is not None and (later is carried or (link.kind == "output" and later.register == carried.register)):
        same = (earlier.register, earlier.subregister) == (carried.register, carried.subregister)
        return "accumulator" if same else "overlap"
    reads = after.footprint.reads
    return "first" if reads and later is reads[0].operand else "vector"


def _cost(
    instruction: MirInstruction, touched: Footprint, classes: Mapping[str, RegisterClass], machine: Machine
) -> Opcode:
    if instruction.members:
        cost = machine.bundle([_cost(each, Footprint([], []), classes, machine) for each in instruction.members])
    elif instruction.opcode == "INLINEASM":
        cost = machine.inline_asm(assembly_text(instruction))
    elif instruction.opcode == "COPY" and instruction.operands and instruction.operands[0].register:
        result = instruction.operands[0]
        cost = machine.copy(file_of(result, classes), _width(result, classes))
    else:
        cost = machine.opcode(instruction.opcode, instruction.text)
    # A marker can hold no value, so one that names registers takes a slot.
    if cost.is_marker and any(each.lanes for each in (*touched.writes, *touched.reads)):
        return machine.opcode("KILL")
    return cost


def _width(operand: Operand, classes: Mapping[str, RegisterClass]) -> int:
    if operand.is_virtual:
        return width_of(lanes_of(operand, classes))
    return 1 if operand.register in ("$m0", "$scc") else len(physical_units(operand.register))


def _accumulator(instruction: MirInstruction, classes: Mapping[str, RegisterClass]) -> Operand | None:
    """The first source after A and B that is as wide as the result. Scales and indices are narrower."""
    sources = [each for each in instruction.sources if each.register]
    if len(sources) < 3 or not (result := instruction.operands[0]).register:
        return None
    later = (each for each in sources[2:] if each not in sources[:2])  # what is also A or B must be ready as early
    return next((each for each in later if _width(each, classes) == _width(result, classes)), None)
