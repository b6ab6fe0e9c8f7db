"""The nops that an order needs, each straight before the instruction that must wait.

Wait states count instructions, not cycles: an instruction provides one however long it stalls, and `s_nop N` N + 1.
"""

from collections.abc import Mapping, Sequence, Set
from functools import cache
from itertools import product
from typing import NamedTuple

from msgspec import structs

from optsched.core.region import EdgeKind
from optsched.isa import Instruction, Operand, Via
from optsched.isa.hazards import WaitStates, rules_between, via_of
from optsched.machine import Machine, Opcode
from optsched.program.assembly.padding.masks import Masks
from optsched.program.assembly.padding.steady import steady

LONGEST_PASSES = 16  # of any matrix instruction
ANYTHING = -1  # as a mask
_HALF_WRITES = ("v_fma_mixlo_f16", "v_fma_mixhi_f16")  # whatever their `op_sel_hi`, which is all that LLVM 22 asks
_RETURN = "s_setpc_b64"


class Nops(NamedTuple):
    """Wait states. Those of `v_nop` are for rules that count only vector ALU instructions."""

    scalar: int = 0
    vector: int = 0


class _Hazards(NamedTuple):
    """What the rules may ask of one instruction. Registers are masks."""

    instruction: Instruction
    reads: int
    writes: int
    watched: int  # another instruction has a hazard with it only by touching one of these
    reach: Nops  # the most that any rule asks after it
    is_vector: bool
    clause: str  # the kind of clause that it joins, if accesses are replayed


_Open = tuple[_Hazards, int, int]  # with the two clocks just after it
_Clause = tuple[str, int, int]  # its kind, and what it reads and writes so far
_State = tuple[list[_Open], _Clause]  # with the clocks at 0


class NopWriter:
    def __init__(self, machine: Machine, modes: Set[str]) -> None:
        # Settings are for asking what if. They may add wait states, but real code needs those of the real GPU.
        self._costs, own = machine.llvm, list(machine.tables.wait_states.values())
        self._rules = own + [rule for rule in machine.isa.wait_states.values() if rule not in own]
        self._clauses = machine.isa.replayed_clauses if "xnack" in modes else []
        self._longest = _most(self._rules, [rule.longest(LONGEST_PASSES) for rule in self._rules])
        self._masks = Masks()
        self._hazards, self._between = cache(self._hazards_of), cache(self._needed_between)

    def nops(self, instructions: Sequence[Instruction], waits: Mapping[int, int], *, loop: bool) -> dict[int, Nops]:
        """By place. `waits` has the wait instructions before each place, which provide wait states too."""
        code = list(map(self._hazards, instructions))
        start: _State = [], ("", 0, 0)
        if loop:  # the end of a lap seldom depends on its start, so this guess spares a whole one
            tail = max(0, len(code) - 2 * self._longest.scalar)
            start, _ = self._lap(code[tail:], {place - tail: each for place, each in waits.items()}, start, {})
        return steady(lambda state, fixed: self._lap(code, waits, state, fixed), start, loop=loop)

    @property
    def reach(self) -> int:
        """No hazard spans more wait states."""
        return self._longest.scalar

    def across(self, behind: Mapping[Instruction, int], ahead: Mapping[Instruction, int]) -> int:
        """The wait states that must stand at one point. Each instruction comes with those between it and that point."""
        most = 0
        for (earlier, back), (later, on) in product(behind.items(), ahead.items()):
            first, second = self._hazards(earlier), self._hazards(later)
            if first.watched and back + on < first.reach.scalar:
                needed, rules = self._between(earlier, later)
                most = max(most, needed.scalar - back - on, *(rule.states - back - on for rule in rules))
            most = max(most, bool(first.clause) and first.clause == second.clause and not back + on)
        return most

    def _lap(
        self, code: Sequence[_Hazards], waits: Mapping[int, int], state: _State, fixed: Mapping[int, Nops]
    ) -> tuple[_State, dict[int, Nops]]:
        opened, (clause, clause_reads, clause_writes) = list(state[0]), state[1]
        found: dict[int, Nops] = {}
        slots = vectors = 0
        for place, each in enumerate(code):
            began, touched = slots, each.reads | each.writes
            slots += waits.get(place, 0)
            scalar = vector = 0
            still_open = []
            for number, entry in enumerate(opened):
                earlier, slots_then, vectors_then = entry
                if slots - slots_then < earlier.reach.scalar or vectors - vectors_then < earlier.reach.vector:
                    still_open.append(entry)
                    if earlier.watched & touched or earlier.watched == ANYTHING or each.watched == ANYTHING:
                        needed, conditional = self._between(earlier.instruction, each.instruction)
                        scalar = max(scalar, needed.scalar - (slots - slots_then))
                        vector = max(vector, needed.vector - (vectors - vectors_then))
                        for rule in conditional:
                            states = self._states_if(rule, opened[number:], code[place - 1])
                            scalar = max(scalar, states - (slots - slots_then))
            if each.clause and each.clause == clause and clause_writes and slots == began:
                # A replay runs the whole clause again, so none of it may overwrite what it reads.
                spoils = each.instruction.effects.stores or (clause_reads | each.reads) & (clause_writes | each.writes)
                scalar = max(scalar, bool(spoils))
            if scalar or vector or place in fixed:
                least = fixed.get(place, Nops())
                vector = max(vector, least.vector)
                found[place] = Nops(max(scalar - vector, least.scalar), vector)
                slots, vectors = slots + sum(found[place]), vectors + vector
            if each.clause != clause or slots != began:
                clause, clause_reads, clause_writes = each.clause, 0, 0
            if clause:
                clause_reads, clause_writes = clause_reads | each.reads, clause_writes | each.writes
            slots, vectors, opened = slots + each.instruction.slots, vectors + each.is_vector, still_open
            if each.watched:
                opened.append((each, slots, vectors))
        return (_rewound(opened, slots, vectors), (clause, clause_reads, clause_writes)), found

    def _opcode(self, instruction: Instruction) -> Opcode:
        if instruction.mnemonic in _HALF_WRITES:
            instruction = structs.replace(instruction, traits=instruction.traits | {"half_write"})
        return self._costs.cost(instruction)

    def _states_if(self, rule: WaitStates, since: Sequence[_Open], last: _Hazards) -> int:
        """For a rule that depends on what lies between the two instructions."""
        if rule.slowest_since:
            return rule.states_at(max(self._costs.cost(each.instruction).passes for each, _, _ in since))
        return 0 if self._costs.cost(last.instruction).tags.isdisjoint(rule.across) else rule.states

    def _hazards_of(self, instruction: Instruction) -> _Hazards:
        opcode, traits = self._opcode(instruction), instruction.traits
        reads, writes = self._masks.of(instruction.reads), self._masks.of(instruction.writes)
        # Most VALU instructions write no SGPR, and so need not be watched for as long as one that does.
        rules = [
            rule
            for rule in self._rules
            if _most_after(rule, opcode) > 0
            if rule.kind == "anti" or "nothing" in rule.ways or any(map(rule.may_follow, instruction.writes))
        ]
        watched = writes if rules else 0
        if any(rule.kind == "anti" for rule in rules):
            watched |= self._masks.of(each for each in instruction.reads if not each.implicit)
        reach = _most(rules, [_most_after(rule, opcode) for rule in rules])
        if "opaque" in traits:
            watched, reach = ANYTHING, self._longest
        elif instruction.mnemonic == _RETURN or any("nothing" in rule.ways for rule in rules):
            watched = ANYTHING
        clause = next((each for each in self._clauses if each in traits), "")
        return _Hazards(instruction, reads, writes, watched, reach, bool(traits & {"valu", "matrix"}), clause)

    def _needed_between(self, before: Instruction, after: Instruction) -> tuple[Nops, list[WaitStates]]:
        """With the rules that depend on what lies between the two."""
        if "opaque" in before.traits or "opaque" in after.traits:
            return self._hazards(before).reach, []
        if after.mnemonic == _RETURN:  # anything may follow
            return self._hazards(before).reach, []
        ways: set[tuple[EdgeKind, Via]] = {("order", "nothing")}
        sides: dict[EdgeKind, tuple[Sequence[Operand], Sequence[Operand]]] = {
            "data": (before.writes, after.reads),
            "anti": (before.reads, after.writes),
            "output": (before.writes, after.writes),
        }
        for kind, operands in sides.items():
            sharing = ((one, other) for one, other in product(*operands) if not set(one.units).isdisjoint(other.units))
            ways.update((kind, via_of(kind, before, one, after, other)) for one, other in sharing)
        first, second = self._opcode(before), self._opcode(after)
        is_mixed = "matrix" in before.traits and (before.mnemonic, first.passes) != (after.mnemonic, second.passes)
        if is_mixed and self._costs.isa.mixed_chains_overlap and ("data", "accumulator") in ways:
            ways.add(("data", "overlap"))
        rules = [rule for kind, via in ways for rule in rules_between(self._rules, first, second, kind, via)]
        plain = [rule for rule in rules if not rule.across]
        conditional = [rule for rule in rules if rule.across or rule.slowest_since]
        return _most(plain, [rule.states_after(first) for rule in plain]), conditional


def _most_after(rule: WaitStates, opcode: Opcode) -> int:
    may_grow = rule.slowest_since and not opcode.tags.isdisjoint(rule.before)
    return rule.longest(LONGEST_PASSES) if may_grow else rule.states_after(opcode)


def _most(rules: Sequence[WaitStates], states: Sequence[int]) -> Nops:
    """The largest of these wait states, on each clock."""
    pairs = list(zip(rules, states, strict=True))
    return Nops(*(max([0, *(each for rule, each in pairs if rule.valu_only == clock)]) for clock in (False, True)))


def _rewound(opened: list[_Open], slots: int, vectors: int) -> list[_Open]:
    """For the next lap. A clock that has run past an instruction's reach stops there, so that laps can end alike."""
    return [
        (each, max(then - slots, -each.reach.scalar), max(vectors_then - vectors, -each.reach.vector))
        for each, then, vectors_then in opened
    ]
