"""What some instructions need in any order: the issue port, each unit, and the stages of their windows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from optsched.core.region import Queue, Timing
from optsched.timing.hazards import hazards
from optsched.timing.resource_pressure import confined_demands, idealized_pressure, resource_bound

PORT = "issue port"


class Resource(Struct, frozen=True):
    """No schedule, in one pass or in steady state, takes fewer than `cycles`."""

    name: str  # "xdl", "issue port", or "xdl + trans" for slot classes that do not fit under the unit's holds
    cycles: int
    reason: str

    def __str__(self) -> str:
        return self.name


class Stage(NamedTuple):
    """One cycle of the holds that instructions of one kind have on a unit."""

    kind: int
    offset: int


class StageLoad(NamedTuple):
    offset: int
    admits: tuple[str, ...]
    load: float  # instructions that want it, for each time that it occurs; above 1 they do not all fit


class _Windows(NamedTuple):
    """The stages of one unit's holds as units, and each slot class as the group of stages that it can fill."""

    holders: Counter[int]
    groups: dict[str, frozenset[Stage]]
    demand: Counter[str]


def resources_of(
    timings: Sequence[Timing], branch: int = 0, draining: Mapping[str, Queue] | None = None
) -> Iterator[Resource]:
    """Each unit, the issue port, and each unit with the slot classes that overflow its stages.

    `draining` are the queues of a loop, which must drain in each iteration.
    """
    kinds, counts = _census(timings)
    overflows = []
    for unit in sorted({unit for timing in kinds for unit in timing.units}):
        windows = _windows(kinds, counts, unit)
        held = resource_bound((frozenset([unit]), kinds[k].units[unit] * n) for k, n in windows.holders.items())
        holding = f"{_counted(kinds, windows.holders)} {unit} for {held} cycles"
        yield Resource(unit, held, holding)
        excess, classes = _overflow(windows)
        if excess:
            reason = f"{holding}, and {excess} issue cycles of {', '.join(classes)} do not fit under those holds"
            overflows.append(Resource(f"{unit} + {', '.join(classes)}", held + excess, reason))
    for unit in sorted({unit for timing in kinds for unit in timing.queued}):
        holders = Counter({kind: count for kind, count in counts.items() if unit in kinds[kind].queued})
        sharers = draining[unit].sharers if draining else 1
        held = sharers * sum(kinds[kind].queued[unit] * count for kind, count in holders.items())
        shared = f", as {sharers} waves share it" * (sharers > 1)
        yield Resource(unit, held, f"{_counted(kinds, holders)} {unit} for {held} cycles{shared}")
    issued = sum(kinds[kind].issue * count for kind, count in counts.items())
    users = f"{len(timings)} instructions{' and the branch' if branch else ''}"
    yield Resource(PORT, issued + branch, f"{users} hold the {PORT} for {issued + branch} cycles")
    yield from overflows


def stage_loads(timings: Sequence[Timing], unit: str) -> list[StageLoad]:
    """The idealised pressure on each stage of `unit`'s commonest hold, with the choosiest classes poured first."""
    kinds, counts = _census(timings)
    windows = _windows(kinds, counts, unit)
    if not windows.holders:
        return []
    [(kind, _)] = windows.holders.most_common(1)
    groups = {slot: frozenset(s for s in stages if s.kind == kind) for slot, stages in windows.groups.items()}
    poured = sorted((slot for slot in groups if groups[slot]), key=lambda slot: len(groups[slot]))
    levels = idealized_pressure((groups[slot], windows.demand[slot]) for slot in poured)
    return [
        StageLoad(
            offset,
            tuple(sorted(slot for slot in groups if Stage(kind, offset) in groups[slot])),
            float(levels.get(Stage(kind, offset), 0) / windows.holders.total()),
        )
        for offset in range(kinds[kind].issue, kinds[kind].units[unit])
    ]


def _census(timings: Sequence[Timing]) -> tuple[tuple[Timing, ...], Counter[int]]:
    table = hazards(timings)
    return table.timings, Counter(table.kind.tolist())


def _windows(kinds: tuple[Timing, ...], counts: Counter[int], unit: str) -> _Windows:
    # Holds on one unit never overlap, so their stages are distinct cycles even where the windows are longer.
    holders = Counter({k: n for k, n in counts.items() if kinds[k].units.get(unit) and kinds[k].issue})
    demand: Counter[str] = Counter()
    longest: Counter[str] = Counter()
    for kind, count in counts.items():
        timing = kinds[kind]
        if kind not in holders and timing.issue:
            demand[timing.slot] += timing.issue * count
            longest[timing.slot] = max(longest[timing.slot], timing.issue)
    groups = {
        slot: frozenset(Stage(k, offset) for k in holders for offset in _fillable(kinds[k], unit, slot, longest[slot]))
        for slot in demand
    }
    return _Windows(holders, groups, demand)


def _fillable(holder: Timing, unit: str, slot: str, issue: int) -> Iterator[int]:
    """The stages in which `slot` can hold the port: those that admit it, and those that a long issue runs on into."""
    stages, until = holder.window.get(slot, ""), 0
    for offset in range(holder.issue, holder.units[unit]):
        if stages[offset : offset + 1] != "0":
            until = offset + issue
        if offset < until:
            yield offset


def _overflow(windows: _Windows) -> tuple[int, list[str]]:
    """The most issue cycles that must fall outside every hold, and the classes that they belong to."""
    excess, classes = 0, []
    for stages, demand in confined_demands((group, windows.demand[slot]) for slot, group in windows.groups.items()):
        left_over = demand - sum(windows.holders[stage.kind] for stage in stages)
        if left_over > excess:
            excess, classes = left_over, sorted(slot for slot, group in windows.groups.items() if group <= stages)
    return excess, classes


def _counted(kinds: tuple[Timing, ...], holders: Counter[int]) -> str:
    slots = " and ".join(sorted({kinds[kind].slot for kind in holders}))
    return f"1 {slots} instruction holds" if holders.total() == 1 else f"{holders.total()} {slots} instructions hold"
