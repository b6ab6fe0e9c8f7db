"""The constraints behind the model's helpers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, cycle, pairwise

from ortools.sat.python.cp_model import IntVar, LinearExpr

from optsched.core.errors import InputError
from optsched.solver.encoding.families import fit_registers
from optsched.solver.encoding.variables import Variables

Group = tuple[tuple[int, ...], int]  # the instructions of one kind, and how many of them


def keep_together(m: Variables, instructions: Sequence[int]) -> None:
    members = set(instructions).intersection(m.issuing)
    if len(members) > 1:
        others = [m.interval(m.moments.at[i], 1) for i in m.issuing if i not in members]
        m.cp.add_no_overlap([m.span(members), *others])


def limit_in_flight(m: Variables, loads: Sequence[int], most: int) -> None:
    """In a loop, loads of earlier iterations count too."""
    latency = {i: m.region.timings[i].latency for i in loads}
    flights = [m.interval(at, cycles) for i, cycles in latency.items() for at in m.issues_of(i, reach=cycles)]
    m.cp.add_cumulative(flights, [1] * len(flights), _at_least(0, most, "the loads in flight"))


def limit_live(m: Variables, instructions: Sequence[int], most: int) -> None:
    results = {value for i in instructions for value in m.region.instructions[i].defs}
    fit_registers(m, sorted(results), _at_least(0, most, "the number of registers"))
    m.helper_calls.live.append((frozenset(results), most))


def follow_pattern(m: Variables, pattern: Sequence[Group], repeat: bool) -> None:
    """Each group ends at a cut in time, before which each kind has issued just what the groups so far take."""
    kinds = list(dict.fromkeys(kind for kind, _ in pattern))
    if any(set(a) & set(b) for a, b in combinations(kinds, 2)) or not set().union(*kinds) <= set(m.issuing):
        raise InputError("in a pattern, two kinds must be the same or have nothing in common, and none can be a marker")
    moment, per_cycle = m.moments
    taken = Counter[tuple[int, ...]]()
    cuts: list[IntVar] = []
    is_before: dict[int, list[IntVar]] = {i: [] for kind in kinds for i in kind}  # by instruction and cut
    m.helper_calls.patterns.append(groups := list(_filled_groups(pattern, repeat)))
    for kind, count in groups:
        taken[kind] += count
        cuts.append(m.new_time_within(f"end of group {len(cuts)}", per_cycle=per_cycle))
        for i, literals in is_before.items():
            literals.append(m.cp.new_bool_var(f"{i} in groups up to {len(cuts) - 1}"))
            m.cp.add(moment[i] <= cuts[-1]).only_enforce_if(literals[-1])
            m.cp.add(moment[i] > cuts[-1]).only_enforce_if(~literals[-1])
        for each in kinds:
            m.cp.add(sum(is_before[i][-1] for i in each) == taken[each])
    for literals in is_before.values():
        for earlier, later in pairwise(literals):
            m.cp.add_implication(earlier, later)


def _filled_groups(pattern: Sequence[Group], repeat: bool) -> Iterator[Group]:
    left = {kind: len(kind) for kind, _ in pattern}
    for number, (kind, count) in enumerate(cycle(pattern) if repeat else pattern):
        left[kind] -= _at_least(1, count, "the size of a group")
        if left[kind] < 0:
            if number < len(pattern):
                raise InputError(f"group {number} of the pattern needs more than the {len(kind)} of its kind")
            return
        yield kind, count


def stay_near(m: Variables, order: Sequence[int], places: int) -> None:
    """Two that are twice `places` apart cannot cross, so a position depends only on the instructions near it."""
    apart = max(1, 2 * _at_least(0, places, "the number of places"))
    m.helper_calls.near.append((order, places))
    for place, i in enumerate(order):
        m.cp.add_bool_and([m.before(i, j) for j in order[place + apart : place + 2 * apart]])
        overtaking = LinearExpr.sum([m.before(j, i) for j in order[place + 1 : place + apart]])
        overtaken = LinearExpr.sum([m.before(i, j) for j in order[max(0, place - apart + 1) : place]])
        m.cp.add_linear_constraint(overtaking - overtaken, -places, places)


def _at_least(least: int, number: int, what: str) -> int:
    if number < least:
        raise InputError(f"{what} must be {least} or more, not {number}")
    return number
