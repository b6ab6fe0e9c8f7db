"""An objective, in one form whatever the user wrote: a sum with whole weights, to be minimised."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from ortools.sat.python.cp_model import CpModel, IntVar, LinearExpr, ObjLinearExprT

from optsched.solver.encoding.variables import Variables

FINEST_WEIGHT = 10**6  # fractional weights are rounded to one part in this many


class Goal(NamedTuple):
    weights: dict[int, int]  # by variable
    scale: float = 1  # the user's objective is `scale * sum + offset`
    offset: float = 0

    def is_to_lower(self, variable: IntVar | None) -> bool:
        """Whether it is to minimise this variable alone."""
        return variable is not None and self.weights == {variable.index: 1}

    def sum_in(self, cp: CpModel) -> LinearExpr:
        variables = [cp.get_int_var_from_proto_index(index) for index in self.weights]
        return LinearExpr.weighted_sum(variables, list(self.weights.values()))

    def least_in(self, cp: CpModel, floors: Mapping[int, int] | None = None) -> int:
        """By the variables' domains alone, or by the least that `floors` says each can be."""
        total = 0
        for index, weight in self.weights.items():
            ends = list(cp.proto.variables[index].domain) or [0]
            total += weight * (max(ends[0], (floors or {}).get(index, ends[0])) if weight > 0 else ends[-1])
        return total

    def as_written(self, total: int) -> int:
        """The user's objective for a value of the sum. It is fractional only if the user's weights are."""
        value = self.scale * total + self.offset
        return round(value, 9) if value % 1 else int(value)  # type: ignore[return-value]


def goal_of(m: Variables) -> Goal:
    """The objective of `m.cp`, or the cycles if it has none."""
    return _read(m.cp) or Goal({m.cycles.index: 1})


def minimising(objective: ObjLinearExprT) -> Goal:
    scratch = CpModel()
    scratch.minimize(objective)
    return _read(scratch) or Goal({})


def _read(cp: CpModel) -> Goal | None:
    if cp.proto.has_floating_point_objective():
        given = cp.proto.floating_point_objective
        parts = math.lcm(*(Fraction(each).limit_denominator(FINEST_WEIGHT).denominator for each in given.coeffs))
        scale = min(parts, FINEST_WEIGHT) * (-1 if given.maximize else 1)
        return _reduced(list(given.vars), [round(scale * each) for each in given.coeffs], 1 / scale, given.offset)
    if cp.proto.has_objective():
        whole = cp.proto.objective
        sign = round(whole.scaling_factor) or 1
        return _reduced(list(whole.vars), list(whole.coeffs), sign, round(sign * whole.offset))
    return None


def _reduced(variables: list[int], weights: list[int], scale: float, offset: float) -> Goal:
    common = math.gcd(*weights) or 1
    pairs = zip(variables, weights, strict=True)
    return Goal({index: weight // common for index, weight in pairs if weight}, scale * common, offset)
