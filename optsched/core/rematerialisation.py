"""Takes the values that LLVM recomputes out of a region's register count, and puts them back."""

from collections.abc import Collection

from msgspec import structs

from optsched.core.region import Region, Rematerialised


def without_values(region: Region, dropped: Collection[int]) -> Region:
    """The region as if these values held no registers."""
    if not dropped:
        return region
    kept = [index for index in range(len(region.values)) if index not in dropped]
    new = {old: index for index, old in enumerate(kept)}

    def renumbered(values: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(new[each] for each in values if each in new)

    return region.replace(
        values=tuple(region.values[index] for index in kept),
        instructions=tuple(
            structs.replace(each, defs=renumbered(each.defs), uses=renumbered(each.uses))
            for each in region.instructions
        ),
    )


def rematerialise(region: Region, chosen: Collection[int]) -> Region:
    """The region, which has none rematerialised yet, with these values moved from `values` to `rematerialised`."""
    moved = tuple(
        Rematerialised(region.values[at], at, region.writers.get(at), tuple(region.readers[at]))
        for at in sorted(chosen)
    )
    return without_values(region, set(chosen)).replace(rematerialised=moved)


def restored(region: Region) -> Region:
    """The region as it was before `rematerialise`, with the same limits."""
    if not region.rematerialised:
        return region
    places = {each.place: each for each in region.rematerialised}
    count = len(region.values) + len(places)
    new = [index for index in range(count) if index not in places]
    values = dict(zip(new, region.values, strict=True)) | {at: each.value for at, each in places.items()}
    defs = [[new[value] for value in each.defs] for each in region.instructions]
    uses = [[new[value] for value in each.uses] for each in region.instructions]
    for at, each in places.items():
        if each.writer is not None:
            defs[each.writer].append(at)
        for reader in each.readers:
            uses[reader].append(at)
    instructions = tuple(
        structs.replace(each, defs=tuple(sorted(written)), uses=tuple(sorted(read)))
        for each, written, read in zip(region.instructions, defs, uses, strict=True)
    )
    return region.replace(values=tuple(values[at] for at in range(count)), instructions=instructions, rematerialised=())


def as_scheduled(region: Region) -> Region:
    """The region as LLVM's scheduler sees it: nothing is rematerialised yet, and each `av_*` value counts as a VGPR.

    Its limits leave an order as much room as the region's own do.
    """
    either = set(region.llvm.either_bank if region.llvm and region.split_files else ())
    moved = {index for index, value in enumerate(region.values) if value.name in either and value.file == "agpr"}
    if not moved and not region.rematerialised:
        return region
    values = (structs.replace(each, file="vgpr") if at in moved else each for at, each in enumerate(region.values))
    limits = {
        limit: most + sum(each.value.width for each in region.rematerialised if limit in ("vector", each.value.file))
        for limit, most in region.limits.items()
        if not (moved and limit in ("vgpr", "agpr"))
    }
    return restored(region.replace(values=tuple(values), limits=limits))
