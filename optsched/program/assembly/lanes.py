"""Finds where EXEC is known to hold every lane that was launched. Only there does a write replace a whole register."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from optsched.isa import Instruction

# Each fact names one or two masks, such as `exec` or `s4` for s[4:5], that between them hold every lane.
Facts = frozenset[frozenset[str]]

EXEC = "exec"
ALL_LANES_ON = frozenset({EXEC})
_MINUS_ONE = frozenset({"-1"})
_LOGIC = re.compile(r"s_(mov|not|and|or|xor|andn2)(_saveexec)?_b64")


def facts_at_entries(
    blocks: Mapping[int, Sequence[Instruction]], successors: Mapping[int, Sequence[int]], *, is_kernel: bool
) -> dict[int, Facts]:
    """For each block that the first leads to.

    A caller's EXEC is unknown. So is a kernel's, if it ever turns on lanes that the launch left off.
    """
    is_known = is_kernel and not any(_wakes_lanes(each) for block in blocks.values() for each in block)
    found: dict[int, Facts] = {0: frozenset([ALL_LANES_ON] * is_known)}
    waiting = [0]
    while waiting:
        facts = found[block := waiting.pop()]
        for instruction in blocks[block]:
            facts = facts_after(instruction, facts)
        for successor in successors[block]:
            merged = _common(facts, found[successor]) if successor in found else facts
            if merged != found.get(successor):
                found[successor] = merged
                waiting.append(successor)
    return found


def facts_after(instruction: Instruction, facts: Facts) -> Facts:
    if "opaque" in instruction.traits:
        return frozenset()
    if not (written := _masks_written(instruction)):
        return facts
    new = {each for each in facts if written.isdisjoint(each)}
    if not (logic := _logic(instruction)):
        return frozenset(new)
    operation, result, sources, saved = logic
    # For each mask that is written, the old masks that it is sure to contain.
    contains = {result: sources if operation in ("mov", "or") else (), **({saved: (EXEC,)} if saved else {})}
    for mask, parts in contains.items():
        renamed = (each - {*parts} for each in (*facts, _MINUS_ONE) if not each.isdisjoint(parts))
        new.update(rest | {mask} for rest in renamed if written.isdisjoint(rest))
    if operation in ("xor", "andn2") and _holds(frozenset(sources), facts):
        # The result lacks only lanes of the mask that was taken away.
        taken = sources if operation == "xor" else sources[1:]
        others = (saved if each == EXEC and saved else each for each in taken if each != saved)
        new.update(frozenset({result, each}) for each in others if each not in (result, "-1") and each[0] != "#")
    return frozenset(new)


def may_turn_lanes_on(instruction: Instruction) -> bool:
    if EXEC not in _masks_written(instruction):
        return False
    operation, _, sources, _ = _logic(instruction) or ("", "", (), "")
    only_masks = (operation == "and" and EXEC in sources) or (operation == "andn2" and sources[0] == EXEC)
    return not only_masks and not instruction.mnemonic.startswith("v_cmpx")


def _holds(fact: frozenset[str], facts: Facts) -> bool:
    return any(each <= fact for each in (*facts, _MINUS_ONE))


def _common(one: Facts, other: Facts) -> Facts:
    """Without those that follow from others."""
    both = {each for each in one | other if _holds(each, one) and _holds(each, other)}
    return frozenset(each for each in both if not any(fewer < each for fewer in both))


def _wakes_lanes(instruction: Instruction) -> bool:
    if EXEC not in _masks_written(instruction):
        return False
    operation, _, sources, _ = _logic(instruction) or ("", "", (), "")
    return operation == "not" or ("-1" in sources and operation in ("mov", "or", "xor"))


@lru_cache(maxsize=1 << 14)
def _masks_written(instruction: Instruction) -> frozenset[str]:
    return frozenset(_mask_of(unit) for each in instruction.writes if each.file == "sgpr" for unit in each.units)


def _mask_of(unit: str) -> str:
    return f"s{int(unit[1:]) & ~1}" if unit[1:].isdigit() else unit.removesuffix("_lo").removesuffix("_hi")


@lru_cache(maxsize=1 << 12)
def _logic(instruction: Instruction) -> tuple[str, str, tuple[str, ...], str] | None:
    """The operation, its result, its sources, and the mask that it saves EXEC in, if any."""
    form = _LOGIC.fullmatch(instruction.mnemonic)
    named = {each.role: each for each in (*instruction.writes, *instruction.reads) if not each.implicit}
    if not form or "sdst" not in named or any(len(each.units) != 2 or "z" in each.register for each in named.values()):
        return None
    operands = {role: text if text == "-1" else f"#{text}" for role, text in instruction.constants.items()}
    operands |= {role: _mask_of(each.units[0]) for role, each in named.items()}
    result, *sources = (operands[role] for role in ("sdst", "src0", "src1") if role in operands)
    return (form[1], EXEC, (*sources, EXEC), result) if form[2] else (form[1], result, tuple(sources), "")
