import random

import pytest
from support.assembly import MFMA, random_lines
from support.compilers import llc22, triton
from support.llvm_isa import needs_llvm_tables
from support.padding_oracle import BRANCH, Oracle, loop_lines, random_orders
from support.random_assembly import random_loops

from optsched.core.errors import IllegalScheduleError
from optsched.corpus.kernel import FOLDER
from optsched.formats.assembly import parse_assembly
from optsched.formats.assembly.syntax import Statement
from optsched.machine import TARGETS, load_machine
from optsched.program.assembly.hot import hot_parts
from optsched.program.assembly.padding import Padder
from optsched.program.assembly.steps import make_step

READ_0, READ_1, USE_0, USE_1 = "ds_read_b32 v0, v8", "ds_read_b32 v1, v8", "v_not_b32 v2, v0", "v_not_b32 v3, v1"
LOAD_0, LOAD_1 = "global_load_dword v0, v8, s[0:1]", "global_load_dword v1, v8, s[0:1]"
COPY = "buffer_load_dword v20, s[0:3], 0 offen lds"
WMMA = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[8:15], v[0:7]"


def padder_of(lines, target="gfx950", **options):
    oracle = Oracle(None, load_machine(target, **options))
    body = oracle.body([*lines, BRANCH])
    return Padder(body, oracle.machine), body


def texts(steps):
    return [step.statement.text for step in steps]


@pytest.mark.parametrize(
    ("target", "lines"),
    [
        ("gfx950", [READ_0, READ_1, "s_waitcnt lgkmcnt(1)", USE_0, "s_waitcnt lgkmcnt(0)", USE_1]),
        ("gfx950", ["s_waitcnt vmcnt(1)", USE_0, LOAD_0, "s_waitcnt vmcnt(1)", USE_1, LOAD_1]),
        ("gfx950", [READ_0, "s_load_dword s4, s[0:1], 0", READ_1, "s_waitcnt lgkmcnt(0)", USE_0, USE_1]),
        ("gfx950", ["s_waitcnt vmcnt(2)", "s_barrier", COPY, COPY]),
        ("gfx950", [MFMA, "s_nop 7", "v_accvgpr_read_b32 v9, a0"]),
        ("gfx950", ["s_nop 6", "v_accvgpr_read_b32 v9, a0", MFMA]),
        ("gfx950", [LOAD_0, "s_nop 0", "global_load_dword v8, v8, s[0:1]", "s_waitcnt vmcnt(0)", "v_not_b32 v2, v8"]),
        ("gfx942", ["v_fma_mixhi_f16 v0, v1, v2, v3", "s_nop 0", USE_0]),
        ("gfx950", [MFMA, "s_nop 7", "s_setpc_b64 s[30:31]"]),
        ("gfx942", ["global_store_dwordx4 v8, v[0:3], s[0:1]", "s_nop 1", "v_mov_b32 v0, 0"]),
        ("gfx90a", ["v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[0:1], 0", "s_nop 1", "v_fma_f64 v[4:5], 1.0, 1.0, 1.0"]),
        ("gfx1250", [WMMA, "s_mov_b32 s0, 0", "v_nop", "v_nop", "v_nop", "v_nop", "v_not_b32 v20, v0"]),
        (
            "gfx1250",
            ["buffer_store_b32 v0, v8, s[0:3], null offen", "s_wait_xcnt 0x0", "v_add_co_u32 v1, null, v2, v3"],
        ),
        (
            "gfx1250",
            ["ds_load_b32 v0, v8", "global_load_b32 v1, v8, s[0:1]", "s_wait_loadcnt_dscnt 0x0", "v_or_b32 v2, v0, v1"],
        ),
    ],
)
def test_the_least_padding_is_written_again(target, lines):
    padder, body = padder_of(lines, target)
    assert texts(padder.pad(range(len(body.kept))).steps) == [*lines, BRANCH]


def test_a_wait_that_another_implies_is_charged_again_as_llvm_does():
    lines = ["ds_store_b32 v8, v5", READ_0, "v_not_b32 v8, v0", "v_mov_b32 v5, 0", BRANCH]
    oracle = Oracle(None, load_machine("gfx1250"), frozenset({"expert"}))
    padded = Padder(oracle.body(lines), oracle.machine).pad(range(4))
    assert ["depctr_vm_vsrc" in each.waits for _, each in oracle.paddings(texts(padded.steps))][2:4] == [True, True]


def test_no_profile_or_setting_takes_wait_states_away():
    lines = [MFMA, "s_nop 7", "v_accvgpr_read_b32 v9, a0"]
    padder, _ = padder_of(lines, machine="llvm", settings=["xdl_result.states=0", "dense_16x16.passes=1"])
    assert texts(padder.pad([0, 1]).steps) == [*lines, BRANCH]


def test_renamed_registers_are_waited_for():
    padder, body = padder_of(
        [READ_0, "s_waitcnt lgkmcnt(0)", USE_0, READ_0, "s_waitcnt lgkmcnt(0)", "v_not_b32 v3, v0"]
    )
    steps = (make_step(Statement(*line.split(" ", 1), 0), load_machine("gfx950"), 0) for line in (READ_1, USE_1))
    padded = padder.pad([0, 2, 1, 3], {number: [step] for number, step in enumerate(steps, 2)})
    assert texts(padded.steps) == [READ_0, READ_1, "s_waitcnt lgkmcnt(1)", USE_0, "s_waitcnt lgkmcnt(0)", USE_1, BRANCH]
    assert padded.isa is body.isa


def test_the_exit_leaves_in_flight_what_the_written_order_did():
    padder, _ = padder_of(["s_waitcnt vmcnt(0)", USE_0, USE_1, LOAD_0, LOAD_1, "s_mov_b32 s9, 0"])
    same, swapped = padder.pad([1, 0, 2, 3, 4]), padder.pad([0, 1, 3, 2, 4])
    assert (padder.exit_counts(same, 0), padder.exit_counts(swapped, 0)) == ({}, {"vmcnt": 0})


def test_an_order_that_passes_what_it_relies_on_is_refused():
    padder, _ = padder_of([COPY, "s_waitcnt vmcnt(0)", READ_0])
    with pytest.raises(IllegalScheduleError):
        padder.pad([1, 0])


def finished_before(lines, laps=8):
    """For the last lap: at each line, the operations that have finished, each with the laps that it lies back."""
    flying, finished, found = {"vmcnt": [], "lgkmcnt": []}, set(), {}
    for lap in range(-laps, 1):
        for number, line in lines:
            for counter, operations in flying.items():
                if f"{counter}(" in line:
                    count = int(line.partition(f"{counter}(")[2].partition(")")[0])
                    finished.update(operations[: max(0, len(operations) - count)])
            found[number] = {each for each in finished if each[1] >= -3}
            if line.startswith(("buffer_", "ds_")):
                flying["lgkmcnt" if line[0] == "d" else "vmcnt"].append((number, lap))
    return found


@pytest.mark.parametrize("seed", range(60))
def test_a_copy_or_an_lds_access_that_had_finished_still_has(seed):
    lines = ["s_mov_b32 s9, 0", *random_lines(random.Random(seed), 24)]
    padder, body = padder_of(lines)
    copies = {number for number, line in enumerate(lines, 1) if line.endswith("lds")}
    lds = {number for number, line in enumerate(lines, 1) if line.startswith("ds_")}
    barriers = {number for number, line in enumerate(lines, 1) if line == "s_barrier"}
    written = finished_before(list(enumerate(lines, 1)))
    for order in random_orders(body, load_machine("gfx950"), 4, seed):
        now = finished_before([(step.statement.line, step.statement.text) for step in padder.pad(order).steps])
        for followers, operations in ((lds, copies), (copies, lds), (barriers, copies | lds)):
            assert all({each for each in written[line] if each[0] in operations} <= now[line] for line in followers)


@needs_llvm_tables
@pytest.mark.parametrize("target", TARGETS)
def test_llvm_adds_nothing_to_random_orders_of_random_loops(target):
    compiler, loops = (
        (triton(), 2) if target == "gfx1250" else (llc22(), 8 if load_machine(target).isa.padding_is_complete else 3)
    )
    oracle = Oracle(compiler, load_machine(target), copies_alias=True)
    for seed, lines in enumerate(oracle.padded_by_llvm(random_loops(target, range(loops), 30))):
        body = oracle.body(lines)
        counts, faults = oracle.check(body, random_orders(body, oracle.machine, 4, seed))
        assert (counts["orders"], faults) == (4, [])


@needs_llvm_tables
def test_on_a_compiled_loop_it_is_as_sparing_as_llvm():
    oracle = Oracle(llc22(), load_machine("gfx950"))
    [function] = parse_assembly((FOLDER / "examples/gemm.s").read_text(), "gemm.s").functions
    body = oracle.body(loop_lines(hot_parts(function, oracle.machine, "gemm.s")[0].body))
    counts, faults = oracle.check(body, random_orders(body, oracle.machine, 10, 0))
    assert (counts["orders"], faults) == (10, [])
    assert counts["our waits"] <= counts["LLVM's waits"]
    assert counts["our nops"] <= counts["LLVM's nops"]
