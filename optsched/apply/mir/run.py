"""The whole of `apply`, from regions to text."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import structs

from optsched.apply.mir.borrowed import OWN, borrowed_plans
from optsched.apply.mir.job import Job
from optsched.apply.mir.judge import Judge, paired_loops
from optsched.apply.mir.proposals import Proposer
from optsched.apply.mir.rewrite import Plan, reordered
from optsched.apply.mir.search import Search
from optsched.apply.result import Applied, KernelChange, RegionChange, Verdict
from optsched.core.errors import InputError, OptschedError
from optsched.core.final import NOISE
from optsched.core.pressure import peak_pressure
from optsched.inputs.limits import with_split
from optsched.llvm.columns import BUILT_IN
from optsched.llvm.compiler import INSTALL_ADVICE, Compiler, CompilerError, first_that_works
from optsched.llvm.mir_runs import SKIP_SCHEDULER
from optsched.program.mir.counted import relies_on_order
from optsched.strategy import load_strategy, run_strategy, strategy_name
from optsched.timing.order import time_order

SOLVER = "solver"


def apply_orders(job: Job, compilers: Sequence[Compiler]) -> tuple[str, Applied]:
    """The new MIR and the account of it. The first of `compilers` that can compile the unchanged file checks it."""
    try:
        _, judge = first_that_works(compilers, lambda each: Judge(job, each))
    except CompilerError as error:
        plan, applied = _unchecked(job, error)
    else:
        try:
            plan, applied = _checked(job, judge)
        except CompilerError as error:
            cause = f"{judge.compiler} compiles it, but fails on it in a new order, so nothing is written: {error}"
            raise InputError(cause, job.mir.path) from None
    return reordered(job.mir, job.regions, plan), applied


def _unchecked(job: Job, why: CompilerError) -> tuple[Plan, Applied]:
    if job.strategy in BUILT_IN:
        raise InputError(f"{job.strategy} is a real compiler's order, and {why}\n{INSTALL_ADVICE}", job.mir.path)
    plans = {"default": _strategy_plan(job, "default", job.by_name)}
    plan, proposers, interrupted = dict(plans["default"]), {}, False
    warnings = [f"The result has not been verified or compiled, because {why}\n{INSTALL_ADVICE}"]
    if job.strategy is not None:
        plan |= _asked_for(job, plans)
    else:
        try:
            for name in job.hot:
                proposers[name] = Proposer(job.by_name[name], [plan[name]], job.options)
                if proposers[name].propose() is None:
                    warnings.append(f"No order of {name} was found within its register limit.")
        except KeyboardInterrupt:
            interrupted = True
        plan |= {name: each.latest for name, each in proposers.items() if each.latest}
    return plan, Applied(
        verdict="unchecked",
        machine=job.machine.name,
        accuracy=job.machine.accuracy,
        baseline="default",
        regions=tuple(_changes(job, plan, plans, proposers)),
        warnings=tuple(warnings),
        interrupted=interrupted,
    )


def _checked(job: Job, judge: Judge) -> tuple[Plan, Applied]:
    plans = borrowed_plans(job.mir, job.regions, judge.compiler)
    if OWN not in plans:
        plans = {"default": _strategy_plan(job, "default", job.by_name), **plans}
    baseline, start = next(iter(plans.items()))
    proposers, interrupted = {}, False
    if job.strategy is not None:
        plan = {**start, **_asked_for(job, plans)}
    else:
        for name, region in job.by_name.items():
            orders = [each[name] for each in plans.values()]
            limited = with_split(region, judge.budget(region.origin.function), job.machine.registers, orders[:1])
            proposers[name] = Proposer(limited, orders, job.options)
        search = Search(judge, proposers, job.hot, start)
        try:
            search.run(plans.values())
            if not search.no_worse and not judge.compiler.in_triton and not relies_on_order(job.mir, job.machine):
                # With llc's second scheduler left on, LLVM's own order is the stock code. Triton has no such mode.
                # That scheduler could also change what a counted wait covers, or pass a wait in inline assembly.
                lenient = Judge(job, judge.compiler, SKIP_SCHEDULER)
                again = Search(lenient, proposers, job.hot, start)
                again.adopt(search.best)
                judge, search = (lenient, again) if again.no_worse else (judge, search)
        except KeyboardInterrupt:
            interrupted = True
            search.finish_early()
        plan = search.best
    judge.verify(plan)
    return plan, Applied(
        verdict=_verdict(judge, plan),
        machine=job.machine.name,
        accuracy=job.machine.accuracy,
        baseline=baseline,
        compiler=str(judge.compiler),
        stock=judge.stock_maker,
        program=judge.compiler.name,
        flags=judge.flags,
        in_triton=judge.compiler.in_triton,
        regions=tuple(_changes(job, plan, plans, proposers)),
        kernels=tuple(_kernels(judge, plan)),
        warnings=tuple(judge.faults(plan)),
        interrupted=interrupted,
    )


def _asked_for(job: Job, plans: dict[str, Plan]) -> Plan:
    """The hot regions in the order of the user's strategy."""
    assert job.strategy is not None
    if job.strategy not in BUILT_IN:
        return _strategy_plan(job, job.strategy, job.hot)
    if job.strategy not in plans:
        raise OptschedError(f"the LLVM that reads {job.mir.path} gives no order for {job.strategy}")
    return {name: plans[job.strategy][name] for name in job.hot}


def _strategy_plan(job: Job, source: str, names: Collection[str]) -> Plan:
    strategy = load_strategy(source)
    return {name: run_strategy(strategy, job.by_name[name], strategy_name(source)) for name in names}


def _changes(
    job: Job, plan: Plan, plans: Mapping[str, Plan], proposers: Mapping[str, Proposer]
) -> Iterator[RegionChange]:
    """The hot regions, and any other that left the first of `plans`."""
    before = next(iter(plans.values()))
    for name, region in job.by_name.items():
        if name in job.hot or plan[name] != before[name]:
            old, new, proposer = before[name], plan[name], proposers.get(name)
            whose = next((each for each, orders in plans.items() if orders.get(name) == new), SOLVER)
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


def _kernels(judge: Judge, plan: Plan) -> Iterator[KernelChange]:
    for name, kernel in judge.compile(plan).items():
        before, after = judge.stock[name].score, kernel.score
        pairs = paired_loops(before, after)
        old, new = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
        yield KernelChange(structs.replace(before, loops=old), structs.replace(after, loops=new))


def _verdict(judge: Judge, plan: Plan) -> Verdict:
    ranks = judge.ranks(plan).values()
    if not all(rank.no_worse for rank in ranks):
        return "worse"
    return "faster" if any(math.expm1(rank.log_cycles) < -NOISE for rank in ranks) else "same"
