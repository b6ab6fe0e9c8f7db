"""The quick form of `benchmarks/fuzz.py`."""

import random

import pytest
from support.compilers import CASES
from support.damage import as_assembled, damaged, refusal, sample_of, samples
from support.ordinary_files import tool

ROUNDS = {"assembly": 60, "gzip": 20, "trace": 60, "test-mir": 60, "printed": 12, "region": 40, "saved-assembly": 60}
ROUNDS |= {"entry": 30, "machine": 10, "parameters": 30, "results": 60}


@pytest.fixture(scope="module")
def every():
    return samples()


def refusals(sample, rounds, folder):
    assert refusal(sample, sample.content, folder) is None
    return [refusal(sample, damaged(sample.content, random.Random(seed)), folder) for seed in range(rounds)]


@pytest.mark.parametrize("kind", ROUNDS)
def test_damage_gives_a_result_or_an_error_that_says_where(kind, every, tmp_path):
    assert any(refusals(every[kind], ROUNDS[kind], tmp_path))


def test_what_still_assembles_is_read_as_its_machine_code_is(tmp_path):
    tool("llvm-mc", "--version")
    assert None in refusals(sample_of(CASES / "set_sym.s", as_assembled), 10, tmp_path)
