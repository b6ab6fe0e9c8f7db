"""The stages of `default` over a whole function, whose regions share one occupancy."""

from collections.abc import Sequence

from msgspec import structs

from heuristics.default.stages import MEMORY_BOUND_WAVES, Progress, RegionStages
from optsched.core.llvm_view import Budget, Stages


def settle_function(regions: Sequence[RegionStages], starting: int) -> tuple[list[Budget], int]:
    """Each region's budget, with the waves that each stage finds there, and the waves left at the end.

    LLVM goes back to an order that keeps the occupancy, so only the regions that can change it are scheduled here.
    """
    aims, waves = [], starting
    for region in regions:
        aims.append(waves)
        if _may_lose(region, waves) or region.source_peak.waves(region.budget) < waves:
            waves = region.first(waves).waves
    settled = waves
    turns = list(zip(regions, aims, strict=True))

    fullest_first = sorted(turns, key=lambda turn: -turn[0].source_peak.vector)
    runs = settled == starting or any(region.first(aim).pressed for region, aim in fullest_first)
    waves = min(settled + 1, starting) if runs else settled
    unclustered = []
    for region, aim in turns:
        unclustered.append(waves if runs else 0)
        may_hold_back = waves > settled >= min(aim, region.source_peak.waves(region.budget))
        if runs and (may_hold_back or _may_lose(region, waves)):
            waves = region.unclustered(region.first(aim), settled, waves).waves

    budgets = []
    for (region, aim), second_aim in zip(turns, unclustered, strict=True):
        stages = Stages(starting, settled, second_aim, waves)
        budgets.append(structs.replace(region.budget, occupancy=aim, stages=stages))
        if _may_lose(region, waves):
            waves = through_stages(region, aim, stages).waves
    return budgets, waves


def through_stages(region: RegionStages, aim: int, stages: Stages | None) -> Progress:
    """`stages` hold for LLVM's own parameters. A region that costs more waves under others decides by itself."""
    progress = region.first(aim)
    starting, settled, unclustered, clustered = stages or Stages(aim, aim, 0, aim)
    if progress.waves < settled:
        settled, unclustered, clustered = progress.waves, 0, starting
    if progress.pressed and not unclustered:
        unclustered = min(settled + 1, starting)
    progress = region.unclustered(progress, settled, unclustered or settled)
    return region.low_occupancy(progress, starting, min(clustered, progress.waves))


def _may_lose(region: RegionStages, waves: int) -> bool:
    """Whether LLVM would keep a new order that has fewer waves than the old."""
    return not region.settings.revert or (region.budget.memory_bound and waves > MEMORY_BOUND_WAVES)
