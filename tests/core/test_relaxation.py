"""The relaxed region against exhaustion of the region itself, and of each code that a compiler could make of it."""

import random

import pytest
from msgspec import structs
from support import brute_force
from support.random_regions import random_order, random_region

from optsched.core.pressure import peak_pressure
from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Region, Timing, Value
from optsched.core.relaxation import relax
from optsched.core.rematerialisation import rematerialise, restored
from optsched.core.validation import validate
from optsched.solver.allowance import frontier_allowing, solve_allowing
from optsched.solver.options import SolveOptions

OPTIONS = SolveOptions(workers=1)
ADD = Timing("valu", 1, 1)


def with_freedoms(seed, **shape):
    rng, region = random.Random(seed), random_region(seed, **shape)
    kinds = [None, None, rng.choice([None, "removal", "rematerialisation", "dual-issue", "merged-wait"])]
    instructions = [
        structs.replace(each, op="COPY", timing=timing, freedom=freedom) if (freedom := rng.choice(kinds)) else each
        for each, timing in zip(region.instructions, region.timings, strict=True)
    ]
    values = [structs.replace(each, recomputable=each.file != "sgpr" and rng.random() < 0.2) for each in region.values]
    return region.replace(instructions=tuple(instructions), values=tuple(values), split_files=rng.random() < 0.5)


def relaxed_optimum(region, objective="cycles"):
    relaxation = relax(region, objective)
    fewest = brute_force.fewest_cycles if objective == "cycles" else brute_force.fewest_registers
    found = fewest(validate(relaxation.region) if relaxation else region)
    return found if found is None or relaxation is None else relaxation.in_cycles(found)


@pytest.mark.parametrize("loop", [False, True])
def test_the_value_is_the_regions_optimum_and_the_bound_is_the_relaxed_one(loop):
    lowered = 0
    for seed in range(40 if loop else 80):
        region = with_freedoms(seed, size=1 + seed % (3 if loop else 5), loop=loop)
        for objective, fewest in (("cycles", brute_force.fewest_cycles), ("registers", brute_force.fewest_registers)):
            value, bound = fewest(region), relaxed_optimum(region, objective)
            found = solve_allowing(region, objective, OPTIONS)
            assert found.value == value, (seed, objective)
            if found.status == "infeasible":
                assert bound is None or not relax(region, objective).for_registers, (seed, objective)
                continue
            assert found.lower_bound == bound, (seed, objective)
            assert (found.status == "optimal") == (value == bound) == (not found.allows_for), (seed, objective)
            assert found.by_reordering == (None if value == bound else "infeasible" if value is None else "optimal")
            assert found.bound_on_orders == value or value is None
            assert found.among_orders.status == ("infeasible" if value is None else "optimal")
            assert solve_allowing(region, objective, OPTIONS, resume=found).lower_bound == bound
            lowered += value != bound
    assert lowered > 10


def test_a_frontier_claims_no_more_than_each_solve():
    for seed in range(12):
        region = with_freedoms(seed, size=5, limits=False)
        found = frontier_allowing(region, OPTIONS, [], range(12))
        for limit in range(12):
            limited = region.replace(limits={"vector": limit})
            alone, traced = solve_allowing(limited, "cycles", OPTIONS), found.at(limit)
            assert traced.value == alone.value, (seed, limit)
            if traced.status == "infeasible":
                assert relaxed_optimum(region, "registers") > limit, (seed, limit)
            elif alone.value is not None:
                assert traced.lower_bound == alone.lower_bound, (seed, limit)


def test_a_freedom_that_does_not_matter_costs_no_second_search(solves):
    loads = [Instruction("LOAD", (index,)) for index in range(2)]
    region = Region(
        name="roomy",
        limits={"vector": 3},
        opcodes={"LOAD": Timing("ds", 1, 9), "ADD": ADD},
        values=(Value("%a", "vgpr", 1), Value("%b", "vgpr", 1), Value("%c", "vgpr", 1, True, recomputable=True)),
        instructions=(*loads, Instruction("ADD", (), (0, 1))),
        edges=(Edge(0, 2, "data", 9), Edge(1, 2, "data", 9)),
    )
    assert solve_allowing(region, "cycles", OPTIONS).status == "optimal"
    fewest = solve_allowing(region, "registers", OPTIONS)
    assert (fewest.lower_bound, fewest.value, fewest.by_reordering) == (2, 3, "optimal")
    assert [objective for _, objective, _ in solves] == ["cycles", "registers"]


def packed_loop(seed, split=()):
    """MFMAs and dependent packed instructions. Those in `split` are written as two halves, with a chain for each."""
    rng = random.Random(seed)
    window = {"packed": "0" * rng.randint(2, 5), "valu": "0" * rng.randint(1, 2)}
    opcodes = {"MFMA": Timing("matrix", 1, 4, {"xdl": rng.randint(2, 4)}, window), "HALF": ADD}
    opcodes["PACKED"] = Timing("packed", 1, 1)
    instructions, edges, last = [Instruction("MFMA")], [], None
    for number in range(2):
        count = 2 if number in split else 1
        parts = list(range(len(instructions), len(instructions) + count))
        instructions += [Instruction("HALF")] * 2 if count == 2 else [Instruction("PACKED", freedom="packed-split")]
        edges += [Edge(*parts, "order", 0)] if count == 2 else []
        for half in (0, -1) if last else ():
            edges.append(Edge(last[half], parts[half], "data", 1 if len(last) == 2 else 2))
        last = parts
    loop = Loop((CarriedEdge(last[0], 0, "data", 3, 1),), rng.randint(0, 1))
    return Region(name="packed", opcodes=opcodes, instructions=tuple(instructions), edges=tuple(edges), loop=loop)


def test_no_choice_of_splits_beats_the_bound():
    gains = 0
    for seed in range(4):
        whole = solve_allowing(packed_loop(seed), "cycles", OPTIONS)
        best = min(brute_force.fewest_cycles(packed_loop(seed, split)) for split in ([0], [1], [0, 1]))
        assert whole.lower_bound <= best
        gains += best < whole.value
    assert gains


def test_the_second_half_of_a_split_cannot_take_the_first_free_slot():
    opcodes = {"MFMA": Timing("matrix", 1, 4, {}, {"packed": "0" * 7, "valu": "00"}), "PACKED": Timing("packed", 1, 1)}
    instructions = Instruction("MFMA"), Instruction("PACKED", freedom="packed-split")
    region = Region(name="split", opcodes=opcodes, instructions=instructions, edges=(Edge(0, 1, "order", 0),))
    found = solve_allowing(region, "cycles", OPTIONS)
    assert (found.lower_bound, found.reordering_bound, found.value) == (4, 8, 8)


def test_pairs_halve_the_issue_port():
    def adds(count):
        instructions = (Instruction("ADD", freedom="dual-issue"),) * count
        return Region(name="adds", opcodes={"ADD": ADD}, instructions=instructions, loop=Loop(branch=1))

    found = [solve_allowing(adds(count), "cycles", OPTIONS) for count in (1, 4, 5)]
    assert [(each.lower_bound, each.value) for each in found] == [(2, 2), (3, 5), (4, 6)]


def test_rematerialised_values_come_back_as_they_were():
    for seed in range(100):
        rng, region = random.Random(seed), random_region(seed)
        ordered = [structs.replace(each, uses=tuple(sorted(each.uses))) for each in region.instructions]
        region = region.replace(instructions=tuple(ordered))
        chosen = [index for index in range(len(region.values)) if rng.random() < 0.4]
        lighter, order = validate(rematerialise(region, chosen)), random_order(rng, region)
        assert restored(lighter) == region
        saved = peak_pressure(region, order)["vector"] - peak_pressure(lighter, order)["vector"]
        assert 0 <= saved <= sum(region.values[index].width for index in chosen)
