"""A region with one family of its constraints taken away. Every order of the region is as fast or faster there."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import groupby
from typing import Literal, NamedTuple, TypeVar

from msgspec import structs

from optsched.analysis.excerpt import excerpt
from optsched.core.pressure import binding_limits
from optsched.core.region import MAX_DEPTH, CarriedEdge, Edge, Queue, Region, Timing

T = TypeVar("T")
AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)
Family = Literal[
    "masks",
    "lds-latency",
    "memory-latency",
    "other-latency",
    "units",
    "unit",
    "queues",
    "registers",
    "barrier",
    "sched-barrier",
]

_ACCESS_SLOTS = ("ds", "vmem", "smem")
_BARRIERS = ("S_BARRIER", "S_BARRIER_SIGNAL", "S_BARRIER_SIGNAL_IMM", "S_BARRIER_SIGNAL_M0", "S_BARRIER_WAIT")
_WITH_A_BARRIER = ("ATOMIC_FENCE", "S_WAIT", "WAIT_ASYNCMARK")


class Lift(NamedTuple):
    family: Family
    region: Callable[[], Region]
    unit: str = ""
    removed: tuple[int, ...] = ()  # instructions; the others close up

    @property
    def keeps_machine(self) -> bool:
        """Whether only dependences or limits go, so that the port, the units and the windows have the same work."""
        return self.family in ("lds-latency", "memory-latency", "other-latency", "registers")


def lifts(region: Region) -> Iterator[Lift]:
    """One for each family that the region has."""
    if any("0" in stages for timing in region.timings for stages in timing.window.values()):
        yield Lift("masks", partial(_retimed, region, lambda timing: structs.replace(timing, window={})))
    slots = {region.timings[edge[0]].slot for edge in _all_edges(region) if edge[3] > region.timings[edge[0]].issue}
    families: dict[Family, set[str]] = {
        "lds-latency": slots & {"ds"},
        "memory-latency": slots & {"vmem", "smem"},
        "other-latency": slots - set(_ACCESS_SLOTS),
    }
    yield from (Lift(family, partial(_without_latency, region, each)) for family, each in families.items() if each)
    units = sorted({unit for timing in region.timings for unit, hold in timing.holds.items() if hold})
    if len(units) > 1:
        yield Lift("units", partial(_without_units, region, units))
    yield from (Lift("unit", partial(_without_units, region, [unit]), unit) for unit in units)
    if region.queues:
        yield Lift("queues", partial(_with_roomy_queues, region))
    if binding_limits(region):
        yield Lift("registers", partial(region.replace, limits={}))
    for members in _barriers(region):
        yield removing("barrier", region, members)
    for index, instruction in enumerate(region.instructions):
        if instruction.op == "SCHED_BARRIER":
            yield removing("sched-barrier", region, (index,))


def removing(family: Family, region: Region, removed: tuple[int, ...]) -> Lift:
    kept = [index for index in range(region.size) if index not in removed]
    return Lift(family, partial(excerpt, region.replace(llvm=None), kept), removed=removed)


def without_dependences(region: Region) -> Region:
    """Only the machine is left: the port, the units and the windows."""
    return region.replace(
        instructions=tuple(structs.replace(each, defs=(), uses=()) for each in region.instructions),
        values=(),
        rematerialised=(),
        limits={},
        edges=(),
        loop=region.loop and structs.replace(region.loop, carried=()),
    )


def _all_edges(region: Region) -> tuple[Edge | CarriedEdge, ...]:
    return (*region.edges, *(region.loop.carried if region.loop else ()))


def _retimed(region: Region, change: Callable[[Timing], Timing]) -> Region:
    return region.replace(
        opcodes={op: change(timing) for op, timing in region.opcodes.items()},
        instructions=tuple(
            structs.replace(each, timing=change(each.timing)) if each.timing else each for each in region.instructions
        ),
    )


def _without_units(region: Region, units: Collection[str]) -> Region:
    def others(by_unit: dict[str, T]) -> dict[str, T]:
        return {unit: each for unit, each in by_unit.items() if unit not in units}

    def change(timing: Timing) -> Timing:
        return structs.replace(timing, units=others(timing.units), queued=others(timing.queued))

    return _retimed(region, change).replace(queues=others(region.queues))


def _with_roomy_queues(region: Region) -> Region:
    """Each has room for the whole region, and drains as fast as its unit serves."""
    entries = Counter(unit for timing in region.timings for unit in timing.queued)
    queues = {unit: Queue(min(each.depth + entries[unit], MAX_DEPTH)) for unit, each in region.queues.items()}
    return region.replace(queues=queues)


def _without_latency(region: Region, slots: Collection[str]) -> Region:
    """What these classes produce is ready as soon as they have issued, or have had their turn in a queue."""

    def quick(timing: Timing) -> Timing:
        return structs.replace(timing, latency=min(timing.latency, timing.issue)) if timing.slot in slots else timing

    def change(edge: AnyEdge) -> AnyEdge:
        timing = region.timings[edge.before]
        if timing.slot not in slots:
            return edge
        # An edge that did not wait for the turn must stay under the new latency, or it would.
        under = bool(timing.queued) and not timing.is_awaited_by(edge.latency)
        return edge._replace(latency=min(edge.latency, timing.issue - under))

    loop = region.loop and structs.replace(region.loop, carried=tuple(map(change, region.loop.carried)))
    return _retimed(region, quick).replace(edges=tuple(map(change, region.edges)), loop=loop)


def _barriers(region: Region) -> Iterator[tuple[int, ...]]:
    """Each with the fences and waits around it, which would keep the same order without it."""
    names = [each.op.upper() for each in region.instructions]
    in_barrier = [name in _BARRIERS or name.startswith(_WITH_A_BARRIER) for name in names]
    notable = [at for at, timing in enumerate(region.timings) if in_barrier[at] or timing.slot in _ACCESS_SLOTS]
    for _, run in groupby(notable, in_barrier.__getitem__):
        members = tuple(run)
        if any(names[index] in _BARRIERS for index in members):
            yield members
