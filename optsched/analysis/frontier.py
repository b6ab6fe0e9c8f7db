"""A region's cycles against its registers, and what each occupancy costs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf

from msgspec import structs

from optsched.analysis.cache import Shelf
from optsched.analysis.gap import describe_region, proof_of_no_fit, require_unallocated, values_at_peak
from optsched.analysis.results import Gap, RegionResult, Results, WaveStep
from optsched.analysis.run_options import RunOptions
from optsched.analysis.runner import Observer, run
from optsched.analysis.scores import score_all
from optsched.machine import TARGETS, Machine, Registers, load_machine
from optsched.region import Region
from optsched.schedule import Frontier, Solution
from optsched.solver.options import SolveOptions
from optsched.strategy import Strategy
from optsched.validation import MAX_LIMIT

SPARE_SHARE = 0.15  # of the time limit, kept for the solve with registers to spare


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
    roomy, share = _with_room(region, registers), replace(options, time_limit=options.time_limit * (1 - SPARE_SHARE))
    found = frontier(roomy, share, starts=starts, marks=sorted(waves_at))
    spare = _with_spare(roomy, found, options)
    found = structs.replace(
        found, seconds=found.seconds + spare.seconds, interrupted=found.interrupted or spare.interrupted
    )
    best = solution_at(found, MAX_LIMIT, spare)
    steps = []
    for limit, waves in sorted(waves_at.items()):
        solution = solution_at(found, limit, spare)
        steps.append(WaveStep(waves, limit, solution, _cost(solution, best)))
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


def _with_spare(region: Region, found: Frontier, options: SolveOptions) -> Solution:
    """The solve with no vector limit. A point's bound says nothing of the limits above it, and this one does."""
    from optsched.solver.driver import solve  # slow to import

    left = options.time_limit * SPARE_SHARE if options.deterministic else options.time_limit - found.seconds
    unlimited = region.replace(limits={file: most for file, most in region.limits.items() if file != "vector"})
    starts = [point.solution.order for point in found.points[-1:] if point.solution.order is not None]
    return solve(
        unlimited, "cycles", replace(options, time_limit=0 if found.interrupted else max(left, 0)), starts=starts
    )


def solution_at(found: Frontier, limit: int, spare: Solution) -> Solution:
    """What is known at any limit: the best schedule that fits it, and the best bound for it or for a higher one."""
    unknown = Solution("unknown", None, 0, 0.0)
    if proof := proof_of_no_fit(found.fewest_registers, limit, unknown):
        return proof
    known = [*(point.solution for point in found.points), spare]
    below = [each for each in known if each.registers and each.registers["vector"] <= limit]
    above = [*(point.solution for point in found.points if point.limit >= limit), spare]
    proof = max(above, key=lambda each: inf if each.lower_bound is None else each.lower_bound)
    if proof.status == "infeasible":
        return proof
    best = min(below, key=lambda each: each.value or 0, default=unknown)
    status = "unknown" if best.value is None else "optimal" if best.value == proof.lower_bound else "bounded"
    return structs.replace(best, status=status, lower_bound=proof.lower_bound, reason=proof.reason)


def _cost(limited: Solution, free: Solution) -> Gap | None:
    """The range in which the one optimum's excess over the other lies."""
    if limited.value is None or limited.lower_bound is None or not free.value:
        return None
    return max(
        0.0, limited.lower_bound / free.value - 1
    ), limited.value / free.lower_bound - 1 if free.lower_bound else None
