import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from support.no_gpu import NoGpu, Tensor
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


def compiled(tile=128, target="gfx942"):
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "steps": "i32", "TILE": "constexpr"}
    aligned = {(each,): [["tt.divisibility", 16]] for each in range(3)}
    source = triton.compiler.ASTSource(gemm, signature, {"TILE": tile}, aligned)
    return triton.compile(source, triton.backends.compiler.GPUTarget("hip", target, 64))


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


def stages_under(hook):
    """Whether the hook puts its own stage in."""
    stages = {"amdgcn": print, "hsaco": print}
    hook(None, stages, None, None, None)
    return stages["amdgcn"] is not print


def test_nothing_is_rewritten_under_the_stock_key(caplog):
    optsched.triton.enable(lift="s_setprio")
    hook = triton.knobs.runtime.add_stages_inspection_hook
    assert not stages_under(hook)
    assert "did not ask for the hook's cache key" in caplog.text
    assert hook(None, None, None, None, None) == hook() != ("", "")
    assert stages_under(hook)


def test_it_can_be_turned_off_under_a_later_hook():
    optsched.triton.enable()
    ours = triton.knobs.runtime.add_stages_inspection_hook
    triton.knobs.runtime.add_stages_inspection_hook = later = lambda *given: ours(*given)
    optsched.triton.disable()
    assert triton.knobs.runtime.add_stages_inspection_hook is later
    assert later() == ("", "")
    assert not stages_under(later)


def test_the_pruner_leaves_the_hook_on_for_other_threads(caplog):
    def key():
        return triton.knobs.runtime.add_stages_inspection_hook()[0]

    class Watching:
        def run(self, **_):
            with ThreadPoolExecutor() as pool:
                keys.append((key(), pool.submit(key).result()))
            raise ValueError("no such\ntile")

    optsched.triton.enable()
    keys, configs = [], [triton.Config({"TILE": each}) for each in (32, 64)]
    assert optsched.triton.pruner(Watching(), keep=1)(configs, {}) == configs
    assert keys == [("", key())] * 2
    assert "kept 2 of 2 configurations; 2 could not be ranked, the last because: no such tile" in caplog.text


def test_a_launch_through_the_autotuner_searches_only_what_the_pruner_keeps(monkeypatch, caplog):
    monkeypatch.setattr(triton.runtime.driver, "_active", NoGpu("gfx942"))
    configs = [triton.Config({"TILE": each}) for each in (16, 32)]
    kernel = triton.jit(gemm.fn, repr=lambda _: "long" * 100)
    prune = {"early_config_prune": optsched.triton.pruner(kernel, keep=1)}
    tuned = triton.autotune(configs, key=["steps"], prune_configs_by=prune)(kernel)
    optsched.triton.enable(0)
    first, second = (tuned[(1,)](Tensor(tl.float16), Tensor(tl.float16), Tensor(tl.float32), 64) for _ in range(2))
    assert first is second
    assert sum(each.startswith(f"optsched: {'long' * 100}: .LBB") for each in caplog.messages) == 1
    assert "kernarg_preload_length 0" not in first.asm["amdgcn"]


def test_another_gpu_gets_stock_code(caplog):
    optsched.triton.enable()
    compiled(16, "gfx908")
    assert lines(caplog) == ["optsched: gemm: stock code, since gfx908 is none of gfx90a, gfx942, gfx950"]


def test_the_pruner_keeps_the_best_ranked_and_what_it_cannot_compile():
    class WithNoGpu:
        def run(self, TILE, **_):
            return compiled(TILE)

    configs = [triton.Config({"TILE": each}) for each in (32, 128, 100)]
    kept = optsched.triton.pruner(WithNoGpu(), keep=1)(configs, {}, grid=(1,), warmup=False)
    assert [each.kwargs["TILE"] for each in kept] == [128, 100]
