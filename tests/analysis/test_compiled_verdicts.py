"""`gap`, `compare` and `frontier` answer for the compiled loop on a whole CU."""

import json
import os
import re
from functools import partial

import pytest
from msgspec import structs
from support.cache_entries import entry
from support.command_line import optsched as cli
from support.compilers import CASES, EXAMPLE_IR, EXAMPLE_MIR, llc22, triton
from support.samples import SAMPLES

import optsched
from optsched import Final, RegionResult, Results, StrategyResult
from optsched.analysis import frontier, runner
from optsched.core.compiled import Compiled
from optsched.report.comparison import render_comparison
from optsched.solver import allowance

QUICK = "--time-limit=0.1", "--workers=1"


def said(*arguments):
    run = cli(*arguments)
    assert run.status == 0, run.err
    return " ".join(run.out.split())


def test_an_order_that_is_better_but_compiles_to_the_same_loop_is_no_change(solves):
    sides = llc22().command[0], CASES / "topdown-llc"
    for a, b in (sides, sides[::-1]):
        run = cli("compare", a, b, CASES / "tile3.ll", "--fail-above=0", "--format=json")
        [change] = run.json["changes"]
        assert (run.status, change["verdict"], change["level"], run.json["mean_change"]) == (0, "same", "cu", 0)
        assert abs(change["order_change"]) > 0.09
    assert "by -9.3%, but that does not survive compilation" in said("compare", *sides, CASES / "tile3.ll")
    assert solves == [("tile.bb6", "cycles", None)]  # one brief solve, for the gaps


def test_compare_solves_only_when_asked_for_the_gaps(solves):
    arguments = "compare", "default", "min-reg", EXAMPLE_MIR, "--llc=none", *QUICK
    assert "gap" not in said(*arguments) and solves == []
    assert "B's gap" in said(*arguments, "--gaps") and solves


def test_a_hint_that_helps_the_order_and_hurts_the_loop_is_a_loss():
    files = CASES / "tile4.ll", CASES / "tile4_iglp.ll"
    arguments = "gap", *files, f"--llc={llc22().name}", "--time-limit=0.3", "--workers=1", "--deterministic"
    plain, hinted = cli(*arguments, "--format=json").json["regions"]
    assert hinted["strategies"]["llvm-max-ilp"]["cycles"] < plain["strategies"]["llvm-max-ilp"]["cycles"]
    assert hinted["strategies"]["default"]["order"] == hinted["strategies"]["llvm-default"]["order"]
    assert (
        hinted["final"]["waves"] == plain["final"]["waves"]
        and hinted["final"]["cycles"] > 1.2 * plain["final"]["cycles"]
    )
    leads = re.findall(r"== \S+ As compiled: ([\d.]+) cycles", said(*arguments))
    assert list(map(float, leads)) == [plain["final"]["cycles"], hinted["final"]["cycles"]]
    assert hinted["final"]["bound"] <= hinted["final"]["best"] < hinted["final"]["cycles"]
    applied = optsched.apply_assembly(
        llc22().run(files[1], ".ll", ["-O3", "-mcpu=gfx950"]), None, 0.3, deterministic=True
    )
    assert hinted["final"]["best"] == applied.applied.loops[0].after.cycles


def test_each_real_row_has_the_figures_of_its_own_compilation_and_the_api_has_them_too():
    llc = llc22()
    [region] = cli("gap", CASES / "tile4.ll", f"--llc={llc.name}", "--time-limit=0", "--format=json").json["regions"]
    for name, flags in (("llvm-default", []), ("llvm-max-ilp", ["-misched=gcn-max-ilp"])):
        assembly, final = (
            llc.run(CASES / "tile4.ll", ".ll", ["-O3", "-mcpu=gfx950", *flags]),
            region["strategies"][name]["final"],
        )
        assert final["cycles"] == optsched.score_assembly(assembly)[0].final.cycles
        assert final["registers"] == int(re.search(r"TotalNumVgprs: (\d+)", assembly)[1])
        assert final.keys() >= {"waves", "spill_bytes", "copies", "bound", "best", "mfma_use"}
    assert region["strategies"]["default"]["final"] is None
    results = optsched.gap(optsched.load(CASES / "tile4.ll", real_orders=True, llc=llc.name), time_limit=0)
    [own] = json.loads(optsched.render(results, "json"))["regions"]
    assert [own[key] for key in ("final", "compiled", "limits")] == [
        region[key] for key in ("final", "compiled", "limits")
    ]


def test_a_loop_of_several_regions_has_one_answer_and_is_searched_once(tmp_path, monkeypatch):
    searches, real = [], runner.search_compiled
    monkeypatch.setattr(runner, "search_compiled", lambda **given: searches.append(given) or real(**given))
    barrier = r"\g<0>\n  call void @llvm.amdgcn.sched.barrier(i32 0)"
    text = re.sub(r".*call .*@llvm.amdgcn.mfma.*", barrier, (CASES / "tile4.ll").read_text(), count=2)
    (tmp_path / "k.ll").write_text(text)
    arguments = "gap", tmp_path / "k.ll", f"--llc={llc22().name}", *QUICK
    regions = cli(*arguments, "--format=json").json["regions"]
    assert len(regions) > 1 and all(each["final"] == regions[0]["final"] for each in regions)
    assert regions[0]["final"]["searched"] and len(searches) == 1
    report, total = said(*arguments), sum(each["strategies"]["source"]["cycles"] for each in regions)
    assert report.count("As compiled:") == 1 and re.search(rf" source[\w, -]* {total} ", report)
    compared = said("compare", "llvm-default", "llvm-max-ilp", tmp_path / "k.ll", f"--llc={llc22().name}")
    assert sum(map(int, re.search(r"(\d+) worse, (\d+) better, (\d+) the same", compared).groups())) == 1


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the samples")
@pytest.mark.parametrize("command", ["gap", "frontier"])
def test_the_lds_of_a_cache_entry_leaves_one_wave(tmp_path, command):
    triton()
    sample = SAMPLES / "triton/gemm_bf16_256x128x64.gfx950.ll"
    folder = entry(tmp_path / "A", shared=101_312, llir=sample.read_text(), amdgcn=sample.with_suffix(".s").read_text())
    [region] = cli(command, folder, "--time-limit=0", "--format=json").json["regions"]
    assert (region["final"]["waves"], region["final"]["occupancy_limit"], region["limits"]["vector"]) == (1, "LDS", 512)
    assert [step["waves"] for step in region["steps"]] == [1] * (command == "frontier")


@pytest.mark.parametrize(
    ("options", "offered"),
    [(["--lds=60000"], [2, 1]), (["--workgroup-waves=16"], [8, 4]), (["--lds=90000", "--waves=4"], [None, 1])],
)
def test_a_frontier_offers_no_waves_that_the_launch_forbids(options, offered):
    [region] = cli("frontier", EXAMPLE_MIR, "--llc=none", *options, "--time-limit=0", "--format=json").json["regions"]
    assert [step["waves"] for step in region["steps"]] == offered


def test_a_frontier_says_what_the_compiler_makes_of_another_wave():
    llc, held = llc22(), re.sub(r'(?<="amdgpu-waves-per-eu"=")[^"]*', "5,5", EXAMPLE_IR.read_text())
    [theirs] = optsched.score_assembly(llc.run(held, ".ll", ["-O3", "-mcpu=gfx950"]))
    [region] = optsched.load(EXAMPLE_IR, llc=llc.name, other_waves=True)
    result = optsched.frontier(region, time_limit=0)
    [step] = [each for each in result.steps if each.waves == 5]
    assert step.compiled.spill_bytes == theirs.spills > 0 and step.compiled.final.cycles == theirs.final.cycles
    assert step.slowdown == pytest.approx(result.final.throughput / theirs.final.throughput - 1)
    text = " ".join(optsched.render(Results(regions=(result,))).split())
    assert re.search(
        rf"Compiled for 5 waves, it takes \d+ registers, spills {theirs.spills} bytes and is \S+ slower", text
    )


def test_a_kernels_regions_share_the_time_limit_of_frontier(monkeypatch):
    limits, real = [], allowance.frontier_allowing

    def spy(region, options, *rest):
        limits.append(options.time_limit)
        return real(region, frontier.replace(options, time_limit=0), *rest)

    monkeypatch.setattr(allowance, "frontier_allowing", spy)
    said("frontier", EXAMPLE_MIR, "--all-regions", "--llc=none", "--time-limit=30", "--deterministic", "--jobs=1")
    assert len(limits) > 1 and sum(limits) == pytest.approx(30)


def run_with(cycles, waves=2, order=100, error=0.06):
    final = Final(waves=waves, cu_waves=4 * waves, registers=99, spill_bytes=0, copies=0, cycles=cycles, error=error)
    rows = {"s": StrategyResult((0,), order, {"vector": 99}, True, {})}
    compiled = {"s": Compiled(waves, 99, 0, 0, order, final)}
    return Results(
        regions=(RegionResult(name="r", instructions=1, mode="", limits={}, strategies=rows, compiled=compiled),)
    )


@pytest.mark.parametrize(
    ("after", "verdict", "within", "words"),
    [
        ({"cycles": 1000, "order": 150}, "same", None, "does not survive compilation"),
        ({"cycles": 1005}, "same", "noise", "within the model's noise"),
        ({"cycles": 970}, "better", "model error", "within the model's error"),
        ({"cycles": 1200, "order": 50}, "worse", None, "+20.0%"),
        ({"cycles": 1200, "waves": 3}, "mended", None, "more waves, -20.0%"),
        ({"cycles": 1800, "waves": 3}, "worse", None, "+20.0%"),
        ({"cycles": 400, "waves": 1}, "broken", None, "lost wave, -20.0%"),
        ({"cycles": 400, "waves": 1}, "broken", None, "1 gains time in spite of a lost wave"),
    ],
)
def test_the_verdict_is_the_throughput_of_the_cu(after, verdict, within, words):
    compared = optsched.compare_results(run_with(1000), run_with(**after))
    assert (compared.changes[0].verdict, compared.changes[0].within) == (verdict, within)
    assert words in " ".join(render_comparison(compared).split())
    assert compared.passes(1) == (verdict not in ("worse", "broken"))


def test_a_gate_that_is_set_under_the_noise_refuses_what_it_was_told_to():
    assert not optsched.compare_results(run_with(1000), run_with(1005)).passes(0)


def test_a_result_without_compiled_code_is_compared_by_its_order():
    before = run_with(1000)
    before = structs.replace(before, regions=(structs.replace(before.regions[0], compiled={}),))
    [change] = optsched.compare_results(before, run_with(500, order=110)).changes
    assert (change.level, change.verdict) == ("order", "worse")
    assert optsched.compare_results(before, run_with(1000)).passes(0)
    assert not optsched.compare_results(run_with(1000), before).passes(100)


@pytest.mark.parametrize(("machine", "line"), [("hardware", "measured error is 6 %"), ("llvm", "Nothing was measured")])
def test_every_report_states_the_models_error(tmp_path, machine, line):
    page, options = tmp_path / "page.html", ("--machine", machine, "--llc=none", "--time-limit=0")
    for command in (["gap"], ["frontier"], ["explain"], ["compare", "default", "min-reg"]):
        assert line in said(*command, EXAMPLE_MIR, *options, "--html", page) and line in page.read_text()
    assert line in said("gap", EXAMPLE_MIR, *options, "--format=markdown")
    assert line in said("apply", EXAMPLE_MIR, "-o", tmp_path / "out.mir", *options)
    assert line in said("rank", EXAMPLE_MIR.with_suffix(".s"), *options)
    assert line in said("solve", EXAMPLE_MIR, *options)
    assert line in said("reduce", EXAMPLE_MIR, "-o", tmp_path / "small.json", *options)


@pytest.mark.parametrize("command", ["gap", "solve"])
def test_two_versions_of_a_kernel_are_compared_by_their_compiled_loops(tmp_path, command):
    """The hint makes the order of `default` 13 % better, and leaves the best order as it was."""
    for name in ("tile4", "tile4_iglp"):
        (tmp_path / "k.ll").write_text((CASES / f"{name}.ll").read_text())
        run = cli(command, tmp_path / "k.ll", f"--llc={llc22().name}", "--time-limit=0", "--format=json")
        (tmp_path / f"{name}.json").write_text(run.out)
    sides = tmp_path / "tile4.json", tmp_path / "tile4_iglp.json"
    for (a, b), status, verdict in ((sides, 1, "worse"), (sides[::-1], 0, "better")):
        run = cli("compare", a, b, "--fail-above=0", "--format=json")
        changes = {each["strategy"]: each for each in run.json["changes"]}
        assert changes["as compiled"]["verdict"] == verdict and {each["level"] for each in changes.values()} == {"cu"}
        assert run.status == status
    assert " as compiled" not in said("compare", sides[0], sides[0])


@pytest.mark.parametrize(("lds", "status"), [((20_480, 200_000), 1), ((200_000, 20_480), 0)])
def test_the_gate_sees_a_kernel_that_no_longer_launches(tmp_path, lds, status):
    for side, size in zip("ab", lds, strict=True):
        run = cli("solve", EXAMPLE_MIR, f"--llc={llc22().name}", f"--lds={size}", "--time-limit=0", "--format=json")
        (tmp_path / f"{side}.json").write_text(run.out)
    run = cli("compare", tmp_path / "a.json", tmp_path / "b.json", "--fail-above=0")
    assert run.status == status and "CANNOT LAUNCH" in run.out


@pytest.mark.parametrize(("limit", "share"), [(0.25, 0.25), (None, 1), (60, 6)])
def test_the_compiled_loop_is_searched_briefly(monkeypatch, limit, share):
    limits = {}

    def spy(real, region, options, **rest):
        limits[region.code is not None] = options.time_limit
        return real(region, options=frontier.replace(options, time_limit=0), **rest)

    for name in ("measure_gaps", "search_compiled"):
        monkeypatch.setattr(runner, name, partial(spy, getattr(runner, name)))
    optsched.gap(optsched.load(CASES / "tile4_iglp.ll", llc=llc22().name), [], time_limit=limit)
    assert limits == {False: limit or 10, True: share}


def test_a_compiled_loop_that_is_searched_while_the_strategies_run_has_the_same_result(monkeypatch, tmp_path):
    def noted(**given):
        with (tmp_path / "searches").open("a") as file:
            print("here" if os.getpid() == parent else "ahead", file=file)
        return real(**given)

    def result(small_run):
        monkeypatch.setattr(runner, "SMALL_RUN", small_run)
        [found] = optsched.gap(regions, ["source"], time_limit=0.1, deterministic=True).regions
        return found.final, found.strategies

    regions, parent = optsched.load(CASES / "tile4_iglp.ll", llc=llc22().name), os.getpid()
    real = runner.search_compiled
    monkeypatch.setattr(runner, "search_compiled", noted)
    monkeypatch.setattr(runner, "available_cores", lambda: 2)
    ahead, after = result(small_run=0), result(small_run=10_000)
    assert ahead == after and ahead[0].best < ahead[0].cycles
    assert (tmp_path / "searches").read_text().split() == ["ahead", "here"]
