"""What `apply` is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from optsched.core.code import Launch
from optsched.core.region import Region
from optsched.formats.mir import MirFile, MirRegion
from optsched.llvm.ir import CompiledIr
from optsched.machine import Machine
from optsched.solver.options import SolveOptions


@dataclass(frozen=True)
class Job:
    mir: MirFile
    regions: Sequence[MirRegion]  # all of them: with LLVM's scheduler off, each needs an order
    hot: Sequence[str]  # the names of those to improve
    machine: Machine
    options: SolveOptions
    strategy: str | None = None  # write its orders, in place of the best
    budget: int | None = None  # vector registers; by default, as many as keep the stock compiler's occupancy
    ir: CompiledIr | None = None  # that the MIR came from, as the user gave it
    shipped: str = ""  # the assembly that users run, if it is at hand
    launch: Launch | None = None  # as the user gives it

    @property
    def is_forced(self) -> bool:
        """Whether the user has asked for something that is written even if it is worse than stock."""
        return self.strategy is not None or self.budget is not None

    @cached_property
    def by_name(self) -> dict[str, Region]:
        return {each.region.name: each.region for each in self.regions}
