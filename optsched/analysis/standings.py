"""How the strategies rank over many loops, in figures that can carry a conclusion.

A plain mean of regions' gaps cannot. A few loops with ten times the best cycles decide it, a region of two instructions
counts as much as a hot loop, and each strategy's is over other regions.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from statistics import geometric_mean

from msgspec import Struct

from optsched.analysis.loops import by_loop, whole_loop
from optsched.analysis.resampling import Estimate, Interval, mean_change
from optsched.analysis.results import Gap, RegionResult, Results

USUAL_ROWS = ("llvm-default", "default", "source")  # the first that a result has stands for today's compiler
SIZES = {0: "under 50", 50: "50 to 199", 200: "200 to 499", 500: "500 or more"}  # instructions in a loop


class Standing(Struct, frozen=True):
    """One strategy's geometric means over whole loops."""

    loops: int  # that it has an order of
    over_limits: int
    gap: Gap | None  # in cycles, over the loops in which it keeps the limits
    interval: Interval | None  # for the first figure of `gap`: 95 %, by resampling functions
    change: Estimate | None  # of the cycles from the baseline's, over the loops in which both keep the limits


class Standings(Struct, frozen=True):
    loops: int
    functions: int
    baseline: str  # empty if the run has none of the usual rows
    strategies: dict[str, Standing]


def standings(results: Results) -> Standings:
    """Each strategy's gap, and its cycles against those of today's compiler, with confidence intervals."""
    loops = _solved_loops(results)
    return _of_loops(loops, _baseline(loops))


def breakdown(results: Results) -> dict[str, dict[str, Standings]]:
    """The standings for each `target`, `kind` and `size`. A key that joins all the loops, or none, is left out."""
    loops = _solved_loops(results)
    baseline = _baseline(loops)
    keys: dict[str, Callable[[RegionResult], tuple[int, str]]] = {
        "target": lambda each: (0, each.target or "other"),
        "kind": lambda each: (0, each.kind or "other"),
        "size": lambda each: max(band for band in SIZES.items() if band[0] <= each.instructions),
    }
    found = {
        key: {name: _of_loops(list(own), baseline) for (_, name), own in groupby(sorted(loops, key=of), of)}
        for key, of in keys.items()
    }
    return {key: groups for key, groups in found.items() if 1 < len(groups) < len(loops)}


def _solved_loops(results: Results) -> list[RegionResult]:
    solved = (each for each in results.regions if each.strategies and each.assembly is None and len(each.solutions) > 1)
    return [whole_loop(each) for each in by_loop(solved)]


def _baseline(loops: Sequence[RegionResult]) -> str:
    return next((name for name in USUAL_ROWS if any(name in each.strategies for each in loops)), "")


def _of_loops(loops: Sequence[RegionResult], baseline: str) -> Standings:
    names = dict.fromkeys(name for each in loops for name in each.strategies)
    strategies = {name: _standing([x for x in loops if name in x.strategies], name, baseline) for name in names}
    return Standings(len(loops), len({each.function for each in loops}), baseline, strategies)


def _standing(loops: Sequence[RegionResult], name: str, baseline: str) -> Standing:
    gaps = [(gap, each.function) for each in loops if (gap := each.strategies[name].gap.get("cycles"))]
    at_least = mean_change((low, function) for (low, _), function in gaps)
    highs = [1 + high for (_, high), _ in gaps if high is not None]
    at_most = geometric_mean(highs) - 1 if highs and len(highs) == len(gaps) else None
    if at_least and all(low == high for (low, high), _ in gaps):
        at_most = at_least.mean  # to the last bit, so that it reads as proved
    changes = ((_change(each, baseline, name), each.function) for each in loops)
    return Standing(
        loops=len(loops),
        over_limits=sum(not each.strategies[name].within_limits for each in loops),
        gap=(at_least.mean, at_most) if at_least else None,
        interval=at_least.interval if at_least else None,
        change=None if name == baseline else mean_change(changes),
    )


def _change(loop: RegionResult, baseline: str, name: str) -> float | None:
    before, after = loop.strategies.get(baseline), loop.strategies[name]
    if before is None or not (before.cycles and before.within_limits and after.within_limits):
        return None
    return after.cycles / before.cycles - 1
