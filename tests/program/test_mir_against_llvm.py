import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.llvm_oracle import compare, scheduler_log
from support.random_ir import random_ir
from support.random_mir import random_mir

from optsched.core.validation import validate
from optsched.formats.mir import parse_mir
from optsched.formats.mir.effects import HINTS, effects_of, is_boundary
from optsched.formats.mir.instruction import parse_instruction
from optsched.formats.scheduler_log import read_log
from optsched.llvm.compiler import named_llc, triton_llvm
from optsched.llvm.orders import with_real_orders
from optsched.machine import load_machine
from optsched.program.log_regions import listed_mir
from optsched.program.mir import mir_regions
from optsched.timing.order import checked_order

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"
LLVM_24 = triton_llvm()
needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="needs ../shared")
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
    found, _ = with_real_orders(mir, every_region(mir), [named_llc("llc-22")])
    orders = [checked_order(each.region, order) for each in found for order in each.region.orders.values()]
    assert sum(list(order) != sorted(order) for order in orders) > 5


@pytest.mark.skipif(
    not (shutil.which("clang++-22") and Path("/usr/include/llvm-22/llvm/MC").exists()), reason="needs llvm-22-dev"
)
def test_no_opcode_has_an_effect_that_we_miss(tmp_path):
    program = tmp_path / "table"
    flags = ["-std=c++17", "-fno-rtti", "-I/usr/include/llvm-22", "-I/usr/include/llvm-c-22", "-L/usr/lib/llvm-22/lib"]
    source = Path(__file__).with_name("opcode_table.cpp")
    subprocess.run(["clang++-22", *flags, source, "-lLLVM", "-o", program], check=True)
    table = [line.split() for line in subprocess.check_output(program, text=True).splitlines()]
    # The hints are exempt in LLVM too; the rest belong to GlobalISel or to other targets.
    exempt = re.compile(rf"{'|'.join(HINTS)}|G_|PATCH|STACKMAP|STATEPOINT|FENTRY|FAULTING")
    missed = []
    for opcode, *facts in table:
        boundary, side_effects, loads, stores, raises = (each == "1" for each in facts)
        memory = f" :: ({'load' if loads else 'store'} (s32))" if loads or stores else ""
        instruction = parse_instruction(f"{opcode} implicit $mode{memory}", 1)
        ours = effects_of(instruction)
        kept = ours.barrier or not (side_effects or loads > ours.loads or stores > ours.stores or raises > ours.raises)
        if not (exempt.match(opcode) or is_boundary(instruction) or (kept and not boundary)):
            missed.append(opcode)
    assert len(table) > 5000
    assert missed == []
