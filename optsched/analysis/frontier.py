"""A region's cycles against its registers, and what each occupancy costs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec import structs

from optsched.analysis.gap import describe_region, require_unallocated, values_at_peak
from optsched.analysis.results import Gap, RegionResult, Results, WaveStep
from optsched.analysis.runner import Observer, run
from optsched.analysis.scores import score_all
from optsched.core.pressure import peak_pressure
from optsched.core.region import Freedom, Order, Region
from optsched.core.rematerialisation import restored
from optsched.core.schedule import Solution
from optsched.inputs.limits import has_split, needs_moves, with_split
from optsched.machine import TARGETS, Machine, Registers, load_machine
from optsched.running.cache import Shelf
from optsched.running.options import RunOptions
from optsched.solver.options import SolveOptions
from optsched.strategy import Strategy


def run_frontiers(
    regions: Sequence[Region],
    strategies: Mapping[str, Strategy],
    options: RunOptions,
    observer: Observer | None = None,
    *,
    machine: str | Machine | None = None,
    overrides: Sequence[str] = (),
) -> Results:
    """The strategies' orders are where the search starts. The machine gives the occupancy steps."""
    # A register file is the same in every profile, so a region's own profile need not be known.
    targets = {region.target for region in regions if machine or region.target in TARGETS}
    files = {target: load_machine(target, machine, overrides).registers for target in targets}
    analysis = partial(trace_frontier, strategies=dict(strategies), register_files=files)
    return run(analysis, regions, options, observer, strategies.values())


def trace_frontier(
    region: Region,
    strategies: Mapping[str, Strategy],
    register_files: Mapping[str, Registers],
    options: SolveOptions,
    shelf: Shelf,
) -> RegionResult:
    from optsched.solver.allowance import frontier_allowing  # slow to import

    require_unallocated(region)
    registers = register_files.get(region.target)
    waves_at: dict[int, int | None] = {limit: waves for waves, limit in registers.steps().items()} if registers else {}
    if "vector" in region.limits:
        waves_at.setdefault(region.limits["vector"], None)
    starts = [each.order for each in score_all(region, strategies, shelf).scored.values()]
    found = frontier_allowing(_with_room(region, registers, starts), options, starts, waves_at)
    points = {point.limit: point.solution for point in found.points}
    steps = []
    for limit, waves in sorted(waves_at.items()):
        solution = points.get(limit) or found.at(limit)
        needs = tuple(_needs(region, solution, limit, registers))
        steps.append(WaveStep(waves, limit, solution, _cost(solution, found.fewest_cycles), needs))
    cannot_fit = any(step.solution.no_order_fits for step in steps)
    return structs.replace(
        describe_region(region, shelf.problem),
        frontier=found,
        steps=tuple(steps),
        live_at_peak=values_at_peak(region, found.fewest_registers) if cannot_fit else (),
    )


def _with_room(region: Region, registers: Registers | None, orders: Sequence[Order]) -> Region:
    """A limit on one file that only shares or repeats the vector limit would cap every point: the hardware's stands."""
    if registers is None:
        return region
    if has_split(region, registers):
        leanest = sorted(orders or [tuple(range(region.size))], key=lambda each: peak_pressure(region, each)["vector"])
        return with_split(region, registers.vector_limit(1), registers, leanest[:1])
    caps = {"vgpr": registers.vgprs, "agpr": registers.agprs}
    vector = region.limits.get("vector")
    limits = {file: max(most, caps.get(file, 0)) if most == vector else most for file, most in region.limits.items()}
    return region.replace(limits=limits)


def _needs(region: Region, solution: Solution, limit: int, registers: Registers | None) -> Iterator[Freedom]:
    if solution.order is None:
        return
    if region.rematerialised and peak_pressure(restored(region), solution.order)["vector"] > limit:
        yield "rematerialisation"
    if registers and registers.agprs and needs_moves(region, solution.order, limit, registers):
        yield "file-move"


def _cost(limited: Solution, free: Solution) -> Gap | None:
    """The range in which the one optimum's excess over the other lies."""
    least, least_free = limited.bound_on_orders, free.bound_on_orders
    if limited.value is None or least is None or not free.value:
        return None
    return max(0.0, least / free.value - 1), limited.value / least_free - 1 if least_free else None
