"""Where and why one strategy loses against the optimum."""

from pathlib import Path

from msgspec import Struct, structs

from optsched.analysis.best import best_known, objective_value
from optsched.analysis.busiest import busiest_resource
from optsched.analysis.results import Gap, gap_between
from optsched.analysis.scores import score_order
from optsched.analysis.turning_point import TurningPoint, order_of, turning_point
from optsched.core.pressure import peak_pressure
from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective, Schedule, Solution, with_bound_of
from optsched.solver.budget import Budget
from optsched.solver.options import SolveOptions
from optsched.strategy import Pick, Strategy, inactive_reason, run_strategy, strategy_picks
from optsched.timing.order import check_schedule, time_order
from optsched.timing.resources import Resource
from optsched.timing.stalls import Stall, cycles_by_cause, find_stalls


class Account(Struct, frozen=True):
    """A schedule, with the use of each of its cycles."""

    name: str
    schedule: Schedule
    registers: dict[Limit, int]
    stalls: list[Stall]
    causes: dict[str, int]  # they add up to the schedule's cycles


class Explanation(Struct, frozen=True):
    region: Region
    objective: Objective
    strategy: Account
    within_limits: bool
    gap: Gap | None
    solution: Solution
    best: Account | None  # of the equally good schedules found, the one that follows the strategy for longest
    busiest: Resource
    turning_point: TurningPoint | None
    note: str  # why the strategy is inactive here


def account(region: Region, name: str, schedule: Schedule) -> Account:
    if region.loop:  # an iteration may start at any cycle
        first = min(schedule.issue, default=0)
        schedule = structs.replace(schedule, issue=tuple(cycle - first for cycle in schedule.issue))
    stalls = find_stalls(region, schedule)
    return Account(name, schedule, peak_pressure(region, schedule.order), stalls, cycles_by_cause(region, stalls))


def solution_account(region: Region, name: str, solution: Solution) -> Account | None:
    if solution.order is None:
        return None
    if solution.issue is None:
        return account(region, name, time_order(region, solution.order))
    return account(region, name, check_schedule(region, solution.order, solution.issue))


def best_name(solution: Solution) -> str:
    return "optimum" if solution.status == "optimal" else "best found"


def explain_gap(
    region: Region,
    name: str,
    strategy: Strategy | None = None,
    objective: Objective = "cycles",
    options: SolveOptions | None = None,
    cache: Path | None = None,
) -> Explanation:
    """Explain `strategy`, or without one the order that the region records under `name`."""
    options = options or SolveOptions()
    order = region.orders[name] if strategy is None else run_strategy(strategy, region, name)
    own = score_order(region, order)
    solution = best_known(region, order, objective, options, cache)
    value = objective_value(own, objective)

    turn = None
    if solution.value is not None and (value is None or value > solution.value):
        picks = [] if strategy is None else strategy_picks(strategy, region)
        if order_of(picks) != own.order:
            picks = [Pick(index, "") for index in own.order]
        turn = turning_point(region, picks, solution, objective, Budget(options))
    if turn is not None:
        solution = with_bound_of(turn.witness, solution)
    return Explanation(
        region,
        objective,
        account(region, name, time_order(region, order)),
        own.within_limits,
        None if value is None else gap_between(max(value, solution.value or 0), solution),
        solution,
        solution_account(region, best_name(solution), solution),
        busiest_resource(region),
        turn,
        (inactive_reason(strategy, region) if strategy is not None else None) or "",
    )
