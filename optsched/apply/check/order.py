"""What may not pass what within a block, though no register ties the two together.

Addresses are not known, and a lane's address may be another lane's, so any two accesses to one space may meet.
"""

from collections.abc import Callable, Iterator, Set
from typing import NamedTuple

from optsched.apply.check.fault import Finding
from optsched.apply.check.flow import Stretch
from optsched.apply.check.operation import Operation
from optsched.apply.check.source import ASM_END, ASM_START, LABEL, SCHED_MARK, SETPRIO, Item


class _Rule(NamedTuple):
    """An instruction of one of the `later` kinds stays behind every earlier one of the `earlier` kinds."""

    earlier: set[str]
    later: set[str]
    why: str


def _both_ways(one: set[str], other: set[str], why: str) -> list[_Rule]:
    return [_Rule(one, other, why), _Rule(other, one, why)]


_MEET = "they may touch the same memory"
_RULES = [
    *_both_ways({"lds store"}, {"lds load", "lds store"}, _MEET),
    *_both_ways({"global store"}, {"global load", "global store", "copy"}, _MEET),
    *_both_ways({"scratch store"}, {"scratch load", "scratch store"}, _MEET),
    # A copy writes LDS at some later time. What follows is behind it only by a wait, and waits.py checks those.
    _Rule({"lds load", "lds store", "copy"}, {"copy"}, _MEET),
    # Within a workgroup the vector cache keeps accesses in order, so a release or an acquire may have no wait.
    _Rule({"scoped load"}, {"global load", "copy"}, "that may be an acquire"),
    _Rule({"global flag load"}, {"shared access"}, "that may be an acquire"),
    _Rule({"global load", "global store"}, {"flag store"}, "this may be a release"),
    *_both_ways({"fence"}, {"access", "fence"}, "no access passes a barrier or a cache instruction"),
    *_both_ways({"inline assembly"}, {"access", "fence", "inline assembly"}, "no access passes inline assembly"),
    *_both_ways({"pinned"}, {"any"}, "one of them must stay in place"),
    _Rule({"priority"}, {"priority"}, "priorities keep their order"),
]
_PRIORITY = _both_ways({"priority"}, {"any"}, f"nothing passes {SETPRIO} unless it is lifted")


def order_findings(stretch: Stretch, lifted: Set[str]) -> Iterator[Finding]:
    present = frozenset[str]().union(*(line.operation.kinds for line in stretch.before))
    for earlier, later, why in _RULES + _PRIORITY * (SETPRIO not in lifted):
        if earlier & present and later & present:
            yield from _crossings(stretch, _of_kinds(earlier), _of_kinds(later), why)
    for mark in {line.operation for line in stretch.before if line.operation.name == SCHED_MARK}:
        yield from _mark_crossings(stretch, mark)


def _of_kinds(kinds: Set[str]) -> Callable[[Operation], bool]:
    return lambda operation: not operation.kinds.isdisjoint(kinds)


def _crossings(
    stretch: Stretch, is_earlier: Callable[[Operation], bool], is_later: Callable[[Operation], bool], why: str
) -> Iterator[Finding]:
    """Only the first."""
    last = -1  # where the rewrite has the last of the earlier ones so far
    for old, new in stretch.matches:
        operation = stretch.before[old].operation
        if new < last and is_later(operation):
            line, passed = stretch.after[new], stretch.after[last]
            yield Finding(line.number, f"{line} has moved above {passed} (line {passed.number}): {why}")
            return
        if new > last and is_earlier(operation):
            last = new


def _mark_crossings(stretch: Stretch, mark: Operation) -> Iterator[Finding]:
    mask = int(mark.instruction.constants["mask"], 16)

    def is_mark(operation: Operation) -> bool:
        return operation.text == mark.text

    def is_held(operation: Operation) -> bool:
        return not mask & _mask_bits(operation)

    why = f"the {SCHED_MARK[2:]} does not let it pass, unless it is lifted"
    yield from _crossings(stretch, is_mark, is_held, why)
    yield from _crossings(stretch, is_held, is_mark, why)


def _mask_bits(operation: Operation) -> int:
    """The bits of a `sched_barrier` that let an instruction pass, as `llvm.amdgcn.sched.barrier` defines them."""
    traits = operation.traits
    loads, stores = "loads" in traits, "stores" in traits
    if "vmem" in traits:
        return 0x10 | 0x20 * loads | 0x40 * stores | 0x80 * ("dma" in traits)
    if "ds" in traits:
        return 0x80 | 0x100 * loads | 0x200 * stores
    if "mark" in traits or "smem" in traits:  # LLVM puts these in no group, so only the empty mask holds them
        return -1
    return 0x1 | (0x8 if "matrix" in traits else 0x402 if "trans" in traits else 0x2 if "valu" in traits else 0x4)


def inline_assembly_findings(
    before: list[Item], after: list[Item], is_padding: Callable[[Item], bool]
) -> Iterator[Finding]:
    """Each block keeps its text. Waits and nops may be added to it, and none is taken away."""
    for old, new in zip(_blocks(before), _blocks(after), strict=False):  # one too few has no match among the values
        position = 0
        for item in new:
            if position < len(old) and item.text == old[position].text:
                position += 1
            elif not is_padding(item):
                yield Finding(item.line, f"the inline assembly from line {old[0].line} of the original has changed")
                break


def _blocks(items: list[Item]) -> Iterator[list[Item]]:
    block: list[Item] = []
    for item in items:
        if (block and item.name != LABEL) or item.name == ASM_START:
            block.append(item)
        if block and item.name == ASM_END:
            yield block
            block = []
