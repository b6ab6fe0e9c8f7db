import random
import shlex
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from support.brute_force import fewest_cycles
from support.command_line import optsched
from support.compilers import llc22
from support.random_regions import random_region

from optsched import attention, gemm, load, load_strategy, save, score
from optsched.analysis.excerpt import excerpt
from optsched.analysis.reduce.reduction import reduce_region
from optsched.analysis.reduce.subsets import climb, shrink
from optsched.core.validation import validate
from optsched.inputs.compiled import load_mir
from optsched.inputs.mir_cases import MirCases
from optsched.inputs.options import LoadOptions
from optsched.llvm.columns import DEFAULT
from optsched.solver.options import SolveOptions
from optsched.timing.order import check_schedule

GEMM = Path(__file__).parents[2] / "regions/examples/gemm.mir"
QUICK = "--time-limit", 2, "--workers", 1, "--deterministic"
needs_llc = pytest.mark.skipif(not all(map(shutil.which, ("llc-22", "FileCheck-22"))), reason="needs LLVM 22")


def scheduled(path):
    """What the first half of its RUN line writes."""
    command, check = path.read_text().splitlines()[0].removeprefix("# RUN:").split(" | ")
    _, *flags, file = shlex.split(command)
    done = subprocess.run(["llc-22", *flags, path], capture_output=True, text=True)
    assert (done.returncode, file, check) == (0, "%s", "FileCheck %s"), done.stderr[-2000:] + path.read_text()
    return done.stdout


def passes(path, output, prefix="CHECK"):
    command = ["FileCheck-22", f"--check-prefix={prefix}", path]
    return subprocess.run(command, input=output, capture_output=True, text=True).returncode == 0


def test_any_excerpt_is_a_valid_region():
    for seed in range(500):
        rng, region = random.Random(seed), random_region(seed, loop=seed % 2)
        validate(excerpt(region, sorted(rng.sample(range(region.size), rng.randint(1, region.size))), bystanders=False))
        whole = excerpt(region, range(region.size))
        assert (whole.instructions, whole.values, whole.edges) == (region.instructions, region.values, region.edges)


@pytest.mark.parametrize(("region", "name"), [(gemm(8, 4, 2, unroll=2), "source"), (attention(1, 2, 3), "coexec")])
def test_a_large_gap_shrinks_to_a_small_proved_one(region, name):
    reduction = reduce_region(region, load_strategy(name), options=SolveOptions(1, workers=1, deterministic=True))
    small = reduction.after.region
    assert region.size >= 150 and small.size <= 20
    assert reduction.after.solution.status == "optimal"
    best = reduction.after.solution
    assert small.size > 8 or best.value == fewest_cycles(small)  # beyond that, brute force is slow
    fastest = check_schedule(small, best.order, best.issue).cycles
    assert score(small, name).cycles / fastest - 1 >= reduction.before.gap[0] / 2


def test_from_mir_both_files_have_the_gap(tmp_path):
    run = optsched("reduce", GEMM, "--strategy", "min-reg", "-o", tmp_path / "small.json", *QUICK)
    assert run.status == 0, run.err
    runs = [optsched("gap", tmp_path / name, "--format", "json", *QUICK).json for name in ("small.json", "small.mir")]
    [saved], [test] = (each["regions"] for each in runs)
    assert saved["strategies"]["min-reg"] == test["strategies"]["min-reg"]
    assert saved["instructions"] <= 20 and saved["strategies"]["min-reg"]["gap"]["cycles"][0] > 0
    if shutil.which("FileCheck-22"):
        assert passes(tmp_path / "small.mir", scheduled(tmp_path / "small.mir"))
    assert optsched("reduce", GEMM, "--strategy", "min-reg", "-o", tmp_path / "small.mir", *QUICK).status == 0


@needs_llc
def test_any_part_of_a_function_is_a_test_of_exactly_one_order(tmp_path):
    _, found = load_mir(GEMM, GEMM.read_text(), LoadOptions(all_regions=True))
    rng = random.Random(0)
    for source in [each for each in found if each.region.size > 10] * 4:
        cases = MirCases(source, tmp_path / "part.mir", LoadOptions())
        kept = tuple(sorted(rng.sample(cases.usable, rng.randint(2, len(cases.usable)))))
        recorded = replace(cases, column=DEFAULT._replace(compiler=llc22())).region(kept).orders[DEFAULT.name]
        at = rng.randrange(len(kept) - 1)
        swapped = (*recorded[:at], recorded[at + 1], recorded[at], *recorded[at + 2 :])
        cases.path.write_text(cases.test(kept, "default", (), swapped, [llc22()]).text)
        output = scheduled(cases.path)
        assert passes(cases.path, output) and not passes(cases.path, output, "BEST")
        lines = output.splitlines()
        at += next(n for n, line in enumerate(lines) if line == "  bb.1:") + 3  # past its successors and a blank line
        lines[at : at + 2] = lines[at + 1], lines[at]
        assert passes(cases.path, "\n".join(lines), "BEST") and not passes(cases.path, "\n".join(lines))
        assert [each.op for each in cases.region(kept).instructions] == [source.instructions[i].opcode for i in kept]


def test_a_gap_in_registers(tmp_path):
    save(gemm(2, 2, 2), tmp_path / "gemm.json")
    arguments = "--strategy", "source", "--objective", "registers", "-o", tmp_path / "small.json"
    assert optsched("reduce", tmp_path / "gemm.json", *arguments, *QUICK).status == 0
    [small] = load(tmp_path / "small.json")
    assert small.size <= 8 and not (tmp_path / "small.mir").exists()


def test_no_file_of_the_users_is_lost(tmp_path):
    source, other = shutil.copy(GEMM, tmp_path / "kernel.mir"), tmp_path / "notes.mir"
    other.write_text("mine")
    for output in ("kernel.json", "kernel.mir", "notes.json"):
        assert optsched("reduce", source, "-o", tmp_path / output).status == 2
    assert source.read_bytes() == GEMM.read_bytes() and other.read_text() == "mine"


def test_without_a_gap_nothing_is_written(tmp_path):
    save(excerpt(gemm(), [0]), tmp_path / "one.json")
    run = optsched("reduce", tmp_path / "one.json", "-o", tmp_path / "small.json")
    assert run.status == 2 and "no gap to keep" in run.err and not (tmp_path / "small.json").exists()


def test_a_strategy_over_the_limit_is_measured_without_it():
    region = gemm(8, 4, 2).replace(limits={"vector": 1})
    reduction = reduce_region(region, load_strategy("source"), options=SolveOptions(1, workers=1, deterministic=True))
    assert reduction.lifted and reduction.after.gap[0] > 0 and not reduction.after.region.limits


@needs_llc
@pytest.mark.parametrize("chosen", [("llc-22 -misched=gcn-max-ilp",), ("llvm-max-ilp", "--llc=llc-22")])
def test_a_real_compilers_gap_becomes_a_lit_test(tmp_path, chosen):
    test = tmp_path / "small.mir"
    run = optsched("reduce", GEMM, "--strategy", *chosen, "-o", test, *QUICK, "--format=json")
    before, after = run.json["before"], run.json["after"]
    assert after["instructions"] <= 20 and after["gap"][0] >= before["gap"][0] / 2 > 0
    assert "-misched=gcn-max-ilp" in test.read_text().splitlines()[0]
    assert passes(test, scheduled(test)) and not passes(test, scheduled(test), "BEST")
    explained = optsched("explain", test, "--strategy", *chosen, *QUICK, "--no-hints", "--format=json")
    assert explained.json["gap"] == after["gap"]


def test_a_compiler_cannot_be_rerun_on_a_region_file(tmp_path):
    save(gemm(), tmp_path / "gemm.json")
    run = optsched("reduce", tmp_path / "gemm.json", "--strategy", "llvm-default", "-o", tmp_path / "small.json")
    assert run.status == 2 and "can rerun" in run.err


def test_shrinking_leaves_nothing_that_can_go():
    for seed in range(50):
        needed = set(random.Random(seed).sample(range(60), 4))
        assert set(shrink(tuple(range(60)), tuple(range(59, -1, -1)), needed.issubset, lambda: True)) == needed


def test_climbing_finds_a_small_set_by_its_merit():
    chain = {index: [(index + 1) % 80, (index - 1) % 80] for index in range(80)}
    found = climb(chain, 8, lambda kept: Fraction(len({3, 40, 41, 77} & set(kept)), 4), lambda: True, seed=0)
    assert {3, 40, 41, 77} <= set(found) and len(found) <= 8


def test_the_costliest_kind_of_stall_is_kept_where_a_small_case_has_it():
    reduction = reduce_region(gemm(8), load_strategy("source"), options=SolveOptions(1, workers=1, deterministic=True))
    assert reduction.before.costliest and reduction.after.costliest == reduction.before.costliest
