"""Finding strategies by name or file, and what a user is told when theirs goes wrong."""

import json

import pytest
from support.sketches import sketch

from heuristics.coexec import Coexec
from optsched.core.errors import IllegalScheduleError, OptschedError
from optsched.strategy import STANDARD, load_strategies, load_strategy, run_strategy, save_parameters, strategy_picks

OWN = """
from __future__ import annotations
from dataclasses import dataclass

@dataclass(frozen=True)
class Mine:
    step: int = 1

    def order(self, region):
        return range(region.size)[:: self.step]

class Raises:
    def order(self, region):
        yield 1 // 0

class Forgets:
    def order(self, region):
        pass

backwards, number = Mine(-1), 3
"""


@pytest.fixture
def own(tmp_path):
    path = tmp_path / "my stratégies.py"
    path.write_bytes(b"\xef\xbb\xbf" + OWN.replace("\n", "\r\n").encode())
    return path


@pytest.fixture(scope="module")
def region():
    return sketch("a(p) b(a) c(b)")[0]


def parameter_file(folder, strategy="coexec", format="optsched-strategy/1", **parameters):
    path = folder / "fast.json"
    path.write_text(json.dumps({"format": format, "strategy": strategy, "parameters": parameters}))
    return str(path)


def test_every_installed_strategy_is_found():
    assert list(load_strategies())[:7] == [*STANDARD, "coexec-tuned", "learned"]


def test_a_class_in_a_file(own, region):
    [(name, strategy)] = load_strategies([f"{own}:Mine"]).items()
    assert (name, run_strategy(strategy, region)) == ("Mine", (0, 1, 2))
    assert [pick.instruction for pick in strategy_picks(strategy, region)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "error", "says"),
    [
        ("backwards", IllegalScheduleError, r"strategy Mine on region .* breaks the data edge from instruction 0 \(%a"),
        ("Raises", OptschedError, r"raised ZeroDivisionError at .*stratégies.py:14"),
        ("Forgets", IllegalScheduleError, "sequence of instruction indices"),
        ("number", OptschedError, "not a strategy"),
        ("Absent", OptschedError, "defines no 'Absent'"),
    ],
)
def test_a_faulty_strategy_is_explained(own, region, name, error, says):
    with pytest.raises(error, match=says):
        run_strategy(load_strategy(f"{own}:{name}"), region)


def test_a_file_that_does_not_load(tmp_path):
    (tmp_path / "bad.py").write_text("x = 1\ndef (\n")
    for source, says in (("bad.py:X", r"SyntaxError.*line 2"), ("absent.py:X", "cannot be read")):
        with pytest.raises(OptschedError, match=says):
            load_strategy(str(tmp_path / source))
    with pytest.raises(OptschedError, match="unknown strategy 'minreg': give one of source, default, min-reg"):
        load_strategy("minreg")


def test_a_parameter_file(tmp_path):
    source = parameter_file(tmp_path, revision="latest", rules=["stall", "excess"])
    assert load_strategies([source]) == {"fast": Coexec(revision="latest", rules=("stall", "excess"))}


def test_a_parameter_file_never_takes_an_installed_name(tmp_path):
    save_parameters(tmp_path / "coexec.json", "coexec", {"look_ahead": 3})
    loaded = load_strategies([str(tmp_path / "coexec.json"), "coexec"])
    assert loaded == {str(tmp_path / "coexec.json"): Coexec(look_ahead=3), "coexec": Coexec()}


def test_a_parameter_file_finds_its_code_from_anywhere(own, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_parameters(tmp_path / "out/first.json", f"{own.name}:Mine", {"step": 2})
    save_parameters(tmp_path / "out/deeper/second.json", "out/first.json", {"step": 3})
    monkeypatch.chdir(tmp_path / "out")
    assert (load_strategy("first.json").step, load_strategy("deeper/second.json").step) == (2, 3)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ({"lookahead": 1}, "no parameter 'lookahead'"),
        ({"look_ahead": "far"}, "look_ahead: Expected `int`"),
        ({"revision": "next"}, "revision: Invalid"),
        ({"rules": ["stall", "stall"]}, "at most once"),
        ({"revision": "x" * 2000}, "Invalid enum value 'x{1,100}$"),
        ({"ds_buffer": 0}, "at least 1"),
        ({"valu_to_memory": 2**32}, "at most 1000"),
        ({"lds_latenc": 1}, "the nearest are: lds_latency"),
        ({"strategy": "fast.json"}, "unknown strategy"),
        ({"format": "optsched-strategy/2"}, "a later release"),
    ],
)
def test_a_bad_parameter_file_is_named(tmp_path, content, says):
    with pytest.raises(OptschedError, match=rf"fast\.json.*{says}"):
        load_strategy(parameter_file(tmp_path, **content))
