"""The rules of a schedule. Each family of constraints is one function, which a user can leave out or replace.

To add one, write the function, say in `FAMILIES` how a region looks without it, and, if it can hold back a loop's
next iteration, give it a term in `exactness.py`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec import structs
from ortools.sat.python.cp_model import IntervalVar, LinearExprT

from optsched.core.pressure import binding_limits
from optsched.core.region import Loop, Region, Timing
from optsched.solver.encoding.queues import turns_of
from optsched.solver.encoding.variables import DEFINITION, LONGEST, Variables

FEW_INSTRUCTIONS = 16  # up to which a literal for every pair of them is cheap


def keep_dependences(m: Variables) -> None:
    """An instruction waits for the latency of each edge into it."""
    for before, after, _, latency in m.region.edges:
        # Saying here that the port also keeps them apart lets CP-SAT see which comes first.
        port = m.rules.timings[before].issue if m.rules.timings[after].issue else 0
        m.cp.add(m.start[after] >= m.start[before] + max(latency, port))


def keep_carried_dependences(m: Variables) -> None:
    """In a loop, it also waits for results of earlier iterations."""
    for before, after, _, latency, distance in (m.region.loop or Loop()).carried:
        m.cp.add(m.start[after] + distance * m.cycles >= m.start[before] + latency)


def share_port(m: Variables) -> None:
    """One instruction issues at a time."""
    m.cp.add_no_overlap(m.interval(m.start[i], m.region.timings[i].issue) for i in m.issuing)


def share_units(m: Variables) -> None:
    """A unit, such as the matrix unit, is held by one instruction at a time."""
    holds: dict[str, list[IntervalVar]] = defaultdict(list)
    for i, timing in enumerate(m.region.timings):
        for unit, cycles in timing.units.items():
            # Only the last iteration can still hold a unit. A hold of 0 must find it free, like a hold of 1.
            issues = m.issues_of(i, reach=min(cycles, m.cycles_to_end(i) + 1))
            holds[unit] += [m.interval(at, cycles or 1) for at in issues]
    for intervals in holds.values():
        m.cp.add_no_overlap(intervals)


def pass_queues(m: Variables) -> None:
    """A unit behind a queue serves in the order of issue. Results count from then, and a full queue holds up issue."""
    for turns in turns_of(m):
        for ready, waiter, laps in turns.waits():
            m.cp.add(waiter + laps * m.cycles >= ready)
        if not m.region.loop:
            m.cp.add(m.cycles >= turns.end)


def keep_windows(m: Variables) -> None:
    """No instruction issues while a co-execution window is closed to its class."""
    moment, per_cycle = m.moments
    for (first, size, slots, _), openers in closed_stretches(m.region, m.rules).items():
        issues = [at for i in openers for at in m.issues_of(i, reach=first + size)]
        closed = [m.interval(per_cycle * (at + first), per_cycle * size) for at in issues]
        refused = [m.interval(moment[i], 1) for i in m.issuing if m.region.timings[i].slot in slots]
        # The port and the units keep these stretches apart, so one constraint can hold them all.
        for together in [closed] if m.has_port else [[each] for each in closed]:
            m.cp.add_no_overlap(together + refused)


def keep_register_limits(m: Variables) -> None:
    """The values that are live at once fit each of the region's limits."""
    for limit, most in binding_limits(m.region).items():
        fit_registers(m, m.values_in(limit), most)


def fit_registers(m: Variables, values: Iterable[int], most: LinearExprT) -> None:
    """At no moment do these values hold more than `most` registers.

    A cumulative constraint cannot subtract. So a register that is taken counts from then on for ever, one that is
    freed counts from the beginning until then, and the capacity is raised by all that are freed.
    """
    at_entry, changes = m.live(values)
    ever = m.moments.per_cycle * (LONGEST + 3)
    with m.part(DEFINITION):
        counted = [m.interval(m.last_of(events) - ever * (width < 0), ever) for events, width in changes.items()]
    freed = sum(-width for width in changes.values() if width < 0)
    m.cp.add(at_entry <= most)
    m.cp.add_cumulative(counted, [abs(width) for width in changes.values()], most - at_entry + freed)
    # The same again, by the order alone. It lets CP-SAT refute an order once, and not at every cycle of a long range.
    if len(m.issuing) <= FEW_INSTRUCTIONS:
        for i in m.issuing:
            m.cp.add(at_entry + sum(width * m.has_passed(events, i) for events, width in changes.items()) <= most)


class Stretch(NamedTuple):
    """Stages of a window that are closed to some classes."""

    first: int
    size: int
    slots: tuple[str, ...]
    usage: object  # `Timing.usage` of the instructions that open the window


def closed_stretches(region: Region, rules: Region) -> dict[Stretch, list[int]]:
    """Each with the instructions that have it. None is longer than the `rules` keep two of those apart."""
    alike = defaultdict(list)
    for i, timing in enumerate(region.timings):
        if timing.window:
            alike[timing.usage].append(i)
    present, found = {timing.slot for timing in region.timings}, dict[Stretch, list[int]]()
    for usage, openers in alike.items():
        timing, slots_of = region.timings[openers[0]], defaultdict(list)
        spacing = max(1, rules.timings[openers[0]].issue, *rules.timings[openers[0]].units.values())
        for slot in sorted(present & timing.window.keys()):
            for first, size in closed_runs(timing.window[slot], longest=spacing):
                slots_of[first, size].append(slot)
        found |= {Stretch(*run, tuple(slots), usage): openers for run, slots in slots_of.items()}
    return found


def closed_runs(stages: str, longest: int) -> Iterator[tuple[int, int]]:
    """The first stage and the size of each run of `0`, cut to size. Stage 0 is the port's to refuse."""
    for state, group in groupby(range(1, len(stages)), stages.__getitem__):
        if state == "0":
            run = list(group)
            yield from ((first, min(longest, run[-1] + 1 - first)) for first in run[::longest])


class Family(NamedTuple):
    constrain: Callable[[Variables], None]
    lift: Callable[[Region], Region]  # gives the region whose legal schedules are those without this family
    crosses_iterations: bool = False


def _each_timing(change: Callable[[Timing], Timing]) -> Callable[[Region], Region]:
    def changed(region: Region) -> Region:
        pairs = zip(region.instructions, region.timings, strict=True)
        return region.replace(instructions=tuple(structs.replace(each, timing=change(was)) for each, was in pairs))

    return changed


def _without_port(timing: Timing) -> Timing:
    """Instructions of one cycle then share no unit, and do not see each other's windows."""
    units = {unit: cycles or 1 for unit, cycles in timing.units.items()}
    window = {slot: "1" + stages[1:] for slot, stages in timing.window.items()}
    return structs.replace(timing, issue=0, units=units, window=window)


def _without_queues(region: Region) -> Region:
    return _each_timing(lambda timing: structs.replace(timing, queued={}))(region).replace(queues={})


def _without_carried(region: Region) -> Region:
    return region.replace(loop=region.loop and structs.replace(region.loop, carried=()))


FAMILIES = {
    family.constrain.__name__: family
    for family in (
        Family(keep_dependences, lambda region: region.replace(edges=())),
        Family(keep_carried_dependences, _without_carried, crosses_iterations=True),
        Family(share_port, _each_timing(_without_port)),
        Family(share_units, _each_timing(lambda timing: structs.replace(timing, units={})), crosses_iterations=True),
        Family(pass_queues, _without_queues, crosses_iterations=True),
        Family(keep_windows, _each_timing(lambda timing: structs.replace(timing, window={})), crosses_iterations=True),
        Family(keep_register_limits, lambda region: region.replace(limits={})),
    )
}


def lifted(region: Region, families: Collection[str]) -> Region:
    for name in families:
        region = FAMILIES[name].lift(region)
    return region


def add_families(m: Variables, but: Collection[str] = ()) -> None:
    """Adds the rules, and that every instruction ends within `m.cycles`."""
    with m.part(DEFINITION):
        for i, start in enumerate(m.start):
            m.cp.add(start + m.cycles_to_end(i) <= m.cycles)
    for name, family in FAMILIES.items():
        if name not in but:
            with m.part(name):
                family.constrain(m)
