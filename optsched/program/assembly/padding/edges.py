"""The least padding for the edges that enter and leave a reordered path, given the code that really lies beyond them.

An exit leaves in flight only what the written code did, so the rest of the function is as right as it was. An entry
waits only for those accesses in flight that the path's own waits no longer cover in time, so a prefetch stays one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import cycle, islice, pairwise
from typing import NamedTuple

from optsched.formats.assembly.syntax import Statement
from optsched.isa import Instruction
from optsched.isa.counters import ANY_ORDER
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.flow import Flow
from optsched.program.assembly.liveness import decoded_or_opaque, unknown_code
from optsched.program.assembly.memory import may_await
from optsched.program.assembly.padding import Padder, padding_statements
from optsched.program.assembly.padding.nops import Nops, NopWriter
from optsched.program.assembly.steps import Step
from optsched.program.loops import predecessors

LONGEST_LOOK = 4000  # instructions to look back over for what is in flight; past that, an entry waits for everything
MOST_LAPS = 4  # that an access from outside is followed for

OUTSIDE = -1  # in place of a block: the code around a piece that was pasted
Edge = tuple[int, int]  # between blocks of the function
_Moment = tuple[int, int, int]  # a lap, a block and a line


class Reordered(NamedTuple):
    way: Sequence[int]  # the function's blocks. The steps of the bodies number them by their place in this.
    written: Body
    padded: Body
    padder: Padder


class EdgePadder:
    def __init__(
        self, flow: Flow, machine: Machine, modes: frozenset[str], paths: Sequence[Reordered], *, is_whole: bool
    ) -> None:
        """Unless the function `is_whole`, anything may come before it and after it."""
        self._flow, self._isa, self._nops = flow, machine.isa, NopWriter(machine, modes)
        self._after = {number: flow.blocks[number].successors for number in flow.reachable}
        if not is_whole:
            last = len(flow.blocks) - 1
            for number in self._after:
                goes_on = flow.blocks[number].leaves or (number == last and not flow.blocks[last].ends_flow)
                self._after[number] = self._after[number] + [OUTSIDE] * goes_on
            self._after[OUTSIDE] = [0]
        self._before, self._written = predecessors(self._after), cache(self._decoded)
        self._path_of = {block: (path, place) for path in paths for place, block in enumerate(path.way)}
        self._new: dict[int, list[Instruction]] = {block: [] for block in self._path_of}
        for path in paths:
            for step in path.padded.steps:
                self._new[path.way[step.block]].append(step.instruction)

    def side_edges(self, path: Reordered) -> list[Edge]:
        own = set(pairwise([*path.way, *path.way[: path.written.loop]]))
        into = [(each, block) for block in path.way for each in self._before[block]]
        out = [(block, each) for block in path.way for each in self._after[block]]
        return [edge for edge in dict.fromkeys(into + out) if edge not in own]

    def is_only_way_in(self, edge: Edge) -> bool:
        return list(self._before[edge[1]]) == [edge[0]] and edge[1] != 0

    def padding(self, edge: Edge) -> list[Statement]:
        source, target = edge
        counts: dict[str, int] = {}
        if source in self._path_of:
            path, place = self._path_of[source]
            counts = path.padder.exit_counts(path.padded, place)
        for counter in self._isa.counters if target in self._path_of else ():
            if (count := self._entry_count(edge, counter)) is not None:
                counts[counter] = min(count, counts.get(counter, count))
        behind = self._near(source, self._before, lambda code: code[::-1])
        states = self._nops.across(behind, self._near(target, self._after, lambda code: code))
        return padding_statements(counts, Nops(max(states - bool(counts), 0)), self._isa)

    def _decoded(self, block: int) -> list[Instruction]:
        if block == OUTSIDE:
            return [unknown_code(self._isa)]
        return [decoded_or_opaque(each, self._isa) for each in self._flow.blocks[block].statements]

    def _near(
        self, first: int, onward: Mapping[int, Sequence[int]], facing: Callable[[list[Instruction]], list[Instruction]]
    ) -> dict[Instruction, int]:
        """The instructions within a hazard's reach of an edge, each with the fewest wait states that lie between."""
        found: dict[Instruction, int] = {}
        nearest, waiting = {first: 0}, [first]
        while waiting:
            slots = nearest[block := waiting.pop()]
            code = facing(self._new[block] if block in self._new else self._written(block))
            leaves = not onward[block] and code[-1].mnemonic.startswith("s_setpc")
            for instruction in (*code, *[unknown_code(self._isa)] * leaves):
                if slots < self._nops.reach:
                    found[instruction] = min(slots, found.get(instruction, slots))
                    slots += instruction.slots
            for each in (
                each for each in onward[block] if block != OUTSIDE and slots < nearest.get(each, self._nops.reach)
            ):
                nearest[each] = slots
                waiting.append(each)
        return found

    def _entry_count(self, edge: Edge, counter: str) -> int | None:
        """None where no wait is needed."""
        flying = self._in_flight(edge[0], counter)
        if flying is None:
            return 0
        path, place = self._path_of[edge[1]]
        late = (younger for younger, access in flying if self._is_late(path, place, counter, access, younger))
        return next(late, None)

    def _in_flight(self, last: int, counter: str) -> list[tuple[int, Instruction]] | None:
        """What the written code may have in flight after a block, with the count of younger accesses, youngest first.

        None if that includes something that no count but 0 covers, or that could be there to synchronise.
        """
        largest = self._isa.largest_count(counter)
        found: set[tuple[int, Instruction]] = set()
        # `room` is how many more accesses can be in flight, going by the waits that have been passed.
        waiting, seen, looked = [(last, 0, largest + 1)], set[tuple[int, int, int]](), 0
        while waiting:
            block, younger, room = waiting.pop()
            code = self._written(block)
            if (looked := looked + len(code)) > LONGEST_LOOK:
                return None
            for instruction in reversed(code):
                if "opaque" in instruction.traits:
                    return None
                if instruction.waits.get(counter) == 0:
                    break
                room = min(room, instruction.waits.get(counter, room))
                if counter in instruction.counters:
                    if not self._is_plain(instruction, counter):
                        return None
                    found.update([(younger, instruction)] * (room > 0))
                    younger, room = (younger + 1, room - 1) if room > 1 else (0, 0)
            else:
                following = {(each, younger * bool(room), room) for each in self._before[block]} - seen
                seen |= following
                waiting += sorted(following)
        return sorted(found, key=lambda each: each[0])

    def _is_plain(self, access: Instruction, counter: str) -> bool:
        in_order = self._isa.counters[counter].queue_of(access.traits) != ANY_ORDER
        return in_order and access.traits.isdisjoint(("coherent", "atomic"))

    def _is_late(self, path: Reordered, block: int, counter: str, access: Instruction, younger: int) -> bool:
        """Whether the new order could need an access before its own waits have covered it."""
        written = self._walk(path.written, block, counter, younger)
        wait = next(((moment, step) for moment, step, covers in written if covers), None)
        results = {unit for each in access.writes for unit in each.units}
        for moment, step, covers in self._walk(path.padded, block, counter, younger):
            instruction = step.instruction
            if covers:
                return False
            if any(not results.isdisjoint(each.units) for each in (*instruction.reads, *instruction.writes)):
                return True
            # Whatever came after the written wait may rely on it, and so may the code that a branch leads to.
            if wait and step.statement.line and moment > wait[0]:
                holds_all = step.is_padding or not instruction.traits.isdisjoint(("terminator", "pinned"))
                if holds_all or may_await(instruction, access, drained=not wait[1].instruction.waits[counter]):
                    return True
        return wait is not None or (
            path.written.loop and any(counter in each.instruction.counters for each in path.written.steps)
        )

    def _walk(self, body: Body, block: int, counter: str, younger: int) -> Iterator[tuple[_Moment, Step, bool]]:
        """From the top of a block on: each step, when it ran as written, and whether it waits for the access."""
        start = next(place for place, step in enumerate(body.steps) if step.block == block)
        end = start + MOST_LAPS * len(body.steps) if body.loop else len(body.steps)
        for place, step in islice(enumerate(cycle(body.steps)), start, end):
            instruction = step.instruction
            moment = place // len(body.steps), step.block, step.statement.line
            yield moment, step, instruction.waits.get(counter, younger + 1) <= younger
            younger += self._isa.counters[counter].queue_of(instruction.traits) not in (None, ANY_ORDER)
