"""What must hold for every strategy on every region."""

import random
from dataclasses import replace

import pytest
from msgspec import structs
from support.random_mir import random_mir
from support.random_regions import random_region
from support.sketches import ordered, sketch

from heuristics.coexec import Coexec
from heuristics.default import Default
from heuristics.min_reg import MinReg
from heuristics.pipeline import Pipeline
from optsched.core.pressure import peak_pressure
from optsched.core.region import Edge, Region
from optsched.formats.mir import parse_mir
from optsched.formats.region_file import parse_region, region_text
from optsched.generators import attention, gemm
from optsched.machine import load_machine
from optsched.parameters import Between, Ranking, parameters_of
from optsched.program.mir import mir_regions
from optsched.strategy import load_strategies, run_strategy, strategy_picks

STRATEGIES = load_strategies() | {"latest": Coexec(revision="latest"), "wide": Pipeline(any_opcode=True)}
each_strategy = pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)


@pytest.fixture(scope="module")
def regions():
    compiled = mir_regions(parse_mir(random_mir(range(12), 30, loop=True), "f.mir"), load_machine)
    generated = [gemm(2, 2, 2, loop=True), attention(1, 1, 1, machine="gfx1250")]
    small = [random_region(seed, seed % 30, loop=seed % 3 == 0 and seed % 30 > 0) for seed in range(40)]
    return [*(each.region for each in compiled), *generated, *small, Region(name="empty", instructions=())]


@each_strategy
def test_the_picks_make_up_a_legal_order(strategy, regions):
    for region in regions:
        picks = strategy_picks(strategy, region)
        top, bottom = ([pick.instruction for pick in picks if pick.top == side] for side in (True, False))
        assert tuple(top + bottom[::-1]) == run_strategy(strategy, region)


class Unremembered(Default):
    """Only `Default` itself remembers."""


def test_a_remembered_schedule_is_the_one_that_a_fresh_run_gives(regions):
    for region in regions:
        narrower = tuple(structs.replace(value, width=1) for value in region.values)
        for variant in (region, region.replace(limits={"vector": 4}), region.replace(values=narrower)):
            for direction in ("both", "top-down"):
                assert Default(direction).schedule(variant) == Unremembered(direction).schedule(variant)


@each_strategy
def test_a_saved_region_gives_the_same_order(strategy, regions, tmp_path):
    for region in regions[:12]:
        assert strategy.order(parse_region(region_text(region), tmp_path)) == strategy.order(region)


@pytest.mark.parametrize("strategy", [Default(), MinReg(), Coexec(), Pipeline(any_opcode=True)], ids=type)
def test_any_parameters_give_a_legal_order(strategy, regions):
    rng = random.Random(0)
    for region in regions:
        values = {}
        for parameter in parameters_of(strategy):
            if between := next((mark for mark in parameter.marks if isinstance(mark, Between)), None):
                values[parameter.name] = rng.randint(*between)
            elif Ranking in parameter.marks:
                values[parameter.name] = tuple(rng.sample(parameter.value, len(parameter.value)))
            elif parameter.name.endswith("_limit"):
                values[parameter.name] = rng.randint(1, 4)
            elif parameter.choices:
                values[parameter.name] = rng.choice(parameter.choices)
        assert len(run_strategy(replace(strategy, **values), region)) == region.size


@each_strategy
def test_an_edge_that_llvm_lacks_is_kept(strategy):
    region, _ = sketch("a(p) b(p) c(p) d(p) e(a,c) f(b,d) g(e,f)", "g")
    chain = tuple(Edge(index, index + 1, "order", 0) for index in range(region.size - 1))
    assert strategy.order(region.replace(edges=chain)) == tuple(range(region.size))


def test_a_strategy_decides_with_llvms_numbers_on_any_machine():
    text = random_mir(range(4), 30)
    orders = [
        [strategy.order(each.region) for each in found for name, strategy in STRATEGIES.items() if name != "learned"]
        for profile in ("llvm", "hardware")
        for found in [mir_regions(parse_mir(text, "f.mir"), lambda target: load_machine(target, profile))]  # noqa: B023
    ]
    assert orders[0] == orders[1]


def test_default_goes_back_to_the_source_order_rather_than_lose_a_wave():
    region, _ = sketch(" ".join(f"D{k}(p) M{k}(D{k},D{k})" for k in range(8)), memory=" :: (load (s128), addrspace 3)")
    source = tuple(range(region.size))
    fewest = peak_pressure(region, source)["vector"]
    budget = structs.replace(region.llvm.budget, vector_steps=(512, *[fewest] * 7))
    tight = region.replace(llvm=structs.replace(region.llvm, budget=budget))
    assert peak_pressure(region, Default(revert=False).order(tight))["vector"] > fewest
    assert Default().order(tight) == source
    assert "lost occupancy" in Default().picks(tight)[0].rule
    assert Default().order(region) != source


def test_coexec_can_keep_the_limits_that_llvm_gives_up():
    region = gemm(2, 2, 8)
    limit = peak_pressure(region, Coexec().order(region))["vector"] - 8
    tight = region.replace(limits={"vector": limit})
    keeping = Coexec(keep_limits=True, retries=3, register_margin=0, revert=False)
    assert peak_pressure(tight, keeping.order(tight))["vector"] <= limit


def test_clustering_can_be_turned_off():
    example = "D0(p) M0(D0,D0) D1(p) M1(D1,D1)", "", " :: (load (s128), addrspace 3)"
    assert ordered(Default(), *example) == "D0 D1 M0 M1"
    assert ordered(Default(cluster_dwords=0), *example) == "D0 M0 D1 M1"
