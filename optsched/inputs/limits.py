"""Puts a region under a limit on vector registers, as LLVM would meet it.

The allocator gives each wave a block of VGPRs and then a block of AGPRs, so the limit is split between the two files.
Where LLVM's order is over the limit, LLVM recomputes cheap values in place of holding them.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from optsched.core.pressure import lifetimes, peak_pressure, pressure_curve, within_limits
from optsched.core.region import Limit, Order, Region
from optsched.core.rematerialisation import as_scheduled, rematerialise, without_values
from optsched.machine import Registers
from optsched.strategy import load_strategy, run_strategy


def under_limit(region: Region, vector: int, registers: Registers) -> Region:
    """The region with at most `vector` vector registers, in place of its own vector limits."""
    tighter = vector < region.limits.get("vector", vector)
    region, source = _with_only(as_scheduled(region), vector), tuple(range(region.size))
    # LLVM goes back to a source order that keeps the occupancy, so most regions need no scheduling here.
    over = any(value.recomputable for value in region.values) and _count(region, source) > vector
    if not over and not _needs_split(region, vector, registers):
        return region
    usual = _order_of("default", region)
    if tighter and _count(region, usual) > vector:
        # LLVM's order says little about a limit that it did not aim at.
        usual = min(usual, source, _order_of("min-reg", region), key=lambda order: _count(region, order))
    return _fitted(region, registers, usual, [] if tighter else [usual])


def keeping(region: Region, orders: Sequence[Order], registers: Registers) -> Region:
    """The region with room, under the same vector limit, for orders that a compiler is known to have fitted in it."""

    def fits(order: Order) -> bool:
        return within_limits(peak_pressure(region, order), region.limits)

    if all(map(fits, orders)):
        return region
    usual = _order_of("default", region)
    whole = _with_only(as_scheduled(region), region.limits["vector"])
    return _fitted(whole, registers, usual, [*orders, *filter(fits, [usual])])


def _fitted(region: Region, registers: Registers, usual: Order, fitting: Sequence[Order]) -> Region:
    """`usual` gets the help that costs the region nothing, and `fitting` get any that is enough for them."""
    vector = region.limits["vector"]
    lightest = without_values(region, {index for index, value in enumerate(region.values) if value.recomputable})
    possible = [order for order in fitting if _count(lightest, order) <= vector]
    separate = bool(registers.separate_files)
    chosen = _rematerialising(region, [usual], set(), separate, unread_only=True)
    chosen = _rematerialising(region, possible, chosen, separate)
    if separate and not possible:  # no compiler is known to need the room of the other file
        return _halved(rematerialise(region, chosen), vector, registers)
    return with_split(rematerialise(region, chosen), vector, registers, [usual, *possible])


def has_split(region: Region, registers: Registers) -> bool:
    """Whether its limits on each file are only a way to share the vector limit, and so move with it."""
    if region.split_files or region.llvm is None or not region.limits.keys() >= {"vector", "vgpr", "agpr"}:
        return region.split_files
    # Release 0.1.0 did not mark them.
    together = region.limits["vgpr"] + region.limits["agpr"]
    return together >= region.limits["vector"] or together in registers.steps().values()


def with_split(region: Region, vector: int, registers: Registers, orders: Sequence[Order]) -> Region:
    """The region under a split of `vector` that suits those of the orders that fit, or else the first.

    If there is no such split, the allocator has to move values between the files, and only their sum is limited.
    """
    whole = _with_only(region, vector)
    if not _needs_split(region, vector, registers):
        return whole
    fitting = [order for order in orders if _count(region, order) <= vector]
    placed = _with_av_placed(whole, (fitting or orders)[0], vector, registers)
    peaks = [peak_pressure(placed, order) for order in fitting or orders[:1]]
    split = registers.split(vector, max(peak["agpr"] for peak in peaks))
    # Values placed to suit an order that does not fit may shut out all those that do.
    is_our_choice = bool(fitting) or placed.values != whole.values
    if is_our_choice and any(peak[file] > most for peak in peaks for file, most in split.items()):
        return whole
    return placed.replace(limits=whole.limits | split, split_files=True)


def needs_moves(region: Region, order: Order, vector: int, registers: Registers) -> bool:
    """Whether the order fits in `vector` registers only if values are copied between the two files."""
    either = set(region.llvm.either_bank if region.llvm else ())
    bound = without_values(region, {index for index, value in enumerate(region.values) if value.name in either})
    peak = peak_pressure(bound, order)
    too_many = peak["vgpr"] > registers.vgprs or peak["agpr"] > registers.agprs
    return too_many or registers.vector_count(peak["vgpr"], peak["agpr"]) > vector


def _with_only(region: Region, vector: int) -> Region:
    scalar: dict[Limit, int] = {limit: most for limit, most in region.limits.items() if limit == "sgpr"}
    return region.replace(limits=scalar | {"vector": vector}, split_files=False)


def _halved(region: Region, vector: int, registers: Registers) -> Region:
    return region.replace(limits=region.limits | registers.split(vector, 0), split_files=True)


def _count(region: Region, order: Order) -> int:
    return peak_pressure(region, order)["vector"]


def _order_of(strategy: str, region: Region) -> Order:
    return run_strategy(load_strategy(strategy), region, strategy)


def _needs_split(region: Region, vector: int, registers: Registers) -> bool:
    if vector > registers.vgprs + registers.agprs:  # no wave has so many: it stands for no limit
        return False
    if registers.separate_files:
        return True
    overflows = vector > registers.vgprs and region.llvm is not None and bool(region.llvm.either_bank)
    return bool(registers.agprs) and (overflows or any(value.file == "agpr" for value in region.values))


def _rematerialising(
    region: Region, orders: Iterable[Order], already: set[int], separate_files: bool, *, unread_only: bool = False
) -> set[int]:
    """Values to recompute, the least read first, until the orders fit or there are no more."""
    vector = region.limits["vector"]
    reads = [0] * len(region.values)
    for value in (value for each in region.instructions for value in each.uses):
        reads[value] += 1
    cheap = [index for index, value in enumerate(region.values) if value.recomputable]
    chosen = set(already)
    for order in orders:
        lives = lifetimes(region, order)
        curves = pressure_curve(region, order)
        excess = np.array(curves["vgpr"]) - vector // 2 if separate_files else np.array(curves["vector"]) - vector
        for index in sorted(cheap, key=lambda index: (index not in chosen, reads[index], -len(lives[index]))):
            held = excess[lives[index].start : lives[index].stop]
            if held.max(initial=0) > 0 and not (unread_only and reads[index]):
                chosen.add(index)
                held -= region.values[index].width
    return chosen


def _with_av_placed(region: Region, order: Order, vector: int, registers: Registers) -> Region:
    """Past the VGPRs that a wave can address, `av_*` registers go to AGPRs.

    The longest-lived go first, until the order has about as much room left in one file as in the other.
    """
    if vector <= registers.vgprs or region.llvm is None or registers.separate_files:
        return region
    lives, curves = lifetimes(region, order), pressure_curve(region, order)
    either = set(region.llvm.either_bank)
    parts: dict[str, list[int]] = {}
    for index, value in enumerate(region.values):
        if value.name in either and value.file == "vgpr":
            parts.setdefault(value.name, []).append(index)

    def room(vgprs: NDArray[np.int64], agprs: NDArray[np.int64]) -> int:
        return int(min(registers.vgprs - vgprs.max(), vector - registers.vgprs - agprs.max()))

    vgprs, agprs, moved = np.array(curves["vgpr"]), np.array(curves["agpr"]), set()
    for values in sorted(parts.values(), key=lambda values: -min(len(lives[each]) for each in values)):
        held = np.zeros_like(vgprs)
        for index in values:
            held[lives[index].start : lives[index].stop] += region.values[index].width
        if room(vgprs - held, agprs + held) > room(vgprs, agprs):
            vgprs, agprs = vgprs - held, agprs + held
            moved.update(values)
    placed = [structs.replace(each, file="agpr") if at in moved else each for at, each in enumerate(region.values)]
    return region.replace(values=tuple(placed))
