"""How long a schedule can need to be, whatever the user has asked for.

Take any schedule, and shorten each idle stretch of more than K cycles to K. A constraint still holds if it only
compares a sum of times, or the difference of two, with a number below K. If all are such and there is a schedule, then
there is one of at most K cycles for each time variable. So is a best one, unless the objective rewards lateness.
"""

from math import lcm
from typing import NamedTuple

from ortools.sat.python.cp_model_helper import ConstraintProto

from optsched.solver.encoding.variables import LONGEST, Variables
from optsched.solver.model.goal import Goal
from optsched.solver.model.protos import (
    UNBOUNDED,
    comparisons_of,
    points_of,
    users_constraints,
    variables_in_arithmetic,
)


class Horizon(NamedTuple):
    for_any: int | None  # if there is a schedule, there is one this short; None if that cannot be said
    for_best: int | None  # the same, of a best one
    constants: int  # the sum of the numbers that the user compares times with


def horizon_of(m: Variables, goal: Goal) -> Horizon:
    reach, constants, is_compressible = _machine_reach(m), 0, True
    stride = 1  # stretches are shortened by multiples of this, which keeps the remainders that the user asks about
    starts = {variable.index for variable in (*m.start, m.cycles)}
    times = set(starts)
    for constraint in users_constraints(m):
        if divisor := _constant_divisor(m, constraint):
            stride = lcm(stride, divisor)
        else:
            is_compressible &= not any(index in m.steps_per_cycle for index in variables_in_arithmetic(constraint))
        for weights, domain in comparisons_of(constraint):
            steps = [weight * m.steps_per_cycle[i] for i, weight in weights.items() if i in m.steps_per_cycle]
            if steps or points_of(constraint):
                constant = max((abs(end) for end in domain if abs(end) < UNBOUNDED), default=0)
                others = sum(
                    abs(weight) * _largest(m, i) for i, weight in weights.items() if i not in m.steps_per_cycle
                )
                # Two intervals are compared by two of these, hence the double.
                reach, constants = max(reach, 2 * (constant + others)), constants + constant
                is_sum = len({step > 0 for step in steps}) <= 1 and (len(steps) <= 1 or starts >= weights.keys())
                is_compressible &= is_sum or (len(steps) == 2 and sum(steps) == 0)
                times |= weights.keys() & m.steps_per_cycle.keys()
    for index in times:  # a domain is a constraint too
        reach = max([reach, *(abs(end) for end in m.cp.proto.variables[index].domain if abs(end) < LONGEST)])
    for_any = (len(times) + 2) * (reach + stride + 1) if is_compressible else None
    is_sooner_better = all(i not in m.steps_per_cycle or (i in starts and w > 0) for i, w in goal.weights.items())
    return Horizon(for_any, for_any if is_sooner_better else None, constants)


def _machine_reach(m: Variables) -> int:
    """The longest for which one instruction can hold another back."""
    region = m.region
    latencies = [edge.latency for edge in region.edges]
    latencies += [edge.latency for edge in region.loop.carried] if region.loop else []
    windows = [len(stages) for timing in region.timings for stages in timing.window.values()]
    spans = [max(timing.span, m.cycles_to_end(i)) for i, timing in enumerate(region.timings)]
    backlog = sum(hold * region.queues[unit].sharers for each in region.timings for unit, hold in each.queued.items())
    return backlog + max([0, *latencies, *windows, *spans])


def _constant_divisor(m: Variables, constraint: ConstraintProto) -> int:
    """The n of `remainder == start % n`; 0 for any other constraint."""
    if not constraint.has_int_mod():
        return 0
    remainder, (dividend, divisor) = constraint.int_mod.target, constraint.int_mod.exprs
    is_plain = not len(divisor.vars) and m.steps_per_cycle.keys().isdisjoint(remainder.vars)
    return divisor.offset if is_plain and dividend.offset >= 0 and list(dividend.coeffs) == [1] else 0


def _largest(m: Variables, index: int) -> int:
    return max(map(abs, m.cp.proto.variables[index].domain), default=0)
