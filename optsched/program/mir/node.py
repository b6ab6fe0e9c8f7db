"""An instruction of MIR with all that the DAG's builders ask about it."""

from msgspec import Struct, structs

from optsched.core.errors import InputError
from optsched.formats.mir.decode import decode_mir
from optsched.formats.mir.syntax import Function, MirInstruction
from optsched.isa import Instruction
from optsched.machine import LlvmCost, Machine, Opcode

_DEFAULT_LOAD_LATENCY = 4  # LLVM's, for an instruction that is not in its model


class Node(Struct, gc=False):
    written: MirInstruction
    instruction: Instruction
    cost: Opcode  # in the chosen profile
    believed: Opcode  # as LLVM sees it


Nodes = dict[int, list[Node]]  # by the number of their block


def function_nodes(function: Function, machine: Machine, path: str) -> Nodes:
    """All of its instructions but the debug ones."""
    return {
        block.number: [_node(each, function, machine, path) for each in block.instructions if not each.is_debug]
        for block in function.blocks
    }


def _node(written: MirInstruction, function: Function, machine: Machine, path: str) -> Node:
    try:
        instruction = decode_mir(written, function.classes, machine.isa)
        cost, believed = machine.cost(instruction), machine.llvm.cost(instruction)
    except InputError as error:
        raise type(error)(error.cause, path, written.line) from None
    if written.opcode == "INLINEASM":  # LLVM does not read the text
        effects = instruction.effects
        guess = LlvmCost("Other", _DEFAULT_LOAD_LATENCY if effects.loads else 1, 1, {})
        facts = {"may_load": effects.loads, "may_store": effects.stores, "side_effects": effects.barrier}
        believed = structs.replace(machine.llvm.opcode("INLINEASM"), llvm=guess, **facts)
    return Node(written, instruction, cost, believed)
