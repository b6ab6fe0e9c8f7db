"""Compiles a file in trial orders, and ranks each kernel's final assembly against the code that ships."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from optsched.apply.mir.job import Job
from optsched.apply.mir.rewrite import Plan, reordered
from optsched.core.code import Launch
from optsched.core.final import NOISE, slowdown
from optsched.core.region import Order
from optsched.final import KernelScore, LoopScore, score_assembly
from optsched.inputs.compiled import entry_launch
from optsched.llvm.columns import STOCK
from optsched.llvm.compiler import Compiler, CompilerError
from optsched.llvm.finishing import finish_ir, finish_mir
from optsched.llvm.ir import target_flags
from optsched.llvm.mir_runs import KEEP_ORDER, readable, run_mir, spilled_registers
from optsched.machine.occupancy import limit_keeping


class Rank(NamedTuple):
    """Lower is better, and the earlier fields matter more."""

    new_spills: int
    excess_registers: int
    lost_waves: int
    slowdown: float  # on the CU, summed over the loops that lose to stock by more than the noise
    log_cycles: float  # of a CU's time for the same work, against stock, summed over the loops
    fewer_waves: int  # than stock; below 0 for a gain

    @property
    def fits(self) -> bool:
        return not (self.new_spills or self.excess_registers or self.lost_waves)

    @property
    def no_worse(self) -> bool:
        return self.fits and not self.slowdown


class Kernel(NamedTuple):
    score: KernelScore
    spilled: int  # registers, those kept in other registers too


class Judge:
    """Raises CompilerError if the compiler cannot compile the unchanged file."""

    def __init__(self, job: Job, compiler: Compiler, pipeline: tuple[str, ...] = KEEP_ORDER) -> None:
        self.compiler, self.machine, self._budget = compiler, job.machine, job.budget
        self._pipeline = pipeline
        self._text = partial(reordered, job.mir, job.regions)
        self._functions = list(dict.fromkeys(each.function.name for each in job.regions))
        self._compiled: dict[tuple[Order, ...], dict[str, Kernel]] = {}
        unchanged = readable(job.mir.lines)
        self._score = partial(score_assembly, machine=job.machine, launch=job.launch, entry=entry_launch(job.mir))
        self.flags = (*compiler.flags, *target_flags(unchanged, job.machine.target), *pipeline)
        stock = finish_mir(unchanged, job.machine.target, STOCK, compiler)
        stock = finish_ir(job.ir.ir, STOCK, compiler) if job.ir and not job.shipped else stock
        self.stock_maker = "Triton's cache" if job.shipped else str(stock.compiler)
        self.stock = self._scored(job.shipped or stock.assembly)

    def budget(self, function: str) -> int:
        """The user's, or else the most registers that keep the stock code's waves."""
        if self._budget is not None:
            return self._budget
        score = self.stock[function].score
        launch = Launch(score.final.workgroup_waves, score.final.lds_bytes)
        as_many = self.machine.registers.vector_limit(max(score.occupancy, 1))
        return limit_keeping(self.machine.tables, as_many, launch)

    def compile(self, plan: Plan) -> dict[str, Kernel]:
        key = tuple(plan[name] for name in sorted(plan))
        if key not in self._compiled:
            assembly = run_mir(self.compiler, self._text(plan), self.machine.target, self._pipeline)
            self._compiled[key] = self._scored(assembly)
        return self._compiled[key]

    def verify(self, plan: Plan) -> None:
        """Runs LLVM's machine verifier after every pass."""
        run_mir(self.compiler, self._text(plan), self.machine.target, [*self._pipeline, "-verify-machineinstrs"])

    def ranks(self, plan: Plan) -> dict[str, Rank]:
        return {function: self._rank(function, kernel) for function, kernel in self.compile(plan).items()}

    def faults(self, plan: Plan) -> Iterator[str]:
        """In words, each way in which the plan is worse than stock, or misses the budget."""
        for name, (after, spilled) in self.compile(plan).items():
            before, spilled_before = self.stock[name]
            if spilled > spilled_before or after.spills > before.spills:
                yield (
                    f"{name} spills {spilled} registers and needs {after.spills} bytes of scratch memory, "
                    f"against {spilled_before} and {before.spills} before."
                )
            if after.occupancy < before.occupancy:
                yield f"The occupancy of {name} falls from {before.occupancy} to {after.occupancy}."
            if self._budget is not None and self._vector(after) > self._budget:
                yield f"{name} takes {self._vector(after)} vector registers, over the limit of {self._budget}."
            for old, new in paired_loops(before, after):
                if (slower := loop_slowdown(old, new)) > NOISE:
                    yield f"{name} is slower at {new.label}: a CU takes {slower:.1%} longer for the same work."

    def _scored(self, assembly: str) -> dict[str, Kernel]:
        spilled = spilled_registers(assembly)
        scores = {each.name: each for each in self._score(assembly)}
        if missing := [name for name in self._functions if name not in scores]:
            raise CompilerError(f"its assembly has no function named {missing[0]}")
        return {name: Kernel(scores[name], spilled.get(name, 0)) for name in self._functions}

    def _vector(self, score: KernelScore) -> int:
        return self.machine.registers.vector_count(score.vgprs, score.agprs)

    def _rank(self, function: str, kernel: Kernel) -> Rank:
        stock, budget = self.stock[function], self.budget(function)
        before, after = stock.score, kernel.score
        changes = [loop_slowdown(old, new) for old, new in paired_loops(before, after)]
        return Rank(
            max(0, kernel.spilled - stock.spilled) + max(0, after.spills - before.spills),
            max(0, self._vector(after) - budget),
            max(0, min(before.occupancy, self.machine.registers.waves(budget)) - after.occupancy),
            round(sum(each for each in changes if each > NOISE), 9),
            round(sum(map(math.log1p, changes)), 9),
            before.occupancy - after.occupancy,
        )


def loop_slowdown(before: LoopScore, after: LoopScore) -> float:
    """On the CU. Of a kernel that cannot launch, one wave's cycles are all that there is."""
    on_cu = slowdown(before.final, after.final)
    return max(after.cycles, 1) / max(before.cycles, 1) - 1 if on_cu is None else on_cu


def paired_loops(before: KernelScore, after: KernelScore) -> list[tuple[LoopScore, LoopScore]]:
    """Each loop in two compilations of one kernel. LLVM may renumber blocks, so their sequence decides."""

    def by_place(kernel: KernelScore) -> list[LoopScore]:
        return sorted(kernel.loops, key=lambda loop: (len(loop.block), loop.block))

    pairs = zip(by_place(before), by_place(after), strict=False)
    return sorted(pairs, key=lambda pair: before.loops.index(pair[0]))
