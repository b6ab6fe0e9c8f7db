"""The user's constraints as CP-SAT stores them, and the sums and variables that are in each."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ortools.sat.python.cp_model_helper import ConstraintProto, LinearExpressionProto

from optsched.solver.encoding.variables import Variables

UNBOUNDED = 2**62  # CP-SAT writes a missing bound as a number past this

# For each kind of constraint that does more than compare sums, its fields that hold integer expressions.
EXPRESSIONS = {
    "int_prod": ("target", "exprs"),
    "int_div": ("target", "exprs"),
    "int_mod": ("target", "exprs"),
    "element": ("linear_index", "linear_target", "exprs"),
    "table": ("exprs",),
    "automaton": ("exprs",),
    "cumulative": ("capacity", "demands"),
    "reservoir": ("time_exprs", "level_changes"),
}


class Linear(NamedTuple):
    """The weighted sum of some variables lies within the domain."""

    weights: dict[int, int]
    domain: list[int]  # the two ends of each of its ranges


def users_constraints(m: Variables) -> list[ConstraintProto]:
    rows = m.cp.proto.constraints
    return [rows[row] for row in range(len(rows)) if row not in m.part_of]


def linears_of(constraint: ConstraintProto) -> Iterator[Linear]:
    """Linear constraints that follow from this one."""
    if constraint.has_linear():
        linear = constraint.linear
        yield Linear(dict(zip(linear.vars, linear.coeffs, strict=True)), list(linear.domain))
    elif constraint.has_lin_max():
        for each in constraint.lin_max.exprs:
            yield at_least_zero((1, constraint.lin_max.target), (-1, each))


def at_least_zero(*terms: tuple[int, LinearExpressionProto]) -> Linear:
    """That the sum of these multiples of expressions is not negative."""
    weights = Counter[int]()
    for factor, expression in terms:
        for index, weight in zip(expression.vars, expression.coeffs, strict=True):
            weights[index] += factor * weight
    least = -sum(factor * expression.offset for factor, expression in terms)
    return Linear({index: weight for index, weight in weights.items() if weight}, [least, UNBOUNDED])


def comparisons_of(constraint: ConstraintProto) -> Iterator[Linear]:
    """The sums whose signs decide whether it holds, alone or in pairs."""
    yield from linears_of(constraint)
    if constraint.has_interval():
        start, size, end = constraint.interval.start, constraint.interval.size, constraint.interval.end
        yield at_least_zero((1, start), (1, size), (-1, end))
    yield from (at_least_zero((1, point)) for point in points_of(constraint))


def points_of(constraint: ConstraintProto) -> list[LinearExpressionProto]:
    """Expressions that get compared with those of other intervals, or with each other."""
    if constraint.has_interval():
        return [constraint.interval.start, constraint.interval.end]
    return list(constraint.all_diff.exprs) if constraint.has_all_diff() else []


def variables_in_arithmetic(constraint: ConstraintProto) -> Iterator[int]:
    """Those that it multiplies, divides, looks up or otherwise uses for more than a comparison."""
    for kind, fields in EXPRESSIONS.items():
        if getattr(constraint, f"has_{kind}")():
            for found in (getattr(getattr(constraint, kind), name) for name in fields):
                for expression in [found] if isinstance(found, LinearExpressionProto) else found:
                    yield from expression.vars
    for point in points_of(constraint):
        if list(point.coeffs) != [1]:
            yield from point.vars
    if constraint.has_inverse():
        yield from (*constraint.inverse.f_direct, *constraint.inverse.f_inverse)


def variables_of(constraint: ConstraintProto) -> set[int]:
    """The integer variables that it names."""
    compared = (index for weights, _ in comparisons_of(constraint) for index in weights)
    return {*compared, *variables_in_arithmetic(constraint)}
