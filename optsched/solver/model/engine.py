"""The model in the place of the solver's driver, for `solve --engine cp-sat`."""

import time
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import structs

from optsched.core.region import Region, Timing
from optsched.core.schedule import Objective, Solution
from optsched.solver.allowance import solve_allowing
from optsched.solver.model.model import Model
from optsched.solver.options import SolveOptions
from optsched.timing.order import time_order


def solve_by_model(region: Region, objective: Objective, options: SolveOptions, *, plain: bool) -> Solution:
    """For a report, so the bound allows for what the compiler may do beyond the order."""
    return solve_allowing(region, objective, options, engine=partial(solve, plain=plain))


def model_of(region: Region, objective: Objective, *, plain: bool) -> Model:
    """The model of one of the solver's two problems."""
    if objective == "cycles":
        return Model(region)
    m = Model(_without_time(region))
    m.cp.minimize(m.registers)
    if plain:  # the search has no use for this
        m.cp.add(m.cycles <= region.size)
    return m


def solve(
    region: Region,
    objective: Objective,
    options: SolveOptions,
    *,
    starts: Iterable[Sequence[int]] = (),
    resume: Solution | None = None,
    plain: bool = False,
) -> Solution:
    """As the driver's `solve`. The time limit includes building the model."""
    if resume and resume.status == "infeasible":
        return resume
    began = time.perf_counter()
    orders = [*region.orders.values(), *starts, *([resume.order] if resume and resume.order else [])]
    posed = region.replace(orders={str(number): tuple(order) for number, order in enumerate(orders)})
    m = model_of(posed, objective, plain=plain)
    if resume and resume.lower_bound:
        m.cp.add((m.cycles if objective == "cycles" else m.registers) >= resume.lower_bound)

    building = 0 if options.deterministic else time.perf_counter() - began
    found = m.solve(
        max(0.0, options.time_limit - building),
        workers=options.workers,
        seed=options.seed,
        deterministic=options.deterministic,
        tolerance=options.tolerance,
        plain=plain,
    )
    if resume and resume.lower_bound == found.lower_bound:
        found = structs.replace(found, reason=resume.reason)
    if objective == "registers" and found.order is not None:
        timed = time_order(region, found.order)
        found = structs.replace(found, issue=timed.issue, cycles=timed.cycles)
    return structs.replace(found, seconds=found.seconds + building)


def _without_time(region: Region) -> Region:
    """Each instruction takes one cycle and waits for nothing, so that a cycle is a place in the order."""
    return region.replace(
        instructions=tuple(structs.replace(each, timing=Timing("none", 1, 0)) for each in region.instructions),
        edges=tuple(edge._replace(latency=0) for edge in region.edges),
        limits={limit: most for limit, most in region.limits.items() if limit == "sgpr"},
        loop=None,
    )
