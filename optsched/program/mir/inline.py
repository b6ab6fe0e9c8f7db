"""Keeps what inline assembly relies on, though it tells the compiler nothing of it.

LLVM does not read the text. It writes no wait for a load in there and no nop for a hazard, so the author does, in
statements of their own. LLVM's DAG lets arithmetic pass those. Nor does it know of an SCC or an M0 that a statement
uses and does not declare. These edges do.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import starmap
from typing import NamedTuple

from msgspec import structs

from optsched.core.code import MAX_IN_FLIGHT
from optsched.core.region import EdgeKind
from optsched.isa import Instruction, Operand
from optsched.isa.counters import ANY_ORDER
from optsched.machine import Machine
from optsched.program.dependences import Dependence
from optsched.program.dependences.registers import RegisterLinker
from optsched.program.mir.node import Node, Nodes

_AMBIENT = frozenset({"exec_lo", "exec_hi", "mode"})  # nearly everything reads these
_SPECIAL = _AMBIENT | {"scc", "vcc_lo", "vcc_hi", "m0"}
_KINDS: dict[tuple[bool, bool], EdgeKind] = {(True, False): "data", (False, True): "anti", (True, True): "output"}


class _Result(NamedTuple):
    """A register that a load in inline assembly fills."""

    unit: str
    lanes: int
    line: int  # of the load


class _Touch(NamedTuple):
    operand: Operand
    writes: bool
    tags: frozenset[str]  # of the instructions that do so


_Ages = dict[_Result, float]  # the fewest operations that have joined its queue since


class InlineAssembly:
    def __init__(self, nodes: Nodes, successors: Mapping[int, Sequence[int]], machine: Machine) -> None:
        self._machine = machine
        every = [node for block in nodes.values() for node in block]
        statements = [node for node in every if _is_statement(node)]
        self._awaited: dict[int, set[_Result]] = defaultdict(set)  # by the line of a wait: what may be in flight there
        for counter in {name for node in statements for part in node.instruction.members for name in self._fills(part)}:
            self._follow(counter, nodes, successors)
        self._touches: dict[str, list[_Touch]] = defaultdict(list)  # by unit
        for node in statements if statements and any(map(_is_nop, every)) else ():
            for touch in self._touches_of(node):
                for unit in touch.operand.units:
                    self._touches[unit].append(touch)
        self._hidden = _with_hidden_registers(statements)

    @property
    def relies_on_order(self) -> bool:
        return bool(self._awaited or self._touches or self._hidden)

    def dependences(self, nodes: Sequence[Node]) -> Iterator[Dependence]:
        if self.relies_on_order:
            pairs = (*self._around_waits(nodes), *self._around_nops(nodes), *self._through_hidden_registers(nodes))
            yield from (Dependence(before, after, "order", "memory") for before, after in pairs)

    def _fills(self, part: Instruction) -> list[str]:
        """The counters that say when its result has arrived."""
        has_result = not part.effects.dma and (not part.effects.stores or "atomic" in part.traits)
        return [name for name in part.counters if has_result and self._machine.isa.counters[name].guards == "results"]

    def _follow(self, counter: str, nodes: Nodes, successors: Mapping[int, Sequence[int]]) -> None:
        """Carries the loads in flight along every path, until a wait covers them."""
        entering: dict[int, _Ages] = {number: {} for number in nodes}
        pending = dict.fromkeys(reversed(nodes))
        while pending:
            number, _ = pending.popitem()
            leaving = self._through(nodes[number], counter, entering[number])
            for following in (each for each in successors[number] if each in entering):
                known = entering[following]
                if younger := {result: age for result, age in leaving.items() if age < known.get(result, math.inf)}:
                    known |= younger
                    pending[following] = None

    def _through(self, block: Sequence[Node], counter: str, entering: _Ages) -> _Ages:
        queue_of = self._machine.isa.counters[counter].queue_of
        clock, issued = 0, {result: -age for result, age in entering.items()}
        for node in block:
            instruction, line = node.instruction, node.written.line
            if node.written.opcode == "COPY":  # the author counts on the allocator to remove it
                for result, then in [each for each in issued.items() if _is_among(each[0], instruction.reads)]:
                    issued |= dict.fromkeys(_results(instruction, result.line), then)
            for part in instruction.parts:
                if (count := part.waits.get(counter)) is not None:
                    if others := [result for result in issued if result.line != line]:
                        self._awaited[line].update(others)
                    issued = {result: then for result, then in issued.items() if count and clock - then < count}
                if counter in part.counters:
                    in_order = queue_of(part.traits) != ANY_ORDER
                    clock += in_order
                    if _is_statement(node) and counter in self._fills(part):
                        issued |= dict.fromkeys(_results(instruction, line), clock if in_order else math.inf)
        return {result: min(clock - then, MAX_IN_FLIGHT) for result, then in issued.items()}

    def _around_waits(self, nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
        """A wait stays behind such a load, and ahead of whatever then touches its result."""
        places: dict[int, int] = {}
        waits: dict[str, dict[int, int]] = defaultdict(dict)  # the latest, by unit and lanes
        for index, node in enumerate(nodes):
            for operand in (*node.instruction.reads, *node.instruction.writes):
                held = (each for unit in operand.units for each in waits.get(unit, {}).items())
                yield from ((wait, index) for lanes, wait in held if lanes & operand.lanes)
            for unit, lanes, line in sorted(self._awaited.get(node.written.line, ())):
                waits[unit][lanes] = index
                if line in places:
                    yield places[line], index
            places[node.written.line] = index

    def _around_nops(self, nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
        """What may have a hazard with a statement, anywhere in the function, stays on its side of a nop."""

        def pairs(node: Node) -> Iterator[tuple[_Touch, _Touch]]:
            for ours in self._touches_of(node) if not node.instruction.effects.barrier else ():
                shared = (theirs for unit in ours.operand.units for theirs in self._touches.get(unit, ()))
                yield from ((ours, theirs) for theirs in shared if theirs.operand.overlaps(ours.operand))

        last: list[int] = []
        since: list[int] = []
        for index, node in enumerate(nodes) if self._touches else ():
            if _is_nop(node):
                ahead = (each for each in since if any(starmap(self._is_hazard, pairs(nodes[each]))))
                yield from ((each, index) for each in ahead)
                last, since = [index], []
            else:
                if last and any(self._is_hazard(theirs, ours) for ours, theirs in pairs(node)):
                    yield last[0], index
                since.append(index)

    def _through_hidden_registers(self, nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
        """The edges that LLVM would have if the statements declared every special register that they use."""
        hiding = {index for index, node in enumerate(nodes) if node.written.line in self._hidden}
        if hiding:
            instructions = [self._hidden.get(node.written.line, node.instruction) for node in nodes]
            linker = RegisterLinker(instructions, ())
            for index in reversed(range(len(nodes))):
                for link in linker.links_from(index, instructions[index]):
                    if not hiding.isdisjoint((link.before, link.after)) and link.before != link.after:
                        yield link.before, link.after

    def _touches_of(self, node: Node) -> Iterator[_Touch]:
        instruction = node.instruction
        tags = frozenset[str]().union(*(self._machine.llvm.cost(part).tags for part in instruction.parts))
        yield from (_Touch(each, True, tags) for each in instruction.writes)
        yield from (_Touch(each, False, tags) for each in instruction.reads)

    def _is_hazard(self, earlier: _Touch, later: _Touch) -> bool:
        kind = _KINDS.get((earlier.writes, later.writes))
        return any(
            rule.kind == kind and rule.may_follow(earlier.operand)
            for rule in self._machine.isa.wait_states.values()
            if not earlier.tags.isdisjoint(rule.before) and not later.tags.isdisjoint(rule.after)
        )


def _is_statement(node: Node) -> bool:
    return node.written.opcode == "INLINEASM" and not all(each.is_padding for each in node.instruction.members)


def _is_nop(node: Node) -> bool:
    parts = node.instruction.parts
    return all(each.is_padding for each in parts) and any(each.mnemonic in ("s_nop", "v_nop") for each in parts)


def _with_hidden_registers(statements: Sequence[Node]) -> dict[int, Instruction]:
    """Each statement with the special registers of its text as operands, by line. Nothing if that tells nothing new."""
    hidden = [_hidden_units(node.instruction) for node in statements]
    read = {unit for reads, _ in hidden for unit in reads}
    if read <= _AMBIENT and not any(writes for _, writes in hidden):
        return {}

    def operands(units: Sequence[str], *, are_written: bool) -> Iterator[Operand]:
        return (Operand(unit, "sgpr", (unit,), dead=are_written and unit not in read | _AMBIENT) for unit in units)

    return {
        node.written.line: structs.replace(
            node.instruction,
            reads=(*node.instruction.reads, *operands(reads, are_written=False)),
            writes=(*node.instruction.writes, *operands(writes, are_written=True)),
        )
        for node, (reads, writes) in zip(statements, hidden, strict=True)
    }


def _hidden_units(statement: Instruction) -> tuple[list[str], list[str]]:
    """The special registers that it reads, and that it writes, without saying so."""
    read: set[str] = set()
    written: Counter[str] = Counter()
    for part in statement.members:
        read |= _units(part.reads) - written.keys()
        written.update(_units(part.writes))
    # A statement that writes EXEC or MODE again is taken to put it back.
    changed = {unit for unit, times in written.items() if times == 1 or unit not in _AMBIENT}
    return sorted(_SPECIAL & read - _units(statement.reads)), sorted(_SPECIAL & changed - _units(statement.writes))


def _units(operands: Sequence[Operand]) -> set[str]:
    return {unit for each in operands for unit in each.units}


def _results(instruction: Instruction, line: int) -> Iterator[_Result]:
    return (_Result(unit, each.lanes, line) for each in instruction.writes if not each.dead for unit in each.units)


def _is_among(result: _Result, operands: Sequence[Operand]) -> bool:
    return any(result.unit in each.units and result.lanes & each.lanes for each in operands)
