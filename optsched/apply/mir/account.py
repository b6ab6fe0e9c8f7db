"""What `apply` reports of recompiled code."""

import math
from collections.abc import Iterator

from msgspec import structs

from optsched.apply.mir.finish import Finalist
from optsched.apply.mir.job import Job
from optsched.apply.mir.judge import Judge
from optsched.apply.mir.orders import Orders, region_changes
from optsched.apply.mir.requirements import Kernels, Requirements, paired_loops
from optsched.apply.result import Applied, KernelChange, Verdict
from optsched.core.final import NOISE


def account_of(job: Job, judge: Judge, orders: Orders, written: Finalist) -> Applied:
    kernels, rewrite = written.code.kernels, written.rewrite
    return Applied(
        verdict=verdict_of(judge.requirements, kernels),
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
        warnings=tuple(judge.requirements.faults(kernels)),
        interrupted=orders.interrupted,
    )


def verdict_of(requirements: Requirements, kernels: Kernels) -> Verdict:
    ranks = requirements.ranks(kernels).values()
    if not all(rank.no_worse for rank in ranks):
        return "worse"
    return "faster" if any(math.expm1(rank.log_cycles) < -NOISE for rank in ranks) else "same"


def _kernel_changes(stock: Kernels, kernels: Kernels) -> Iterator[KernelChange]:
    for name, kernel in kernels.items():
        before, after = stock[name].score, kernel.score
        pairs = paired_loops(before, after)
        old, new = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
        yield KernelChange(structs.replace(before, loops=old), structs.replace(after, loops=new))
