"""Whatever a user's strategy does, it is named, and the others are still scored."""

import json
import os
import subprocess
import sys
from random import Random

import pytest
from support.compilers import CASES
from support.ordinary_files import written

import optsched
from optsched.strategy import StrategyError, inactive_reason, load_strategy, run_strategy

BAD = """
import itertools, os, signal, sys
class Exits:
    def order(self, region): sys.exit(0)
class Vanishes:
    def order(self, region): os._exit(3)
class Killed:
    def order(self, region): os.kill(os.getpid(), signal.SIGKILL)
class Forever:
    def order(self, region):
        while True: pass
class ForeverInC:
    def order(self, region): return sum(itertools.repeat(0))
class Endless:
    def order(self, region):
        while True: yield 0
class Eats:
    def order(self, region):
        self.meal = b"x" * 2**26
        signal.pause(), signal.pause(), signal.pause()
class Deep:
    def order(self, region): return self.order(region)
class Prints:
    print("loading")
    calls = 0
    def order(self, region):
        print("debug"), os.system("echo native")
        self.calls += 1
        return range(region.size)
    def inactive(self, region): return f"call {self.calls}"
"""
MINE = """
from {module} import ORDER
class Mine:
    def order(self, region):
        import later
        return ORDER[::later.STEP]
"""


@pytest.fixture(scope="module")
def region():
    return optsched.load(CASES / "tiny.json")[0]


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("Exits", "raised SystemExit at"),
        ("Vanishes", "ended its process with status 3"),
        ("Killed", "crashed"),
        ("Forever", "did not end in 0.1 s"),
        ("ForeverInC", "did not end in 0.1 s"),
        ("Endless", "each index from 0 to 3 once"),
        pytest.param("Eats", "took over 0.03 GB", marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux")),
        ("Deep", "RecursionError"),
    ],
)
def test_it_is_named_and_the_rest_are_scored(name, says, region, tmp_path, monkeypatch):
    strategies = {"bad": load_strategy(f"{written(tmp_path, BAD, 'bad.py')}:{name}"), "source": "source"}
    monkeypatch.setenv("OPTSCHED_STRATEGY_TIMEOUT", "0.1" if "Forever" in name else "60")
    monkeypatch.setenv("OPTSCHED_STRATEGY_MEMORY", "0.03" if name == "Eats" else "2")
    [result] = optsched.gap(region, strategies, time_limit=0).regions
    assert list(result.strategies) == ["source"]
    assert result.unscored["bad"].startswith("strategy bad on region") and says in result.unscored["bad"]


def test_an_object_of_the_callers_is_stopped_and_at_last_left_out(region, monkeypatch):
    class Forever:
        calls = 0

        def order(self, region):
            self.calls += 1
            while True:
                pass

    monkeypatch.setenv("OPTSCHED_STRATEGY_TIMEOUT", "0.01")
    strategy = Forever()
    for says in ("stopped at .*test_faults.py", "stopped at", "not run, since it had to be stopped on the 2"):
        with pytest.raises(StrategyError, match=says):
            run_strategy(strategy, region)
    assert strategy.calls == 2


def test_what_it_prints_stays_out_of_the_report_and_its_state_lasts(region, tmp_path, capfd):
    strategy = load_strategy(f"{written(tmp_path, BAD, 'bad.py')}:Prints")
    results = optsched.gap([region, region.replace(name="again")], [strategy], time_limit=0, jobs=1)
    assert [each.strategies["Prints"].note for each in results.regions] == ["call 1", "call 2"]
    out, err = capfd.readouterr()
    assert not out and {"loading", "debug", "native"} <= set(err.split())


@pytest.mark.parametrize("module", ["helper", "heuristics"])
def test_each_file_imports_its_own_neighbours(module, region, tmp_path):
    shipped, strategies = load_strategy("coexec"), []
    for name, order, step in (("a", [0, 1, 2, 3], 1), ("b", [3, 1, 2, 0], -1)):
        (folder := tmp_path / name).mkdir()
        written(folder, f"ORDER = {order}", f"{module}.py")
        written(folder, f"STEP = {step}", "later.py")
        strategies.append(load_strategy(f"{written(folder, MINE.format(module=module), 'mine.py')}:Mine"))
    assert [run_strategy(each, region) for each in strategies] == [(0, 1, 2, 3), (0, 2, 1, 3)]
    assert load_strategy("coexec") == shipped


def test_a_users_heuristics_hides_none_of_ours(region, tmp_path):
    written(tmp_path, "class Mine:\n    def order(self, region): return range(region.size)", "heuristics.py")
    study = f"""
import json, optsched
from optsched.strategy import load_strategies, run_strategy
region, ours = optsched.load({str(CASES / "tiny.json")!r})[0], load_strategies()
from heuristics import Mine
every = {{**ours, **load_strategies(), "mine": Mine()}}
print(json.dumps({{name: run_strategy(each, region) for name, each in every.items()}}))
"""
    environment = {**os.environ, "PYTHONPATH": str(CASES.parents[1])}
    output = subprocess.check_output([sys.executable, written(tmp_path, study, "study.py")], env=environment)
    orders = json.loads(output)
    assert orders.pop("mine") == [0, 1, 2, 3] and len(orders) >= 6
    assert orders == {name: list(run_strategy(load_strategy(name), region)) for name in orders}


def test_its_own_process_keeps_its_seed_and_sees_what_the_caller_changes(region, tmp_path, monkeypatch):
    text = """
import os, random
random.seed(5)
class Mine:
    def __init__(self): self.weights = [1]
    def order(self, region): return range(region.size)
    def inactive(self, region): return f"{random.random()} {self.weights} {os.environ.get('KNOB')}"
"""
    strategy = load_strategy(f"{written(tmp_path, text, 'mine.py')}:Mine")
    assert inactive_reason(strategy, region) == f"{Random(5).random()} [1] None"
    strategy.weights[0] = 2
    assert inactive_reason(strategy, region).endswith("[2] None")
    monkeypatch.setenv("KNOB", "on")
    assert inactive_reason(strategy, region).endswith("[2] on")
