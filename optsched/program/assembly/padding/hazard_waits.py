"""The waits for ALU results that an order needs on gfx11 and gfx12, whose hazards no number of nops clears."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from typing import NamedTuple

from optsched.isa import Instruction, Operand
from optsched.isa.hazards import HazardWait
from optsched.program.assembly.body import Body
from optsched.program.assembly.padding.steady import steady

Units = frozenset[str]
_VECTOR_ALU = frozenset({"valu", "matrix"})


class _Open(NamedTuple):
    """Results that are not yet safe to read."""

    rule: str
    units: Units
    age: int = 0  # in vector ALU instructions, for a rule that expires
    is_armed: bool = True


class HazardWaitWriter:
    def __init__(self, body: Body) -> None:
        self._rules, self._loop = body.isa.hazard_waits, body.loop
        self._exposed = {name: frozenset(_exposed(body, rule)) for name, rule in self._rules.items()}
        self._opened, self._read = cache(self._opened_by), cache(_read_by)

    def fields(self, instructions: Sequence[Instruction]) -> Mapping[int, Set[str]]:
        """For each place that needs a wait before it, the fields that the wait must clear."""
        if not self._rules:
            return {}
        start = frozenset[_Open]()
        return steady(lambda state, fixed: self._lap(instructions, state, fixed), start, loop=self._loop)

    def _lap(
        self, instructions: Sequence[Instruction], opened: frozenset[_Open], fixed: Mapping[int, frozenset[str]]
    ) -> tuple[frozenset[_Open], dict[int, frozenset[str]]]:
        found: dict[int, frozenset[str]] = {}
        for place, instruction in enumerate(instructions):
            due = {self._rules[each.rule].field for each in opened if self._meets(each, instruction)}
            if fields := fixed.get(place, frozenset()) | due:
                found[place] = fields
            left = (self._aged(each, instruction) for each in opened if self._rules[each.rule].field not in fields)
            opened = frozenset([*filter(None, left), *self._opened(instruction)])
        return opened, found

    def _meets(self, hazard: _Open, instruction: Instruction) -> bool:
        rule = self._rules[hazard.rule]
        reads = not instruction.traits.isdisjoint(rule.after) and not hazard.units.isdisjoint(self._read(instruction))
        return hazard.is_armed and (reads or not rule.after)

    def _aged(self, hazard: _Open, instruction: Instruction) -> _Open | None:
        rule = self._rules[hazard.rule]
        if rule.across_exec and "salu" in instruction.traits and "exec_lo" in _units(instruction.writes):
            return hazard._replace(is_armed=True)
        if rule.within is None or instruction.traits.isdisjoint(_VECTOR_ALU):
            return hazard
        return hazard._replace(age=hazard.age + 1) if hazard.age < rule.within else None

    def _opened_by(self, instruction: Instruction) -> list[_Open]:
        found = []
        for name, rule in self._rules.items():
            units = frozenset(filter(rule.covers, _units(instruction.writes)))
            units &= self._exposed[name] if rule.once_read_by else units
            if units and not instruction.traits.isdisjoint(rule.before):
                found.append(_Open(name, units, is_armed=not rule.across_exec))
        return found


def _exposed(body: Body, rule: HazardWait) -> Iterator[str]:
    """The registers that an instruction of `once_read_by` has read, by pairs.

    The code before the path is not at hand, so a register counts too if the written order has the wait for it.
    """
    instructions = [step.instruction for step in body.steps]
    read = {unit for each in instructions if each.traits & {*rule.once_read_by} for unit in _read_by(each)}
    last, is_waiting = None, False
    for each in instructions:
        if not each.is_padding:
            read |= _read_by(each) if is_waiting else set()
            last, is_waiting = each, False
        elif rule.field in each.constants and rule.after:
            is_waiting = True
        elif rule.field in each.constants and last:
            read |= _units(last.writes)
    for unit in read:
        if unit[0] == "s" and unit[1:].isdigit():
            yield f"s{int(unit[1:]) ^ 1}"
        yield from ("vcc_lo", "vcc_hi") if unit.startswith("vcc") else [unit]


def _read_by(instruction: Instruction) -> Units:
    return _units(instruction.reads)


def _units(operands: Sequence[Operand]) -> Units:
    return frozenset(unit for each in operands for unit in each.units)
