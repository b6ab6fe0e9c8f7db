import csv
import io

import pytest
from support.assembly import MFMA, looped
from support.cache_entries import entry
from support.command_line import optsched as cli
from support.compilers import CASES, llc22

import optsched
from optsched.formats.triton_ir import useful_share

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--{}"\n'
LOAD = "global_load_dwordx4 v[8:11], v[12:13], off"
LAYOUT = "#mma = #ttg.amd_mfma<{{version = 4, warpsPerCTA = [{}], instrShape = [16, 16, 32], isTransposed = true}}>\n"


def kernel(*lines, target="gfx950", loop=True):
    return TARGET.format(target) + "gemm:\n" + (looped(*lines) if loop else "\n".join([*lines, "s_endpgm", ""]))


def dot(m, n, k, layout=""):
    return (
        f"%d = tt.dot %a, %b, %c : tensor<{m}x{k}xf16> * tensor<{k}x{n}xf16> -> tensor<{m}x{n}xf32{layout}> loc(#l)\n"
    )


def ranked(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.s").write_text(text)
    ranks = optsched.rank(folder)
    assert not ranks.failures
    return {each.name: each for each in ranks.kernels}


@pytest.fixture
def cache(tmp_path):
    slow = ["s_nop 15"]
    entry(tmp_path / "A", shared=90_000, amdgcn=kernel(*[MFMA] * 4, *slow), ttir=dot(64, 64, 32))
    entry(tmp_path / "B", shared=90_000, amdgcn=kernel(*[MFMA] * 16, *slow), ttir=dot(128, 128, 32))
    entry(tmp_path / "C", shared=200_000, amdgcn=kernel(*[MFMA] * 64), ttir=dot(256, 256, 32))
    entry(tmp_path / "D", shared=90_000, num_warps=8, amdgcn=kernel(*[MFMA] * 16, *slow), ttir=dot(128, 128, 32))
    return tmp_path


def test_a_cache_is_ranked_by_work_and_named_by_what_differs(cache):
    run = cli("rank", cache, "--llc=none", "--format=json")
    kernels = run.json["kernels"]
    assert [(each["name"], each["file"], each["final"]["waves"]) for each in kernels] == [
        ("128x128x32 warps=8", str(cache / "D/gemm.amdgcn"), 2),
        ("128x128x32 warps=4", str(cache / "B/gemm.amdgcn"), 1),
        ("64x64x32 warps=4", str(cache / "A/gemm.amdgcn"), 1),
        ("256x256x32 warps=4", str(cache / "C/gemm.amdgcn"), 0),
    ]
    assert kernels[2]["final"]["cycles"] < kernels[1]["final"]["cycles"]  # the quicker iteration does less
    assert [each.name for each in optsched.rank(cache).kernels] == [each["name"] for each in kernels]


def test_the_table_leads_with_the_best_and_says_which_cannot_launch(cache):
    lines = cli("rank", cache).out.splitlines()
    assert lines[1].startswith("Best: 128x128x32 warps=8, at 4,096 FLOPs a clock.")
    assert any(line.startswith("256x256x32 warps=4 CANNOT LAUNCH: it needs 200,000 bytes of LDS") for line in lines)
    rows = list(csv.DictReader(io.StringIO(cli("rank", cache, "--format=csv").out)))
    assert [row["lds_bytes"] for row in rows] == ["90000", "90000", "90000", "200000"]


@pytest.mark.parametrize(
    ("target", "instruction", "published"),
    [
        ("gfx950", MFMA, 4096),
        ("gfx950", "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]", 2048),
        ("gfx942", "v_mfma_f32_16x16x32_fp8_fp8 a[0:3], v[0:1], v[2:3], a[0:3]", 4096),
        ("gfx942", "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], a[0:7]", 256),
        ("gfx90a", "v_mfma_f32_32x32x4f16 a[0:31], v[0:1], v[2:3], a[0:31]", 1024),  # two blocks
    ],
)
def test_a_full_matrix_unit_gives_the_rate_that_amd_publishes(tmp_path, target, instruction, published):
    [found] = ranked(tmp_path, k=kernel(*[instruction] * 8, target=target)).values()
    assert (found.unit, found.throughput) == ("FLOP", pytest.approx(published, rel=0.01))


def test_work_that_waves_repeat_does_not_count(tmp_path):
    for folder, waves in (("AAAA", "4, 1"), ("BBBB", "1, 4")):
        entry(tmp_path / folder, amdgcn=kernel(*[MFMA] * 8), ttgir=LAYOUT.format(waves) + dot(16, 64, 32, ", #mma"))
    best, worst = optsched.rank(tmp_path).kernels
    assert (best.name, worst.name, worst.slowdown) == ("BBBB", "AAAA", pytest.approx(3))
    assert useful_share("") == 1


def test_without_mfmas_the_work_is_the_bytes_moved(tmp_path):
    wait, busy = "s_waitcnt vmcnt(0)", ["v_add_f32_e32 v0, v0, v0"] * 100
    found = ranked(tmp_path, narrow=kernel(LOAD, *busy, wait), wide=kernel(LOAD, LOAD, *busy, wait))
    assert list(found) == ["wide", "narrow"] and found["wide"].unit == "byte"
    assert found["narrow"].throughput == pytest.approx(1024 * found["narrow"].final.throughput, rel=1e-4)


def test_a_product_in_the_vector_alu_gets_no_credit_for_loading_more(tmp_path):
    products = [f"v_fmac_f32_e32 v{20 + each % 8}, v1, v2" for each in range(64)]
    found = ranked(tmp_path, frugal=kernel(LOAD, *products), greedy=kernel(*[LOAD] * 8, *products))
    assert list(found) == ["frugal", "greedy"] and found["frugal"].unit == "FLOP"


def test_a_kernel_with_no_loop_is_timed_from_its_start_to_its_end(tmp_path):
    lines = LOAD, "s_cbranch_scc1 .LBB0_2", LOAD, "s_cbranch_execz .LBB0_2", LOAD, ".LBB0_2:", "s_waitcnt vmcnt(0)"
    [found] = ranked(tmp_path, k=kernel(*lines, loop=False)).values()
    assert (found.loop, len(found.final.path)) == ("", 4)
    assert found.throughput == pytest.approx(3 * 1024 * found.final.throughput, rel=1e-4)


def test_ir_is_compiled_and_a_bad_file_costs_only_itself(tmp_path):
    (tmp_path / "bad.s").write_text("v_nonsense v0\n")
    files = CASES / "tile4_iglp.ll", tmp_path / "bad.s", CASES / "tile4.ll"
    run = cli("rank", *files, f"--llc={llc22().name}", "--format=json")
    assert run.status == 2 and "bad.s" in run.err
    assert [each["name"] for each in run.json["kernels"]] == ["tile4", "tile4_iglp"]
