"""Two sets of scores over one corpus, region by region."""

from collections.abc import Mapping
from statistics import geometric_mean
from typing import Literal, NamedTuple

from msgspec import Struct

from optsched.analysis.results import Gap, RegionResult, Results
from optsched.core.errors import InputError
from optsched.core.schedule import Objective

Verdict = Literal["broken", "worse", "better", "mended", "same"]
BEST = "best found"  # what is compared when two runs scored no strategy


class Score(Struct, frozen=True):
    cycles: int | None
    registers: int | None
    gap: Gap | None
    fault: str = ""  # why it does not count: it is over the limits, or there is no order


class Change(Struct, frozen=True):
    region: str
    strategy: str  # empty where the two sides are two strategies
    verdict: Verdict
    change: float | None  # of the objective from A to B, as a fraction of A's
    a: Score
    b: Score
    same_problem: bool  # otherwise the instructions, the machine or the limits differ too


class Comparison(Struct, frozen=True, kw_only=True):
    format: str = "optsched-comparison/1"
    a: str
    b: str
    objective: Objective
    changes: tuple[Change, ...]  # the worst regression first, then the greatest gain first, then the rest
    mean_change: float | None  # geometric
    only_in_a: tuple[str, ...] = ()
    only_in_b: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()  # why B may lack regions that it should have

    def count(self, *verdicts: Verdict) -> int:
        return sum(each.verdict in verdicts for each in self.changes)

    def failing(self, percent: float) -> list[Change]:
        """The changes that a gate at `percent` refuses."""
        return [
            each
            for each in self.changes
            if each.verdict == "broken"
            or (each.verdict == "worse" and (each.change is None or round(100 * each.change, 9) > percent))
        ]


class _Entry(NamedTuple):
    problem: tuple[object, ...]
    score: Score


_Side = dict[tuple[str, str], _Entry]  # by region and strategy


def compare_results(
    a: Results, b: Results, names: tuple[str, str] = ("A", "B"), objective: Objective = "cycles"
) -> Comparison:
    """Each strategy in one run against itself in another. Runs of `solve` are compared by their best schedules."""
    sides = [_by_strategy(a, objective), _by_strategy(b, objective)]
    if not all(sides):
        sides = [_by_solution(a, objective), _by_solution(b, objective)]
    return _compare(sides[0], sides[1], names, objective, b)


def compare_strategies(results: Results, a: str, b: str, objective: Objective = "cycles") -> Comparison:
    """Two strategies, or two compilers' recorded orders, in one run."""
    scores = _by_strategy(results, objective)
    sides = [{(region, ""): entry for (region, of), entry in scores.items() if of == name} for name in (a, b)]
    for name, side in zip((a, b), sides, strict=True):
        if not side:
            scored = ", ".join(dict.fromkeys(of for _, of in scores)) or "none"
            raise InputError(f"no region has an order from {name!r}; those scored are: {scored}")
    return _compare(sides[0], sides[1], (a, b), objective, results)


def _compare(a: _Side, b: _Side, names: tuple[str, str], objective: Objective, run_of_b: Results) -> Comparison:
    changes = [_change(*key, a[key], b[key], objective) for key in a if key in b]
    if not changes:
        raise InputError(f"{names[0]} and {names[1]} have no region and strategy in common")
    rank: Mapping[Verdict, int] = {"broken": 0, "worse": 1, "mended": 2, "better": 3, "same": 4}
    changes.sort(key=lambda each: (rank[each.verdict], -abs(each.change or 0)))
    ratios = [1 + each.change for each in changes if each.change is not None and each.change > -1]
    incomplete = [failure.message for failure in run_of_b.failures]
    return Comparison(
        a=names[0],
        b=names[1],
        objective=objective,
        changes=tuple(changes),
        mean_change=geometric_mean(ratios) - 1 if ratios else None,
        only_in_a=_missing(a, b),
        only_in_b=_missing(b, a),
        incomplete=(*incomplete, *["the run was interrupted"] * run_of_b.interrupted),
    )


def _change(region: str, strategy: str, a: _Entry, b: _Entry, objective: Objective) -> Change:
    before, after = (each.score.cycles if objective == "cycles" else each.score.registers for each in (a, b))
    verdict: Verdict = "same"
    change = None
    if before is None or after is None or bool(a.score.fault) != bool(b.score.fault):
        # No order at all is worse than an order over the limits.
        harm_a, harm_b = bool(a.score.fault) + (before is None), bool(b.score.fault) + (after is None)
        verdict = "broken" if harm_b > harm_a else "mended" if harm_b < harm_a else "same"
    else:
        verdict = "worse" if after > before else "better" if after < before else "same"
        change = (after - before) / before if before else None
    return Change(region, strategy, verdict, change, a.score, b.score, a.problem == b.problem)


def _missing(side: _Side, other: _Side) -> tuple[str, ...]:
    """What only `side` has, by whole regions and whole strategies where it can be."""
    regions, strategies = ({key[part] for key in other} for part in (0, 1))
    named = (
        region if region not in regions else f"strategy {of}" if of not in strategies else f"{of} on {region}"
        for region, of in side
        if (region, of) not in other
    )
    return tuple(dict.fromkeys(named))


def _by_strategy(results: Results, objective: Objective) -> _Side:
    side: _Side = {}
    for name, region in named_regions(results).items():
        for strategy, each in region.strategies.items():
            fault = "over the limits" if objective == "cycles" and not each.within_limits else ""
            score = Score(each.cycles, each.registers.get("vector"), each.gap.get(objective), fault)
            side[name, strategy] = _Entry(_problem(region), score)
        for strategy, why in region.unscored.items():
            side[name, strategy] = _Entry(_problem(region), Score(None, None, None, why))
    return side


def _by_solution(results: Results, objective: Objective) -> _Side:
    side: _Side = {}
    for name, region in named_regions(results).items():
        if best := region.solutions.get(objective):
            registers = best.value if objective == "registers" else (best.registers or {}).get("vector")
            cycles = best.value if objective == "cycles" else best.cycles
            score = Score(cycles, registers, None, best.status if best.value is None else "")
            side[name, BEST] = _Entry(_problem(region), score)
    return side


def named_regions(results: Results) -> dict[str, RegionResult]:
    """The regions by name. Where a name repeats, they are told apart by their order."""
    named: dict[str, RegionResult] = {}
    seen: dict[str, int] = {}
    for region in results.regions:
        seen[region.name] = seen.get(region.name, 0) + 1
        named[region.name if seen[region.name] == 1 else f"{region.name} ({seen[region.name]})"] = region
    return named


def _problem(region: RegionResult) -> tuple[object, ...]:
    return region.problem, region.instructions, region.mode, region.limits
