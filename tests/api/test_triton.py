import logging
from functools import partial

import pytest
from support.rewrites import take_any_order

import optsched
from optsched.apply.assembly.options import SearchOptions
from optsched.apply.check import check_rewrite

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def gemm(a, b, c, steps, TILE: tl.constexpr):
    rows, depth = tl.arange(0, TILE), tl.arange(0, 32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in range(steps):
        left = tl.load(a + step * 32 * TILE + rows[:, None] * 32 + depth[None, :])
        right = tl.load(b + step * 32 * TILE + depth[:, None] * TILE + rows[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * TILE + rows[None, :], total)


def compiled(tile=128):
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "steps": "i32", "TILE": "constexpr"}
    aligned = {(each,): [["tt.divisibility", 16]] for each in range(3)}
    source = triton.compiler.ASTSource(gemm, signature, {"TILE": tile}, aligned)
    return triton.compile(source, triton.backends.compiler.GPUTarget("hip", "gfx942", 64))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("triton"))


@pytest.fixture(autouse=True)
def _own_cache(cache, monkeypatch, caplog):
    monkeypatch.setenv("TRITON_CACHE_DIR", cache)
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
    caplog.set_level(logging.INFO, "optsched.triton")


def lines(caplog):
    return [each for each in caplog.messages if each.startswith("optsched: gemm: ")]


def test_the_hook_rewrites_a_kernel_once_and_leaves_the_stock_code_in_the_cache(monkeypatch, caplog):
    take_any_order(monkeypatch)
    monkeypatch.setattr("optsched.triton.SearchOptions", partial(SearchOptions, deterministic=True))
    stock = compiled().asm
    optsched.triton.enable(0.05)
    faster = compiled().asm
    assert faster["amdgcn"] != stock["amdgcn"]
    assert faster["hsaco"] != stock["hsaco"]
    assert check_rewrite(stock["amdgcn"], faster["amdgcn"], "gfx942") == []
    assert compiled().asm["amdgcn"] == faster["amdgcn"]
    assert len(lines(caplog)) == 1
    optsched.triton.disable()
    assert compiled().asm["hsaco"] == stock["hsaco"]


def test_after_any_error_triton_gets_its_stock_code_and_an_earlier_hook_still_runs(monkeypatch, caplog):
    stock, calls = compiled().asm["amdgcn"], []
    triton.knobs.runtime.add_stages_inspection_hook = earlier = lambda *given: calls.append(len(given)) or ("a", "b")
    monkeypatch.setattr("optsched.apply.assembly.run.optimise", lambda *_: 1 / 0)
    optsched.triton.enable(0.05)
    assert compiled().asm["amdgcn"] == stock
    assert lines(caplog) == ["optsched: gemm: stock code, after an error: division by zero"]
    assert calls == [0, 5]
    optsched.triton.disable()
    assert triton.knobs.runtime.add_stages_inspection_hook is earlier


def test_the_pruner_keeps_the_best_ranked_and_what_it_cannot_compile():
    class WithNoGpu:
        def run(self, TILE, **_):
            return compiled(TILE)

    configs = [triton.Config({"TILE": each}) for each in (32, 128, 100)]
    kept = optsched.triton.pruner(WithNoGpu(), keep=1)(configs, {}, grid=(1,), warmup=False)
    assert [each.kwargs["TILE"] for each in kept] == [128, 100]
