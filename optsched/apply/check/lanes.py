"""Sets of lanes, described by the bits that each lane may have in EXEC and in the masks that EXEC is made from.

After `s_and_saveexec_b64 s[0:1], vcc` in a full wave, every lane has 1 in `s[0:1]`, and either bit in EXEC. So
`s_or_b64 exec, exec, s[0:1]` is seen to turn every lane on again.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import lru_cache, reduce
from itertools import product
from operator import and_
from typing import NamedTuple

from optsched.apply.check.flow import Stretch
from optsched.apply.check.operation import Operation

Case = frozenset[tuple[str, bool]]  # the bits of some masks; any other may be either
Lanes = frozenset[Case]  # each of the lanes is one of these cases

NO_LANES: Lanes = frozenset()
ANY_LANES: Lanes = frozenset({frozenset()})
ACTIVE_LANES: Lanes = frozenset({frozenset({("exec", True)})})
MAX_CASES = 32

_LOGIC: dict[str, Callable[[bool, bool], bool]] = {
    "mov": lambda a, _: a,
    "not": lambda a, _: not a,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "xor": lambda a, b: a != b,
    "xnor": lambda a, b: a == b,
    "andn1": lambda a, b: not a and b,
    "andn2": lambda a, b: a and not b,
    "orn1": lambda a, b: not a or b,
    "orn2": lambda a, b: a or not b,
}
_MASK_LOGIC = re.compile(rf"s_({'|'.join(_LOGIC)})(_saveexec)?_b64")
_CONSTANTS = {"0": False, "-1": True}


class Change(NamedTuple):
    """What an instruction does to the masks."""

    lost: frozenset[str]  # the masks that it writes
    logic: str = ""  # if it is known: a key of `_LOGIC`
    sources: tuple[str, ...] = ()  # masks, or keys of `_CONSTANTS`
    result: str = ""
    saved: str = ""  # where it keeps the old EXEC


class Masks:
    """The masks that matter in one function, and what its instructions do to them."""

    def __init__(self, stretches: Iterable[Stretch]) -> None:
        operations = {line.operation for stretch in stretches for line in stretch.before}
        changes = {each: _change(each) for each in operations if each.writes or "opaque" in each.traits}
        sources: dict[str, set[str]] = {}
        for change in changes.values():
            if change.logic and not change.logic.startswith("and"):  # a condition only ever turns lanes off
                sources.setdefault(change.result, set()).update(change.sources)
        tracked, waiting = set(), ["exec"]
        while waiting:
            if (mask := waiting.pop()) not in tracked:
                tracked.add(mask)
                waiting += sources.get(mask, ())
        self._tracked = frozenset(tracked - _CONSTANTS.keys())
        self._changes = {
            operation: Change(self._tracked - {"exec"} | change.lost) if "opaque" in operation.traits else change
            for operation, change in changes.items()
            if "opaque" in operation.traits or not self._tracked.isdisjoint(change.lost)
        }
        # The compiler's way to use lanes that the launch left off.
        self.wakes_lanes = any(
            (each.saved and "-1" in each.sources) or (each.logic, each.result) == ("not", "exec")
            for each in changes.values()
        )

    def changes_in(self, operations: Iterable[Operation]) -> list[Change]:
        return [self._changes[each] for each in operations if each in self._changes]

    def after(self, changes: Iterable[Change], lanes: Lanes) -> Lanes:
        """The same lanes, described after these changes."""
        for change in changes:
            lanes = _changed(lanes, change, self._tracked)
        return lanes


def _mask_of(unit: str) -> str:
    """The pair of scalar registers that a unit belongs to."""
    if unit[0] == "s" and unit[1:].isdigit():
        return f"s{int(unit[1:]) & ~1}"
    return unit.removesuffix("_lo").removesuffix("_hi")


def _change(operation: Operation) -> Change:
    instruction = operation.instruction
    lost = frozenset(_mask_of(unit) for each in instruction.writes if each.file == "sgpr" for unit in each.units)
    if "unreadable" in operation.traits:
        return Change(frozenset({"exec"}))
    if operation.name.startswith("v_cmpx"):  # it only ever turns lanes off
        return Change(lost, "and", ("exec", "its condition"), "exec")
    if "opaque" in operation.traits or not (form := _MASK_LOGIC.fullmatch(operation.name)):
        return Change(lost)
    named = {each.role: each for each in instruction.writes + instruction.reads if not each.implicit}
    if "sdst" not in named or any(len(each.units) != 2 or "z" in each.register for each in named.values()):
        return Change(lost)
    result, *sources = (
        _mask_of(named[role].units[0]) if role in named else instruction.constants[role]
        for role in ("sdst", "src0", "src1")
        if role in named or role in instruction.constants
    )
    if form[2]:
        return Change(lost, form[1], (*sources, "exec"), "exec", result)
    return Change(lost, form[1], tuple(sources), result)


@lru_cache(maxsize=1 << 12)
def _changed(lanes: Lanes, change: Change, tracked: Set[str]) -> Lanes:
    return _fewest(each for case in lanes for each in _outcomes(dict(case), change, tracked))


def _outcomes(known: dict[str, bool], change: Change, tracked: Set[str]) -> Iterator[Case]:
    unknown = sorted(set(change.sources) - known.keys() - _CONSTANTS.keys())
    for guess in product((False, True), repeat=len(unknown)):
        old = known | _CONSTANTS | dict(zip(unknown, guess, strict=True))
        new = {mask: bit for mask, bit in old.items() if mask not in change.lost}
        if change.saved:
            new[change.saved] = old["exec"]
        if change.logic:
            new[change.result] = _LOGIC[change.logic](old[change.sources[0]], old[change.sources[-1]])
        yield frozenset((mask, bit) for mask, bit in new.items() if mask in tracked)


def _fewest(cases: Iterable[Case]) -> Lanes:
    """Past `MAX_CASES`, only what is common to the lanes that are on, and to those that are off, is kept."""
    distinct = set(cases)
    needed = frozenset(case for case in distinct if not any(other < case for other in distinct))
    if len(needed) <= MAX_CASES:
        return needed
    return frozenset(reduce(and_, some) for bit in (False, True) if (some := _where(needed, bit)))


def _where(lanes: Lanes, bit: bool) -> Lanes:
    return frozenset(case | {("exec", bit)} for case in lanes if ("exec", not bit) not in case)


@lru_cache(maxsize=1 << 12)
def turned_on(lanes: Lanes) -> Lanes:
    return _where(lanes, True)


@lru_cache(maxsize=1 << 12)
def turned_off(lanes: Lanes) -> Lanes:
    return _where(lanes, False)


@lru_cache(maxsize=1 << 12)
def either(one: Lanes, other: Lanes) -> Lanes:
    """It is `one` itself where that already has all of `other`, so that an analysis comes to rest."""
    if all(any(case <= each for case in one) for each in other):
        return one
    return _fewest(one | other)
