"""The waits that a region of assembly charges for, against those that the padder writes for every order."""

import random
from itertools import islice

import networkx
import pytest
from support.assembly import MFMA, as_padded, is_wait, loop_of

from optsched.analysis.assembly_gap import at_its_fastest
from optsched.core.region import Origin
from optsched.core.validation import validate
from optsched.final.compiled_loop import CompiledLoop, route_of
from optsched.program.assembly.padding import Padder
from optsched.program.assembly.region import body_region
from optsched.program.retime import retime
from optsched.timing.order import time_order

WAIT = "s_waitcnt lgkmcnt(0)"
READ_A, USE_A = "ds_read_b32 v0, v8", "v_add_f32 v2, v0, v0"
READ_B, USE_B = "ds_read_b32 v1, v8", "v_add_f32 v3, v1, v1"
WRITE = "ds_write_b32 v8, v9"


@pytest.mark.parametrize(
    ("lines", "charged"),
    [
        ((READ_A, WAIT, USE_A, READ_B, WAIT, USE_B), 1),  # both reads can go first
        ((READ_A, WAIT, USE_A, READ_A, WAIT, USE_A), 2),  # the second overwrites what the first use reads
        ((READ_A, WAIT, "ds_read_b32 v1, v0", WAIT, USE_B), 2),
        ((READ_A, WAIT, "s_barrier", WRITE, WAIT, "s_barrier"), 2),
        ((READ_A, WAIT, "s_barrier", WAIT, "s_barrier"), 1),
        ((WAIT, USE_A, READ_A), 0),  # it covers an earlier iteration's
        ((WRITE, WAIT, MFMA), 0),  # nothing needs it
        ((READ_A, USE_A), 0),  # the code as written does without
    ],
)
def test_a_wait_is_charged_only_if_no_order_can_merge_or_drop_it(lines, charged):
    assert sum(map(is_wait, validate(loop_of(*lines)).instructions)) == charged


def test_a_wait_costs_a_cycle_where_no_slot_is_empty():
    filler = [f"s_mov_b32 s{k}, 0" for k in range(20)]
    region = loop_of(READ_A, *filler, WAIT, USE_A)
    compiled = CompiledLoop.of(region)
    assert time_order(region, range(region.size)).cycles == compiled.on_one_wave(compiled.routes[0]).cycles == 23 + 5


@pytest.mark.parametrize("load", [READ_A, "global_load_dword v0, v[8:9], off", "s_load_dword s0, s[2:3], 0"])
def test_on_another_machine_a_wait_still_ends_as_the_result_arrives(load):
    lines = load, "s_waitcnt vmcnt(0) lgkmcnt(0)", "v_add_f32 v2, s0, v0"
    settings = "lds.latency=9", "memory.latency=90", "classes.smem.latency=7"
    faster = loop_of(*lines, settings=settings)
    assert faster.size == 3 and retime(loop_of(*lines), CompiledLoop.of(faster).machine).edges == faster.edges


def small_loop(rng, target):
    """With the waits of its written order."""
    old = target != "gfx1250"

    def v():
        return f"v{rng.randrange(4)}"

    makers = [
        lambda: f"{'ds_read' if old else 'ds_load'}_b32 {v()}, {rng.choice([v(), 'v8'])}",
        lambda: f"{'ds_write' if old else 'ds_store'}_b32 v8, {v()}",
        lambda: f"global_load_{'dword' if old else 'b32'} {v()}, v[8:9], off",
        lambda: f"s_load_{'dword' if old else 'b32'} s0, s[2:3], 0",
        lambda: f"v_add_f32_e32 {v()}, s0, {v()}",
        lambda: f"v_add_f32_e32 {v()}, {v()}, {v()}",
        lambda: "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_barrier" if old else "s_wait_dscnt 0\ns_barrier_signal -1",
    ]
    bare = CompiledLoop.of(loop_of(*(rng.choice(makers)() for _ in range(7)), target=target))
    body = bare.routes[0].body
    padded = Padder(body, bare.machine).pad(range(len(body.kept)))
    return loop_of(*(step.statement.text for step in padded.steps[:-1]), target=target)


def every_order(body, machine):
    """Of the instructions alone, as the padder numbers them."""
    region = body_region(body, "loop", Origin(), machine)
    others = [index for index, each in enumerate(region.instructions) if not is_wait(each)]
    graph = networkx.DiGraph(region.graph().subgraph(others))
    return ([others.index(each) for each in order] for order in networkx.all_topological_sorts(graph))


@pytest.mark.parametrize("target", ["gfx942", "gfx1250"])
def test_the_code_of_every_order_has_each_wait_and_takes_no_less_than_its_region(target):
    charged = 0
    for seed in range(25):
        region = small_loop(random.Random(seed), target)
        compiled = CompiledLoop.of(region)
        body, fastest = compiled.routes[0].body, at_its_fastest(region, compiled)
        padder = Padder(body, compiled.machine)
        charged += sum(map(is_wait, region.instructions))
        for order in islice(every_order(body, compiled.machine), 24):
            route = route_of(padder.pad(order), compiled.machine)
            placed = as_padded(region, route.body)
            assert time_order(region, placed).cycles < compiled.on_one_wave(route).cycles + 1
            assert time_order(fastest, placed).cycles < 1.01 * compiled.cycles(reordered=route) + 1
    assert charged >= 25  # so that the loops do test it
