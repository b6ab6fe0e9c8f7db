"""Chooses an order for every region: the user's strategy, or the best that the search finds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from optsched.apply.mir.job import Job
from optsched.apply.mir.judge import Compiled, Judge
from optsched.apply.mir.llvm_orders import OWN, llvm_plans
from optsched.apply.mir.proposals import Proposer
from optsched.apply.mir.rewrite import Plan
from optsched.apply.mir.search import Search
from optsched.apply.result import RegionChange
from optsched.core.errors import InputError, OptschedError
from optsched.core.pressure import peak_pressure
from optsched.inputs.limits import with_split
from optsched.llvm.columns import BUILT_IN
from optsched.llvm.compiler import CompilerError
from optsched.llvm.mir_runs import SKIP_SCHEDULER
from optsched.program.mir.counted import relies_on_order
from optsched.strategy import load_strategy, run_strategy, strategy_name
from optsched.timing.order import time_order

SOLVER = "solver"
RUNNERS_UP = 4  # plans that are kept, in case the best loses with the assumed figures moved


class Orders(NamedTuple):
    plan: Plan
    known: dict[str, Plan]  # by whose they are; the first is the one that the search starts from
    proposers: Mapping[str, Proposer] = {}
    interrupted: bool = False
    runners_up: Sequence[Plan] = ()  # the best first

    @property
    def baseline(self) -> str:
        return next(iter(self.known))


def unchecked_orders(job: Job) -> Orders:
    """With no compiler: the solver's orders for the hot regions, and those of `default` for the others."""
    known = {"default": _strategy_plan(job, "default")}
    start = known["default"]
    if job.strategy is not None:
        return Orders(_asked_for(job, known), known)
    proposers, interrupted = {}, False
    try:
        for name in job.hot:
            proposers[name] = Proposer(job.by_name[name], [start[name]], job.options)
            proposers[name].propose()
    except KeyboardInterrupt:
        interrupted = True
    found = {name: each.latest for name, each in proposers.items() if each.latest}
    return Orders({**start, **found}, known, proposers, interrupted)


def checked_orders(job: Job, judge: Judge) -> tuple[Orders, Judge]:
    """With the judge that compiles them as they are meant to be."""
    known = llvm_plans(job.mir, job.regions, judge.compiler)
    if OWN not in known:
        known = {"default": _strategy_plan(job, "default"), **known}
    start = next(iter(known.values()))
    if job.strategy is not None:
        return Orders(_asked_for(job, known), known), judge
    proposers = _proposers(job, judge, known)
    search = Search(judge, proposers, job.hot, start)
    try:
        search.run(known.values())
        if judge.requirements.has_room_to_win and not judge.requirements.ambitious:
            strict = judge.with_requirements(judge.requirements.raised())
            bolder = Search(strict, _proposers(job, strict, known), job.hot, search.best)
            bolder.run(known.values())
            search.adopt(bolder.best)
        if not search.no_worse and may_reorder_again(job, judge):
            # With llc's second scheduler left on, LLVM's own order is the stock code.
            lenient = judge.with_pipeline(SKIP_SCHEDULER)
            again = Search(lenient, proposers, job.hot, start)
            again.adopt(search.best)
            judge, search = (lenient, again) if again.no_worse else (judge, search)
    except KeyboardInterrupt:
        search.finish_early()
        return Orders(search.best, known, proposers, interrupted=True), judge
    return Orders(search.best, known, proposers, runners_up=search.earlier[::-1][:RUNNERS_UP]), judge


def verified_code(job: Job, judge: Judge, orders: Orders) -> tuple[Compiled | None, list[str]]:
    """The code, or why it is dropped."""
    try:
        return judge.verified(orders.plan), []
    except CompilerError as error:
        if job.is_forced:
            cause = f"{judge.compiler} compiles it, but fails on it in a new order, so nothing is written: {error}"
            raise InputError(cause, job.mir.path) from None
        return None, [f"The best order found is dropped, because {judge.compiler} fails on it: {error}"]


def may_reorder_again(job: Job, judge: Judge) -> bool:
    """Whether the scheduler after allocation may run alone. Triton has no such mode.

    That scheduler could change what a counted wait covers, or pass a wait in inline assembly.
    """
    return not judge.compiler.in_triton and not relies_on_order(job.mir, job.machine)


def _proposers(job: Job, judge: Judge, known: Mapping[str, Plan]) -> dict[str, Proposer]:
    budgets = {function: judge.requirements.budget(function) for function in judge.stock.kernels}
    proposers = {}
    for name, region in job.by_name.items():
        orders = [each[name] for each in known.values()]
        limited = with_split(region, budgets[region.origin.function], job.machine.registers, orders[:1])
        proposers[name] = Proposer(limited, orders, job.options)
    return proposers


def _asked_for(job: Job, plans: dict[str, Plan]) -> Plan:
    """Every region, as in a compiler: a prologue in another's order could need more registers, and cost a wave."""
    assert job.strategy is not None
    if job.strategy not in BUILT_IN:
        return _strategy_plan(job, job.strategy)
    if job.strategy not in plans:
        raise OptschedError(f"the LLVM that reads {job.mir.path} gives no order for {job.strategy}")
    return plans[job.strategy]


def _strategy_plan(job: Job, source: str) -> Plan:
    strategy = load_strategy(source)
    return {name: run_strategy(strategy, region, strategy_name(source)) for name, region in job.by_name.items()}


def region_changes(job: Job, orders: Orders) -> Iterator[RegionChange]:
    """The hot regions, and any other that left the baseline's order."""
    plan, before, hot = orders.plan, orders.known[orders.baseline], set(job.hot)
    for name, region in job.by_name.items():
        if name in hot or plan[name] != before[name]:
            old, new, proposer = before[name], plan[name], orders.proposers.get(name)
            whose = next((each for each, known in orders.known.items() if known.get(name) == new), SOLVER)
            yield RegionChange(
                name,
                region.size,
                region.mode,
                proposer.region.limits if proposer else region.limits,
                whose if job.strategy is None else strategy_name(job.strategy),
                new,
                (time_order(region, old).cycles, time_order(region, new).cycles),
                (peak_pressure(region, old)["vector"], peak_pressure(region, new)["vector"]),
                proposer.bound if proposer else None,
                proposer.infeasible if proposer else "",
            )
