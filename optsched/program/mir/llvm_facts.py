"""All that LLVM's strategies know of a region, besides its DAG."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from optsched.core.llvm_view import REQUESTS, Cost, Dependence, Group, LlvmView, PhysicalMove
from optsched.core.region import Value
from optsched.formats.mir.module import IrModule
from optsched.formats.mir.syntax import Block, Function, MirInstruction
from optsched.formats.mir.tokens import integer
from optsched.isa.instruction import width_of
from optsched.machine import Machine, Opcode
from optsched.program.mir.hints import hint_kind
from optsched.program.mir.llvm_accesses import find_accesses
from optsched.program.mir.llvm_budget import function_budget
from optsched.program.mir.node import Node, Nodes
from optsched.program.mir.pointers import Pointers

_MOVE_IMMEDIATE = re.compile(r"(S_MOVK?_[BI](32|64)|A?V_MOV_B(32|64)|V_ACCVGPR_WRITE_B32)(_e32|_e64|_IMM|_PSEUDO|$)")
_FUSES = ("V_ADDC_U32_e64", "V_SUBB_U32_e64", "V_SUBBREV_U32_e64", "V_CNDMASK_B32_e64")
_COPIES: dict[tuple[bool, bool], PhysicalMove] = {
    (False, True): "copy-to",
    (True, False): "copy-from",
    (False, False): "copy-between",
}


class FunctionFacts:
    def __init__(self, function: Function, nodes: Nodes, machine: Machine, module: IrModule) -> None:
        self._function, self._nodes = function, nodes
        self._budget = function_budget(function, machine.llvm.tables)
        self._pointers = Pointers(function.ir, module)
        self._features = machine.isa.features

    def view(
        self, block: Block, nodes: Sequence[Node], edges: Sequence[Dependence], values: Sequence[Value]
    ) -> LlvmView:
        instructions, opcodes = [node.written for node in nodes], [node.believed for node in nodes]
        classes = self._function.classes
        costs: list[Cost] = []
        number: dict[int, int] = {}
        for key, opcode in {id(each): each for each in opcodes}.items():
            if (cost := _cost(opcode)) not in costs:
                costs.append(cost)
            number[key] = costs.index(cost)
        names = dict.fromkeys(value.name for value in values)
        groups = {index: group for index, each in enumerate(instructions) if (group := _group(each))}
        # These two hints switch every other mutation off.
        is_mutated = not any(each.opcode in REQUESTS for each in instructions)
        mutated = instructions if is_mutated else []
        clusters_stores = "clusters_stores" in self._features
        return LlvmView(
            costs=tuple(costs),
            cost_of=tuple(number[id(each)] for each in opcodes),
            edges=tuple(edges),
            budget=self._budget,
            tuples={name: width for name in names if (width := width_of(classes[name].lanes)) > 1},
            either_bank=tuple(name for name in names if classes[name].name.startswith("av_")),
            self_loop=block.number in block.successors,
            physical_moves={index: move for index, each in enumerate(instructions) if (move := _physical_move(each))},
            accesses=find_accesses(nodes if is_mutated else [], self._pointers, stores=clusters_stores),
            fused=dict(_fused(mutated)),
            waiting_fences=tuple(index for index, each in enumerate(mutated) if self._waits_for_loads(each)),
            groups=groups,
            iglp=_iglp(instructions),
            group_kinds=tuple(int(hint_kind(node.instruction)) for node in nodes if not is_mutated),
            carried_fence=self._unfenced.get(block.number, 0) if any(cost.flavor == "Fence" for cost in costs) else 0,
            carried_loads=dict(self._carried_loads(block, instructions)),
        )

    @cached_property
    def _scopes(self) -> list[str]:
        """Synchronisation scopes by number: LLVM numbers them as it meets them in the IR."""
        named = re.findall(r'syncscope\("([^"]*)"\)', "\n".join(self._function.ir.lines))
        return list(dict.fromkeys(["singlethread", "system", *named, "workgroup", "agent", "wavefront"]))

    def _waits_for_loads(self, instruction: MirInstruction) -> bool:
        if instruction.opcode != "ATOMIC_FENCE" or len(instruction.operands) < 2:
            return False
        scope = dict(enumerate(self._scopes)).get(integer(instruction.operands[1].text) or 0, "")
        if scope.startswith("workgroup"):
            return "workgroup_fences_wait" in self._features
        return not scope.startswith(("singlethread", "wavefront"))

    @cached_property
    def _unfenced(self) -> dict[int, int]:
        """For each block, the slowest LDS access that a predecessor leaves after its last fence."""
        longest: dict[int, int] = {}
        for before in self._function.blocks:
            for node in reversed(self._nodes[before.number]):
                if node.believed.llvm.flavor == "Fence" or node.written.opcode.startswith("S_WAIT"):
                    break
                if "ds" in node.instruction.traits:
                    for after in before.successors:
                        longest[after] = max(longest.get(after, 0), node.believed.llvm.latency)
        return longest

    @cached_property
    def _loads(self) -> tuple[dict[tuple[int, str], Node], dict[str, dict[int, Node]]]:
        """The last load into each register in each block; and by register and block, those that it leaves unread."""
        last: dict[tuple[int, str], Node] = {}
        unread: dict[str, dict[int, Node]] = {}
        for block in self._function.blocks:
            read: set[str] = set()
            for node in reversed(self._nodes[block.number]):
                each, loads = node.written, node.instruction.effects.loads
                if loads and not each.members and each.operands and (result := each.operands[0]).is_def:
                    last.setdefault((block.number, result.register), node)
                    if result.register not in read:
                        unread.setdefault(result.register, {})[block.number] = node
                read.update([operand.register for operand in each.operands if not operand.is_def])
        return last, unread

    def _carried_loads(self, block: Block, instructions: Sequence[MirInstruction]) -> Iterator[tuple[int, int]]:
        last, unread = self._loads
        for index, reader in enumerate(instructions):
            loads = []
            for register in [each.register for each in reader.operands if each.register and not each.is_def]:
                if (load := last.get((block.number, register))) and load.written.line > reader.line:
                    loads.append(load)
                if register in unread:
                    loads += [load for number, load in unread[register].items() if number != block.number]
            if loads:
                yield index, max(load.believed.llvm.latency for load in loads)


def _cost(opcode: Opcode) -> Cost:
    believed = opcode.llvm
    return Cost(
        believed.flavor,
        believed.latency,
        believed.micro_ops,
        believed.resources,
        opcode.timing.window if believed.flavor == "WMMA" else {},
        opcode.may_load,
        opcode.may_store,
        opcode.side_effects,
    )


def _physical_move(instruction: MirInstruction) -> PhysicalMove | None:
    operands = instruction.operands
    if instruction.opcode == "COPY" and len(operands) > 1:
        return _COPIES.get((operands[0].is_virtual, operands[1].is_virtual))
    physical = bool(operands) and operands[0].register.startswith("$")
    return "immediate" if physical and _MOVE_IMMEDIATE.match(instruction.opcode) else None


def _group(instruction: MirInstruction) -> Group | None:
    if instruction.opcode != "SCHED_GROUP_BARRIER" or len(instruction.sources) < 3:
        return None
    return Group(*(integer(each.text) or 0 for each in instruction.sources[:3]))


def _iglp(instructions: Sequence[MirInstruction]) -> int | None:
    """LLVM passes over an `iglp_opt` that has any other hint after it."""
    hints = [each for each in instructions if each.opcode in ("SCHED_BARRIER", *REQUESTS)]
    return hints[-1].first_immediate if hints and hints[-1].opcode == "IGLP_OPT" else None


def _fused(instructions: Sequence[MirInstruction]) -> Iterator[tuple[int, int]]:
    writer: dict[str, int] = {}
    for index, instruction in enumerate(instructions):
        if instruction.opcode in _FUSES:
            registers = [each.register for each in instruction.sources if each.register]
            if registers and registers[-1] in writer:
                yield index, writer[registers[-1]]
        for operand in instruction.operands:
            if operand.is_def:
                writer[operand.register] = index
