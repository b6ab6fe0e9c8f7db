import json

import pytest
from support.cache_entries import entry
from support.command_line import optsched
from support.rewrites import serial_reads, small_kernel

SERIAL = small_kernel(serial_reads())
QUICK = "--time-limit=0.2", "--deterministic", "--llc=none"
ENTRY = json.dumps({"shared": 60_000, "num_warps": 4})


def test_assembly_is_written_back_faster_with_the_launch_beside_it(tmp_path):
    (tmp_path / "k.amdgcn").write_text(SERIAL)
    (tmp_path / "k.json").write_text(ENTRY)
    run = optsched("apply", tmp_path / "k.amdgcn", "-o", tmp_path / "faster.s", *QUICK)
    said = " ".join(run.out.split())
    assert run.status == 0
    assert "1 loop rewritten" in said
    assert "check the kernel's results, and its speed, on yours" in said
    assert "60,000 bytes of LDS" in said
    assert (tmp_path / "faster.s").read_text() != SERIAL == (tmp_path / "k.amdgcn").read_text()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_folder_is_mirrored_and_a_bad_file_stops_no_other(tmp_path, jobs):
    files = {"a/k.s": SERIAL, "a/k.json": ENTRY, "b/same.s": small_kernel("s_barrier"), "cut.s": SERIAL[:200]}
    for name, text in {**files, "notes.txt": "no code"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for _ in range(2):  # the second time, the output is inside the input
        run = optsched("apply", tmp_path, "-o", tmp_path / "out", "--format=json", f"--jobs={jobs}", *QUICK)
        assert run.status == 2
        assert "cut.s" in run.err
        verdicts = {each["output"]: each["applied"] and each["applied"]["verdict"] for each in run.json["files"]}
        assert list(verdicts.values()) == [None, "faster", "same"]
    written = {each.relative_to(tmp_path / "out").as_posix() for each in (tmp_path / "out").rglob("*.*")}
    assert written == {"a/k.s", "b/same.s"}
    assert (tmp_path / "out/b/same.s").read_text() == files["b/same.s"]
    run = optsched("apply", tmp_path / "a", "-o", tmp_path / "out/a", *QUICK)
    assert "1 of them faster" in " ".join(run.out.split())


@pytest.mark.parametrize(
    ("source", "output", "options", "said"),
    [
        ("in/k.s", "in/k.s", [], "never writes over it"),
        ("in", "in", [], "never writes over it"),
        ("in", ".", [], "holds the input"),
        ("in", "in/k.s", [], "this is a file"),
        ("in/k.s", "out.s", ["--strategy=default"], "--strategy is for MIR"),
        ("in/k.s", "out.s", ["--one-pass"], "--one-pass"),
        ("in/k.s", "out.s", ["--lift=barriers"], "the choices are s_setprio"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, source, output, options, said):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/k.s").write_text(SERIAL)
    run = optsched("apply", tmp_path / source, "-o", tmp_path / output, *options)
    assert (run.status, said in run.err) == (2, True)
    assert [each.read_text() for each in tmp_path.rglob("*.*")] == [SERIAL]


def test_the_entries_of_tritons_cache_go_by_their_configurations(tmp_path):
    for letter, stages in (("A", 1), ("B", 2)):
        entry(tmp_path / "cache" / (letter * 52), options={"num_stages": stages}, amdgcn=small_kernel("s_barrier"))
    run = optsched("apply", tmp_path / "cache", "-o", tmp_path / "out", "--jobs=1", *QUICK)
    assert "gemm[stages=1] in AAAAAAAA: " in run.out and "gemm[stages=2] in BBBBBBBB: " in run.out
