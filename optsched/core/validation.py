"""Checks that a region is a consistent problem, wherever it came from."""

from collections.abc import Iterable
from typing import NoReturn

from optsched.core.errors import InputError
from optsched.core.llvm_view import LlvmView
from optsched.core.region import (
    MAX_CYCLES,
    MAX_DEPTH,
    MAX_INSTRUCTIONS,
    MAX_QUEUES,
    MAX_SHARERS,
    MAX_TIMINGS,
    MAX_WINDOW_STAGES,
    CarriedEdge,
    Edge,
    Region,
    Timing,
)

MAX_WIDTH = 4096
MAX_LIMIT = 2**31 - 1
MAX_DISTANCE = 64
_WRITERS_AT_ONCE = 2048

Place = tuple[str | int, ...]  # keys and indices from the top of the region file


class RegionError(InputError):
    """A broken rule. `place` lets a reader find its line."""

    place: Place = ()


def require_region(given: object) -> None:
    """For what a caller of the API passes as one."""
    if not isinstance(given, Region):
        advice = (
            "`load` gives a list, so take one from it" if isinstance(given, list) else "`load` and `build` make them"
        )
        raise InputError(f"expected a Region, not {type(given).__name__}; {advice}")


def validate(region: Region) -> Region:
    """The region itself, if it keeps every rule of docs/formats.md. Recorded orders are checked when scored."""
    if region.size > MAX_INSTRUCTIONS:
        _refuse(("instructions",), f"{region.size} instructions are over the limit of {MAX_INSTRUCTIONS}")
    for limit, most in region.limits.items():
        _check_range(("limits", limit), "the limit", most, 0, MAX_LIMIT)
    for index, value in enumerate(region.values):
        _check_range(("values", index), "the width", value.width, 1, MAX_WIDTH)
    _check_queues(region)
    _check_timings(region)
    _check_rematerialised(region)
    writers = _check_operands(region)
    _check_edges(region, ("edges",), region.edges)
    _check_readers(region, writers)
    if region.loop is not None:
        _check_range(("loop", "branch"), "the branch's cycles", region.loop.branch, 0, MAX_CYCLES)
        _check_edges(region, ("loop", "carried"), region.loop.carried)
        for index, edge in enumerate(region.loop.carried):
            _check_range(("loop", "carried", index), "the distance", edge.distance, 1, MAX_DISTANCE)
    if region.llvm is not None:
        _check_view(region.llvm, region.size)
    return region


def _refuse(place: Place, cause: str) -> NoReturn:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    error = RegionError(f"{path[1:]}: {cause}")
    error.place = place
    raise error


def _check_range(place: Place, what: str, number: int, least: int, most: int) -> None:
    if not least <= number <= most:
        _refuse(place, f"{what} must be from {least} to {most}, not {number}")


def _check_queues(region: Region) -> None:
    _check_range(("queues",), "the number of queues", len(region.queues), 0, MAX_QUEUES)
    for unit, queue in region.queues.items():
        _check_range(("queues", unit), "the depth", queue.depth, 1, MAX_DEPTH)
        _check_range(("queues", unit), "the number of sharers", queue.sharers, 1, MAX_SHARERS)


def _check_timings(region: Region) -> None:
    for opcode, timing in region.opcodes.items():
        _check_timing(region, ("opcodes", opcode), timing)
    for index, instruction in enumerate(region.instructions):
        if instruction.timing is not None:
            _check_timing(region, ("instructions", index, "timing"), instruction.timing)
        elif instruction.op not in region.opcodes:
            _refuse(("instructions", index), f"the opcode {instruction.op} has no entry in `opcodes`, and no `timing`")
    kinds = {timing.usage for timing in {id(timing): timing for timing in region.timings}.values()}
    if len(kinds) > MAX_TIMINGS:
        _refuse(("opcodes",), f"{len(kinds)} distinct timings are over the limit of {MAX_TIMINGS}")


def _check_timing(region: Region, place: Place, timing: Timing) -> None:
    _check_range((*place, "issue"), "the cycles", timing.issue, 0, MAX_CYCLES)
    _check_range((*place, "latency"), "the cycles", timing.latency, 0, MAX_CYCLES)
    for unit, cycles in timing.units.items():
        _check_range((*place, "units", unit), "the cycles", cycles, 0, MAX_CYCLES)
        if unit in region.queues:
            _refuse((*place, "units", unit), f"{unit} has a queue, so its hold belongs in `queued`")
    for unit, cycles in timing.queued.items():
        _check_range((*place, "queued", unit), "the cycles", cycles, 1, MAX_CYCLES)
        _check_range((*place, "latency"), "a queued instruction's latency", timing.latency, 1, MAX_CYCLES)
        if unit not in region.queues:
            _refuse((*place, "queued", unit), f"{unit} has no entry in `queues`")
    for slot, stages in timing.window.items():
        if slot == "none":
            _refuse((*place, "window", slot), "no window may name the class `none`")
        if stages.strip("01"):
            _refuse((*place, "window", slot), "a window holds only the characters 0 and 1")
        _check_range((*place, "window", slot), "the number of stages", len(stages), 0, MAX_WINDOW_STAGES)
    if timing.issue == 0 and (timing.slot != "none" or timing.holds or timing.window):
        _refuse(place, "a marker (`issue` 0) must have the slot `none`, no units and no window")


def _check_operands(region: Region) -> dict[int, int]:
    """The instruction that writes each value."""
    writers: dict[int, int] = {}
    count = len(region.values)
    for index, (instruction, timing) in enumerate(zip(region.instructions, region.timings, strict=True)):
        place = ("instructions", index)
        for value in instruction.defs + instruction.uses:
            if not 0 <= value < count:
                _refuse(place, f"there is no value {value}: `values` has {count}, numbered from 0")
            if timing.issue == 0:
                _refuse(place, "a marker (`issue` 0) can have no `defs` or `uses`")
        if len(set(instruction.uses)) < len(instruction.uses):
            _refuse(place, "a value is listed twice in `uses`")
        for value in instruction.defs:
            if value in writers:
                first = region.describe(writers[value])
                _refuse(place, f"value {value} ({region.values[value].name}) is written twice, first by {first}")
            writers[value] = index
    return writers


def _check_rematerialised(region: Region) -> None:
    count, taken = len(region.values) + len(region.rematerialised), set()
    for index, each in enumerate(region.rematerialised):
        place = ("rematerialised", index)
        _check_range(place, "the width", each.value.width, 1, MAX_WIDTH)
        _check_range(place, "the place", each.place, 0, count - 1)
        if each.place in taken:
            _refuse(place, f"two values have the place {each.place}")
        taken.add(each.place)
        for instruction in each.readers if each.writer is None else (each.writer, *each.readers):
            _check_range(place, "an instruction's index", instruction, 0, region.size - 1)


def _check_edges(region: Region, place: Place, edges: Iterable[Edge | CarriedEdge]) -> None:
    size, timings = region.size, region.timings
    for index, edge in enumerate(edges):
        before, after, _, latency = edge[:4]
        if not (0 <= before < size and 0 <= after < size):
            missing = after if 0 <= before < size else before
            _refuse((*place, index), f"there is no instruction {missing}: `instructions` has {size}, numbered from 0")
        if before >= after and len(edge) == len(Edge._fields):
            _refuse((*place, index), _backward(region, before, after))
        if not 0 <= latency <= MAX_CYCLES:
            _check_range((*place, index), "the latency", latency, 0, MAX_CYCLES)
        if latency and not timings[before].issue:
            _refuse((*place, index), f"{region.describe(before)} is a marker, so its edges must have latency 0")


def _check_view(view: LlvmView, size: int) -> None:
    """It goes stale when someone adds or removes instructions by hand."""
    named = [*view.physical_moves, *view.accesses, *view.fused, *view.fused.values(), *view.groups]
    fitting = {
        "cost_of": len(view.cost_of) == size and all(0 <= cost < len(view.costs) for cost in view.cost_of),
        "edges": all(0 <= edge.before < edge.after <= size for edge in view.edges),
        "": all(0 <= index < size for index in (*named, *view.waiting_fences, *view.carried_loads)),
        "group_kinds": len(view.group_kinds) == size or not (view.group_kinds or view.groups or view.iglp is not None),
    }
    for key in (key for key, fits in fitting.items() if not fits):
        place = ("llvm", key) if key else ("llvm",)
        _refuse(place, f"it does not fit the {size} instructions; the region is also valid with no `llvm` key")
    if (budget := view.budget) is not None:
        most = len(budget.vector_steps)
        if len(budget.scalar_steps) != most or len(budget.scalar_targets) != most:
            _refuse(("llvm", "budget"), "its three lists must be equally long")
        _check_range(("llvm", "budget", "occupancy"), "the waves", budget.occupancy, 1, most)
        _check_range(("llvm", "budget", "min_waves"), "the waves", budget.min_waves, 1, most)
        for name, waves in budget.stages._asdict().items() if budget.stages else ():
            _check_range(("llvm", "budget", "stages"), f"the {name} waves", waves, int(name != "unclustered"), most)


def _backward(region: Region, before: int, after: int) -> str:
    import networkx  # slow to import, and needed only to word this error

    graph: networkx.DiGraph[int] = networkx.DiGraph([(edge.before, edge.after) for edge in region.edges])
    edge = f"the edge from {region.describe(before)} to {region.describe(after)}"
    try:
        cycle = [str(each) for each in (before, *networkx.shortest_path(graph, after, before))]
    except networkx.NetworkXNoPath:
        return f"{edge} points backward, but `instructions` must be in a legal order"
    return f"{edge} closes a cycle: {' -> '.join(cycle if len(cycle) <= 12 else [*cycle[:6], '...', *cycle[-5:]])}"


def _check_readers(region: Region, writers: dict[int, int]) -> None:
    """Nearly every reader has an edge straight from its writer. The rest are traced, many writers to a bit set."""
    indirect: dict[int, list[tuple[int, int]]] = {}
    for reader, (instruction, edges) in enumerate(zip(region.instructions, region.edges_into, strict=True)):
        direct = {edge[0] for edge in edges}
        for value in instruction.uses:
            if value in writers and writers[value] not in direct:
                indirect.setdefault(writers[value], []).append((reader, value))
    pending = sorted(indirect)
    for start in range(0, len(pending), _WRITERS_AT_ONCE):
        bits = {writer: 1 << bit for bit, writer in enumerate(pending[start : start + _WRITERS_AT_ONCE])}
        reached: dict[int, int] = {}
        for index in range(pending[start], 1 + max(indirect[writer][-1][0] for writer in bits)):
            reached[index] = bits.get(index, 0)
            for edge in region.edges_into[index]:
                reached[index] |= reached.get(edge.before, 0)
        for writer, bit in bits.items():
            for reader, value in indirect[writer]:
                if reader <= writer or not reached[reader] & bit:
                    _refuse(
                        ("instructions", reader),
                        f"it reads value {value} ({region.values[value].name}), "
                        f"but no path of edges leads to it from the writer, {region.describe(writer)}",
                    )
