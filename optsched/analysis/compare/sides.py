"""One side of a comparison: what a run's results say of each region and strategy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from optsched.analysis.loops import loop_name
from optsched.analysis.resampling import function_of
from optsched.analysis.results import Gap, RegionResult, Results, StrategyResult
from optsched.core.compiled import Compiled
from optsched.core.final import Final
from optsched.core.pressure import vector_count
from optsched.core.region import Limit
from optsched.core.schedule import Objective
from optsched.machine import Registers, is_supported, load_machine

BEST = "best found"  # what is compared when two runs scored no strategy
STOCK = "as compiled"  # the code that the kernel's own compilation gives
_OVER_LIMITS, INFEASIBLE = "over the limits", "infeasible"


class Score(Struct, frozen=True):
    cycles: float | None  # of the order; for assembly, of the code as written
    registers: int | None
    gap: Gap | None
    fault: str = ""  # why it does not count: it is over the limits, or there is no order
    waves: int | None = None  # that the order's registers allow, up to those that the region's limit stands for
    compiled: Compiled | None = None  # for a real compiler, and for assembly
    error: str = ""  # what a compiler said when it failed
    as_written: bool = False  # it is assembly


class Entry(NamedTuple):
    problem: tuple[object, ...]
    score: Score
    loop: str
    function: str
    target: str


Side = dict[tuple[str, str], Entry]  # by region and strategy


def by_strategy(results: Results, objective: Objective) -> Side:
    side: Side = {}
    for name, region in named_regions(results).items():
        for row in dict.fromkeys([*region.strategies, *region.unscored, *region.compiled, *region.uncompiled]):
            side[name, row] = _entry(name, region, _as_written(region) or _row_score(region, row, objective))
    return side


def _row_score(region: RegionResult, row: str, objective: Objective) -> Score:
    final, error = region.compiled.get(row), region.uncompiled.get(row, "")
    if (scored := region.strategies.get(row)) is None:
        why = region.unscored.get(row) or error or "its scheduler moved instructions out of the region"
        return Score(None, None, None, why, None, final, error)
    fault = _OVER_LIMITS if objective == "cycles" and not scored.within_limits else ""
    registers, gap = scored.registers.get("vector"), scored.gap.get(objective)
    return Score(scored.cycles, registers, gap, fault, _waves(region, scored), final, error)


def _as_written(region: RegionResult) -> Score | None:
    """Assembly counts as it stands, with the waits and nops that its region leaves out."""
    if (written := region.assembly) is None:
        return None
    usage = written.usage
    count = load_machine(region.target).registers.vector_count if is_supported(region.target) else vector_count
    registers = count(usage.vgprs, usage.agprs)
    source = region.strategies.get("source")
    code = Compiled(usage.occupancy, registers, usage.scratch, written.spills, written.cycles, region.final)
    gap = source.gap.get("cycles") if source else None
    return Score(written.cycles, registers, gap, "", usage.occupancy, code, as_written=True)


def _waves(region: RegionResult, scored: StrategyResult | None = None) -> int | None:
    """0 for more registers than one wave can have."""
    if not is_supported(region.target):
        return None
    registers, limit = load_machine(region.target).registers, region.limits.get("vector")
    allowed = [] if limit is None else [registers.waves(limit)]
    if scored is not None and (limit is None or not scored.within_limits):
        allowed.append(_waves_of(registers, scored.registers))
    return min([*allowed, region.room.most_waves] if allowed and region.room else allowed, default=None)


def _waves_of(registers: Registers, peak: Mapping[Limit, int]) -> int:
    vgprs, agprs = peak.get("vgpr", peak["vector"]), peak.get("agpr", 0)
    return registers.waves(vgprs, agprs) if registers.vector_count(vgprs, agprs) <= registers.vector_limit(1) else 0


def by_solution(results: Results, objective: Objective) -> Side:
    side: Side = {}
    for name, region in named_regions(results).items():
        if best := region.solutions.get(objective):
            registers = best.value if objective == "registers" else (best.registers or {}).get("vector")
            cycles = best.value if objective == "cycles" else best.cycles
            fault = "" if best.value is not None else INFEASIBLE if best.no_order_fits else best.status
            score = _as_written(region) or Score(cycles, registers, None, fault, _waves(region))
            side[name, BEST] = _entry(name, region, score)
    return side


def by_stock_code(results: Results) -> Side:
    compiled = {name: each for name, each in named_regions(results).items() if each.final}
    return {
        (name, ""): _entry(name, each, written) if (written := _as_written(each)) else _stock_entry(name, each)
        for name, each in compiled.items()
    }


def with_stock_code(runs: tuple[Results, Results], sides: Sequence[Side]) -> list[Side]:
    """The two sides, with a row for each stock loop that may have changed between the runs.

    Where the kernel itself was edited, the orders that no compiler finished are dropped: they say nothing of the edit.
    """
    before, after = map(named_regions, runs)
    pairs = {name: (each, after[name]) for name, each in before.items() if name in after}
    pairs = {name: pair for name, pair in pairs.items() if all(each.final and not each.assembly for each in pair)}
    recompiled = {name for name, (a, b) in pairs.items() if _figures(a.final) != _figures(b.final)}
    edited = {
        name
        for name, (a, b) in pairs.items()
        if a.problem != b.problem and a.machine == b.machine and (a.limits == b.limits or name in recompiled)
    }

    def is_only_an_order(key: tuple[str, str]) -> bool:
        return all(key in side and (score := side[key].score).cycles and not score.compiled for side in sides)

    return [
        {(name, STOCK): _stock_entry(name, regions[name]) for name in pairs if name in recompiled or name in edited}
        | {key: entry for key, entry in side.items() if not (key[0] in edited and is_only_an_order(key))}
        for regions, side in zip((before, after), sides, strict=True)
    ]


def _figures(final: Final | None) -> object:
    return final and (final.cycles, final.cu_waves, final.registers, final.spill_bytes, final.copies)


def _stock_entry(name: str, region: RegionResult) -> Entry:
    assert region.final
    code = Compiled.of(region.final)
    return _entry(name, region, Score(None, None, None, region.final.cannot_launch, code.waves, code))


def named_regions(results: Results) -> dict[str, RegionResult]:
    """The regions by name. Where a name repeats, they are told apart by their order."""
    named: dict[str, RegionResult] = {}
    seen: dict[str, int] = {}
    for region in results.regions:
        seen[region.name] = seen.get(region.name, 0) + 1
        named[region.name if seen[region.name] == 1 else f"{region.name} ({seen[region.name]})"] = region
    return named


def _entry(name: str, region: RegionResult, score: Score) -> Entry:
    problem = region.problem, region.instructions, region.mode, region.limits
    loop = loop_name(region) if name == region.name else name
    return Entry(problem, score, loop, function_of(region.origin, region.name), region.target)
