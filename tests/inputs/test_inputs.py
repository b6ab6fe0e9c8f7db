import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from support.command_line import optsched as cli
from support.samples import BENCHMARK
from support.tiny_regions import two_loads, write

import optsched
from optsched.corpus import bundled_regions
from optsched.llvm import compiler
from optsched.timing.order import time_order

NO_QUEUES = "--set=lds.queue=0", "--set=memory.queue=0"
EXAMPLES = Path(__file__).parents[2] / "regions/examples"
MIR = """\
name: kernel
tracksRegLiveness: true
body: |
  bb.0:
    %0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
    %1:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
  bb.1:
    successors: %bb.1, %bb.2
    %2:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)
    %1:vgpr_32 = V_ADD_U32_e32 %1, %2, implicit $exec
    %0:vgpr_32 = V_ADD_U32_e32 4, %0, implicit $exec
    S_CBRANCH_SCC1 %bb.1, implicit undef $scc
  bb.2:
    S_ENDPGM 0, implicit %1
...
"""


@pytest.fixture(autouse=True)
def no_llvm(monkeypatch):
    monkeypatch.setattr(compiler, "find_compilers", lambda *_: [])


@pytest.fixture
def mir(tmp_path):
    (tmp_path / "k.mir").write_text(MIR)
    return tmp_path / "k.mir"


def names(run):
    return [each["name"] for each in run.json["regions"]]


def test_one_bad_file_loses_no_other_result(tmp_path):
    write(tmp_path, two_loads("good"), two_loads(edges=[[1, 0, "data", 1]]))
    (tmp_path / "cut.json").write_text(json.dumps(two_loads())[:30])
    (tmp_path / "binary.mir").write_bytes(b"\xff\xfe\x00")
    run = cli("solve", tmp_path, tmp_path / "absent.json", "--format=json")
    assert (run.status, names(run)) == (2, ["good"])
    failed = [Path(each["input"]).name for each in run.json["failures"]]
    assert failed == ["0001.json", "binary.mir", "cut.json", "absent.json"]
    assert all(name in run.err for name in failed)


@pytest.mark.parametrize(("name", "text"), [("notes.txt", "hello"), ("saved.json", '{"a": 1}'), ("x.log", "")])
def test_a_foreign_file_is_passed_over_in_a_folder_and_refused_by_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert "holds no file" in cli("solve", tmp_path).err
    assert cli("solve", tmp_path / name).status == 2
    run = cli("solve", write(tmp_path, two_loads()), "--format=json")
    assert (run.status, names(run)) == (0, ["pair"])
    assert name in run.json["notes"][0]


def test_assembly_beside_mir_that_is_not_its_code_is_named_and_not_used(mir):
    mir.with_suffix(".s").write_text("not code")
    run = cli("solve", mir.parent, "--target=gfx950", "--format=json")
    assert (run.status, names(run)) == (0, ["kernel.bb1"])
    assert "k.s" in run.json["notes"][0]


def test_files_that_use_one_name_are_told_apart_and_a_file_named_twice_counts_once(mir, tmp_path):
    for other in "j.mir", "sub/j.mir":
        (tmp_path / other).parent.mkdir(exist_ok=True)
        shutil.copy(mir, tmp_path / other)
    found = [each.name for each in optsched.load(tmp_path, mir, target="gfx950")]
    assert found == [f"{tmp_path.name}/j.bb1", "k.bb1", "sub/j.bb1"]


def test_options_reach_a_compilers_file(mir):
    def only(**options):
        (region,) = optsched.load(mir, target="gfx942", **options)
        return region

    assert (only().mode, only().machine, only().limits) == ("steady-state", "gfx942/hardware", {"vector": 64})
    assert only(one_pass=True).mode == "one-pass"
    assert (only(waves=3).limits, only(max_vector=9).limits) == ({"vector": 168}, {"vector": 9})
    assert only(machine="llvm").machine == "gfx942/llvm"
    slow, slower = (only(overrides=(f"lds.latency={cycles}",), one_pass=True) for cycles in (50, 60))
    assert optsched.score(slower, "source").cycles - optsched.score(slow, "source").cycles == 10
    assert [each.name for each in optsched.load(mir, target="gfx942", all_regions=True)] == ["kernel.bb1", "kernel.bb0"]
    assert "--target" in cli("solve", mir).err


def test_a_region_file_keeps_its_timing_unless_a_machine_is_chosen(tmp_path):
    folder = write(tmp_path, two_loads(machine="gfx950/coexec memory.latency=7"))
    assert optsched.load(folder)[0].edges[0].latency == 10
    (retimed,) = optsched.load(folder, machine="llvm")
    assert retimed.machine == "gfx950/llvm"
    assert retimed.edges[0].latency == retimed.opcodes["DS_READ_B128_gfx9"].latency != 10
    (changed,) = optsched.load(folder, overrides=("lds.latency=33",))
    assert changed.machine == "gfx950/coexec memory.latency=7 lds.latency=33"
    assert "whatever --target says" in cli("solve", folder, "--target=gfx942").out.replace("\n   ", " ")


def test_an_opcode_that_the_machine_lacks_is_named_with_its_file(tmp_path):
    timing = {"slot": "valu", "issue": 1, "latency": 1}
    write(tmp_path, two_loads(instructions=[{"op": "MYSTERY", "timing": timing}], edges=[]))
    run = cli("solve", tmp_path, "--machine=llvm")
    assert run.status == 2 and "0000.json" in run.err and "MYSTERY" in run.err


def test_imported_files_give_the_same_orders_and_cycles(tmp_path):
    assert cli("import", EXAMPLES / "gemm.mir", "--all-regions", "-o", tmp_path).status == 0
    direct = optsched.load(EXAMPLES / "gemm.mir", all_regions=True)
    assert len(direct) > 1
    assert {each.name: each for each in optsched.load(tmp_path)} == {each.name: each for each in direct}


def test_import_replaces_only_an_earlier_import_of_the_same_file(mir, tmp_path):
    out, other = tmp_path / "out", shutil.copy(mir, tmp_path / "other.mir")
    for arguments in [mir], [mir, "--max-vector=9"], [other]:
        cli("import", *arguments, "--target=gfx950", "-o", out)
    cli("import", out / "kernel.bb1.json", "--max-vector=7", "-o", out)
    limits = {path.name: optsched.load(path)[0].limits["vector"] for path in out.iterdir()}
    assert limits == {"kernel.bb1.json": 9, "kernel.bb1-2.json": 64, "kernel.bb1-3.json": 7}


def test_import_keeps_every_file_inside_the_folder(tmp_path):
    folder = write(tmp_path / "in", *(two_loads(name) for name in ("../../up", "/abs", "", "x" * 999, "A", "a")))
    run = cli("import", folder, "-o", tmp_path / "out", "--format=json")
    assert {Path(each["file"]).parent for each in run.json["regions"]} == {tmp_path / "out"}
    assert len({path.name.lower() for path in (tmp_path / "out").glob("*.json")}) == 6


@pytest.mark.parametrize("name", ["gemm.mir", "gemm.s"])
def test_a_compilers_file_and_its_import_give_the_same_report(name, tmp_path):
    cli("import", EXAMPLES / name, "-o", tmp_path)
    runs = [cli("gap", path, "--time-limit=0.1", "--format=json") for path in (EXAMPLES / name, tmp_path)]
    assert [run.status for run in runs] == [0, 0]
    direct, imported = (run.json["regions"] for run in runs)
    assert direct[0]["strategies"] and [each["strategies"] for each in direct] == [
        each["strategies"] for each in imported
    ]


def test_assembly_is_not_solved_for_registers():
    for arguments in ["frontier"], ["solve", "--objective=registers"]:
        run = cli(*arguments, EXAMPLES / "gemm.s")
        assert run.status == 2 and "allocated already" in run.err


def test_every_bundled_region_is_written_as_it_was_read(tmp_path):
    for region in optsched.load(*bundled_regions()):
        optsched.save(region, tmp_path / "copy.json")
        assert json.loads((tmp_path / "copy.json").read_text())["name"] == region.name
        assert optsched.load(tmp_path / "copy.json") == [region]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8(tmp_path):
    (tmp_path / "caf\udce9.mir").write_text(MIR)
    (tmp_path / "b\udce9.mir").write_text("")
    run = cli("gap", tmp_path, "--target=gfx950", "--format=json")
    assert (names(run), len(run.json["failures"])) == (["kernel.bb1"], 1)


def test_the_benchmarks_referee_reads_what_import_writes(tmp_path):
    referee = BENCHMARK / "referee.py"
    if not referee.exists():
        pytest.skip("the benchmark is not beside this checkout")
    cli("import", EXAMPLES / "gemm.mir", "--all-regions", "--one-pass", "-o", tmp_path)
    cli("import", EXAMPLES / "gemm.mir", "--all-regions", "--one-pass", *NO_QUEUES, "-o", tmp_path / "plain")
    for path in tmp_path.rglob("*.json"):
        [region], theirs = optsched.load(path), runpy.run_path(str(referee))["Region"].load(path)
        ours = optsched.score(region, "default")
        if region.queues:  # it does not know of them, and so sees an easier problem
            assert theirs.check(ours.order, time_order(region, ours.order).issue, {})[0] <= ours.cycles
        else:
            assert theirs.check(ours.order, theirs.issue(ours.order), {}) == (ours.cycles, ours.registers)
