"""The strategies and the log reader, against the LLVM in Triton."""

import gzip
import re

import pytest
from support.agreement import verdicts, write_log
from support.command_line import optsched
from support.compilers import EXAMPLE_IR, triton
from support.random_mir import function_text, random_mir
from support.samples import SAMPLES

from optsched.core.errors import InputError
from optsched.inputs.load import load_regions
from optsched.inputs.options import LoadOptions
from optsched.strategy import load_strategy


def differing(source, target, folder):
    found = list(verdicts(triton(), source, target, folder))
    assert found
    return [each for each in found if not each.same]


def test_random_regions(tmp_path):
    source = tmp_path / "random.mir"
    text = random_mir(range(8), 25) + random_mir(range(8, 16), 25, loop=True)
    source.write_text(re.sub(".*INLINEASM.*\n", "", text))  # we hold it at every sched_barrier, and LLVM does not
    assert differing(source, "gfx950", tmp_path) == []


def test_group_hints(tmp_path):
    read = "av_128_align2 = DS_READ_B128_gfx9 %0, {}, 0, implicit $exec :: (load (s128), addrspace 3)"
    mfma = "%4 = V_MFMA_F32_16X16X32_F16_vgprcd_e64 %{0}, %{0}, %4, 0, 0, 0, implicit $mode, implicit $exec"
    body = [f"%{20 + k}:{read.format(16 * k)}" for k in range(6)] + [mfma.format(20 + k) for k in range(6)]
    hints = ["SCHED_GROUP_BARRIER 256, 2, 0", "SCHED_GROUP_BARRIER 8, 1, 0"] * 3
    source = tmp_path / "hints.mir"
    source.write_text(function_text("f", body + hints))
    assert differing(source, "gfx950", tmp_path) == []


def test_a_real_kernel(tmp_path):
    if not SAMPLES.is_dir():
        pytest.skip("needs the samples")
    assert differing(SAMPLES / "triton/gemm_f16_64x64x64.gfx950.ll", "gfx950", tmp_path) == []


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    return {
        name: write_log(triton(), EXAMPLE_IR, "gfx950", name, folder / f"{name}.gfx950.log")
        for name in ("default", "coexec", "min-reg")
    }


def load(path, **options):
    return load_regions([path], LoadOptions(**options))


@pytest.mark.parametrize("name", ["coexec", "min-reg", "default"])
def test_a_log_gives_regions_with_llvms_order(logs, name):
    lines = logs[name].read_text().splitlines()
    regions = [region for region in load(logs[name], all_regions=True) if region.size > 2]
    assert regions[0].loop and regions[0].limits
    for region in regions:
        assert sorted(region.orders[f"llvm-{name}"]) == list(range(region.size))
        assert all(each.op in lines[each.line - 1] for each in region.instructions)
        if name == "coexec":  # it has the DAG, and no later stage
            assert load_strategy(name).order(region) == region.orders["llvm-coexec"]


def test_a_log_as_it_may_be_saved(logs, tmp_path):
    text = logs["coexec"].read_text()
    (tmp_path / "a log.txt").write_bytes(b"\xef\xbb\xbfwarning: x\r\n" + text.replace("\n", "\r\n").encode())
    (tmp_path / "b.log.gz").write_bytes(gzip.compress(f"\n{text}".encode(), 1))
    [first], [second] = (load(tmp_path / name, target="gfx950") for name in ("a log.txt", "b.log.gz"))
    assert first.replace(origin=second.origin) == second
    assert second.edges == load(logs["coexec"])[0].edges
    refused = optsched("solve", tmp_path / "b.log.gz")
    assert refused.status == 2 and "--target" in refused.err


@pytest.mark.parametrize("name", ["coexec", "min-reg", "default"])
def test_a_log_that_is_cut_short_is_refused(logs, name, tmp_path):
    text, path = logs[name].read_text(), tmp_path / "cut.gfx950.log"
    last = text.rindex("Selected SU" if name == "min-reg" else "*** Final schedule")
    listed = text.index("\n", text.index("# End machine code")) + 1
    for end in (
        200,
        listed,
        listed + 300,
        (listed + text.index("Ending sched" if name != "min-reg" else "RP after")) // 2,
    ):
        path.write_text(text[: min(end, last)])
        with pytest.raises(InputError, match="cut short"):
            load(path)


def test_a_damaged_archive_is_refused(logs, tmp_path):
    packed = gzip.compress(logs["coexec"].read_bytes(), 1)
    for content in (packed[: len(packed) // 2], packed[:2] + b"plain"):
        (tmp_path / "a.gfx950.log.gz").write_bytes(content)
        with pytest.raises(InputError, match="cannot be read"):
            load(tmp_path / "a.gfx950.log.gz")
