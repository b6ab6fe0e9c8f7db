"""The best reordering of assembly, and what that shows of its compiled code."""

import time
from dataclasses import astuple
from typing import TypeVar

from msgspec import structs

from optsched.analysis.busiest import busiest_resource
from optsched.apply.assembly.options import SearchOptions
from optsched.core.assembly_timing import AssemblyTiming
from optsched.core.final import Final
from optsched.core.pressure import peak_pressure
from optsched.core.region import MAX_CYCLES, CarriedEdge, Edge, Region, Timing
from optsched.core.schedule import Schedule, Solution, Status
from optsched.final.as_written import time_as_written
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.reordered import reordered_route
from optsched.running.cache import CacheEntries, code_version, digest
from optsched.running.cached_solve import solve_with_entries
from optsched.solver.options import SolveOptions
from optsched.timing.cu.program import Role

LARGE = 10_000  # instructions; a larger block is searched only if the time limit is long enough to be of use
SECONDS_FOR_EACH = 0.001

AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)


def as_written(region: Region) -> tuple[AssemblyTiming, Final]:
    compiled = CompiledLoop.of(region)
    return time_as_written(region, compiled), compiled.final()


def solve_assembly(
    region: Region, written: Schedule, options: SolveOptions, entries: CacheEntries
) -> tuple[Solution, AssemblyTiming, Final]:
    """The region's optimum, and its code's figures with what reordering wins. `written` is the source order's."""
    compiled = CompiledLoop.of(region)
    timing = time_as_written(region, compiled)
    floor = max(timing.floors.values(), default=0)
    if region.size > max(LARGE, options.time_limit / SECONDS_FOR_EACH):
        return _unsearched(region, written), structs.replace(timing, bound=floor), compiled.final()
    best = solve_with_entries(region, "cycles", options, entries)
    on_cu, interrupted = (None, True) if best.interrupted else _applied_cycles(region, compiled, options, entries)
    order = best.order or written.order
    route = reordered_route(region, compiled, order)
    reordered = min(timing.cycles, round(compiled.on_one_wave(route).cycles, 2))
    if not compiled.machine.isa.padding_is_complete and compiled.waves.total:
        on_cu = compiled.cycles(reordered=route)  # `apply` cannot rewrite it, so the solver's order stands in
    on_idle_cu = _bound_on_idle_cu(region, compiled, written)
    # Release 0.1 saved regions without their queues, and the optimum of those is no bound on their code.
    lacks_queues = any(unit in compiled.machine.queues for each in region.timings for unit in each.units)
    bound = max(floor, on_idle_cu if lacks_queues else best.lower_bound or 0)
    timing = structs.replace(timing, reordered=reordered, bound=min(bound, reordered))
    return structs.replace(best, interrupted=interrupted), timing, compiled.final(on_cu, on_idle_cu)


def search_assembly(region: Region, written: Schedule, options: SolveOptions, entries: CacheEntries) -> Final:
    """The last of what `solve_assembly` gives, with no solve where none is needed for it."""
    compiled = CompiledLoop.of(region)
    if not compiled.machine.isa.padding_is_complete or region.size > LARGE:
        best, _, final = solve_assembly(region, written, options, entries)
        interrupted = best.interrupted
    else:
        on_cu, interrupted = _applied_cycles(region, compiled, options, entries)
        final = compiled.final(on_cu, _bound_on_idle_cu(region, compiled, written))
    if interrupted:
        raise KeyboardInterrupt
    return final


def _applied_cycles(
    region: Region, compiled: CompiledLoop, options: SolveOptions, entries: CacheEntries
) -> tuple[float | None, bool]:
    """Those of the code that `apply` would write, or None if it would not search; and whether Ctrl-C ended that."""
    from optsched.apply.assembly.optimise import optimise, why_not_searched
    from optsched.apply.assembly.source_file import source_file_of  # slow to import

    if why_not_searched(compiled) or not options.time_limit:
        return None, False
    search = SearchOptions(options.time_limit, options.seed, options.deterministic)
    source_file = source_file_of(compiled, region.origin.file)
    kernel = source_file and [each.text for each in source_file.function.statements]
    key = digest("applied", code_version(), compiled.code, compiled.machine.tables, astuple(search)[:3], kernel)
    if known := entries.read(key, float):
        return min(known), False
    outcome = optimise(compiled, search)
    outcome = source_file.checked(compiled, outcome, search) if source_file else outcome
    cycles = compiled.cycles(reordered=outcome.wins[0].candidate.route if outcome.wins else None)
    if not outcome.interrupted:
        entries.replace(key, cycles, private=True)
    return cycles, outcome.interrupted


def _bound_on_idle_cu(region: Region, compiled: CompiledLoop, written: Schedule) -> int:
    from optsched.solver.bounds.at_once import bound_at_once  # slow to import

    return bound_at_once(at_its_fastest(region, compiled), written.cycles) if region.size else 0


def at_its_fastest(region: Region, compiled: CompiledLoop) -> Region:
    """The region with no more in a wave's way than it meets on an idle CU, so that its bound holds there too.

    LDS and memory then have no other wave to serve, and memory answers sooner than under load. Nor is anything in the
    way that a rewrite can lift, by renaming a register or by splitting a packed instruction.
    """
    route, figures = compiled.routes[0], compiled.figures
    fastest = {Role.CACHED: figures.cached_latency, Role.STREAMING: figures.streaming_latency}
    fastest |= {Role.SCRATCH: figures.scratch_latency}
    # The instructions of one macro share a line, and then the least latency and the longest wait stand for all.
    latencies: dict[tuple[int | None, str], int] = {}
    waits: dict[tuple[int | None, str], int] = {}
    for step, operation in zip(route.body.steps, route.operations, strict=True):
        key = step.statement.shown, step.statement.mnemonic
        if operation.role in fastest:
            latency = max(int(fastest[operation.role]) + operation.timing.latency, 0)
            latencies[key] = min(latency, latencies.get(key, latency))
        if step.is_padding:
            waits[key] = max(step.timing.issue, waits.get(key, 0))

    def relaxed(each: Timing) -> Timing:
        units = {unit: hold for unit, hold in each.units.items() if unit not in compiled.machine.queues}
        return structs.replace(each, units=units, queued={}, slot="valu" if each.slot == "packed" else each.slot)

    def is_kept(edge: Edge | CarriedEdge) -> bool:
        is_packed = "packed" in (region.timings[edge.before].slot, region.timings[edge.after].slot)
        return edge.kind == "order" or (edge.kind == "data" and not is_packed)

    def sooner(edge: AnyEdge) -> AnyEdge:
        before, after = ((region.instructions[each].line, region.instructions[each].op) for each in edge[:2])
        arrival = latencies.get(before, MAX_CYCLES)
        return edge._replace(latency=min(edge.latency, max(arrival - waits.get(after, 0), 0)))

    carried = tuple(map(sooner, filter(is_kept, region.loop.carried))) if region.loop else ()
    return region.replace(
        queues={},
        opcodes={op: relaxed(each) for op, each in region.opcodes.items()},
        instructions=tuple(
            structs.replace(each, timing=relaxed(each.timing)) if each.timing else each for each in region.instructions
        ),
        edges=tuple(map(sooner, filter(is_kept, region.edges))),
        loop=region.loop and structs.replace(region.loop, carried=carried),
    )


def _unsearched(region: Region, written: Schedule) -> Solution:
    began, busiest = time.perf_counter(), busiest_resource(region)
    status: Status = "optimal" if busiest.cycles == written.cycles else "bounded"
    peak, seconds = peak_pressure(region, written.order), time.perf_counter() - began
    return Solution(
        status,
        written.cycles,
        busiest.cycles,
        seconds,
        written.order,
        written.issue,
        written.cycles,
        peak,
        busiest.reason,
    )
