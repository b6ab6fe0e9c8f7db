from itertools import combinations

import pytest
from support.brute_force import peaks
from support.random_regions import random_region

import optsched


@pytest.mark.parametrize("plain", [False, True])
def test_variables_first_named_after_the_solve_have_their_values_in_its_schedule(plain):
    for seed in range(12):
        region = random_region(seed, 4, loop=seed % 3 == 0, limits=False)
        m = optsched.Model(region)
        m.pin(3, 9)
        best = m.solve(5, workers=1, deterministic=True, plain=plain)
        if best.order is None:
            continue
        for a, b in combinations(range(4), 2):
            assert m.value(m.before(a, b)) == (best.order.index(a) < best.order.index(b)), seed
        assert m.value(m.registers) == peaks(region, best.order)["vector"], seed
        assert [m.value(m.position(i)) for i in best.order] == [0, 1, 2, 3], seed
        assert (m.value(m.cycles), *map(m.value, m.start)) == (best.value, *best.issue), seed


def test_a_new_variable_has_no_value_in_a_schedule_that_is_now_ruled_out():
    m = optsched.Model(optsched.gemm(1, 1, 1))
    m.solve(1, workers=1, deterministic=True)
    m.cp.add(m.registers <= 0)
    with pytest.raises(optsched.InputError, match="solve again"):
        m.value(m.registers)
