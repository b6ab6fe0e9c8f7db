"""MIR and IR come with their launch and their compiled code, and the register limit keeps the waves that really run."""

import random
import re

import pytest
from support.cache_entries import entry
from support.command_line import optsched as cli
from support.compilers import EXAMPLE_IR, EXAMPLE_MIR, llc22, script, triton

import optsched
from optsched.core.code import Launch
from optsched.corpus import kernels
from optsched.llvm.compiler import named_llc
from optsched.machine.occupancy import limit_keeping, occupancy

EXAMPLE_S = EXAMPLE_IR.with_suffix(".s")  # 118 registers, 20,480 bytes of static LDS and workgroups of 4 waves
QUICK = "--time-limit=0", "--workers=1"


def first(*arguments):
    run = cli(*arguments, *QUICK, "--format=json")
    assert run.status == 0, run.err
    return run.json["regions"][0]


@pytest.mark.parametrize("target", ["gfx950", "gfx942", "gfx1250"])
def test_the_limit_is_the_most_registers_that_keep_the_waves(target):
    tables, rng = optsched.load_machine(target).tables, random.Random(0)
    most = tables.registers.vector_limit(1)
    for _ in range(300):
        launch, vector = (
            Launch(rng.choice([1, 2, 4, 8, 16]), rng.choice([0, 900, 20_000, 60_000])),
            rng.randint(1, most),
        )
        if waves := occupancy(tables, vector, 0, launch).cu_waves:
            same = [each for each in range(vector, most + 1) if occupancy(tables, each, 0, launch).cu_waves == waves]
            assert limit_keeping(tables, vector, launch) == same[-1]


@pytest.mark.parametrize(
    ("options", "limit", "waves"),
    [
        ([], 128, 4),
        (["--lds=60000"], 256, 2),
        (["--lds=90000"], 512, 1),
        (["--lds=90000", "--workgroup-waves=8"], 256, 2),
    ],
)
@pytest.mark.parametrize("llc", ["none", "llc-22"])
def test_the_launch_sets_the_limit_with_a_compiler_or_without(options, limit, waves, llc):
    llc == "none" or llc22()
    region = first("solve", EXAMPLE_MIR, f"--llc={llc}", *options)
    assert (region["limits"]["vector"], region["room"]["waves"]) == (limit, waves)
    assert region["final"] is None if llc == "none" else region["final"]["waves"] == waves


def test_static_lds_counts_with_no_option_and_no_compiler(tmp_path):
    (tmp_path / "k.mir").write_text(re.sub(r"ldsSize: +20480", "ldsSize: 70000", EXAMPLE_MIR.read_text()))
    assert first("solve", tmp_path / "k.mir", "--llc=none")["limits"]["vector"] == 256


def test_a_saved_region_takes_a_launch_too(tmp_path):
    llc22()
    cli("import", EXAMPLE_MIR, "-o", tmp_path)
    region = first("gap", tmp_path, "--lds=90000")
    assert (region["limits"]["vector"], region["final"]["waves"]) == (512, 1)
    assert (
        first("gap", tmp_path, "--set=cu.cached_cycles=12")["final"]["cycles"]
        == 2 * first("gap", tmp_path)["final"]["cycles"]
    )


@pytest.mark.parametrize("command", ["gap", "solve", "frontier"])
@pytest.mark.parametrize("llc", ["none", "llc-22"])
def test_a_kernel_that_cannot_launch_is_called_so(command, llc):
    llc == "none" or llc22()
    run = cli(command, EXAMPLE_MIR, f"--llc={llc}", "--lds=200000", *QUICK)
    assert run.status == 0 and "CANNOT LAUNCH" in run.out


@pytest.fixture
def shipped_otherwise(tmp_path):
    """An entry whose assembly is not what a compiler here would make: it has one more MFMA."""
    assembly = re.sub(r"\n\tv_mfma.*", r"\g<0>\g<0>", EXAMPLE_S.read_text(), count=1)
    return entry(tmp_path / "HASH", "k", shared=70_000, llir=EXAMPLE_IR.read_text(), amdgcn=assembly)


@pytest.mark.parametrize("named", ["", "k.llir", "k.json", "__grp__k.json"])
def test_a_cache_entry_gives_its_ir_with_the_code_that_ships(shipped_otherwise, named):
    llc22()
    region, assembly = first("solve", shipped_otherwise / named), first("solve", shipped_otherwise / "k.amdgcn")
    assert region["assembly"] is None and region["limits"]["vector"] == 512
    assert region["final"] == assembly["final"] | {"maker": str(shipped_otherwise / "k.amdgcn")}
    assert (region["final"]["waves"], region["final"]["lds_bytes"]) == (1, 90_480)


def test_with_no_compiler_an_entrys_ir_gives_way_to_its_assembly(shipped_otherwise):
    assert first("gap", shipped_otherwise / "k.llir", "--llc=none")["origin"]["file"].endswith("k.amdgcn")


def test_assembly_beside_a_named_file_may_be_stale_and_is_not_used(tmp_path):
    (tmp_path / "k.ll").write_text(EXAMPLE_IR.read_text())
    (tmp_path / "k.s").write_text(EXAMPLE_S.read_text().replace("v117", "v200"))
    assert first("solve", tmp_path / "k.ll", f"--llc={llc22().name}")["final"]["registers"] == 118


def test_the_entries_of_one_kernel_are_named_by_what_differs(tmp_path):
    for folder, stages in (("AAAA", 1), ("BBBB", 3)):
        entry(tmp_path / folder, "k", options={"num_stages": stages}, amdgcn=EXAMPLE_S.read_text())
    assert [each.name for each in optsched.load(tmp_path)] == ["k[stages=1].bb2", "k[stages=3].bb2"]
    renumbered = EXAMPLE_S.read_text().replace("BB0_2", "BB0_9")
    entry(tmp_path / "CCCC", "k", options={"num_stages": 4}, amdgcn=renumbered)
    assert optsched.load(tmp_path)[2].name == "k[stages=4].bb9"


def test_a_damaged_entry_is_one_error(shipped_otherwise):
    (shipped_otherwise / "k.json").write_text('{"shared": 1, "num_warps": ')
    run = cli("rank", shipped_otherwise)
    assert run.status == 2 and run.err.count("k.json:1") == 1


def test_rows_are_compiled_from_ir_with_the_users_flags(tmp_path):
    log = tmp_path / "log"
    llc = script(tmp_path / "spy", f'echo "$@" >> {log}\nexec {llc22().command[0]} "$@"')
    region = first("gap", EXAMPLE_IR, "--llc", f"{llc} -amdgpu-sched-strategy=iterative-minreg -misched-cluster")
    runs = [each for each in log.read_text().splitlines() if "gfx1250" not in each]
    to_the_end = [each for each in runs if "-stop-" not in each and "-run-pass" not in each]
    assert len(to_the_end) == 4 and all(each.endswith(".ll") and "-misched-cluster" in each for each in to_the_end)
    rows = {name: each["final"]["registers"] for name, each in region["strategies"].items() if each["final"]}
    assert region["final"]["registers"] == rows["llvm-min-reg"] < rows["llvm-default"] == 118
    first("gap", EXAMPLE_IR, "--llc", f"{llc} -amdgpu-sched-strategy=iterative-minreg -misched-cluster")
    assert len([each for each in log.read_text().splitlines() if "gfx1250" not in each]) == len(runs)


def test_several_files_read_at_once_give_what_they_give_in_turn(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.s").write_text(EXAMPLE_S.read_text())
    (tmp_path / "bad.s").write_text("v_nonsense v0")
    together, in_turn = (cli("import", tmp_path, "-o", tmp_path / ".out", f"--jobs={jobs}") for jobs in (2, 1))
    assert together == in_turn and together.status == 2 and len(together.out.split()) == 4


def test_tritons_kernel_gets_the_code_that_triton_ships_and_each_loop_its_own():
    """Its two loops have the same MFMAs. Only one masks its scores, which tells which is which."""
    triton("triton")
    [kernel] = kernels(name="attention_causal_bf16_128x64x128.gfx942")
    regions = optsched.load(f"corpus:{kernel.name}.ll")
    shipped = named_llc("triton").run(kernel.ir(), ".ll", kernel.flags).splitlines()
    assert len({each.builds.stock.code.blocks[0].name for each in regions}) == 2
    for region in regions:
        stock = region.builds.stock
        lines = [line for block in stock.code.blocks for line in block.lines]
        assert stock.ships and stock.launch == kernel.launch
        assert all(line.text.split()[0] == shipped[line.line - 1].split()[0] for line in lines)
        masks = sum("CNDMASK" in each.op for each in region.instructions), sum("cndmask" in x.text for x in lines)
        assert abs(masks[0] - masks[1]) < 8
    assert {each.limits["vector"] for each in regions} == {256}
