"""The stored regions and their best known schedules are up to date, and are used only as proved."""

import json
from functools import cache

import pytest
from building.best import improved
from building.regions import as_stored
from msgspec import structs
from support.command_line import optsched as run
from support.compilers import llc22, triton

import optsched
from optsched.corpus import FOLDER, kernels, stored
from optsched.inputs import from_corpus
from optsched.inputs.limits import with_split
from optsched.program.retime import retime
from optsched.running import best_known
from optsched.running.cache import problem_digest
from optsched.timing.order import time_order

SMALL = "mfma_gemm_tiles1_depth64.gfx950"
REBUILD = "the stored regions are out of date: run `python regions/rebuild.py --regions`"


@cache
def every_region():
    return optsched.load("corpus", llc="none")


@pytest.fixture
def region():
    return optsched.load(f"corpus:{SMALL}")[0]


def store(monkeypatch, region, **changes):
    """Has the corpus claim something else of the region's cycles."""
    answers = best_known.stored_answers(region)
    cycles = answers.objectives["cycles"]
    changed = structs.replace(cycles, solution=structs.replace(cycles.solution, **changes))
    answers = structs.replace(answers, objectives=answers.objectives | {"cycles": changed})
    monkeypatch.setattr(best_known, "function_answers", lambda _: {region.name: answers})
    return answers


def store_an_order(monkeypatch, region, order, bound):
    timed, registers = time_order(region, order), optsched.score(region, order).registers
    claims = {"allows_for": (), "by_reordering": None, "reordering_bound": None, "lower_bound": bound}
    figures = {"value": timed.cycles, "cycles": timed.cycles, "registers": registers}
    return store(monkeypatch, region, status="bounded", order=timed.order, issue=timed.issue, **claims, **figures)


def test_every_kernel_has_regions_and_every_region_has_answers():
    assert {each.origin.file for each in every_region()} == {f"corpus:{each.name}" for each in kernels()}
    assert all(best_known.stored_answers(each) for each in every_region())
    assert sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file()) < 10**7


def test_an_order_that_spills_does_not_place_values_so_that_none_fits():
    [region] = optsched.load("corpus:mla_decode_f16_32x64x512_s1_mfma16.gfx950")
    spilling, best = region.orders["llvm-default"], optsched.best_known(region)["cycles"].order
    limited = with_split(region, 512, optsched.load_machine("gfx950").registers, [spilling])
    assert [optsched.score(limited, each).within_limits for each in (spilling, best)] == [False, True]


def test_the_machine_tables_and_the_timing_rules_still_give_what_is_stored():
    """On regions that have every opcode of every target between them."""
    seen = set()
    for region in sorted(every_region(), key=lambda each: each.size):
        if not (opcodes := {(region.target, each.op) for each in region.instructions}) <= seen:
            seen |= opcodes
            timed_again = retime(region, optsched.load_machine(region.target))
            assert problem_digest(timed_again) == problem_digest(region), f"{region.name}: {REBUILD}"
            assert best_known.known_solutions(region), f"{region.name}: {REBUILD}"


@pytest.mark.parametrize("name", [SMALL, "gemm_f16_128x128x32.gfx942", "hip_gemm_wmma_128x128x64.gfx1250"])
def test_the_compiler_and_the_reader_still_give_what_is_stored(name):
    llc22(), triton()
    [kernel] = kernels(name)
    # Another build of llc-22 has another name.
    made, kept = (
        [each.replace(origin=structs.replace(each.origin, compiler="")) for each in regions]
        for regions in (as_stored(kernel), stored.function_regions(kernel.function).kernels[name])
    )
    assert made == kept, REBUILD


def test_a_fresh_solve_agrees_with_the_stored_proofs():
    for region in [each for each in every_region() if 8 <= each.size <= 24][::25]:
        for objective, known in optsched.best_known(region).items():
            fresh = optsched.solve(region, objective, time_limit=0.2, workers=1, deterministic=True)
            assert fresh.bound_on_orders <= known.value and known.bound_on_orders <= fresh.value


def test_scoring_needs_no_compiler_and_no_solve(solves, monkeypatch):
    monkeypatch.setattr("optsched.llvm.compiler.find_compilers", None)
    done = run("gap", f"corpus:{SMALL}", "--format", "json")
    [result] = done.json["regions"]
    assert (done.status, solves) == (0, [])
    assert result["solutions"]["cycles"]["lower_bound"] <= result["solutions"]["cycles"]["value"]
    assert result["strategies"]["llvm-default"]["gap"]["cycles"][0] > 0
    assert "For 1 of 1 regions the corpus has best known" in done.json["notes"][0]


def test_solve_searches_afresh(solves, region):
    run("solve", f"corpus:{SMALL}", "--time-limit", 0)
    optsched.solve(region, "registers", time_limit=0)
    assert {objective for _, objective, _ in solves} == {"cycles", "registers"}
    assert solves[0][2] is None


@pytest.mark.parametrize(
    "options", [{"machine": "llvm"}, {"overrides": ("lds.latency=9",)}, {"max_vector": 511}, {"one_pass": True}]
)
def test_another_problem_inherits_no_bound(options, region, solves):
    [other] = optsched.load(f"corpus:{SMALL}", **options)
    assert optsched.best_known(region) and not optsched.best_known(other)
    [result] = optsched.gap(other, [], time_limit=0).regions
    assert solves
    order = optsched.best_known(region)["cycles"].order
    assert result.solutions["cycles"].value <= optsched.score(other, order).cycles


def test_more_freedom_for_the_compiler_is_another_problem(region):
    freer = tuple(structs.replace(each, freedom="removal") for each in region.instructions)
    assert not optsched.best_known(region.replace(instructions=freer))


def test_an_edited_table_times_the_regions_again(region, monkeypatch):
    monkeypatch.setattr(from_corpus, "tables_digest", lambda _: "edited")
    assert optsched.best_known(optsched.load(f"corpus:{SMALL}")[0])
    slower = optsched.load_machine(region.target, None, ["lds.latency=99"])
    monkeypatch.setattr(from_corpus, "load_machine", lambda _: slower)
    [changed] = optsched.load(f"corpus:{SMALL}")
    assert changed.timings != region.timings and not optsched.best_known(changed)


@pytest.mark.parametrize("field", ["value", "cycles", "lower_bound", "order", "issue", "registers"])
def test_a_false_entry_is_not_used(field, region, monkeypatch):
    true = optsched.best_known(region)["cycles"]
    false = {
        "value": true.value - 1,
        "cycles": true.cycles - 1,
        "lower_bound": true.value + 1,
        "order": true.order[::-1],
        "issue": (0,) * region.size,
        "registers": true.registers | {"vector": 1},
    }
    store(monkeypatch, region, **{field: false[field]})
    assert not optsched.best_known(region)


def test_an_order_that_beats_the_best_known_takes_its_place(region, monkeypatch, solves):
    best = optsched.best_known(region)["cycles"]
    store_an_order(monkeypatch, region, range(region.size), bound=1)
    [result] = optsched.gap(region.replace(orders={"mine": best.order}), []).regions
    found = result.solutions["cycles"]
    assert (found.status, found.lower_bound, found.order, solves) == ("bounded", 1, best.order, [])
    assert result.strategies["mine"].gap["cycles"] == (0, found.value - 1)


def test_only_a_longer_time_limit_searches_on(region, monkeypatch, solves):
    answers = store_an_order(monkeypatch, region, range(region.size), bound=1)
    seconds, alone = answers.objectives["cycles"].seconds, region.replace(orders={})
    optsched.gap(alone, [], time_limit=seconds)
    assert not solves
    optsched.gap(alone, [], time_limit=seconds + 1, tolerance=90)
    assert solves[0][1] == "cycles"


def test_a_rebuild_keeps_what_holds_and_takes_a_better_order(region, monkeypatch, solves):
    answers = best_known.stored_answers(region)
    assert improved(region, answers, None) == answers
    worse, order = store_an_order(monkeypatch, region, range(region.size), bound=1), answers.orders[-1]
    better = improved(region, worse, None, [order[::-1], order]).objectives["cycles"].solution
    assert (better.order, better.lower_bound, solves) == (order, 1, [])
    other = region.replace(loop=None)
    assert best_known.holding(other, improved(other, answers, 0))
    assert solves[0][2] is None


def test_regions_that_are_written_out_keep_their_answers(region, tmp_path):
    assert "Wrote 1 region of 1 kernel" in run("corpus", tmp_path, "--only", SMALL, "--regions").out
    assert optsched.load(tmp_path) == [region]
    written = json.loads((tmp_path / f"{region.name}.json").read_text())["best_known"]["cycles"]
    assert tuple(written["order"]) == optsched.best_known(optsched.load(tmp_path)[0])["cycles"].order


def test_the_ir_is_compiled_when_it_is_asked_for():
    llc22()
    for words, options in (([f"corpus:{SMALL}.ll"], {}), ([f"corpus:{SMALL}"], {"llc": "llc-22"})):
        assert optsched.load(*words, **options)[0].builds.stock.code
