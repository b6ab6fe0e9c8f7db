import logging
import re

import pytest

import optsched
from optsched.apply.mir import llvm_orders, proposals

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def gemm(a, b, c, K, sa, sb, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
    m, n, k = tl.program_id(0) * M + tl.arange(0, M), tl.program_id(1) * N + tl.arange(0, N), tl.arange(0, BK)
    left, right = a + m[:, None] * sa + k[None, :], b + k[:, None] * sb + n[None, :]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(0, K, BK):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += BK
        right += BK * sb
    tl.store(c + m[:, None] * sb + n[None, :], total.to(tl.float16))


def compiled():
    signature = dict(zip(gemm.arg_names, ["*fp16"] * 3 + ["i32"] * 3 + ["constexpr"] * 3, strict=True))
    known = {(each,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (each < 3) for each in range(6)}
    source = triton.compiler.ASTSource(gemm, signature, {"M": 64, "N": 64, "BK": 64}, known)
    # It spills to make room for six waves, of which its LDS allows four.
    return triton.compile(source, triton.backends.compiler.GPUTarget("hip", "gfx942", 64), {"waves_per_eu": 6}).asm


def stated(assembly, key):
    return int(re.search(rf"{key}:? (\d+)", assembly)[1])


def test_the_hook_removes_a_spill_and_keeps_the_preloading_and_the_stock_entry(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(proposals.Proposer, "propose", lambda self: None)
    monkeypatch.setattr(llvm_orders, "OTHER_STRATEGIES", ())
    caplog.set_level(logging.INFO, "optsched.triton")
    stock = compiled()
    optsched.triton.enable(0.01, recompile=0.01)
    try:
        roomier = compiled()
    finally:
        optsched.triton.disable()
    assert stated(roomier["amdgcn"], "preload_length") == stated(stock["amdgcn"], "preload_length") > 0
    assert stated(stock["amdgcn"], "; ScratchSize") > stated(roomier["amdgcn"], "; ScratchSize") == 0
    assert roomier["hsaco"] != stock["hsaco"] == compiled()["hsaco"]
    assert "gemm: recompiled; needs 0 bytes of scratch memory" in caplog.text


def test_the_hook_does_not_recompile_away_what_an_earlier_hook_did(tmp_path, monkeypatch, caplog):
    def marking(*arguments):
        if not arguments:
            return "marking", "marking"
        stages, stock = arguments[1], arguments[1]["amdgcn"]
        stages["amdgcn"] = lambda *given: stock(*given).replace("\ts_endpgm", "\ts_sleep 7\n\ts_endpgm")
        return None

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", marking)
    caplog.set_level(logging.INFO, "optsched.triton")
    optsched.triton.enable(0.01, recompile=0.01)
    try:
        assert "s_sleep 7" in compiled()["amdgcn"]
    finally:
        optsched.triton.disable()
    assert "gemm: not recompiled: another hook" in caplog.text
