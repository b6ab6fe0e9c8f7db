"""Solves a region so that the bound also holds for what the compiler may do beyond reordering it.

The relaxed region goes first, since it gives the bound. Where its best order is as good in the region itself, that is
the answer, and nothing more is solved. Otherwise the region itself gets the rest of the time, for the schedule.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from optsched.core.pressure import lives_throughout
from optsched.core.region import Region
from optsched.core.relaxation import Relaxation, claim, relax
from optsched.core.schedule import Frontier, FrontierPoint, Objective, Solution
from optsched.solver import driver
from optsched.solver.budget import Budget
from optsched.solver.frontier import Tracer, frontier
from optsched.solver.options import SolveOptions

RELAXED_SHARE = 0.35  # of the time limit, before the region itself has had its turn
WORTH_RESUMING = 0.1  # of the time limit
NARROWING = (0.5, 0.2, 0)  # shares of the tolerance, for each further try


def solve_allowing(
    region: Region,
    objective: Objective,
    options: SolveOptions,
    starts: Sequence[Sequence[int]] = (),
    resume: Solution | None = None,
    engine: Callable[..., Solution] | None = None,
) -> Solution:
    """As the solver's `solve`, or as an `engine` in its place. `resume` is an earlier result of this function."""
    budget, engine, tried = Budget(options), engine or driver.solve, options
    found = _solve_both(region, objective, options, starts, resume, engine)
    # Each of the two solves ends on its own range, and the range across both is wider.
    for share in NARROWING if options.tolerance else ():
        has_ended_early = tried.is_close_enough(found.value, found.bound_on_orders)
        if options.settles(found) or not has_ended_early or found.interrupted or budget.left <= 0:
            break
        tried = replace(budget.options(), tolerance=share * options.tolerance)
        found = structs.replace(_solve_both(region, objective, tried, starts, found, engine), seconds=budget.seconds)
    return found


def _solve_both(
    region: Region,
    objective: Objective,
    options: SolveOptions,
    starts: Sequence[Sequence[int]],
    resume: Solution | None,
    engine: Callable[..., Solution],
) -> Solution:
    budget, relaxation = Budget(options), relax(region, objective)
    if relaxation is None:
        return engine(region, objective, options, starts=starts, resume=resume)
    if objective == "registers" and (saved := _fixed_saving(region)):
        earlier = resume and structs.replace(resume, lower_bound=(resume.lower_bound or 0) + saved)
        given = engine(region, objective, options, starts=starts, resume=earlier)
        return claim(given, relaxation.bound_from(_less(given, saved)))

    def solve(problem: Region, known: Solution | None, share: float = 1.0) -> Solution:
        found = engine(problem, objective, budget.options(share), starts=starts, resume=known)
        budget.charge(found, share)
        return found

    starts = [*starts, *([resume.order] if resume and resume.order is not None else [])]
    relaxed = solve(relaxation.region, _bound_to_resume(resume, relaxation), RELAXED_SHARE)
    given = bound = relaxation.bound_from(relaxed)
    if bound.lower_bound is not None:
        starts = [*starts, *([] if relaxed.order is None else [relaxed.order])]
        least = max(bound.lower_bound, (resume and resume.bound_on_orders) or 0)
        given = solve(region, structs.replace(resume or bound, lower_bound=least, reason=bound.reason))
        # A copy that goes in the end is allocated all the same, so only the other freedoms can make an order fit.
        if given.status == "infeasible" and not relaxation.for_registers:
            bound = given
        is_open = not options.settles(relaxed) and not options.settles(claim(given, bound))
        if is_open and budget.left > WORTH_RESUMING * options.time_limit:
            starts = [*starts, *([] if given.order is None else [given.order])]
            bound = relaxation.bound_from(solve(relaxation.region, relaxed))
    return structs.replace(claim(given, bound), seconds=budget.seconds, interrupted=budget.interrupted)


def frontier_allowing(
    region: Region, options: SolveOptions, starts: Sequence[Sequence[int]], marks: Iterable[int]
) -> Frontier:
    """As the solver's `frontier`."""
    driver.warm_up()
    budget, marks = Budget(options), sorted(marks)
    # At a low enough limit every register counts.
    relaxation = relax(region.replace(limits=region.limits | {"vector": 0}))
    if relaxation is None:
        return frontier(region, options, starts=starts, marks=marks)
    for_schedules, for_bounds = Tracer(region, marks), Tracer(relaxation.region, marks)

    def trace(tracer: Tracer, tolerance: float, orders: Iterable[Sequence[int]], share: float = 1.0) -> Frontier:
        traced = tracer.trace(replace(budget.options(share), tolerance=tolerance), orders)
        budget.interrupted |= traced.interrupted
        budget.count(tracer.spent)
        return traced

    def is_over() -> bool:
        return budget.options().time_limit <= WORTH_RESUMING * options.time_limit or _is_narrow(
            _claimed(region, relaxation, given, relaxed, marks), relaxed, options
        )

    # As in a solve, the range across the two frontiers is wider than that of either.
    for share in (1, *NARROWING) if options.tolerance else (1,):
        tolerance = share * options.tolerance
        given = trace(for_schedules, tolerance, starts, 1 - RELAXED_SHARE)
        relaxed = trace(for_bounds, tolerance, [*starts, *_orders_of(given)])
        if not is_over():
            given = trace(for_schedules, tolerance, _orders_of(relaxed))
        if is_over():
            break
    found = _claimed(region, relaxation, given, relaxed, marks)
    return structs.replace(found, seconds=budget.seconds, interrupted=budget.interrupted)


def _orders_of(found: Frontier) -> list[Sequence[int]]:
    return [each.order for each in (found.fewest_registers, *(point.solution for point in found.points)) if each.order]


def _is_narrow(found: Frontier, relaxed: Frontier, options: SolveOptions) -> bool:
    """Recomputing often saves more registers than the tolerance. No search narrows that range, so none waits for it."""
    fewest = found.fewest_registers
    can_narrow = options.is_close_enough(fewest.bound_on_orders, relaxed.fewest_registers.value)
    ranges = [found.fewest_cycles, *(point.solution for point in found.points), *([fewest] if can_narrow else [])]
    return all(options.settles(each) or each.no_order_fits for each in ranges)


def _claimed(region: Region, relaxation: Relaxation, given: Frontier, relaxed: Frontier, marks: list[int]) -> Frontier:
    """The schedules of the one frontier, with the bounds of the other."""

    def at(limit: int) -> Solution:
        limited = relaxation._replace(given=region.replace(limits=region.limits | {"vector": limit}))
        return claim(given.at(limit), limited.bound_from(relaxed.at(limit)))

    fewest = _fewest_registers(region, given.fewest_registers, relaxed.fewest_registers)
    limits = {point.limit for point in given.points}
    limits |= {point.limit for point in relaxed.points if (fewest.value or 0) < point.limit < max(limits, default=0)}
    limits |= {mark for mark in marks if (fewest.lower_bound or 0) <= mark <= max(limits, default=mark)}
    return Frontier(
        fewest,
        claim(given.fewest_cycles, relaxation._replace(given=region).bound_from(relaxed.fewest_cycles)),
        tuple(FrontierPoint(limit, at(limit)) for limit in sorted(limits)),
        given.seconds + relaxed.seconds,
    )


def _fewest_registers(region: Region, given: Solution, relaxed: Solution) -> Solution:
    """`relaxed` has lost its copies too, so the bound of `given`, less all that can be recomputed, may be better."""
    relaxation = relax(region, "registers")
    if relaxation is None:
        return given
    saved = sum(value.width for value in region.values if value.recomputable)
    best = max(relaxed, _less(given, saved), key=lambda each: each.lower_bound or 0)
    return claim(given, relaxation.bound_from(best))


def _fixed_saving(region: Region) -> int:
    """The registers that recomputing saves, if that is the same in every order; otherwise 0."""
    cheap = {index for index, value in enumerate(region.values) if value.recomputable}
    return sum(region.values[index].width for index in cheap) if cheap <= lives_throughout(region) else 0


def _less(fewest: Solution, saved: int) -> Solution:
    if fewest.lower_bound is None:
        return fewest
    reason = "no order holds fewer of the values that cannot be recomputed"
    return Solution("unknown", None, max(0, fewest.lower_bound - saved), 0.0, reason=reason)


def _bound_to_resume(earlier: Solution | None, relaxation: Relaxation) -> Solution | None:
    if earlier is None or not earlier.lower_bound:
        return earlier if earlier and earlier.status == "infeasible" else None
    ticks = (earlier.lower_bound - 1) * relaxation.ticks_per_cycle + 1
    return Solution("unknown", None, ticks, 0.0, reason=earlier.reason)
