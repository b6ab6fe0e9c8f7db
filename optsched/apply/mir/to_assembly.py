"""`apply` from MIR to final assembly: the best of the stock code and the recompiled, each after the assembly pass."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import structs

from optsched.apply.mir.account import account_of
from optsched.apply.mir.finish import AssemblyPass, Finalist, best_of, finalists
from optsched.apply.mir.job import Job
from optsched.apply.mir.judge import Compiled, Judge
from optsched.apply.mir.orders import checked_orders, verified_code
from optsched.apply.mir.requirements import Requirements
from optsched.apply.mir.stress_test import first_loss
from optsched.apply.result import Applied, MadeFrom
from optsched.core.errors import InputError
from optsched.llvm.columns import Column
from optsched.llvm.compiler import INSTALL_ADVICE, Compiler, CompilerError, first_that_works
from optsched.llvm.finishing import finish_ir
from optsched.program.mir.counted import relies_on_order

# The job again, from IR that asks LLVM for the column's waves.
Retarget = Callable[[Column], Job]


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
    if job.ir and job.ir.ir.text and job.strategy is None and (waves := _waves_to_ask_for(plain.requirements)):
        column = Column("waves", waves=waves)
        with suppress(CompilerError):
            if not relies_on_order(job.mir, job.machine):  # LLVM's scheduler could change what a counted wait covers
                rivals["waves"] = plain.in_place_of_stock(finish_ir(job.ir.ir, column, plain.compiler).assembly)
            aiming = retarget(column)
            job, judge = aiming, Judge(aiming, plain.compiler).with_requirements(plain.requirements.raised())
    orders, judge = checked_orders(job, judge)
    judge = judge.with_requirements(plain.requirements)
    code, notes = verified_code(job, judge, orders)
    rivals |= {"orders": code} if code else {}
    if job.strategy is None:
        candidates = finalists(judge, rivals, None if orders.interrupted else last_pass)
    else:
        candidates = [Finalist("orders", rivals["orders"])]
    interrupted = orders.interrupted or any(each.rewrite and each.rewrite.interrupted for each in candidates)
    best = best_of(judge, candidates)
    while best.made_from != "stock" and not job.is_forced and (loss := first_loss(judge, best.code)):
        notes.append(f"Recompiled code is dropped, because {loss}.")
        best = best_of(judge, candidates := [each for each in candidates if each is not best])
    return best.code.assembly, structs.replace(
        account_of(job, judge, orders, best),
        finished=True,
        notes=tuple(notes),
        interrupted=interrupted,
    )


def _waves_to_ask_for(requirements: Requirements) -> int | None:
    """Left to itself, the allocator does not try to stay under a limit. The request is made of a whole file."""
    (name, kernel), *others = requirements.stock.items()
    budget = requirements.raised().budget(name)
    is_wanted = requirements.has_room_to_win or budget < requirements.vector(kernel.score)
    return requirements.machine.registers.waves(budget) if is_wanted and not others else None
