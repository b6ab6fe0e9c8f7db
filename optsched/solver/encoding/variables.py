"""The variables that describe a schedule. Those that cost something are made when first used."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from itertools import pairwise
from operator import index as as_index
from typing import Any, NamedTuple, Self

from ortools.sat.python.cp_model import CpModel, IntervalVar, IntVar, LinearExprT, LiteralT
from ortools.sat.python.cp_model_helper import ConstraintProto

from optsched.core.errors import InputError
from optsched.core.pressure import FILES_OF
from optsched.core.region import Limit, Region

LONGEST = 10**12  # cycles. CP-SAT needs finite domains; each solve narrows them to what it can justify.
DEFINITION = "definition"  # the part of the constraints that only tie a variable to the start cycles

Event = tuple[int, int]  # an instruction, and 0 for its moment or 1 for the next


class Moments(NamedTuple):
    """Time divided so finely that no two instructions share a moment. Moments rise along the order."""

    at: Sequence[LinearExprT]  # by instruction
    per_cycle: int


class LiveRegisters(NamedTuple):
    at_entry: int
    changes: dict[tuple[Event, ...], int]  # the registers taken (+) or freed (-) at the last of these events


class HelperCalls(NamedTuple):
    """What the user asked of the helpers, where that cannot be read back from their constraints."""

    patterns: list[list[tuple[tuple[int, ...], int]]]  # each group's kind of instructions, and its size
    near: list[tuple[Sequence[int], int]]  # an order, and how many places an instruction may be from it
    live: list[tuple[frozenset[int], int]]  # some values, and the most registers that they may hold


class Variables:
    """`rules` is the region without whatever the user has left out of the model."""

    def __init__(self, region: Region, rules: Region | None = None) -> None:
        self.region, self.rules, self.cp = region, rules or region, CpModel()
        self.issuing = [i for i, timing in enumerate(region.timings) if timing.issue]  # all but the markers
        self.has_port = all(self.rules.timings[i].issue for i in self.issuing)
        self.is_period_least = True  # whether `cycles` is a function of `start`

        # What a solve needs in order to tell the user's constraints from ours, and to read them.
        self.part_of: dict[int, str] = {}  # by constraint
        self.steps_per_cycle: dict[int, int] = {}  # by variable, for those that measure time
        self.times_within: dict[int, IntVar] = {}  # those of them that cannot pass the end of the schedule
        self.earlier_issues: dict[tuple[int, int], IntVar] = {}  # by instruction and iterations ago
        self.order_literals: dict[tuple[int, int], IntVar] = {}
        self.positions: dict[int, IntVar] = {}
        self.peaks: dict[Limit, IntVar] = {}
        self.spans: dict[frozenset[int], IntervalVar] = {}
        self.helper_calls = HelperCalls(patterns=[], near=[], live=[])
        self._deaths: dict[tuple[Event, ...], IntVar] = {}

        self.start = [self.new_time_within(f"start[{i}] {each.op}") for i, each in enumerate(region.instructions)]
        self.cycles = self.new_time_within("period" if region.loop else "length")

    def new_time(self, name: str, *, earliest: int = 0, per_cycle: int = 1) -> IntVar:
        """A variable for any point in time, which needs no upper bound from the caller."""
        variable = self.cp.new_int_var(earliest, per_cycle * (LONGEST + 1), name)
        self.steps_per_cycle[variable.index] = per_cycle
        return variable

    def new_time_within(self, name: str, *, earliest: int = 0, per_cycle: int = 1) -> IntVar:
        """One that is sure to be over when the schedule ends, so that a solve can narrow it to the length it tries."""
        variable = self.new_time(name, earliest=earliest, per_cycle=per_cycle)
        self.times_within[variable.index] = variable
        return variable

    def checked(self, given: Any) -> int:
        """The index of an instruction."""
        if not hasattr(given, "__index__") or not 0 <= as_index(given) < self.region.size:
            raise InputError(f"there is no instruction {given!r}: the region has {self.region.size}, numbered from 0")
        return as_index(given)

    def interval(self, start: LinearExprT, size: int) -> IntervalVar:
        return self.cp.new_fixed_size_interval_var(start, size, "")

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Labels the constraints that are added meanwhile, unless an inner part has."""
        first = len(self.cp.proto.constraints)
        yield
        for row in range(first, len(self.cp.proto.constraints)):
            self.part_of.setdefault(row, name)

    def drop(self, *parts: str) -> None:
        """Empties these parts' constraints. They keep their places, since intervals are known by theirs."""
        rows, empty = self.cp.proto.constraints, ConstraintProto()
        for row, part in self.part_of.items():
            if part in parts:
                rows[row].copy_from(empty)

    def fork(self) -> Self:
        """A copy that can take further constraints without changing this one. The variables serve both."""
        forked = copy(self)
        vars(forked).update({name: dict(each) for name, each in vars(self).items() if isinstance(each, dict)})
        forked.cp = self.cp.clone()
        return forked

    def fix_order_and_peaks(self, order: Sequence[int], registers: Mapping[Limit, int]) -> None:
        """Sets the variables that the start cycles alone do not decide, once the rules have been dropped."""
        for limit, peak in self.peaks.items():
            self.cp.add(peak == registers[limit])
        if (keys := self.order_keys) is not self.start:
            for a, b in pairwise(order):
                self.cp.add(keys[a] < keys[b])

    # Loops

    def cycles_to_end(self, i: int) -> int:
        """The least time from an instruction's issue to the end of the pass, or to the next iteration."""
        timing, loop = self.region.timings[i], self.region.loop
        return timing.issue + loop.branch if loop else timing.span

    @cached_property
    def shortest_period(self) -> int:
        """A simple bound, from which to count the iterations that can overlap."""
        issues = [timing.issue for timing in self.region.timings]
        return max(1, sum(issues) if self.has_port else max(issues))

    def issues_of(self, i: int, reach: int) -> list[IntVar]:
        """When `i` issues: in this iteration, and in each earlier one that may be under `reach` cycles before it."""
        laps = range(self.cycles_to_end(i), reach, self.shortest_period) if self.region.loop else ()
        return [self.start[i], *(self.earlier(i, lap) for lap in range(1, 1 + len(laps)))]

    def earlier(self, i: int, laps: int) -> IntVar:
        """When `i` issued so many iterations ago, counted from the start of this one."""
        if (i, laps) not in self.earlier_issues:
            issue = self.new_time_within(f"start[{i}] - {laps} * period", earliest=-laps * LONGEST)
            with self.part(DEFINITION):
                self.cp.add(issue == self.start[i] - laps * self.cycles)
            self.earlier_issues[i, laps] = issue
        return self.earlier_issues[i, laps]

    # Order

    @property
    def moments(self) -> Moments:
        """For the instructions that issue. The port gives each a cycle of its own, so these are just `start`."""
        return Moments(self.start, 1) if self.has_port else self._divided_cycles

    @cached_property
    def _divided_cycles(self) -> Moments:
        """Those that need no port may share a cycle, before or after the one that holds it, and in any order."""
        portless = [i for i, timing in enumerate(self.rules.timings) if not timing.issue]
        middle, per_cycle = len(portless), 2 * len(portless) + 1
        at: list[LinearExprT] = [per_cycle * start + middle for start in self.start]
        with self.part(DEFINITION):
            for i in portless:
                turn = self.cp.new_int_var(0, per_cycle - 1, f"turn[{i}]")
                at[i] = self.new_time_within(f"moment[{i}]", per_cycle=per_cycle)
                self.cp.add(at[i] == per_cycle * self.start[i] + turn)
                self.cp.add(turn != middle)
            self.cp.add_all_different(at[i] for i in portless)
            for before, after, _, _ in self.rules.edges:
                self.cp.add(at[before] < at[after])
        return Moments(at, per_cycle)

    @property
    def known_orders(self) -> list[Sequence[int]]:
        """Those worth starting from, the user's first. A recorded one may break an edge."""
        return [*(order for order, _ in self.helper_calls.near), *reversed(self.region.orders.values())]

    @property
    def order_keys(self) -> Sequence[LinearExprT]:
        """Sorting by these gives the order. A tie is one that no constraint cares about, and goes by index."""
        return self._divided_cycles.at if "_divided_cycles" in vars(self) else self.start

    def before(self, a: int, b: int) -> LiteralT:
        """True when `a` comes before `b` in the order."""
        a, b = self.checked(a), self.checked(b)
        if a >= b:
            return a > b and ~self._order_literal(b, a)
        return self._order_literal(a, b)

    def _order_literal(self, a: int, b: int) -> IntVar:
        if (a, b) not in self.order_literals:
            never_tie = self.rules.timings[a].issue and self.rules.timings[b].issue
            at = self.start if never_tie else self._divided_cycles.at
            literal = self.order_literals[a, b] = self.cp.new_bool_var(f"before[{a}, {b}]")
            with self.part(DEFINITION):
                self.cp.add(at[a] < at[b]).only_enforce_if(literal)
                self.cp.add(at[b] < at[a]).only_enforce_if(~literal)
        return self.order_literals[a, b]

    def position(self, i: int) -> IntVar:
        """How many instructions come before `i`. Each position costs a literal for every other instruction."""
        if (i := self.checked(i)) not in self.positions:
            self.positions[i] = self.cp.new_int_var(0, self.region.size - 1, f"position[{i}]")
            with self.part(DEFINITION):
                self.cp.add(self.positions[i] == sum(self.before(j, i) for j in range(self.region.size)))
        return self.positions[i]

    def span(self, instructions: Iterable[int]) -> IntervalVar:
        """The moments from the first of these instructions to the last."""
        members, (at, per_cycle) = frozenset(instructions), self.moments
        if members not in self.spans:
            name, moments = f"{sorted(members)}", [at[i] for i in sorted(members)]
            first, last = (self.new_time_within(f"{end} of {name}", per_cycle=per_cycle) for end in ("first", "last"))
            size = self.new_time_within(f"span of {name}", earliest=len(members), per_cycle=per_cycle)
            with self.part(DEFINITION):
                self.cp.add_min_equality(first, moments)
                self.cp.add_max_equality(last, moments)
                self.spans[members] = self.cp.new_interval_var(first, size, last + 1, name)
        return self.spans[members]

    # Registers

    def values_in(self, limit: Limit) -> list[int]:
        return [index for index, value in enumerate(self.region.values) if value.file in FILES_OF[limit]]

    def live(self, values: Iterable[int]) -> LiveRegisters:
        """How the registers that these values hold change along the schedule."""
        writers, readers = self.region.writers, self.region.readers
        at_entry, changes = 0, Counter[tuple[Event, ...]]()
        for index in values:
            value, writer = self.region.values[index], writers.get(index)
            if writer is None:
                at_entry += value.width
            else:
                changes[((writer, 0),)] += value.width
            # The last reader may put its result in these registers, unless it is an early clobber.
            needed_until = [(i, int(self.region.instructions[i].early_clobber)) for i in readers[index]]
            if writer is not None and not (needed_until and self.rules.edges):  # no reader is sure to follow
                needed_until.append((writer, 1))
            if needed_until and not value.live_out:
                changes[tuple(needed_until)] -= value.width
        return LiveRegisters(at_entry, {events: width for events, width in changes.items() if width})

    def has_passed(self, events: tuple[Event, ...], i: int) -> LiteralT:
        """True if all these have happened by the moment of `i`. What follows an instruction precedes the next."""
        each = [self.before(j, i) if j != i else not delay for j, delay in events]
        if len(each) == 1:
            return each[0]
        passed = self.cp.new_bool_var("")
        with self.part(DEFINITION):
            self.cp.add_min_equality(passed, each)
        return passed

    def last_of(self, events: tuple[Event, ...]) -> LinearExprT:
        at, per_cycle = self.moments
        moments = [at[i] + delay for i, delay in events]
        if len(moments) == 1:
            return moments[0]
        if events not in self._deaths:
            self._deaths[events] = self.new_time_within(f"last of {[i for i, _ in events]}", per_cycle=per_cycle)
            with self.part(DEFINITION):
                self.cp.add_max_equality(self._deaths[events], moments)
        return self._deaths[events]
