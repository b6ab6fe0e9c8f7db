"""Ranks a kernel's final assembly against the code that ships."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from optsched.core.code import Launch
from optsched.core.final import NOISE, slowdown
from optsched.final import KernelScore, LoopScore
from optsched.machine import Machine
from optsched.machine.occupancy import limit_keeping, occupancy_steps

REACH = 1.2  # another wave is tried for by a kernel with at most this many times the registers that it allows


class Rank(NamedTuple):
    """Lower is better, and the earlier fields matter more."""

    new_spills: float = 0  # infinite for code that does not compile
    excess_registers: int = 0
    lost_waves: int = 0
    slowdown: float = 0  # on the CU, summed over the loops that lose to stock by more than the noise
    log_cycles: float = 0  # of a CU's time for the same work, against stock, summed over the loops
    fewer_waves: int = 0  # than stock; below 0 for a gain, as is the next
    more_scratch: int = 0

    @property
    def fits(self) -> bool:
        return not (self.new_spills or self.excess_registers or self.lost_waves)

    @property
    def no_worse(self) -> bool:
        return self.fits and not self.slowdown

    @property
    def wins_wave_or_spills_less(self) -> bool:
        """Whether it wins a wave or spills less."""
        return self.fewer_waves < 0 or self.more_scratch < 0


DOES_NOT_COMPILE = Rank(new_spills=math.inf)


class ScoredKernel(NamedTuple):
    score: KernelScore
    spilled: int  # registers, those kept in other registers too


Kernels = Mapping[str, ScoredKernel]


@dataclass(frozen=True)
class Requirements:
    """What a result must reach: the stock code's waves, spills and speed, and the user's limit."""

    machine: Machine
    stock: Kernels
    limit: int | None = None  # of vector registers, from the user
    ambitious: bool = False  # a kernel that spills must stop, and one that is near another wave must win it

    @property
    def has_room_to_win(self) -> bool:
        """Whether `raised` asks for more."""
        return self.limit is None and any(self._spills(each) or self._next_limit(each) for each in self.stock)

    def raised(self) -> "Requirements":
        return replace(self, ambitious=True)

    def budget(self, function: str) -> int:
        """The user's, or else the most registers that give the waves that are asked for."""
        if self.limit is not None:
            return self.limit
        if self.ambitious and not self._spills(function) and (lower := self._next_limit(function)):
            return lower
        as_many = self.machine.registers.vector_limit(max(self.stock[function].score.occupancy, 1))
        return limit_keeping(self.machine.tables, as_many, self._launch(function))

    def ranks(self, kernels: Kernels) -> dict[str, Rank]:
        return {function: self._rank(function, kernel) for function, kernel in kernels.items()}

    def faults(self, kernels: Kernels) -> Iterator[str]:
        """In words, each way in which the code is worse than stock, or misses the user's limit."""
        for name, (after, spilled) in kernels.items():
            before, spilled_before = self.stock[name]
            if spilled > spilled_before or after.spills > before.spills:
                yield (
                    f"{name} spills {spilled} registers and needs {after.spills} bytes of scratch memory, "
                    f"against {spilled_before} and {before.spills} before."
                )
            if after.occupancy < before.occupancy:
                yield f"The occupancy of {name} falls from {before.occupancy} to {after.occupancy}."
            if self.limit is not None and self.vector(after) > self.limit:
                yield f"{name} takes {self.vector(after)} vector registers, over the limit of {self.limit}."
            for old, new in paired_loops(before, after):
                if (slower := loop_slowdown(old, new)) > NOISE:
                    yield f"{name} is slower at {new.label}: a CU takes {slower:.1%} longer for the same work."

    def vector(self, score: KernelScore) -> int:
        return self.machine.registers.vector_count(score.vgprs, score.agprs)

    def _launch(self, function: str) -> Launch:
        final = self.stock[function].score.final
        return Launch(final.workgroup_waves, final.lds_bytes)

    def _spills(self, function: str) -> bool:
        """To memory. Scratch memory with no spill instruction holds an array or a stack."""
        score = self.stock[function].score
        return bool(score.spills and score.spill_instructions)

    def _next_limit(self, function: str) -> int | None:
        """The registers at which more waves run, if that is within reach."""
        score = self.stock[function].score
        used, steps = self.vector(score), occupancy_steps(self.machine.tables, self._launch(function), score.sgprs)
        return max((limit for limit in steps if limit < used <= limit * REACH), default=None)

    def _rank(self, function: str, kernel: ScoredKernel) -> Rank:
        stock, budget = self.stock[function], self.budget(function)
        before, after = stock.score, kernel.score
        changes = [loop_slowdown(old, new) for old, new in paired_loops(before, after)]
        scratch_allowed = 0 if self.ambitious and self._spills(function) else before.spills
        return Rank(
            max(0, kernel.spilled - stock.spilled) + max(0, after.spills - scratch_allowed),
            max(0, self.vector(after) - budget),
            max(0, min(before.occupancy, self.machine.registers.waves(budget)) - after.occupancy),
            round(sum(each for each in changes if each > NOISE), 9),
            round(sum(map(math.log1p, changes)), 9),
            before.occupancy - after.occupancy,
            after.spills - before.spills,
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


def have_like_loops(before: KernelScore, after: KernelScore) -> bool:
    """Whether each loop is paired with a loop, and one that does matrix work with another that does."""
    kinds = ([(bool(x.depth), bool(x.depth and x.matrix)) for x in pair] for pair in paired_loops(before, after))
    return len(before.loops) == len(after.loops) and all(old == new for old, new in kinds)
