"""The solver's entry."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from optsched.core.pressure import binding_limits, peak_pressure, within_limits
from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective, Solution, status_of
from optsched.solver.clock import Clock
from optsched.solver.compilation import warm_up
from optsched.solver.options import SolveOptions
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.portfolio.queues import QueuedCycles
from optsched.solver.portfolio.race import Incumbent, race
from optsched.solver.portfolio.registers import Peak
from optsched.solver.problem.problem import Problem, problem_of
from optsched.solver.timer import time_quickly
from optsched.timing.hazards import Ints
from optsched.timing.order import check_schedule, checked_order

__all__ = ["solve", "solve_by", "warm_up"]

CHECKING_SECONDS = 2e-5  # for each instruction, kept back from the search


def solve(
    region: Region,
    objective: Objective = "cycles",
    options: SolveOptions | None = None,
    *,
    starts: Iterable[Sequence[int]] = (),
    resume: Solution | None = None,
    target: int | None = None,
) -> Solution:
    """The best schedule found in the time limit, with a valid lower bound.

    The result is never worse than any of `starts` that fits the limits. `resume` is an earlier result for the same
    problem, whose schedule and bound are kept. With `target`, the search stops once it knows whether that value can be
    reached: the value is at most the target, or the bound is above it. The tolerance then does not apply.
    """
    warm_up()
    clock = Clock(options or SolveOptions(), CHECKING_SECONDS * region.size)
    return solve_by(clock, region, objective, starts, resume, target)


def solve_by(
    clock: Clock,
    region: Region,
    objective: Objective,
    starts: Iterable[Sequence[int]] = (),
    resume: Solution | None = None,
    target: int | None = None,
) -> Solution:
    """`solve`, on a clock that the caller keeps."""
    limits = binding_limits(region, objective)
    if resume and resume.status == "infeasible":
        return resume
    if not region.size:
        peak = peak_pressure(region, ())
        value = 0 if objective == "cycles" else peak["vector"]
        if not within_limits(peak, limits):
            return Solution("infeasible", None, None, clock.seconds, reason="more registers are live than the limit")
        return Solution("optimal", value, value, clock.seconds, (), (), 0, peak)
    incumbent: Cycles | Peak
    if objective == "cycles":
        incumbent = (QueuedCycles if region.queues else Cycles)(region, problem_of(region, limits), clock, target)
    else:
        problem = problem_of(region, {"vector": 0, **limits})
        incumbent = Peak(problem, np.arange(1 + len(limits)) == 0, clock, target, partial(_name, region))
    given = [checked_order(region, order) for order in (*starts, *([resume.order] if resume and resume.order else []))]
    orders = _legal(incumbent.problem, [*region.orders.values(), *given])
    for order in orders:
        incumbent.offer(order)
    if resume:
        _take_over(incumbent, region, resume)
    if incumbent.order is None:
        fitting = _fit(region, limits, orders, clock)
        if fitting.bound > 0:
            return Solution("infeasible", None, None, clock.seconds, reason=_why_no_fit(limits, fitting))
        incumbent.offer(fitting.order)
    if incumbent.order is not None:
        race(incumbent)
    return _checked(region, incumbent, limits)


def _legal(problem: Problem, orders: Iterable[Sequence[int]]) -> list[Ints]:
    """The source order and those of these that keep the edges, which a recorded one need not."""
    arrays = (np.array(each, np.int64) for each in orders)
    return [np.arange(problem.size), *filter(problem.allows, arrays)]


def _take_over(incumbent: Incumbent, region: Region, earlier: Solution) -> None:
    if isinstance(incumbent, Cycles) and earlier.order and earlier.issue and incumbent.fits(np.array(earlier.order)):
        cycles = check_schedule(region, earlier.order, earlier.issue).cycles
        incumbent.accept(np.array(earlier.order), cycles, np.array(earlier.issue))
    incumbent.prove(earlier.lower_bound or 0, earlier.reason)


def _fit(region: Region, limits: Mapping[Limit, int], orders: list[Ints], clock: Clock) -> Peak:
    """Looks for any order within all the limits."""
    fitting = Peak(problem_of(region, limits), np.ones(len(limits), np.bool_), clock, 0, partial(_name, region))
    for order in orders:
        fitting.offer(order)
    race(fitting)
    return fitting


def _name(region: Region, index: int) -> str:
    instruction = region.instructions[index]
    return f"the {instruction.op} " + (f"on line {instruction.line}" if instruction.line else f"at index {index}")


def _why_no_fit(limits: Mapping[Limit, int], fitting: Peak) -> str:
    if len(limits) > 1:
        return f"no order keeps all the limits: each is over one of them by at least {fitting.bound}"
    ((limit, most),) = limits.items()
    return f"every order needs at least {most + fitting.bound} {limit} registers: {fitting.reason}"


def _checked(region: Region, incumbent: Cycles | Peak, limits: Mapping[Limit, int]) -> Solution:
    """The result, timed and counted again from the region itself."""
    clock, bound, reason = incumbent.clock, incumbent.bound, incumbent.reason
    if isinstance(incumbent, Cycles):
        bound, reason = incumbent.explained_bound()
    if incumbent.order is None:
        return Solution("unknown", None, bound, clock.seconds, reason=reason, interrupted=clock.interrupted)
    order = incumbent.order.tolist()
    schedule = (
        time_quickly(region, order)
        if incumbent.issue is None
        else check_schedule(region, order, incumbent.issue.tolist())
    )
    peak = peak_pressure(region, order)
    value = schedule.cycles if isinstance(incumbent, Cycles) else peak["vector"]
    if not (within_limits(peak, limits) and bound <= value <= incumbent.value):
        raise AssertionError(f"the solver contradicts itself on {region.name}; please report this with the region file")
    return Solution(
        status_of(value, bound),
        value,
        bound,
        clock.seconds,
        schedule.order,
        schedule.issue,
        schedule.cycles,
        peak,
        reason,
        clock.interrupted,
    )
