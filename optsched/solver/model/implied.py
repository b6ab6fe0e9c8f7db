"""Reads the constraints that a user added, for what they certainly imply.

It works on the model as CP-SAT stores it, so it makes no difference whether a helper wrote them. Whatever it does not
recognise, it passes over: the result is a relaxation.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from ortools.sat.python.cp_model_helper import ConstraintProto

from optsched.core.region import MAX_CYCLES, Limit
from optsched.solver.encoding.variables import LONGEST, Variables
from optsched.solver.model.protos import UNBOUNDED, Linear, linears_of, users_constraints, variables_of

ZERO = -1  # stands for the constant 0 among the variables
MOST_INFERRED = 10_000  # differences, through any one of the user's own variables


class Capacity(NamedTuple):
    """About so many of some instructions may be under way at once. It is only a basis for guesses."""

    holds: dict[int, int]  # cycles, by instruction
    most: int
    wraps: bool  # whether earlier iterations count


@dataclass
class ImpliedConstraints:
    """What holds in every schedule that the user allows."""

    lags: dict[tuple[int, int], int] = field(default_factory=dict)  # start[b] - start[a] is at least this, of any sign
    orders: set[tuple[int, int]] = field(default_factory=set)  # a comes before b
    carried: dict[tuple[int, int, int], int] = field(default_factory=dict)  # as `lags`, with b so many iterations on
    earliest: dict[int, int] = field(default_factory=dict)
    latest: dict[int, int] = field(default_factory=dict)
    together: list[frozenset[int]] = field(default_factory=list)  # no other instruction issues among these
    capacities: list[Capacity] = field(default_factory=list)
    limits: dict[Limit, int] = field(default_factory=dict)
    shortest: int = 0
    longest: int = LONGEST


def reaches_next_iteration(m: Variables) -> bool:
    """Whether a constraint names an earlier iteration, or ties a loop's period to anything but a register count."""
    if m.region.loop is None:
        return False
    earlier = {issue.index for issue in m.earlier_issues.values()}
    totals = {m.cycles.index, *(peak.index for peak in m.peaks.values())}
    named = map(variables_of, users_constraints(m))
    return any(each & earlier or (m.cycles.index in each and each - totals) for each in named)


def implied_constraints(m: Variables) -> ImpliedConstraints:
    constraints = users_constraints(m)
    true = _true_literals(m, constraints)
    enforced = [each for each in constraints if true.issuperset(each.enforcement_literal)]
    differences = _differences(m, (linear for each in enforced for linear in linears_of(each)))

    implied = ImpliedConstraints(together=list(_kept_together(m, enforced)), capacities=list(_capacities(m, enforced)))
    instruction = {start.index: i for i, start in enumerate(m.start)}
    placed = {position.index: i for i, position in m.positions.items()}
    for (a, b), least in differences.items():
        if a in instruction and b in instruction:
            implied.lags[instruction[a], instruction[b]] = least
        elif a in placed and b in placed and least >= 0:
            implied.orders.add((placed[a], placed[b]))
        elif a == ZERO and b in instruction and least > 0:
            implied.earliest[instruction[b]] = least
        elif b == ZERO and a in instruction and -least < LONGEST:
            implied.latest[instruction[a]] = -least
    for (a, b), literal in m.order_literals.items():
        if literal.index in true or differences[ZERO, literal.index] == 1:
            implied.orders.add((a, b))
        if ~literal.index in true or differences[literal.index, ZERO] == 0:
            implied.orders.add((b, a))
    implied.limits = {limit: -differences[peak.index, ZERO] for limit, peak in m.peaks.items()}
    implied.shortest = differences[ZERO, m.cycles.index]
    implied.longest = min(LONGEST, -differences[m.cycles.index, ZERO])
    return implied


def _true_literals(m: Variables, constraints: list[ConstraintProto]) -> set[int]:
    true = set(m.cp.proto.assumptions)
    for each in constraints:
        if each.has_bool_and() and true.issuperset(each.enforcement_literal):
            true.update(each.bool_and.literals)
        elif each.has_bool_or() and len(each.bool_or.literals) == 1 and true.issuperset(each.enforcement_literal):
            true.update(each.bool_or.literals)
    return true


def _differences(m: Variables, linears: Iterable[Linear]) -> dict[tuple[int, int], int]:
    """For pairs of variables a and b, the least of b - a. A chain through the user's own variables counts too."""
    least: dict[tuple[int, int], int] = {}

    def note(a: int, b: int, difference: int) -> None:
        if a != b and difference > least.get((a, b), -UNBOUNDED):
            least[a, b] = difference

    for weights, domain in linears:
        if len(weights) == 1:
            weights = {**weights, ZERO: -sum(weights.values())}
        if len(weights) == 2 and sum(weights.values()) == 0 and all(weights.values()) and domain:
            a, b = sorted(weights, key=weights.__getitem__)
            if domain[0] > -UNBOUNDED:
                note(a, b, -(-domain[0] // weights[b]))
            if domain[-1] < UNBOUNDED:
                note(b, a, -(domain[-1] // weights[b]))

    ours = [*m.start, m.cycles, *m.peaks.values(), *m.positions.values(), *m.order_literals.values()]
    known = {variable.index for variable in ours}
    own = {index for pair in least for index in pair} - known - {ZERO}
    for index in known | own:
        ends = list(m.cp.proto.variables[index].domain)
        note(ZERO, index, min(ends, default=0))
        note(index, ZERO, -max(ends, default=0))

    into, out_of = defaultdict(set), defaultdict(set)
    for a, b in least:
        into[b].add(a)
        out_of[a].add(b)
    for middle in sorted(own):
        if len(into[middle]) * len(out_of[middle]) <= MOST_INFERRED:
            for a, b in product(into[middle], out_of[middle]):
                if a != b:
                    note(a, b, least[a, middle] + least[middle, b])
                    into[b].add(a)
                    out_of[a].add(b)
    return least


def _capacities(m: Variables, enforced: list[ConstraintProto]) -> Iterator[Capacity]:
    instruction, rows = {start.index: i for i, start in enumerate(m.start)}, m.cp.proto.constraints
    for constraint in enforced:
        if constraint.has_cumulative():
            shared = constraint.cumulative
            most = shared.capacity.offset // max([1, *(demand.offset for demand in shared.demands)])
            intervals = [rows[row].interval for row in shared.intervals]
        elif constraint.has_no_overlap():
            most, intervals = 1, [rows[row].interval for row in constraint.no_overlap.intervals]
        else:
            continue
        holds = {
            instruction[index]: each.size.offset
            for each in intervals
            for index in each.start.vars
            if index in instruction
        }
        if most > 0 and holds and all(not len(each.size.vars) and each.size.offset <= MAX_CYCLES for each in intervals):
            yield Capacity(holds, most, wraps=m.region.loop is not None and len(holds) < len(intervals))


def _kept_together(m: Variables, enforced: list[ConstraintProto]) -> Iterator[frozenset[int]]:
    """Sets whose span must not overlap the issue of any other instruction."""
    spans = {interval.index: members for members, interval in m.spans.items()}
    instruction, rows = {start.index: i for i, start in enumerate(m.start)}, m.cp.proto.constraints
    for constraint in enforced:
        intervals = list(constraint.no_overlap.intervals) if constraint.has_no_overlap() else []
        for members in (spans[row] for row in intervals if row in spans):
            issues = (rows[row].interval for row in intervals if not len(rows[row].enforcement_literal))
            kept_out = {
                instruction.get(each.start.vars[0])
                for each in issues
                if (list(each.start.coeffs), each.start.offset, len(each.size.vars)) == ([1], 0, 0) and each.size.offset
            }
            if kept_out >= set(m.issuing) - members:
                yield members
