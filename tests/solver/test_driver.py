"""What `solve`, `frontier` and `polish` promise beyond the optimum."""

import _thread
import random
import signal
import threading

import pytest
from msgspec import structs
from support import brute_force
from support.random_regions import random_order, random_region

from optsched.core.pressure import peak_pressure
from optsched.core.region import Edge, Instruction, Region, Timing, Value
from optsched.generators import attention, gemm
from optsched.solver.driver import solve
from optsched.solver.frontier import frontier
from optsched.solver.options import SolveOptions
from optsched.solver.polish import polish
from optsched.solver.portfolio.cycles import Cycles
from optsched.solver.timer import time_quickly
from optsched.timing.order import check_schedule, time_order

ONE = SolveOptions(workers=1)


def repeatable(seconds, seed=0):
    return SolveOptions(seconds, seed=seed, deterministic=True)


def test_an_empty_region_takes_no_cycles():
    assert solve(Region(name="empty", instructions=())).value == 0


def test_waiting_on_purpose_beats_every_bare_order():
    region = Region(
        name="wait",
        opcodes={
            "LOAD": Timing("ds", 1, 4),
            "WMMA": Timing("matrix", 1, 1, window={"valu": "011000000"}),
            "ADD": Timing("valu", 1, 1),
        },
        instructions=(Instruction("LOAD"), Instruction("WMMA"), Instruction("ADD")),
        edges=(Edge(0, 1, "order", 0), Edge(0, 2, "data", 4), Edge(1, 2, "order", 0)),
    )
    assert time_order(region, range(3)).cycles == 11
    solution = solve(region, options=ONE)
    assert (solution.status, solution.value) == ("optimal", 5)


def test_a_limit_out_of_reach_is_explained():
    region = Region(
        name="wide",
        limits={"vector": 3},
        opcodes={"OP": Timing("valu", 1, 1)},
        values=(Value("%a", "vgpr", 4),),
        instructions=(Instruction("OP", defs=(0,), line=7), Instruction("OP", uses=(0,), line=8)),
        edges=(Edge(0, 1, "data", 1),),
    )
    solution = solve(region, options=ONE)
    assert (solution.status, solution.value) == ("infeasible", None)
    assert solution.reason.startswith("every order needs at least 4 vector registers")


def test_the_reason_names_the_busiest_unit():
    region = Region(
        name="ramp",
        opcodes={"READ": Timing("ds", 1, 17), "MFMA": Timing("matrix", 1, 4, {"xdl": 4})},
        instructions=(Instruction("READ"), *[Instruction("MFMA")] * 4),
        edges=tuple(Edge(0, i, "data", 17) for i in range(1, 5)),
    )
    assert solve(region, options=ONE).reason == "4 matrix instructions hold XDL for 16 cycles after a 17-cycle ramp"


@pytest.mark.parametrize("seconds", [0, 0.002, 0.01])
def test_a_hurried_solve_claims_no_proof_that_it_lacks(seconds):
    for seed in range(100):
        region = random_region(seed, 7, holes=False)
        for objective, best in (("cycles", brute_force.fewest_cycles), ("registers", brute_force.fewest_registers)):
            solution, best = solve(region, objective, repeatable(seconds)), best(region)
            if best is None:
                assert solution.status in ("infeasible", "unknown")
            else:
                assert solution.lower_bound <= best <= (best if solution.value is None else solution.value)
                assert (solution.status == "optimal") == (solution.value == solution.lower_bound)


@pytest.mark.parametrize("objective", ["cycles", "registers"])
def test_a_deterministic_solve_repeats(objective):
    region = gemm(8, 4, unroll=4)
    first, second = (structs.replace(solve(region, objective, repeatable(0.8, 5)), seconds=0) for _ in range(2))
    assert first == second


def test_a_resumed_solve_keeps_the_schedule_and_the_bound():
    region = gemm(8, 4, unroll=4)
    first = solve(region, options=repeatable(0.3))
    resumed = solve(region, options=repeatable(0), resume=first)
    assert (resumed.value, resumed.lower_bound, resumed.issue) == (first.value, first.lower_bound, first.issue)


@pytest.mark.parametrize("objective", ["cycles", "registers"])
def test_a_solve_ends_within_its_tolerance(objective):
    region, ended_early = attention(unroll=2), 0
    for tolerance in (60, 25):
        found = solve(region, objective, SolveOptions(600, deterministic=True, tolerance=tolerance))
        assert 1 - found.lower_bound / found.value <= tolerance / 100
        ended_early += found.status == "bounded"
    assert ended_early


def test_a_tolerance_does_not_excuse_a_limit_or_a_target():
    loose = SolveOptions(workers=1, tolerance=100)
    for seed in range(60):
        region = random_region(seed, 6)
        best = brute_force.fewest_cycles(region)
        assert (solve(region, options=loose).status == "infeasible") == (best is None)
        assert best is None or solve(region, options=loose, target=best).value == best


def test_a_target_is_decided():
    for seed in range(60):
        region = random_region(seed, 6, limits=False)
        best = brute_force.fewest_cycles(region)
        assert solve(region, options=ONE, target=best).value == best
        assert solve(region, options=ONE, target=best - 1).lower_bound == best


def test_a_recorded_order_that_breaks_an_edge_is_passed_over():
    region = gemm(2, 2, 1)
    broken = region.replace(orders={"backwards": tuple(reversed(range(region.size))), "short": (0,)})
    assert solve(broken, options=ONE).value == solve(region, options=ONE).value


def test_ctrl_c_returns_the_best_so_far(monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def interrupting(self):
        _thread.interrupt_main()
        assert self.clock.stopped.wait(60)
        yield

    monkeypatch.setattr(Cycles, "opening", interrupting)
    region, threads = gemm(8, 4, unroll=4), threading.active_count()
    solution = solve(region, options=SolveOptions(time_limit=600))
    assert (solution.interrupted, solution.status, threading.active_count()) == (True, "bounded", threads)
    assert check_schedule(region, solution.order, solution.issue).cycles == solution.value


def test_a_region_too_large_for_all_pairs_is_bounded_closely():
    region = gemm(unroll=20)
    solution = solve(region, options=repeatable(2))
    assert region.size > 1200
    assert solution.lower_bound <= solution.value <= 1.05 * solution.lower_bound
    region = attention(unroll=10)
    assert solve(region, "registers", repeatable(1)).value < peak_pressure(region, range(region.size))["vector"]


def test_the_frontier_equals_brute_force_at_every_count():
    for seed in range(60):
        region = random_region(seed, 7, holes=False, limits=False)
        found = frontier(region, ONE)
        assert found.fewest_registers.value == found.points[0].limit == brute_force.fewest_registers(region)
        assert found.fewest_cycles.value == found.points[-1].solution.value == brute_force.fewest_cycles(region)
        for limit in range(found.points[0].limit, found.points[-1].limit + 1):
            below = [point.solution for point in found.points if point.limit <= limit][-1]
            above = next(point.solution for point in found.points if point.limit >= limit)
            best = brute_force.fewest_cycles(region.replace(limits={"vector": limit}))
            assert below.value == above.lower_bound == best, region.name


def test_with_no_time_a_mark_still_has_the_best_start_that_fits_it():
    between = 0
    for seed in range(30):
        region = random_region(seed, 25, holes=False, limits=False)
        starts = [list(range(region.size)), *(random_order(random.Random(k), region) for k in range(12))]
        scores = [(peak_pressure(region, each)["vector"], time_order(region, each).cycles) for each in starts]
        marks = sorted({registers for registers, _ in scores})
        found = frontier(region, repeatable(0), starts=starts, marks=marks)
        best = [min(cycles for registers, cycles in scores if registers <= mark) for mark in marks]
        assert all(found.at(mark).value <= cycles for mark, cycles in zip(marks, best, strict=True)), region.name
        between += len(set(best)) > 2
    assert between > 3


def test_polish_finds_the_fewest_registers_at_the_same_speed():
    for seed in range(60):
        region = random_region(seed, 7, holes=False, limits=False)
        solution = solve(region, options=ONE)
        polished = polish(region, solution, ONE)
        fewer = brute_force.fewest_cycles(region.replace(limits={"vector": polished.registers["vector"] - 1}))
        assert polished.value == time_order(region, polished.order).cycles == solution.value
        assert fewer is None or fewer > solution.value


def test_polish_keeps_the_source_order_where_it_is_as_good():
    region = Region(name="flat", opcodes={"OP": Timing("valu", 1, 1)}, instructions=(Instruction("OP"),) * 4)
    backwards = structs.replace(solve(region), order=(3, 2, 1, 0), issue=(3, 2, 1, 0))
    assert polish(region, backwards, ONE).order == (0, 1, 2, 3)


def test_compiled_timing_equals_plain_timing():
    for seed in range(300):
        region = random_region(seed, 10, loop=True, limits=False)
        order = random_order(random.Random(seed), region)
        assert time_quickly(region, order) == time_order(region, order)
