"""Counts the registers that an order keeps live."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective

AGPR_ALIGNMENT = 4
FILES_OF: dict[Limit, tuple[str, ...]] = {
    "vgpr": ("vgpr",),
    "agpr": ("agpr",),
    "sgpr": ("sgpr",),
    "vector": ("vgpr", "agpr"),
}


def vector_count(vgprs: int, agprs: int) -> int:
    """The registers that a wave is given for both files: AGPRs come after the VGPRs, on an aligned boundary."""
    return -(-vgprs // AGPR_ALIGNMENT) * AGPR_ALIGNMENT + agprs if agprs else vgprs


def lifetimes(region: Region, order: Sequence[int]) -> list[range]:
    """The points at which each value is counted. Point 0 is the entry, and point k + 1 is at `order[k]`."""
    first, last = [0] * len(region.values), [0] * len(region.values)
    for point, index in enumerate(order, 1):
        instruction = region.instructions[index]
        for value in instruction.uses:
            last[value] = point if instruction.early_clobber else point - 1
        for value in instruction.defs:
            first[value] = last[value] = point
    read = {value for instruction in region.instructions for value in instruction.uses}
    return [
        # Nothing frees a live-in value that nothing reads.
        range(born, 1 + (len(order) if value.live_out or (born == 0 and index not in read) else dies))
        for index, (value, born, dies) in enumerate(zip(region.values, first, last, strict=True))
    ]


def pressure_curve(region: Region, order: Sequence[int]) -> dict[Limit, list[int]]:
    """Registers live at the entry and then at each instruction of the order."""
    steps = {file: [0] * (len(order) + 2) for file in ("vgpr", "agpr", "sgpr")}
    for value, life in zip(region.values, lifetimes(region, order), strict=True):
        steps[value.file][life.start] += value.width
        steps[value.file][life.stop] -= value.width
    return {
        limit: list(accumulate(map(sum, zip(*(steps[file] for file in files), strict=True))))[:-1]
        for limit, files in FILES_OF.items()
    }


def peak_pressure(region: Region, order: Sequence[int]) -> dict[Limit, int]:
    return {limit: max(curve) for limit, curve in pressure_curve(region, order).items()}


def live_at_peak(region: Region, order: Sequence[int], limit: Limit = "vector") -> list[int]:
    """The values that fill a file where it is fullest."""
    curve = pressure_curve(region, order)[limit]
    peak = curve.index(max(curve))
    lives = lifetimes(region, order)
    return [
        index for index, value in enumerate(region.values) if value.file in FILES_OF[limit] and peak in lives[index]
    ]


def lives_throughout(region: Region) -> set[int]:
    """The values that are counted at every point of every order."""
    written = {value for instruction in region.instructions for value in instruction.defs}
    return {index for index, value in enumerate(region.values) if value.live_out and index not in written}


def limits_for(region: Region, objective: Objective) -> dict[Limit, int]:
    """The limits that a solve must keep. Vector registers are not limited while they are being minimised."""
    return {limit: most for limit, most in region.limits.items() if objective == "cycles" or limit == "sgpr"}


def binding_limits(region: Region, objective: Objective = "cycles") -> dict[Limit, int]:
    """Those of them that all the values together would break."""
    return {
        limit: most
        for limit, most in limits_for(region, objective).items()
        if most < sum(value.width for value in region.values if value.file in FILES_OF[limit])
    }


def within_limits(peak: Mapping[Limit, int], limits: Mapping[Limit, int]) -> bool:
    return all(peak[limit] <= most for limit, most in limits.items())
