import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest
from support.command_line import optsched as cli
from support.compilers import CASES
from support.tiny_regions import distinct, two_loads, write

import optsched
from optsched.analysis import assembly_gap
from optsched.apply.assembly import optimise
from optsched.core.pressure import peak_pressure
from optsched.core.schedule import Solution
from optsched.running import cached_solve
from optsched.running.cache import LAYOUT, read_entries, write_entries
from optsched.running.cached_solve import solve_cached, solve_with_entries
from optsched.solver import driver
from optsched.solver.options import SolveOptions
from optsched.strategy import load_strategy
from optsched.timing.order import time_order

REGION = optsched.build(**two_loads())
SLOW, FAST = (0, 1, 2, 3), (0, 2, 1, 3)


def limit(seconds, **more):
    return SolveOptions(seconds, 1, **more)


def bounded(order, bound, **more):
    schedule, peak = time_order(REGION, order), peak_pressure(REGION, order)
    return Solution("bounded", schedule.cycles, bound, 0, order, schedule.issue, schedule.cycles, peak, **more)


@pytest.fixture
def scripted(monkeypatch):
    """A solver that gives the answers in `answers`, and records in `resumed` what it was resumed from."""

    def solve(region, objective, options, starts, resume):
        solve.resumed.append(resume and (resume.value, resume.lower_bound))
        solve.starts.append(starts)
        return solve.answers.pop(0)

    solve.answers, solve.resumed, solve.starts = [], [], []
    monkeypatch.setattr(driver, "solve", solve)
    return solve


def test_a_rerun_solves_nothing_even_under_another_name(tmp_path, solves):
    first = solve_cached(REGION, "cycles", limit(1), tmp_path)
    again = solve_cached(REGION.replace(name="other"), "cycles", limit(5), tmp_path)
    assert (again.status, again.value, again.order) == ("optimal", 12, first.order)
    assert len(solves) == 1


def test_another_problem_or_solver_version_is_solved_afresh(tmp_path, solves, monkeypatch):
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    assert solve_cached(REGION.replace(limits={"vector": 5}), "cycles", limit(1), tmp_path).value == 22
    assert solve_cached(REGION, "registers", limit(1), tmp_path).value == 5
    monkeypatch.setattr(cached_solve, "SOLVER_VERSION", -1)
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    assert [resume for *_, resume in solves] == [None] * 4


def test_another_solver_version_starts_from_the_order_but_not_from_the_bound(tmp_path, scripted, monkeypatch):
    scripted.answers = [bounded(FAST, 11), bounded(SLOW, 5), bounded(FAST, 5)]
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    monkeypatch.setattr(cached_solve, "SOLVER_VERSION", -1)
    solve_cached(REGION, "cycles", limit(1, deterministic=True), tmp_path)
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    assert (scripted.starts[:2], FAST in scripted.starts[2]) == ([[], []], True)
    assert scripted.resumed == [None] * 3


def test_more_time_another_seed_or_a_better_order_continues_from_the_best_known(tmp_path, scripted):
    scripted.answers = [bounded(SLOW, 5), bounded(SLOW, 6), bounded(SLOW, 7), bounded(FAST, 8)]
    for options in limit(1), limit(1), limit(0.5), limit(2), limit(2, seed=1), limit(2):
        solve_cached(REGION, "cycles", options, tmp_path, [SLOW])
    assert solve_cached(REGION, "cycles", limit(1), tmp_path, [FAST]).value == 12
    assert scripted.resumed == [None, (22, 5), (22, 6), (22, 7)]
    assert len(list(tmp_path.rglob("*.json"))) == 1


def test_a_solve_that_ended_on_its_tolerance_serves_only_as_much_tolerance(tmp_path, scripted):
    scripted.answers = [bounded(SLOW, 20), bounded(SLOW, 21)]
    for tolerance in 10, 20, 0, 0:
        solve_cached(REGION, "cycles", SolveOptions(1, tolerance=tolerance), tmp_path)
    assert scripted.resumed == [None, (22, 20)]


def test_an_interrupted_solve_is_kept_but_does_not_count_as_finished(tmp_path, scripted):
    scripted.answers = [bounded(SLOW, 5, interrupted=True), bounded(FAST, 5)]
    assert solve_cached(REGION, "cycles", limit(1), tmp_path).interrupted
    assert not solve_cached(REGION, "cycles", limit(1), tmp_path).interrupted
    assert scripted.resumed == [None, (22, 5)]


def test_a_repeatable_run_takes_nothing_from_other_runs(tmp_path, scripted):
    scripted.answers = [bounded(FAST, 5), bounded(SLOW, 5)]
    solve_cached(REGION, "cycles", limit(9), tmp_path)
    for _ in range(2):
        assert solve_cached(REGION, "cycles", limit(1, deterministic=True), tmp_path).value == 22
    assert scripted.resumed == [None, None]


def test_two_runs_that_share_the_cache_both_count(tmp_path, scripted):
    scripted.answers = [bounded(FAST, 5), bounded(SLOW, 12)]
    runs = [read_entries(tmp_path, REGION) for _ in range(2)]
    for entries in runs:
        solve_with_entries(REGION, "cycles", limit(1), entries)
        write_entries(tmp_path, entries)
    both = solve_cached(REGION, "cycles", limit(9), tmp_path)
    assert (both.status, both.value, both.lower_bound) == ("optimal", 12, 12)


@pytest.mark.parametrize(
    "damage",
    [lambda text: "", lambda text: text[:40], lambda text: text.replace('"lower_bound":12', '"lower_bound":2')],
)
def test_a_damaged_entry_is_recomputed(tmp_path, solves, damage):
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    (entry,) = tmp_path.rglob("*.json")
    entry.write_text(damage(entry.read_text()))
    for _ in range(2):
        assert solve_cached(REGION, "cycles", limit(1), tmp_path).lower_bound == 12
    assert [resume for *_, resume in solves] == [None, None]


@pytest.mark.parametrize(
    "wrong",
    [{"issue": (0, 1, 2, 3)}, {"order": (1, 0, 2, 3)}, {"value": 11}, {"lower_bound": 30}, {"status": "optimal"}],
)
def test_an_intact_entry_is_still_checked(tmp_path, scripted, wrong):
    scripted.answers = [msgspec.structs.replace(bounded(SLOW, 5), **wrong), bounded(FAST, 5)]
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    assert solve_cached(REGION, "cycles", limit(1), tmp_path).value == 12
    assert scripted.resumed == [None, None]


def test_a_bound_that_an_order_in_hand_disproves_is_dropped(tmp_path, scripted):
    scripted.answers = [bounded(SLOW, 20), bounded(FAST, 5)]
    solve_cached(REGION, "cycles", limit(1), tmp_path)
    assert solve_cached(REGION, "cycles", limit(1), tmp_path, [FAST]).lower_bound == 5
    assert scripted.resumed == [None, None]


def test_a_users_strategy_is_never_taken_from_the_cache(tmp_path):
    orders = [SLOW, FAST]

    @dataclass(frozen=True)
    class Fickle:
        def order(self, region):
            return orders.pop(0)

    runs = [optsched.gap(REGION, [Fickle()], cache=tmp_path, workers=1) for _ in range(2)]
    assert [run.regions[0].strategies["Fickle"].cycles for run in runs] == [22, 12]


def test_gap_uses_the_cache_and_solve_only_when_asked(tmp_path):
    folder, cache = write(tmp_path, two_loads()), Path(os.environ["OPTSCHED_CACHE"])
    cli("solve", folder)
    cli("gap", folder, "--no-cache")
    assert not list(cache.iterdir())
    cli("solve", folder, "--cache")
    assert len(list(cache.rglob("*.json"))) == 1
    cli("gap", folder)
    assert len(list(cache.rglob("*.json"))) == 3


def test_a_cache_that_cannot_be_written_costs_only_a_note(tmp_path):
    (tmp_path / "file").touch()
    results = optsched.gap(REGION, ["source"], cache=tmp_path / "file", workers=1)
    assert results.regions[0].solutions["cycles"].value == 12
    assert "not cached" in results.notes[0]
    assert optsched.explain_gap(REGION, "source", load_strategy("source"), cache=tmp_path / "file").solution.value == 12
    with pytest.warns(UserWarning, match="not cached"):
        assert optsched.solve(REGION, cache=tmp_path / "file").value == 12


def test_a_run_that_is_killed_loses_no_finished_result(tmp_path, solves):
    folder = write(tmp_path / "regions", *distinct(12))
    (tmp_path / "fatal.py").write_text(
        "import os, signal\n"
        "class Fatal:\n"
        "    def order(self, region):\n"
        "        if region.name == 'r0007':\n"
        "            os.kill(os.getppid(), signal.SIGKILL)\n"
        "        return range(region.size)\n"
    )
    command = [sys.executable, "-m", "optsched", "gap", folder, "--jobs=1", f"--strategy={tmp_path}/fatal.py:Fatal"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert len(cli("gap", folder, "--jobs=1", "--format=json").json["regions"]) == 12
    assert {name for name, *_ in solves} == {f"r{k:04}" for k in range(7, 12)}


def test_regions_that_repeat_do_not_read_each_others_entries(tmp_path, solves):
    def copy(number, wording):
        first = msgspec.structs.replace(REGION.instructions[0], text=f"load {wording}")
        return REGION.replace(name=f"copy{number}", instructions=(first, *REGION.instructions[1:]))

    regions = [copy(number, number % 3) for number in range(9)]
    optsched.gap(regions, ["source"], cache=tmp_path, jobs=1)
    assert len(solves) == 2 * 3
    assert [len(read_entries(tmp_path, each).files) for each in regions] == [3] * 9


def test_over_the_limit_the_results_that_were_used_longest_ago_go(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTSCHED_CACHE_LIMIT", "0.005")
    regions = [REGION.replace(limits={"vector": most}) for most in range(10, 30)]
    for region in regions:
        for path in tmp_path.rglob("*.json"):  # a file's time may be too coarse to tell these apart
            os.utime(path, (0, path.stat().st_mtime - 1))
        read_entries(tmp_path, regions[0])
        entries = read_entries(tmp_path, region)
        entries.replace("key", "x" * 1000)
        write_entries(tmp_path, entries)
    assert [at for at, region in enumerate(regions) if read_entries(tmp_path, region).files] == [0, 17, 18, 19]
    assert len(list(tmp_path.glob("*/*/*"))) == 4


def test_what_a_rewrite_wins_is_found_again_by_other_code(tmp_path, monkeypatch):
    searches, search = [], optimise.optimise
    monkeypatch.setattr(optimise, "optimise", lambda *given: searches.append(None) or search(*given))
    for version, count in (("old", 1), ("old", 1), ("new", 2)):
        monkeypatch.setattr(assembly_gap, "code_version", version.__str__)
        optsched.gap(optsched.load(CASES / "loop.s"), cache=tmp_path, time_limit=0.05, workers=1)
        assert len(searches) == count


@pytest.mark.parametrize(("limit", "is_kept"), [("0.0001", False), ("0", True)])
def test_the_limit_spares_the_users_own_files_and_0_is_none(limit, is_kept, tmp_path, monkeypatch):
    monkeypatch.setenv("OPTSCHED_CACHE_LIMIT", limit)
    (tmp_path / LAYOUT / "ab").mkdir(parents=True)
    theirs = [tmp_path / LAYOUT / name for name in ("run.json", "ab/run.json")]
    for path in theirs:
        path.write_text("x" * 1000)
    entries = read_entries(tmp_path, REGION)
    entries.replace("key", "x" * 1000)
    write_entries(tmp_path, entries)
    assert all(map(Path.exists, theirs)) and bool(read_entries(tmp_path, REGION).files) == is_kept


def test_a_limit_that_is_no_number_loses_no_solve(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTSCHED_CACHE_LIMIT", "2G")
    results = optsched.gap(REGION, ["source"], cache=tmp_path, workers=1)
    assert results.regions[0].solutions["cycles"].value == 12 and "number of megabytes" in results.notes[0]
