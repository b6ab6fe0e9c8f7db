"""The whole of `apply` on MIR, from regions to text: MIR again, or final assembly."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec import structs

from optsched.apply.mir.assumed import first_loss
from optsched.apply.mir.finish import AssemblyPass, Finalist, best_of, finalists
from optsched.apply.mir.job import Job
from optsched.apply.mir.judge import Compiled, Judge
from optsched.apply.mir.orders import Orders, checked_orders, may_reorder_again, region_changes, unchecked_orders
from optsched.apply.mir.rewrite import reordered
from optsched.apply.mir.standard import Kernels, Standard, paired_loops
from optsched.apply.result import Applied, KernelChange, MadeFrom, Verdict
from optsched.core.errors import InputError
from optsched.core.final import NOISE
from optsched.llvm.columns import BUILT_IN, Column
from optsched.llvm.compiler import INSTALL_ADVICE, Compiler, CompilerError, first_that_works
from optsched.llvm.finishing import finish_ir
from optsched.llvm.mir_runs import KEEP_ORDER, SAVE_IN_CALLEES, SKIP_SCHEDULER, START, has_calls, readable
from optsched.program.mir.counted import relies_on_order

# The job again, from IR that asks LLVM for the column's waves.
Retarget = Callable[[Column], Job]


def as_mir(job: Job, compilers: Sequence[Compiler]) -> tuple[str, Applied]:
    """The new MIR and the account of it. The first of `compilers` that can compile the unchanged file checks it."""
    try:
        _, judge = first_that_works(compilers, lambda each: Judge(job, each))
    except CompilerError as error:
        return _unchecked(job, error)
    orders, judge = checked_orders(job, judge)
    code, notes = _verified(job, judge, orders)
    faults = [] if not code or job.insists else _faults(judge, code)
    notes += (f"The best order found is dropped: {each}" for each in faults)
    if faults:
        orders, code = _runner_up(judge, orders) or (orders, None)
    if code:
        text, applied = (
            reordered(job.mir, job.regions, orders.plan),
            _account(job, judge, orders, Finalist("orders", code)),
        )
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
    if _verdict(judge.standard, code.kernels) == "worse":
        return list(judge.standard.faults(code.kernels))
    return [f"{loss}."] if (loss := first_loss(judge, code)) else []


def _in_llvms_order(job: Job, judge: Judge, orders: Orders) -> tuple[str, Applied]:
    """Where no order of ours will do. The input as it stands would be unscheduled code with the scheduler off."""
    plan, shortfall = orders.known[orders.baseline], list[str]()
    stock = Finalist("stock", judge.stock)
    for pipeline in (*[SKIP_SCHEDULER] * may_reorder_again(job, judge), KEEP_ORDER, (START,)):
        with suppress(CompilerError):
            trial = judge.with_pipeline(pipeline)
            code = trial.verified(plan)
            if not (faults := _faults(trial, code)):
                return reordered(job.mir, job.regions, plan), _account(job, trial, orders, stock._replace(code=code))
            if not shortfall:
                judge, shortfall = trial, [f"Compiled from this MIR, even in LLVM's order: {each}" for each in faults]
    if shortfall:
        text = reordered(job.mir, job.regions, plan)
    else:
        text, judge = readable(job.mir.lines), judge.with_pipeline((START,))
        shortfall = ["LLVM's order does not compile either, so the MIR is unchanged, and needs LLVM's scheduler on."]
    return text, structs.replace(_account(job, judge, orders, stock), warnings=tuple(shortfall))


def as_assembly(
    job: Job, compilers: Sequence[Compiler], last_pass: AssemblyPass, retarget: Retarget
) -> tuple[str, Applied]:
    """The best final assembly and the account of it. A strategy's code is written as it compiles."""
    try:
        _, plain = first_that_works(compilers, lambda each: Judge(job, each))
    except CompilerError as error:
        raise InputError(f"no assembly can be written, because {error}\n{INSTALL_ADVICE}", job.mir.path) from None
    rivals: dict[MadeFrom, Compiled] = {}
    judge = plain
    if job.ir and job.ir.ir.text and job.strategy is None and (waves := _waves_to_ask_for(plain.standard)):
        column = Column("waves", waves=waves)
        with suppress(CompilerError):
            if not relies_on_order(job.mir, job.machine):  # LLVM's scheduler could change what a counted wait covers
                rivals["waves"] = plain.in_place_of_stock(finish_ir(job.ir.ir, column, plain.compiler).assembly)
            aiming = retarget(column)
            job, judge = aiming, Judge(aiming, plain.compiler).with_standard(plain.standard.raised())
    orders, judge = checked_orders(job, judge)
    judge = judge.with_standard(plain.standard)
    code, notes = _verified(job, judge, orders)
    rivals |= {"orders": code} if code else {}
    if job.strategy is None:
        candidates = finalists(judge, rivals, None if orders.interrupted else last_pass)
    else:
        candidates = [Finalist("orders", rivals["orders"])]
    interrupted = orders.interrupted or any(each.rewrite and each.rewrite.interrupted for each in candidates)
    best = best_of(judge, candidates)
    while best.made_from != "stock" and not job.insists and (loss := first_loss(judge, best.code)):
        notes.append(f"Recompiled code is dropped, because {loss}.")
        best = best_of(judge, candidates := [each for each in candidates if each is not best])
    return best.code.assembly, structs.replace(
        _account(job, judge, orders, best),
        finished=True,
        notes=tuple(notes),
        interrupted=interrupted,
    )


def _waves_to_ask_for(standard: Standard) -> int | None:
    """Left to itself, the allocator does not try to stay under a limit. The request is made of a whole file."""
    (name, kernel), *others = standard.stock.items()
    budget = standard.raised().budget(name)
    is_wanted = standard.has_room_to_win or budget < standard.vector(kernel.score)
    return standard.machine.registers.waves(budget) if is_wanted and not others else None


def _verified(job: Job, judge: Judge, orders: Orders) -> tuple[Compiled | None, list[str]]:
    """The code, or why it is dropped."""
    try:
        return judge.verified(orders.plan), []
    except CompilerError as error:
        if job.insists:
            cause = f"{judge.compiler} compiles it, but fails on it in a new order, so nothing is written: {error}"
            raise InputError(cause, job.mir.path) from None
        return None, [f"The best order found is dropped, because {judge.compiler} fails on it: {error}"]


def _unchecked(job: Job, why: CompilerError) -> tuple[str, Applied]:
    if job.strategy in BUILT_IN:
        raise InputError(f"{job.strategy} is a real compiler's order, and {why}\n{INSTALL_ADVICE}", job.mir.path)
    orders = unchecked_orders(job)
    missed = [name for name, each in orders.proposers.items() if not each.latest and not orders.interrupted]
    text = reordered(job.mir, job.regions, orders.plan)
    return text, Applied(
        verdict="unchecked",
        machine=job.machine.name,
        accuracy=job.machine.accuracy,
        baseline=orders.baseline,
        made_from="orders",
        regions=tuple(region_changes(job, orders)),
        warnings=(
            f"The result has not been verified or compiled, because {why}\n{INSTALL_ADVICE}",
            *(f"No order of {name} was found within its register limit." for name in missed),
            *[f"Compile it with {SAVE_IN_CALLEES}, or a call may overwrite its caller's registers."] * has_calls(text),
        ),
        interrupted=orders.interrupted,
    )


def _account(job: Job, judge: Judge, orders: Orders, written: Finalist) -> Applied:
    kernels, rewrite = written.code.kernels, written.rewrite
    return Applied(
        verdict=_verdict(judge.standard, kernels),
        machine=job.machine.name,
        accuracy=job.machine.accuracy,
        baseline=orders.baseline,
        compiler=str(judge.compiler),
        stock=judge.stock_maker,
        program=judge.compiler.name,
        flags=judge.flags,
        in_triton=judge.compiler.in_triton,
        made_from=written.made_from,
        regions=tuple(region_changes(job, orders)),
        kernels=tuple(_kernel_changes(judge.stock.kernels, kernels)),
        loops=rewrite.loops if rewrite else (),
        assembler=rewrite.assembler if rewrite else "",
        warnings=tuple(judge.standard.faults(kernels)),
        interrupted=orders.interrupted,
    )


def _kernel_changes(stock: Kernels, kernels: Kernels) -> Iterator[KernelChange]:
    for name, kernel in kernels.items():
        before, after = stock[name].score, kernel.score
        pairs = paired_loops(before, after)
        old, new = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
        yield KernelChange(structs.replace(before, loops=old), structs.replace(after, loops=new))


def _verdict(standard: Standard, kernels: Kernels) -> Verdict:
    ranks = standard.ranks(kernels).values()
    if not all(rank.no_worse for rank in ranks):
        return "worse"
    return "faster" if any(math.expm1(rank.log_cycles) < -NOISE for rank in ranks) else "same"
