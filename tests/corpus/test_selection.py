"""Filters, and the corpus as an input."""

import pytest
from support.command_line import optsched as run
from support.compilers import llc22, triton

import optsched
from optsched.corpus import kernels

SMALL = "mfma_gemm_tiles1_depth64.gfx950"


@pytest.mark.parametrize(
    ("filters", "passes"),
    [
        ("", lambda k: True),
        ("corpus:kind=attention,target=gfx950", lambda k: (k.kind, k.target) == ("attention", "gfx950")),
        (" kind = mla , kind=moe,", lambda k: k.kind in ("mla", "moe")),
        ("target=gfx9*,target!=gfx90a", lambda k: k.target in ("gfx942", "gfx950")),
        ("feature=agprs,feature!=spills", lambda k: "agprs" in k.features and "spills" not in k.features),
        ("compiler=llc-22,language=triton", lambda k: "llc-22" in k.compilers and k.language == "triton"),
        ("hip_*,n_body.gfx942.ll", lambda k: k.name.startswith("hip_") or k.name == "n_body.gfx942"),
    ],
)
def test_filters(filters, passes):
    assert kernels(filters) == [each for each in kernels() if passes(each)] != []


def test_keywords_are_filters_too():
    assert kernels("split=test", kind=["mla", "moe"], target="gfx942") == kernels(
        "split=test,kind=mla,kind=moe,target=gfx942"
    )


@pytest.mark.parametrize(
    ("filters", "said"),
    [
        ("colour=red", "no filter 'colour'; it has name, function"),
        ("kind=atention", "has the kind 'atention'; there are attention, backward"),
        ("split!=tests", "has the split 'tests'"),
        ("target=", "has the target ''"),
        ("function=mla_decod", "the nearest are mla_decode"),
        ("kind=mla,language=opencl", "no kernel of the corpus passes all"),
    ],
)
def test_a_slip_is_an_error(filters, said, tmp_path):
    for words in (["gap", f"corpus:{filters}"], ["corpus", tmp_path, "--only", filters]):
        done = run(*words)
        assert done.status == 2
        assert said in done.err
    with pytest.raises(optsched.InputError, match=said):
        optsched.load(f"corpus:{filters}")


def test_the_command_writes_one_file_for_each_kernel_and_keeps_edits(tmp_path):
    chosen, words = kernels(function="mfma_gemm"), ["corpus", tmp_path / "new", "--only", "function=mfma_gemm"]
    assert run(*words).status == run(*words).status == 0
    assert {path.name: path.read_text() for path in (tmp_path / "new").iterdir()} == {
        f"{each.name}.ll": each.ir() for each in chosen
    }
    edited = tmp_path / "new" / f"{SMALL}.ll"
    edited.write_text("; mine")
    assert "--overwrite" in run(*words).err
    assert edited.read_text() == "; mine"
    assert run(*words, "--overwrite").status == 0
    assert edited.read_text() == kernels(SMALL)[0].ir()


def test_the_command_lists_the_kernels():
    assert len(run("corpus").out.splitlines()) == len(kernels()) + 2
    [listed] = run("corpus", "--only", SMALL, "--format", "json").json["kernels"]
    assert listed["launch"] == {"workgroup_waves": 4, "lds_bytes": 2 * 64 * 9 * 16}
    assert "--only" in run("corpus", "corpus:kind=mla").err


def test_a_kernel_by_name_is_its_file(tmp_path):
    llc22()
    run("corpus", tmp_path, "--only", SMALL)
    [named], [written] = optsched.load(f"corpus:{SMALL}.ll", f"corpus:{SMALL}.ll"), optsched.load(tmp_path)
    assert named.name.startswith(f"{SMALL}.bb")
    assert named.replace(name=written.name, origin=written.origin) == written
    assert optsched.load(named.origin.file) == [named]
    assert any(each.source.startswith("mfma_gemm.hip:") for each in named.instructions)


@pytest.mark.parametrize("name", [SMALL, "gemm_f16_128x128x32.gfx90a"])
def test_assembly_beside_a_written_kernel_gets_its_launch(name, tmp_path):
    [kernel] = kernels(name)
    run("corpus", tmp_path, "--only", name)
    (tmp_path / f"{name}.s").write_text(llc22().run(kernel.ir(), ".ll", kernel.flags))
    assert optsched.load(tmp_path / f"{name}.s")[0].code.launch == kernel.launch


def test_tritons_kernels_go_to_tritons_llvm_even_where_an_llc_reads_them():
    llc22(), triton()
    [kernel] = kernels("gemm_f16_128x128x32.gfx90a", compiler="llc-22")
    assert optsched.load(f"corpus:{kernel.name}.ll")[0].origin.compiler.startswith("Triton")
    assert optsched.load(f"corpus:{kernel.name}", llc="llc-22")[0].origin.compiler.startswith("llc-22")


def test_what_takes_one_kernel_refuses_several(tmp_path):
    assert "names 4 kernels; give one" in run("reduce", "corpus:function=mfma_gemm", "-o", tmp_path / "out.json").err
    with pytest.raises(optsched.InputError, match="names 4 kernels; give one"):
        optsched.apply_file("corpus:function=mfma_gemm", tmp_path / "out.mir")


def test_a_folder_called_corpus_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    optsched.save(optsched.gemm(2, 2), "corpus/own.json")
    assert len(optsched.load("corpus")) == 1
