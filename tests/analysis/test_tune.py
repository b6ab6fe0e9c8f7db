"""`optsched tune`, on a strategy whose best parameters are known."""

import json
import sys

import pytest
from support.command_line import optsched

from optsched.analysis.tune.corpus import held_out_kernels, kernel_of
from optsched.core.region import Edge, Instruction, Origin, Region, Timing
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
    assert len({kernel_of(region) for region in regions}) == 4
    splits = {tuple(held_out_kernels(regions, 0.5, seed)) for seed in range(10)}
    assert len(splits) > 1 and {len(split) for split in splits} == {2}
