"""Wait states, on every path and against LLVM's hazard recogniser."""

import re

import pytest
from support.checked_files import assert_verdict, causes, looped
from support.compilers import llc22
from support.llvm_isa import needs_llvm_tables, samples
from support.padding_oracle import Block, Oracle

from optsched.apply.check.operation import operation_of
from optsched.apply.check.wait_states import TARGETS, reach, wait_states
from optsched.machine import load_machine

MFMA, RESULT = "v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], a[0:3]", "v_accvgpr_read_b32 v9, a0"
ONE_MORE = "needs 1 more wait state"


@pytest.mark.parametrize(
    ("code", "states"),
    [
        (f"{MFMA} | @ | {RESULT}", 8),
        (looped(f"{RESULT} | s_nop 1 | {MFMA} | @"), 7),
        (f"{looped(MFMA)} | @ | {RESULT}", 7),
        (f"{MFMA} | s_cbranch_vccz .L1 | s_mov_b32 s9, 0 | s_nop 9 | .L1: | @ | {RESULT}", 7),
        (f"{MFMA} | @ | v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[4:5], a[0:3]", 6),
        ("v_readfirstlane_b32 s0, v0 | @ | global_load_dword v1, v2, s[0:1]", 5),
        ("v_cmpx_eq_u32 vcc, v0, v1 | @ | v_mov_b32_dpp v2, v3 row_shr:1", 5),
        ("v_cmp_eq_u32 vcc, v0, v1 | @ | v_div_fmas_f32 v2, v3, v3, v3", 4),
        ("global_store_dwordx4 v8, v[0:3], s[0:1] | @ | v_mov_b32 v0, 0", 2),
        ("s_mov_b32 m0, 0 | @ | global_load_lds_dword v0, s[0:1]", 1),
        ("v_fma_mixhi_f16 v0, v1, v2, v3 | @ | v_not_b32 v4, v0", 1),
        (f"{MFMA} | @ | s_setpc_b64 s[30:31]", 7),
        ("v_exp_f32 v0, v1 | @ | v_not_b32 v2, v0", 1),
        ("global_load_dword v0, v1, s[0:1] | @ | global_load_dword v1, v2, s[0:1]", 1),
    ],
)
def test_the_least_wait_states_will_do_and_one_fewer_will_not(code, states):
    before, least, short = (code.replace("@", f"s_nop {each - 1}" if each else "") for each in (16, states, states - 1))
    assert not causes(before, least)
    assert ONE_MORE in causes(before, short)


@pytest.mark.parametrize(
    ("nop", "cause"), [("s_nop 4", ""), ("s_nop 3", ""), ("s_nop 2", "5 more"), ("s_nop 16", "7 more")]
)
def test_a_hazard_of_the_original_may_stay_but_not_get_worse(nop, cause):
    assert_verdict(cause, causes(f"{MFMA} | s_nop 3 | {RESULT} | s_nop 0", f"{MFMA} | {nop} | {RESULT}"))


@needs_llvm_tables
@pytest.mark.parametrize("target", TARGETS)
def test_every_matrix_instruction_has_the_wait_states_that_llvm_gives_it(target):
    machine, pairs = load_machine(target), []
    for line in samples(target):
        if re.match(r"v_s?mfma(?!_ld)", line):
            file, first = re.search(r" ([va])\[(\d+)", line).groups()
            reader = "v_not_b32 v99," if file == "v" else "v_accvgpr_read_b32 v99,"
            pairs += [(line, f"{reader} {file}{first}"), (line, f"ds_write_b32 v99, {file}{first}")]
    oracle = Oracle(llc22(), machine)
    lines = [each for pair in pairs for each in (*pair, "s_nop 15", "s_nop 15")]
    [(_, padded)] = oracle.run([[Block(["s_setprio 0"]), Block([*lines, "s_endpgm"])]])
    wanted = [padding.nops for _, padding in oracle.paddings(padded)][1::2]
    operations = [[operation_of(*each.split(" ", 1), machine.isa) for each in pair] for pair in pairs]
    assert len(pairs) > 40
    assert dict(zip(pairs, wanted, strict=True)) == {
        pair: min(wait_states(*each, target), reach(each[0], target))
        for pair, each in zip(pairs, operations, strict=True)
    }
