"""Right orders of real and random loops pass, and wrong changes to them do not."""

import pytest
from support.compilers import llc22
from support.llvm_isa import needs_llvm_tables
from support.llvm_values import values_by_llvm
from support.mutants import KINDS, PADDING_MUTATIONS, mutants, wanted_by_llvm
from support.padding_oracle import Oracle
from support.random_assembly import random_loops
from support.reordered_files import HotLoop, as_file, repadded

from optsched.apply.check import check_rewrite, check_values
from optsched.apply.check.wait_states import TARGETS
from optsched.corpus import FOLDER
from optsched.machine import load_machine

GEMM = (FOLDER / "examples/gemm.s").read_text()


def test_random_orders_of_a_compiled_loop_pass():
    for text in HotLoop(GEMM, "gfx950").reordered(5, 0):
        assert text != GEMM
        assert check_rewrite(GEMM, text, "gfx950") == []


@needs_llvm_tables
def test_random_orders_give_the_same_values_by_llvms_operands_and_a_swapped_dependence_does_not():
    expected = values_by_llvm(GEMM, "gfx950")
    assert all(values_by_llvm(text, "gfx950") == expected for text in HotLoop(GEMM, "gfx950").reordered(3, 0))
    assert any(values_by_llvm(text, "gfx950") != expected for text, _ in mutants(GEMM, "swapped dependence", 3, 0))


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "wrong split"])  # it has nothing packed
def test_a_wrong_change_to_a_compiled_kernel_is_caught(kind):
    caught = [bool(check_rewrite(GEMM, text, "gfx950")) for text, _ in mutants(GEMM, kind, 4, 0)]
    assert caught
    assert all(caught)


@needs_llvm_tables
@pytest.mark.parametrize("target", [*TARGETS, "gfx1250"])
def test_random_orders_of_random_loops_pass(target):
    check = check_rewrite if target in TARGETS else check_values
    for seed, lines in enumerate(random_loops(target, range(20), 24)):
        before = as_file(repadded(lines, target, seed))
        for after in HotLoop(before, target).reordered(2, seed):
            assert check(before, after, target) == []


@needs_llvm_tables
@pytest.mark.parametrize("target", TARGETS)
def test_llvm_does_not_miss_the_padding_that_the_checker_does_not_miss(target):
    oracle = Oracle(llc22(), load_machine(target))
    caught, survivors = [], []
    for seed, lines in enumerate(oracle.padded_by_llvm(random_loops(target, range(8), 24))):
        before = as_file(lines)
        for text, _ in (each for kind in PADDING_MUTATIONS for each in mutants(before, kind, 4, seed)):
            faults = check_rewrite(before, text, target)
            # LLVM looks back over 19 wait states, so it does not miss the 20th that these MFMAs need.
            if not any("32x32x64_f8f6f4" in each.cause for each in faults):
                (caught if faults else survivors).append(text)
    wanted = list(wanted_by_llvm(oracle, survivors + caught[:10]))
    assert len(caught) > 40
    assert list(map(bool, wanted)) == [False] * len(survivors) + [True] * 10
