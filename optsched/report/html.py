"""Self-contained pages: they load nothing, and users' text is escaped wherever it lands."""

import zlib
from base64 import b64encode
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, zip_longest

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import structs

from optsched.analysis.compare.comparison import Comparison
from optsched.analysis.compare.sides import named_regions
from optsched.analysis.description import describe_region
from optsched.analysis.explain.explanation import Account, Explanation
from optsched.analysis.loops import by_loop, loop_name, whole_loop
from optsched.analysis.results import Gap, RegionResult, Results
from optsched.analysis.standings import breakdown, standings
from optsched.report import (
    cells,
    comparison,
    explanation,
    final,
    findings,
    loop_view,
    occupancy,
    overview,
    region_words,
    summary,
)
from optsched.report.listing import listing
from optsched.report.names import short_names, shown_names, with_short_names
from optsched.report.render import FEW_LOOPS
from optsched.report.text import words
from optsched.report.views import region_view
from optsched.timing.causes import ORDER_CAUSES

MOST_DRAWN = 10_000  # instructions, in the regions that have timelines
FEWEST_DRAWN = 20  # regions, however large
_BAND_TOPS = (0, 0.02, 0.05, 0.1, 0.25)
MOST_FAILURES = 5  # above the report
BANDS = ("none", "to 2%", "to 5%", "to 10%", "to 25%", "over 25%", "over the limit, or no schedule")


def results_page(results: Results, *, details: bool = False) -> str:
    """The page of `gap` or `frontier`. Of a large run, only `details` gives every region its timeline."""
    drawn = range(len(results.regions)) if details else _worth_drawing(results)
    bands: dict[str, Counter[int]] = {}
    for result in results.regions:
        for name, each in result.strategies.items():
            bands.setdefault(name, Counter())[_band(each.gap.get("cycles"))] += 1
    loops, named = by_loop(results.regions), with_short_names(results)
    verdicts = _verdicts(loops)
    short = shown_names(results, (name for name, _ in verdicts))
    frontiers = any(result.frontier for result in results.regions)
    return _page(
        "frontier.html" if frontiers else "gap.html",
        title=f"{'frontier' if frontiers else 'gap'}: {cells.counted(len(results.regions), 'region')}",
        notes=[*region_words.interruption(results), *_failures(results)],
        remarks=region_words.notes(named),
        verdicts=verdicts,
        answer=[] if frontiers or len(loops) <= FEW_LOOPS else list(overview.verdict(by_loop(named.regions))),
        short=short,
        accuracy=region_words.accuracy_lines(results),
        regions=results.regions,
        strategies=list(dict.fromkeys(name for each in results.regions for name in (*each.strategies, *each.unscored))),
        summary=results.summary(),
        proofs=list(summary.proof_lines(results)),
        standings=standings(results),
        breakdown=breakdown(results),
        many_loops=overview.MOST_ROWS,
        view_of={place: view for view, place in enumerate(drawn)},
        bands=bands,
        views=_views(Results(regions=tuple(results.regions[place] for place in drawn)), short),
    )


def explanation_page(explained: Explanation) -> str:
    region, turn = explained.region, explained.turning_point
    result = structs.replace(describe_region(region, ""), solutions={explained.objective: explained.solution})
    results, short = Results(regions=(result,)), short_names([region.name])
    return _page(
        "explain.html",
        title=f"explain: {explained.strategy.name} on {short[region.name]}",
        notes=[region_words.INTERRUPTED] * result.interrupted,
        explained=explained,
        conclusions=list(explanation.conclusions(explained, result.final)),
        accuracy=region_words.accuracy_lines(results),
        views=_views(results, short, shown=[explained.strategy], turn=turn.instruction if turn else None),
    )


def comparison_page(compared: Comparison, results: Results | None = None) -> str:
    """With the run that both sides came from, the page also has their timelines."""
    results = results or Results(regions=())
    named = list(enumerate(named_regions(results).items()))
    place_of = {loop_name(each): place for place, (_, each) in reversed(named)} | {name: at for at, (name, _) in named}
    # A loop's row leads to the region that changed most.
    place_of |= {each.loop: place_of[each.region] for each in reversed(compared.changes) if each.region in place_of}
    short = shown_names(results, (each.region for each in compared.by_loop))
    return _page(
        "compare.html",
        title=f"compare: {compared.a} to {compared.b}",
        notes=[*region_words.interruption(results), *_failures(results)],
        compared=compared,
        short=short,
        accuracy=comparison.accuracy_lines(compared),
        place_of=place_of,
        views=_views(results, short, place_of.get(compared.by_loop[0].region, 0), sides=(compared.a, compared.b)),
    )


def _failures(results: Results) -> list[str]:
    """An interrupted run may have one for each of hundreds of regions."""
    messages = [failure.message for failure in results.failures]
    more = len(messages) - MOST_FAILURES
    return messages[:MOST_FAILURES] + [f"And {more} more, which the terminal and --format json have."] * (more > 0)


def _worth_drawing(results: Results) -> list[int]:
    """The places of the loops that sorting brings to the top, as many as keep the page quick to write and to open."""
    chosen: set[int] = set()
    room = MOST_DRAWN
    for loop in filter(None, chain.from_iterable(zip_longest(*_rankings(by_loop(results.regions))))):
        room -= sum(each.instructions for each in loop if id(each) not in chosen)
        if room < 0 and len(chosen) >= FEWEST_DRAWN:
            break
        chosen.update(map(id, loop))
    return [place for place, each in enumerate(results.regions) if id(each) in chosen]


def _rankings(loops: list[list[RegionResult]]) -> Iterator[list[list[RegionResult]]]:
    """By what there is to win, and by each strategy's gap."""
    yield sorted(loops, key=lambda loop: overview.to_win(whole_loop(loop)), reverse=True)
    for name in dict.fromkeys(name for loop in loops for name in loop[0].strategies):
        yield sorted(loops, key=lambda loop: max(_least_gap(each, name) for each in loop), reverse=True)


def _least_gap(result: RegionResult, strategy: str) -> float:
    gap = result.strategies[strategy].gap.get("cycles") if strategy in result.strategies else None
    return gap[0] if gap else 0


def _verdicts(loops: list[list[RegionResult]]) -> list[tuple[str, list[str]]]:
    """For the top of the page. With many loops, each has its verdict in the viewer."""
    if len(loops) > FEW_LOOPS:
        return []
    named = ((loop_name(each[0]) if len(each) > 1 else each[0].name, loop_view.verdict(each)) for each in loops)
    return [(name, lines) for name, lines in named if lines]


def _views(
    results: Results,
    short: Mapping[str, str],
    first: int = 0,
    *,
    shown: Sequence[Account] = (),
    turn: int | None = None,
    sides: Sequence[str] = (),
) -> dict[str, list[str]]:
    """All but those that the page opens with are compressed. A saved result holds no regions, so it has none.

    `sides` are A and B of a comparison.
    """
    regions: list[str] = []
    loops: list[str] = []
    loop_of: dict[int, int] = {}
    if any(each.region is None for each in results.regions):
        return {"regions": regions, "loops": loops, "sides": list(sides)}
    for loop in by_loop(results.regions):
        if loop[0].region and (loop[0].final or loop[0].compiled):
            loop_of |= {id(each): len(loops) for each in loop}
            opens = any(each is results.regions[first] for each in loop)
            loops.append(_packed(loop_view.loop_view(loop, loop[0].region, with_speeds=not sides), opens))
    for place, result in enumerate(results.regions):
        assert result.region
        view = region_view(result, result.region, short[result.name], shown, turn, loop_of.get(id(result)))
        regions.append(_packed(view, place == first))
    return {"regions": regions, "loops": loops, "sides": list(sides)}


def _packed(view: str, as_it_is: bool) -> str:
    return view if as_it_is else b64encode(zlib.compress(view.encode())).decode()


def _band(gap: Gap | None) -> int:
    return len(BANDS) - 1 if gap is None else bisect_left(_BAND_TOPS, gap[0])


def _page(template: str, **content: object) -> str:
    return _environment().get_template(template).render({"notes": (), "remarks": (), "verdicts": (), **content})


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("optsched.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"cells": cells, "comparison": comparison, "explanation": explanation, "findings": findings}
    environment.globals |= {"band": _band, "band_names": BANDS, "causes": ORDER_CAUSES}
    environment.globals |= {"on_cu": final, "stall_groups": loop_view.STALL_GROUPS, "summaries": summary}
    environment.globals |= {"listing": listing, "occupancy": occupancy, "words": words}
    return environment
