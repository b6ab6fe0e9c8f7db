"""Where and why one strategy loses against the optimum."""

from pathlib import Path

from msgspec import Struct, structs

from optsched.analysis.best import best_known, objective_value
from optsched.analysis.busiest import busiest_resource
from optsched.analysis.explain.plan import Plan
from optsched.analysis.explain.prices import Pipelining, Price, bound_pipelining, find_prices
from optsched.analysis.explain.turning_point import TurningPoint, order_of, turning_point
from optsched.analysis.hints.advice import Advice, advise
from optsched.analysis.hints.groups import GroupReport, report_groups
from optsched.analysis.results import Gap, gap_between
from optsched.analysis.scores import score_order
from optsched.core.pressure import peak_pressure
from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective, Schedule, Solution, with_bound_of
from optsched.inputs.editing import KernelText
from optsched.solver.options import SolveOptions
from optsched.strategy import Pick, Strategy, inactive_reason, run_strategy, strategy_picks, unfollowed_hints
from optsched.timing.order import check_schedule, time_order
from optsched.timing.resources import Resource
from optsched.timing.stalls import Stall, cycles_by_cause, find_stalls

# How the time is shared. What one part does not use goes to those after it.
_WEIGHTS = {"optimum": 8, "pick": 7, "pipelining": 0.3, "groups": 4, "hints": 8, "prices": 5}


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
    prices: tuple[Price, ...] = ()
    pipelining: Pipelining | None = None
    groups: GroupReport | None = None  # the region's own `sched_group_barrier`s
    hints: Advice | None = None  # better ones
    unfollowed_hints: tuple[str, ...] = ()  # the region's requests that the strategy passes over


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
    text: KernelText | None = None,
    hints: bool = False,
) -> Explanation:
    """Explain `strategy`, or without one the order that the region records under `name`.

    The time limit is for everything. With the kernel's `text`, its `sched_barrier(0)`s are priced too, and `hints`
    looks for groups that make its compiled loop faster.
    """
    options = options or SolveOptions()
    parts = [part for part in _WEIGHTS if _applies(part, region, objective, hints and text is not None)]
    plan = Plan(options, {part: _WEIGHTS[part] for part in parts})
    order = region.orders[name] if strategy is None else run_strategy(strategy, region, name)
    own = score_order(region, order)
    solution = best_known(region, order, objective, plan.fixed_share("optimum"), cache)
    value = objective_value(own, objective)

    turn = None
    with plan.part("pick") as budget:
        if solution.value is not None and (value is None or value > solution.value):
            picks = [] if strategy is None else strategy_picks(strategy, region)
            if order_of(picks) != own.order:
                picks = [Pick(index, "") for index in own.order]
            turn = turning_point(region, picks, solution, objective, budget)
    if turn is not None:
        solution = with_bound_of(turn.witness, solution)
    explained = Explanation(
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
        unfollowed_hints=unfollowed_hints(strategy, region) if strategy is not None else (),
    )
    return _with_what_would_help(explained, plan, text) if objective == "cycles" else explained


def _applies(part: str, region: Region, objective: Objective, hints: bool) -> bool:
    if objective != "cycles":
        return part in ("optimum", "pick")
    needs = {"pipelining": region.loop is not None, "groups": bool(region.llvm and region.llvm.groups), "hints": hints}
    return needs.get(part, True)


def _with_what_would_help(explained: Explanation, plan: Plan, text: KernelText | None) -> Explanation:
    region, best = explained.region, explained.solution
    orders = {each.name: each.schedule.order for each in (explained.strategy, explained.best) if each}
    with plan.part("pipelining") as budget:
        pipelining = bound_pipelining(region, best, budget)
    with plan.part("groups") as budget:
        groups = report_groups(region, orders, best, budget)
    advice = None
    if text and "hints" in plan:
        with plan.part("hints") as budget:
            advice = advise(text, budget)
    with plan.part("prices") as budget:
        joined = text.across_sched_barriers() if text else None
        prices = find_prices(region, best, budget, joined, pipelining.machine_bound if pipelining else 0)
    return structs.replace(explained, prices=tuple(prices), pipelining=pipelining, groups=groups, hints=advice)
