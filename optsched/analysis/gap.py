"""One region's result: its optimum, and how far each strategy is from it."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from optsched.analysis.description import bare_result, describe_region
from optsched.analysis.results import Gap, LiveValue, RegionResult, StrategyResult, gap_between
from optsched.analysis.scores import score_all
from optsched.analysis.starts import with_one_that_fits
from optsched.core.errors import InputError
from optsched.core.pressure import live_at_peak, peak_pressure
from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective, Solution, proof_of_no_fit
from optsched.core.validation import MAX_LIMIT
from optsched.running.cache import CacheEntries, read_entries
from optsched.running.cached_solve import solve_with_entries
from optsched.solver.options import Engine, SolveOptions
from optsched.strategy import Strategy
from optsched.timing.order import time_order


def require_unallocated(region: Region) -> None:
    if region.code is not None:
        raise InputError("assembly has its registers allocated already; give the kernel's MIR or IR for this")


def solve_one(
    region: Region, objective: Objective, options: SolveOptions, entries: CacheEntries, engine: Engine = "search"
) -> RegionResult:
    """One solve, with no strategy run. Only the search's results are cached."""
    if objective == "registers":
        require_unallocated(region)
    if engine == "search":
        solution = solve_with_entries(region, objective, options, entries, with_one_that_fits(region, objective))
    else:
        from optsched.solver.model.engine import solve_by_model  # slow to import

        solution = solve_by_model(region, objective, options, plain=engine == "plain cp-sat")
    return structs.replace(describe_region(region, entries.problem), solutions={objective: solution})


def score_orders(
    region: Region, strategies: Mapping[str, Strategy], options: SolveOptions, entries: CacheEntries
) -> RegionResult:
    """The strategies' orders and the recorded ones, with no solve and so with no gap."""
    scores, result = score_all(region, strategies, entries), describe_region(region, entries.problem)
    finals = {name: each.final for name, each in result.compiled.items()}
    scored = {name: structs.replace(each, final=finals.get(name)) for name, each in scores.scored.items()}
    return structs.replace(result, strategies=scored, unscored=scores.unscored)


def measure_gaps(
    region: Region,
    strategies: Mapping[str, Strategy],
    options: SolveOptions,
    entries: CacheEntries | None = None,
    scored: RegionResult | None = None,
) -> RegionResult:
    """Run the strategies, unless `score_orders` has `scored` them, then solve both objectives from their orders."""
    entries = entries or read_entries(None, region)
    if region.code is not None:
        return _assembly_gap(region, options, entries)
    scored = scored or score_orders(region, strategies, options, entries)
    starts = [each.order for each in scored.strategies.values() if not entries.is_settled or _beats_best(each, entries)]
    # When no order in hand fits the limits, the one with the fewest registers is the likeliest to.
    fits = any(each.within_limits for each in scored.strategies.values())
    objectives: tuple[Objective, ...] = ("cycles", "registers") if fits else ("registers", "cycles")
    found: dict[Objective, Solution] = {}
    for objective in objectives:
        found[objective] = solution = solve_with_entries(region, objective, options, entries, starts)
        starts += [solution.order] if solution.order is not None and not entries.is_settled else []
        if solution.interrupted:
            options = replace(options, time_limit=0)

    fewest = found["registers"]
    fastest = found["cycles"]
    if fastest.status == "unknown" and (proof := proof_of_no_fit(fewest, region.limits.get("vector", MAX_LIMIT))):
        fastest = structs.replace(proof, seconds=fastest.seconds, interrupted=fastest.interrupted)
    return structs.replace(
        scored,
        strategies={name: _with_gaps(each, fastest, fewest) for name, each in scored.strategies.items()},
        solutions={"cycles": fastest, "registers": fewest},
        live_at_peak=_over_the_limit(region, fewest) if fastest.no_order_fits else (),
    )


def _beats_best(score: StrategyResult, entries: CacheEntries) -> bool:
    """Where nothing is solved, no other order is worth timing again."""
    cycles, registers = (entries.best_known[each].solution.value for each in ("cycles", "registers"))
    is_faster = score.within_limits and (cycles is None or score.cycles < cycles)
    return is_faster or registers is None or score.registers["vector"] < registers


def _assembly_gap(region: Region, options: SolveOptions, entries: CacheEntries) -> RegionResult:
    """Strategies work before register allocation, so only the order as written is scored, and only for cycles."""
    from optsched.analysis.assembly_gap import solve_assembly  # only assembly needs it

    written = time_order(region, range(region.size))
    best, timing, final = solve_assembly(region, written, options, entries)
    gap: dict[Objective, Gap | None] = {"cycles": gap_between(written.cycles, best)}
    source = StrategyResult(written.order, written.cycles, peak_pressure(region, written.order), True, gap)
    return structs.replace(
        bare_result(region, entries.problem),
        solutions={"cycles": best},
        strategies={"source": source},
        assembly=timing,
        final=final,
    )


def search_compiled(region: Region, options: SolveOptions, entries: CacheEntries) -> RegionResult:
    """Of assembly, only its `final`, with what a rewrite wins."""
    from optsched.analysis.assembly_gap import search_assembly  # only assembly needs it

    final = search_assembly(region, time_order(region, range(region.size)), options, entries)
    return structs.replace(bare_result(region, entries.problem), final=final)


def values_at_peak(region: Region, fewest: Solution, limit: Limit = "vector") -> tuple[LiveValue, ...]:
    """The values live at the peak of this solution's order, widest first, with the parts of a tuple added up."""
    widths: dict[str, int] = {}
    for index in live_at_peak(region, fewest.order, limit) if fewest.order is not None else ():
        value = region.values[index]
        widths[value.name] = widths.get(value.name, 0) + value.width
    uses: dict[str, list[LiveValue]] = {name: [] for name in widths}
    for each in region.instructions:
        for index in (*each.defs, *each.uses):
            if (name := region.values[index].name) in widths:
                uses[name].append(LiveValue(name, widths[name], each.op, index in each.defs, each.source, each.line))
    # A source line says the most, and then what makes the value.
    values = (
        max(
            uses[name],
            key=lambda use: (bool(use.source), use.op != "COPY", use.written),
            default=LiveValue(name, width),
        )
        for name, width in widths.items()
    )
    return tuple(sorted(values, key=lambda each: -each.width))


def _over_the_limit(region: Region, fewest: Solution) -> tuple[LiveValue, ...]:
    over = [limit for limit, most in region.limits.items() if fewest.registers and fewest.registers[limit] > most]
    return values_at_peak(region, fewest, "vector" if "vector" in over else over[0]) if over else ()


def _with_gaps(score: StrategyResult, fastest: Solution, fewest: Solution) -> StrategyResult:
    registers = score.registers["vector"]
    if not score.within_limits:
        # Only an order over the scalar limit can have fewer vector registers than the optimum.
        registers = max(registers, fewest.value or 0)
    elif fastest.value is None or fewest.value is None or score.cycles < fastest.value or registers < fewest.value:
        raise RuntimeError("the solver's result is worse than an order that it was given")
    gap: dict[Objective, Gap | None] = {
        "cycles": gap_between(score.cycles, fastest) if score.within_limits else None,
        "registers": gap_between(registers, fewest),
    }
    return structs.replace(score, gap=gap)
