import random
from itertools import count

import networkx
import pytest
from msgspec import structs
from support.brute_force import fewest_cycles
from support.command_line import optsched as run
from support.compilers import llc22
from support.random_regions import random_region, with_queues

import optsched
from optsched.analysis.explain.explanation import explain_gap
from optsched.analysis.explain.lifting import lifts
from optsched.analysis.explain.prices import bound_pipelining, find_prices, recurrence_bound
from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Queue, Region, Timing, Value
from optsched.core.schedule import Solution
from optsched.core.validation import validate
from optsched.report.explanation import explanation_text
from optsched.solver.budget import Budget
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions

QUICK = SolveOptions(time_limit=20, workers=1, deterministic=True)
BRIEF = SolveOptions(time_limit=0.02, workers=1, deterministic=True)
NO_ORDER = Solution("unknown", None, 0, 0.0)
OPCODES = {
    "LOAD": Timing("ds", 1, 10),
    "ADD": Timing("valu", 1, 1),
    "S_BARRIER": Timing("salu", 1, 1),
    "ATOMIC_FENCE": Timing("none", 0, 0),
    "SCHED_BARRIER": Timing("none", 0, 0),
}
FENCED = """
define float @fenced(ptr addrspace(3) %p, ptr addrspace(3) %q) {
  %a = load float, ptr addrspace(3) %p
  %b = fmul float %a, %a
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %c = load float, ptr addrspace(3) %q
  %d = fmul float %b, %c
  ret float %d
}
declare void @llvm.amdgcn.sched.barrier(i32)
"""


def region_of(ops, edges, **changes):
    code = tuple(Instruction(op, line=10 + index) for index, op in enumerate(ops.split()))
    return Region(name="r", opcodes=OPCODES, instructions=code, edges=tuple(Edge(*x) for x in edges)).replace(**changes)


def savings(region):
    found = find_prices(region, solve(region, "cycles", QUICK), Budget(QUICK))
    return {(each.family, each.barrier.line) if each.barrier else each.family: each.saves for each in found}


@pytest.mark.parametrize("seconds", [20, 0.004])
def test_each_price_is_that_of_brute_force_or_a_range_around_it(seconds):
    families = set()
    for seed in range(24):
        region = random_region(seed, 3 if seed % 3 == 0 or seed % 4 == 1 else 5, loop=seed % 3 == 0)
        region = with_queues(region, seed) if seed % 4 == 1 and seed % 3 else region
        if (best := fewest_cycles(region)) is None:
            continue
        budget = Budget(SolveOptions(seconds, 1, deterministic=True))
        solution = solve(region, "cycles", QUICK)
        floor = bound_pipelining(region, solution, Budget(BRIEF)).machine_bound if region.loop else 0
        found = {(x.family, x.unit): x.saves for x in find_prices(region, solution, budget, None, floor)}
        for lift in lifts(region):
            saved, (at_least, at_most) = best - fewest_cycles(validate(lift.region())), found[lift.family, lift.unit]
            assert 0 <= at_least <= saved <= at_most and (at_least == at_most or seconds < 1), (seed, lift.family)
            families |= {lift.family} if saved else set()
    assert families >= {"masks", "lds-latency", "other-latency", "unit"}


@pytest.mark.parametrize("seconds", [0, 0.03])
def test_open_prices_agree_with_each_other_and_with_the_bound_on_pipelining(seconds):
    region = optsched.gemm(3, 3, 2, loop=True)
    best = solve(region, "cycles", BRIEF)
    floor = bound_pipelining(region, best, Budget(BRIEF)).machine_bound
    found = find_prices(region, best, Budget(SolveOptions(seconds, 1, deterministic=True)), None, floor)
    (units,) = [each for each in found if each.family == "units"]
    for each in found:
        if each.family in ("unit", "queues"):
            assert region.size <= units.lower_bound <= each.lower_bound and units.cycles <= each.cycles
        elif each.family.endswith("latency"):
            assert region.size < floor <= each.lower_bound


def test_a_barrier_is_lifted_with_its_fences_and_each_has_its_own_price():
    ops = "LOAD ADD ATOMIC_FENCE S_BARRIER ATOMIC_FENCE LOAD ADD S_BARRIER"
    edges = [(0, 1, "data", 10), (5, 6, "data", 10), (1, 2, "order", 0), (2, 3, "order", 0), (3, 4, "order", 0)]
    found = savings(region_of(ops, [*edges, (4, 5, "order", 0), (2, 5, "order", 0), (6, 7, "order", 0)]))
    assert found == {"lds-latency": (18, 18), ("barrier", 13): (11, 11), ("barrier", 17): (1, 1)}


def test_the_register_limit_has_a_price():
    code = [Instruction(op, **{key: (value,)}) for value in (0, 1) for op, key in (("LOAD", "defs"), ("ADD", "uses"))]
    region = region_of("", [(0, 1, "data", 10), (2, 3, "data", 10)], instructions=tuple(code))
    region = region.replace(values=(Value("a", "vgpr", 1), Value("b", "vgpr", 1)), limits={"vector": 1})
    assert savings(region)["registers"] == (10, 10)
    assert "an order fits" in explanation_text(
        explain_gap(region.replace(limits={"vector": 0}, orders={"o": (0, 1, 2, 3)}), "o", options=QUICK)
    )


def test_the_queues_have_a_price():
    opcodes = {"LOAD": Timing("ds", 1, 10, queued={"lds": 2})}
    region = region_of("LOAD LOAD LOAD", [], opcodes=opcodes, queues={"lds": Queue(depth=1, sharers=4)})
    saved = fewest_cycles(region) - 6  # with room for all, the unit serves them back to back
    assert saved > 0 and savings(region)["queues"] == (saved, saved)


def retimed(region, stages):
    """The loop with each instruction moved so many iterations earlier, or None if that breaks a data edge."""
    every = [CarriedEdge(*edge, 0) for edge in region.edges] + list(region.loop.carried)
    moved = [e._replace(distance=e.distance + stages[e.before] - stages[e.after]) for e in every if e.kind == "data"]
    if any(edge.distance < 0 for edge in moved):
        return None
    return region.replace(
        instructions=tuple(structs.replace(each, defs=(), uses=()) for each in region.instructions),
        values=(),
        limits={},
        edges=tuple(Edge(*edge[:4]) for edge in moved if not edge.distance),
        loop=Loop(tuple(edge for edge in moved if edge.distance), region.loop.branch),
    )


def test_no_pipelining_beats_its_bound():
    reached = 0
    for seed in range(40):
        region, rng = random_region(seed, 3, loop=True, limits=False), random.Random(seed)
        bound = bound_pipelining(region, NO_ORDER, Budget(QUICK)).lower_bound
        moved = filter(None, (retimed(region, rng.choices(range(3), k=3)) for _ in range(4)))
        best = min(map(fewest_cycles, [region, *moved]))
        assert bound <= best, seed
        reached += bound == best
    assert reached > 20


def test_the_recurrence_bound_is_that_of_the_worst_cycle():
    for seed in range(150):
        region = random_region(seed, 6, loop=True, limits=False)
        edges = [e for e in (*(CarriedEdge(*x, 0) for x in region.edges), *region.loop.carried) if e.kind == "data"]
        for period in count():
            graph = networkx.MultiDiGraph()
            graph.add_weighted_edges_from((e.before, e.after, period * e.distance - e.latency) for e in edges)
            if not edges or not networkx.negative_edge_cycle(graph):
                break
        assert recurrence_bound(region) == period, seed


@pytest.mark.parametrize(
    ("order", "carried", "advice"),
    [
        ((0, 2, 1, 3), (), "Reordering wins little; deeper pipelining may. For one wave, moving instructions across"),
        ((0, 1, 2, 3), (), "Reorder first; deeper pipelining may win more. For one wave, the best order found wins 10"),
        ((0, 1, 2, 3), (CarriedEdge(1, 0, "data", 2, 1),), "Reorder; there is no need to pipeline"),
        ((0, 2, 1, 3), (CarriedEdge(1, 0, "data", 2, 1),), "Neither reordering nor deeper pipelining is worth it"),
    ],
)
def test_it_says_whether_to_reorder_or_to_pipeline(order, carried, advice):
    edges = [(0, 1, "data", 10), (2, 3, "data", 10)]
    region = region_of("LOAD ADD LOAD ADD", edges, loop=Loop(carried), orders={"mine": order})
    assert advice in " ".join(explanation_text(explain_gap(region, "mine", options=QUICK)).split())


def test_a_sched_barrier_that_parts_two_regions_is_priced(tmp_path):
    llc22()
    (path := tmp_path / "fenced.ll").write_text(FENCED)
    found = run(
        "explain", path, "--format=json", "--target=gfx950", "--deterministic", "--html", tmp_path / "p.html"
    ).json
    (price,) = [each for each in found["prices"] if each["family"] == "sched-barrier"]
    assert price["barrier"]["text"] == "SCHED_BARRIER 0" and price["saves"][0] > 5
    assert "the sched_barrier at L" in (tmp_path / "p.html").read_text()


def test_one_time_limit_serves_the_whole_explanation(monkeypatch):
    from optsched.solver import driver

    spent, real = [], driver.solve_by

    def counted(clock, *rest):
        found = real(clock, *rest)
        spent.append(min(clock.spent, clock.options.time_limit))
        return found

    monkeypatch.setattr(driver, "solve_by", counted)
    explain_gap(
        optsched.attention(), "min-reg", optsched.load_strategy("min-reg"), options=SolveOptions(0.3, 1, 0, True)
    )
    assert len(spent) > 4 and sum(spent) <= 0.3
