"""The later stages of `default`, and the hints that strategies follow."""

import random

import pytest
from msgspec import structs
from support.agreement import verdicts
from support.command_line import optsched
from support.compilers import triton
from support.last_stage import is_same, scheduled_regions
from support.mir_text import body_region
from support.random_mir import function_text, random_mir

from heuristics.default import Default
from heuristics.default.stages import RegionStages
from heuristics.pipeline import Pipeline
from optsched.core.llvm_occupancy import Peak, llvm_peak
from optsched.core.llvm_view import Stages
from optsched.corpus import bundled_regions, kernels
from optsched.formats.mir import parse_mir
from optsched.formats.region_file import read_region, region_text
from optsched.machine import load_machine
from optsched.program.mir import mir_regions
from optsched.strategy import load_strategy, run_strategy, unfollowed_hints

FIRST_STAGE = Default(unclustered_stage=False, low_occupancy_stage=False)
READ = "%{}:av_128_align2 = DS_READ_B128_gfx9 %0, {}, 0, implicit $exec :: (load (s128), addrspace 3)"
MFMA = "%4 = V_MFMA_F32_16X16X32_F16_vgprcd_e64 %{0}, %{0}, %4, 0, 0, 0, implicit $mode, implicit $exec"
EXP = "%{}:vgpr_32 = V_EXP_F32_e32 %0, implicit $mode, implicit $exec"
BODY = [
    *(READ.format(20 + k, 16 * k) for k in range(6)),
    *(MFMA.format(20 + k) for k in range(6)),
    *(EXP.format(30 + k) for k in range(4)),
]


def with_budget(region, **changes):
    return region.replace(llvm=structs.replace(region.llvm, budget=structs.replace(region.llvm.budget, **changes)))


def bundled(name):
    return next(read_region(path) for path in bundled_regions() if path.name.startswith(name))


def test_a_kernel_that_needs_every_stage():
    [kernel] = kernels(name="gemm_fp8_128x128x64_nopingpong.gfx942")
    found = list(scheduled_regions(triton(), kernel.ir(), ".ll", kernel.target))
    assert all(is_same(each.region, Default().order(each.region), each.theirs) for each in found)
    for off in ("unclustered_stage", "low_occupancy_stage"):
        without = Default(**{off: False})
        assert not all(is_same(each.region, without.order(each.region), each.theirs) for each in found)


def test_a_stored_region_gets_llvms_last_order():
    region = bundled("gemm_fp8_128x128x64.gfx942")
    assert run_strategy(Default(), region) == run_strategy(Pipeline(), region) == region.orders["llvm-default"]
    assert run_strategy(FIRST_STAGE, region) != region.orders["llvm-default"]
    assert all(pick.rule.endswith(" stage") for pick in Default().picks(region))


def test_the_pipeline_is_scheduled_again_too():
    region = bundled("attention_f16_128x32x64.gfx950")
    assert Pipeline().inactive(region) is None
    assert run_strategy(Pipeline(), region) != run_strategy(Pipeline(**vars(FIRST_STAGE)), region)


def every_stage_of_every_region(regions, starting):
    """As LLVM runs them, with no region skipped."""
    runs = [RegionStages(each, Default(), Default().scheduler) for each in regions]
    waves, states = starting, []
    for run in runs:
        states.append(run.first(waves))
        waves = states[-1].waves
    settled = waves
    if any(each.pressed for each in states):
        waves = min(settled + 1, starting)
        for place, run in enumerate(runs):
            states[place] = run.unclustered(states[place], settled, waves)
            waves = states[place].waves
    for place, run in enumerate(runs):
        states[place] = run.low_occupancy(states[place], starting, waves)
        waves = states[place].waves
    return states, waves


def test_a_region_by_itself_gets_the_order_that_it_has_in_its_function():
    pool = [each.region for each in mir_regions(parse_mir(random_mir(range(12), 25), "f.mir"), load_machine)]
    middle = sorted(llvm_peak(each, range(each.size)).vector for each in pool)[len(pool) // 2]
    stages = set()
    for seed in range(30):
        chance = random.Random(seed)
        steps = tuple(sorted((middle + chance.randint(-12, 24) for _ in range(8)), reverse=True))
        regions = [with_budget(each, vector_steps=steps, memory_bound=seed % 3 == 0) for each in chance.sample(pool, 3)]
        states, waves = every_stage_of_every_region(regions, 8)
        budgets, settled_waves = Default().settle(regions)
        assert settled_waves == waves
        for region, budget, state in zip(regions, budgets, states, strict=True):
            alone = with_budget(region, occupancy=budget.occupancy, stages=budget.stages)
            assert list(Default().schedule(alone).order) == list(state.outcome.order)
            stages |= {stage for stage, _ in state.history}
    assert stages == {"first", "unclustered", "low-occupancy"}


def test_spilled_sgprs_cost_no_more_waves_than_a_full_file():
    budget = body_region(*BODY).llvm.budget
    assert Peak(8, 0, 150).waves(budget) == Peak(8, 0, 102).waves(budget) == 7


def test_impossible_stages_are_refused(tmp_path):
    (tmp_path / "a.json").write_text(region_text(with_budget(body_region(*BODY), stages=Stages(8, 8, 9, 8))))
    refused = optsched("solve", tmp_path / "a.json")
    assert refused.status == 2 and "unclustered waves" in refused.err


def test_iglp_opt_is_followed_as_llvm_does(tmp_path):
    bodies = [["IGLP_OPT 0", *BODY], ["IGLP_OPT 3", *BODY], ["IGLP_OPT 0", *BODY, "SCHED_BARRIER 2"]]
    source = tmp_path / "hints.mir"
    source.write_text("".join(function_text(f"f{number}", body) for number, body in enumerate(bodies)))
    found = list(verdicts(triton(), source, "gfx950", tmp_path))
    assert found and all(each.same for each in found)
    for body in bodies[:2]:
        assert Default().order(body_region(*body)) != Default(hints=False).order(body_region(*body))


@pytest.mark.parametrize(("modifiers", "waits_for"), [(3, {0}), (4, {0, 1}), (8, {0, 1}), (12, {1})])
def test_llvm_waits_only_for_the_register_that_a_packed_instruction_selects(modifiers, waits_for):
    region = body_region(
        "undef %20.sub0:vreg_64_align2 = V_MOV_B32_e32 1, implicit $exec",
        "%20.sub1:vreg_64_align2 = V_MOV_B32_e32 2, implicit $exec",
        f"%21:vreg_64_align2 = V_PK_ADD_F32 8, 0, {modifiers}, %20, 0, 0, 0, 0, 0, implicit $mode, implicit $exec",
    )
    assert {edge.before for edge in region.llvm.edges if edge.kind == "data"} == waits_for
    assert {edge.before for edge in region.edges if edge.after == 2} == {0, 1}


@pytest.mark.parametrize(
    ("strategy", "hint", "unfollowed"),
    [
        (Default(), "IGLP_OPT 0", ()),
        (Default(), "IGLP_OPT 1", ("iglp_opt",)),
        (Default(), "SCHED_GROUP_BARRIER 8, 1, 0", ()),
        (Default(hints=False), "SCHED_GROUP_BARRIER 8, 1, 0", ("sched_group_barrier",)),
        (load_strategy("source"), "IGLP_OPT 0", ("iglp_opt",)),
    ],
)
def test_a_strategy_says_which_hints_it_passes_over(strategy, hint, unfollowed):
    assert unfollowed_hints(strategy, body_region(*BODY, hint)) == unfollowed


def test_reports_name_the_strategies_that_pass_over_a_hint(tmp_path):
    (tmp_path / "a.json").write_text(region_text(body_region("IGLP_OPT 2", *BODY[:3])))
    chosen = "--strategy", "default", "--time-limit", "0.1"
    assert "iglp_opt is not followed by" in optsched("gap", tmp_path / "a.json", *chosen).out
    assert "not follow the region's iglp_opt" in " ".join(optsched("explain", tmp_path / "a.json", *chosen).out.split())
