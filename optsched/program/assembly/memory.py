"""What another order of assembly must keep of its memory accesses.

Addresses are not known, and neither is what the author meant by a wait. So an order keeps all that the written one
guarantees and that a program could rely on: which accesses stay behind which, and which have finished by then.
docs/assembly.md gives the reasons for the two tables.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from optsched.isa import Effects, Instruction
from optsched.program.assembly.steps import Step
from optsched.program.waits import Retired

# An access is of one or more of these kinds. For each: the earlier kinds that it stays behind.
STAYS_BEHIND = {
    "lds_load": {"lds_store", "lds_acquire", "unwaited_acquire"},
    "lds_store": {"lds_load", "lds_store", "unwaited_acquire"},
    "flag": {"load", "store", "copy"},  # an LDS store that is narrow enough to signal to another wave
    "flag_load": {"atomic_store"},  # as narrow an LDS load; this row and the next keep a seq_cst load behind a store
    "atomic_load": {"flag"},  # a global access that may be atomic, for all that its encoding says
    "load": {"store", "coherent"},
    "store": {"load", "store", "copy"},
    "copy": {"lds_load", "lds_store", "store", "copy", "coherent"},  # to or from LDS
    "scratch_load": {"scratch_store"},
    "scratch_store": {"scratch_load", "scratch_store"},
}
# And those that must have finished by then, if they had in the written order.
AWAITS = {
    "lds_load": {"copy", "acquire", "flat", "fence"},
    "lds_store": {"copy", "acquire", "flat", "fence"},
    "flag": {"load", "store"},
    "flag_load": {"atomic_store"},
    "atomic_load": {"flag"},
    "load": {"store", "acquire", "lds_acquire", "fence"},
    "store": {"lds_load", "lds_store", "load", "store", "copy", "fence"},
    "copy": {"lds_load", "lds_store", "store", "copy", "acquire", "fence"},
    "flat": {"lds_load", "lds_store", "scratch_load", "scratch_store"},
    "scratch_load": {"flat"},
    "scratch_store": {"flat"},
    "fence": {"lds_load", "lds_store", "load", "store", "copy", "fence"},  # which no access passes
}
_LDS_WORD = re.compile(r"ds_(read|write|load|store)(_addtid)?_[biu](8|16|32|64)(_d16.*)?")
_WRITERS = frozenset({"lds_store", "lds_acquire", "unwaited_acquire", "store", "coherent", "copy", "scratch_store"})
_MEMORIES = {
    "lds": ("lds_load", "lds_store", "copy", "unwaited_acquire"),
    "global": ("load", "store", "copy", "flag", "flag_load"),
}

Kinds = frozenset[str]


class Awaited(NamedTuple):
    """An operation that must have finished, on this counter, before another issues."""

    operation: int
    follower: int
    distance: int  # in iterations
    counter: str


class MemoryOrder:
    """Also the `Accesses` that the dependence builder asks about."""

    def __init__(self, steps: Sequence[Step], retired: Sequence[Retired], *, loop: bool) -> None:
        self._retired, self._loop = retired, loop
        self._kinds = [_kinds(step.instruction) for step in steps]
        for index in _acquires(steps, retired):
            if "lds_load" in self._kinds[index]:
                self._kinds[index] |= {"lds_acquire"}
            if "load" in self._kinds[index]:
                self._kinds[index] |= {"acquire", "coherent"}

    def effects(self, index: int) -> Effects:
        return _effects(self._kinds[index])

    def objects(self, index: int) -> tuple[str, ...]:
        return _objects(self._kinds[index])

    def must_precede(self, earlier: int, later: int) -> bool:
        return _stays_behind(self._kinds[later], self._kinds[earlier])

    @cached_property
    def awaited(self) -> list[Awaited]:
        """Without those that follow from others, since their followers stay behind those others' followers."""
        by_wait: dict[int, list[Retired]] = defaultdict(list)
        for each in sorted(self._retired, key=lambda each: (-each.distance, each.operation)):
            by_wait[each.wait].append(each)
        # For each kind of follower, the finished operations that no follower before it answers for.
        finished: dict[str, dict[object, Retired]] = {kind: {} for kind in AWAITS}
        found: dict[tuple[int, int, str], Awaited] = {}
        for lap in range(1 + self._loop):
            for index, kinds in enumerate(self._kinds):
                for each in () if lap else by_wait.get(index, ()):
                    self._note(each, finished)
                due = {key: each for kind in sorted(kinds & AWAITS.keys()) for key, each in finished[kind].items()}
                for operation, _, distance, counter in due.values():
                    found.setdefault((operation, index, counter), Awaited(operation, index, distance + lap, counter))
                for kind in AWAITS if due else ():
                    if _stays_behind(frozenset({kind}), kinds):
                        finished[kind] = {key: each for key, each in finished[kind].items() if key not in due}
        return list(found.values())

    def _note(self, retired: Retired, finished: dict[str, dict[object, Retired]]) -> None:
        kinds = self._kinds[retired.operation]
        # Of operations that keep their order on one counter, the newest answers for all.
        key = (kinds if _stays_behind(kinds, kinds) else retired.operation, retired.counter)
        for kind, awaited in AWAITS.items():
            if not awaited.isdisjoint(kinds):
                finished[kind][key] = retired


def may_await(follower: Instruction, operation: Instruction, *, drained: bool) -> bool:
    """Whether it could rely on an access that has finished, by a wait that has `drained` the counter or by another."""
    kinds = _kinds(operation)
    if drained and operation.writes and operation.writes[0].width <= 2:
        kinds |= {"acquire", "lds_acquire"}
    return any(not kinds.isdisjoint(AWAITS.get(each, ())) for each in _kinds(follower))


@lru_cache(maxsize=1 << 14)
def _kinds(instruction: Instruction) -> Kinds:
    effects, traits = instruction.effects, instruction.traits
    if instruction.is_padding or "saveexec" in instruction.mnemonic or "wrexec" in instruction.mnemonic:
        return frozenset()
    if "opaque" in traits or "cache" in traits or (effects.barrier and "atomic" not in traits):
        return frozenset({"fence"})
    if effects.dma:
        source = ["scratch_load"] * (effects.space == "scratch")
        return frozenset(["copy", "store"] if "store" in instruction.mnemonic else ["copy", *source])
    loads, stores = effects.loads, effects.stores and "prefetch" not in traits
    in_scratch, flat = "scratch_" in instruction.mnemonic, effects.space == "flat"
    in_lds, in_global = effects.space == "ds" or flat, effects.space not in ("ds", "") and not in_scratch
    narrow = flat or "atomic" in traits or _is_lds_word(instruction)
    in_word = in_global and _is_global_word(instruction)
    needs_no_wait = in_word and not traits.isdisjoint(("atomic", "coherent", "acquires_by_order"))
    may_be_atomic = needs_no_wait or (in_word and "acquires_by_wait" in traits)
    holds = {
        "lds_load": in_lds and loads,
        "lds_store": in_lds and stores,
        "flag": in_lds and stores and narrow,
        "load": in_global and loads,
        "store": in_global and stores,
        "flag_load": in_lds and loads and narrow,
        "atomic_load": may_be_atomic and loads,
        "atomic_store": may_be_atomic and stores,
        "unwaited_acquire": needs_no_wait and loads,
        "coherent": in_global and loads and ("coherent" in traits or needs_no_wait),
        "scratch_load": (in_scratch or flat) and loads,
        "scratch_store": (in_scratch or flat) and stores,
        "flat": flat,
    }
    return frozenset(kind for kind, it_does in holds.items() if it_does)


def _acquires(steps: Sequence[Step], retired: Sequence[Retired]) -> Iterator[int]:
    """The loads that may be waited for to synchronise with another wave, and not only for their results.

    A compiler waits for everything on the counter, straight after an atomic load or wherever a fence stood.
    """
    covered: dict[tuple[int, str], list[Retired]] = defaultdict(list)
    for each in retired:
        if not steps[each.wait].instruction.waits[each.counter]:
            covered[each.wait, each.counter].append(each)
    for (wait, _), operations in covered.items():
        user = next((steps[i].instruction for i in range(wait + 1, len(steps)) if not steps[i].is_padding), None)
        touched = (*user.reads, *user.writes) if user else ()
        results = (result for each in operations for result in steps[each.operation].instruction.writes)
        newest = operations[-1].operation
        if not any(result.overlaps(each) for result in results for each in touched):
            loads = (each.operation for each in reversed(operations) if steps[each.operation].instruction.writes)
            yield next(loads, newest)
            yield from (each.operation for each in operations if _may_be_atomic(steps[each.operation].instruction))
        elif newest == wait - 1 and _may_be_atomic(steps[newest].instruction):
            yield newest
    yield from (index for index, step in enumerate(steps) if "returns" in step.instruction.traits)


def _may_be_atomic(load: Instruction) -> bool:
    """Of the loads that need a wait to acquire."""
    is_unmarked = "acquires_by_wait" in load.traits and _is_global_word(load)
    return "coherent" in load.traits or is_unmarked or _is_lds_word(load)


def _is_global_word(access: Instruction) -> bool:
    """Whether a vector access is narrow enough to be atomic."""
    data = [each.width for each in (*access.writes, *access.reads) if each.role in ("vdst", "vdata")]
    return "vmem" in access.traits and ("atomic" in access.traits or 0 < max(data, default=0) <= 2)


def _is_lds_word(access: Instruction) -> bool:
    """An atomic load or store of LDS looks like a plain one, of up to 64 bits at one address."""
    return _LDS_WORD.fullmatch(access.mnemonic) is not None


@lru_cache(maxsize=1024)
def _stays_behind(later: Kinds, earlier: Kinds) -> bool:
    fenced = "fence" in later or "fence" in earlier
    return fenced or any(not earlier.isdisjoint(STAYS_BEHIND.get(kind, ())) for kind in later)


@lru_cache(maxsize=1024)
def _effects(kinds: Kinds) -> Effects:
    """Whatever others stay behind counts as a store."""
    return Effects(loads=bool(kinds), stores=not _WRITERS.isdisjoint(kinds), barrier="fence" in kinds)


@lru_cache(maxsize=1024)
def _objects(kinds: Kinds) -> tuple[str, ...]:
    shared = [memory for memory, touching in _MEMORIES.items() if not kinds.isdisjoint(touching)]
    return (*shared, *["scratch"] * any(kind.startswith("scratch") for kind in kinds))
