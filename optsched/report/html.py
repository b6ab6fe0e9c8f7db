"""Self-contained pages: they load nothing, and users' text is escaped wherever it lands."""

import zlib
from base64 import b64encode
from bisect import bisect_left
from collections import Counter
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import structs

from optsched.analysis.compare import Comparison
from optsched.analysis.explain import Explanation
from optsched.analysis.gap import describe_region
from optsched.analysis.results import Results, StrategyResult
from optsched.analysis.sides import named_regions
from optsched.report import cells, comparison, explanation, findings, gap_table
from optsched.report.views import region_view
from optsched.timing.causes import ORDER_CAUSES

_BAND_TOPS = (0, 0.02, 0.05, 0.1, 0.25)
BANDS = ("none", "to 2%", "to 5%", "to 10%", "to 25%", "over 25%", "over the limit, or no schedule")


def results_page(results: Results) -> str:
    """The page of `gap` or `frontier`."""
    bands: dict[str, Counter[int]] = {}
    for result in results.regions:
        for name, each in result.strategies.items():
            bands.setdefault(name, Counter())[_band(each)] += 1
    frontiers = any(result.frontier for result in results.regions)
    return _page(
        "frontier.html" if frontiers else "gap.html",
        title=f"{'frontier' if frontiers else 'gap'}: {cells.counted(len(results.regions), 'region')}",
        notes=[failure.message for failure in results.failures],
        remarks=[*gap_table.remarks(results), *results.notes],
        regions=results.regions,
        strategies=list(dict.fromkeys(name for each in results.regions for name in (*each.strategies, *each.unscored))),
        summary=results.summary(),
        bands=bands,
        views=_views(results),
    )


def explanation_page(explained: Explanation) -> str:
    region, turn = explained.region, explained.turning_point
    result = structs.replace(describe_region(region, ""), solutions={explained.objective: explained.solution})
    return _page(
        "explain.html",
        title=f"explain: {explained.strategy.name} on {region.name}",
        explained=explained,
        views=[region_view(result, region, [explained.strategy], turn.instruction if turn else None)],
    )


def comparison_page(compared: Comparison, results: Results | None = None) -> str:
    """With the run that both sides came from, the page also has their timelines."""
    results = results or Results(regions=())
    place_of = {name: place for place, name in enumerate(named_regions(results))}
    return _page(
        "compare.html",
        title=f"compare: {compared.a} to {compared.b}",
        compared=compared,
        place_of=place_of,
        views=_views(results, place_of.get(compared.changes[0].region, 0)),
    )


def _views(results: Results, first: int = 0) -> list[str]:
    """All but the one that the page opens with are compressed. A saved result holds no regions, so it has none."""
    views = []
    for place, result in enumerate(results.regions):
        if result.region is None:
            return []
        view = region_view(result, result.region)
        views.append(view if place == first else b64encode(zlib.compress(view.encode())).decode())
    return views


def _band(score: StrategyResult) -> int:
    gap = score.gap.get("cycles")
    return len(BANDS) - 1 if gap is None else bisect_left(_BAND_TOPS, gap[0])


def _page(template: str, **content: object) -> str:
    return _environment().get_template(template).render({"notes": (), "remarks": (), **content})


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
    return environment
