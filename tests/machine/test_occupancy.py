import pytest

from optsched.core.code import Launch
from optsched.machine import load_machine
from optsched.machine.occupancy import occupancy


@pytest.mark.parametrize(
    ("target", "vector", "workgroup", "lds", "waves", "cu_waves", "limit"),
    [
        ("gfx950", 200, 4, 0, 2, 8, "registers"),
        ("gfx950", 200, 4, 101_312, 1, 4, "LDS"),
        ("gfx950", 64, 4, 32_768, 4, 16, "LDS"),  # five would fit but for the granule
        ("gfx942", 64, 4, 32_768, 2, 8, "LDS"),
        ("gfx942", 168, 8, 0, 2, 8, "the workgroup's size"),
        ("gfx942", 64, 1, 65_536, 1, 1, "LDS"),
        ("gfx942", 64, 2, 20_000, 2, 6, "LDS"),
        ("gfx950", 32, None, None, 8, 32, "the most that a SIMD holds"),
        ("gfx1250", 256, 4, 69_600, 4, 16, "both LDS and registers"),
        ("gfx1250", 32, 2, 0, 8, 32, "the 16 workgroups that a CU holds"),  # as llc counts, like the next two
        ("gfx1250", 32, 3, 0, 12, 48, "the 16 workgroups that a CU holds"),
        ("gfx1250", 32, 1, 0, 16, 64, "the most that a SIMD holds"),
    ],
)
def test_a_cu_takes_whole_workgroups(target, vector, workgroup, lds, waves, cu_waves, limit):
    found = occupancy(load_machine(target).tables, vector, 32, Launch(workgroup, lds))
    assert (found.waves, found.cu_waves, found.limit) == (waves, cu_waves, limit)


@pytest.mark.parametrize(
    ("vector", "workgroup", "lds", "why"),
    [
        (64, 4, 65_537, "65,537 bytes of LDS"),
        (260, 8, 0, "puts 2 on a SIMD, and with 260 vector registers only 1 fits"),
        (32, 17, 0, "at most 1024 threads"),
        (516, 4, 0, "516 vector registers"),
    ],
)
def test_a_kernel_that_cannot_launch(vector, workgroup, lds, why):
    found = occupancy(load_machine("gfx942").tables, vector, 32, Launch(workgroup, lds))
    assert found.waves == 0
    assert why in found.limit
