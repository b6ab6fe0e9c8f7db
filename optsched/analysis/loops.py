"""The regions of one loop, taken together. A branch, a `sched_barrier` or an `s_setprio` ends a region."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec import structs

from optsched.analysis.results import Gap, RegionResult, StrategyResult, gap_between
from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective, Solution, status_of, with_bound_of

Placed = TypeVar("Placed", Region, RegionResult)


def loop_name(region: Region | RegionResult) -> str:
    """The same for all the regions of a loop: its kernel, and its first block."""
    kernel, found, _ = region.name.rpartition(".bb")
    return f"{kernel}.{region.origin.loop.replace('.', '')}" if found and region.origin.loop else region.name


def by_loop(results: Iterable[Placed]) -> list[list[Placed]]:
    """Hottest first, as the regions are. One that is in no loop stands alone."""
    loops: dict[object, list[Placed]] = {}
    for place, each in enumerate(results):
        key = (loop_name(each), each.origin.file, each.machine) if each.origin.loop else place
        if any(other.name == each.name for other in loops.get(key, ())):
            key = place
        loops.setdefault(key, []).append(each)
    return list(loops.values())


def whole_loop(parts: Sequence[RegionResult]) -> RegionResult:
    """One result for them all. Cycles add up, and registers are those of the fullest region."""
    first = parts[0]
    if len(parts) == 1:
        return first
    solutions = {key: _joined([each.solutions[key] for each in parts], key) for key in first.solutions}
    shared = [name for name in first.strategies if all(name in each.strategies for each in parts)]
    return structs.replace(
        first,
        name=loop_name(first),
        instructions=sum(each.instructions for each in parts),
        matrix_instructions=sum(each.matrix_instructions for each in parts),
        matrix_cycles=sum(each.matrix_cycles for each in parts),
        rematerialised=max(each.rematerialised for each in parts),
        rematerialised_inside=max(each.rematerialised_inside for each in parts),
        busiest_cycles=0,
        solutions=solutions,
        strategies={name: _added([each.strategies[name] for each in parts], solutions) for name in shared},
        unscored={name: why for each in parts for name, why in each.unscored.items()},
        live_at_peak=next((each.live_at_peak for each in parts if each.live_at_peak), ()),
        region=None,
    )


def _joined(solutions: Sequence[Solution], objective: Objective) -> Solution:
    without = [each for each in solutions if each.value is None]
    if no_fit := sorted((each for each in without if each.no_order_fits), key=lambda each: each.status != "infeasible"):
        return no_fit[0]
    join = sum if objective == "cycles" else max
    bound = join(each.lower_bound or 0 for each in solutions)
    value = None if without else join(each.value or 0 for each in solutions)
    freedoms = tuple(dict.fromkeys(chain.from_iterable(each.allows_for for each in solutions)))
    on_orders = join(each.bound_on_orders or 0 for each in solutions)
    joined = Solution(status_of(value, bound), value, bound, sum(each.seconds for each in solutions))
    proof = structs.replace(joined, allows_for=freedoms, reordering_bound=on_orders if on_orders > bound else None)
    return with_bound_of(joined, proof)


def _added(scores: Sequence[StrategyResult], solutions: dict[Objective, Solution]) -> StrategyResult:
    cycles, fits = sum(each.cycles for each in scores), all(each.within_limits for each in scores)
    peak: dict[Limit, int] = {key: max(each.registers.get(key, 0) for each in scores) for key in scores[0].registers}
    values: dict[Objective, int] = {"cycles": cycles, "registers": peak["vector"]}
    gap: dict[Objective, Gap | None] = {
        key: gap_between(max(values[key], best.value or 0), best) if fits or key == "registers" else None
        for key, best in solutions.items()
    }
    note = scores[0].note if all(each.note for each in scores) else ""
    order = tuple(chain.from_iterable(each.order for each in scores))  # only to tell whether two are the same
    return structs.replace(
        scores[0], order=order, cycles=cycles, registers=peak, within_limits=fits, gap=gap, note=note
    )
