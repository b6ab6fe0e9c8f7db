"""What a user of `optsched.Model` relies on, on regions small enough to work out by hand."""

import signal
import subprocess
import sys

import pytest
from ortools.sat.python import cp_model
from support import brute_force
from support.random_regions import random_region, with_queues

import optsched
from optsched import InputError, Model, Timing
from optsched.solver.encoding import cpsat, families
from optsched.solver.model import relaxed

both_ways = pytest.mark.parametrize("plain", [False, True], ids=["helped", "plain"])


def two_loads(**more):
    """Each load feeds an add. Overlapped, they take 12 cycles and 4 registers; in turn, 22 and 2."""
    return optsched.build(
        name="two loads",
        opcodes={"LOAD": Timing("ds", 1, 10), "ADD": Timing("valu", 1, 1)},
        values=[{"name": name, "file": "vgpr", "width": 2} for name in "ab"],
        instructions=[
            {"op": "LOAD", "defs": [0]},
            {"op": "ADD", "uses": [0]},
            {"op": "LOAD", "defs": [1]},
            {"op": "ADD", "uses": [1]},
        ],
        edges=[(0, 1, "data", 10), (2, 3, "data", 10)],
        **more,
    )


def proved(m, plain=False):
    found = m.solve(time_limit=60, workers=1, plain=plain)
    assert (found.status, found.lower_bound) == ("infeasible" if found.value is None else "optimal", found.value)
    return found.value


@both_ways
def test_constraints_can_be_added_between_solves(plain):
    m = Model(two_loads())
    size = len(m.cp.proto.constraints)
    assert [proved(m, plain), proved(m, plain)] == [12, 12]
    assert len(m.cp.proto.constraints) == size
    m.cp.add(m.start[0] >= m.start[2] + 5)
    assert proved(m, plain) == 16
    m.cp.add(m.registers <= 2)
    assert (proved(m, plain), m.value(m.registers), m.value(m.start[0] - m.start[2])) == (22, 2, 11)
    m.cp.add(m.cycles <= 21)
    assert proved(m, plain) is None
    with pytest.raises(InputError, match="no schedule"):
        m.value(m.cycles)


@both_ways
@pytest.mark.parametrize("loop", [None, {}])
@pytest.mark.parametrize("far", [10**4 + 1, 10**6, 10**10])
def test_no_horizon_cuts_a_long_schedule_off(far, loop, plain):
    m = Model(two_loads(loop=loop))
    m.cp.add(m.start[2] >= m.start[1] + far)
    assert proved(m, plain) == far + 21


@both_ways
def test_what_lies_past_the_models_limit_is_not_called_infeasible(plain):
    m = Model(two_loads())
    m.cp.add(m.start[0] >= 10**13)
    found = m.solve(plain=plain)
    assert found.status == "unknown"
    assert "limit" in found.reason


def test_an_objective_with_no_best_is_not_called_optimal():
    m = Model(two_loads())
    m.cp.maximize(m.cycles)
    assert m.solve(time_limit=0.5, workers=1).status != "optimal"
    m.cp.add(m.start[1] + m.start[3] <= 1000)
    m.cp.add(m.cycles <= 10**7)
    assert proved(m) == 1000 - 10 + 1


@both_ways
def test_a_count_cannot_be_met_by_overstating_it(plain):
    m = Model(two_loads())
    m.cp.add(m.registers >= 3)
    m.keep_order([0, 1, 2, 3])
    assert proved(m, plain) is None

    m = Model(two_loads(loop={}))
    m.cp.add(m.cycles >= 30)
    for start in m.start:
        m.cp.add(start <= 28)
    assert proved(m, plain) is None


@both_ways
def test_a_period_that_a_window_refuses_is_skipped_and_no_other(plain):
    """Alone in its loop, an instruction whose window closes at stages 1, 2 and 4 repeats every 3 cycles."""
    opcodes = {"A": Timing("valu", 1, 1, window={"valu": "00010"})}
    region = optsched.build(name="holes", opcodes=opcodes, instructions=[{"op": "A"}], loop={})
    m = Model(region)
    assert proved(m, plain) == 3
    m.cp.add(m.cycles >= 4)
    assert proved(m, plain) is None


@both_ways
def test_a_marker_shares_a_cycle_on_either_side(plain):
    opcodes = {"A": Timing("valu", 1, 1), "MARK": Timing("none", 0, 0)}
    region = optsched.build(name="marked", opcodes=opcodes, instructions=[{"op": op} for op in ("MARK", "A", "MARK")])
    for order in ([2, 1, 0], [1, 2, 0], [2, 0, 1]):
        m = Model(region)
        m.keep_order(order)
        for start in m.start:
            m.cp.add(start == 0)
        assert m.solve(plain=plain).order == tuple(order)


@both_ways
def test_objectives_go_by_rank(plain):
    m = Model(two_loads())
    m.cp.minimize(m.registers)
    m.then_minimize(m.cycles)
    m.then_minimize(-m.start[0])
    found = m.solve(plain=plain)
    assert (found.status, found.value, found.cycles, found.order) == ("optimal", 2, 22, (2, 3, 0, 1))


def test_the_value_is_the_objective_as_written():
    m = Model(two_loads())
    m.cp.maximize(100 - 2 * m.cycles)
    assert proved(m) == 76
    m.cp.minimize(0.25 * m.cycles + 2.5 * m.registers)
    assert proved(m) == 10.5
    m.cp.clear_objective()
    assert proved(m) == 12


def test_an_assumption_is_a_constraint():
    m = Model(two_loads())
    m.cp.add_assumption(m.before(1, 2))
    assert proved(m) == 22


@both_ways
def test_a_family_can_be_replaced(plain):
    def halved(m):
        for before, after, _, latency in m.region.edges:
            m.cp.add(m.start[after] >= m.start[before] + latency // 2)

    def dual_issue(m):
        m.cp.add_cumulative([m.interval(start, 1) for start in m.start], [1] * 4, 2)

    assert proved(Model(two_loads(), replace={"keep_dependences": halved}), plain) == 7
    assert proved(Model(two_loads(), replace={"share_port": dual_issue}), plain) == 11
    assert proved(Model(two_loads(limits={"vector": 2}), without="keep_register_limits"), plain) == 12


@pytest.mark.parametrize("name", families.FAMILIES)
def test_a_family_put_back_by_the_user_changes_nothing(name):
    for seed in range(8):
        region = random_region(seed, 4, loop=seed % 2)
        region = with_queues(region, seed) if name == "pass_queues" else region
        m = Model(region, replace={name: families.FAMILIES[name].constrain})
        if name == "keep_dependences":  # the order of a marker and its neighbour is then the user's to give
            m.cp.add_bool_and([m.before(edge.before, edge.after) for edge in region.edges])
        assert proved(m) == brute_force.fewest_cycles(region), region.name


def test_a_plain_solve_takes_nothing_from_the_search(monkeypatch):
    monkeypatch.setattr(relaxed.Relaxed, "solve", None)
    monkeypatch.setattr(relaxed.Tightening, "tighten", None)
    assert proved(Model(two_loads()), plain=True) == 12


def test_an_answer_that_breaks_the_rules_is_never_returned(monkeypatch):
    monkeypatch.setitem(families.FAMILIES, "share_port", families.FAMILIES["share_port"]._replace(constrain=id))
    with pytest.raises(AssertionError, match="contradicts the rules"):
        Model(two_loads()).solve(plain=True)


@pytest.mark.parametrize("loop", [None, {}])
def test_cp_sat_by_itself_solves_the_model_and_its_export(loop, tmp_path):
    m = Model(two_loads(loop=loop))
    m.cp.add(m.registers <= 2)
    m.export(tmp_path / "model.pb.txt")
    read = cp_model.CpModel()
    read.proto.parse_text_format((tmp_path / "model.pb.txt").read_text())
    assert read.proto.variables[m.start[2].index].name == "start[2] LOAD"
    for cp in (m.cp, read):
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        solver.parameters.catch_sigint_signal = False  # it would leave Ctrl-C killing the test run
        assert (solver.solve(cp), solver.objective_value) == (cp_model.OPTIMAL, 22)


@both_ways
def test_ctrl_c_gives_the_best_so_far(plain, monkeypatch):
    waits = cpsat.wait

    def interrupted_once(futures, timeout):
        if not hits:
            hits.append(1)
            signal.raise_signal(signal.SIGINT)
        return waits(futures, timeout)

    m, hits = Model(optsched.gemm(2, 2, 2)), []
    m.cp.add(m.start[0] + m.start[1] == 1001)
    monkeypatch.setattr(cpsat, "wait", interrupted_once)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts with none
    try:
        found = m.solve(time_limit=3600, workers=1, plain=plain)
    finally:
        assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert found.interrupted
    assert found.status in ("bounded", "unknown")


def test_a_repeatable_run_repeats():
    m = Model(optsched.gemm(2, 2, 2, loop=True))
    m.limit_in_flight("ds", 2)
    first, second = (m.solve(time_limit=0.3, deterministic=True, seed=3) for _ in range(2))
    assert first.order is not None
    assert (first.issue, first.lower_bound) == (second.issue, second.lower_bound)


def test_no_time_still_gives_a_schedule():
    found = Model(optsched.gemm(2, 2, 2)).solve(time_limit=0)
    assert found.lower_bound <= found.value == found.cycles


@both_ways
@pytest.mark.parametrize("loop", [None, {"branch": 2}])
def test_an_empty_region_takes_no_time(loop, plain):
    assert proved(Model(optsched.build(name="empty", instructions=[], loop=loop)), plain) == 0


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m: Model("gemm.mir"), "expected a Region"),
        (lambda m: Model(m.region, without=["windows"]), "they are keep_dependences"),
        (lambda m: m.pin(4, 0), "no instruction 4"),
        (lambda m: m.keep_order([0, -1]), "no instruction -1"),
        (lambda m: m.before(0, 9), "no instruction 9"),
        (lambda m: m.position(9), "no instruction 9"),
        (lambda m: m.keep_together("matrix"), "classes are ds, valu"),
        (lambda m: m.limit_in_flight("LO*", -1), "0 or more"),
        (lambda m: m.follow_pattern([("ds", 3)]), "more than the 2"),
        (lambda m: m.follow_pattern([("ds", 0)]), "1 or more"),
        (lambda m: m.follow_pattern([("ds", 1), ([0, 1], 1)]), "nothing in common"),
        (lambda m: m.stay_near([0, 1], 1), "each index"),
        (lambda m: m.peak("lds"), "not a register limit"),
        (lambda m: m.pin(0, 1.5), "whole number"),
        (lambda m: m.follow_pattern(("ds", 2)), "list of pairs"),
        (lambda m: Model(m.region, replace={"share_port": None}), "function of the model"),
        (lambda m: m.solve(time_limit=-1), "time-limit"),
        (lambda m: m.export("/no/such/folder/model.pb"), "cannot be written"),
        (lambda m: (m.cp.new_int_var(1, 0, "x"), m.solve()), "CP-SAT refuses"),
    ],
)
def test_a_mistake_is_named(misuse, message):
    with pytest.raises(optsched.OptschedError, match=message):
        misuse(Model(two_loads()))


def test_building_a_model_does_not_load_the_compiler_of_the_search():
    code = (
        "import optsched, sys; optsched.Model(optsched.gemm(1, 1, 1)).solve(plain=True); print('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


@both_ways
def test_a_lag_counts_from_issue_even_if_the_instruction_waits_in_a_queue(plain):
    region = optsched.build(
        name="queued",
        queues={"lds": {"depth": 4}},
        opcodes={"LOAD": Timing("ds", 1, 2, queued={"lds": 8}), "ADD": Timing("valu", 1, 1)},
        instructions=[{"op": op} for op in ("LOAD", "LOAD", "ADD")],
        edges=[(0, 1, "order", 0)],
    )
    m = Model(region)
    m.cp.add(m.start[2] >= m.start[1] + 20)
    assert proved(m, plain) == 22


@both_ways
def test_a_time_of_the_users_own_may_lie_past_the_end(plain):
    m = Model(two_loads())
    arrival = m.new_time("arrival")
    m.cp.add(arrival == m.start[0] + 1000)
    assert proved(m, plain) == 12
    assert m.value(arrival - m.start[0]) == 1000


@both_ways
def test_the_horizon_reaches_the_earliest_value_of_a_users_time(plain):
    m = Model(two_loads())
    m.cp.add(m.start[0] >= m.new_time("released", earliest=5000))
    assert proved(m, plain) == 5011


@both_ways
def test_a_loop_idles_at_its_back_edge_for_a_constraint_that_crosses_it(plain):
    opcodes = {"LOAD": Timing("ds", 1, 10)}
    region = optsched.build(name="loads", opcodes=opcodes, instructions=[{"op": "LOAD"}] * 2, loop={})
    m = Model(region)
    m.limit_in_flight("ds", 1)
    assert proved(m, plain) == 20

    m = Model(region)
    m.keep_order([0, 1])
    m.cp.add(m.start[0] + m.cycles >= m.start[1] + 10)
    assert proved(m, plain) == 11
    m.cp.minimize(m.start[1])
    assert m.solve(plain=plain).cycles == 11  # no longer than it must be, though that is not the objective
