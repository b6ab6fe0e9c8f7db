"""The stored corpus is whole, and covers what docs/corpus.md says."""

import re
from collections import Counter
from typing import get_args

import pytest
from support.corpus import RECIPES

from optsched.corpus import FOLDER, kernels
from optsched.corpus.kernel import INDEX, Kind
from optsched.formats.region_file import read_region

KERNELS = kernels()
LDS_BYTES = {"gfx90a": 64 << 10, "gfx942": 64 << 10, "gfx950": 160 << 10, "gfx1250": 320 << 10}
# Moving a function would let a strategy that was trained on it be tested on it.
TEST_FUNCTIONS = """
    attention_backward_causal attention_causal convolution_backward cross_entropy experts_gated gemm_persistent
    gemm_split gemm_zero_points gluon_gemm_async gluon_gemm_pingpong hip_convolution hip_experts hip_gemm_f64
    hip_gemm_int4 hip_router linear_attention mla_prefill paged_prefill
"""


def functions(chosen):
    return {kernel.function for kernel in chosen}


def test_the_index_follows_the_recipes():
    def facts(each):
        return each.name, each.function, each.kind, each.language, each.split, each.constants, each.options

    assert [*map(facts, KERNELS)] == [*map(facts, RECIPES)]
    assert len({kernel.name for kernel in KERNELS}) == len(KERNELS) >= 300
    assert len(functions(KERNELS)) >= 25


def test_it_leaves_room_for_the_best_known_schedules():
    assert sum(path.stat().st_size for path in INDEX.parent.iterdir()) < 3_000_000


def test_the_split_is_fixed_and_has_every_kind_on_both_sides():
    assert functions(kernels(split="test")) == set(TEST_FUNCTIONS.split())
    assert 0.25 < len(kernels(split="test")) / len(KERNELS) < 0.35
    assert all(kernels(kind=kind, split=split) for kind in get_args(Kind) for split in ("train", "test"))


def test_no_test_function_has_a_bundled_region():
    """`coexec-tuned` was tuned on those."""
    assert not {read_region(path).origin.function for path in FOLDER.glob("*.json")} & set(TEST_FUNCTIONS.split())


def test_every_kernel_can_be_launched_and_few_spill():
    for kernel in KERNELS:
        assert kernel.launch.lds_bytes <= LDS_BYTES[kernel.target], kernel.name
        waves_on_a_simd = -(-kernel.launch.workgroup_waves // 4)
        assert 0 < kernel.registers * waves_on_a_simd <= (1024 if kernel.target == "gfx1250" else 512), kernel.name
    assert 3 <= len(kernels(feature="spills")) <= len(KERNELS) / 20


@pytest.mark.parametrize(
    "feature",
    ["agprs", "pingpong", "async-copies", "atomics", "release-acquire", "f64", "dpp", "halves", "inline-assembly"],
)
def test_each_feature_is_there_on_both_main_targets(feature):
    assert kernels(feature=feature, target="gfx950")
    assert feature == "async-copies" or kernels(feature=feature, target="gfx942")  # its copies are of 4 bytes


def test_hip_has_matrix_kernels_with_each_hint_and_with_none():
    assert all(kernels(language="hip", feature=hint) for hint in ("sched-barrier", "sched-group-barrier", "iglp"))
    assert len(functions(kernels("language=hip,feature=matrix,feature!=hints,feature!=inline-assembly"))) >= 6


def test_switching_ping_pong_off_is_never_in_vain():
    for off in kernels("*_nopingpong.*"):
        assert "pingpong" not in off.features
        twins = [each for each in KERNELS if each.name == off.name.replace("_nopingpong", "")]
        assert all("pingpong" in each.features for each in twins), off.name


def test_each_ir_names_its_launch_and_its_lines_and_no_folder():
    seen = Counter()
    for kernel in KERNELS:
        ir = kernel.ir()
        seen[hash(ir)] += 1
        assert ir.count("\ndefine ") == 1
        assert f'"optsched-lds-bytes"="{kernel.launch.lds_bytes}"' in ir
        assert f'"optsched-workgroup-waves"="{kernel.launch.workgroup_waves}"' in ir
        metadata = ir[ir.index("\nattributes ") :]
        assert re.findall(r"!DIFile\((.*)\)", metadata) == [f'filename: "{kernel.source}", directory: ""']
        assert not re.search(r'["( ]/\w', metadata)
        last = max(map(int, re.findall(r"!DILocation\(line: (\d+)", metadata)))
        assert 0 < last <= (FOLDER / "kernels" / kernel.source).read_text().count("\n")
    assert max(seen.values()) == 1
