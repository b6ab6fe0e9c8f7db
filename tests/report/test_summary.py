"""Intervals and breakdowns, in each format."""

import json
import re
from statistics import geometric_mean

import pytest
from msgspec import structs

import optsched
from optsched.analysis.loops import by_loop, whole_loop
from optsched.analysis.results import RegionResult, Results, StrategyResult, gap_between
from optsched.core.region import Origin
from optsched.core.schedule import Solution
from optsched.report import html


@pytest.fixture(scope="module")
def results():
    regions = [each for each in optsched.load("corpus:language=hip") if each.size < 100]
    return optsched.gap(regions, ["source"], jobs=1)


def test_a_group_has_the_mean_of_its_own_loops(results):
    breakdown, loops = optsched.breakdown(results), [whole_loop(each) for each in by_loop(results.regions)]
    assert list(breakdown) == ["target", "kind", "size"]
    assert len(loops) < len(results.regions)
    assert all(sum(each.loops for each in groups.values()) == len(loops) for groups in breakdown.values())
    gaps = [each.strategies["source"].gap["cycles"] for each in loops if each.target == "gfx942"]
    found = breakdown["target"]["gfx942"].strategies["source"]
    assert found.gap == pytest.approx([geometric_mean(1 + each[end] for each in gaps if each) - 1 for end in (0, 1)])


def test_every_format_has_the_interval_and_the_groups(results, tmp_path):
    standing = optsched.standings(results).strategies["source"]
    low, high = standing.interval
    assert low < standing.gap[0] < high
    reports = [optsched.render(results, format, details=True) for format in ("table", "markdown")]
    for text in (*reports, optsched.results_page(results)):
        assert f"{100 * low:.1f}-{100 * high:.1f}" in text
        assert "from llvm-default" in text
        assert all(f"by {key}" in text for key in ("target", "kind", "size"))
    (tmp_path / "saved.json").write_text(saved := optsched.render(results, "json"))
    assert json.loads(saved)["standings"]["strategies"]["source"]["interval"] == [low, high]
    assert json.loads(saved)["breakdown"]["kind"]["gemm"]["functions"] > 1
    assert optsched.breakdown(optsched.load_results(tmp_path / "saved.json")) == optsched.breakdown(results)


def test_a_group_that_leaves_out_loops_over_the_limit_is_marked(results):
    groups = optsched.breakdown(results)["target"].values()
    partial = next(each for group in groups for each in group.strategies.values() if each.over_limits and each.gap)
    assert f"*{100 * partial.gap[0]:.1f}%" in optsched.render(results, details=True)
    assert f"<small>{partial.over_limits} over the limit" in optsched.results_page(results)


def test_many_regions_of_one_function_give_no_interval(results):
    alike = tuple(structs.replace(each, origin=structs.replace(each.origin, function="f")) for each in results.regions)
    alike = structs.replace(results, regions=alike)
    assert optsched.standings(alike).strategies["source"].interval is None
    assert "interval" not in optsched.render(alike, details=True)


def scored(name, best, cycles, bound=None, loop=""):
    """A strategy's cycles are None where it is over the limit."""
    bound = best if bound is None else bound
    solution = Solution("optimal" if bound == best else "bounded", best, bound, 0.0, by_reordering="optimal")
    strategies = {
        row: StrategyResult((), own or 1, {"vector": 1}, bool(own), {"cycles": own and gap_between(own, solution)})
        for row, own in cycles.items()
    }
    solutions = {"cycles": solution, "registers": Solution("optimal", 1, 1, 0.0)}
    fixed = {"instructions": 1, "mode": "", "limits": {}, "origin": Origin(loop=loop)}
    return RegionResult(name=name, solutions=solutions, strategies=strategies, **fixed)


def test_a_strategy_gains_nothing_by_breaking_the_limit_where_the_baseline_is_bad():
    easy = [scored(f"f{number}.bb1", 100, {"default": 100, "mine": 110}) for number in range(5)]
    results = Results(regions=(*easy, scored("hard.bb1", 100, {"default": 1200, "mine": None})))
    ranked = optsched.standings(results)
    mine = ranked.strategies["mine"]
    assert (ranked.baseline, mine.over_limits, mine.change.mean) == ("default", 1, pytest.approx(0.1))
    assert mine.change.excludes(0)


def test_a_region_counts_by_its_share_of_the_loop_and_leaves_every_mean_an_upper_end():
    cycles = {"f.bb1": (990, 990, 990), "f.bb2": (5, 15, 5), "f.bb3": (5, 5, 0)}
    parts = (scored(name, best, {"mine": own}, bound, "bb.1") for name, (best, own, bound) in cycles.items())
    results = Results(regions=tuple(parts))
    assert optsched.standings(results).strategies["mine"].gap == pytest.approx((1010 / 1000 - 1, 1010 / 995 - 1))
    assert results.summary()["mine"].gaps["cycles"].mean == (1, 1)


def test_a_large_page_lists_every_region_and_draws_some(results, monkeypatch):
    monkeypatch.setattr(html, "MOST_DRAWN", 0)
    monkeypatch.setattr(html, "FEWEST_DRAWN", 2)
    page = optsched.results_page(results)
    views = json.loads(re.search(r'id="views">(.*?)</script>', page)[1])["regions"]
    rows = dict(re.findall(r'<tr data-view="(\d+)">\s*<td class="name" title="(.*?)"', page))
    assert 2 <= len(views) == len(rows) < len(results.regions)
    assert json.loads(views[0])["name"] == rows["0"]
    assert all(each.name in page for each in results.regions)
    assert optsched.results_page(results, details=True).count("<tr data-view") == len(results.regions)
