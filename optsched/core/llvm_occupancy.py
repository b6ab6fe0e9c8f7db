"""How LLVM measures a scheduled region's registers, and the waves that they allow."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from optsched.core.llvm_view import Budget
from optsched.core.pressure import vector_count
from optsched.core.region import Region

_KINDS = ("vgpr", "av", "agpr", "sgpr")


class Peak(NamedTuple):
    vgprs: int
    agprs: int
    sgprs: int

    @property
    def vector(self) -> int:
        return vector_count(self.vgprs, self.agprs)

    def counted(self, budget: Budget) -> int:
        """What the budget's vector steps are held against."""
        return max(self.vgprs, self.agprs) if budget.separate_files else self.vector

    def waves(self, budget: Budget) -> int:
        steps = zip(budget.vector_steps, budget.scalar_steps, strict=True)
        sgprs = min(self.sgprs, budget.scalar_steps[0])  # those that spill cost no more waves
        return max(1, sum(self.counted(budget) <= vector and sgprs <= scalar for vector, scalar in steps))


def llvm_peak(region: Region, order: Sequence[int]) -> Peak:
    """Unlike `peak_pressure`, this counts dying sources beside results, and adds the `av_*` registers' own peak."""
    first, last = _lives(region, order)
    either_bank = set(region.llvm.either_bank if region.llvm else ())
    steps = {kind: [0] * (len(order) + 2) for kind in _KINDS}
    for value, born, dies in zip(region.values, first, last, strict=True):
        kind = steps["av" if value.name in either_bank else value.file]
        kind[born] += value.width
        kind[1 + (len(order) if value.live_out else dies)] -= value.width
    for point, index in enumerate(order):
        _discount_rewrites(region, index, point, last, steps, either_bank)
    return _peak_of(steps)


def tuple_peak(region: Region, order: Sequence[int]) -> Peak:
    """As `llvm_peak`, but of the registers wider than 32 bits alone, each counted whole while any part is live."""
    widths, either_bank = (region.llvm.tuples, set(region.llvm.either_bank)) if region.llvm else ({}, set())
    steps = {kind: [0] * (len(order) + 2) for kind in _KINDS}
    counted_until: dict[str, int] = {}
    for born, dies, index in sorted(zip(*_lives(region, order), range(len(region.values)), strict=True)):
        value = region.values[index]
        start, end = max(born, counted_until.get(value.name, 0)), 1 + (len(order) if value.live_out else dies)
        if value.name in widths and start < end:
            counted_until[value.name] = end
            kind = steps["av" if value.name in either_bank else value.file]
            kind[start] += widths[value.name]
            kind[end] -= widths[value.name]
    return _peak_of(steps)


def _peak_of(steps: dict[str, list[int]]) -> Peak:
    vgprs, either, agprs, sgprs = (max(accumulate(steps[kind])) for kind in _KINDS)
    return Peak(vgprs + either, agprs, sgprs)


def _lives(region: Region, order: Sequence[int]) -> tuple[list[int], list[int]]:
    """For each value, the places of the first and the last instruction that name it."""
    first, last = [0] * len(region.values), [len(order)] * len(region.values)
    for point, index in enumerate(order):
        instruction = region.instructions[index]
        for each in instruction.uses:
            last[each] = point
        for each in instruction.defs:
            first[each] = last[each] = point
    return first, last


def _discount_rewrites(
    region: Region, index: int, point: int, last: list[int], steps: dict[str, list[int]], either_bank: set[str]
) -> None:
    """A register that an instruction both reads and writes is counted once."""
    instruction, values = region.instructions[index], region.values
    written: dict[str, int] = {}
    for each in instruction.defs:
        written[values[each].name] = written.get(values[each].name, 0) + values[each].width
    for each in instruction.uses:
        value = values[each]
        if written.get(value.name) and last[each] == point and not value.live_out:
            shared = min(value.width, written[value.name])
            written[value.name] -= shared
            kind = steps["av" if value.name in either_bank else value.file]
            kind[point] -= shared
            kind[point + 1] += shared
