"""Files that earlier releases wrote still open whole. They are never written again."""

import json
import shutil
from pathlib import Path

import pytest
from support.command_line import optsched as run
from support.compilers import EXAMPLE_MIR

import optsched

STORED = Path(__file__).with_name("0.1.0")


def holds(document, stored):
    """Whether all that was stored is in the document, which may have more keys."""
    if isinstance(stored, dict):
        return isinstance(document, dict) and all(holds(document.get(key), each) for key, each in stored.items())
    if isinstance(stored, list):
        return isinstance(document, list) and len(document) == len(stored) and all(map(holds, document, stored))
    return document == stored


@pytest.mark.parametrize(("name", "optimum"), [("region.json", 205), ("assembly_region.json", 223)])
def test_a_region_keeps_its_optimum(name, optimum):
    (region,) = optsched.load(STORED / name)
    best = optsched.solve(region, time_limit=60)
    assert (best.status, best.value) == ("optimal", optimum)


@pytest.mark.parametrize("name", ["region.json", "assembly_region.json"])
def test_importing_a_region_again_loses_nothing(name, tmp_path):
    assert run("import", STORED / name, "-o", tmp_path).status == 0
    (written,) = tmp_path.glob("*.json")
    assert holds(json.loads(written.read_text()), json.loads((STORED / name).read_text()))


@pytest.mark.parametrize(("opcode", "note"), [("s_barrier", "timed on gfx950/hardware"), ("s_own", "not timed")])
def test_a_region_of_assembly_opens_without_the_users_own_machine(opcode, note, tmp_path):
    stored = json.loads((STORED / "assembly_region.json").read_text().replace("s_barrier", opcode))
    (tmp_path / "own.json").write_text(json.dumps(stored | {"target": "gfx999", "machine": "gfx999/next (next.toml)"}))
    (result,) = optsched.gap(optsched.load(tmp_path / "own.json"), ["source"], time_limit=0).regions
    assert note in result.origin.notes[-1] and result.solutions["cycles"].value >= 223


@pytest.mark.parametrize("name", ["results.json", "frontier_results.json", "assembly_results.json"])
def test_results_open_whole(name):
    results = optsched.load_results(STORED / name)
    stored = json.loads((STORED / name).read_text())
    assert holds(json.loads(optsched.render(results, "json"))["regions"], stored["regions"])
    assert stored["regions"][0]["name"] in optsched.render(results)


def test_a_machine_file_keeps_its_figures():
    machine = optsched.load_machine(None, STORED / "machine.toml")
    assert machine.opcode("ds_read_b128").timing.latency == 20
    assert run("gap", STORED / "region.json", "--machine", STORED / "machine.toml", "--time-limit", 0.2).status == 0
    assert "no [cu] table" in machine.accuracy
    assert optsched.load_machine(None, STORED / "machine_gfx1250.toml").target == "gfx1250"


def test_parameters_load():
    stored = json.loads((STORED / "parameters.json").read_text())["parameters"]
    strategy = optsched.load_strategy(str(STORED / "parameters.json"))
    assert json.loads(json.dumps({name: getattr(strategy, name) for name in stored})) == stored


def test_a_study_keeps_its_trials(tmp_path):
    pytest.importorskip("optuna")
    shutil.copy(STORED / "parameters.study", tmp_path)
    quickly = ("--trials", 1, "--held-out", 0, "--time-limit", 0.2)
    tuned = run("tune", STORED / "region.json", *quickly, "-o", tmp_path / "parameters.json")
    assert tuned.status == 0, tuned.err
    stored = json.loads((STORED / "parameters.study").read_text())
    assert holds(json.loads((tmp_path / "parameters.study").read_text()), stored)


@pytest.mark.parametrize(
    ("path", "objective", "optimum"),
    [
        (STORED / "region.json", "cycles", 205),
        (STORED / "region.json", "registers", 48),
        (STORED / "assembly_region.json", "cycles", 223),
        (EXAMPLE_MIR, "cycles", 205),  # which is now read as a slightly different problem
    ],
)
def test_a_cache_gives_its_schedules_but_no_bound(path, objective, optimum, tmp_path, solves):
    cache = shutil.copytree(STORED / "cache", tmp_path / "cache")
    (cache / "results-1/86/damaged").mkdir()
    (cache / "results-1/86/damaged/entry.json").write_text('{"solution":{"order":[')
    region = optsched.load(path, llc="none")[0].replace(orders={})
    assert optsched.solve(region, objective, time_limit=0, cache=cache).value <= optimum
    assert solves[0][-1] is None
    assert optsched.solve(region, objective, time_limit=0).value > optimum
