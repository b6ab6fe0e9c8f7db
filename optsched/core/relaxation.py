"""A region with the freedom that the compiler has beyond its order, and what may be claimed once both are solved.

Whatever code the compiler makes of a region, the relaxed region has a schedule that is as fast and holds no more
registers. So its bounds, and its proofs that nothing fits, hold for that code too. docs/freedom.md has the argument.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeVar, get_args

from msgspec import structs

from optsched.core.pressure import binding_limits, peak_pressure, within_limits
from optsched.core.region import MAX_WINDOW_STAGES, CarriedEdge, Edge, Freedom, Region, Timing
from optsched.core.rematerialisation import without_values
from optsched.core.schedule import Objective, Solution, with_bound_of

AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)

_MARKER = Timing("none", 0, 0)
_VANISHING: tuple[Freedom, ...] = ("rematerialisation", "removal", "hoisting")
_SPLIT_SLOT = "packed or split"  # reports may show it, as part of the busiest resource


class Relaxation(NamedTuple):
    """`region` has the same instructions and the same legal orders as `given`."""

    given: Region
    region: Region
    for_time: frozenset[Freedom]  # those that changed the timing
    for_registers: frozenset[Freedom]  # and those that loosened a limit

    @property
    def ticks_per_cycle(self) -> int:
        return 2 if "dual-issue" in self.for_time else 1

    def in_cycles(self, ticks: int) -> int:
        return -(-ticks // self.ticks_per_cycle)

    def bound_from(self, relaxed: Solution) -> Solution:
        """What a solution of the relaxed region proves, with no schedule: its schedule may not be one of `given`."""
        used = self.for_time | self.for_registers
        if relaxed.lower_bound is None:
            return structs.replace(relaxed, allows_for=_listed(self.for_registers))
        if relaxed.status == "optimal" and relaxed.order is not None and self.for_time:
            fits = within_limits(peak_pressure(self.given, relaxed.order), self.given.limits)
            used = self.for_time if fits else used
        reason = relaxed.reason if self.ticks_per_cycle == 1 else "no order is faster with each pair issued at once"
        bound = self.in_cycles(relaxed.lower_bound)
        return Solution("unknown", None, bound, relaxed.seconds, reason=reason, allows_for=_listed(used))


def relax(region: Region, objective: Objective = "cycles") -> Relaxation | None:
    """None if the compiler has no freedom here that could improve on the best order."""
    cheap = {index for index, value in enumerate(region.values) if value.recomputable}
    if objective == "registers":
        found = Relaxation(region, without_values(region, cheap), frozenset(), frozenset(["rematerialisation"]))
        return found if cheap else None
    relaxed, for_registers = region, set[Freedom]()
    binding = binding_limits(region).keys() - {"sgpr"}
    if binding and cheap:
        relaxed = without_values(relaxed, cheap)
        for_registers.add("rematerialisation")
    if region.split_files and binding - {"vector"}:
        shared = {limit: most for limit, most in region.limits.items() if limit in ("vector", "sgpr")}
        relaxed = relaxed.replace(limits=shared)
        for_registers.add("file-move")
    relaxed, for_time = _with_rewrites(relaxed)
    return Relaxation(region, relaxed, for_time, frozenset(for_registers)) if for_time or for_registers else None


def claim(given: Solution, bound: Solution) -> Solution:
    """The solution of the region as given, claiming no more than `bound` proves of the relaxed one."""
    if bound.lower_bound is None:
        return bound
    if given.lower_bound is not None and given.lower_bound < bound.lower_bound:
        return with_bound_of(given, structs.replace(bound, allows_for=()))
    if given.lower_bound == bound.lower_bound:
        return given
    return with_bound_of(given, structs.replace(bound, by_reordering=given.status, reordering_bound=given.lower_bound))


def _listed(freedoms: Collection[Freedom]) -> tuple[Freedom, ...]:
    return tuple(each for each in get_args(Freedom) if each in freedoms)


def _with_rewrites(region: Region) -> tuple[Region, frozenset[Freedom]]:
    """The region with each instruction in the cheapest form that the compiler can give it."""
    marked: dict[Freedom | None, set[int]] = {}
    for index, (instruction, timing) in enumerate(zip(region.instructions, region.timings, strict=True)):
        # Only a machine with a class for packed instructions charges more for one than for its halves.
        if timing.issue and (instruction.freedom != "packed-split" or timing.slot == "packed"):
            marked.setdefault(instruction.freedom, set()).add(index)
    if len(marked.get("dual-issue", ())) < 2:
        marked.pop("dual-issue", None)
    if gone := {index for freedom in _VANISHING for index in marked.get(freedom, ())}:
        region = _vanished(region, gone)
    if waits := marked.get("merged-wait"):
        region = _merged(region, waits)
    if packed := marked.get("packed-split"):
        region = _split(region, packed)
    if pairing := marked.get("dual-issue"):
        region = _in_half_cycles(region, pairing)
    return region, frozenset(freedom for freedom in marked if freedom)


def _retimed(
    region: Region, timing: Callable[[int, Timing], Timing], latency: Callable[[int, int, int], int]
) -> Region:
    """`latency` is given an edge's two ends and its own."""

    def changed(edge: AnyEdge) -> AnyEdge:
        return edge._replace(latency=latency(edge.before, edge.after, edge.latency))

    instructions = tuple(
        structs.replace(instruction, timing=timing(index, region.timings[index]))
        for index, instruction in enumerate(region.instructions)
    )
    loop = region.loop and structs.replace(region.loop, carried=tuple(map(changed, region.loop.carried)))
    return region.replace(instructions=instructions, edges=tuple(map(changed, region.edges)), loop=loop)


def _merged(region: Region, waits: set[int]) -> Region:
    """Each still waits for what it covers, but takes no time of its own."""
    return _retimed(
        _without_operands(region, waits),
        lambda index, timing: _MARKER if index in waits else timing,
        lambda before, _, latency: 0 if before in waits else latency,
    )


def _split(region: Region, packed: set[int]) -> Region:
    """Each stands for the whole instruction or for its second half, whichever could issue sooner."""

    def timing_of(index: int, timing: Timing) -> Timing:
        whole, first_half = (_first_open(timing, slot) for slot in ("packed", "valu"))
        if (closed := min(whole, first_half + 1)) > timing.issue:
            timing = structs.replace(timing, window=timing.window | {_SPLIT_SLOT: "0" * closed})
        return structs.replace(timing, slot=_SPLIT_SLOT) if index in packed else timing

    def latency_of(before: int, after: int, latency: int) -> int:
        if before not in packed:
            return latency
        timing = region.timings[before]
        if region.timings[after].slot != "matrix":
            return min(latency, timing.issue)
        # An MFMA needs the same wait states after a half as after the whole, but the first half is a cycle ahead.
        reads_both = set(region.instructions[before].defs) <= set(region.instructions[after].uses)
        return min(latency, max(timing.issue, latency - timing.latency + reads_both))

    return _retimed(region, timing_of, latency_of)


def _first_open(timing: Timing, slot: str) -> int:
    """The cycles after an instruction's issue before one of this slot can follow."""
    stages = timing.window.get(slot, "")
    return max(timing.issue, len(stages) - len(stages.lstrip("0")))


def _in_half_cycles(region: Region, pairing: set[int]) -> Region:
    """Each of a pair gets half of their cycle. The second starts half a cycle late, which its results make up for."""

    def doubled(index: int, timing: Timing) -> Timing:
        if index in pairing:
            return Timing(timing.slot, 2 * timing.issue - 1, 2 * timing.latency)
        units, queued = ({unit: 2 * hold for unit, hold in each.items()} for each in (timing.units, timing.queued))
        window = {slot: "".join(2 * at for at in stages)[:MAX_WINDOW_STAGES] for slot, stages in timing.window.items()}
        return Timing(timing.slot, 2 * timing.issue, 2 * timing.latency, units, window, queued)

    halved = _retimed(region, doubled, lambda before, _, latency: max(0, 2 * latency - (before in pairing)))
    return halved.replace(loop=halved.loop and structs.replace(halved.loop, branch=2 * halved.loop.branch))


def _vanished(region: Region, gone: set[int]) -> Region:
    """Each becomes a marker that waits for nothing. Those that read a copy wait for its source instead."""
    marked = _retimed(
        _without_operands(region, gone),
        lambda index, timing: _MARKER if index in gone else timing,
        lambda before, after, latency: 0 if before in gone or after in gone else latency,
    )
    edges = (*marked.edges, *_bypasses(region, region.edges, gone))
    if region.loop is None or marked.loop is None:
        return marked.replace(edges=edges)
    carried = (*marked.loop.carried, *_bypasses(region, region.loop.carried, gone))
    return marked.replace(edges=edges, loop=structs.replace(marked.loop, carried=carried))


def _bypasses(region: Region, edges: tuple[AnyEdge, ...], gone: set[int]) -> Iterator[AnyEdge]:
    """From the one writer of what a copy reads, to each reader of the copy."""
    for edge in edges:
        if edge.kind == "data" and edge.before in gone and edge.after not in gone:
            sources = [each for each in region.edges_into[edge.before] if each.kind == "data"]
            if len(sources) == 1 and (writer := sources[0].before) not in gone:
                yield edge._replace(before=writer, latency=min(sources[0].latency, region.timings[writer].latency))


def _without_operands(region: Region, gone: set[int]) -> Region:
    """The region with no operands on these instructions, whose results hold no registers of their own.

    Where one only passes a whole value on, as a copy does, its readers read that value instead.
    """
    values, same = list(region.values), dict[int, int]()
    unheld: set[int] = set()
    instructions = []
    for index, instruction in enumerate(region.instructions):
        uses = tuple(dict.fromkeys(same.get(value, value) for value in instruction.uses))
        if index not in gone:
            instructions.append(structs.replace(instruction, uses=uses))
            continue
        unheld.update(instruction.defs)
        if len(instruction.defs) == len(uses) == 1:
            result, source = values[instruction.defs[0]], values[uses[0]]
            passes_on = instruction.op == "COPY" or (instruction.op == "INLINEASM" and result.name == source.name)
            if passes_on and (result.file, result.width) == (source.file, source.width):
                same[instruction.defs[0]] = uses[0]
                values[uses[0]] = structs.replace(source, live_out=source.live_out or result.live_out)
        instructions.append(structs.replace(instruction, defs=(), uses=()))
    # Nothing would free a live-in value that has lost its last reader.
    touched = {value for each in instructions for value in (*each.defs, *each.uses)}
    read = {value for index in gone for value in region.instructions[index].uses}
    unheld |= {value for value in read - touched if not values[value].live_out}
    return without_values(region.replace(values=tuple(values), instructions=tuple(instructions)), unheld)
