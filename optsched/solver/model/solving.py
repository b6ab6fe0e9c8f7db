"""Solves a model, one objective after another."""

from collections.abc import Sequence

from ortools.sat.python.cp_model import CpSolver

from optsched.core.schedule import Solution, Status
from optsched.solver.clock import Clock
from optsched.solver.encoding.cpsat import shorten_to
from optsched.solver.encoding.exactness import allow_longer_period
from optsched.solver.encoding.variables import LONGEST, Variables
from optsched.solver.model.best import Best, Found
from optsched.solver.model.goal import Goal, goal_of
from optsched.solver.model.horizon import horizon_of
from optsched.solver.model.implied import reaches_next_iteration
from optsched.solver.model.trials import Trials
from optsched.solver.options import SolveOptions

LATER_RANKS_SHARE = 0.3  # of the time, kept back while more objectives are to come
RESERVE_SECONDS = 1e-4  # for each instruction, kept back to check the last schedule


def solve(
    model: Variables, goals: Sequence[Goal], options: SolveOptions, *, plain: bool
) -> tuple[Solution, CpSolver | None]:
    """The solution, and the values of all the variables in it."""
    if not plain:
        from optsched.solver.model import relaxed, with_search  # slow to import, and a second opinion must do without

        relaxed.warm_up()
    clock = Clock(options, RESERVE_SECONDS * model.region.size)
    m, ranks = _to_solve(model), list[Best]()
    for rank, goal in enumerate(goals, 1):
        best = Best(m, goal, clock, after=ranks[-1].found if ranks else None)
        ranks.append(best)
        trials = Trials(m, goal, best, clock, reserve=LATER_RANKS_SHARE * clock.left * (rank < len(goals)))
        try:
            if plain:
                trials.solve_plainly()
            else:
                with_search.solve(trials)
        except KeyboardInterrupt:
            clock.interrupted = True
        if best.found is None:
            break
        m.cp.add(goal.sum_in(m.cp) <= best.found.value)
    found = ranks[-1].found
    return _solution(m, goals[0], ranks, found, clock), found and found.solver


def _to_solve(model: Variables) -> Variables:
    """A copy for one solve to work on."""
    m = model.fork()
    if m.is_period_least and reaches_next_iteration(m):
        allow_longer_period(m)
    return m


def _solution(m: Variables, goal: Goal, ranks: list[Best], found: Found | None, clock: Clock) -> Solution:
    first = ranks[0]
    if any(each.found and (each.is_infeasible or each.bound > each.found.value) for each in ranks):
        raise AssertionError(
            f"the model contradicts itself on {m.region.name}; please report this with the region file"
        )
    bound = None if first.is_infeasible else goal.as_written(first.bound)
    if found is None:
        status: Status = "infeasible" if first.is_infeasible else "unknown"
        return Solution(status, None, bound, clock.seconds, reason=first.reason, interrupted=clock.interrupted)

    value, reason = found.solver.value(goal.sum_in(m.cp)), first.reason
    open_ranks = [rank for rank, each in enumerate(ranks, 1) if each.found and each.found.value > each.bound]
    if value == first.bound and open_ranks:
        reason = f"the first objective is proved, but the one ranked {open_ranks[0]} is not"
    status = "bounded" if open_ranks else "optimal"
    schedule = found.schedule
    if schedule.cycles > LONGEST // 2 and not goal.is_to_lower(m.cycles):
        status, bound = "bounded", None
        reason = "the objective improves for as long as the schedule grows: put a limit on `cycles`"
    return Solution(
        status,
        goal.as_written(value),
        bound,
        clock.seconds,
        schedule.order,
        schedule.issue,
        schedule.cycles,
        found.registers,
        reason,
        clock.interrupted,
    )


def within_horizon(model: Variables) -> Variables:
    """A copy with the same optimum, and domains no wider than that needs."""
    m = _to_solve(model)
    shorten_to(m, min(LONGEST, horizon_of(m, goal_of(m)).for_best or LONGEST))
    if not (m.cp.proto.has_objective() or m.cp.proto.has_floating_point_objective()):
        m.cp.minimize(m.cycles)
    return m
