"""Machine code and its listings give what the assembly that it was made from gives."""

import gzip
import shutil

import pytest
from support.command_line import optsched as cli
from support.compilers import CASES
from support.ordinary_files import HOST, problems, tool, written

import optsched
from optsched.core.errors import InputError
from optsched.llvm.ir import read_ir

HIP = ["-x", "hip", "-O3", "-gline-tables-only", "-nogpulib", "-nogpuinc", "--offload-arch=gfx942", "k.hip"]
NEVER_RETURNS = """
#define KERNEL(name, first) __attribute__((global)) void name(float *p, int n) { \\
  first; for (int i = __builtin_amdgcn_workitem_id_x(); i < n; i += 64) p[i] = p[i] * p[i + n]; }
__attribute__((device, noinline, noreturn)) void stop(volatile float *p) { *p = 1; __builtin_unreachable(); }
extern "C" KERNEL(calls, if (n == 7) stop(p))
extern "C" KERNEL(traps, if (n == 7) __builtin_trap())
extern "C" KERNEL(plain, )
template <int> KERNEL(last, if (n == 7) stop(p))
template __attribute__((global)) void last<1>(float *, int);
"""
LDS = "__attribute__((shared)) float4 tile[2048]; tile[t] = s[0]; s[0] = tile[n];\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    store = "  for (int j = 0; j < N; j++) c["
    written(folder, HOST + (CASES / "k.hip").read_text().replace(store, LDS + store), "k.hip")
    tool("clang", *HIP, "--offload-device-only", "-S", "-o", "k.s", cwd=folder)
    tool("llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "k.s", "-o", "k.o", cwd=folder)
    tool("ld.lld", "-shared", "k.o", "-o", "k.hsaco", cwd=folder)
    written(folder, gzip.compress((folder / "k.hsaco").read_bytes()), "k.hsaco.gz")
    tool("clang", *HIP, "--offload-arch=gfx90a", "-c", "-o", "host.o", cwd=folder)
    tool("llvm-objcopy", "--dump-section=.hip_fatbin=bundle.co", "host.o", cwd=folder)
    return folder


@pytest.mark.parametrize("name", ["k.o", "k.hsaco", "k.hsaco.gz", "host.o", "bundle.co"])
def test_a_code_object_is_read_with_its_metadata(built, name):
    def facts(path):
        regions = optsched.load(path, target="gfx942")
        return [(each.origin.function, each.code.launch, each.instructions[0].source) for each in regions]

    assert problems(built / name, target="gfx942") == problems(built / "k.s")
    found = facts(built / name)
    assert found == facts(built / "k.s") and found[0][1].lds_bytes == 32768 and found[0][2].startswith("k.hip:")


def test_a_library_of_compressed_bundles(built, tmp_path):
    targets = "--targets=hipv4-amdgcn-amd-amdhsa--gfx942"
    tool(
        "clang-offload-bundler",
        "--type=bc",
        "--compress",
        targets,
        f"--input={built}/k.hsaco",
        "--output=z",
        cwd=tmp_path,
    )
    written(tmp_path, (tmp_path / "z").read_bytes().ljust(8192, b"\0") + (built / "bundle.co").read_bytes(), "both")
    tool("llvm-objcopy", "-Ibinary", "-Oelf64-x86-64", "--rename-section=.data=.hip_fatbin", "both", cwd=tmp_path)
    assert problems(tmp_path / "z") == problems(built / "k.s")
    regions = optsched.load(tmp_path / "both", target="gfx942")
    assert len(regions) == 4


@pytest.mark.parametrize("flags", ["-d", "-D", "-dlrC --symbolize-operands", "-xsS --no-leading-addr"])
def test_any_usual_listing(built, flags, tmp_path):
    listing = written(tmp_path, tool("llvm-objdump", *flags.split(), built / "k.o"), "k.txt")
    assert [each[:4] for each in problems(listing)] == [each[:4] for each in problems(built / "k.s")]


def test_of_several_gpus_the_one_that_is_read_is_named(built):
    run = cli("rank", built / "bundle.co")
    assert "has code for gfx90a, gfx942. That for gfx90a is read; --target chooses" in " ".join(
        (run.out + run.err).split()
    )
    with pytest.raises(InputError, match="code for gfx90a, gfx942, and none for gfx950"):
        optsched.load(built / "bundle.co", target="gfx950")


def test_the_text_that_hipcc_writes_for_the_host_and_several_gpus(built, tmp_path):
    both = tmp_path / "both.s"
    tool("clang", *HIP, "--offload-arch=gfx90a", "-S", "-o", both, cwd=built)
    assert problems(both, target="gfx942") == problems(built / "k.s")
    first = optsched.load(both)[0].instructions[0]
    assert first.op in both.read_text().split("\n")[first.line - 1]
    ranks = optsched.rank(both)
    assert {each.target for each in ranks.kernels} == {"gfx90a"} and "--target chooses another" in ranks.notes[0]
    assert "for gfx90a and for gfx942" in cli("apply", both, "-o", tmp_path / "out.s").err
    tool("clang", *HIP, "--offload-arch=gfx90a", "-S", "-emit-llvm", "-o", tmp_path / "both.ll", cwd=built)
    assert "--target chooses another" in optsched.rank(tmp_path / "both.ll").notes[0]
    assert "x86" not in (text := read_ir(tmp_path / "both.ll").text) and "amdgpu_kernel" in text


def test_code_that_never_returns_hides_no_kernel(tmp_path):
    written(tmp_path, NEVER_RETURNS, "k.hip")
    tool("clang", *HIP, "--offload-device-only", "-S", "-o", "k.s", cwd=tmp_path)
    tool("clang", *HIP, "--offload-device-only", "--no-gpu-bundle-output", "-c", "-o", "k.hsaco", cwd=tmp_path)
    listings = [written(tmp_path, tool("llvm-objdump", x, tmp_path / "k.hsaco"), f"{x}.dis") for x in ("-d", "-dz")]
    found = [
        sorted((each.origin.function, each.size) for each in optsched.load(path) if each.loop)
        for path in (tmp_path / "k.s", tmp_path / "k.hsaco", *listings)
    ]
    assert [name for name, _ in found[0]] == ["_Z4lastILi1EEvPfi", "calls", "plain", "traps"]
    assert found[1:] == [found[0]] * 3


def test_a_folder_gives_each_kernel_once(built, tmp_path):
    for name in ("k.s", "k.o", "k.hsaco", "host.o"):
        shutil.copy(built / name, tmp_path)
    assert {each.origin.file for each in optsched.load(tmp_path)} == {str(tmp_path / "k.s")}


def test_what_cannot_be_read_or_rewritten_says_why(built, tmp_path, monkeypatch):
    content = (built / "k.hsaco").read_bytes()
    for damaged, says in (
        (content[:3000], "llvm-readelf.* cannot read it|no instruction"),
        (b"\x7fELF" + bytes(60), "no code for an AMD"),
    ):
        with pytest.raises(InputError, match=says):
            optsched.load(written(tmp_path, damaged, "k.hsaco"))
    assert "machine code cannot be rewritten" in cli("apply", built / "k.hsaco", "-o", tmp_path / "out.s").err
    assert "leave out `--llc none`" in cli("gap", built / "k.hsaco", "--llc", "none").err
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"needs llvm-readelf; install it \(`apt install llvm-22`\)"):
        optsched.load(built / "k.hsaco")


def test_halves_of_registers_are_decoded_and_an_unknown_word_is_named(tmp_path):
    def assembled(*lines):
        flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1201", "-mattr=+real-true16", "-filetype=obj", "-o", "k.o"]
        tool("llvm-mc", *flags, input="\n".join(["k:", *lines, "s_endpgm"]), cwd=tmp_path)
        return optsched.load(tmp_path / "k.o")[0]

    region = assembled("v_mov_b32 v1, v2", "v_mov_b16_e64 v1.h, v3.l", "v_cvt_f16_f32 v4.h, v5")
    assert region.instructions[2].text == "v_cvt_f16_f32_e32 v4.h, v5"
    assert [each.kind for each in region.edges if each[:2] == (0, 1)] == ["output"]
    with pytest.raises(InputError, match="llvm-objdump could not decode 0xffffffff"):
        assembled("v_nop", ".long 0xffffffff", "v_nop")


def test_an_object_that_was_built_for_no_gpu_says_so(tmp_path):
    tool("llvm-mc", "-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-o", tmp_path / "k.o", input="s_endpgm")
    with pytest.raises(InputError, match="give -mcpu"):
        optsched.load(tmp_path / "k.o")
