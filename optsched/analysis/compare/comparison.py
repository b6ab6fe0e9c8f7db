"""Two sets of scores over one corpus, region by region.

Compiled code decides wherever both sides have it. A gate must not pass what it has not seen, so whatever cannot be
compared is listed in `Comparison.incomplete`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from optsched.analysis.compare.change import Change, Harm, Level, Verdict
from optsched.analysis.compare.pairing import with_loops_paired
from optsched.analysis.compare.sides import (
    INFEASIBLE,
    Entry,
    Score,
    Side,
    by_solution,
    by_stock_code,
    by_strategy,
    named_regions,
    with_stock_code,
)
from optsched.analysis.compare.totals import Totals, totals_by_target
from optsched.analysis.results import Gap, Results
from optsched.core.errors import InputError
from optsched.core.final import Doubt, doubt, slowdown
from optsched.core.schedule import Objective

_WORST_FIRST: Mapping[Verdict, int] = {"broken": 0, "worse": 1, "mended": 2, "better": 3, "same": 4}


class Comparison(Struct, frozen=True, kw_only=True):
    format: str = "optsched-comparison/1"
    a: str
    b: str
    objective: Objective
    changes: tuple[Change, ...]  # the worst regression first, then the greatest gain first, then the rest
    mean_change: float | None  # geometric, with each loop counted once
    only_in_a: tuple[str, ...] = ()
    only_in_b: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()  # why something that should have been compared was not
    accuracy: tuple[str, ...] = ()  # the measured error of each machine
    totals: dict[str, Totals] = {}  # for `all`, and for each target
    # The rest is for two compilers.
    kernels: int = 0  # that were compared
    neither_compiles: tuple[str, ...] = ()  # kernels of the corpus, as are the next
    only_b_compiles: tuple[str, ...] = ()
    other_mir: int = 0  # kernels for which the two sides' schedulers are given different code

    @property
    def by_loop(self) -> list[Change]:
        """`changes`, with one for all the regions of a loop."""
        return _by_loop(self.changes, self.objective)

    def count(self, *verdicts: Verdict) -> int:
        return sum(each.verdict in verdicts for each in self.by_loop)

    def failing(self, percent: float) -> list[Change]:
        """The changes that a gate at `percent` refuses. Orders face it one region at a time."""
        compiled = [each for each in self.by_loop if each.level != "order"]
        orders = [each for each in self.changes if each.level == "order"]
        return _worst_first(each for each in (*compiled, *orders) if each.is_refused(percent))

    def passes(self, percent: float) -> bool:
        """Whether a gate at `percent` lets B through."""
        return not (self.failing(percent) or self.only_in_a or self.incomplete)


def compare_results(
    a: Results, b: Results, names: tuple[str, str] = ("A", "B"), objective: Objective = "cycles"
) -> Comparison:
    """Each strategy in one run against itself in another. Runs of `solve` are compared by their best schedules."""
    a, b = with_loops_paired(a, b)
    sides = [by_strategy(a, objective), by_strategy(b, objective)]
    if not all(sides):
        sides = [by_solution(a, objective), by_solution(b, objective)]
    sides = with_stock_code((a, b), sides)
    unfinished = [f"{name}: {why}" for name, run in zip(names, (a, b), strict=True) for why in _unfinished(run)]
    unfinished += _no_longer_compiled(sides[0], sides[1], names[1])
    compared = _compare(sides[0], sides[1], names, objective, unfinished)
    return structs.replace(compared, accuracy=tuple(dict.fromkeys([*a.accuracy, *b.accuracy])))


def compare_kernels(a: Results, b: Results, names: tuple[str, str], objective: Objective = "cycles") -> Comparison:
    """Two versions of a kernel, by their compiled loops alone."""
    a, b = with_loops_paired(a, b, any_name=True)
    sides = by_stock_code(a), by_stock_code(b)
    for name, side in zip(names, sides, strict=True):
        if not side:
            raise InputError(f"{name} has no compiled code; give assembly, or MIR or IR with an LLVM at hand")
    unfinished = [f"{name}: {why}" for name, run in zip(names, (a, b), strict=True) for why in _unfinished(run)]
    compared = _compare(*sides, names, objective, unfinished)
    return structs.replace(compared, accuracy=tuple(dict.fromkeys([*a.accuracy, *b.accuracy])))


def compare_strategies(results: Results, a: str, b: str, objective: Objective = "cycles") -> Comparison:
    """Two strategies, or two compilers' recorded orders, in one run."""
    scores = {key: entry for key, entry in by_strategy(results, objective).items() if not entry.score.as_written}
    if not scores and any(each.assembly for each in results.regions):
        raise InputError("no strategy orders assembly; give MIR or IR, or compare two versions as `old.s new.s`")
    sides = [{(region, ""): entry for (region, of), entry in scores.items() if of == name} for name in (a, b)]
    for name, side in zip((a, b), sides, strict=True):
        if not side:
            scored = ", ".join(dict.fromkeys(of for _, of in scores)) or "none"
            raise InputError(f"no region has an order from {name!r}; those scored are: {scored}")
    unseen = [name for name in named_regions(results) if all((name, "") not in side for side in sides)]
    unfinished = [*_unfinished(results), *(f"neither side has an order of {name}" for name in unseen)]
    return structs.replace(_compare(sides[0], sides[1], (a, b), objective, unfinished), accuracy=results.accuracy)


def _unfinished(run: Results) -> list[str]:
    return [*(failure.message for failure in run.failures), *["the run was interrupted"] * run.interrupted]


def _no_longer_compiled(a: Side, b: Side, name: str) -> Iterator[str]:
    """An order cannot stand in for the compiled code that the first run was judged by."""
    for (region, row), after in b.items():
        if (region, row) in a and a[region, row].score.compiled and not (after.score.compiled or after.score.error):
            yield f"{name}, {row} on {region}: it has no compiled code"


def _compare(a: Side, b: Side, names: tuple[str, str], objective: Objective, unfinished: list[str]) -> Comparison:
    changes = _worst_first(_change(*key, a[key], b[key], objective) for key in a if key in b)
    if not changes:
        raise InputError(f"{names[0]} and {names[1]} have no region and strategy in common")
    totals = totals_by_target(_by_loop(changes, objective))
    return Comparison(
        a=names[0],
        b=names[1],
        objective=objective,
        changes=tuple(changes),
        mean_change=mean.mean if (mean := totals["all"].change) else None,
        totals=totals,
        only_in_a=_missing(a, b),
        only_in_b=_missing(b, a),
        incomplete=tuple(dict.fromkeys([*unfinished, *_unjudged(a, b, names, objective)])),
    )


def _worst_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda each: (_WORST_FIRST[each.verdict], -abs(each.change or 0)))


def _unjudged(a: Side, b: Side, names: tuple[str, str], objective: Objective) -> Iterator[str]:
    for key in {**a, **b}:
        place = " on ".join(filter(None, reversed(key)))
        scores = [(name, side[key].score) for name, side in zip(names, (a, b), strict=True) if key in side]
        if errors := [f"{name}, {place}: {score.error}" for name, score in scores if score.error]:
            yield from errors
        elif key in b and (score := b[key].score).cycles is None and score.fault not in ("", INFEASIBLE):
            is_compiled = key in a and _measure(a[key].score, score, objective).level != "order"
            yield from [] if is_compiled else [f"{names[1]}, {place}: {score.fault}"]
        elif objective == "cycles" and len(lost := [name for name, score in scores if _lacks_loop(score)]) == 1:
            # The order says nothing of the later pass that has changed the loop beyond recognition.
            is_one_sided = sum(score.compiled is not None for _, score in scores) == 2
            yield from [f"{lost[0]}, {place}: its loop is not found in the compiled code"] * is_one_sided


def _lacks_loop(score: Score) -> bool:
    return score.compiled is not None and score.compiled.cycles is None and score.compiled.final is None


class _Measure(NamedTuple):
    level: Level
    before: float | None
    after: float | None
    within: Doubt | None = None

    @property
    def change(self) -> float | None:
        return None if not self.before or self.after is None else round((self.after - self.before) / self.before, 12)

    @property
    def sign(self) -> int:
        if self.before is None or self.after is None or self.within == "noise":
            return 0
        return (self.after > self.before) - (self.after < self.before)


def _of_orders(a: Score, b: Score, objective: Objective) -> _Measure:
    return _Measure("order", *((a.cycles, b.cycles) if objective == "cycles" else (a.registers, b.registers)))


def _measure(a: Score, b: Score, objective: Objective) -> _Measure:
    """The figures that are nearest to what a user would measure."""
    if a.compiled is None or b.compiled is None:
        return _of_orders(a, b, objective)
    if objective == "registers":
        return _Measure("code", a.compiled.registers, b.compiled.registers)
    one_wave = _Measure("code", a.compiled.cycles, b.compiled.cycles)
    if (before := a.compiled.final) and (after := b.compiled.final) and (slower := slowdown(before, after)) is not None:
        on_cu = _Measure("cu", 1, 1 + slower, doubt(slower, after))
        # Other waves can hide what an author has added to assembly, but a gate is there to show it.
        is_unclear = not on_cu.sign or (slower < 0 and on_cu.within is not None)
        is_hidden = a.as_written and is_unclear and (one_wave.change or 0) > max(slower, 0)
        return one_wave if is_hidden else on_cu
    return _of_orders(a, b, objective) if None in (one_wave.before, one_wave.after) else one_wave


def _change(region: str, strategy: str, a: Entry, b: Entry, objective: Objective) -> Change:
    measure = _measure(a.score, b.score, objective)
    harm, relief = _harm(a.score, b.score, measure.level), _harm(b.score, a.score, measure.level)
    verdict: Verdict = "same"
    if harm:
        verdict = "broken"
    elif relief in ("compiler failed", "no order", "over limit"):
        verdict = "mended"  # A's figure did not count, so B's cannot be worse
    elif measure.sign > 0:
        verdict = "worse"
    elif relief:
        verdict = "mended"
    elif measure.sign < 0:
        verdict = "better"
    # Only a CU's figure has the price of a wave or of a spill in it.
    counts = verdict not in ("broken", "mended") or measure.level == "cu"
    return Change(
        region=region,
        strategy=strategy,
        verdict=verdict,
        change=measure.change if counts else None,
        level=measure.level,
        within=measure.within,
        order_change=_of_orders(a.score, b.score, objective).change,
        a=a.score,
        b=b.score,
        same_problem=a.problem == b.problem,
        harm=(harm or relief) if verdict in ("broken", "mended") else None,
        loop=b.loop,
        function=b.function,
        target=b.target,
    )


def _harm(before: Score, after: Score, level: Level) -> Harm | None:
    """What `after` has lost that `before` had. Compiled code outranks what an order's own count suggests."""
    if after.error or before.error:
        return None if before.error else "compiler failed"
    if after.cycles is None and before.cycles is not None and level == "order":
        return "no order"
    if (old := before.compiled) and (new := after.compiled):
        if new.spill_bytes > old.spill_bytes or new.spills > old.spills:
            return "new spill"
        return "lost wave" if new.cu_waves < old.cu_waves or new.waves < old.waves else None
    if after.registers is None or before.registers is None:
        return None
    if after.fault and not before.fault:
        return "over limit"
    if after.waves is not None and before.waves is not None and after.waves < before.waves:
        return "lost wave"
    # Where no occupancy can be told, or none is left to lose, each register over the limit may be a spill.
    return "over limit" if after.fault and not after.waves and after.registers > before.registers else None


def _by_loop(changes: Iterable[Change], objective: Objective) -> list[Change]:
    loops: dict[object, list[Change]] = {}
    for each in changes:
        key = (each.loop or each.region,) if each.level == "order" else (each.loop, each.verdict, each.change)
        loops.setdefault((*key, each.strategy), []).append(each)
    return _worst_first(_joined(each, objective) if len(each) > 1 else each[0] for each in loops.values())


def _joined(changes: Sequence[Change], objective: Objective) -> Change:
    """The regions of a compiled loop share its verdict already. Orders are judged again, by their sums."""
    first, same = changes[0], all(each.same_problem for each in changes)
    a, b = _added([each.a for each in changes], objective), _added([each.b for each in changes], objective)
    if first.level == "order":
        before, after = (Entry((), score, first.loop, first.function, first.target) for score in (a, b))
        first = _change(first.loop, first.strategy, before, after, objective)
    order_change = _of_orders(a, b, objective).change
    return structs.replace(first, region=first.loop, a=a, b=b, order_change=order_change, same_problem=same)


def _added(scores: Sequence[Score], objective: Objective) -> Score:
    """Cycles add up. Registers and waves are those of the fullest region, and a fault in one region is the loop's."""
    first = max(scores, key=lambda each: (bool(each.error), each.cycles is None, bool(each.fault)))
    if any(each.cycles is None for each in scores):
        return structs.replace(first, cycles=None, registers=None, gap=None)
    return structs.replace(
        first,
        cycles=sum(each.cycles or 0 for each in scores),
        registers=max(each.registers or 0 for each in scores),
        waves=min((each.waves for each in scores if each.waves is not None), default=None),
        gap=_added_gap(scores) if objective == "cycles" else None,
    )


def _added_gap(scores: Sequence[Score]) -> Gap | None:
    """In the cycles of the regions together."""
    parts = [(each.cycles, *each.gap) for each in scores if each.cycles and each.gap and each.gap[1] is not None]
    if len(parts) < len(scores):
        return None
    cycles = sum(own for own, _, _ in parts)
    best, bound = sum(own / (1 + low) for own, low, _ in parts), sum(own / (1 + (high or 0)) for own, _, high in parts)
    return cycles / best - 1, cycles / bound - 1


def _missing(side: Side, other: Side) -> tuple[str, ...]:
    """What only `side` has, by whole regions and whole strategies where it can be."""
    regions, strategies = ({key[part] for key in other} for part in (0, 1))
    named = (
        region if region not in regions else f"strategy {of}" if of not in strategies else f"{of} on {region}"
        for region, of in side
        if (region, of) not in other
    )
    return tuple(dict.fromkeys(named))
