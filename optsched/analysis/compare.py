"""Two sets of scores over one corpus, region by region.

A gate must not pass what it has not seen. So whatever cannot be compared is listed in `Comparison.incomplete`.
"""

from collections.abc import Iterator, Mapping
from statistics import geometric_mean
from typing import Literal

from msgspec import Struct

from optsched.analysis.results import Results
from optsched.analysis.sides import INFEASIBLE, Entry, Score, Side, by_solution, by_strategy, named_regions
from optsched.core.errors import InputError
from optsched.core.schedule import Objective

Verdict = Literal["broken", "worse", "better", "mended", "same"]
# What no gain in cycles makes up for, worst first.
Harm = Literal["compiler failed", "no order", "new spill", "lost wave", "over limit"]


class Change(Struct, frozen=True):
    region: str
    strategy: str  # empty where the two sides are two strategies
    verdict: Verdict
    change: float | None  # of the objective from A to B, as a fraction of A's
    a: Score
    b: Score
    same_problem: bool  # otherwise the instructions, the machine or the limits differ too
    final_change: float | None = None  # the same in the compiled code, where both sides have it
    harm: Harm | None = None  # B's if the verdict is `broken`, and A's if it is `mended`

    @property
    def worst(self) -> float | None:
        return max((each for each in (self.change, self.final_change) if each is not None), default=None)


class Comparison(Struct, frozen=True, kw_only=True):
    format: str = "optsched-comparison/1"
    a: str
    b: str
    objective: Objective
    changes: tuple[Change, ...]  # the worst regression first, then the greatest gain first, then the rest
    mean_change: float | None  # geometric
    only_in_a: tuple[str, ...] = ()
    only_in_b: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()  # why something that should have been compared was not

    def count(self, *verdicts: Verdict) -> int:
        return sum(each.verdict in verdicts for each in self.changes)

    def failing(self, percent: float) -> list[Change]:
        """The changes that a gate at `percent` refuses."""
        return [
            each
            for each in self.changes
            if each.verdict == "broken"
            or (each.verdict == "worse" and (not each.worst or round(100 * each.worst, 9) > percent))
        ]

    def passes(self, percent: float) -> bool:
        """Whether a gate at `percent` lets B through."""
        return not (self.failing(percent) or self.only_in_a or self.incomplete)


def compare_results(
    a: Results, b: Results, names: tuple[str, str] = ("A", "B"), objective: Objective = "cycles"
) -> Comparison:
    """Each strategy in one run against itself in another. Runs of `solve` are compared by their best schedules."""
    sides = [by_strategy(a, objective), by_strategy(b, objective)]
    if not all(sides):
        sides = [by_solution(a, objective), by_solution(b, objective)]
    unfinished = [f"{name}: {why}" for name, run in zip(names, (a, b), strict=True) for why in _unfinished(run)]
    return _compare(sides[0], sides[1], names, objective, unfinished)


def compare_strategies(results: Results, a: str, b: str, objective: Objective = "cycles") -> Comparison:
    """Two strategies, or two compilers' recorded orders, in one run."""
    scores = by_strategy(results, objective)
    sides = [{(region, ""): entry for (region, of), entry in scores.items() if of == name} for name in (a, b)]
    for name, side in zip((a, b), sides, strict=True):
        if not side:
            scored = ", ".join(dict.fromkeys(of for _, of in scores)) or "none"
            raise InputError(f"no region has an order from {name!r}; those scored are: {scored}")
    unseen = [name for name in named_regions(results) if all((name, "") not in side for side in sides)]
    unfinished = [*_unfinished(results), *(f"neither side has an order of {name}" for name in unseen)]
    return _compare(sides[0], sides[1], (a, b), objective, unfinished)


def _unfinished(run: Results) -> list[str]:
    return [*(failure.message for failure in run.failures), *["the run was interrupted"] * run.interrupted]


def _compare(a: Side, b: Side, names: tuple[str, str], objective: Objective, unfinished: list[str]) -> Comparison:
    changes = [_change(*key, a[key], b[key], objective) for key in a if key in b]
    if not changes:
        raise InputError(f"{names[0]} and {names[1]} have no region and strategy in common")
    rank: Mapping[Verdict, int] = {"broken": 0, "worse": 1, "mended": 2, "better": 3, "same": 4}
    changes.sort(key=lambda each: (rank[each.verdict], -abs(each.worst or each.change or 0)))
    ratios = [1 + each.change for each in changes if each.change is not None and each.change > -1]
    return Comparison(
        a=names[0],
        b=names[1],
        objective=objective,
        changes=tuple(changes),
        mean_change=geometric_mean(ratios) - 1 if ratios else None,
        only_in_a=_missing(a, b),
        only_in_b=_missing(b, a),
        incomplete=tuple(dict.fromkeys([*unfinished, *_unjudged(a, b, names, objective)])),
    )


def _unjudged(a: Side, b: Side, names: tuple[str, str], objective: Objective) -> Iterator[str]:
    for key in {**a, **b}:
        place = " on ".join(filter(None, reversed(key)))
        scores = [(name, side[key].score) for name, side in zip(names, (a, b), strict=True) if key in side]
        if errors := [f"{name}, {place}: {score.error}" for name, score in scores if score.error]:
            yield from errors
        elif key in b and (score := b[key].score).cycles is None and score.fault != INFEASIBLE:
            has_final = key in a and None not in _final_values(a[key].score, score, objective)
            yield from [] if has_final else [f"{names[1]}, {place}: {score.fault}"]


def _change(region: str, strategy: str, a: Entry, b: Entry, objective: Objective) -> Change:
    before, after = (each.score.cycles if objective == "cycles" else each.score.registers for each in (a, b))
    harm, relief = _harm(a.score, b.score, objective), _harm(b.score, a.score, objective)
    pairs = [(before, after), _final_values(a.score, b.score, objective)]
    known = [(old, new) for old, new in pairs if old is not None and new is not None]
    change, final_change = (None if not old or new is None else (new - old) / old for old, new in pairs)
    verdict: Verdict = "same"
    if harm:
        verdict = "broken"
    elif relief in ("compiler failed", "no order", "over limit"):
        verdict = "mended"  # A's figure did not count, so B's cannot be worse
    elif any(new > old for old, new in known):
        verdict = "worse"
    elif relief:
        verdict = "mended"
    elif any(new < old for old, new in known):
        verdict = "better"
    if verdict in ("broken", "mended"):
        return Change(region, strategy, verdict, None, a.score, b.score, a.problem == b.problem, None, harm or relief)
    return Change(region, strategy, verdict, change, a.score, b.score, a.problem == b.problem, final_change)


def _final_values(a: Score, b: Score, objective: Objective) -> tuple[float | None, float | None]:
    if a.final is None or b.final is None:
        return None, None
    return (a.final.cycles, b.final.cycles) if objective == "cycles" else (a.final.registers, b.final.registers)


def _harm(before: Score, after: Score, objective: Objective) -> Harm | None:
    """What `after` has lost that `before` had. Compiled code outranks what an order's own count suggests."""
    if after.error or before.error:
        return None if before.error else "compiler failed"
    if after.cycles is None and before.cycles is not None and None in _final_values(before, after, objective):
        return "no order"
    if before.final and after.final:
        if after.final.spill_bytes > before.final.spill_bytes or after.final.spills > before.final.spills:
            return "new spill"
        return "lost wave" if after.final.waves < before.final.waves else None
    if after.registers is None or before.registers is None:
        return None
    if after.fault and not before.fault:
        return "over limit"
    if after.waves is not None and before.waves is not None and after.waves < before.waves:
        return "lost wave"
    # Where no occupancy can be told, or none is left to lose, each register over the limit may be a spill.
    return "over limit" if after.fault and not after.waves and after.registers > before.registers else None


def _missing(side: Side, other: Side) -> tuple[str, ...]:
    """What only `side` has, by whole regions and whole strategies where it can be."""
    regions, strategies = ({key[part] for key in other} for part in (0, 1))
    named = (
        region if region not in regions else f"strategy {of}" if of not in strategies else f"{of} on {region}"
        for region, of in side
        if (region, of) not in other
    )
    return tuple(dict.fromkeys(named))
