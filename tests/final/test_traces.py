import csv
import gzip
from pathlib import Path
from statistics import fmean

import pytest
from support.assembly import MFMA, final_of, trace_of, written
from support.command_line import optsched
from support.samples import BENCHMARK, SAMPLES

from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.core.validation import validate
from optsched.final import read_loops

MEASURED = BENCHMARK / "traces"
GEMM = Path(__file__).parents[2] / "regions" / "examples" / "gemm.s"

# Text, hits, and for each hit its clocks and idle clocks. The nop runs in one iteration of four.
LOOP = [
    ("s_mov_b32 s0, 0", 1, 4, 0),
    ("buffer_load_dword v8, v9, s[0:3], 0 offen", 100, 4, 16),
    ("s_waitcnt vmcnt(0)", 100, 1200, 0),
    ("s_cbranch_vccz 1", 100, 4, 0),
    ("s_nop 7", 25, 32, 0),
    (MFMA, 100, 4, 12),
    ("s_cbranch_scc1 65530", 100, 4, 0),
    ("s_endpgm", 1, 4, 0),
]


def trace(idle=True):
    return trace_of(LOOP, idle)


def test_measured_stands_beside_predicted():
    [region] = read_loops(Path("code.json"), trace())
    found = written(region).trace
    assert (region.name, region.instructions[0].source, found.iterations) == ("kernel.0x104", "k.py:7", 100)
    assert (found.measured, found.predicted_with_waits, found.predicted, found.given) == (313, 313, 212, 301)
    rows = [(each.measured, each.predicted, each.predicted_with_waits) for each in written(region).listing]
    assert rows == [(5, 5, 5), (300, 199, 300), (1, 1, 1), (8, 8, 8), (4, 4, 4), (1, 1, 1)]


def test_where_a_trace_has_no_idle_cycles_the_model_leaves_them_out():
    found = written(read_loops(Path("code.json"), trace(idle=False))[0]).trace
    assert (found.measured, found.predicted_with_waits, found.counts_idle) == (306, 306, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (trace()[:300], "cut short"),
        ('{"code": []}', "saw no instruction"),
        ('{"code": null}', "saw no instruction"),
        ('{"code": [["s_nop 0", 0]]}', "at least length"),
        (trace().replace("s_nop", "s_bogus"), "unknown opcode s_bogus"),
    ],
    ids=range(5),
)
def test_a_bad_trace_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_loops(Path("code.json"), text)


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_gap_reports_a_trace(format, tmp_path):
    (tmp_path / "code.json").write_text(trace())
    run = optsched("gap", tmp_path / "code.json", f"--format={format}", "--time-limit=1", "--waves=2", "--details")
    assert run.status == 0
    text = " ".join(run.out.split())
    assert all(each in text for each in ("-32.3%", " 0.0%", "300.0", "2 waves on each SIMD", "137 cycles"))
    assert format == "markdown" or max(map(len, run.out.splitlines())) <= 100


def test_gap_on_assembly_and_on_its_imported_region_agree(tmp_path):
    assert optsched("import", GEMM, "-o", tmp_path).status == 0
    options = ("--format", "json", "--time-limit", 1, "--workers", 1)
    [direct], [imported] = (optsched("gap", each, *options).json["regions"] for each in (GEMM, tmp_path))
    assert direct["assembly"]["listing"] == imported["assembly"]["listing"]
    assert direct["assembly"]["bound"] <= direct["assembly"]["reordered"] <= direct["assembly"]["cycles"]
    best = direct["solutions"]["cycles"]
    assert max(direct["assembly"]["floors"].values()) <= best["value"] <= direct["strategies"]["source"]["cycles"]


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("traces/*.json")), ids=lambda path: path.name)
def test_real_traces_are_predicted_and_never_beat_the_bound(path):
    timing = written(read_loops(path, path.read_text())[0])
    waves = 2 if "2wave" in path.name else 1
    assert timing.trace.measured >= waves * timing.throughput_bound
    assert waves > 1 or timing.trace.predicted_with_waits == pytest.approx(timing.trace.measured, rel=0.1)


ASSEMBLY = [each for each in (*SAMPLES.glob("*/*.s"), *SAMPLES.glob("*/*.amdgcn")) if each.stat().st_size < 10**6]


@pytest.mark.parametrize("path", sorted(ASSEMBLY), ids=lambda path: path.name)
def test_real_assembly_loads_and_takes_no_less_than_its_floors(path):
    for region in read_loops(path, path.read_text()):
        assert max(written(validate(region)).floors.values()) <= written(region).cycles


@pytest.mark.skipif(not MEASURED.is_dir(), reason="needs the measured loops")
def test_measured_loops_are_predicted_and_beat_no_bound():
    errors = {}
    with (MEASURED / "index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if float(row["waves_per_simd"]) % 1 == 0]
    for row in rows[::2]:
        text = gzip.decompress((MEASURED / row["file"]).read_bytes()).decode()
        launch = Launch(int(row["workgroup_waves"]), waves=int(float(row["waves_per_simd"])))
        final = final_of(read_loops(Path("loop"), text, target=row["target"], launch=launch)[0])
        assert final.bound <= float(row["measured"])
        errors.setdefault(row["kind"], []).append(abs(final.cycles / float(row["measured"]) - 1))
    assert fmean(errors["trace"]) < 0.09
    assert fmean(errors["spills"]) < 0.25
    assert fmean(errors["published"]) < 0.04
