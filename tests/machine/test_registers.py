import pytest

from optsched.core.errors import InputError
from optsched.machine import load_machine


def test_occupancy_steps():
    assert load_machine("gfx950").registers.steps() == {8: 64, 7: 72, 6: 80, 5: 96, 4: 128, 3: 168, 2: 256, 1: 512}
    steps = load_machine("gfx1250").registers.steps()
    assert list(steps) == [16, 12, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]
    assert list(steps.values()) == [64, 80, 96, 112, 128, 144, 160, 192, 256, 336, 512, 1024]


@pytest.mark.parametrize("target", ["gfx90a", "gfx1250"])
def test_a_limit_is_the_last_count_that_keeps_its_waves(target):
    registers = load_machine(target).registers
    for waves in range(2, registers.max_waves + 1):
        limit = registers.vector_limit(waves)
        assert registers.waves(limit) >= waves > registers.waves(limit + 1)


def test_agprs_are_aligned_and_sgprs_count():
    registers = load_machine("gfx942").registers
    assert (registers.waves(60, 4), registers.waves(61, 4), registers.waves(10, 0, 101)) == (8, 7, 7)
    assert registers.split(512, 4) == {"vgpr": 256, "agpr": 256}
    assert registers.split(168, 66) == {"vgpr": 100, "agpr": 68}
    with pytest.raises(InputError, match="1 to 8 waves, not 9"):
        registers.vector_limit(9)
