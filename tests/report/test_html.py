import html
import json
import os
import re
import shutil
import subprocess

import pytest
from msgspec import structs
from support.command_line import optsched
from support.compilers import EXAMPLE_MIR

from optsched import gemm, save

MARKUP = '</script><img src=x onerror="window.attacked=1"><b>&amp;{{7*7}}'
QUICK = "--time-limit", 0.3, "--workers", 1
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --virtual-time-budget=600000 --window-size=1200,900 --dump-dom"""
# Uses the page as a reader would, and leaves what it saw in the title.
VISIT = """<script>
const seen = {errors: []}, text = (id) => document.getElementById(id).textContent;
const until = async (ready) => { for (let tries = 0; tries < 1e5 && !ready(); tries++) await new Blob(["x"]).text(); };
const all = (selector) => [...document.querySelectorAll(selector)];
const names = () => all("#regions tbody tr:not([hidden])").map((row) => row.cells[0].textContent);
addEventListener("error", (event) => seen.errors.push(event.message));
(async () => {
  await until(() => text("region-name"));
  seen.first = text("region-name");
  if (document.getElementById("regions")) {
    document.querySelector("#regions th").click();
    seen.sorted = names();
    document.querySelector("#regions tbody tr").click();
    await until(() => text("region-name") === seen.sorted[0]);
    seen.chosen = text("region-name");
    Object.assign(document.getElementById("filter"), {value: "IMG"}).dispatchEvent(new Event("input"));
    seen.filtered = names();
  }
  const canvas = document.getElementById("timeline"), box = canvas.getBoundingClientRect(), tips = new Set();
  for (let y = 50; y < 160; y += 15)
    for (let x = 90; x < box.width; x += 5) {
      canvas.dispatchEvent(new MouseEvent("mousemove", {clientX: box.left + x, clientY: box.top + y}));
      tips.add(text("tip"));
    }
  Object.assign(document.getElementById("zoom"), {value: 100}).dispatchEvent(new Event("input"));
  Object.assign(seen, {tips: [...tips].join(" "), causes: text("causes"), attacked: window.attacked ?? false});
  Object.assign(seen, {elements: all("img, b").length, dots: all("circle").length});
})().catch((error) => seen.errors.push(String(error))).then(() => { document.title = JSON.stringify(seen); });
</script>"""
COMMANDS = {
    "gap": ["gap"],
    "frontier": ["frontier"],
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
        save(region.replace(name=name, instructions=code, orders=orders), folder / f"{number}.json")
    path = folder / f"{request.param}.html"
    run = optsched(*COMMANDS[request.param], folder, "--html", path, *QUICK)
    assert run.status == 0, run.err
    return path


def test_a_page_loads_nothing_and_escapes_markup(page):
    text = page.read_text(encoding="utf-8")
    assert "&lt;/script&gt;&lt;img src=x" in text and "<img" not in text
    assert not re.search(r"https?:|<link|<script[^>]*src|@import|url\(", text)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_page_works_in_a_browser(page, tmp_path):
    visited = tmp_path / "visited.html"
    visited.write_text(page.read_text(encoding="utf-8").replace("</body>", f"{VISIT}</body>"), encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", visited.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search(r"<title>(.*)</title>", shown)[1]))

    assert (seen["errors"], seen["attacked"], seen["elements"]) == ([], False, 0)
    assert seen["first"] in (MARKUP, "zebra")
    assert re.search(rf"V_MFMA\S+ [^\n]* {re.escape(MARKUP)}", seen["tips"])
    assert "refuses" in seen["tips"] and "held up" in seen["tips"]
    assert "operand latency" in seen["causes"] and seen["dots"] >= 1
    if page.stem != "explain":
        assert (seen["sorted"], seen["chosen"], seen["filtered"]) == (["zebra", MARKUP], "zebra", [MARKUP])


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
