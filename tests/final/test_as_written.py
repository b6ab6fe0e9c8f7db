import random

import pytest
from msgspec import structs
from support.assembly import MFMA, loop_of, looped, random_lines, regions_of, written

from optsched.core.code import Launch
from optsched.final import score_assembly
from optsched.machine import Machine, load_machine
from optsched.timing.order import time_order

READ, LOAD = "ds_read_b32 v8, v9", "buffer_load_dword v8, v9, s[0:3], 0 offen"
BRANCH = 5


@pytest.mark.parametrize(
    ("lines", "cycles"),
    [
        ([MFMA] * 8, 7 * 4 + 1 + BRANCH),
        (["s_nop 7", "s_nop 0"], 9 + BRANCH),
        (["s_barrier"], 2 + BRANCH),
        ([READ, "s_waitcnt lgkmcnt(0)"], 14 + BRANCH),
        ([READ, "s_waitcnt 0xc07f"], 14 + BRANCH),
        ([READ, "s_waitcnt vmcnt(0)"], 2 + BRANCH),
        ([READ, READ, READ, "s_waitcnt lgkmcnt(1)"], 2 + 14 + BRANCH),
        ([LOAD, "s_waitcnt vmcnt(0) & lgkmcnt(0)"], 200 + BRANCH),
        (["s_waitcnt vmcnt(0)", LOAD], 200),
        (["s_waitcnt vmcnt(3)", LOAD], 50),
        (["v_add_f32 v0, v1, v2", READ], 4 + BRANCH),
        (["ds_read_b128 v[0:3], v9"] * 32, 128),
        (["buffer_load_dwordx4 v[0:3], v9, s[0:3], 0 offen"] * 4, 64),
    ],
)
def test_cycles_of_a_loop(lines, cycles):
    timing = written(loop_of("s_mov_b32 s9, 0", *lines, settings=["taken_branch=4"]))
    assert timing.cycles == cycles
    assert sum(timing.spent.values()) == pytest.approx(cycles, abs=0.1)


@pytest.mark.parametrize(
    ("operation", "wait", "latency"),
    [
        ("ds_load_b32 v0, v1", "s_wait_dscnt 0x0", 20),
        ("ds_load_b32 v0, v1", "s_wait_loadcnt_dscnt 0x3f00", 20),
        ("global_load_b32 v0, v[2:3], off", "s_wait_loadcnt 0x0", 320),
        ("global_load_b32 v0, v[2:3], off", "s_wait_storecnt 0x0", 2),
        ("global_store_b32 v[2:3], v0, off", "s_wait_storecnt 0x0", 320),
        ("s_load_b32 s0, s[2:3], 0x0", "s_wait_kmcnt 0x0", 20),
        ("global_load_async_to_lds_b128 v0, v[2:3], off", "s_wait_asynccnt 0x0", 320),
        ("tensor_load_to_lds s[0:3], s[4:11]", "s_wait_tensorcnt 0x0", 320),
    ],
)
def test_each_counter_of_gfx1250(operation, wait, latency):
    assert written(loop_of(operation, wait, target="gfx1250")).cycles == latency + 1


@pytest.mark.parametrize("seed", range(40))
def test_the_period_is_that_of_the_loop_unrolled(seed):
    rng = random.Random(seed)
    lines = ["s_mov_b32 s9, 0", *random_lines(rng, rng.randrange(2, 14))]
    period = written(loop_of(*lines)).cycles
    unrolled = "\n".join([*lines, f"s_nop {BRANCH - 1}", ""]) * 200
    [block] = regions_of(unrolled)
    in_loop = block.replace(origin=structs.replace(block.origin, loop_depth=1))  # so that it shares the memory path
    each = [row.predicted for row in written(in_loop).listing[: -len(lines) - 1]]
    assert sum(each[-120 * (len(lines) + 1) :]) / 120 == pytest.approx(period, rel=0.02)


@pytest.mark.parametrize("seed", range(40))
def test_without_memory_or_wait_states_it_agrees_with_the_regions_timing(seed):
    lines = [each for each in random_lines(random.Random(seed), 30) if each.startswith(("v_", "s_add"))]
    machine = Machine(structs.replace(load_machine("gfx950", "coexec").tables, wait_states={}), "bare")
    [region] = regions_of("\n".join(lines), machine=machine)
    assert written(region).cycles == time_order(region, range(region.size)).cycles


def test_floors_and_the_bound_for_several_waves():
    lines = [MFMA] * 4 + ["ds_read_b128 v[8:11], v9", "v_mov_b32_e32 v20, v21", "scratch_store_dword off, v22, off"]
    timing = written(loop_of(*lines, launch=Launch(waves=2)))
    assert (timing.floors["matrix unit"], timing.floors["LDS throughput"], timing.floors["issue slots"]) == (16, 4, 12)
    assert timing.floors["dependences"] == 3 * 4 + 1 + BRANCH
    assert (timing.copies, timing.spills) == (1, 1)
    assert (timing.throughput_bound, timing.throughput_resource, timing.waves) == (16, "matrix unit", 2)


def test_assumptions_can_be_changed():
    lines = (LOAD, "s_waitcnt vmcnt(0)")
    slow = written(loop_of(*lines, settings=["memory.latency=500"]))
    assert slow.cycles == 500 + BRANCH
    assert "500 cycles" in slow.assumptions[0]
    assert written(loop_of(*["ds_read_b128 v[0:3], v9"] * 32, settings=["bank_conflicts=2"])).cycles == 256


def test_the_score_has_loops_and_registers():
    [kernel] = score_assembly(looped(MFMA, "v_accvgpr_read_b32 v70, a3", "s_nop 3"), "gfx950")
    assert (kernel.vgprs, kernel.agprs, kernel.occupancy, kernel.copies) == (71, 4, 6, 1)
    [loop] = kernel.loops
    assert (loop.block, loop.depth, loop.matrix, loop.nops, loop.cycles) == ("bb.1", 1, 1, 4, 4 + 1 + 4 + BRANCH)
