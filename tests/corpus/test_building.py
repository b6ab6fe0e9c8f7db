"""A rebuild gives what is stored, and what is stored gives the code that ships."""

import pytest
from building.corpus import build_kernel, code_of
from building.front_ends import compile_source
from building.stored_ir import in_older_syntax, with_fusion
from support.compilers import llc22, triton
from support.corpus import RECIPES

from optsched.corpus import kernels
from optsched.llvm.compiler import CompilerError, named_llc

KERNEL = 'target triple = "amdgpu9.42-amd-amdhsa"\ndefine amdgpu_kernel void @k() #0 {{\n{}\n}}\nattributes #0 = {{ }}'


def recipe(name):
    return next(each for each in RECIPES if each.name == name)


@pytest.fixture(autouse=True)
def _not_the_users_triton_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "triton"))


@pytest.mark.parametrize("name", ["gemm_f16_128x128x32.gfx942", "gemm_f16_128x128x32.gfx1250"])
def test_a_rebuild_changes_nothing(name):
    llc22(), triton()
    [stored] = kernels(name)
    assert build_kernel(recipe(name)) == (stored, stored.ir())


def test_only_the_shipping_build_gives_tritons_own_code():
    triton()
    [kernel] = kernels("attention_f16_64x64x64.gfx1250")
    shipped = code_of(compile_source(recipe(kernel.name)).assembly)
    assert len(shipped) > 500
    assert code_of(named_llc("triton").run(kernel.ir(), ".ll", ["-mcpu=gfx1250"])) == shipped
    assert code_of(named_llc("triton-mir").run(kernel.ir(), ".ll", ["-mcpu=gfx1250"])) != shipped
    assert code_of(named_llc("triton").run(kernel.ir(), ".ll", ["-mcpu=gfx1250", "-misched=gcn-max-ilp"])) != shipped
    with pytest.raises(CompilerError, match="cannot read MIR"):
        named_llc("triton").run("", ".mir", ["-mcpu=gfx1250"])


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("fmul float %1, 5.000000e-01", "fmul float %1, 5.000000e-01"),
        ("fmul float %1, 1.000000e-01", "fmul float %1, 1.0000000149011612e-01"),
        ("fmul double %1, 1.000000e-01", "fmul double %1, 1.000000e-01"),
        ("fmul float %1, f0x3FB8AA3B", "fmul float %1, 1.4426950216293335e+00"),
        ("splat (half 1.000000e-01), float -inf", "splat (half 9.9975585937500000e-02), float 0xFFF0000000000000"),
        ("bfloat 1.000000e-01, bfloat +nan(0x3F)", "bfloat 1.0009765625000000e-01, bfloat 0x7FFFE00000000000"),
        ("float +qnan", "float 0x7FF8000000000000"),
    ],
)
def test_numbers_keep_their_value_in_the_older_syntax(new, old):
    assert in_older_syntax(KERNEL.format(new), "gfx942").splitlines()[2] == old


def test_fusion_is_allowed_once():
    lines = ["%1 = fmul float %a, %b", "%2 = fadd nsz contract float %1, %c", "%3 = fdiv float %2, %c"]
    assert with_fusion("\n".join(lines)).splitlines() == ["%1 = fmul contract float %a, %b", *lines[1:]]
