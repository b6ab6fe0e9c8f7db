"""`compare --fail-above` fails closed."""

import json

import pytest
from msgspec import structs
from support.command_line import optsched
from support.compilers import CASES, EXAMPLE_MIR, llc22, script

from optsched import RegionResult, Results, Solution, StrategyResult, render
from optsched.core.compiled import Compiled
from optsched.core.errors import Failure

QUICK = "--time-limit=0", "--workers=1"
STOCK = Compiled(waves=8, registers=64, spill_bytes=0, spills=0, cycles=100)


def region(name="loop", *, registers=60, limit=64, final=None, target="gfx942", **fields):
    peak = {"vgpr": registers, "agpr": 0, "vector": registers}
    scored = {"strategies": {"s": StrategyResult((0,), 100, peak, registers <= limit, {})}}
    compiled = {} if final is None else {"s": structs.replace(STOCK, **final)}
    shared = {"instructions": 1, "mode": "one-pass", "limits": {"vector": limit}, "target": target}
    return RegionResult(name=name, compiled=compiled, **shared, **scored | fields)


def run_of(*regions, **fields):
    return Results(regions=(region("other"), *regions), **fields)


def gate(tmp_path, a, b, *options):
    for name, results in (("a", a), ("b", b)):
        results = results if isinstance(results, Results) else run_of(results)
        (tmp_path / f"{name}.json").write_text(render(results, "json"))
    assert optsched("compare", tmp_path / "a.json", tmp_path / "b.json", *options).status == 0
    return optsched("compare", tmp_path / "a.json", tmp_path / "b.json", "--fail-above=5", *options)


NO_ORDER = {"strategies": {}, "unscored": {"s": "it raised"}}
CRASHED = {"strategies": {}, "uncompiled": {"s": "signal 11"}}
REFUSED = {
    "a region vanishes": (region(), run_of(), "lacks loop"),
    "a row vanishes": (region(), region(strategies={}), "lacks loop"),
    "the limit falls by a wave": (region(), region(registers=70, limit=72), "falls from 8 to 7"),
    "over the limit": (region(), region(registers=70), "over"),
    "further over it": (region(registers=70), region(registers=80), "falls from 7 to 6"),
    "further past every register": (region(registers=520), region(registers=521), "over"),
    "further over it on any GPU": (region(registers=70, target=""), region(registers=71, target=""), "over"),
    "a compiled wave": (region(final={}), region(final={"waves": 7}), "falls from 8 to 7"),
    "a spill": (region(final={}), region(final={"spill_bytes": 4, "cycles": 50}), "0 to 4 bytes"),
    "a spill to registers": (region(final={}), region(final={"spills": 1}), "more registers are spilled"),
    "slower once compiled": (region(final={}), region(final={"cycles": 106}), "1 regression"),
    "slower with a wave more": (region(final={"waves": 7}), region(final={"cycles": 106}), "1 regression"),
    "a loop changed beyond recognition": (region(final={}), region(final={"cycles": None}), "loop is not found"),
    "a baseline whose loop is not found": (region(final={"cycles": None}), region(final={}), "loop is not found"),
    "a crash": (region(final={}), region(**CRASHED), "signal 11"),
    "a crash after scheduling": (region(final={}), region(uncompiled={"s": "signal 6"}), "signal 6"),
    "a crash on both sides": (region(**CRASHED), region(**CRASHED), "signal 11"),
    "a crash of the baseline": (region(**CRASHED), region(final={}), "signal 11"),
    "no order on either side": (region(**NO_ORDER), region(**NO_ORDER), "it raised"),
    "no order of a new region": (run_of(), region(**NO_ORDER), "it raised"),
    "an interrupted baseline": (run_of(interrupted=True), region(), "interrupted"),
    "a baseline that lacks an input": (run_of(failures=(Failure("k", "unreadable"),)), region(), "unreadable"),
}
PASSED = {
    "a new region": (run_of(), region()),
    "more registers at the same occupancy": (region(registers=66), region(registers=71)),
    "a wave more": (region(registers=70, limit=72), region()),
    "an order that was illegal": (region(**NO_ORDER), region()),
    "a loop that neither side keeps": (region(final={"cycles": None}), region(final={"cycles": None})),
    "a small loss": (region(final={}), region(final={"cycles": 105})),
    "a count that the allocator belies": (region(final={}), region(registers=70, final={})),
    "instructions moved, and no loss": (region(final={}), region(final={}, strategies={})),
}


@pytest.mark.parametrize("case", REFUSED)
def test_the_gate_refuses(tmp_path, case):
    a, b, said = REFUSED[case]
    run = gate(tmp_path, a, b)
    assert run.status == 1 and said in run.err


@pytest.mark.parametrize("case", PASSED)
def test_the_gate_passes(tmp_path, case):
    assert gate(tmp_path, *PASSED[case]).status == 0


@pytest.mark.parametrize("case", ["a compiled wave", "a spill", "the limit falls by a wave", "a crash"])
def test_whatever_the_objective(tmp_path, case):
    assert gate(tmp_path, *REFUSED[case][:2], "--objective=registers").status == 1


@pytest.mark.parametrize(
    ("solution", "status"), [(Solution("infeasible", None, None, 0), 0), (Solution("unknown", None, 5, 0), 1)]
)
def test_a_solve_that_found_nothing_proves_nothing(tmp_path, solution, status):
    solved = Results(regions=(region(strategies={}, solutions={"cycles": solution}),))
    assert gate(tmp_path, solved, solved).status == status


@pytest.mark.parametrize("command", ["gap", "solve"])
def test_assembly_counts_as_written(tmp_path, command):
    saved = tmp_path / "before.json", tmp_path / "after.json"
    for path in saved:
        path.write_text(optsched(command, CASES / f"nops_{path.stem}.s", "--format=json").out)
    run = optsched("compare", *saved, "--fail-above=0")
    assert run.status == 1 and "24 to 48" in run.out
    assert optsched("compare", *reversed(saved), "--fail-above=0").status == 0


def test_nops_that_other_waves_hide_do_not_pass_as_a_small_gain(tmp_path):
    saved = tmp_path / "before.json", tmp_path / "after.json"
    for path, nops in zip(saved, (0, 3), strict=True):
        flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-start-before=machine-scheduler"]
        code = llc22().run((CASES / "packed.mir").read_text(), ".mir", [*flags, f"-amdgpu-snop-padding={nops}"])
        path.with_suffix(".s").write_text(code)
        path.write_text(optsched("gap", path.with_suffix(".s"), "--time-limit=0.1", "--format=json").out)
    assert optsched("compare", *saved, "--fail-above=0").status == 1


def test_assembly_that_loses_a_wave(tmp_path):
    text = (CASES / "nops_before.s").read_text()
    for name, register in (("a", "v3"), ("b", "v70")):
        (tmp_path / "k.s").write_text(text.replace("v3", register))
        (tmp_path / f"{name}.json").write_text(optsched("gap", tmp_path / "k.s", "--format=json").out)
    run = optsched("compare", tmp_path / "a.json", tmp_path / "b.json", "--fail-above=99")
    assert run.status == 1 and "falls from 8 to 7" in run.err


@pytest.mark.parametrize("inputs", [["packed.mir", "remat.mir"], ["packed.mir"]])
def test_a_compiler_that_fails_on_a_kernel(inputs):
    sides = llc22().command[0], CASES / "failing-llc"
    run = optsched("compare", *sides, *(CASES / each for each in inputs), *QUICK, "--fail-above=0")
    assert run.status == 1 and "my patch failed" in run.err and "compiler failed" in run.out


def test_a_compiler_that_fails_only_after_scheduling(tmp_path):
    late = 'case "$*" in *-start-before*) echo "error: in the allocator" >&2; exit 1;; esac\nexec llc-22 "$@"'
    sides = llc22().command[0], script(tmp_path / "late", late)
    run = optsched("compare", *sides, CASES / "remat.mir", *QUICK, "--fail-above=0")
    assert run.status == 1 and "in the allocator" in run.err


def test_a_strategy_that_loses_a_wave_only_once_compiled(tmp_path):
    ilp = "--compiler=ilp=-misched=gcn-max-ilp", "--llc", llc22().command[0], *QUICK
    run = optsched("compare", "llvm-default", "ilp", CASES / "remat.mir", *ilp, "--fail-above=0", "--format=json")
    assert run.status == 1 and "occupancy falls from 8 to 7" in run.err
    assert run.json["changes"][0]["harm"] == "lost wave"
    (tmp_path / "run.json").write_text(json.dumps(optsched("gap", CASES / "remat.mir", *ilp, "--format=json").json))
    assert optsched("compare", "llvm-default", "ilp", tmp_path / "run.json", "--fail-above=0").status == 1
    assert optsched("compare", "ilp", "llvm-default", tmp_path / "run.json", "--fail-above=0").status == 0


def test_a_compiler_that_spills():
    sides = "llvm-default", "short", "--compiler=short=-stress-regalloc=16", "--llc", llc22().command[0]
    run = optsched("compare", *sides, EXAMPLE_MIR, *QUICK, "--fail-above=99")
    assert run.status == 1 and "bytes of scratch memory" in run.err
