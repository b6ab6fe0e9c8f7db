import pytest

from optsched import InputError, load_machine
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.validation import validate
from optsched.generators import attention, gemm
from optsched.isa import load_isa
from optsched.machine import TARGETS


def count(region, slot):
    return sum(timing.slot == slot for timing in region.timings)


@pytest.mark.parametrize("target", [each for each in TARGETS if load_isa(each).generator])
@pytest.mark.parametrize("generate", [gemm, attention])
@pytest.mark.parametrize("loop", [False, True])
def test_a_generated_region_is_valid_and_its_source_order_fits(generate, target, loop):
    region = validate(generate(unroll=2, loop=loop, machine=target))
    assert region.target == target
    assert within_limits(peak_pressure(region, range(region.size)), region.limits)
    assert bool(region.loop and region.loop.carried) == loop
    read = {value for each in region.instructions for value in each.uses}
    assert all(value.live_out or index in read for index, value in enumerate(region.values))


def test_the_sizes_set_the_work():
    assert count(gemm(3, 2, 4, unroll=5), "matrix") == 3 * 2 * 4 * 5
    flash = attention(2, 2, 4)  # 32 queries by 64 keys, with a head of 128
    assert count(flash, "matrix") == 2 * (32 * 64 * 128) // (16 * 16 * 32)
    assert count(flash, "trans") == 32 * 64 // 64 + 2


def test_unrolling_keeps_the_register_limit():
    large = gemm(unroll=150)
    assert large.size > 10_000
    assert large.limits == gemm().limits


def test_timing_comes_from_the_machine():
    usual, slow = (gemm(machine=load_machine("gfx950", settings=[f"lds.latency={cycles}"])) for cycles in (20, 50))
    assert slow.opcodes["DS_READ_B128_gfx9"].latency - usual.opcodes["DS_READ_B128_gfx9"].latency == 30
    assert slow.edges != usual.edges


@pytest.mark.parametrize("bad", [{"m": 0}, {"machine": "gfx1"}])
def test_bad_sizes_are_refused(bad):
    with pytest.raises(InputError):
        gemm(**bad)
