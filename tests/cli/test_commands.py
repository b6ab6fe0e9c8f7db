import csv
import io
import json
import random
import re
import subprocess
import sys

import pytest
from support import brute_force
from support.command_line import optsched as cli
from support.random_regions import random_order, random_region
from support.tiny_regions import distinct, two_loads, write

import optsched
from optsched.cli import COMMANDS
from optsched.report.cells import gap_text


def only_region(*arguments):
    run = cli(*arguments, "--format=json", "--workers=1")
    assert run.status == 0, run.err
    (region,) = run.json["regions"]
    return region


def test_help_loads_nothing_heavy():
    code = "import sys, optsched.cli\ntry: optsched.cli.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "frontier" in loaded
    assert not {"numpy", "numba", "ortools", "rich", "msgspec", "networkx"} & set(loaded)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    run = cli(command, "--help")
    assert run.status == 0
    assert f"Usage: optsched {command}" in run.out


def test_solve_reports_the_objective_asked_for(tmp_path):
    folder = write(tmp_path, two_loads())
    region = only_region("solve", folder)
    assert (region["name"], region["instructions"], region["mode"]) == ("pair", 4, "one-pass")
    assert (region["limits"], region["strategies"]) == ({"vector": 8}, {})
    best = region["solutions"]["cycles"]
    assert (best["status"], best["value"], best["lower_bound"]) == ("optimal", 12, 12)
    assert sorted(best["issue"]) == [0, 1, 10, 11]
    assert only_region("solve", folder, "--max-vector=7")["solutions"]["cycles"]["value"] == 22
    assert (
        only_region("solve", folder, "--objective=registers", "--max-vector=1")["solutions"]["registers"]["value"] == 5
    )


def test_gaps_and_recorded_orders(tmp_path):
    orders = {"fast": [0, 2, 1, 3], "broken": [1, 0, 2, 3], "short": [0], "source": [2, 3, 0, 1]}
    folder = write(tmp_path, two_loads(orders=orders))
    region = only_region("gap", folder)
    assert {"source", "default", "min-reg", "coexec", "pipeline", "source (recorded)"} <= region["strategies"].keys()
    assert region["strategies"]["source"]["gap"] == {"cycles": [pytest.approx(10 / 12)] * 2, "registers": [0, 0]}
    assert region["strategies"]["fast"]["gap"] == {"cycles": [0, 0], "registers": [pytest.approx(0.6)] * 2}
    assert region["unscored"].keys() == {"broken", "short"}
    assert "breaks the data edge from instruction 0" in region["unscored"]["broken"]
    over = only_region("gap", folder, "--max-vector=7")["strategies"]["fast"]
    assert (over["within_limits"], over["gap"]["cycles"]) == (False, None)


def test_gaps_agree_with_brute_force():
    for seed in range(40):
        region = random_region(seed, 6)
        region = region.replace(orders={"given": tuple(random_order(random.Random(seed), region))})
        (result,) = optsched.gap(region, ["source"], workers=1).regions
        fewest = brute_force.fewest_cycles(region)
        for each in result.strategies.values():
            expected = (pytest.approx(each.cycles / fewest - 1),) * 2 if each.within_limits and fewest else None
            assert each.gap["cycles"] == expected
            assert all(figure >= 0 for figure in each.gap["registers"] or ())


def test_a_limit_that_no_order_meets_is_explained(tmp_path):
    folder = write(tmp_path, two_loads(limits={"vector": 4}))
    region = only_region("gap", folder)
    assert region["solutions"]["cycles"]["status"] == "infeasible"
    assert sum(value["width"] for value in region["live_at_peak"]) == 5
    assert all(each["gap"]["cycles"] is None for each in region["strategies"].values())
    assert re.search(
        r"No order fits the limits: \w.*Live at the peak.* 5 in all: \d", cli("gap", folder).out, re.DOTALL
    )
    assert "No order fits" in cli("solve", folder).out


def test_a_region_with_no_instructions(tmp_path):
    folder = write(tmp_path, two_loads(instructions=[], edges=[], values=[]))
    assert only_region("gap", folder)["solutions"]["cycles"]["value"] == 0
    assert cli("gap", folder).status == cli("frontier", folder).status == 0


def test_frontier_says_what_each_occupancy_costs(tmp_path):
    region = two_loads(limits={"vector": 60, "vgpr": 60})
    for value in region["values"][::2]:
        value["width"] = 70
    folder = write(tmp_path, region)
    result = only_region("frontier", folder)
    steps = {step["waves"]: step for step in result["steps"]}
    assert [steps[waves]["solution"]["value"] for waves in (None, 8, 7, 4, 3, 1)] == [None, None, 22, 22, 12, 12]
    assert steps[8]["solution"]["status"] == "infeasible"
    assert (steps[4]["cost"], steps[3]["cost"]) == ([pytest.approx(10 / 12)] * 2, [0, 0])
    text = cli("frontier", folder).out
    assert "8 waves (64 registers): cannot fit" in text
    assert "4 waves (128 registers): fits in 22 cycles, which is 83.3% more" in text
    assert "3 waves (168 registers): fits in 12 cycles, at no cost" in text
    assert "Live at the peak" in text and "2 waves" not in text
    assert "1 wave (512 registers): fits" in cli("frontier", folder, "--waves=1").out


def test_the_frontiers_verdict_on_a_limit_agrees_with_brute_force():
    for seed in range(25):
        region = random_region(seed, 6, limits=False)
        limit = brute_force.fewest_registers(region) + seed % 4 - 1
        limited = region.replace(limits={"vector": max(limit, 0)})
        (step,) = optsched.frontier(limited, workers=1).steps
        fewest = brute_force.fewest_cycles(limited)
        assert (step.solution.value, step.solution.lower_bound) == (fewest, fewest)
        if fewest:
            assert step.cost == (pytest.approx(fewest / brute_force.fewest_cycles(region) - 1),) * 2


@pytest.mark.parametrize("command", ["gap", "solve", "frontier"])
def test_a_repeatable_run_gives_the_same_bytes(command, tmp_path):
    for seed in range(3):
        optsched.save(random_region(seed, 20), tmp_path / f"{seed}.json")
    fresh = ["--no-cache"] if command == "gap" else []
    runs = [
        cli(command, tmp_path, "--deterministic", "--time-limit=0.1", "--format=json", *more).out
        for more in (["--jobs=1"], ["--jobs=1"], ["--jobs=2", *fresh])
    ]
    assert len({re.sub(r'"seconds": [\d.e-]+', "", each) for each in runs}) == 1
    assert len(json.loads(runs[0])["regions"]) == 3


@pytest.mark.parametrize("command", ["gap", "frontier"])
def test_saved_results_read_back(command, tmp_path):
    saved = cli(command, write(tmp_path / "in", *distinct(2)), "--format=json").out
    (tmp_path / "saved.json").write_text(saved)
    assert optsched.render(optsched.load_results(tmp_path / "saved.json"), "json") == saved


@pytest.mark.parametrize("command", ["gap", "solve", "frontier"])
def test_the_table_fits_100_columns_and_control_characters_stay_text(command, tmp_path):
    name = "\x1b[2J\n" + "long" * 60
    text = cli(command, write(tmp_path, two_loads(name, orders={name: [0, 2, 1, 3]}))).out
    assert max(map(len, text.splitlines())) <= 100
    assert "\x1b" not in text and r"\x1b[2J\n" in text
    assert "proved" in text and "gfx950" in text


def test_the_report_on_one_loop_is_a_verdict_and_one_table(tmp_path):
    lines = cli("gap", write(tmp_path, two_loads())).out.splitlines()
    assert lines[1] == "The best order takes 12 cycles (proved); default takes 22, which is 83.3% more."
    assert sum(line.startswith("---") for line in lines) == 1 and len(lines) < 25
    assert any(line.startswith("source, default") for line in lines)  # one order, so one row


def test_the_report_on_many_has_a_line_for_each_loop_and_for_each_strategy(tmp_path):
    folder = write(tmp_path, *(two_loads(name) for name in "ab"), *(two_loads(x, limits={"vector": 5}) for x in "cd"))
    short, whole = cli("gap", folder).out, cli("gap", folder, "--details").out
    rows = [line.split()[:3] for line in short.splitlines()]
    assert ["a", "12", "83.3%"] in rows and ["d", "22", "0.0%"] in rows
    assert "source 35.4%" in " ".join(short.split()) and "found in 2 of 4 loops" in short
    assert "Its worst gap is 83.3%, in a." in " ".join(short.split())
    assert ["source", "4", "41.7%", "83.3%", "50.0%", "0", "0.0%"] in map(str.split, whole.splitlines())
    assert "Register limit: 5 vector." in whole


def test_a_gap_reads_as_nothing_only_when_it_is_nothing():
    assert [gap_text(each) for each in ((0, 0), (1e-5, 1e-5), (0, 0.25), (0.1, None))] == [
        *("0.0%", "<0.1%", "0.0..25.0%", ">=10.0%")
    ]


def test_names_stay_text_in_csv_and_markdown(tmp_path):
    folder = write(tmp_path, two_loads('=SUM(1,"2")', orders={"<b>|*x*": [0, 2, 1, 3]}))
    rows = list(csv.DictReader(io.StringIO(cli("gap", folder, "--format=csv").out)))
    assert {row["region"] for row in rows} == {'\'=SUM(1,"2")'}
    assert [row["cycles"] for row in rows if row["name"] in ("cycles", "source")] == ["12", "22"]
    assert r" \<b\>\|\*x\* " in cli("gap", folder, "--format=markdown").out


def test_html_is_written_beside_the_report(tmp_path):
    run = cli("gap", write(tmp_path, two_loads()), "--html", tmp_path / "page.html")
    assert run.status == 0 and "optimum" in run.out
    assert "pair" in (tmp_path / "page.html").read_text()
    assert cli("gap", "--html", tmp_path / "0000.json", tmp_path).status == 2
    assert optsched.load(tmp_path / "0000.json")[0].name == "pair"


@pytest.mark.parametrize(
    "options",
    [
        "--time-limit=nan",
        "--time-limit=-1",
        "--jobs=0",
        "--waves=99",
        "--waves=2 --max-vector=9",
        "--machine=nothing",
        "--set=lds.latency",
        "--target=gfx1",
        "--strategy=nothing",
        "--format=xml",
    ],
)
def test_bad_options_are_refused_once(options, tmp_path):
    run = cli("gap", write(tmp_path, two_loads()), *options.split())
    assert (run.status, run.out, len(re.findall("(?im)^error:", run.err))) == (2, "", 1)


def test_a_printed_machine_can_be_loaded(tmp_path):
    assert "gfx950/hardware (default)" in cli("machine").out
    (tmp_path / "mine.toml").write_text(cli("machine", "gfx942", "--set", "memory.latency=123").out)
    assert cli("machine", tmp_path / "mine.toml", "--format=json").json["memory"]["latency"] == 123


def test_gap_says_how_little_the_busiest_resource_needs(tmp_path):
    assert "The busiest resource, issue port, needs 4 cycles." in cli("gap", write(tmp_path, two_loads())).out


def test_the_summary_tells_an_infeasible_limit_from_an_open_proof(tmp_path):
    folder = write(tmp_path, two_loads("fits"), two_loads("cannot", limits={"vector": 3}))
    assert (
        "Cycles: the optimum is proved in 1 of 2, and 1 cannot fit the limits." in cli("gap", folder, "--details").out
    )
