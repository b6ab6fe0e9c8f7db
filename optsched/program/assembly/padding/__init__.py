"""Writes the waits and nops that another order of assembly needs. docs/isa.md says how, and how it is checked.

`Padder` pads the path itself, and `edges.EdgePadder` the edges that enter and leave it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import takewhile

from msgspec import structs

from optsched.formats.assembly.syntax import Statement
from optsched.isa import Isa
from optsched.isa.counters import ANY_ORDER, Counts, spelled
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.padding.hazard_waits import HazardWaitWriter
from optsched.program.assembly.padding.nops import Nops, NopWriter
from optsched.program.assembly.padding.waits import WaitWriter
from optsched.program.assembly.steps import Step, make_step
from optsched.program.waits import in_flight


class Padder:
    """Pads any number of orders of one body. What it learns of each instruction, it keeps for the next order."""

    def __init__(self, body: Body, machine: Machine) -> None:
        self._body, self._machine = body, machine
        self._waits, self._nops = WaitWriter(body), NopWriter(machine, body.modes)
        self._hazard_waits = HazardWaitWriter(body)
        self._padding = cache(self._padding_steps)
        self._closing = [len(body.steps) - 1] * (body.loop and body.steps[-1].opcode.is_branch)
        # Hints are not worked out again. Each stays with the instruction after it, so that it costs what it did.
        self._hints: dict[int, list[Step]] = {}
        waiting: list[Step] = []
        for index, step in enumerate(body.steps):
            if "hint" in step.instruction.traits:
                waiting.append(step)
            elif waiting and not step.is_padding:
                self._hints[index], waiting = waiting, []

    def pad(self, order: Sequence[int], replaced: Mapping[int, Sequence[Step]] = {}) -> Body:
        """The path in a new order, with its padding, for every iteration of a loop.

        `order` and the keys of `replaced` number the instructions as the body's region does, which is by their place
        in `body.kept`. The order must keep the region's edges, but for those that new registers lift. `replaced`
        gives an instruction's new spelling, from `make_step`: one step for a memory access, or any number for others.
        """
        written, kept = self._body.steps, self._body.kept
        placed = [(kept[each], new) for each in order for new in replaced.get(each, [written[kept[each]]])]
        return self.pad_steps([*placed, *((each, written[each]) for each in self._closing)])

    def pad_steps(self, placed: Sequence[tuple[int, Step]]) -> Body:
        """As `pad`, for the whole path. Each step comes with the place in `body.steps` of the one that it stands for.

        Waits and nops among them stay, and count towards what is needed.
        """
        body, origins, steps = self._body, [origin for origin, _ in placed], [step for _, step in placed]
        instructions = [step.instruction for step in steps]
        counts = self._waits.counts(instructions, origins)
        for place, fields in self._hazard_waits.fields(instructions).items():
            counts[place] = counts.get(place, {}) | dict.fromkeys(sorted(fields), 0)
        waits = {
            place: self._padding(tuple(each.items()), Nops(), steps[place].block) for place, each in counts.items()
        }
        nops = self._nops.nops(instructions, {place: len(each) for place, each in waits.items()}, loop=body.loop)
        padded: list[Step] = []
        hints = dict(self._hints)
        for place, step in enumerate(steps):
            if place in waits:
                padded += waits[place]
            if place in nops:
                padded += self._padding((), nops[place], step.block)
            if hints:
                padded += hints.pop(origins[place], ())
            padded.append(step)
        return structs.replace(body, steps=padded)

    def exit_counts(self, padded: Body, block: int) -> dict[str, int]:
        """The wait for an edge from the end of this block to outside the path.

        It leaves in flight only what the written order did, in the same order. The waits of the code that follows then
        mean what they did.
        """
        counts: dict[str, int] = {}
        for counter in self._waits.counters:
            now, written = (_in_flight_after(each, block, counter) for each in (padded, self._body))
            pairs = zip(reversed(now), reversed(written), strict=False)
            same = len(list(takewhile(lambda pair: pair[0].statement is pair[1].statement, pairs)))
            queues = {padded.isa.counters[counter].queue_of(step.instruction.traits) for step in now}
            if same < len(now):
                in_order = len(queues) == 1 and ANY_ORDER not in queues
                counts[counter] = min(same, padded.isa.largest_count(counter)) if in_order else 0
        return counts

    def _padding_steps(self, counts: Iterable[tuple[str, int]], nops: Nops, block: int) -> tuple[Step, ...]:
        lines = padding_statements(dict(counts), nops, self._body.isa)
        return tuple(make_step(each, self._machine, block) for each in lines)


def padding_statements(counts: Counts, nops: Nops, isa: Isa) -> list[Statement]:
    """They have line 0."""
    lines = [*spelled(isa.waits, counts), *[("v_nop", "")] * nops.vector]
    lines += [("s_nop", str(min(left, isa.longest_nop) - 1)) for left in range(nops.scalar, 0, -isa.longest_nop)]
    return [Statement(mnemonic, operands, 0) for mnemonic, operands in lines]


def _last_of(body: Body, block: int) -> int:
    return max((index for index, step in enumerate(body.steps) if step.block == block), default=len(body.steps) - 1)


def _in_flight_after(body: Body, block: int, counter: str) -> list[Step]:
    return [body.steps[each] for each in in_flight(body.events, counter, _last_of(body, block), loop=body.loop)]
