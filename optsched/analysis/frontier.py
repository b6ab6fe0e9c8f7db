"""A region's cycles against its registers, and what each occupancy costs."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf

from msgspec import structs

from optsched.analysis.gap import describe_region, proof_of_no_fit, require_unallocated, values_at_peak
from optsched.analysis.results import Gap, RegionResult, Results, WaveStep
from optsched.analysis.runner import Observer, run
from optsched.analysis.scores import score_all
from optsched.core.region import Region
from optsched.core.schedule import Frontier, Solution, known_at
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
    from optsched.solver.frontier import frontier  # slow to import

    require_unallocated(region)
    registers = register_files.get(region.target)
    waves_at: dict[int, int | None] = {limit: waves for waves, limit in registers.steps().items()} if registers else {}
    if "vector" in region.limits:
        waves_at.setdefault(region.limits["vector"], None)
    starts = [each.order for each in score_all(region, strategies, shelf).scored.values()]
    found = frontier(_with_room(region, registers), options, starts=starts, marks=sorted(waves_at))
    steps = []
    for limit, waves in sorted(waves_at.items()):
        solution = solution_at(found, limit)
        steps.append(WaveStep(waves, limit, solution, _cost(solution, found.fewest_cycles)))
    cannot_fit = any(step.solution.status == "infeasible" for step in steps)
    return structs.replace(
        describe_region(region, shelf.problem),
        frontier=found,
        steps=tuple(steps),
        live_at_peak=values_at_peak(region, found.fewest_registers) if cannot_fit else (),
    )


def _with_room(region: Region, registers: Registers | None) -> Region:
    """A limit on one file that only repeats the vector limit would cap every point, so the hardware's replaces it."""
    caps = {"vgpr": registers.vgprs, "agpr": registers.agprs} if registers else {}
    vector = region.limits.get("vector")
    limits = {file: max(most, caps.get(file, 0)) if most == vector else most for file, most in region.limits.items()}
    return region.replace(limits=limits)


def solution_at(found: Frontier, limit: int) -> Solution:
    """What is known at any limit: the best schedule that fits it, and the best bound for it or for a higher one."""
    if proof := proof_of_no_fit(found.fewest_registers, limit, Solution("unknown", None, 0, 0.0)):
        return proof
    return known_at([*((point.limit, point.solution) for point in found.points), (inf, found.fewest_cycles)], limit)


def _cost(limited: Solution, free: Solution) -> Gap | None:
    """The range in which the one optimum's excess over the other lies."""
    if limited.value is None or limited.lower_bound is None or not free.value:
        return None
    return max(
        0.0, limited.lower_bound / free.value - 1
    ), limited.value / free.lower_bound - 1 if free.lower_bound else None
