"""What it costs to obey a region's groups, whichever instructions they take.

With the members fixed, groups are plain edges, and the search finds a good order quickly. But other members may do
better, so its bound holds only where the groups have no choice. Otherwise the bound comes from the CP-SAT model.
"""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product

from msgspec import Struct

from optsched.analysis.best import Difference, difference
from optsched.analysis.excerpt import excerpt
from optsched.analysis.hints.request import Filling, Slot
from optsched.core.region import Edge, Order, Region
from optsched.core.schedule import Solution, status_of, uninterrupted
from optsched.solver.budget import Budget

MAX_MODELLED = 120  # instructions; on more, CP-SAT does not raise the bound in seconds


class Obeying(Struct, frozen=True):
    """The best order that meets the groups."""

    filled_by: str  # the name of the order whose members they have there; empty if they have others
    cycles: int | None
    lower_bound: int | None  # with any members; None if no such order fits the limits
    cost: Difference | None  # over the optimum


def cost_of_obeying(
    region: Region,
    pipelines: Sequence[Sequence[Slot]],
    fillings: Mapping[str, Filling],
    orders: Mapping[str, Order],
    best: Solution,
    budget: Budget,
) -> Obeying | None:
    """From the members that each of `fillings` gives the groups. None if no order puts any of those in sequence."""
    grouped = _grouped_regions(region, pipelines, fillings, orders)
    if not grouped:
        return None
    slots = [slot for pipeline in pipelines for slot in pipeline]
    has_choice = any(0 < slot.size < len(slot.candidates) for slot in slots)
    ask_model = has_choice and _can_be_modelled(region, slots)

    filled_by, cycles = "", None
    bound = None if best.no_order_fits else best.bound_on_orders or 0
    for done, (name, each) in enumerate(grouped.items()):
        if bound is None or cycles == bound:
            break
        seconds = budget.left / (len(grouped) - done + ask_model)
        found = uninterrupted(budget.solve(each, "cycles", seconds, at_least=bound))
        if found.value is not None and (cycles is None or found.value < cycles):
            filled_by, cycles = name, found.value
        if not has_choice:
            bound = found.lower_bound
    if ask_model and bound is not None and cycles != bound and budget.left > 0:
        found = _solve_with_any_members(region, pipelines, cycles, budget)
        if found.value is not None:
            filled_by, cycles = "", found.value
        proved = min((each for each in (cycles, found.lower_bound) if each is not None), default=None)
        bound = None if proved is None else max(bound, proved)
    obeying = Solution(status_of(cycles, bound), cycles, bound, 0.0)
    return Obeying(filled_by, cycles, bound, difference(obeying, best))


def _grouped_regions(
    region: Region, pipelines: Sequence[Sequence[Slot]], fillings: Mapping[str, Filling], orders: Mapping[str, Order]
) -> dict[str, Region]:
    """For each distinct filling that some order can meet, the region that has only such orders."""
    grouped: dict[str, Region] = {}
    seen: list[list[set[int]]] = []
    for name, filling in fillings.items():
        if (members := [set(filling[barrier]) for barrier in sorted(filling)]) in seen:
            continue
        seen.append(members)
        edges = list(region.edges)
        for pipeline in pipelines:
            for earlier, later in pairwise(filter(None, (filling[slot.barrier] for slot in pipeline))):
                edges += [Edge(*pair, "order", 0) for pair in product(earlier, later)]
        graph = TopologicalSorter[int](dict.fromkeys(range(region.size), ()))
        for edge in edges:
            graph.add(edge.after, edge.before)
        try:
            legal = list(graph.static_order())
        except CycleError:
            continue
        # The solver passes over a recorded order that breaks an edge.
        number = {index: place for place, index in enumerate(legal)}
        starts = {each: tuple(number[index] for index in order) for each, order in orders.items()}
        grouped[name] = excerpt(region.replace(edges=tuple(edges), llvm=None), legal).replace(orders=starts)
    return grouped


def _can_be_modelled(region: Region, slots: Sequence[Slot]) -> bool:
    """The model orders members by their cycles, which a marker shares with others."""
    return region.size <= MAX_MODELLED and all(region.timings[i].issue for slot in slots for i in slot.candidates)


def _solve_with_any_members(
    region: Region, pipelines: Sequence[Sequence[Slot]], to_beat: int | None, budget: Budget
) -> Solution:
    """Among the schedules that meet the groups in fewer cycles than `to_beat`."""
    from optsched.solver.model.model import Model  # OR-Tools is slow to import

    m = Model(region.replace(llvm=None))
    for pipeline in pipelines:
        cuts = [m.new_time_within(f"cut {number}") for number in range(len(pipeline) + 1)]
        for slot, (start, end) in zip(pipeline, pairwise(cuts), strict=True):
            # The cuts never fall, so an instruction can join only one of the groups.
            m.cp.add(start <= end)
            members = [m.cp.new_bool_var("") for _ in slot.candidates]
            for index, is_member in zip(slot.candidates, members, strict=True):
                m.cp.add(start <= m.start[index]).only_enforce_if(is_member)
                m.cp.add(m.start[index] < end).only_enforce_if(is_member)
            m.cp.add(sum(members) == slot.size)
    if to_beat is not None:
        m.cp.add(m.cycles < to_beat)
    options = budget.options()
    found = m.solve(options.time_limit, workers=options.workers, seed=options.seed, deterministic=options.deterministic)
    budget.charge(found)
    return uninterrupted(found)
