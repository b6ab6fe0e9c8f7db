import os
import signal
import time

import pytest
from msgspec import structs
from support.tiny_regions import distinct

import optsched
from optsched.analysis import runner
from optsched.analysis.runner import share_cores
from optsched.core.region import Instruction, Region
from optsched.running.options import RunOptions
from optsched.solver import driver

REGIONS = [optsched.build(**each) for each in distinct(6)]


def optima(results):
    return {each.name: each.solutions["cycles"].value for each in results.regions}


def test_processes_give_every_result_in_order_with_a_strategy_that_cannot_be_pickled():
    class Local:
        def order(self, region):
            assert os.getpid() != parent
            return range(region.size)

    parent = os.getpid()
    results = optsched.gap(REGIONS, [Local()], jobs=3, workers=1)
    assert list(optima(results).items()) == [(f"r{k:04}", 13 + k) for k in range(6)]
    assert all(each.strategies["Local"].cycles == 24 + k for k, each in enumerate(results.regions))
    assert [each.region for each in results.regions] == REGIONS


@pytest.mark.parametrize(("jobs", "forks"), [(None, True), (1, False)])
def test_strategies_use_the_cores_that_only_a_solve_would(monkeypatch, tmp_path, jobs, forks):
    class Signing:
        def order(self, region):
            with (tmp_path / "runs").open("a") as file:
                print(region.name, os.getpid() != parent, file=file)
            return range(region.size)

    parent = os.getpid()
    monkeypatch.setattr(runner, "available_cores", lambda: 2)
    monkeypatch.setattr(runner, "SMALL_RUN", 0)
    results = optsched.gap(REGIONS, [Signing()], jobs=jobs, workers=2)
    assert sorted((tmp_path / "runs").read_text().splitlines()) == [f"{each.name} {forks}" for each in REGIONS]
    assert list(optima(results).values()) == [13 + k for k in range(6)]
    rows = [each.strategies["Signing"] for each in results.regions]
    assert [each.cycles for each in rows] == [24 + k for k in range(6)]
    assert all(each.gap["cycles"] for each in rows)


def test_ctrl_c_while_strategies_run_ahead_starts_no_solve(monkeypatch):
    class Endless:
        def order(self, region):
            if region.name == "r0000":
                os.kill(parent, signal.SIGINT)
            time.sleep(60)

    parent = os.getpid()
    monkeypatch.setattr(runner, "available_cores", lambda: 2)
    monkeypatch.setattr(runner, "SMALL_RUN", 0)
    results = optsched.gap(REGIONS, [Endless()], workers=2)
    assert results.interrupted and not results.regions and "0 of 6" in results.notes[0]


def test_a_process_that_dies_costs_only_its_region():
    class Fatal:
        def order(self, region):
            if region.name == "r0001":
                os.kill(os.getpid(), signal.SIGKILL)
            return range(region.size)

    results = optsched.gap(REGIONS, [Fatal()], jobs=2, workers=1)
    assert len(results.regions) == 5
    assert [(each.input, "died" in each.message) for each in results.failures] == [("r0001", True)]


def test_a_fault_in_one_solve_costs_only_its_region(monkeypatch):
    real = driver.solve
    monkeypatch.setattr(
        driver, "solve", lambda region, *a, **k: 1 / 0 if region.name == "r0002" else real(region, *a, **k)
    )
    results = optsched.gap(REGIONS, ["source"], jobs=1, workers=1)
    assert len(results.regions) == 5
    assert "ZeroDivisionError" in results.failures[0].message


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_gives_the_best_so_far(jobs, monkeypatch):
    real, main = driver.solve, os.getpid()

    def endless_from_the_third(region, objective, options, **keywords):
        solution = real(region, objective, options, **keywords)
        if region.name < "r0002" or not options.time_limit:
            return solution
        try:
            if region.name == "r0002":
                os.kill(main, signal.SIGINT)
            time.sleep(60)
        except KeyboardInterrupt:
            return structs.replace(solution, interrupted=True)
        raise AssertionError("never interrupted")

    monkeypatch.setattr(driver, "solve", endless_from_the_third)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        results = optsched.gap(REGIONS, ["source"], jobs=jobs, workers=1)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)
    assert results.interrupted and not results.failures
    assert optima(results)["r0002"] == 15
    assert "r0005" not in optima(results)


def sized(*sizes):
    return [Region(name="", instructions=(Instruction("OP"),) * size) for size in sizes]


@pytest.mark.parametrize(
    ("sizes", "options", "cores", "shared"),
    [
        ([50], {}, 8, (1, 8)),
        ([50] * 3, {}, 2, (1, 2)),
        ([50] * 100, {}, 8, (8, 1)),
        ([300] * 100, {}, 8, (4, 2)),
        ([300] * 100, {}, 2, (2, 1)),
        ([300] * 2, {}, 64, (2, 8)),
        ([300] * 100, {}, 1, (1, 1)),
        ([300] * 100, {"workers": 4}, 8, (2, 4)),
        ([300] * 100, {"jobs": 8}, 8, (8, 1)),
        ([300] * 100, {"jobs": 3, "workers": 5}, 2, (3, 5)),
        ([50], {"deterministic": True}, 64, (1, 2)),
    ],
)
def test_cores_are_shared(sizes, options, cores, shared):
    assert share_cores(sized(*sizes), RunOptions(**options), cores) == shared
