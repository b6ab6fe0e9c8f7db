"""The best reordering of assembly, and what that shows of its compiled code."""

import time
from typing import TypeVar

from msgspec import structs

from optsched.analysis.busiest import busiest_resource
from optsched.core.assembly_timing import AssemblyTiming
from optsched.core.final import Final
from optsched.core.pressure import peak_pressure
from optsched.core.region import MAX_CYCLES, CarriedEdge, Edge, Region, Timing
from optsched.core.schedule import Schedule, Solution, Status
from optsched.final.as_written import time_as_written
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.reordered import reordered_route
from optsched.running.cache import CacheEntries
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
    order = best.order or written.order
    route = reordered_route(region, compiled, order)
    reordered = min(timing.cycles, round(compiled.on_one_wave(route).cycles, 2))
    on_idle_cu = _bound_on_idle_cu(region, compiled, written)
    # Release 0.1 saved regions without their queues, and the optimum of those is no bound on their code.
    lacks_queues = any(unit in compiled.machine.queues for each in region.timings for unit in each.units)
    bound = max(floor, on_idle_cu if lacks_queues else best.lower_bound or 0)
    timing = structs.replace(timing, reordered=reordered, bound=min(bound, reordered))
    return best, timing, compiled.final(route, on_idle_cu)


def _bound_on_idle_cu(region: Region, compiled: CompiledLoop, written: Schedule) -> int:
    from optsched.solver.bounds.at_once import bound_at_once  # slow to import

    return bound_at_once(at_its_fastest(region, compiled), written.cycles) if region.size else 0


def at_its_fastest(region: Region, compiled: CompiledLoop) -> Region:
    """The region with no more in a wave's way than it meets on an idle CU, so that its bound holds there too.

    LDS and memory then have no other wave to serve, and memory answers sooner than under load.
    """
    route, figures = compiled.routes[0], compiled.figures
    fastest = {Role.CACHED: figures.cached_latency, Role.STREAMING: figures.streaming_latency}
    fastest |= {Role.SCRATCH: figures.scratch_latency}
    latencies = {
        step.statement.line: max(int(fastest[operation.role]) + operation.timing.latency, 0)
        for step, operation in zip(route.body.steps, route.operations, strict=True)
        if operation.role in fastest
    }

    def relaxed(each: Timing) -> Timing:
        units = {unit: hold for unit, hold in each.units.items() if unit not in compiled.machine.queues}
        return structs.replace(each, units=units, queued={})

    def sooner(edge: AnyEdge) -> AnyEdge:
        return edge._replace(
            latency=min(edge.latency, latencies.get(region.instructions[edge.before].line, MAX_CYCLES))
        )

    return region.replace(
        queues={},
        opcodes={op: relaxed(each) for op, each in region.opcodes.items()},
        instructions=tuple(
            structs.replace(each, timing=relaxed(each.timing)) if each.timing else each for each in region.instructions
        ),
        edges=tuple(map(sooner, region.edges)),
        loop=region.loop and structs.replace(region.loop, carried=tuple(map(sooner, region.loop.carried))),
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
