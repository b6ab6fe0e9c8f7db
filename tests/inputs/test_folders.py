import shutil
import subprocess

import pytest
from support.command_line import optsched as cli
from support.compilers import CASES, script

from optsched.inputs.folders import contents_of

GPU, HOST = "k-hip-amdgcn-amd-amdhsa-gfx942", "k-host-x86_64-unknown-linux-gnu"
LINKING = [f"a.out.0.{stage}.bc" for stage in ("0.preopt", "2.internalize", "4.opt", "5.precodegen")]


def chosen(folder, names, have_llvm=True):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    kernels = contents_of(folder, lambda: have_llvm, print).kernels
    return [forms[0].relative_to(folder).as_posix() for forms in kernels]


def named(stem, suffixes):
    return [f"{stem}.{suffix}" for suffix in suffixes.split()]


@pytest.mark.parametrize(("have_llvm", "best"), [(True, "b.ll"), (False, "b.s")])
def test_a_folder_gives_each_kernel_once_in_its_best_form(tmp_path, have_llvm, best):
    (tmp_path / "loop").symlink_to(tmp_path)
    names = "a.ll", "a.s", "a.txt", "b.ll", "b.s", "c.s", "c.json", "README.md", ".hidden/d.s"
    assert chosen(tmp_path, names, have_llvm) == ["a.txt", best, "c.json", "c.s"]


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ([*named(GPU, "hipi bc s o out"), *named(HOST, "hipi bc s o")], [f"{GPU}.s"]),
        (named("k", "cli bc s o"), ["k.s"]),
        (named("k", "bc s"), ["k.s"]),
        (named("k", "bc"), ["k.bc"]),
        (named(GPU, "hipi bc"), []),
        (named(GPU, "hipi tmp.bc bc"), [f"{GPU}.bc"]),  # -fgpu-rdc
        (named(GPU, "hipi tmp.bc ll"), [f"{GPU}.ll"]),  # -S -emit-llvm
        ([*named(GPU, "hipi tmp.bc bc"), *LINKING], ["a.out.0.5.precodegen.bc"]),
        ([*LINKING, "a.out.lto.s"], ["a.out.lto.s"]),
    ],
)
def test_saved_temporaries_give_only_the_optimised_gpu_code(tmp_path, names, wanted):
    assert chosen(tmp_path, names) == wanted


@pytest.mark.parametrize(("have_llvm", "best"), [(True, "llir"), (False, "amdgcn")])
def test_tritons_folders_give_each_amd_kernel_once(tmp_path, have_llvm, best):
    cache = ["amd/__grp__k.json", *named("amd/k", "json llir amdgcn hsaco"), "cuda/__grp__k.json"]
    others = [*named("cuda/k", "json llir ptx"), *named("dump/k", "llir ptx ttir"), "own.json"]
    assert chosen(tmp_path, cache + others, have_llvm) == ["own.json", f"amd/k.{best}"]


def test_ir_that_no_compiler_reads_gives_way_to_its_assembly(tmp_path):
    refusing = script(tmp_path / "llc", "echo 'error: too old' >&2; exit 1")
    (tmp_path / "k.llir").write_text("define amdgpu_kernel void @k() {\n  ret void\n}\n")
    shutil.copy(CASES / "nops_before.s", tmp_path / "k.amdgcn")
    run = cli("solve", tmp_path, "--llc", refusing, "--format=json")
    assert run.status == 0 and run.json["regions"][0]["origin"]["file"].endswith("k.amdgcn")
    assert "too old" in run.json["notes"][0]


def test_clangs_own_temporaries(tmp_path):
    clang = shutil.which("clang-22") or pytest.skip("needs clang-22")
    flags = "-O3 --save-temps -x hip --offload-arch=gfx942 -nogpulib -nogpuinc --cuda-device-only -S"
    subprocess.run([clang, *flags.split(), CASES / "k.hip"], cwd=tmp_path, check=True)
    found = cli("solve", tmp_path, "--time-limit=0", "--format=json").json["regions"]
    assert [(each["matrix_instructions"], each["origin"]["file"][-2:]) for each in found] == [(4, ".s"), (2, ".s")]
    by_name = cli("import", tmp_path / f"{GPU}.bc", "-o", tmp_path / "out")
    assert by_name.status or "has not been optimised" in by_name.err


def test_a_saved_explanation_in_a_folder_is_passed_over(tmp_path):
    shutil.copy(CASES / "tiny.json", tmp_path)
    (tmp_path / "why.json").write_text(cli("explain", CASES / "tiny.json", "--format", "json").out)
    run = cli("solve", tmp_path)
    assert run.status == 0 and "why.json" in run.out
