"""`optsched tune`, on a strategy whose best parameters are known."""

import json
import sys
from pathlib import Path

import pytest
from support.command_line import optsched
from support.compilers import llc22

from optsched import tune_compiled
from optsched.analysis.resampling import function_of
from optsched.analysis.tune.split import held_out_functions, sampled
from optsched.core.region import Edge, Instruction, Origin, Region, Timing
from optsched.corpus import kernels
from optsched.formats.region_file import region_text
from optsched.strategy import load_strategy

pytest.importorskip("optuna")

OWN = """
from dataclasses import dataclass
from typing import Annotated
from optsched.parameters import Ranking

@dataclass(frozen=True)
class Sorter:
    kinds: Annotated[tuple[str, ...], Ranking] = ("ADD", "LOAD")
    idle: int = 4
    broken: bool = False

    def order(self, region):
        assert not self.broken
        place = {op: place for place, op in enumerate((*self.kinds, "USE"))}
        return sorted(range(region.size), key=lambda index: place[region.instructions[index].op])
"""


def kernel(name, adds):
    """The load should go first, and the additions in its shadow."""
    ops = [*["ADD"] * adds, "LOAD", "USE"]
    return Region(
        name=f"{name}.bb{adds}",
        opcodes=dict.fromkeys(ops, Timing("valu", 1, 1)),
        instructions=tuple(map(Instruction, ops)),
        edges=(Edge(adds, adds + 1, "data", 10),),
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "corpus").mkdir()
    for region in (kernel(name, adds) for name in "abc" for adds in (3, 5)):
        (tmp_path / f"corpus/{region.name}.json").write_text(region_text(region))
    return lambda *more: optsched("tune", "corpus", "--strategy=own.py:Sorter", "--workers=1", *more)


def test_it_finds_the_rule_order_that_matters(run):
    found = run("--trials=15", "--format=json").json
    assert [(each["parameter"], each["tuned"]) for each in found["changes"]] == [("kinds", ["LOAD", "ADD"])]
    assert found["changes"][0]["worth"] == pytest.approx(4 / 11)
    assert found["held_out"]["stock"]["mean_gap"] == pytest.approx(4 / 11)
    assert found["held_out"]["tuned"] == {"regions": 2, "within_limits": 2, "mean_gap": 0, "worst_gap": 0}
    assert sorted(found["held_out"]["kernels"] + found["training"]["kernels"]) == ["a", "b", "c"]
    assert found["failed_trials"] > 0
    scored = optsched("gap", "corpus/a.bb3.json", "--strategy=tuned.json", "--format=json", "--workers=1").json
    assert scored["regions"][0]["strategies"]["tuned"]["gap"]["cycles"] == [0, 0]


def test_values_that_lose_on_the_held_out_functions_are_not_recommended(run, tmp_path):
    [hidden] = held_out_functions("abc", 0.3, seed=0)
    for adds in (3, 5):  # here the additions should go first
        region = kernel(hidden, adds).replace(edges=(Edge(adds - 1, adds + 1, "data", 10),))
        (tmp_path / f"corpus/{region.name}.json").write_text(region_text(region))
    said = run("--trials=15").out
    assert "do WORSE" in said and "Use them" not in said


def test_a_search_that_finds_nothing_says_so_first_and_recommends_nothing(run):
    said = run("--trials=1").out
    assert said.splitlines()[1].startswith("No change did better") and "Use them" not in said


def test_a_study_resumes(run, tmp_path):
    def searches():
        return [each["trials"] for each in json.loads((tmp_path / "tuned.study").read_text())["searches"].values()]

    assert "after 4 trials" in run("--trials=4").out
    [first] = searches()
    assert "after 7 trials" in run("--trials=7").out
    [second] = searches()
    assert (second[:4], len(second)) == (first, 7)
    (tmp_path / "own.py").write_text(OWN.replace("idle: int = 4", "idle: int = 5"))
    assert "after 2 trials" in run("--trials=2").out
    assert searches()[0] == second


def test_an_installed_strategy(run):
    assert run("--strategy=coexec", "--trials=3", "--held-out=0", "-o", "out/mine.json").status == 0
    assert type(load_strategy("out/mine.json")) is type(load_strategy("coexec"))


@pytest.mark.parametrize(
    ("more", "says"),
    [
        (["--strategy=source"], "no parameters to tune"),
        (["-o", "corpus/a.bb3.json"], "not overwritten"),
        (["-o", "tuned.txt"], "must end in .json"),
    ],
)
def test_what_it_refuses(run, more, says):
    refused = run(*more)
    assert refused.status == 2 and says in refused.err


def test_a_damaged_study_is_named_and_kept(run, tmp_path):
    (tmp_path / "tuned.study").write_text('{"format": "optsched-study/1", "sear')
    refused = run()
    assert refused.status == 2 and "tuned.study" in refused.err
    assert (tmp_path / "tuned.study").read_text().endswith("sear")


def test_it_names_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    refused = run()
    assert refused.status == 2 and ".[tune]" in refused.err


def test_a_kernel_is_held_out_whole():
    regions = [kernel(f"r{k}", 1).replace(origin=Origin(f"{k}.mir", f"f{k % 4}")) for k in range(12)]
    functions = [function_of(region.origin, region.name) for region in regions]
    assert len(set(functions)) == 4
    splits = {tuple(held_out_functions(functions, 0.5, seed)) for seed in range(10)}
    assert len(splits) > 1 and {len(split) for split in splits} == {2}


def test_the_corpus_keeps_its_split_and_a_sample_has_many_functions():
    chosen = sampled([Path("corpus:")], 30, seed=0)
    training = [each for each in chosen if each.split == "train"]
    assert len({each.function for each in training}) == len(training) == 30
    assert [each for each in chosen if each.split == "test"] == kernels(split="test")
    tested = {each.function for each in kernels(split="test")}
    assert set(held_out_functions((each.function for each in chosen), 0.3, seed=1)) == tested


SMALL = "corpus:mfma_gemm_tiles1_depth64.gfx950"


@pytest.mark.parametrize(("aim", "target", "figure"), [("compiled", "90a", "change"), ("order", "942", "order_change")])
def test_a_compilers_flag_is_worth_what_compare_says(tmp_path, aim, target, figure):
    stock, better = f"{llc22().name} -misched=gcn-iterative-minreg", "-misched=gcn-max-occupancy"
    common = f"corpus:mfma_gemm_tiles2_depth32.gfx{target}", "--jobs=1", "--time-limit=0", "--format=json"
    space = f"--flag={better}", "--flag=-misched-fusion=false", "--trials=3", "--held-out=0"
    found = optsched("tune", f"--strategy={stock}", *space, f"--aim={aim}", "-o", tmp_path / "t.flags", *common).json
    assert (tmp_path / "t.flags").read_text() == f"{better}\n"
    [change] = optsched("compare", stock, f"llc-22 {better}", *common).json["changes"]
    assert found["training"]["change"]["mean"] == pytest.approx(change[figure]) and change[figure] < 0


def test_a_file_with_functions_on_both_sides_is_split_by_function(tmp_path):
    for name in ("one", "two"):
        body = "%v = load <4 x float>, ptr addrspace(1) %p\n store <4 x float> %v, ptr addrspace(3) null\n ret void"
        functions = (f"define amdgpu_kernel void @{each}(ptr addrspace(1) %p) {{\n {body}\n}}\n" for each in "fg")
        (tmp_path / f"{name}.ll").write_text("".join(functions))
    settings = {"flags": ["-misched-fusion=false"], "trials": 2, "target": "gfx942", "jobs": 1}
    found = tune_compiled(llc22().name, tmp_path, **settings)
    assert sorted([found.training.kernels, found.held_out.kernels]) == [["f"], ["g"]]
    assert (found.training.loops, found.held_out.loops, found.parameters["flags"]) == (2, 2, ())


def test_a_strategy_is_compiled_as_apply_compiles_it(tmp_path):
    common = SMALL, "--strategy=coexec", f"--llc={llc22().name}", "--format=json"
    found = optsched("tune", *common, "--aim=compiled", "--trials=1", "--held-out=0", "-o", tmp_path / "t.json").json
    [kernel] = optsched("apply", *common, "-o", tmp_path / "k.mir").json["kernels"]
    before, after = (kernel[side]["loops"][0]["final"] for side in ("before", "after"))
    slower = after["cycles"] / after["cu_waves"] / (before["cycles"] / before["cu_waves"]) - 1
    assert found["training"]["stock"]["change"]["mean"] == pytest.approx(slower)


@pytest.mark.parametrize(
    ("more", "says"),
    [
        (["--flag=-no-such-flag"], "refuses -no-such-flag"),
        (["--flag=-misched-limit=9..1"], "empty range"),
        (["--flag=misched"], "expected -NAME"),
        (["-o", "tuned.json"], "must end in .flags"),
        (["--flag=-misched-cluster", "--strategy=coexec"], "is for a real compiler"),
    ],
)
def test_flags_that_it_refuses(more, says):
    refused = optsched("tune", SMALL, f"--strategy={llc22().name}", *more)
    assert refused.status == 2 and says in refused.err
