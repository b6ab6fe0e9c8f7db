"""The best reordering of assembly, and a bound on it that holds with queues."""

import time
from dataclasses import astuple, replace

from msgspec import structs

from optsched.analysis.busiest import busiest_resource
from optsched.core.assembly_timing import AssemblyTiming
from optsched.core.pressure import peak_pressure
from optsched.core.region import Order, Region, Timing
from optsched.core.schedule import Schedule, Solution, Status
from optsched.final.reordered import time_reordered
from optsched.running.cache import Shelf, digest
from optsched.running.cached_solve import solve_on_shelf
from optsched.solver.options import SOLVER_VERSION, SolveOptions

LARGE = 10_000  # instructions; a larger block is searched only if the time limit is long enough to be of use
SECONDS_FOR_EACH = 0.001
BOUND_SHARE = 0.25  # of the time limit, for the bound with queues


def solve_assembly(
    region: Region, timing: AssemblyTiming, written: Schedule, options: SolveOptions, shelf: Shelf
) -> tuple[Solution, AssemblyTiming]:
    """The region's optimum, and `timing` with its `reordered` and `bound`. `written` is the source order's schedule."""
    floor = max(timing.floors.values(), default=0)
    if region.size > max(LARGE, options.time_limit / SECONDS_FOR_EACH):
        best = _unsearched(region, written)
        return best, structs.replace(timing, bound=min(max(floor, best.lower_bound or 0), timing.cycles))
    best = solve_on_shelf(region, "cycles", options, shelf)
    order = best.order or written.order
    reordered = min(timing.cycles, round(time_reordered(region, timing, order), 2))
    relaxed = without_queued_holds(region, timing)
    bound = best.lower_bound or 0
    if relaxed.timings != region.timings:
        bound, interrupted = (0, True) if best.interrupted else _bound(relaxed, order, options, shelf)
        best = structs.replace(best, interrupted=interrupted)
    return best, structs.replace(timing, reordered=reordered, bound=min(max(floor, bound), reordered))


def without_queued_holds(region: Region, timing: AssemblyTiming) -> Region:
    """A queue lets an instruction issue while its unit is held, so only a bound that ignores those holds is valid."""
    queued = {unit for unit, queue in timing.queues.items() if queue.depth}

    def relaxed(each: Timing) -> Timing:
        return structs.replace(each, units={unit: hold for unit, hold in each.units.items() if unit not in queued})

    return region.replace(
        opcodes={op: relaxed(each) for op, each in region.opcodes.items()},
        instructions=tuple(
            structs.replace(each, timing=relaxed(each.timing)) if each.timing else each for each in region.instructions
        ),
    )


def _bound(relaxed: Region, start: Order, options: SolveOptions, shelf: Shelf) -> tuple[int, bool]:
    """A lower bound, and whether Ctrl-C ended the search for it."""
    key = digest("bound with queues", SOLVER_VERSION, relaxed.opcodes, astuple(options))
    if known := shelf.read(key, int):
        return max(known), False

    from optsched.solver.driver import solve  # slow to import, and a cached run never needs it

    found = solve(relaxed, "cycles", replace(options, time_limit=options.time_limit * BOUND_SHARE), starts=[start])
    if not found.interrupted:
        shelf.replace(key, found.lower_bound or 0)
    return found.lower_bound or 0, found.interrupted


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
