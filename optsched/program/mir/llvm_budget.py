"""The registers that LLVM gives a function, and the occupancy that its default strategy reaches."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from msgspec import structs

from optsched.core.llvm_occupancy import Peak, llvm_peak
from optsched.core.llvm_view import Budget
from optsched.core.pressure import AGPR_ALIGNMENT, peak_pressure
from optsched.core.region import Limit, Region
from optsched.core.rematerialisation import without_values
from optsched.formats.mir.syntax import Function, MirRegion
from optsched.machine.registers import Registers
from optsched.machine.tables import Tables
from optsched.program.mir.freedom import Freedoms

_LARGEST_WORKGROUP = 1024
_FULLEST = 4  # regions; the others seldom decide a function's registers
# On gfx9: the SGPRs of a SIMD, the granule that they are given out in, and those that a wave holds besides its own.
_SGPR_FILE, _SGPR_GRANULE, _TRAP_SGPRS, _SPECIAL_SGPRS = 800, 16, 16, 6


@runtime_checkable
class FunctionScheduler(Protocol):
    """The strategy `default`, which also knows how a function's regions bear on each other."""

    def order(self, region: Region) -> Sequence[int]: ...

    def settle(self, regions: Sequence[Region]) -> tuple[list[Budget], int]: ...


def function_budget(function: Function, tables: Tables) -> Budget:
    registers = tables.registers
    attributes, waves = function.ir.attributes, range(1, registers.max_waves + 1)
    workgroup = _numbers(attributes.get("amdgpu-flat-work-group-size"))[-1:] or [_LARGEST_WORKGROUP]
    # With no IR to say otherwise, LLVM assumes the largest workgroup.
    implied = -(-workgroup[0] // (registers.lanes * tables.sharing.simds))
    min_waves = min(max([1, implied, *_numbers(attributes.get("amdgpu-waves-per-eu"))[:1]]), registers.max_waves)
    vgprs, agprs = _vector_files(registers, registers.vector_limit(min_waves), attributes.get("amdgpu-agpr-alloc"))
    targets, sgprs = [registers.sgprs] * len(waves), registers.sgprs
    if registers.sgprs > registers.full_occupancy_sgprs:
        shares = [(_SGPR_FILE // count - _TRAP_SGPRS) // _SGPR_GRANULE * _SGPR_GRANULE for count in waves]
        targets = [max(0, min(share, registers.sgprs)) for share in shares]
        sgprs = max(0, min(shares[min_waves - 1] - _SPECIAL_SGPRS, registers.sgprs) - 1)  # one is the stack pointer
    return Budget(
        vgprs,
        agprs,
        sgprs,
        vector_steps=tuple(registers.vector_limit(count) // (2 if registers.separate_files else 1) for count in waves),
        scalar_steps=tuple(map(registers.sgpr_limit, waves)),
        scalar_targets=tuple(targets),
        occupancy=min(max(_numbers(function.info.get("occupancy")), default=0) or len(waves), len(waves)),
        min_waves=min_waves,
        memory_bound="true" in (function.info.get("memoryBound"), function.info.get("waveLimiter")),
        separate_files=bool(registers.separate_files),
    )


def settle_occupancy(regions: Sequence[Region], default: FunctionScheduler) -> tuple[list[Region], int]:
    """A function's regions, each with the waves that the others leave it at each stage, and the waves left at the end.

    They come in LLVM's order: blocks from the top, and a block's regions from the bottom.
    """
    budgets, waves = default.settle(regions)
    return list(map(_with_budget, regions, budgets)), waves


def wins_a_wave(
    regions: Sequence[MirRegion], waves: int, default_order: Callable[[Region], Sequence[int]], freedoms: Freedoms
) -> bool:
    """Whether LLVM's scheduler gets one more wave by rematerialising. It does so only if every region then allows it.

    `regions` are as `settle_occupancy` leaves them.
    """
    view = regions[0].region.llvm
    assert view and view.budget
    budget = view.budget
    if waves >= budget.occupancy:
        return False

    def allows_it(each: MirRegion) -> bool:
        lighter = without_values(each.region, freedoms.sunk_by_scheduler(each))
        return llvm_peak(lighter, default_order(each.region)).waves(budget) > waves

    # The fullest region nearly always settles it, so that the others need no scheduling.
    return all(
        map(allows_it, sorted(regions, key=lambda each: -llvm_peak(each.region, range(each.region.size)).vector))
    )


def allocated_waves(regions: Sequence[Region], default_order: Callable[[Region], Sequence[int]]) -> int:
    """The waves that the allocator is likely to reach, from the values that are really live in the fullest regions.

    The scheduler's own count is higher: it adds up peaks at different places.
    """
    view = regions[0].llvm
    assert view and view.budget
    budget = view.budget
    fullest = sorted(regions, key=lambda each: -peak_pressure(each, range(each.size))["vector"])[:_FULLEST]
    peaks = [peak_pressure(each, default_order(each)) for each in fullest]
    files: tuple[Limit, ...] = ("vgpr", "agpr") if budget.separate_files else ("vector",)
    vector, sgprs = max(each[file] for each in peaks for file in files), max(each["sgpr"] for each in peaks)
    waves = Peak(vector, 0, min(sgprs, budget.sgprs)).waves(budget)
    return min(waves, budget.occupancy)


def _with_budget(region: Region, budget: Budget) -> Region:
    assert region.llvm
    return region.replace(llvm=structs.replace(region.llvm, budget=budget))


def _vector_files(registers: Registers, total: int, agprs_wanted: str | None) -> tuple[int, int]:
    if not registers.agprs:
        return min(total, registers.vgprs), 0
    if registers.separate_files:
        return total // 2, total // 2
    least, *most = _numbers(agprs_wanted) or [total // 2, total // 2]
    set_aside = min(-(-least // AGPR_ALIGNMENT) * AGPR_ALIGNMENT, registers.agprs, total)
    vgprs = min(total - set_aside, registers.vgprs)
    return vgprs, min(total - vgprs, registers.agprs, *(max(each, set_aside) for each in most))


def _numbers(text: str | None) -> list[int]:
    return [int(each) for each in re.findall(r"[0-9]{1,10}", text or "")]
