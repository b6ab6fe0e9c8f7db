"""The figures for a whole CU, as users get them."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support.assembly import MFMA, final_of, loop_of, looped, regions_of, trace_of, written
from support.command_line import optsched as run
from support.samples import SAMPLES

import optsched
from optsched.core.code import Launch
from optsched.core.final import Final
from optsched.final.compiled_loop import CompiledLoop

GEMM = Path(__file__).parents[2] / "regions" / "examples" / "gemm.s"
STORED = Path(__file__).parents[1] / "released" / "0.1.0"
QUICKLY = ("--time-limit", 0.2, "--workers", 1)
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the samples")


def final_from(*arguments):
    done = run("gap", *arguments, *QUICKLY, "--format", "json")
    assert done.status == 0, done.err
    return done.json["regions"][0]["final"]


def report(*arguments):
    return " ".join(run("gap", *arguments, *QUICKLY).out.split())


def test_a_result_has_the_figures_and_they_agree():
    final = final_from(GEMM)
    assert (final["waves"], final["registers"], final["spill_bytes"], final["copies"]) == (4, 118, 0, 0)
    assert 4 * 64 <= final["bound"] <= max(final["floors"].values()) <= final["best"] <= final["cycles"]
    assert final["mfma_use"] == pytest.approx(4 * 64 / final["cycles"], abs=1e-3)
    assert sum(final["spent"].values()) == pytest.approx(final["cycles"], abs=0.1)
    [kernel] = optsched.score_assembly(GEMM.read_text())
    assert (kernel.final.cycles, kernel.final.bound) == (final["cycles"], final["bound"])


def test_a_region_holds_no_timing_and_its_file_gives_the_same_figures(tmp_path):
    [region] = optsched.load(GEMM, overrides=("lds.latency=30",))
    optsched.save(region, tmp_path / "saved.json")
    assert not hasattr(region, "assembly")
    assert optsched.load(tmp_path / "saved.json") == [region]
    assert json.loads((tmp_path / "saved.json").read_text())["assembly"]["cycles"] == written(region).cycles
    direct = final_from(GEMM, "--waves", 2, "--set", "lds.latency=30")
    assert final_from(tmp_path / "saved.json", "--waves", 2)["cycles"] == direct["cycles"]


def test_a_region_that_the_first_release_saved_is_timed_as_it_was_and_on_the_cu():
    stored = json.loads((STORED / "assembly_region.json").read_text())["assembly"]
    [result] = run("gap", STORED / "assembly_region.json", *QUICKLY, "--format", "json").json["regions"]
    assert result["assembly"]["cycles"] == stored["cycles"] >= result["assembly"]["reordered"]
    assert [each["predicted"] for each in result["assembly"]["listing"]] == [
        each["predicted"] for each in stored["listing"]
    ]
    assert result["final"]["cycles"] == final_from(GEMM)["cycles"]


def test_the_launch_comes_from_the_options_then_tritons_entry_then_the_metadata(tmp_path):
    kernel = Path(shutil.copy(GEMM, tmp_path / "gemm.amdgcn"))

    def launched(**options):
        final = final_of(optsched.load(kernel, **options)[0])
        return final.waves, final.workgroup_waves, final.occupancy_limit

    assert launched() == (4, 4, "registers")
    (tmp_path / "gemm.json").write_text('{"name": "gemm", "num_warps": 8, "shared": 90000, "num_stages": 2}')
    assert launched() == (2, 8, "LDS")
    assert launched(workgroup_waves=4) == (1, 4, "LDS")
    assert launched(lds=60_000) == (4, 8, "both LDS and registers")
    assert launched(waves=3) == (3, 8, "--waves")
    (tmp_path / "gemm.json").write_text('{"num_warps": 0, "shared": 1}')
    with pytest.raises(optsched.InputError, match=r"gemm\.json"):
        launched()


@pytest.mark.parametrize(
    ("required", "waves"), [("", 4), ("    .reqd_workgroup_size:\n      - 1024\n      - 1\n      - 1\n", 16)]
)
def test_the_largest_workgroup_counts_only_if_the_kernel_requires_it(required, waves):
    size = "    .max_flat_workgroup_size: "
    text = GEMM.read_text().replace(f"{size}256\n", f"{size}1024\n{required}")
    assert optsched.score_assembly(text)[0].final.workgroup_waves == waves


def test_a_kernel_that_cannot_launch_is_called_so():
    final = final_from(GEMM, "--lds", 200_000)
    assert (final["waves"], final["cycles"], final["best"]) == (0, None, None)
    assert "CANNOT LAUNCH: it needs 200,000 bytes of LDS, and a CU has 163,840" in report(GEMM, "--lds", 200_000)
    assert final_from(GEMM, "--lds", 200_000, "--waves", 1)["cycles"] > 0


@pytest.mark.parametrize("option", [("--lds", -1), ("--workgroup-waves", 0), ("--waves", 9), ("--skip", "nowhere")])
def test_a_bad_launch_is_refused(option):
    assert run("gap", GEMM, *option).status == 2


def test_the_report_leads_with_the_answer_and_says_nothing_plainly(tmp_path):
    (tmp_path / "k.s").write_text(looped(*[MFMA] * 8, "s_nop 15"))
    text = report(tmp_path / "k.s", "--waves", 2)
    assert text.startswith(
        "== k.bb1 As shipped: 64 cycles for each iteration, with 2 waves on each SIMD (set by --waves). "
        "MFMA use is 100.0%. Limited by: matrix unit, which needs 64 of those cycles. Reordering: nothing to win."
    )
    text = report(tmp_path / "k.s", "--waves", 1)
    assert "Limited by: s_nop, for 32.0% of each wave's time. Reordering: the best order found wins 32.0%" in text


@pytest.mark.parametrize("target", ["gfx90a", "gfx1250"])
def test_the_report_says_where_nothing_was_measured(target):
    assert final_of(loop_of("v_add_f32_e32 v0, v0, v0", target=target)).accuracy.startswith(
        f"Nothing was measured for {target}"
    )


@pytest.mark.parametrize(
    ("own", "said"), [("", "Nothing was measured for gfx999"), ('cu.measured_error = "3 %"', "3 %")]
)
def test_a_target_of_ones_own_does_not_inherit_the_measured_error(own, said, tmp_path):
    path = tmp_path / "next.toml"
    path.write_text(f'format = "optsched-machine/1"\nbase = "gfx950/hardware"\ntarget = "gfx999"\n{own}\n')
    assert said in optsched.load_machine(None, path).accuracy


@pytest.mark.parametrize(
    ("access", "latency"),
    [
        ("buffer_load_dword v8, v9, s[0:3], 0 offen", 137),
        ("buffer_load_dword v8, v9, s[0:3], 0 offen sc0 nt", 390),
        ("global_load_dword v8, v[10:11], off sc1", 390),
        ("scratch_load_dword v8, off, off offset:12", 117),
    ],
)
def test_an_accesses_hints_choose_its_latency(access, latency):
    final = final_of(loop_of("s_waitcnt vmcnt(0)", access, launch=Launch(waves=1)))
    assert final.cycles == latency
    assert final.bound < 10  # it holds however fast memory answers
    assert final.spill_bytes == 16 * ("scratch" in access)


def test_a_machine_file_without_the_cu_table_has_one_latency():
    lines = ("s_waitcnt vmcnt(0)", "buffer_load_dword v8, v9, s[0:3], 0 offen nt")
    final = final_of(loop_of(*lines, machine=str(STORED / "machine.toml"), launch=Launch(waves=1)))
    assert final.cycles == optsched.load_machine(None, STORED / "machine.toml").tables.memory.latency


def measured_on(machine):
    """A trace of a loop as it would run on this machine."""
    lines = ["global_load_dwordx4 v[8:11], v[12:13], off"] * 2 + ["ds_read_b128 v[0:3], v9"] * 12
    lines += ["s_waitcnt lgkmcnt(0)", *[MFMA] * 4, "s_waitcnt vmcnt(0)", "s_barrier"]
    compiled = CompiledLoop.of(loop_of(*lines, machine=machine, launch=Launch(waves=1)))
    cycles = compiled.runs[0].spent.sum(axis=1)
    texts = [*lines, f"s_cbranch_scc1 {65536 - len(lines) - 1}"]
    return trace_of([(text, 1000, 4 * each, 0) for text, each in zip(texts, cycles, strict=True)]), cycles.sum()


def test_calibration_recovers_the_figures_of_the_machine_that_was_traced(tmp_path):
    trace, cycles = measured_on(optsched.load_machine("gfx950", None, ["memory.latency=500", "bank_conflicts=2"]))
    (tmp_path / "code.json").write_text(trace)
    calibrate = ("calibrate", tmp_path / "code.json", "-o", tmp_path / "mine.toml")
    assert "give --waves, from 1 to 8" in run(*calibrate).err
    assert "memory.latency" in run(*calibrate, "--waves", 1).out
    tables = optsched.load_machine(None, tmp_path / "mine.toml").tables
    assert (tables.memory.latency, tables.lds.bank_conflicts) == (pytest.approx(500, rel=0.06), 2)
    final = final_from(tmp_path / "code.json", "--waves", 1, "--machine", tmp_path / "mine.toml")
    assert final["cycles"] == pytest.approx(cycles, rel=0.01)
    assert "fitted to" in final["accuracy"]
    assert "only a thread trace" in run("calibrate", GEMM, "-o", tmp_path / "other.toml").err
    assert run(*calibrate[:3], tmp_path / "code.json", "--waves", 1).status == 2


def test_the_machine_fitted_to_a_trace_of_any_name_can_be_read_back(tmp_path):
    path = tmp_path / ("\u8ddf\u8e2a" * 20 + '".json')
    path.write_text(trace_of([(MFMA, 1000, 16, 0), ("s_cbranch_scc1 65534", 1000, 20, 0)]))
    assert run("calibrate", path, "-o", tmp_path / "mine.toml", "--waves", 1).status == 0
    assert '".json, the one trace' in optsched.load_machine(None, tmp_path / "mine.toml").accuracy


def test_no_saving_is_claimed_past_the_bound_of_a_loop_with_several_paths():
    floors = {"matrix unit": 50, "vector ALU": 50}  # each path needs 100 cycles of one
    final = Final(waves=1, registers=8, spill_bytes=0, copies=0, cycles=125, bound=100, floors=floors)
    assert final.most_to_win == pytest.approx(0.2)


def test_a_loop_that_is_then_timed_in_one_pass_has_nothing_carried():
    region = loop_of("v_exp_f32_e32 v0, v0")
    assert any(each.distance for each in CompiledLoop.of(region).routes[0].body.links)
    assert not any(each.distance for each in CompiledLoop.of(region.replace(loop=None)).routes[0].body.links)


def test_measured_times_change_no_prediction():
    slow, fast = (measured_on(optsched.load_machine("gfx950", None, [f"memory.latency={each}"])) for each in (100, 900))
    assert final_of(regions_of(slow[0])[0]) == final_of(regions_of(fast[0])[0])


@needs_samples
def test_the_ping_pong_sample_has_nothing_to_win():
    path = SAMPLES / "outside" / "gluon-pingpong-gemm.amdgcn"
    assert final_from(path, "--waves", 2)["mfma_use"] > 0.98
    assert "nothing to win" in report(path)


@needs_samples
def test_attention_is_timed_without_its_mask_and_its_rescale():
    [kernel] = optsched.score_assembly((SAMPLES / "outside" / "hip-attention-rare-branches.s").read_text())
    assert kernel.loops[0].cycles == pytest.approx(950, rel=0.01)
    assert (len(kernel.final.left_out), kernel.final.ping_pong) == (4, True)


@needs_samples
def test_the_old_trace_gives_its_loop_of_mfmas():
    region = optsched.load(SAMPLES / "outside" / "gfx942-mla-old-format.att.json", waves=1)[0]
    assert sum(each.slot == "matrix" for each in region.timings) == 144
    assert final_of(region).cycles == pytest.approx(21_928, rel=0.15)


@needs_samples
def test_lds_leaves_one_wave_where_the_registers_allow_two():
    name = "gemm_bf16_256x128x64.gfx950"
    with (SAMPLES / "triton" / "launch.tsv").open() as file:
        lds = next(int(row["lds_bytes"]) for row in csv.DictReader(file, delimiter="\t") if row["kernel"] == name)
    text = (SAMPLES / "triton" / f"{name}.s").read_text()
    assert [optsched.score_assembly(text, launch=Launch(lds_bytes=each))[0].final.waves for each in (0, lds)] == [2, 1]
