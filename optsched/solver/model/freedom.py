"""Widens a model's answer so that it also holds for what the compiler may do beyond reordering (docs/freedom.md).

The user's constraints are about the instructions as they stand. Those that an edge or a limit can express carry over to
the region with the compiler's freedom. The rest are dropped, which can only lower the bound.
"""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from optsched.core import relaxation
from optsched.core.errors import InputError
from optsched.core.schedule import Objective, Solution
from optsched.solver import driver
from optsched.solver.allowance import RELAXED_SHARE
from optsched.solver.encoding.variables import Variables
from optsched.solver.model.goal import goal_of
from optsched.solver.model.implied import implied_constraints
from optsched.solver.model.relaxed import can_relax, relax
from optsched.solver.options import SolveOptions


def allowing(m: Variables, options: SolveOptions, solve: Callable[[SolveOptions], Solution]) -> Solution:
    """`solve` answers for the instructions as they stand."""
    objective = _objective_of(m)
    searchable = relax(m, implied_constraints(m))
    freed = searchable and relaxation.relax(searchable.region, objective)
    if freed is None:
        return solve(options)
    given = solve(replace(options, time_limit=(1 - RELAXED_SHARE) * options.time_limit))
    seconds = 0 if given.interrupted else RELAXED_SHARE * options.time_limit
    relaxed = driver.solve(freed.region, objective, replace(options, time_limit=seconds))
    return structs.replace(
        relaxation.claim(given, freed.bound_from(relaxed)),
        seconds=given.seconds + relaxed.seconds,
        interrupted=given.interrupted or relaxed.interrupted,
    )


def _objective_of(m: Variables) -> Objective:
    goal = goal_of(m)
    if (goal.scale, goal.offset) == (1, 0) and can_relax(m):
        if goal.is_to_lower(m.cycles):
            return "cycles"
        if goal.is_to_lower(m.peaks.get("vector")):
            return "registers"
    raise InputError(
        "allow_for_compiler needs `share_port`, `keep_dependences`, and `cycles` or `registers` alone as the objective"
    )
