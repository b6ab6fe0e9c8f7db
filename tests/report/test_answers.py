"""What a report says beside a compiled loop's figures, so that nobody relies on them wrongly."""

import re

import pytest
from msgspec import structs
from support.assembly import MFMA, looped, trace_of
from support.cache_entries import entry
from support.command_line import optsched as cli
from support.compilers import EXAMPLE_IR, EXAMPLE_MIR, llc22

import optsched
from optsched.analysis.results import WaveStep
from optsched.core.code import Allocation, Launch
from optsched.machine import load_machine
from optsched.machine.occupancy import unused_limit
from optsched.report import frontier_table

ADD = "v_add_f32_e32 v8, v8, v8"
QUICK = "--time-limit=0", "--target=gfx950"


def said(*arguments):
    run = cli(*arguments)
    assert run.status == 0, run.err
    return " ".join(run.out.split())


def one_waves_trace(path):
    """Of MFMAs back to back, at 16 clocks each."""
    rows = [*[(MFMA, 100, 16, 0)] * 8, ("s_cbranch_scc1 65527", 100, 0, 0), ("s_endpgm", 1, 4, 0)]
    path.write_text(trace_of(rows))
    return path


def test_a_trace_that_contradicts_the_prediction_says_so_before_the_verdict(tmp_path):
    trace, page = one_waves_trace(tmp_path / "code.json"), tmp_path / "page.html"
    report = said("gap", trace, *QUICK, "--html", page)
    assert re.search(r"The trace CONTRADICTS this: it measured 32 cycles.* give --waves.* Reordering:", report)
    assert "CONTRADICTS" in page.read_text()
    assert "optsched calibrate`. Limited by" in said("gap", trace, *QUICK, "--waves=4")
    assert "CONTRADICTS" not in said("gap", trace, *QUICK, "--waves=1")


def test_an_overview_of_traces_has_what_was_measured(tmp_path):
    for name in "abcd":
        one_waves_trace(tmp_path / f"{name}.json")
    report = said("gap", tmp_path, *QUICK)
    assert "loop measured compiled" in report and report.count(" 32 256 8 ") == 4
    assert "The trace CONTRADICTS the figures of: a" in report


def test_an_overview_keeps_each_loops_limit_and_caveats(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.s").write_text(looped(*[MFMA] * 8))
    (tmp_path / "d.s").write_text(looped(*[MFMA] * 8, "s_cbranch_vccnz join", ADD, "join:", "ds_read_b32 v9, v10"))
    report = said("gap", tmp_path, *QUICK)
    assert "nothing to win in any of them" in report and report.count("nothing matrix unit") == 4
    assert re.search(r"One of several paths is timed, which --details names, in: d\.\w+\.", report)
    assert "LDS may allow fewer waves" in report and "LDS may" not in said("gap", tmp_path, *QUICK, "--lds=0")


def test_more_waves_than_fit_are_called_so(tmp_path):
    folder = entry(tmp_path / "A", shared=60_000, amdgcn=looped(MFMA))
    assert "CANNOT RUN: the most that fit is 2, set by LDS" in said("gap", folder, *QUICK, "--waves=3")
    assert "CANNOT RUN" in said("rank", folder, "--waves=3")
    assert "CANNOT RUN" not in said("gap", folder, *QUICK, "--waves=2")
    mir = "gap", EXAMPLE_MIR, "--llc=none", "--time-limit=0", "--lds=60000"
    assert "128 vector, for 4 waves, though LDS leaves room for 2." in said(*mir, "--waves=4")
    assert "256 vector, for 2 waves." in said(*mir)


@pytest.mark.parametrize(
    ("vector", "scratch", "lds", "limit"),
    [(128, 64, 32_768, 256), (128, 64, 16_384, None), (128, 0, 32_768, None), (104, 64, 32_768, None)],
)
def test_only_spills_for_waves_that_do_not_fit_are_needless(vector, scratch, lds, limit):
    allocation = Allocation(vgprs=vector, agprs=0, sgprs=20, vector=vector, scalar=26, scratch=scratch)
    assert unused_limit(load_machine("gfx942").tables, allocation, Launch(4, lds)) == limit


def test_a_kernel_that_spills_for_nothing_is_compiled_for_the_waves_that_run(tmp_path):
    path = tmp_path / "k.ll"
    path.write_text(re.sub(r'(?<="amdgpu-waves-per-eu"=")[^"]*', "5,5", EXAMPLE_IR.read_text()))
    [region] = optsched.load(path, llc=llc22().name, lds=60_000, other_waves=True)
    result = optsched.frontier(region, time_limit=0)
    [step] = [each for each in result.steps if each.waves == 2]
    assert result.final.spill_bytes > step.compiled.spill_bytes == 0
    report = " ".join(optsched.render(optsched.Results(regions=(result,))).split())
    assert "That is today's occupancy" in report and "<- 2 waves, today" in report
    assert "It keeps to 96 registers, though as many waves would run with 256" in report
    assert re.search(r"Compiled for 2 waves, it takes \d+ registers and is \S+ faster", report)


def rdna_loop(path, work):
    path.write_text(
        '.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"\nk:\n.LBB0_1:\n'
        f"global_load_b32 v30, v31, s[0:1]\ns_waitcnt vmcnt(0)\n{work}\ns_cbranch_scc1 .LBB0_1\ns_endpgm\n"
    )
    return path


def test_no_verdict_is_given_on_wmmas_that_have_no_timing(tmp_path):
    for name in "abcd":
        path = rdna_loop(tmp_path / f"{name}.s", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]")
    for arguments in (["gap", path], ["gap", tmp_path], ["rank", tmp_path], ["explain", path]):
        report = said(*arguments, "--time-limit=0", "--jobs=1").partition("== Notes")[0]
        assert "NO TIMING for this GPU's WMMAs" in report
        assert not re.search("Reordering: |nothing to win in any|is worth it| nothing  ", report)


def test_nothing_to_win_says_if_the_model_is_unchecked(tmp_path):
    report = said("gap", rdna_loop(tmp_path / "k.s", "v_add_f32_e32 v8, v30, v8"), "--time-limit=0")
    assert "Reordering: nothing to win in this model, which was not checked against hardware" in report
    assert "NO TIMING" not in report


def test_half_the_speed_reads_as_half_slower():
    final = optsched.Final(waves=1, registers=130, spill_bytes=0, copies=0, cycles=600.0, cu_waves=4)
    step = WaveStep(waves=1, limit=512, solution=optsched.Solution("optimal", 400, 400, 0.0), cost=(0, 0), slowdown=1.0)
    assert "is 50.0% slower on the CU" in frontier_table._outcome(step, final)


def test_compiled_code_that_is_below_the_optimum_is_explained():
    llc22()
    results = optsched.gap(optsched.load(EXAMPLE_MIR, llc="llc-22"), ["source"], time_limit=0)
    [result] = results.regions
    bound = result.solutions["cycles"].lower_bound
    for cycles in (bound - 1, bound):
        changed = structs.replace(result, final=structs.replace(result.final, cycles=cycles))
        report = optsched.render(structs.replace(results, regions=(changed,)))
        assert ("timed differently" in report) == (cycles < bound)
