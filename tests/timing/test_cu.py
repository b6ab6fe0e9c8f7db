import random

import pytest
from msgspec import structs
from support.random_regions import random_order, random_region

from optsched.core.region import Timing
from optsched.timing.cu.floors import floors_of
from optsched.timing.cu.program import Operation, Role, program_of
from optsched.timing.cu.setup import ONE_WAVE, Figures, Waves
from optsched.timing.cu.simulator import cycles_of, simulate, timeline
from optsched.timing.order import time_order

FIGURES = Figures(8, 0.25, True, 8, 1, 0, 32768, 140, 360, 105, 5, 22, 50)
MFMA = Operation(Timing("matrix", 1, 4, {"xdl": 4}, {"packed": "000000"}))
VALU, SALU = Operation(Timing("valu", 1, 1)), Operation(Timing("salu", 1, 1))
PACKED, TRANS = Operation(Timing("packed", 1, 1)), Operation(Timing("trans", 4, 4))
READ = Operation(Timing("ds", 1, 14, {"lds": 4}), Role.LDS, raises=["lds"])
WRITE = Operation(Timing("ds", 5, 18, {"lds": 5}), Role.LDS, raises=["lds"])
BARRIER = Operation(Timing("salu", 2, 2), Role.BARRIER, "barriers")
SIGNAL, AWAIT = (Operation(Timing("salu", 1, 1), role, "barriers") for role in (Role.ARRIVE, Role.AWAIT))


def load(role=Role.CACHED):
    return Operation(Timing("vmem", 1, 0, {"vmem": 4}), role, raises=["vm"], size=1024)


def wait(**counts):
    return Operation(Timing("salu", 1, 1), Role.INTERNAL, "wait instructions", waits=counts)


def nop(cycles):
    return Operation(Timing("salu", cycles, 1), Role.INTERNAL, "s_nop")


def priority(level):
    return Operation(Timing("salu", 1, 1), Role.PRIORITY, priority=level)


def cycles(operations, waves=1, workgroup=4, figures=FIGURES, **options):
    return cycles_of(program_of(operations, loop=True), figures, Waves(4 * waves, workgroup, **options))


@pytest.mark.parametrize(
    ("operations", "waves", "expected"),
    [
        ([MFMA] * 8, 1, 32),
        ([MFMA] * 8, 3, 96),
        ([VALU] * 10, 2, 20),
        ([SALU] * 10, 2, 20),
        ([VALU, SALU] * 5, 2, 10),  # two classes issue in one cycle
        ([nop(30), *[MFMA] * 8], 2, 64),  # one wave fills the other's stall
        ([TRANS] * 4, 2, 32),
        ([READ] * 16, 1, 64),
        ([READ] * 16, 2, 128),
        ([WRITE] * 4, 1, 40),  # two SIMDs to a bus
        ([load()] * 8, 1, 8 * 4 * 5),
        ([load(Role.STREAMING)] * 8, 1, 8 * 4 * 22),
    ],
)
def test_waves_share_the_units(operations, waves, expected):
    assert cycles(operations, waves) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("role", "latency"), [(Role.CACHED, 140), (Role.STREAMING, 360), (Role.SCRATCH, 105)])
def test_each_kind_of_access_has_its_latency(role, latency):
    assert cycles([load(role), wait(vm=0)]) == latency
    assert cycles([load(role), wait(vm=0)], figures=FIGURES.scaled(latency=2)) == 2 * latency


def test_the_bytes_in_flight_cap_the_bandwidth():
    assert cycles([load()] * 8, figures=FIGURES._replace(cached_latency=640)) == pytest.approx(640, rel=0.01)


def test_under_one_waves_transcendental_another_has_the_vector_alu():
    assert cycles_of(program_of([VALU, VALU, VALU, TRANS], loop=False), FIGURES, Waves(8, 8)) == 3 + 4 + 4


def test_one_waves_window_holds_back_anothers_instruction():
    assert cycles([MFMA, PACKED], 2) >= 4 * 2 + 3 > cycles([MFMA, VALU], 2) == 8


@pytest.mark.parametrize("barrier", [[BARRIER], [SIGNAL, AWAIT]])
def test_a_barrier_joins_one_workgroup_and_an_offset_overlaps_its_halves(barrier):
    halves = [nop(60), *barrier, *[MFMA] * 16, *barrier]
    assert cycles(halves, 2, workgroup=8) > 60 + 2 * 60
    assert cycles(halves, 2, workgroup=4) <= 2 * 64 + 1
    assert cycles(halves, 2, workgroup=8, ping_pong=True) <= 2 * 64 + 1


def test_priority_decides_which_wave_goes():
    def first_to_finish(level):
        program = program_of([priority(level), *[VALU] * 20, priority(0), *[VALU] * 20], loop=False)
        return min(spans[-1].start for spans in timeline(program, FIGURES, Waves(8, 8)))

    assert first_to_finish(0) < 45 < 55 < first_to_finish(3)


def random_operations(rng):
    kinds = [MFMA, MFMA, VALU, VALU, SALU, PACKED, TRANS, READ, WRITE, BARRIER, SIGNAL, AWAIT, nop(3)]
    kinds += [load(), load(Role.STREAMING), load(Role.SCRATCH), priority(rng.randrange(4))]
    kinds += [wait(vm=rng.randrange(4)), wait(lds=rng.randrange(3))]
    return rng.choices(rng.sample(kinds, 8), k=rng.randrange(1, 40))


def random_waves(rng):
    size = rng.choice([1, 2, 4, 8])
    return Waves(size * rng.randrange(1, 4), size, rng.random() < 0.3)


@pytest.mark.parametrize("loop", [True, False])
def test_no_order_beats_the_floors_and_the_causes_add_up(loop):
    for seed in range(150):
        rng = random.Random(seed)
        operations, waves = random_operations(rng), random_waves(rng)
        floors = [cycles for each in floors_of(operations, FIGURES, waves, loop=loop) for cycles in each.values()]
        program = program_of(operations, loop=loop).reordered(rng.sample(range(len(operations)), len(operations)))
        run = simulate(program, FIGURES, waves, effort=20_000)
        assert run.cycles == cycles_of(program, FIGURES, waves, effort=20_000)
        assert run.cycles >= 0.99 * max(floors, default=0), seed
        assert sum(run.by_cause().values()) == pytest.approx(run.cycles)


def test_permuting_the_rows_equals_building_the_permuted_program():
    for seed in range(30):
        rng = random.Random(seed)
        operations, waves = random_operations(rng), random_waves(rng)
        order = rng.choices(range(len(operations)), k=len(operations))
        built = program_of([operations[each] for each in order], loop=True)
        permuted = program_of(operations, loop=True).reordered(order)
        assert cycles_of(permuted, FIGURES, waves, 5000) == cycles_of(built, FIGURES, waves, 5000)


def test_one_wave_keeps_the_rules_of_an_order():
    regions = (random_region(seed, limits=False) for seed in range(300))
    unqueued = [each for each in regions if all(one.issue and "lds" not in one.units for one in each.timings)]
    assert len(unqueued) > 30
    for seed, region in enumerate(unqueued):
        order = random_order(random.Random(seed), region)
        operations = [
            Operation(timing, Role.INTERNAL, inputs=[(edge.before, edge.latency) for edge in edges])
            for timing, edges in zip(region.timings, region.edges_into, strict=True)
        ]
        program = program_of(operations, loop=False).reordered(order)
        [spans] = timeline(program, FIGURES, ONE_WAVE)
        schedule = time_order(region, order)
        assert [each.start for each in spans if each.cause == "issuing"] == [schedule.issue[each] for each in order]
        assert cycles_of(program, FIGURES, ONE_WAVE) == schedule.cycles


def test_the_timeline_is_whole_however_often_a_wave_has_to_wait_again():
    program, waves = program_of([load()] * 8, loop=True), Waves(64, 4)
    lengths = [sum(span.cycles for span in spans) for spans in timeline(program, FIGURES, waves, iterations=2)]
    assert lengths == [2 * cycles_of(program, FIGURES, waves)] * 16


def test_the_timeline_covers_each_wave_without_a_gap():
    operations = [READ, wait(lds=0), BARRIER, *[MFMA] * 4, structs.replace(SALU, extra=4), BARRIER]
    program, waves = program_of(operations, loop=True), Waves(8, 8, ping_pong=True)
    rows = timeline(program, FIGURES, waves, iterations=2)
    assert len(rows) == 2
    for spans in rows:
        assert [each.start for each in spans] == [0, *(each.start + each.cycles for each in spans[:-1])]
        assert sum(each.cycles for each in spans) == 2 * cycles_of(program, FIGURES, waves)
        assert {"waiting for LDS", "barriers", "unit busy", "taken branch"} <= {each.cause for each in spans}
