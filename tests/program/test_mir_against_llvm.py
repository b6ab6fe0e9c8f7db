import shutil
from pathlib import Path

import pytest
from support.llvm_oracle import compare, scheduler_log
from support.random_ir import random_ir
from support.random_mir import random_mir
from support.samples import SAMPLES

from optsched.core.validation import validate
from optsched.formats.mir import parse_mir
from optsched.formats.scheduler_log import read_log
from optsched.llvm.compiler import named_llc, triton_llvm
from optsched.llvm.orders import with_real_orders
from optsched.machine import load_machine
from optsched.program.log_regions import listed_mir
from optsched.program.mir import mir_regions
from optsched.timing.order import checked_order

ROOT = Path(__file__).parents[2]
LLVM_24 = triton_llvm()
needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="needs the samples")
needs_llvm_24 = pytest.mark.skipif(LLVM_24 is None, reason="needs Triton")


def every_region(mir, target=None):
    return mir_regions(mir, load_machine, target=target, all_regions=True)


@needs_samples
@pytest.mark.parametrize("kernel", ["gemm_f16_64x64x64.gfx950", "attention_f16_64x32x64.gfx950"])
def test_a_dumps_dag_latencies_and_pressure_are_those_of_llvms_log(kernel):
    found = every_region(parse_mir((SAMPLES / "triton" / f"{kernel}.txt").read_text(), kernel))
    counts, differences = compare(found, read_log(SAMPLES / "logs" / f"{kernel}.coexec.log.gz"))
    assert differences == []
    assert counts["regions"] == counts["regions in the log"] > 4
    assert counts["our pairs"] == counts["LLVM's pairs"]


@needs_samples
def test_every_dump_gives_valid_regions_with_distinct_names():
    dumps = sorted((SAMPLES / "triton").glob("*.txt"))
    assert dumps
    for path in dumps:
        regions = [validate(each.region) for each in every_region(parse_mir(path.read_text(), path))]
        assert len({each.name for each in regions}) == len(regions)
        assert {each.target for each in regions} == {path.suffixes[0][1:]}


@needs_llvm_24
def test_random_mir_has_llvms_edges(tmp_path):
    source = tmp_path / "random.mir"
    source.write_text(random_mir(range(25), steps=18))
    log = scheduler_log(LLVM_24, source, "gfx950", tmp_path)
    # LLVM renames registers first, so we read the functions as it lists them.
    counts, differences = compare(every_region(listed_mir(log, source), "gfx950"), log)
    assert [line for line in differences if "INLINEASM" not in line and "peak" not in line] == []
    assert counts["not implied"] == 0 < counts["LLVM's edges"]


@needs_llvm_24
def test_alias_analysis_drops_no_edge_that_llvm_keeps(tmp_path):
    source = tmp_path / "random.ll"
    source.write_text(random_ir(range(30)))
    mir = LLVM_24.run(source, ".ll", ["-mcpu=gfx950", "-stop-before=machine-scheduler"])
    counts, _ = compare(every_region(parse_mir(mir, source)), scheduler_log(LLVM_24, source, "gfx950", tmp_path))
    assert counts["not implied"] == 0
    assert counts["our pairs"] <= 1.05 * counts["LLVM's pairs"]


@pytest.mark.skipif(not shutil.which("llc-22"), reason="needs llc-22")
def test_the_orders_of_another_llvms_schedulers_are_legal():
    path = ROOT / "regions" / "examples" / "gemm.mir"
    mir = parse_mir(path.read_text(), path)
    found = with_real_orders(mir, every_region(mir), [named_llc("llc-22")]).regions
    orders = [checked_order(each.region, order) for each in found for order in each.region.orders.values()]
    assert sum(list(order) != sorted(order) for order in orders) > 5
