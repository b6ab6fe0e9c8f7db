"""Compiles a file in trial orders, and ranks the final assembly against the stock compiler's."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from optsched.analysis.assembly import KernelScore, LoopScore, score_assembly
from optsched.apply.rewrite import Plan, reordered
from optsched.formats.mir import MirFile, MirRegion
from optsched.llvm.compiler import Compiler
from optsched.llvm.ir import target_flags
from optsched.llvm.mir_runs import KEEP_ORDER, START, readable, run_mir
from optsched.machine import Machine
from optsched.region import Order


class Rank(NamedTuple):
    """Lower is better, and the earlier fields matter more. Each is summed over the file's kernels or their loops."""

    new_spills: int
    lost_waves: int
    excess_registers: int
    slowdown: float  # of the loops that lose to stock
    log_cycles: float  # against stock

    @property
    def fits(self) -> bool:
        return not (self.new_spills or self.lost_waves or self.excess_registers)


class Compiled(NamedTuple):
    kernels: list[KernelScore]
    spilled: int  # registers, those kept in other registers too


class Trial(NamedTuple):
    plan: Plan
    compiled: Compiled
    rank: Rank


class Judge:
    """Raises CompilerError if the compiler cannot compile the unchanged file.

    `budget` is the most vector registers that a kernel may take; without it, each must keep its stock occupancy.
    """

    def __init__(
        self, mir: MirFile, regions: Sequence[MirRegion], compiler: Compiler, machine: Machine, budget: int | None
    ) -> None:
        self._text = partial(reordered, mir, regions)
        self.compiler, self.machine, self._budget = compiler, machine, budget
        self.stock = self._compile(readable(mir.lines), [START])
        self.flags = (*target_flags(readable(mir.lines), machine.target), *KEEP_ORDER)
        self._trials: dict[tuple[Order, ...], Trial] = {}

    def budget(self, function: str) -> int:
        if self._budget is not None:
            return self._budget
        waves = min((each.occupancy for each in self.stock.kernels if each.name == function), default=1)
        return self.machine.registers.vector_limit(max(waves, 1))

    def trial(self, plan: Plan) -> Trial:
        key = tuple(plan[name] for name in sorted(plan))
        if key not in self._trials:
            compiled = self._compile(self._text(plan), KEEP_ORDER)
            self._trials[key] = Trial(plan, compiled, self._rank(compiled))
        return self._trials[key]

    def verify(self, plan: Plan) -> None:
        """Runs LLVM's machine verifier after every pass."""
        run_mir(self.compiler, self._text(plan), self.machine.target, [*KEEP_ORDER, "-verify-machineinstrs"])

    def faults(self, trial: Trial) -> Iterator[str]:
        """In words, each way in which a trial is worse than stock or misses its budget."""
        if trial.compiled.spilled > self.stock.spilled:
            yield f"{trial.compiled.spilled} registers are spilled, against {self.stock.spilled} before."
        for before, after in zip(self.stock.kernels, trial.compiled.kernels, strict=True):
            count = self.machine.registers.vector_count(after.vgprs, after.agprs)
            if after.spills > before.spills:
                yield f"{after.name} needs {after.spills} bytes of scratch memory, against {before.spills} before."
            if after.occupancy < before.occupancy:
                yield f"The occupancy of {after.name} falls from {before.occupancy} to {after.occupancy}."
            if self._budget is not None and count > self._budget:
                yield f"{after.name} takes {count} vector registers, over the limit of {self._budget}."
            for old, new in paired_loops(before, after):
                if new.cycles > old.cycles:
                    yield f"{after.name} is slower at {new.label}: {new.cycles:g} cycles, against {old.cycles:g} before."

    def _compile(self, text: str, flags: Sequence[str]) -> Compiled:
        assembly = run_mir(self.compiler, text, self.machine.target, flags)
        spilled = sum(map(int, re.findall(r"\.[sv]gpr_spill_count: +(\d+)", assembly)))
        return Compiled(score_assembly(assembly, self.machine), spilled)

    def _rank(self, compiled: Compiled) -> Rank:
        registers = self.machine.registers
        spills, waves, excess = max(0, compiled.spilled - self.stock.spilled), 0, 0
        ratios = []
        for before, after in zip(self.stock.kernels, compiled.kernels, strict=True):
            budget = self.budget(before.name)
            spills += max(0, after.spills - before.spills)
            waves += max(0, min(before.occupancy, registers.waves(budget)) - after.occupancy)
            excess += max(0, registers.vector_count(after.vgprs, after.agprs) - budget)
            ratios += [max(new.cycles, 1) / max(old.cycles, 1) for old, new in paired_loops(before, after)]
        slowdown = sum(max(0.0, ratio - 1) for ratio in ratios)
        return Rank(spills, waves, excess, round(slowdown, 9), round(sum(map(math.log, ratios)), 9))


def paired_loops(before: KernelScore, after: KernelScore) -> list[tuple[LoopScore, LoopScore]]:
    """Each loop in two compilations of one kernel. LLVM may renumber blocks, and then their sequence decides."""

    def by_place(kernel: KernelScore) -> list[LoopScore]:
        return sorted(kernel.loops, key=lambda loop: (len(loop.block), loop.block))

    pairs = zip(by_place(before), by_place(after), strict=False)
    return sorted(pairs, key=lambda pair: before.loops.index(pair[0]))
