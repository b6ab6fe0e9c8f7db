import random
import re

import pytest
from support.mir_text import body_region, random_order
from support.random_mir import Writer

from optsched.core.validation import validate
from optsched.machine import load_machine
from optsched.timing.order import time_order

MACHINE = load_machine("gfx950")
MEMORY, LDS = MACHINE.tables.memory.latency, MACHINE.tables.lds.latency
LOAD = "%2 = GLOBAL_LOAD_DWORD %10, 0, 0, implicit $exec :: (load (s32), addrspace 1)"
USE = "%3 = V_ADD_U32_e32 %2, %3, implicit $exec"
READ = "%1 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)"
OPERANDS = ":: (load (s32), addrspace 1), (store (s32), addrspace 3)"
COPY = f"BUFFER_LOAD_DWORD_LDS_OFFEN %0, %9, 0, 0, 0, 0, 1, implicit $exec, implicit $m0 {OPERANDS}"
ASYNC = f"GLOBAL_LOAD_ASYNC_TO_LDS_B32 %10, %0, 0, 0, implicit-def dead $asynccnt, implicit $asynccnt {OPERANDS}"


def slow_edges(region, least=MEMORY):
    """(before, after, distance) of each edge that waits for memory."""
    every = [*((*edge, 0) for edge in region.edges), *region.loop.carried]
    return sorted((before, after, distance) for before, after, _, latency, distance in every if latency >= least)


def test_a_part_of_a_loop_shares_the_memory_path_and_code_that_runs_once_does_not():
    part = body_region(USE, LOAD, "S_SETPRIO 0", "S_BARRIER", loop=True)
    assert part.loop is None and part.queues["vmem"].sharers == 4
    assert body_region(USE, LOAD).queues["vmem"].sharers == 1


def test_a_load_in_flight_over_the_back_edge_sets_the_period():
    region = body_region(USE, LOAD, loop=True)
    assert slow_edges(region) == [(1, 0, 1)]
    assert region.loop.branch == MACHINE.branch
    assert time_order(region, range(region.size)).cycles > MEMORY
    assert time_order(region.replace(loop=None), range(region.size)).cycles < 50


def test_carried_edges_that_cannot_bind_are_left_out():
    assert body_region(USE, USE, loop=True).loop.carried == ()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([COPY, "ASYNCMARK", "WAIT_ASYNCMARK 0"], [(0, 2, 0)]),
        (["WAIT_ASYNCMARK 0", COPY, "ASYNCMARK"], [(1, 0, 1)]),
        (["WAIT_ASYNCMARK 2", COPY, "ASYNCMARK"], [(1, 0, 3)]),
        (["WAIT_ASYNCMARK 1", COPY, "ASYNCMARK", COPY, "ASYNCMARK"], [(1, 0, 1), (3, 0, 2)]),
        ([COPY, "WAIT_ASYNCMARK 0", "ASYNCMARK"], [(0, 1, 1)]),
        (["S_WAITCNT 3953", COPY, COPY], [(1, 0, 1), (2, 0, 2)]),
        (["S_WAITCNT .Vmcnt_1_Lgkmcnt_0", COPY, COPY], [(1, 0, 1), (2, 0, 2)]),
        (['INLINEASM &"s_waitcnt vmcnt(1)", 1', COPY, COPY], [(1, 0, 1), (2, 0, 2)]),
        (["S_WAITCNT 49279", COPY, "ASYNCMARK"], []),
        # The wait counts on their order, so they keep it.
        ([LOAD, LOAD.replace("%2", "%3"), "S_WAITCNT 3953"], [(0, 2, 0), (1, 2, 1)]),
        # With no marks and no waits, the compiler waits before the read.
        ([READ, COPY], [(1, 0, 1)]),
    ],
)
def test_each_operation_is_tied_to_the_wait_that_covers_it(lines, expected):
    assert slow_edges(validate(body_region(*lines, loop=True))) == expected


def test_gfx1250s_counters():
    wait = "S_WAIT_ASYNCCNT 2, implicit-def dead $asynccnt, implicit $asynccnt"
    region = body_region(wait, ASYNC, ASYNC, loop=True, target="gfx1250")
    assert slow_edges(region, 100) == [(1, 0, 2), (2, 0, 2)]
    region = body_region(READ, "S_BARRIER_WAIT -1", "S_WAIT_DSCNT 0", loop=True, target="gfx1250")
    assert slow_edges(region, 10) == [(0, 2, 0)]


def test_a_fence_waits_for_the_lds_accesses_of_the_iteration_before():
    assert slow_edges(body_region("ATOMIC_FENCE 5, 2", "S_BARRIER", READ, loop=True), LDS) == [(2, 0, 1)]


def test_a_few_scalar_instructions_outside_the_region_are_charged_to_the_branch():
    region = body_region(USE, LOAD, "S_SETPRIO 0", loop=True)
    assert region.loop.branch == MACHINE.branch + 2
    assert "charged to its branch" in region.origin.notes[0]
    assert body_region(USE, LOAD, "S_SETPRIO 0", "S_BARRIER", loop=True).loop is None


def retirements(texts, rounds):
    """Run `vmcnt` and the marks as the hardware does. Gives the (round, position) by which round 0's loads are done."""
    queue, groups, done = [], [[]], {}
    for turn in range(rounds):
        for position, text in enumerate(texts):
            finished = []
            if re.search(r"(GLOBAL|BUFFER|FLAT)_", text):
                queue.append((turn, position))
                groups[-1] += [(turn, position)] * (", 1, implicit" in text and "_LDS_" in text)
            elif text == "ASYNCMARK":
                groups.append([])
            elif text.startswith("WAIT_ASYNCMARK"):
                finished = [each for group in groups[: -1 - int(text.split()[1])] for each in group]
            elif text.startswith("S_WAITCNT") and int(text.split()[1]) < 0x4000:
                finished = queue[: max(0, len(queue) - int(text.split()[1]) % 16)]
            for each in finished:
                done.setdefault(each, (turn, position))
    return done


def test_in_every_legal_order_the_counters_do_wait_where_an_edge_says():
    generator, checked = random.Random(0), 0
    for seed in range(150):
        region = validate(body_region(*Writer(seed).body(16, control=4), loop=True))
        waits = [edge for edge in slow_edges(region) if "WAIT" in region.instructions[edge[1]].op]
        for order in (random_order(region, generator) for _ in range(3)):
            done = retirements([region.instructions[index].text for index in order], 8)
            for before, after, distance in waits:
                assert done[0, order.index(before)] <= (distance, order.index(after))
                checked += 1
    assert checked > 500


def test_the_period_is_that_of_the_same_body_unrolled():
    generator = random.Random(1)
    for seed in range(20):
        lines = Writer(seed).body(10, control=0)
        lines = [line for line in lines if "_LDS_" not in line]
        region = body_region(*lines, loop=True)
        order = random_order(region, generator)
        # The branch is an instruction that holds the port, which a run of scalar moves stands for.
        body = [region.instructions[index].text for index in order]
        body += [f"dead $sgpr90 = S_MOV_B32 {n}" for n in range(MACHINE.branch)]
        flat = body_region(*body * 30)
        issue = time_order(flat, range(flat.size)).issue
        unrolled = (issue[29 * len(body)] - issue[5 * len(body)]) / 24
        assert time_order(region, order).cycles == pytest.approx(unrolled, abs=1), seed
