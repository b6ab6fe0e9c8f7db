import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec import structs
from support.command_line import optsched
from support.compilers import EXAMPLE_MIR

from optsched import gemm, save

MARKUP = '</script><img src=x onerror="window.attacked=1"><b>&amp;{{7*7}}'
QUICK = "--time-limit", 0.3, "--workers", 1
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --virtual-time-budget=600000 --window-size=800,700 --dump-dom"""
VISIT = Path(__file__).with_name("visit.js").read_text(encoding="utf-8")
COMMANDS = {
    "gap": ["gap"],
    "frontier": ["frontier", "--waves=4"],
    "explain": ["explain", "--strategy", "min-reg"],
    "compare": ["compare", "source", "min-reg"],
}


@pytest.fixture(scope="module", params=COMMANDS)
def page(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    for number, name in enumerate([MARKUP, "zebra"]):
        region = gemm(2, 2 - number, 1, loop=bool(number))
        code = tuple(structs.replace(each, text=f"{each.text} {MARKUP}", source=MARKUP) for each in region.instructions)
        orders = {MARKUP: tuple(range(region.size))}
        save(
            region.replace(name=name, limits={"vector": 32}, instructions=code, orders=orders),
            folder / f"{number}.json",
        )
    path = folder / f"{request.param}.html"
    run = optsched(*COMMANDS[request.param], folder, "--html", path, *QUICK)
    assert run.status == 0, run.err
    return path


def test_a_page_loads_nothing_and_escapes_markup(page):
    text = page.read_text(encoding="utf-8")
    assert "&lt;/script&gt;&lt;img src=x" in text and "<img" not in text
    assert not re.search(r"https?:|<link|<script[^>]*src|@import|url\(", text)


@pytest.fixture(scope="module")
def seen(page):
    """What visit.js saw, in a narrow window."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    tmp_path = page.parent
    visited = tmp_path / "visited.html"
    visited.write_text(
        page.read_text(encoding="utf-8").replace("</body>", f"<script>{VISIT}</script></body>"), encoding="utf-8"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", visited.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(html.unescape(re.search(r"<title>(.*)</title>", shown)[1]))


def test_a_page_works_in_a_browser(page, seen):
    assert (seen["errors"], seen["attacked"], seen["elements"]) == ([], False, 0)
    assert seen["first"] in (MARKUP, "zebra")
    assert re.search(rf"V_MFMA\S+ [^\n]* {re.escape(MARKUP)}", seen["tips"])
    assert "refuses" in seen["tips"] and "held up" in seen["tips"]
    assert "operand latency" in seen["causes"] and seen["dots"] >= 1
    if page.stem != "explain":
        assert (seen["sorted"], seen["chosen"], seen["filtered"]) == (["zebra", MARKUP], "zebra", [MARKUP])


def test_no_figure_is_cut_off_and_names_stay_in_view(page, seen):
    assert seen["cutOff"] == [] and not seen["tooWide"]
    assert seen["scrolled"] or page.stem not in ("gap", "frontier")


def test_a_zoomed_timeline_is_dragged_and_leads_to_the_other_schedule(page, seen):
    assert seen["dragged"] == 50
    assert seen["followed"] and all(seen["followed"])


def test_a_plus_is_red_and_a_loss(page, seen):
    upper, lower, difference, colour = seen["total"]
    judged, base = (lower, upper) if page.stem == "compare" else (upper, lower)
    assert int(difference) == int(judged) - int(base)
    assert colour == ("worse" if int(difference) > 0 else "better" if int(difference) < 0 else "")
    if page.stem == "compare":
        assert int(difference) > 0 and seen["swapped"] == [lower, upper, difference, colour]


def test_the_keyboard_chooses_a_region_and_the_strategy_sorted_by(page, seen):
    if page.stem != "explain":
        assert seen["focus"] == ["timeline", "TD"] and seen["inView"]
    if page.stem == "gap":
        assert seen["upper"] == "min-reg" and seen["lastBothWays"] == ["over limit"] * 2
    if page.stem == "frontier":
        assert re.match(r"its limit ?\d\S* no cost", seen["current"]) and "4 waves, its limit" in seen["points"]


def test_the_page_of_assembly_has_the_terminals_figures_and_each_wave(tmp_path):
    run = optsched(
        "gap", EXAMPLE_MIR.with_suffix(".s"), "--waves=3", "--details", "--html", tmp_path / "p.html", *QUICK
    )
    views = re.search(r'id="views">(.*?)</script>', (tmp_path / "p.html").read_text(encoding="utf-8"))[1]
    [view] = map(json.loads, json.loads(views)["loops"])
    said = " ".join(run.out.split())
    rows = [row for block in view["blocks"] if isinstance(block, dict) for row in block["rows"]]
    assert len(rows) > 6 and all(" ".join(map(str, row)) in said for row in rows)
    assert "3 waves on each SIMD" in view["verdict"][0] and all(line in said for line in view["verdict"])
    assert len(view["waves"]) == 3 and len({str(spans) for spans in view["waves"]}) == 3
