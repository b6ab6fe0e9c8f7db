"""The waits that an order needs: each as late as it can be, and with the largest count that will do.

An instruction demands that an operation has finished if it touches a register that the operation guards, or if the
written order promised that (see `memory`). A demand is the number of operations that are younger than that one.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from optsched.core.errors import IllegalScheduleError
from optsched.isa import Instruction, Operand
from optsched.isa.counters import ANY_ORDER
from optsched.program.assembly.body import Body
from optsched.program.assembly.padding.masks import Masks
from optsched.program.assembly.padding.steady import steady

_NULL = Operand("null", "sgpr", ("null",))


class _Use(NamedTuple):
    """What one instruction has to do with one counter. Registers are masks."""

    queue: int | None  # that it joins
    results: int  # that nothing may touch until it has finished
    sources: int  # that nothing may overwrite until then
    touches: int
    overwrites: int
    drains: bool  # nothing may be in flight as it issues


class _Flight(NamedTuple):
    """What may be in flight on one counter."""

    operations: int = 0
    queues: frozenset[int] = frozenset()  # that have been joined since it was last empty


class WaitWriter:
    def __init__(self, body: Body) -> None:
        self._isa, self._loop, self._masks = body.isa, body.loop, Masks()
        self.counters = [name for name, counter in body.isa.counters.items() if counter.mode in ("", *body.modes)]
        self._uses = cache(self._uses_of)
        self._awaited: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        for operation, follower, distance, counter in body.memory.awaited:
            self._awaited[counter].append((operation, follower, distance))
        # A flat access may be answered by LDS or by memory, out of turn on either counter.
        flat = (step.instruction for step in body.steps if "flat" in step.instruction.traits)
        self._spoiled = {name for each in flat for name in each.counters if body.isa.flat_spoils_counts}

    def counts(self, instructions: Sequence[Instruction], origins: Sequence[int]) -> dict[int, dict[str, int]]:
        """The wait before each place that needs one. `origins` has each instruction's place in the written body."""
        found: dict[int, dict[str, int]] = defaultdict(dict)
        places = {origin: place for place, origin in enumerate(origins)}
        opaque = [place for place, each in enumerate(instructions) if "opaque" in each.traits]
        for counter, uses in zip(self.counters, zip(*map(self._uses, instructions), strict=True), strict=False):
            queues = {place: use.queue for place, use in enumerate(uses) if use.queue is not None}
            if not queues:
                continue
            beside = _strictest(found, self._isa.counters[counter].implied_by)
            demands = dict(self._register_demands(uses, beside))
            for place, count in self._memory_demands(counter, list(queues), places):
                demands[place] = min(count, demands.get(place, count))
            drained = {place: 0 for place, use in enumerate(uses) if use.drains}
            drained |= {(place + 1) % len(uses): 0 for place in opaque if self._loop or place + 1 < len(uses)}
            given = {place: each.waits[counter] for place, each in enumerate(instructions) if counter in each.waits}
            for place, count in self._needed(counter, demands, queues, given | drained, beside).items():
                if count != given.get(place):
                    found[place][counter] = count
        return found

    def _uses_of(self, instruction: Instruction) -> tuple[_Use, ...]:
        uses, traits = [], instruction.traits
        for counter in map(self._isa.counters.__getitem__, self.counters):
            reads, writes = (
                self._masks.of(each for each in operands if each.file != "sgpr" or not counter.vector_only)
                for operands in (
                    _with_null(instruction) if counter.guards_null else (instruction.reads, instruction.writes)
                )
            )
            held = not counter.holds_back or not traits.isdisjoint(counter.holds_back)
            overwrites = writes if held and traits.isdisjoint(counter.may_overwrite) else 0
            queue = ANY_ORDER if "opaque" in traits else counter.queue_of(traits)
            results, sources = writes * (counter.guards != "sources"), reads * (counter.guards != "results")
            drains = "opaque" in traits or not traits.isdisjoint(counter.drained_before)
            uses.append(_Use(queue, results, sources, reads * held | overwrites, overwrites, drains))
        return tuple(uses)

    def _register_demands(self, uses: Sequence[_Use], beside: Container[int]) -> Iterator[tuple[int, int]]:
        """A loop runs one lap first, to put the operations of the iteration before in flight."""
        flying: list[_Use] = []
        results = sources = 0
        for is_last in (False, True) if self._loop else (True,):
            for place, use in enumerate(uses):
                if use.touches & results or use.overwrites & sources:
                    guarded = results, sources
                    results = sources = younger = 0
                    for each in reversed(flying):
                        if use.touches & each.results or use.overwrites & each.sources:
                            break
                        results, sources, younger = results | each.results, sources | each.sources, younger + 1
                    if place in beside:  # this wait may not be remembered
                        results, sources = guarded
                    else:
                        del flying[: len(flying) - younger]
                    if is_last:
                        yield place, younger
                if use.queue is not None:
                    flying.append(use)
                    results, sources = results | use.results, sources | use.sources

    def _memory_demands(self, counter: str, operations: list[int], places: dict[int, int]) -> Iterator[tuple[int, int]]:
        for operation, follower, distance in self._awaited[counter]:
            issued_after = bisect_left(operations, places[follower]) - bisect_right(operations, places[operation])
            if (younger := issued_after + distance * len(operations)) < 0:
                raise IllegalScheduleError("the order puts an instruction ahead of a memory access that it relies on")
            yield places[follower], younger

    def _needed(
        self,
        counter: str,
        demands: dict[int, int],
        queues: dict[int, int],
        drained: dict[int, int],
        beside: dict[int, int],
    ) -> dict[int, int]:
        """The demands that no earlier wait has met, as counts that a wait can have. `drained` are met anyway.

        `beside` has the counts of the waits that imply one for this counter. LLVM takes no credit for such a one.
        """
        largest, deepest = self._isa.largest_count(counter), max(demands.values(), default=0) + 1
        events = sorted({*demands, *queues, *drained})

        def lap(flight: _Flight, fixed: dict[int, int]) -> tuple[_Flight, dict[int, int]]:
            operations, joined = flight
            waits = {}
            for place in events:
                count = drained.get(place, fixed.get(place))
                if operations > demands.get(place, deepest):
                    in_order = len(joined) == 1 and ANY_ORDER not in joined and counter not in self._spoiled
                    count = min(demands[place] * in_order, largest if count is None else count)
                if count is not None:
                    waits[place] = count
                if count is not None and count < beside.get(place, count + 1):
                    operations, joined = min(operations, count), joined if count else frozenset()
                if place in queues:
                    operations, joined = min(operations + 1, deepest), joined | {queues[place]}
            return _Flight(operations, joined), waits

        return steady(lap, _Flight(), loop=self._loop)


def _strictest(waits: Mapping[int, Mapping[str, int]], counters: Sequence[str]) -> dict[int, int]:
    """The least count for any of these counters, at each place that has one."""
    counts = ((place, [each[name] for name in counters if name in each]) for place, each in waits.items())
    return {place: min(each) for place, each in counts if each}


def _with_null(instruction: Instruction) -> tuple[Sequence[Operand], Sequence[Operand]]:
    """Its reads and its writes."""
    is_result = {role.endswith("dst") for role, text in instruction.constants.items() if text == "null"}
    return (*instruction.reads, *[_NULL] * (False in is_result)), (*instruction.writes, *[_NULL] * (True in is_result))
