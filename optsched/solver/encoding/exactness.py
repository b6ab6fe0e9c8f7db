"""The families keep `cycles` and a count of registers high enough. These keep them from being higher.

A solve that minimises one has no need of this, but a user may also ask for at least so many, or for the most.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ortools.sat.python.cp_model import IntVar, LinearExprT

from optsched.solver.encoding.families import closed_stretches
from optsched.solver.encoding.queues import Turns, Wait, turns_of
from optsched.solver.encoding.variables import LONGEST, Variables

EXACT_PEAKS, EXACT_CYCLES = "exact peaks", "exact cycles"  # the parts that hold these constraints


def reach_peak(m: Variables, values: Iterable[int], peak: IntVar) -> None:
    """At some moment, these values hold `peak` registers."""
    at_entry, changes = m.live(values)
    fullest = m.new_time_within("moment of the peak", earliest=-1, per_cycle=m.moments.per_cycle)
    held: list[LinearExprT] = [at_entry]
    for events, width in changes.items():
        has_passed = m.cp.new_bool_var("")
        m.cp.add(m.last_of(events) <= fullest).only_enforce_if(has_passed)
        m.cp.add(m.last_of(events) > fullest).only_enforce_if(~has_passed)
        held.append(width * has_passed)
    m.cp.add(sum(held) == peak)


def make_cycles_exact(m: Variables) -> None:
    with m.part(EXACT_CYCLES):
        if not (m.region.loop and m.region.size):
            end_with_last(m)
            return
        m.cp.add_min_equality(0, m.start)  # an iteration's cycles are counted from its first instruction
        if m.is_period_least:
            repeat_soonest(m)


def allow_longer_period(m: Variables) -> None:
    """Lets a loop idle at its back edge, for a constraint of the user's that holds the next iteration back."""
    m.is_period_least = False
    m.drop(EXACT_CYCLES)
    make_cycles_exact(m)


def end_with_last(m: Variables) -> None:
    """One pass ends as soon as the port and the units are free."""
    m.cp.add_max_equality(m.cycles, [0, *_ends(m), *(turns.end for turns in _queues(m))])


def repeat_soonest(m: Variables) -> None:
    """The period is the least at which the schedule can repeat.

    All rules but the windows set a floor. A window can close again, so each period from there up must meet one.
    """
    floor = m.new_time_within("least period but for windows")
    m.cp.add_max_equality(floor, [*_ends(m), *_carried_floors(m), *_unit_floors(m)])
    longest = max((len(stages) for timing in m.rules.timings for stages in timing.window.values()), default=0)
    for extra in range(longest + 1):
        is_skipped = m.cp.new_bool_var(f"period > floor + {extra}")
        m.cp.add(m.cycles <= floor + extra).only_enforce_if(~is_skipped)
        clashes = list(_window_clashes(m, floor, extra))
        m.cp.add_bool_or(clashes).only_enforce_if(is_skipped)
        if not clashes:
            break


def _ends(m: Variables) -> list[LinearExprT]:
    return [start + m.cycles_to_end(i) for i, start in enumerate(m.start)]


def _queues(m: Variables) -> list[Turns]:
    return turns_of(m) if m.rules.queues else []


def _carried_floors(m: Variables) -> Iterator[LinearExprT]:
    """From carried edges, and from what an iteration leaves in the queues."""
    carried = m.rules.loop.carried if m.rules.loop else ()
    waits = [Wait(m.start[before] + latency, m.start[after], laps) for before, after, _, latency, laps in carried]
    waits += [wait for turns in _queues(m) for wait in turns.waits() if wait.laps]
    for ready, waiter, laps in waits:
        floor = m.new_time_within("", earliest=-LONGEST)
        m.cp.add_linear_constraint(laps * floor - (ready - waiter), 0, laps - 1)  # the wait / laps, rounded up
        yield floor


def _unit_floors(m: Variables) -> Iterator[LinearExprT]:
    holders = defaultdict(list)
    for start, timing in zip(m.start, m.rules.timings, strict=True):
        for unit, cycles in timing.units.items():
            holders[unit].append((start, cycles))
    for unit, holds in holders.items():
        first = m.new_time_within(f"first on {unit}")
        m.cp.add_min_equality(first, [start for start, _ in holds])
        yield from (start + cycles - first for start, cycles in holds)


def _window_clashes(m: Variables, floor: IntVar, extra: int) -> Iterator[IntVar]:
    """Literals that each need a window to refuse something in a later iteration, at a period of `floor + extra`."""
    for (first, size, slots, _), openers in closed_stretches(m.rules, m.rules).items():
        refused = [i for i in m.issuing if m.rules.timings[i].slot in slots]
        for laps in range(1, len(m.issues_of(openers[0], reach=first + size - extra))):
            clash = m.cp.new_bool_var("")
            stage = _any_start(m, refused) + laps * (floor + extra) - _any_start(m, openers)
            m.cp.add_linear_constraint(stage, first, first + size - 1).only_enforce_if(clash)
            yield clash


def _any_start(m: Variables, instructions: list[int]) -> IntVar:
    start, which = m.new_time_within(""), m.cp.new_int_var(0, len(instructions) - 1, "")
    m.cp.add_element(which, [m.start[i] for i in instructions], start)
    return start
