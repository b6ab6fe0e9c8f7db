"""Self-contained pages: they load nothing, and users' text is escaped wherever it lands."""

import zlib
from base64 import b64encode
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import structs

from optsched.analysis.compare import Comparison
from optsched.analysis.description import describe_region
from optsched.analysis.explain import Account, Explanation
from optsched.analysis.loops import by_loop, loop_name, whole_loop
from optsched.analysis.results import Gap, Results
from optsched.analysis.sides import named_regions
from optsched.report import cells, comparison, explanation, final, findings, loop_view, region_words, summary
from optsched.report.overview import to_win
from optsched.report.render import FEW_LOOPS
from optsched.report.views import region_view
from optsched.timing.causes import ORDER_CAUSES

MOST_DRAWN = 10_000  # instructions, in the regions that have timelines
FEWEST_DRAWN = 20  # regions, however large
_BAND_TOPS = (0, 0.02, 0.05, 0.1, 0.25)
BANDS = ("none", "to 2%", "to 5%", "to 10%", "to 25%", "over 25%", "over the limit, or no schedule")


def results_page(results: Results, *, details: bool = False) -> str:
    """The page of `gap` or `frontier`. Of a large run, only `details` gives every region its timeline."""
    drawn = range(len(results.regions)) if details else _worth_drawing(results)
    bands: dict[str, Counter[int]] = {}
    for result in results.regions:
        for name, each in result.strategies.items():
            bands.setdefault(name, Counter())[_band(each.gap.get("cycles"))] += 1
    frontiers = any(result.frontier for result in results.regions)
    return _page(
        "frontier.html" if frontiers else "gap.html",
        title=f"{'frontier' if frontiers else 'gap'}: {cells.counted(len(results.regions), 'region')}",
        notes=[failure.message for failure in results.failures],
        remarks=[*region_words.remarks(results), *results.notes],
        verdicts=_verdicts(results),
        accuracy=region_words.accuracy_lines(results),
        regions=results.regions,
        strategies=list(dict.fromkeys(name for each in results.regions for name in (*each.strategies, *each.unscored))),
        summary=results.summary(),
        proofs=list(summary.proof_lines(results)),
        breakdown=results.breakdown(),
        view_of={place: view for view, place in enumerate(drawn)},
        bands=bands,
        views=_views(Results(regions=tuple(results.regions[place] for place in drawn))),
    )


def explanation_page(explained: Explanation) -> str:
    region, turn = explained.region, explained.turning_point
    result = structs.replace(describe_region(region, ""), solutions={explained.objective: explained.solution})
    results = Results(regions=(result,))
    return _page(
        "explain.html",
        title=f"explain: {explained.strategy.name} on {region.name}",
        explained=explained,
        conclusions=list(explanation.conclusions(explained, result.final)),
        accuracy=region_words.accuracy_lines(results),
        views=_views(results, shown=[explained.strategy], turn=turn.instruction if turn else None),
    )


def comparison_page(compared: Comparison, results: Results | None = None) -> str:
    """With the run that both sides came from, the page also has their timelines."""
    results = results or Results(regions=())
    named = list(enumerate(named_regions(results).items()))
    place_of = {loop_name(each): place for place, (_, each) in reversed(named)} | {name: at for at, (name, _) in named}
    return _page(
        "compare.html",
        title=f"compare: {compared.a} to {compared.b}",
        compared=compared,
        accuracy=comparison.accuracy_lines(compared),
        place_of=place_of,
        views=_views(results, place_of.get(compared.by_loop[0].region, 0)),
    )


def _worth_drawing(results: Results) -> list[int]:
    """The places of the loops with the most to win, as many as keep the page quick to write and to open."""
    chosen: set[int] = set()
    room = MOST_DRAWN
    for loop in sorted(by_loop(results.regions), key=lambda each: to_win(whole_loop(each)), reverse=True):
        room -= sum(each.instructions for each in loop)
        if room < 0 and len(chosen) >= FEWEST_DRAWN:
            break
        chosen.update(map(id, loop))
    return [place for place, each in enumerate(results.regions) if id(each) in chosen]


def _verdicts(results: Results) -> list[tuple[str, list[str]]]:
    """For the top of the page. With many loops, each has its verdict in the viewer."""
    loops = by_loop(results.regions)
    if len(loops) > FEW_LOOPS:
        return []
    named = ((loop_name(each[0]) if len(each) > 1 else each[0].name, loop_view.verdict(each)) for each in loops)
    return [(name, lines) for name, lines in named if lines]


def _views(
    results: Results, first: int = 0, shown: Sequence[Account] = (), turn: int | None = None
) -> dict[str, list[str]]:
    """All but those that the page opens with are compressed. A saved result holds no regions, so it has none."""
    regions: list[str] = []
    loops: list[str] = []
    loop_of: dict[int, int] = {}
    if any(each.region is None for each in results.regions):
        return {"regions": regions, "loops": loops}
    for loop in by_loop(results.regions):
        if loop[0].region and (loop[0].final or loop[0].compiled):
            loop_of |= {id(each): len(loops) for each in loop}
            opens = any(each is results.regions[first] for each in loop)
            loops.append(_packed(loop_view.loop_view(loop, loop[0].region), opens))
    for place, result in enumerate(results.regions):
        assert result.region
        view = region_view(result, result.region, shown, turn, loop_of.get(id(result)))
        regions.append(_packed(view, place == first))
    return {"regions": regions, "loops": loops}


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
    return environment
