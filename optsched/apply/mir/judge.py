"""Compiles a file in trial orders, and scores each kernel's final assembly."""

from contextlib import suppress
from copy import copy
from typing import NamedTuple

from optsched.apply.mir.entry import with_entries_of
from optsched.apply.mir.job import Job
from optsched.apply.mir.requirements import DOES_NOT_COMPILE, Kernels, Rank, Requirements, ScoredKernel, have_like_loops
from optsched.apply.mir.rewrite import Plan, reordered
from optsched.core.code import Launch
from optsched.core.region import Order
from optsched.final import score_assembly
from optsched.inputs.compiled import entry_launch
from optsched.llvm.columns import STOCK
from optsched.llvm.compiler import Compiler, CompilerError
from optsched.llvm.finishing import finish_ir, finish_mir
from optsched.llvm.mir_runs import KEEP_ORDER, mir_flags, readable, run_mir, spilled_registers
from optsched.machine import Machine


class Compiled(NamedTuple):
    assembly: str
    kernels: Kernels


class Judge:
    """Raises CompilerError if the compiler cannot compile the unchanged file."""

    def __init__(self, job: Job, compiler: Compiler) -> None:
        self.compiler, self.machine, self.entry = compiler, job.machine, entry_launch(job.mir)
        self._job, self.launch = job, job.launch
        self._pipeline: tuple[str, ...] = KEEP_ORDER
        self._functions = list(dict.fromkeys(each.function.name for each in job.regions))
        self._outcomes: dict[tuple[object, ...], Compiled | CompilerError] = {}
        unchanged = readable(job.mir.lines)
        self._file_flags = mir_flags(unchanged, job.machine.target)
        stock = finish_mir(unchanged, job.machine.target, STOCK, compiler)
        stock = finish_ir(job.ir.ir, STOCK, compiler) if job.ir and not job.shipped else stock
        self.stock_maker = "Triton's cache" if job.shipped else str(stock.compiler)
        self.stock = self.scored(job.shipped or stock.assembly)
        self.requirements = Requirements(job.machine, self.stock.kernels, job.budget)

    def with_requirements(self, requirements: Requirements) -> "Judge":
        other = copy(self)
        other.requirements = requirements
        return other

    def with_pipeline(self, pipeline: tuple[str, ...]) -> "Judge":
        other = copy(self)
        other._pipeline = pipeline
        return other

    @property
    def flags(self) -> tuple[str, ...]:
        """All with which it compiles, the user's first."""
        return self.compiler.with_own_flags([*self._file_flags, *self._pipeline])

    def compile(self, plan: Plan) -> Compiled:
        """Raises CompilerError."""
        orders: list[Order] = [plan[name] for name in self._job.by_name]
        if (key := (self._pipeline, *orders)) not in self._outcomes:
            try:
                self._outcomes[key] = self.in_place_of_stock(self._run(plan))
            except CompilerError as error:
                self._outcomes[key] = error
        if isinstance(outcome := self._outcomes[key], CompilerError):
            raise outcome
        return outcome

    def verified(self, plan: Plan) -> Compiled:
        """As `compile`, with LLVM's machine verifier after every pass."""
        self._run(plan, "-verify-machineinstrs")
        return self.compile(plan)

    def ranks(self, plan: Plan) -> dict[str, Rank]:
        with suppress(CompilerError):
            return self.requirements.ranks(self.compile(plan).kernels)
        return dict.fromkeys(self._functions, DOES_NOT_COMPILE)

    def in_place_of_stock(self, assembly: str) -> Compiled:
        """Raises CompilerError unless it starts as the stock code does, and has the same loops to compare."""
        compiled = self.scored(with_entries_of(self.stock.assembly, assembly))
        for name, kernel in compiled.kernels.items():
            if not have_like_loops(self.stock.kernels[name].score, kernel.score):
                raise CompilerError(f"the loops of {name} are not those of the stock code")
        return compiled

    def scored(self, assembly: str) -> Compiled:
        scores = scored_kernels(assembly, self.machine, self.launch, self.entry)
        if missing := [name for name in self._functions if name not in scores]:
            raise CompilerError(f"its assembly has no function named {missing[0]}")
        return Compiled(assembly, {name: scores[name] for name in self._functions})

    def _run(self, plan: Plan, *flags: str) -> str:
        text = reordered(self._job.mir, self._job.regions, plan)
        return run_mir(self.compiler, text, self.machine.target, [*self._pipeline, *flags])


def scored_kernels(assembly: str, machine: Machine, launch: Launch | None, entry: Launch) -> Kernels:
    spilled, scores = spilled_registers(assembly), score_assembly(assembly, machine, launch, entry=entry)
    return {each.name: ScoredKernel(each, spilled.get(each.name, 0)) for each in scores}
