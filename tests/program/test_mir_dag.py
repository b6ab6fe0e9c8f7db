import random

import pytest
from support.mir_text import body_region, is_ordered, random_order, regions_of
from support.random_mir import Writer, function_text, random_mir

from optsched.core.pressure import pressure_curve
from optsched.core.validation import validate
from optsched.formats.mir import parse_mir
from optsched.machine import load_machine
from optsched.program.mir import mir_regions
from optsched.strategy import load_strategy

READ = "%2 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)"
WRITE = "DS_WRITE_B32_gfx9 %1, %3, 0, 0, implicit $exec :: (store (s32), addrspace 3)"
STORE = "GLOBAL_STORE_DWORD %10, %3, 0, 0, implicit $exec :: (store (s32), addrspace 1)"
ADD = "%3 = V_ADD_U32_e32 1, %3, implicit $exec"
COUNT = "%7 = S_ADD_I32 %7, 1, implicit-def dead $scc"
MULTIPLY = "%3 = V_MUL_F32_e32 %3, %3, implicit $mode, implicit $exec"


@pytest.mark.parametrize(
    ("first", "second", "ordered"),
    [
        ("%4.sub0 = COPY %0", "%1 = COPY %4.sub0", True),
        ("%4.sub0 = COPY %0", "%1 = COPY %4.sub1", False),
        ("%4.sub0 = COPY %0", "%4.sub1 = COPY %0", False),
        ("%1 = COPY %4.sub1", "%4.sub0_sub1 = COPY %10", True),
        ("%4.sub0 = COPY %0", "%5 = COPY undef %4", False),
        ("%0.lo16 = COPY %1.hi16", "%2 = COPY %0", True),
        (COUNT, COUNT.replace("%7", "%8"), False),
        (COUNT, "S_CMP_LG_U32 %8, 0, implicit-def $scc", True),
        ("$sgpr4_sgpr5 = S_MOV_B64 0", "%7 = COPY $sgpr5", True),
        ("$sgpr4_sgpr5 = S_MOV_B64 0", "%7 = COPY $sgpr6", False),
        ("$vcc_hi = S_MOV_B32 0", "%0 = V_CNDMASK_B32_e32 0, %1, implicit $vcc, implicit $exec", True),
        (READ, READ.replace("%2", "%1"), False),
        (READ, WRITE, True),
        (READ, WRITE.replace("%1, %3, 0", "%0, %3, 4"), False),
        (READ, WRITE.replace("%1, %3, 0", "%0, %3, 3"), True),
        (READ, STORE, False),
        (READ.replace("(load", "(volatile load"), STORE, True),
        (READ.partition(" ::")[0], STORE, True),
        (READ.replace("(load", "(dereferenceable invariant load"), WRITE, False),
        (READ, "S_BARRIER", True),
        (READ, "S_SENDMSG 1, implicit $exec, implicit $m0", True),
        (ADD, "S_BARRIER", False),
        (MULTIPLY, "S_BARRIER", True),
        (MULTIPLY.replace("V_", "nofpexcept V_"), "S_BARRIER", False),
        (READ, 'INLINEASM &"s_nop 0", 1 /* sideeffect attdialect */', True),
        (READ, 'INLINEASM &"s_nop 0", sideeffect attdialect', True),
        (READ, 'INLINEASM &"s_nop 0", 0 /* attdialect */', False),
        (ADD, "SCHED_BARRIER 2", False),
        (COUNT, "SCHED_BARRIER 2", True),
        (READ, "SCHED_BARRIER 1", True),
        (READ, "SCHED_BARRIER 256", False),
        (WRITE, "SCHED_BARRIER 256", True),
        (READ, "SCHED_GROUP_BARRIER 256, 1, 0", False),
    ],
)
def test_what_must_keep_its_order(first, second, ordered):
    assert is_ordered(body_region(first, second), 0, 1) == ordered


def test_hints_that_are_set_aside_are_noted():
    assert "iglp_opt is a request" in body_region(READ, "IGLP_OPT 0").origin.notes[0]
    assert not body_region(READ, "SCHED_BARRIER 1").origin.notes


@pytest.mark.parametrize(
    "boundary", ["SCHED_BARRIER 0", "S_SETPRIO 1", "$exec = S_MOV_B64 -1", "S_SETREG_IMM32_B32 0, 1"]
)
def test_a_boundary_ends_a_region(boundary):
    found = regions_of(function_text("f", [READ, ADD, boundary, ADD, ADD, ADD], loop=True))
    assert [(each.name, each.size, each.mode) for each in found] == [
        ("f.bb1r2", 4, "one-pass"),
        ("f.bb1", 2, "one-pass"),
    ]
    assert all("several regions" in each.origin.notes[0] for each in found)


def test_hot_regions_are_the_innermost_loops_deepest_first():
    def back(block):
        return f"S_CBRANCH_SCC1 %bb.{block}, implicit undef $scc"

    nest = [ADD, ADD, "bb.3:", ADD, ADD, back(3), "bb.4:", ADD, ADD, back(1)]
    lone = ["bb.5:", ADD, ADD, ADD, "bb.6:", ADD, ADD, ADD, ADD, back(5)]
    found = regions_of(function_text("f", nest + lone))
    assert [(each.name, each.origin.loop_depth) for each in found] == [("f.bb3", 2), ("f.bb6", 1), ("f.bb5", 1)]


def test_a_tied_early_clobber_accumulator_counts_once():
    wmma = "early-clobber %a = V_WMMA_F32_16X16X32_F16_w32_twoaddr %b, %b, 8, %a, 0, 0, 0, 0, implicit $exec"
    lines = ["%a:vreg_256 = IMPLICIT_DEF", "%b:vreg_256 = IMPLICIT_DEF", wmma, "S_ENDPGM 0, implicit %a"]
    (region,) = regions_of("\n".join(lines), target="gfx1250")
    assert pressure_curve(region, range(3))["vgpr"] == [0, 8, 16, 16]


def test_lanes_that_nothing_wrote_are_not_live():
    lines = ["undef %a.sub1:vreg_128 = COPY %0", "S_NOP 0", "S_SETPRIO 0", ADD, ADD, "%4 = COPY %a"]
    found = regions_of(function_text("f", lines), all_regions=True)
    assert {value.width for each in found for value in each.values if value.name == "%a"} == {1}


def parts(operand, function):
    """The 32-bit registers that an operand names, worked out apart from the reader."""
    if not operand.is_virtual:
        return [operand.register]
    every = range(function.classes[operand.register].lanes.bit_length() // 2)
    return [(operand.register, int(n)) for n in operand.subregister[3:].split("_sub") if n] or [
        (operand.register, n) for n in every
    ]


def dataflow(found, order):
    """Who wrote each register that each instruction reads, and each live register at the end."""
    writer, seen = {}, {}
    for index in order:
        operands = [each for each in found.instructions[index].operands if each.register]
        seen[index] = [writer.get(part) for each in operands if not each.is_def for part in parts(each, found.function)]
        for each in operands:
            if each.is_def:
                writer |= dict.fromkeys(parts(each, found.function), "dead" if each.dead else index)
    return seen, writer


def live_counts(found, order):
    """Vector registers at each point, by walking back from what the last block reads."""
    live = {(f"%{n}", part) for n, width in ((0, 1), (1, 1), (4, 4), (5, 4)) for part in range(width)}
    counts = []
    for index in reversed(order):
        vector = [each for each in found.instructions[index].operands if each.is_virtual]
        vector = [each for each in vector if found.function.classes[each.register].file == "vgpr"]
        written = {part for each in vector if each.is_def for part in parts(each, found.function)}
        counts.append(len(live | written))
        live = live - written | {part for each in vector if not each.is_def for part in parts(each, found.function)}
    return [len(live), *reversed(counts)]


def test_every_legal_order_computes_the_same_and_holds_the_registers_that_we_count():
    generator = random.Random(0)
    every = mir_regions(parse_mir(random_mir(range(80)), "k.mir"), load_machine, all_regions=True)
    bodies = [each for each in every if each.block.number == 1]
    assert len(bodies) == 80
    for found in bodies:
        region = validate(found.region)
        for order in (random_order(region, generator) for _ in range(4)):
            assert dataflow(found, order) == dataflow(found, range(region.size))
            assert pressure_curve(region, order)["vgpr"] == live_counts(found, order)


@pytest.mark.parametrize(
    "pattern", [[READ, WRITE], [ADD, READ, "SCHED_BARRIER 2"], Writer(0).body(40, control=0)], ids=range(3)
)
def test_edges_grow_in_step_with_a_long_region(pattern):
    small, large = (body_region(*pattern * (size // len(pattern))) for size in (1500, 4500))
    assert len(large.edges) < 3.6 * len(small.edges) + 3000
    assert is_ordered(large, 1, large.size - 1) or len(pattern) > 3


@pytest.mark.parametrize(
    ("file", "live", "limits"),
    [
        ("vreg", 1, {"vector": 64}),
        ("vreg", 3, {"vector": 96}),  # with the wave that LLVM wins by sinking the prologue's values
        ("vreg", 4, {"vector": 128}),
        ("areg", 4, {"vector": 128}),
    ],
)
def test_the_default_limit_keeps_the_occupancy_of_the_whole_function(file, live, limits):
    wide = [f"%w{n}:{file}_1024_align2 = IMPLICIT_DEF" for n in range(live)]
    held = [*wide, "S_NOP 0, " + ", ".join(f"implicit %w{n}" for n in range(live))]
    text = function_text("f", [ADD, ADD, "S_CBRANCH_SCC1 %bb.1, implicit undef $scc", "bb.3:", *held])
    found = regions_of(text, default=load_strategy("default"), all_regions=True)
    by_name = {each.name: each.limits for each in found}
    assert by_name["f.bb3"] == limits
    assert by_name["f.bb1"]["vector"] == limits["vector"]
