"""The model's relaxation, which the solver's search can solve.

The search gets a *relaxed* region: the families that remain, and those of the user's constraints that an edge or a
limit can express. Every schedule of the model is one of that region, so its bounds and distances hold for the model.
The search's symmetry and dominance rules stay inside it, where they are valid.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from optsched.core.ordering import topological_order
from optsched.core.region import MAX_CYCLES, CarriedEdge, Edge, Instruction, Loop, Order, Region, Timing
from optsched.core.schedule import Objective, Solution
from optsched.solver import driver
from optsched.solver.bounds import recurrences, relaxations
from optsched.solver.bounds.distances import MAX_SIZE, Distances
from optsched.solver.clock import Clock
from optsched.solver.encoding.redundant import add_redundant
from optsched.solver.encoding.variables import Variables
from optsched.solver.model.implied import ImpliedConstraints
from optsched.solver.problem.problem import carried_of
from optsched.solver.problem.queues import Unfolded

__all__ = ["Pair", "Relaxed", "can_relax", "relax", "warm_up"]

warm_up = driver.warm_up
MOST_WAITING = 10**7  # cycles, in all the user's long lags together. The search counts in 32 bits.
QUICK_SEARCH_SECONDS = 0.02  # what a repeatable run is charged for a search that ends early
ANCHOR = Instruction("anchor", timing=Timing("none", 0, 0))  # a marker for the region's start, its end, or an issue

Pair = tuple[int, int]


def can_relax(m: Variables) -> bool:
    """The search has the port built in, and counts registers on the assumption that readers follow writers."""
    return m.has_port and m.rules.edges == m.region.edges


class Relaxed(NamedTuple):
    region: Region
    original: list[int | None]  # the model's index of each instruction; None for an anchor

    def solve(
        self,
        objective: Objective,
        seconds: float,
        clock: Clock,
        starts: Iterable[Sequence[int]] = (),
        bound: int = 0,
        target: int | None = None,
    ) -> Solution:
        """The search's answer, with its order and cycles by the model's indices, as `starts` are.

        `bound` is one that is known for the model. The search does not look below it.
        """
        options = replace(clock.options, time_limit=seconds)
        known = Solution("unknown", None, bound, 0.0) if bound else None
        orders = [self._nearest_legal(each) for each in starts]
        found = driver.solve(self.region, objective, options, starts=orders, resume=known, target=target)
        clock.interrupted |= found.interrupted
        clock.charge(QUICK_SEARCH_SECONDS if options.settles(found) or _decides(found, target) else seconds)
        if found.order is None or found.issue is None:
            return found
        cycles = {i: cycle for i, cycle in zip(self.original, found.issue, strict=True) if i is not None}
        order = tuple(i for place in found.order if (i := self.original[place]) is not None)
        return structs.replace(found, order=order, issue=tuple(cycles[i] for i in range(len(order))))

    def nearest(self, order: Sequence[int]) -> list[int]:
        """The order, changed as little as the edges allow."""
        return [i for place in self._nearest_legal(order) if (i := self.original[place]) is not None]

    def _nearest_legal(self, order: Sequence[int]) -> Order:
        position = {i: place for place, i in enumerate(order)}
        priority = [-1 if i is None else position[i] for i in self.original]
        legal = topological_order(priority, (edge[:2] for edge in self.region.edges))
        assert legal is not None
        return legal


def _decides(found: Solution, target: int | None) -> bool:
    return target is not None and not (found.lower_bound or 0) <= target < (found.value or target + 1)


def relax(m: Variables, implied: ImpliedConstraints, length: int | None = None) -> Relaxed | None:
    """None if the implied constraints put two instructions each before the other.

    With a `length`, it also has the deadlines. It then holds the schedules that take at least so many cycles.
    """
    rules, size = m.rules, m.rules.size
    lags = _from_issue(rules, _lags_of(rules, implied, length), first_marker=size + 2)
    longest = max(MAX_CYCLES, MOST_WAITING // max(1, sum(lag > MAX_CYCLES for lag in lags.values())))
    edges = [*rules.edges, *(Edge(a, b, "order", min(lag, longest)) for (a, b), lag in sorted(lags.items()))]

    # A region's edges must point forward, so it is numbered anew: the start first, and each marker as soon as it can.
    anchored = {i for pair in lags for i in pair}
    priority = [*range(size), -1, size, *(-1 for i in anchored if i >= size + 2)]
    if (order := topological_order(priority, (edge[:2] for edge in edges))) is None:
        return None
    order = tuple(i for i in order if i < size or i in anchored)
    new = {i: place for place, i in enumerate(order)}
    carried = [*(rules.loop or Loop()).carried]
    carried += [CarriedEdge(a, b, "order", min(lag, MAX_CYCLES), laps) for (a, b, laps), lag in implied.carried.items()]
    renumbered = tuple(each._replace(before=new[each.before], after=new[each.after]) for each in carried)
    region = Region(
        name=rules.name,
        limits={**implied.limits, **{k: min(most, implied.limits.get(k, most)) for k, most in rules.limits.items()}},
        split_files=rules.split_files,
        queues=rules.queues,
        opcodes=rules.opcodes,
        values=rules.values,
        instructions=tuple(rules.instructions[i] if i < size else ANCHOR for i in order),
        edges=tuple(Edge(new[before], new[after], kind, latency) for before, after, kind, latency in edges),
        loop=rules.loop and structs.replace(rules.loop, carried=renumbered),
    )
    for values, most in m.helper_calls.live[:1]:
        region = _with_own_limit(region, values, most)
    return Relaxed(region, [i if i < size else None for i in order])


def _lags_of(region: Region, implied: ImpliedConstraints, length: int | None) -> dict[Pair, int]:
    """Those that put one instruction after another. The two indices past the last are the start and the end."""
    origin, end = region.size, region.size + 1
    lags = dict.fromkeys(implied.orders | _clearances(region, implied.together), 0)
    for (a, b), lag in implied.lags.items():
        if lag > 0 or (lag == 0 and region.timings[a].issue and region.timings[b].issue):  # a marker may tie either way
            lags[a, b] = lag
    lags |= {(origin, i): cycle for i, cycle in implied.earliest.items()}
    if length is not None:
        last = length - (region.loop.branch if region.loop else 0)
        lags |= {(i, end): last - cycle for i, cycle in implied.latest.items() if last > cycle}
    return lags


def _from_issue(region: Region, lags: dict[Pair, int], first_marker: int) -> dict[Pair, int]:
    """The lags as edges must have them. A user's counts from issue, but a long edge counts from the turn in a queue.

    So such a lag starts from a new marker, which can share the instruction's cycle.
    """
    edges, markers = dict[Pair, int](), dict[int, int]()
    for (a, b), lag in lags.items():
        if a >= region.size or not region.timings[a].is_awaited_by(lag):
            edges[a, b] = lag
        else:
            marker = markers.setdefault(a, first_marker + len(markers))
            edges |= {(a, marker): 0, (marker, b): lag}
    return edges


def _with_own_limit(region: Region, chosen: frozenset[int], most: int) -> Region:
    """The search limits only whole files. So these values become the AGPRs, and the limit on both files still holds."""
    values = tuple(
        value if value.file == "sgpr" else structs.replace(value, file="agpr" if index in chosen else "vgpr")
        for index, value in enumerate(region.values)
    )
    limits = {limit: count for limit, count in region.limits.items() if limit in ("vector", "sgpr")}
    return region.replace(values=values, limits=limits | {"agpr": most}, split_files=False)


def _clearances(region: Region, groups: Iterable[frozenset[int]]) -> set[Pair]:
    """What comes before one member of a group that is kept together comes before all, and likewise after."""
    pairs = set()
    for members in groups:
        for before, after, _, _ in region.edges:
            if after in members and before not in members and region.timings[before].issue:
                pairs |= {(before, each) for each in members}
            if before in members and after not in members and region.timings[after].issue:
                pairs |= {(each, after) for each in members}
    return pairs


class Tightening:
    """The search's analysis of a relaxed region, as redundant constraints for the model."""

    def __init__(self, relaxed: Relaxed, clock: Clock) -> None:
        self._relaxed, self._clock = relaxed, clock

    @cached_property
    def _unfolded(self) -> Unfolded:
        """The region with each turn in a queue as an instruction, so that distances count the unit's rate."""
        return Unfolded(self._relaxed.region)

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self._unfolded.problem, self._clock)

    def tighten(self, trial: Variables, longest: int) -> bool:
        """Adds what holds of schedules of up to so many cycles. Returns False if there is none."""
        unfolded = self._unfolded
        if unfolded.region.size > MAX_SIZE:
            return True
        narrowed: Distances | None = self._distances
        if (carried := carried_of(unfolded.region)) is not None and longest < MOST_WAITING:
            narrowed = recurrences.within_period(self._distances, carried, longest + unfolded.offset)
        if narrowed is None or narrowed.bound > longest + unfolded.offset:
            return False
        problem = relaxations.from_distances(narrowed.problem, narrowed.distances)
        problem = relaxations.keep_only(problem, unfolded.is_original)
        add_redundant(trial, replace(problem, tail=problem.tail - unfolded.offset), self._relaxed.original)
        return True
