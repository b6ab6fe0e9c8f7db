"""A region's cycles against its registers, and what each occupancy costs."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from msgspec import structs

from optsched.analysis.description import describe_region
from optsched.analysis.gap import require_unallocated, values_at_peak
from optsched.analysis.results import Gap, RegionResult, Results, WaveStep
from optsched.analysis.runner import Observer, run
from optsched.analysis.scores import score_all
from optsched.core.code import Launch
from optsched.core.errors import OptschedError
from optsched.core.final import Final, slowdown
from optsched.core.pressure import peak_pressure
from optsched.core.region import Freedom, Order, Region
from optsched.core.rematerialisation import restored
from optsched.core.schedule import Solution
from optsched.inputs.limits import has_split, needs_moves, with_split
from optsched.machine import Machine, Registers, is_supported, load_machine
from optsched.machine.occupancy import occupancy_steps
from optsched.machine.tables import Tables
from optsched.running.cache import CacheEntries
from optsched.running.options import RunOptions
from optsched.solver.options import SolveOptions
from optsched.strategy import Strategy, run_strategy

SEARCH_SHARE = 0.75  # of the time limit; the strategies get what is left
_FIRST_TRIED = ("source", "min-reg")  # however little time there is


def run_frontiers(
    regions: Sequence[Region],
    strategies: Mapping[str, Strategy],
    options: RunOptions,
    observer: Observer | None = None,
    *,
    machine: str | Machine | None = None,
    overrides: Sequence[str] = (),
) -> Results:
    """The strategies' orders are where the search starts. The machine and the launch give the occupancy steps.

    A kernel's regions share the time limit, by their sizes.
    """
    # A register file is the same in every profile, so a region's own profile need not be known.
    targets = {region.target for region in regions if machine or is_supported(region.target)}
    tables = {target: load_machine(target, machine, overrides).tables for target in targets}
    sizes: Counter[object] = Counter()
    for region in regions:
        sizes[_kernel_of(region)] += region.size
    analysis = partial(trace_frontier, strategies=dict(strategies), machines=tables, kernel_sizes=sizes)
    return run(analysis, regions, options, observer, strategies.values())


def trace_frontier(
    region: Region,
    strategies: Mapping[str, Strategy],
    machines: Mapping[str, Tables],
    kernel_sizes: Mapping[object, int],
    options: SolveOptions,
    entries: CacheEntries,
) -> RegionResult:
    from optsched.solver.allowance import frontier_allowing  # slow to import

    require_unallocated(region)
    result = describe_region(region, entries.problem)
    seconds = options.time_limit * (region.size / kernel_sizes[_kernel_of(region)] if region.size else 1)
    deadline = time.perf_counter() + seconds
    tables = machines.get(region.target)
    registers, waves_at = tables.registers if tables else None, _occupancies(region, tables)
    starts = _starts(region, strategies, entries, inf if options.deterministic else deadline - seconds * SEARCH_SHARE)
    roomy = _with_room(region, registers, starts)
    left = seconds if options.deterministic else max(0.0, deadline - time.perf_counter())
    found = frontier_allowing(roomy, replace(options, time_limit=left), starts, waves_at)
    points = {point.limit: point.solution for point in found.points}
    steps = []
    for limit, waves in sorted(waves_at.items()):
        solution = points.get(limit) or found.at(limit)
        needs = tuple(_needs(region, solution, limit, registers))
        step = WaveStep(waves, limit, solution, _cost(solution, found.fewest_cycles), needs)
        steps.append(_with_compiled(step, region, result.final))
    cannot_fit = any(step.solution.no_order_fits for step in steps)
    peak = values_at_peak(region, found.fewest_registers) if cannot_fit else ()
    return structs.replace(result, frontier=found, steps=tuple(steps), live_at_peak=peak)


def _kernel_of(region: Region) -> object:
    return (region.name.rpartition(".bb")[0], region.origin.file) if region.launch else region.name


def _occupancies(region: Region, tables: Tables | None) -> dict[int, int | None]:
    """The waves at each register limit that is of interest. More than the launch allows are not on offer."""
    limits: dict[int, int] = {}
    for limit, each in occupancy_steps(tables, region.launch or Launch()).items() if tables else ():
        limits.setdefault(each.waves, limit)
    found: dict[int, int | None] = {limit: waves for waves, limit in limits.items()}
    if "vector" in region.limits:
        found.setdefault(region.limits["vector"], None)
    return found


def _starts(region: Region, strategies: Mapping[str, Strategy], entries: CacheEntries, deadline: float) -> list[Order]:
    """The recorded orders, and those of as many strategies as there is time for."""
    orders = [each.order for each in score_all(region, {}, entries).scored.values()]
    for name in sorted(strategies, key=lambda name: name not in _FIRST_TRIED):
        if name in _FIRST_TRIED or time.perf_counter() < deadline:
            with suppress(OptschedError):
                orders.append(run_strategy(strategies[name], region, name))
    return orders


def _with_compiled(step: WaveStep, region: Region, stock: Final | None) -> WaveStep:
    builds = region.builds
    if builds is None or builds.stock is None or stock is None or step.waves is None:
        return step
    if (build := builds.held.get(step.waves, builds.stock if step.waves == stock.waves else None)) is None:
        return step
    from optsched.final.builds import figures_of  # only compiled code needs it

    compiled = figures_of(build, region)
    return structs.replace(
        step, compiled=compiled, slowdown=slowdown(stock, compiled.final) if compiled.final else None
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
