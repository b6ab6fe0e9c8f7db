"""Candidates for `reduce` as MIR tests. Each is read back like any input, so the test itself has the gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from optsched.core.errors import InputError
from optsched.core.region import Order, Region
from optsched.formats.mir import MirRegion
from optsched.formats.mir.lit_case import BODY, mir_test, stands_alone
from optsched.inputs.compiled import load_mir
from optsched.inputs.options import LoadOptions
from optsched.isa.names import gpu_flags
from optsched.llvm.columns import OTHER_STRATEGIES
from optsched.llvm.compiler import Compiler, CompilerError, first_that_works
from optsched.llvm.mir_runs import START, readable, run_mir

_RUN = (START, "-stop-after=machine-scheduler", "-verify-machineinstrs")


@dataclass(frozen=True)
class MirCases:
    source: MirRegion
    path: Path  # of the test
    options: LoadOptions

    @property
    def usable(self) -> Order:
        return tuple(index for index, each in enumerate(self.source.instructions) if stands_alone(each))

    def region(self, kept: Order) -> Region:
        _, found = load_mir(self.path, self.text(kept), replace(self.options, all_regions=True))
        bodies = [each.region for each in found if each.block.number == BODY]
        if len(bodies) != 1 or bodies[0].size != len(kept):
            raise InputError("these instructions are not one region")
        return bodies[0]

    def text(self, kept: Order, strategy: str = "") -> str:
        """The test, which runs LLVM's own form of `strategy` where it has one."""
        region = self.source.region
        flags = [flag for each in OTHER_STRATEGIES if each.name == f"llvm-{strategy}" for flag in each.flags]
        run = " ".join(["# RUN: llc -mtriple=amdgcn-amd-amdhsa", *gpu_flags(region.target), *flags, *_RUN, "-o - %s"])
        instructions = [self.source.instructions[index] for index in kept]
        code = mir_test(self.source.function, instructions, region.target, region.loop is not None)
        return readable([run, *code.splitlines()])

    def verdict(self, kept: Order, compilers: Sequence[Compiler]) -> str:
        """What the compilers at hand make of the test."""
        target = self.source.region.target
        try:
            compiler, _ = first_that_works(compilers, lambda each: run_mir(each, self.text(kept), target, _RUN))
        except CompilerError as error:
            return f"which is not checked: {error}"
        return f"which {compiler} schedules and verifies"
