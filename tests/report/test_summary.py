"""Intervals and breakdowns, in each format."""

import json
import re
from statistics import fmean

import pytest
from msgspec import structs

import optsched
from optsched.report import html


@pytest.fixture(scope="module")
def results():
    regions = [each for each in optsched.load("corpus:language=hip") if each.size < 100]
    return optsched.gap(regions, ["source"], jobs=1)


def test_a_group_has_the_mean_of_its_own_regions(results):
    breakdown = results.breakdown()
    assert list(breakdown) == ["target", "kind", "size"]
    assert all(sum(each.regions for each in groups.values()) == len(results.regions) for groups in breakdown.values())
    gaps = [each.strategies["source"].gap["cycles"] for each in results.regions if each.target == "gfx942"]
    found = breakdown["target"]["gfx942"].cycle_gaps("source")
    assert found.mean[0] == pytest.approx(fmean(each[0] for each in gaps if each))


def test_every_format_has_the_interval_and_the_groups(results, tmp_path):
    gaps = results.summary()["source"].gaps["cycles"]
    low, high = gaps.interval
    assert low < gaps.mean[0] < high
    reports = [optsched.render(results, format, details=True) for format in ("table", "markdown")]
    for text in (*reports, optsched.results_page(results)):
        assert f"{100 * low:.1f}-{100 * high:.1f}%" in text
        assert all(f"by {key}" in text for key in ("target", "kind", "size"))
    (tmp_path / "saved.json").write_text(saved := optsched.render(results, "json"))
    assert json.loads(saved)["summary"]["source"]["gaps"]["cycles"]["interval"] == [low, high]
    assert json.loads(saved)["breakdown"]["kind"]["gemm"]["functions"] > 1
    assert optsched.load_results(tmp_path / "saved.json").breakdown() == results.breakdown()


def test_many_regions_of_one_function_give_no_interval(results):
    alike = tuple(structs.replace(each, origin=structs.replace(each.origin, function="f")) for each in results.regions)
    alike = structs.replace(results, regions=alike)
    assert alike.summary()["source"].gaps["cycles"].interval is None
    assert "interval" not in optsched.render(alike, details=True)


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
