"""The `assembly` key of a result: code timed as written, with its own waits and nops, on one wave."""

from optsched.core.assembly_timing import AssemblyTiming, Usage
from optsched.core.region import Queue, Region
from optsched.final.compiled_loop import CompiledLoop, largest_first
from optsched.final.dependence_floor import dependence_floor
from optsched.final.listing import listing_of
from optsched.timing.cu.floors import floors_of
from optsched.timing.cu.setup import ONE_WAVE


def time_as_written(region: Region, compiled: CompiledLoop) -> AssemblyTiming:
    machine, allocation, route = compiled.machine, compiled.code.allocation, compiled.routes[0]
    steps, figures = route.body.steps, compiled.lone_figures
    runs = [compiled.on_one_wave(each) for each in compiled.routes]
    floors = [floors_of(each.operations, figures, ONE_WAVE, loop=compiled.is_loop) for each in compiled.routes]
    shared = compiled.means(each.shared for each in floors)
    resource = max(shared, key=shared.__getitem__, default="issue slots")
    # Hand-written code may lack the waits and nops that the region's edges stand for.
    dependences = min(dependence_floor(region), runs[0].cycles)
    listing, trace = listing_of(compiled, runs)
    return AssemblyTiming(
        cycles=round(runs[0].cycles, 2),
        clocks_per_cycle=machine.clocks_per_cycle,
        instructions=len(steps),
        spent=largest_first(runs[0].by_cause()),
        floors=largest_first(floors[0].shared | floors[0].own | {"dependences": dependences}),
        copies=sum(step.timing.issue for step in steps if step.statement.is_copy),
        spills=sum(step.timing.issue for step in steps if step.statement.is_spill),
        throughput_bound=int(round(shared.get(resource, 0), 6)),
        throughput_resource=resource,
        waves=compiled.waves.on_busiest_simd,
        queues={"lds": Queue(figures.lds_queue, 1), "vmem": Queue(figures.memory_queue, int(figures.memory_share))},
        usage=Usage(allocation.vgprs, allocation.agprs, allocation.sgprs, allocation.scratch, compiled.occupancy.waves),
        assumptions=tuple(machine.assumptions()),
        trace=trace,
        listing=listing,
    )
