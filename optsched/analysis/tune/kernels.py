"""One kernel, compiled to the end under a trial's values, against the code that its compiler makes of it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from optsched.analysis.resampling import without_arguments
from optsched.analysis.tune.flags import Flags
from optsched.analysis.tune.search import Subject, Values
from optsched.apply.mir.files import load_job
from optsched.apply.mir.judge import Judge, scored_kernels
from optsched.apply.mir.requirements import Kernels, loop_slowdown, paired_loops
from optsched.apply.mir.rewrite import reordered
from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.formats.files import suffix_of
from optsched.formats.launch_file import launch_beside, launch_in_ir
from optsched.inputs.compiled import with_dynamic_lds
from optsched.inputs.folders import IR_SUFFIXES
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain
from optsched.llvm.compiler import CompilerError
from optsched.llvm.finishing import finish_ir
from optsched.llvm.ir import compile_ir, read_ir
from optsched.llvm.mir_runs import KEEP_ORDER, run_mir
from optsched.machine import load_machine
from optsched.parameters import with_parameters
from optsched.solver.options import SolveOptions
from optsched.strategy import Strategy, run_strategy


class LoopChange(NamedTuple):
    """From the compiler's own code."""

    function: str
    slowdown: float  # on the CU, as a share
    waves: int  # gained; below 0 for a loss
    spills: int  # likewise


class Trials(Protocol):
    stock: Kernels

    def compile(self, values: Values) -> Kernels:
        """Raises one of our errors if the strategy or the compiler fails."""


def trials_of(subject: Subject, source: Source, loading: LoadOptions, toolchain: Toolchain) -> Trials:
    path = source.ir or source.path
    if suffix_of(path) not in IR_SUFFIXES:
        raise InputError("tuning for the compiled code takes LLVM IR", path)
    if isinstance(subject, Flags):
        return _UnderFlags(subject, path, loading)
    return _InOrders(subject, path, loading, toolchain)


def loop_changes(trials: Trials, values: Values, without: Collection[str] = ()) -> list[LoopChange]:
    """`without` names functions of the same file that do not count."""
    changes = []
    for name, after in trials.compile(values).items():
        if without_arguments(name) in without:
            continue
        before = trials.stock[name]
        pairs = paired_loops(before.score, after.score)
        if len(after.score.loops) != len(before.score.loops) or any(old.matrix != new.matrix for old, new in pairs):
            raise CompilerError(f"the loops of {name} are not those of the stock code")
        if before.score.occupancy and not after.score.occupancy:
            raise CompilerError(f"{name} cannot launch")
        waves = after.score.occupancy - before.score.occupancy
        spills = after.spilled + after.score.spills - before.spilled - before.score.spills
        changes += [LoopChange(without_arguments(name), loop_slowdown(*each), waves, spills) for each in pairs]
    return changes


class _UnderFlags:
    def __init__(self, flags: Flags, path: Path, loading: LoadOptions) -> None:
        self._flags, self._ir = flags, read_ir(path, loading.target)
        self._launch = Launch(loading.workgroup_waves, loading.lds)
        entry = launch_in_ir(self._ir.text)
        entry = launch_beside(path) if entry == Launch() else entry
        self._entry = with_dynamic_lds(entry, [self._ir.text]) if self._ir.text else entry
        if self._ir.target is None:
            self._ir = compile_ir(path, [flags.compiler]).ir
        self._machine = load_machine(self._ir.target, loading.machine, loading.overrides)
        self.stock = self._scored(finish_ir(self._ir, flags.column, flags.compiler).assembly)

    def compile(self, values: Values) -> Kernels:
        if not values:
            return self.stock
        uncached = self._flags.compiler.set_up(cache=None)  # the study keeps the trial's result
        return self._scored(finish_ir(self._ir, self._flags.column_with(values), uncached).assembly)

    def _scored(self, assembly: str) -> Kernels:
        return scored_kernels(assembly, self._machine, self._launch, self._entry)


class _InOrders:
    """As `apply --strategy` compiles it: every region in the strategy's order."""

    def __init__(self, strategy: Strategy, path: Path, loading: LoadOptions, toolchain: Toolchain) -> None:
        made = compile_ir(path, toolchain.compilers, loading.target)
        job = load_job(path, made.mir, replace(loading, target=made.target), SolveOptions(), None, made)
        self._strategy, self._job, self._judge = strategy, job, Judge(job, made.compiler)
        self.stock = self._judge.stock.kernels

    def compile(self, values: Values) -> Kernels:
        job, strategy = self._job, with_parameters(self._strategy, values)
        plan = {name: run_strategy(strategy, region) for name, region in job.by_name.items()}
        assembly = run_mir(self._judge.compiler, reordered(job.mir, job.regions, plan), job.machine.target, KEEP_ORDER)
        return self._judge.in_place_of_stock(assembly).kernels
