"""`apply` from MIR to MIR: in the best order that compiles to code no worse than stock, or else in LLVM's."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from optsched.apply.mir.account import account_of, verdict_of
from optsched.apply.mir.finish import Finalist
from optsched.apply.mir.job import Job
from optsched.apply.mir.judge import Compiled, Judge
from optsched.apply.mir.orders import (
    Orders,
    checked_orders,
    may_reorder_again,
    region_changes,
    unchecked_orders,
    verified_code,
)
from optsched.apply.mir.rewrite import reordered
from optsched.apply.mir.stress_test import first_loss
from optsched.apply.result import Applied
from optsched.core.errors import InputError
from optsched.llvm.columns import BUILT_IN
from optsched.llvm.compiler import INSTALL_ADVICE, Compiler, CompilerError, first_that_works
from optsched.llvm.mir_runs import KEEP_ORDER, SAVE_IN_CALLEES, SKIP_SCHEDULER, START, has_calls, readable


def as_mir(job: Job, compilers: Sequence[Compiler]) -> tuple[str, Applied]:
    """The new MIR and the account of it. The first of `compilers` that can compile the unchanged file checks it."""
    try:
        _, judge = first_that_works(compilers, lambda each: Judge(job, each))
    except CompilerError as error:
        return _unchecked(job, error)
    orders, judge = checked_orders(job, judge)
    code, notes = verified_code(job, judge, orders)
    faults = [] if not code or job.is_forced else _faults(judge, code)
    notes += (f"The best order found is dropped: {each}" for each in faults)
    if faults:
        orders, code = _runner_up(judge, orders) or (orders, None)
    if code:
        text = reordered(job.mir, job.regions, orders.plan)
        applied = account_of(job, judge, orders, Finalist("orders", code))
    else:
        text, applied = _in_llvms_order(job, judge, orders)
    return text, structs.replace(applied, notes=tuple(notes))


def _runner_up(judge: Judge, orders: Orders) -> tuple[Orders, Compiled] | None:
    for plan in orders.runners_up:
        with suppress(CompilerError):
            if not _faults(judge, judge.compile(plan)):
                return orders._replace(plan=plan), judge.verified(plan)
    return None


def _faults(judge: Judge, code: Compiled) -> list[str]:
    if verdict_of(judge.requirements, code.kernels) == "worse":
        return list(judge.requirements.faults(code.kernels))
    return [f"{loss}."] if (loss := first_loss(judge, code)) else []


def _in_llvms_order(job: Job, judge: Judge, orders: Orders) -> tuple[str, Applied]:
    """Where no order of ours will do. The input as it stands would be unscheduled code with the scheduler off."""
    plan, shortfall = orders.known[orders.baseline], list[str]()
    stock = Finalist("stock", judge.stock)
    pipelines = [SKIP_SCHEDULER] if may_reorder_again(job, judge) else []
    for pipeline in (*pipelines, KEEP_ORDER, (START,)):
        with suppress(CompilerError):
            trial = judge.with_pipeline(pipeline)
            code = trial.verified(plan)
            if not (faults := _faults(trial, code)):
                return reordered(job.mir, job.regions, plan), account_of(job, trial, orders, stock._replace(code=code))
            if not shortfall:
                judge, shortfall = trial, [f"Compiled from this MIR, even in LLVM's order: {each}" for each in faults]
    if shortfall:
        text = reordered(job.mir, job.regions, plan)
    else:
        text, judge = readable(job.mir.lines), judge.with_pipeline((START,))
        shortfall = ["LLVM's order does not compile either, so the MIR is unchanged, and needs LLVM's scheduler on."]
    return text, structs.replace(account_of(job, judge, orders, stock), warnings=tuple(shortfall))


def _unchecked(job: Job, why: CompilerError) -> tuple[str, Applied]:
    if job.strategy in BUILT_IN:
        raise InputError(f"{job.strategy} is a real compiler's order, and {why}\n{INSTALL_ADVICE}", job.mir.path)
    orders = unchecked_orders(job)
    missed = [name for name, each in orders.proposers.items() if not each.latest and not orders.interrupted]
    text = reordered(job.mir, job.regions, orders.plan)
    warnings = [f"The result has not been verified or compiled, because {why}\n{INSTALL_ADVICE}"]
    warnings += (f"No order of {name} was found within its register limit." for name in missed)
    if has_calls(text):
        warnings.append(f"Compile it with {SAVE_IN_CALLEES}, or a call may overwrite its caller's registers.")
    return text, Applied(
        verdict="unchecked",
        machine=job.machine.name,
        accuracy=job.machine.accuracy,
        baseline=orders.baseline,
        made_from="orders",
        regions=tuple(region_changes(job, orders)),
        warnings=tuple(warnings),
        interrupted=orders.interrupted,
    )
