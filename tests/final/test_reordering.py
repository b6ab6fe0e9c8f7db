import random
import re

import pytest
from support.assembly import MFMA, as_padded, is_wait, loop_of, random_lines, regions_of, written

from optsched.analysis.assembly_gap import at_its_fastest, solve_assembly
from optsched.core.code import Launch
from optsched.core.region import Queue
from optsched.core.validation import validate
from optsched.final.as_written import time_as_written
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.reordered import reordered_route
from optsched.program.retime import retime
from optsched.running.cache import read_entries
from optsched.solver import driver
from optsched.solver.options import SolveOptions
from optsched.timing.order import time_order

DMA = "buffer_load_dwordx4 v20, s[0:3], 0 offen lds"


def registers(operand):
    if span := re.fullmatch(r"([vs])\[(\d+):(\d+)\]", operand):
        return [f"{span[1]}{each}" for each in range(int(span[2]), int(span[3]) + 1)]
    return [operand]


def executed(lines):
    """Runs the lines on symbols, with its own reading of each instruction."""
    state = {}
    for line in lines:
        name, _, rest = line.partition(" ")
        fields = [registers(each) for each in rest.split(", ")]
        writes, reads = fields[0], [each for field in fields[1:] for each in field]
        if name in ("s_barrier", "s_waitcnt") or line.endswith("lds"):
            writes, reads = [line], [line, *fields[0]]
        elif name == "ds_write_b32":
            writes, reads = ["lds"], ["lds", *writes, *reads]
        reads += {"v_fmac_f32_e32": writes, "s_addc_u32": ["scc"], "ds_read_b128": ["lds"]}.get(name, [])
        value = hash((name, *(state.get(each, each) for each in reads)))
        state |= {each: (value, each) for each in writes + ["scc"] * name.startswith("s_add")}
    return state


def random_order(region, rng):
    order = []
    while len(order) < region.size:
        ready = (each for each in range(region.size) if all(edge.before in order for edge in region.edges_into[each]))
        order.append(rng.choice([each for each in ready if each not in order]))
    return order


@pytest.mark.parametrize("seed", range(60))
def test_every_legal_order_computes_the_same(seed):
    rng = random.Random(seed)
    region = validate(loop_of("s_mov_b32 s9, 0", *random_lines(rng, 20)))
    texts = {index: each.text for index, each in enumerate(region.instructions) if not is_wait(each)}
    for _ in range(5):
        reordered = [texts[each] for each in random_order(region, rng) if each in texts]
        assert executed(reordered * 2) == executed([*texts.values()] * 2)


def latencies(region):
    return {(edge.before, edge.after): edge.latency for edge in region.edges}


def test_waits_and_nops_become_latencies():
    region = loop_of("ds_read_b128 v[0:3], v9", "s_waitcnt lgkmcnt(0)", MFMA, "s_nop 7", "v_accvgpr_read_b32 v8, a0")
    assert latencies(region) == {(0, 1): 13, (0, 2): 14, (1, 2): 0, (2, 3): 9}
    assert region.loop.branch == 5


def test_a_load_to_lds_must_have_finished_some_iterations_later():
    region = loop_of("s_waitcnt vmcnt(1)", "s_barrier", "ds_read_b32 v0, v1", DMA)
    assert (2, 0, "data", 200, 2) in region.loop.carried
    assert {(0, 1), (1, 2)} <= latencies(region).keys()


def test_lds_accesses_that_were_waited_for_finish_before_the_barrier():
    assert latencies(loop_of("ds_write_b128 v9, v[0:3]", "s_waitcnt lgkmcnt(0)", "s_barrier"))[0, 2] == 18


def test_scalar_instructions_whose_flag_is_unread_are_free():
    region = loop_of("s_add_u32 s0, s0, 1", "s_add_u32 s1, s1, 1", "s_cmp_lt_u32 s2, 9")
    assert latencies(region).keys() == {(0, 2), (1, 2)}


def test_high_registers_and_both_halves_of_a_dual_instruction_count():
    region = loop_of(
        "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1 /*v257*/, 0",
        "v_add_f32_e32 v2, v1, v1",
        "v_add_f32_e32 v3, v1 /*v257*/, v4",
        target="gfx1250",
    )
    assert latencies(region) == {(0, 2): 5}


def time_reordered(region, order):
    compiled = CompiledLoop.of(region)
    return compiled.on_one_wave(reordered_route(region, compiled, order)).cycles


def test_a_reordering_is_timed_with_the_waits_that_it_needs():
    wait = "s_waitcnt lgkmcnt(0)"
    read_a, use_a = "ds_read_b32 v0, v8", "v_add_f32 v2, v0, v0"
    read_b, use_b = "ds_read_b32 v1, v8", "v_add_f32 v3, v1, v1"
    region = loop_of(read_a, wait, use_a, read_b, wait, use_b)
    by_hand = written(loop_of(read_a, read_b, "s_waitcnt lgkmcnt(1)", use_a, wait, use_b)).cycles
    assert time_reordered(region, (0, 2, 1, 3, 4)) == by_hand < written(region).cycles
    assert time_reordered(region, (0, 1, 2, 3, 4)) == written(region).cycles


@pytest.mark.parametrize("seed", range(40))
def test_no_order_beats_the_floors_or_its_own_time_at_its_fastest(seed):
    rng = random.Random(seed)
    region = loop_of("s_mov_b32 s9, 0", *random_lines(rng, 16), launch=Launch(waves=rng.randrange(1, 4)))
    compiled, floor = CompiledLoop.of(region), max(written(region).floors.values())
    for order in (tuple(random_order(region, rng)) for _ in range(2)):
        route = reordered_route(region, compiled, order)
        least = time_order(at_its_fastest(region, compiled), order := as_padded(region, route.body))
        alone = compiled.on_one_wave(route).cycles
        assert floor <= alone + 0.01
        assert time_order(region, order).cycles < alone + 1
        assert least.cycles < min(alone, 1.01 * compiled.cycles(reordered=route)) + 1


@pytest.mark.parametrize("seed", range(10))
def test_bursts_take_as_long_in_a_region_as_in_their_code_but_for_the_waits(seed):
    rng = random.Random(seed)
    accesses = ("ds_read_b128 v[{}:{}], v0", "ds_read_b128 v[{}:{}], v0", "global_load_dwordx4 v[{}:{}], v[0:1], off")
    loads = [rng.choice(accesses).format(4 * k, 4 * k + 3) for k in range(1, 41)]
    uses = [f"v_add_f32 v2, v{4 * k}, v2" for k in rng.sample(range(1, 41), 2)]
    region = loop_of(*loads, "s_waitcnt vmcnt(0) lgkmcnt(0)", *uses)
    compiled = CompiledLoop.of(region)
    for route in (reordered_route(region, compiled, tuple(random_order(region, rng))) for _ in range(3)):
        as_code = compiled.on_one_wave(route).cycles
        assert 0.9 * as_code < time_order(region, as_padded(region, route.body)).cycles < as_code + 1


@pytest.mark.parametrize(("loops", "one_pass", "sharers"), [(False, False, 1), (True, False, 4), (True, True, 4)])
def test_only_code_in_a_loop_shares_the_memory_path_at_either_level(loops, one_pass, sharers):
    loads = [f"global_load_dwordx4 v[{4 * k}:{4 * k + 3}], v[0:1], off" for k in range(1, 41)]
    lines = [".LBB0_1:", *loads, "s_waitcnt vmcnt(0)", "v_add_f32 v2, v160, v2", *["s_cbranch_scc1 .LBB0_1"] * loops]
    [region] = regions_of("\n".join(lines), one_pass=one_pass)
    source, compiled = time_order(region, range(region.size)), CompiledLoop.of(region)
    timing = time_as_written(region, compiled)
    assert region.queues["vmem"] == retime(region, compiled.machine).queues["vmem"] == Queue(8, sharers)
    assert timing.queues["vmem"] == Queue(8, sharers) and 0.99 * timing.cycles < source.cycles <= timing.cycles
    assert time_order(at_its_fastest(region, compiled), source.order).cycles <= compiled.final().cycles


def test_assembly_has_one_solve_whose_bound_is_the_codes(monkeypatch):
    region = loop_of(*(f"ds_read_b128 v[{4 * k}:{4 * k + 3}], v0" for k in range(1, 13)), "s_waitcnt lgkmcnt(0)", MFMA)
    solves, solve_by = [], driver.solve_by
    monkeypatch.setattr(driver, "solve_by", lambda *given: solves.append(given) or solve_by(*given))
    source = time_order(region, range(region.size))
    best, timing, _ = solve_assembly(region, source, SolveOptions(), read_entries(None, region))
    assert (len(solves), best.status) == (1, "optimal")
    assert best.value == timing.bound <= timing.reordered <= timing.cycles


def test_a_huge_block_is_timed_and_bounded_without_a_search():
    [region] = regions_of("\n".join([MFMA, "s_mov_b32 s0, 0"] * 5_001), launch=Launch(waves=2))
    source = time_order(region, range(region.size))
    best, timing, final = solve_assembly(region, source, SolveOptions(), read_entries(None, region))
    assert (best.value, best.lower_bound, timing.bound, timing.reordered) == (20_004, 20_004, 20_004, None)
    assert (final.cycles, final.best, final.bound) == (40_008, 40_008, 40_008)
